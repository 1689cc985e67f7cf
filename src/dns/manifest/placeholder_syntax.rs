//! How placeholders are written, and how a YAML parser is got past them.

use std::ops::Range;

use regex::Captures;

use crate::model::yaml::{self, Node};
use crate::model::{Diagnostic, Mark};

/// Those of k3s and of Kubernetes' add-ons, which mean nothing else wherever they stand.
pub(super) const PLAIN: &str = r"%\{[A-Z][A-Z0-9_]*\}%|__PILLAR__[A-Z0-9_]+?__\b";
/// Those that other programs' settings have for purposes of their own.
pub(super) const LIKELY: &str = r"\b__[A-Z][A-Z0-9_]*?__\b|@[A-Z][A-Z0-9_]+@";
pub(super) const SHELL: &str = r"\$\{[A-Z][A-Z0-9_]*\}";
pub(super) const TEMPLATE: &str = r"\{\{[^\n]*?\}\}|\{%[-+ ][^\n]*?%\}";
/// Where the characters that YAML would misread are kept meanwhile: Unicode's last private area.
const MASK: u32 = 0x10_0000;

macro_rules! pattern {
    ($($format:tt)*) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new(&format!($($format)*)).expect("the pattern is valid"));
        &*PATTERN
    }};
}
pub(super) use pattern;

#[derive(Clone, Debug, PartialEq)]
pub struct Placeholder {
    pub text: String,
    pub line: usize,
    /// The key of the value that holds it, such as `image`.
    pub field: String,
}

impl Placeholder {
    /// What is wrong, and the remedy.
    pub fn explain(&self) -> Diagnostic {
        let text = &self.text;
        if text.starts_with("{{") || text.starts_with("{%") {
            let fix = "render the file first, with helm template or whatever tool it was written for";
            return Diagnostic::new(format!("{text} belongs to a Go or Jinja template that was never rendered"))
                .help(fix);
        }
        let fix = match text.as_str() {
            "%s" => "write the image's whole name".to_owned(),
            _ => format!("replace it, or fill it with --set {}=VALUE", bare(text)),
        };
        Diagnostic::new(format!("the placeholder {text} was never replaced")).help(fix)
    }
}

/// A placeholder's name without its marks.
pub(super) fn bare(text: &str) -> &str {
    text.trim_matches(['%', '{', '}', '$', '@', '_', '.', ' '])
}

/// Makes a text with placeholders valid YAML. Every character keeps its place.
pub(super) fn mask(text: &str) -> String {
    let hide = |character: char| char::from_u32(MASK + u32::from(character)).unwrap_or(character);
    let marked = pattern!("{PLAIN}|{LIKELY}|{SHELL}");
    marked.replace_all(text, |found: &Captures<'_>| found[0].chars().map(hide).collect::<String>()).into_owned()
}

pub(super) fn unmask(node: &mut Node) {
    let show = |text: &mut String| {
        let hidden = |character: char| u8::try_from(u32::from(character).checked_sub(MASK)?).ok();
        if !text.is_ascii() {
            *text = text.chars().map(|character| hidden(character).map_or(character, char::from)).collect();
        }
    };
    match &mut node.value {
        yaml::Value::Scalar { text, .. } => show(text),
        yaml::Value::List(items) => items.iter_mut().for_each(unmask),
        yaml::Value::Map(entries) => entries.iter_mut().for_each(|entry| {
            show(&mut entry.key);
            unmask(&mut entry.node);
        }),
    }
}

/// For a file that cannot be read: the template expression in YAML's own structure that is the likely cause.
pub(super) fn blame_template(text: &str) -> Option<Diagnostic> {
    let structural = pattern!(r"(?m)^[ -]*(?:[\w./-]+: +[^\s\x22'#]*?)?({TEMPLATE})");
    let found = structural.captures(text)?.get(1)?;
    let placeholder = located(text, found.range(), "");
    let column = text[..found.start()].chars().rev().take_while(|character| *character != '\n').count() + 1;
    Some(placeholder.explain().at(Mark { line: placeholder.line, column }))
}

pub(super) fn located(text: &str, range: Range<usize>, field: &str) -> Placeholder {
    let line = text[..range.start].matches('\n').count() + 1;
    Placeholder { text: text[range].to_owned(), line, field: field.to_owned() }
}
