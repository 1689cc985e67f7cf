//! The parser that both the limits and the tree are built on.

use serde_saphyr::granit_parser::{Marker, Options, Parser, StrInput};

use crate::model::Mark;

pub(super) fn parser(text: &str) -> Parser<'_, StrInput<'_>> {
    let mut options = Options::default();
    options.set_emit_comments(false);
    Parser::new_from_str_with_options(text, options)
}

pub(super) fn mark(marker: &Marker) -> Mark {
    Mark { line: marker.line(), column: marker.col() + 1 }
}
