use std::collections::HashSet;
use std::fmt;

use crate::model::text;

/// A place in a file. Both numbers count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mark {
    pub line: usize,
    pub column: usize,
}

impl Mark {
    pub(super) fn of(marker: &saphyr_parser::Marker) -> Self {
        Self { line: marker.line(), column: marker.col() + 1 }
    }
}

/// Something wrong with an input file: what, where, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{message}")]
pub struct Diagnostic {
    pub message: String,
    pub mark: Option<Mark>,
    pub help: Option<String>,
    /// A key that is not known, and those that would have been.
    pub(super) unknown: Option<(String, &'static [&'static str])>,
}

impl Diagnostic {
    /// The text's second line, if it has one, is the remedy.
    pub fn new(text: impl fmt::Display) -> Self {
        let text = text.to_string();
        let (message, help) =
            text.split_once('\n').map_or((text.as_str(), None), |(message, help)| (message, Some(help)));
        Self { message: message.to_owned(), mark: None, help: help.map(str::to_owned), unknown: None }
    }

    /// Sets the place, unless a more exact one is known.
    pub fn at(self, mark: Mark) -> Self {
        Self { mark: self.mark.or(Some(mark)), ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// Every problem of one file.
#[derive(Debug, thiserror::Error)]
pub struct Diagnostics {
    file: String,
    list: Vec<Diagnostic>,
}

impl Diagnostics {
    pub fn new(file: &str, problems: impl IntoIterator<Item = Diagnostic>) -> Self {
        let mut seen = HashSet::new();
        let mut list: Vec<Diagnostic> = problems.into_iter().filter(|problem| seen.insert(problem.clone())).collect();
        list.sort_by_key(|problem| problem.mark);
        Self { file: file.to_owned(), list }
    }
}

impl fmt::Display for Diagnostics {
    /// The caller puts "error: " before the first.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, problem) in self.list.iter().enumerate() {
            let lead = if index == 0 { "" } else { "\n\nerror: " };
            write!(f, "{lead}{}\n  --> {}", problem.message, self.file)?;
            if let Some(Mark { line, column }) = problem.mark {
                write!(f, ":{line}:{column}")?;
            }
            if let Some(help) = &problem.help {
                write!(f, "\n  help: {help}")?;
            }
        }
        Ok(())
    }
}

impl serde::de::Error for Diagnostic {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Diagnostic::new(message)
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Diagnostic::new(format!("{key:?} is not a key here")).help(text::suggest(key, known))
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        let problem = Diagnostic::new(format!("{name:?} is not known here")).help(text::suggest(name, known));
        Diagnostic { unknown: Some((name.to_owned(), known)), ..problem }
    }

    fn missing_field(key: &'static str) -> Self {
        Diagnostic::new(format!("the key {key:?} is missing")).help(format!("add `{key}:` here"))
    }
}
