//! The parser that both the limits and the tree are built on.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde_saphyr::granit_parser::{Marker, Options, Parser, StrInput};

use crate::model::Mark;

/// Files that were joined may each keep their byte-order mark, which the parser refuses after a `---`.
pub(super) fn without_inner_boms(text: &str) -> Cow<'_, str> {
    if text.contains('\u{feff}') { text.replace("---\n\u{feff}", "---\n").into() } else { text.into() }
}

pub(super) fn parser(text: &str) -> Parser<'_, StrInput<'_>> {
    let mut options = Options::default();
    options.set_emit_comments(false);
    Parser::new_from_str_with_options(text, options)
}

pub(super) fn mark(marker: &Marker) -> Mark {
    Mark { line: marker.line(), column: marker.col() + 1 }
}

/// The parser places a block of text at its first word. This finds the `|` or `>` above it.
pub(super) fn block_header(text: &str, start: &Marker) -> Option<Mark> {
    static HEADER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:^|\s)([|>])[-+0-9]*(?:\s+#.*)?$").expect("the pattern is valid"));
    let before = text.get(..start.byte_offset()?)?;
    let (above, gap) = before.split_at(before.trim_end().len());
    let header = above.rsplit('\n').next()?;
    let column = header[..HEADER.captures(header)?.get(1)?.start()].chars().count() + 1;
    Some(Mark { line: start.line() - gap.matches('\n').count(), column })
}
