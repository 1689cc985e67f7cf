//! From text to trees, with aliases and merge keys expanded.

use std::collections::{HashMap, HashSet};

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StrInput};

use super::{Entry, Node, Value, events, limits, validate_limits};
use crate::model::{Diagnostic, Mark};

/// No manifest has more values than one for so many bytes, unless aliases multiply them.
const BYTES_OF_A_VALUE: usize = 6;

/// Every document of a file that is not empty.
pub fn parse(text: &str) -> Result<Vec<Node>, Diagnostic> {
    validate_limits(text)?;
    build(text, None)
}

/// The same as kubectl reads it: of two equal keys the later wins, even if `<<` brings it, and `y` is true. Objects that are
/// not kept are dropped as soon as they are read, from the documents and from a list of them.
pub fn parse_as_kubectl(text: &str, is_kept: &dyn Fn(&Node) -> bool) -> Result<Vec<Node>, Diagnostic> {
    limits::validate_beyond(text, text.len() / BYTES_OF_A_VALUE)?;
    build(text, Some(is_kept))
}

fn build(text: &str, is_kept: Option<&dyn Fn(&Node) -> bool>) -> Result<Vec<Node>, Diagnostic> {
    let text = &*events::without_inner_boms(text);
    let mut builder = Builder { text, parser: events::parser(text), anchors: HashMap::new(), is_kept, depth: 0 };
    let mut documents = Vec::new();
    loop {
        match builder.next()? {
            (Event::StreamEnd, _) => return Ok(documents),
            (Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd, _) => {}
            (event, mark) => {
                let node = builder.node(event, mark)?;
                documents.extend((!node.is_null() && builder.keeps(&node)).then_some(node));
            }
        }
    }
}

struct Builder<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
    /// Only for what kubectl would read.
    is_kept: Option<&'a dyn Fn(&Node) -> bool>,
    depth: usize,
}

impl<'a> Builder<'a> {
    fn keeps(&self, node: &Node) -> bool {
        let is_object = self.depth <= 2 && node.get("metadata").is_some() && node.get("kind").is_some();
        !is_object || self.is_kept.is_none_or(|is_kept| is_kept(node))
    }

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
            Event::SequenceStart(_, anchor, _) => (anchor, Value::List(self.items(true)?)),
            Event::MappingStart(_, anchor, _) => (anchor, {
                let items = self.items(false)?;
                Value::Map(if self.is_kept.is_some() { entries_as_kubectl(items)? } else { entries(items)? })
            }),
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

    fn items(&mut self, is_list: bool) -> Result<Vec<Node>, Diagnostic> {
        let mut items = Vec::new();
        self.depth += 1;
        loop {
            match self.next()? {
                (Event::SequenceEnd | Event::MappingEnd, _) => break,
                (event, mark) => {
                    let node = self.node(event, mark)?;
                    items.extend((!is_list || self.keeps(&node)).then_some(node));
                }
            }
        }
        self.depth -= 1;
        Ok(items)
    }
}

/// Pairs up alternating keys and values. A map's own keys win over those that `<<` brings.
fn entries(items: Vec<Node>) -> Result<Vec<Entry>, Diagnostic> {
    let (mut entries, mut merged) = (Vec::<Entry>::new(), Vec::new());
    let mut seen = HashSet::new();
    let mut items = items.into_iter();
    while let (Some(key), Some(mut node)) = (items.next(), items.next()) {
        let (mark, (key, is_merge)) = (key.mark, key_of(key)?);
        if node.is_null() {
            node.mark = mark;
        }
        match node.value {
            Value::List(sources) if is_merge => merged.extend(sources),
            _ if is_merge => merged.push(node),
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

/// With whether it is the merge key.
fn key_of(node: Node) -> Result<(String, bool), Diagnostic> {
    let Value::Scalar { text, plain } = node.value else {
        return Err(Diagnostic::new("a key must be text").at(node.mark).help("if this is a template, render it first"));
    };
    let is_merge = plain && text == "<<";
    Ok((text, is_merge))
}

fn entries_as_kubectl(items: Vec<Node>) -> Result<Vec<Entry>, Diagnostic> {
    let (mut entries, mut items) = (Vec::new(), items.into_iter());
    while let (Some(key), Some(mut node)) = (items.next(), items.next()) {
        let (mark, (key, is_merge)) = (key.mark, key_of(key)?);
        match &mut node.value {
            // Among the maps of one `<<`, the first wins.
            Value::List(sources) if is_merge => {
                sources
                    .iter()
                    .rev()
                    .try_for_each(|source| source.entries().map(|own| entries.extend_from_slice(own)))?;
            }
            _ if is_merge => entries.extend_from_slice(node.entries()?),
            value => {
                respell(value);
                entries.push(Entry {
                    key,
                    mark,
                    node: Node { mark: if node.is_null() { mark } else { node.mark }, ..node },
                });
            }
        }
    }
    let mut seen = HashSet::new();
    let is_last: Vec<bool> = entries.iter().rev().map(|entry| seen.insert(entry.key.as_str())).collect();
    Ok(entries
        .into_iter()
        .zip(is_last.into_iter().rev())
        .filter_map(|(entry, is_last)| is_last.then_some(entry))
        .collect())
}

/// Writes the Booleans and the numbers of YAML 1.1 as later versions do.
fn respell(value: &mut Value) {
    let Value::Scalar { text, plain: true } = value else { return };
    match text.as_str() {
        "y" | "Y" => *text = "true".to_owned(),
        "n" | "N" => *text = "false".to_owned(),
        digits
            if digits.starts_with(|it: char| it.is_ascii_digit())
                && digits.bytes().all(|it| it.is_ascii_digit() || it == b'_') =>
        {
            text.retain(|character| character != '_');
        }
        _ => {}
    }
}
