//! A line of a user's file, with a marker under one place.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::secret;
use super::text::printable;

/// How many characters are shown on each side of the mark.
const REACH: usize = 60;

/// A place in a file. Both numbers count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mark {
    pub line: usize,
    pub column: usize,
}

/// `None` if the line is blank, is not there, or may hold a secret.
pub(super) fn render(text: &str, mark: Mark) -> Option<String> {
    let index = mark.line.checked_sub(1)?;
    let line = text.lines().nth(index).filter(|line| !line.trim().is_empty())?;
    if secret::may_be_on_line(text, index) {
        return None;
    }
    let at = line.char_indices().nth(mark.column.saturating_sub(1)).map_or(line.len(), |(at, _)| at);
    let start = line[..at].char_indices().nth_back(REACH - 1).map_or(0, |(start, _)| start);
    let end = line[at..].char_indices().nth(REACH).map_or(line.len(), |(length, _)| at + length);
    let ellipsis = |is_cut| if is_cut { "..." } else { "" };
    let before = ellipsis(start > 0).to_owned() + &printable(&line[start..at]);
    let after = printable(&line[at..end]);
    let word = after.find([' ', ',', ':', '}', ']']).unwrap_or(after.len());

    let snippet = Snippet::source(format!("{before}{after}{}", ellipsis(end < line.len())))
        .line_start(mark.line)
        .annotation(AnnotationKind::Primary.span(before.len()..before.len() + word));
    Some(Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]).trim_end().to_owned())
}
