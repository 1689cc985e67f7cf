//! How large a file may grow. It is measured event by event, so that nothing is built of one that is refused.

use std::collections::HashMap;

use serde_saphyr::granit_parser::{ErrorKind, Event, ScanError};

use super::{Node, Value, events};
use crate::model::Diagnostic;

/// The most values that aliases or parameters may expand a file to.
pub const MOST_VALUES: usize = 500_000;
const DEEPEST: usize = 64;

/// A long text counts as several values, since each copy of it takes its room.
fn weight(text: &str) -> usize {
    1 + text.len() / 64
}

fn too_deep() -> Diagnostic {
    Diagnostic::new(format!("values are nested more than {DEEPEST} deep"))
        .help("look for brackets that are never closed")
}

impl Node {
    /// In the unit of [`MOST_VALUES`].
    pub fn size(&self) -> usize {
        match &self.value {
            Value::Scalar { text, .. } => weight(text),
            Value::List(items) => 1 + items.iter().map(Node::size).sum::<usize>(),
            Value::Map(entries) => 1 + entries.iter().map(|it| weight(&it.key) + it.node.size()).sum::<usize>(),
        }
    }

    /// For a tree that has grown since it was parsed.
    pub fn validate_depth(&self) -> Result<(), Diagnostic> {
        self.fits(DEEPEST)
    }

    fn fits(&self, room: usize) -> Result<(), Diagnostic> {
        let inside = || room.checked_sub(1).ok_or_else(|| too_deep().at(self.mark));
        match &self.value {
            Value::Scalar { .. } => Ok(()),
            Value::List(items) => inside().and_then(|room| items.iter().try_for_each(|item| item.fits(room))),
            Value::Map(entries) => inside().and_then(|room| entries.iter().try_for_each(|it| it.node.fits(room))),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Extent {
    values: usize,
    depth: usize,
}

#[derive(Default)]
struct Meter {
    /// The lists and maps that have not ended yet, each with its anchor.
    open: Vec<(usize, Extent)>,
    anchors: HashMap<usize, Extent>,
    values: usize,
    /// So many more are allowed.
    allowance: usize,
}

/// Refuses a text that passes a limit before its first mistake. Mistakes are left to whoever reads it.
pub fn validate_limits(text: &str) -> Result<(), Diagnostic> {
    validate_beyond(text, 0)
}

pub(super) fn validate_beyond(text: &str, allowance: usize) -> Result<(), Diagnostic> {
    let mut meter = Meter { allowance, ..Meter::default() };
    for event in events::parser(&events::without_inner_boms(text)) {
        match event {
            Ok((event, span)) => meter.count(&event).map_err(|problem| problem.at(events::mark(&span.start)))?,
            Err(error) if is_overrun(&error) => return Err(too_deep().at(events::mark(error.marker()))),
            Err(_) => break,
        }
    }
    Ok(())
}

/// The scanner reads ahead through brackets, and has a limit of its own for them.
fn is_overrun(error: &ScanError) -> bool {
    matches!(error.kind(), ErrorKind::RecursionLimitExceeded)
}

impl Meter {
    fn count(&mut self, event: &Event<'_>) -> Result<(), Diagnostic> {
        let (anchor, extent) = match event {
            Event::SequenceStart(_, anchor, _) | Event::MappingStart(_, anchor, _) => {
                self.open.push((*anchor, Extent { values: 1, depth: 1 }));
                return self.add(1, 0);
            }
            Event::SequenceEnd | Event::MappingEnd => self.open.pop().unwrap_or_default(),
            Event::Scalar(text, _, anchor, _) => {
                self.add(1, 0)?;
                (*anchor, Extent { values: weight(text), depth: 0 })
            }
            Event::Alias(anchor) => {
                let extent = self.anchors.get(anchor).copied().unwrap_or_default();
                self.add(extent.values, extent.depth)?;
                (0, extent)
            }
            _ => return Ok(()),
        };
        if let Some((_, parent)) = self.open.last_mut() {
            *parent = Extent { values: parent.values + extent.values, depth: parent.depth.max(extent.depth + 1) };
        }
        if anchor == 0 {
            return Ok(());
        }
        // The parser keeps a copy of what has an anchor, and anchors may lie within each other.
        self.anchors.insert(anchor, extent);
        self.add(extent.values, 0)
    }

    fn add(&mut self, values: usize, depth: usize) -> Result<(), Diagnostic> {
        self.values += values;
        if self.open.len() + depth > DEEPEST {
            return Err(too_deep());
        }
        if self.values > MOST_VALUES + self.allowance {
            let problem = Diagnostic::new(format!("the file expands to more than {MOST_VALUES} values"))
                .help("split it, or use fewer aliases");
            return Err(problem);
        }
        Ok(())
    }
}
