//! The one type for what is wrong with a user's input.

use std::collections::HashSet;
use std::fmt;

use super::excerpt::{self, Mark};
use super::text;

const HELP: &str = "\n  help: ";
/// Quoting a line means reading the file up to it.
const MOST_EXCERPTS: usize = 20;

/// Something wrong with an input: what, where, and what to do about it. It displays all three.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    pub message: String,
    pub help: Option<String>,
    /// The place in a plan, such as `steps/2/powerOff`. Lists count from 0.
    pub path: Option<String>,
    /// The place in a text.
    pub mark: Option<Mark>,
    origin: Option<Box<Origin>>,
    /// A key that is not known, and those that would have been.
    pub(super) unknown: Option<Box<(String, &'static [&'static str])>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Origin {
    file: String,
    excerpt: Option<String>,
}

impl Diagnostic {
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), help: None, path: None, mark: None, origin: None, unknown: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Sets the help, unless there is one.
    pub fn or_help(self, help: impl Into<String>) -> Self {
        if self.help.is_some() { self } else { self.help(help) }
    }

    /// Puts "CONTEXT: " before the message.
    pub fn context(self, context: impl fmt::Display) -> Self {
        Self { message: format!("{context}: {}", self.message), ..self }
    }

    pub fn at_path(self, path: impl Into<String>) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    /// Sets the place in a text, unless a more exact one is known.
    pub fn at(self, mark: Mark) -> Self {
        Self { mark: self.mark.or(Some(mark)), ..self }
    }

    /// Names the file, and quotes the marked line of its text.
    pub fn in_file(self, name: &str, text: &str) -> Self {
        let excerpt = self.mark.and_then(|mark| excerpt::render(text, mark));
        Self { origin: Some(Box::new(Origin { file: name.to_owned(), excerpt })), ..self }
    }

    /// For a file that a plan names: moves its name and line into the message, so that the place can be the plan's.
    pub fn of_named_file(mut self, name: &str) -> Self {
        let line = self.mark.take().map(|mark| format!(":{}", mark.line)).unwrap_or_default();
        self.context(format!("{name}{line}")).or_help("mend that file")
    }
}

impl fmt::Display for Diagnostic {
    /// The caller puts "error: " before it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        match (&self.origin, self.mark, &self.path) {
            (Some(origin), Some(Mark { line, column }), _) => write!(f, "\n  --> {}:{line}:{column}", origin.file)?,
            (Some(origin), None, _) => write!(f, "\n  --> {}", origin.file)?,
            (None, Some(Mark { line, column }), _) => write!(f, "\n  --> line {line}, column {column}")?,
            (None, None, Some(path)) => write!(f, "\n  --> {path}")?,
            (None, None, None) => {}
        }
        if let Some(excerpt) = self.origin.as_ref().and_then(|origin| origin.excerpt.as_ref()) {
            write!(f, "\n{excerpt}")?;
        }
        self.help.iter().try_for_each(|help| write!(f, "{HELP}{help}"))
    }
}

impl std::error::Error for Diagnostic {}

impl serde::de::Error for Diagnostic {
    /// Serde passes an error on only as text, so a diagnostic is read back from the way it displays.
    fn custom<T: fmt::Display>(error: T) -> Self {
        let shown = error.to_string();
        match shown.rsplit_once(HELP) {
            Some((message, help)) => Diagnostic::new(message).help(help),
            None => Diagnostic::new(shown),
        }
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Diagnostic::new(format!("{key:?} is not a key here")).help(text::suggest(key, known))
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        let problem = Diagnostic::new(format!("{name:?} is not known here")).help(text::suggest(name, known));
        Diagnostic { unknown: Some(Box::new((name.to_owned(), known))), ..problem }
    }

    fn missing_field(key: &'static str) -> Self {
        Diagnostic::new(format!("the key {key:?} is missing")).help(format!("add `{key}:` here"))
    }
}

/// Several problems, to be reported at once.
#[derive(Clone, Debug, thiserror::Error)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    /// The problems of one file, each once, in the order of its lines.
    pub fn in_file(name: &str, text: &str, mut problems: Vec<Diagnostic>) -> Self {
        let mut seen = HashSet::new();
        problems.retain(|problem| seen.insert((problem.message.clone(), problem.mark, problem.help.clone())));
        problems.sort_by_key(|problem| problem.mark);
        let quoted = |index| if index < MOST_EXCERPTS { text } else { "" };
        Self(problems.into_iter().enumerate().map(|(index, problem)| problem.in_file(name, quoted(index))).collect())
    }

    pub fn without_excerpts(mut self) -> Self {
        self.0.iter_mut().flat_map(|problem| &mut problem.origin).for_each(|origin| origin.excerpt = None);
        self
    }
}

impl fmt::Display for Diagnostics {
    /// The caller puts "error: " before the first.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n\nerror: "))
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::model::{Span, yaml};

    fn shown(text: &str, line: usize, column: usize) -> String {
        Diagnostic::new("wrong").help("mend it").at(Mark { line, column }).in_file("a.yaml", text).to_string()
    }

    #[test]
    fn a_place_in_a_file_is_shown_with_its_line_and_a_marker() {
        let wanted = "wrong\n  --> a.yaml:10:4\n   |\n10 | é: two, 3\n   |    ^^^\n  help: mend it";
        assert_eq!(shown(&format!("{}é: two, 3\nb: 1\n", "\n".repeat(9)), 10, 4), wanted);
    }

    #[test]
    fn the_help_survives_serde_and_anyhow() {
        let direct = "soon".parse::<Span>().unwrap_err();
        let read = yaml::parse("soon").unwrap()[0].read::<Span>().unwrap_err();
        assert_eq!((&read.message, &read.help), (&direct.message, &direct.help));
        let whole = format!("{}\n  help: {}", direct.message, direct.help.as_ref().unwrap());
        assert_eq!(format!("{:#}", anyhow::Error::from(direct)), whole);
    }

    #[rstest]
    #[case::by_its_name("a: 1\npassword: hunter2")]
    #[case::below_its_name("token: |\n  hunter2")]
    #[case::in_a_secret("data:\nb: hunter2\nkind: Secret")]
    #[case::in_a_private_key("-----BEGIN EC PRIVATE KEY-----\nhunter2")]
    #[case::by_its_shape("a: 1\nb: eyJh.hunter2.c2ln")]
    #[case::in_an_address("a: 1\nrepo: https://me:hunter2@charts.test")]
    fn a_line_that_may_hold_a_secret_is_not_quoted(#[case] text: &str) {
        assert_eq!(shown(text, 2, 1), "wrong\n  --> a.yaml:2:1\n  help: mend it");
    }

    #[test]
    fn a_long_line_is_cut_around_the_mark_and_control_characters_are_spelt_out() {
        let shown = shown(&format!("{0}\u{1b} here {0}", "x".repeat(1 << 20)), 1, (1 << 20) + 3);
        assert!(shown.len() < 400 && shown.contains(r"\u{1b} here") && shown.contains(" ^^^^\n"), "{shown}");
    }
}
