//! From text to trees, with aliases and merge keys expanded.

use std::collections::{HashMap, HashSet};

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StrInput};

use super::{Entry, Node, Value, events, validate_limits};
use crate::model::{Diagnostic, Mark};

/// Every document of a file that is not empty.
pub fn parse(text: &str) -> Result<Vec<Node>, Diagnostic> {
    validate_limits(text)?;
    let text = &*events::without_inner_boms(text);
    let mut builder = Builder { text, parser: events::parser(text), anchors: HashMap::new() };
    let mut documents = Vec::new();
    loop {
        match builder.next()? {
            (Event::StreamEnd, _) => return Ok(documents),
            (Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd, _) => {}
            (event, mark) => documents.extend(Some(builder.node(event, mark)?).filter(|node| !node.is_null())),
        }
    }
}

struct Builder<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Mark), Diagnostic> {
        match self.parser.next_event() {
            Some(Ok((event @ Event::Scalar(_, ScalarStyle::Literal | ScalarStyle::Folded, ..), span))) => {
                Ok((event, events::block_header(self.text, &span.start).unwrap_or(events::mark(&span.start))))
            }
            Some(Ok((event, span))) => Ok((event, events::mark(&span.start))),
            Some(Err(error)) => Err(Diagnostic::new(format!("this is not valid YAML: {}", error.info()))
                .at(events::mark(error.marker()))
                .help("look here or just above for a missing quote or bracket, a tab, a no-break space or uneven indentation")),
            None => Err(Diagnostic::new("the file ends in the middle of a value")),
        }
    }

    fn node(&mut self, event: Event<'a>, mark: Mark) -> Result<Node, Diagnostic> {
        let (anchor, value) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                let plain = style == ScalarStyle::Plain && tag.is_none_or(|tag| tag.suffix() != "str");
                (anchor, Value::Scalar { text: text.into_owned(), plain })
            }
            Event::SequenceStart(_, anchor, _) => (anchor, Value::List(self.items()?)),
            Event::MappingStart(_, anchor, _) => (anchor, Value::Map(entries(self.items()?)?)),
            Event::Alias(anchor) => {
                let target = self.anchors.get(&anchor);
                let target =
                    target.ok_or_else(|| Diagnostic::new("this alias refers to a value that holds it").at(mark))?;
                (0, target.value.clone())
            }
            _ => return Err(Diagnostic::new("expected a value").at(mark)),
        };
        let node = Node { mark, value };
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn items(&mut self) -> Result<Vec<Node>, Diagnostic> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd | Event::MappingEnd, _) => return Ok(items),
                (event, mark) => items.push(self.node(event, mark)?),
            }
        }
    }
}

/// Pairs up alternating keys and values. A map's own keys win over those that `<<` brings.
fn entries(items: Vec<Node>) -> Result<Vec<Entry>, Diagnostic> {
    let (mut entries, mut merged) = (Vec::<Entry>::new(), Vec::new());
    let mut seen = HashSet::new();
    let mut items = items.into_iter();
    while let (Some(key), Some(mut node)) = (items.next(), items.next()) {
        let mark = key.mark;
        let Value::Scalar { text: key, plain } = key.value else {
            return Err(Diagnostic::new("a key must be text").at(mark).help("if this is a template, render it first"));
        };
        if node.is_null() {
            node.mark = mark;
        }
        match node.value {
            Value::List(sources) if plain && key == "<<" => merged.extend(sources),
            _ if plain && key == "<<" => merged.push(node),
            _ if seen.insert(key.clone()) => entries.push(Entry { key, mark, node }),
            _ => {
                let first = entries.iter().find(|entry| entry.key == key).map_or(0, |entry| entry.mark.line);
                let problem = Diagnostic::new(format!("the key {key:?} is a duplicate of the one on line {first}"));
                return Err(problem.at(mark).help("remove one of the two, or join them"));
            }
        }
    }
    for source in &merged {
        entries.extend(source.entries()?.iter().filter(|entry| seen.insert(entry.key.clone())).cloned());
    }
    Ok(entries)
}
