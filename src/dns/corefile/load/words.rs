//! The words of a text, without what lies between them.

use std::sync::LazyLock;

use regex::Regex;

use super::loaded::At;
use crate::dns::corefile::lex::{Token, lex};
use crate::dns::corefile::tree::BOM;

#[derive(Clone, Debug)]
pub struct Word {
    pub text: String,
    pub at: At,
}

impl Word {
    /// Quotes may hold line breaks.
    fn last_line(&self) -> usize {
        self.at.line + self.text.matches('\n').count()
    }

    pub fn shares_line_with(&self, next: &Word) -> bool {
        self.at.source == next.at.source && self.last_line() == next.at.line
    }

    /// A snippet's words keep their lines, and so neither share the line of an import below them nor start a new one.
    pub fn ends_line_before(&self, next: &Word) -> bool {
        self.at.source != next.at.source || self.last_line() < next.at.line
    }

    /// A variable of CoreDNS's own, or an installer's placeholder.
    pub fn is_blank(&self) -> bool {
        static BLANK: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\{[$%]|\$\{|%\{|^\{\{|\}\}$|__[A-Z]\w*__|^\$[A-Z]|@[A-Z_]+@|^[A-Z][A-Z0-9]*_[A-Z0-9_]+(:|$)")
                .expect("the pattern is valid")
        });
        BLANK.is_match(&self.text)
    }
}

/// A quote that is never closed takes the rest of the text.
fn tokens(text: &str) -> Vec<Token> {
    let text = text.strip_prefix(BOM).unwrap_or(text);
    lex(text).or_else(|_| lex(&format!("{text} \""))).map(|(tokens, _)| tokens).unwrap_or_default()
}

pub fn of(text: &str, source: usize) -> Vec<Word> {
    let word = |token: &Token| Word { text: token.value().replace("\\\"", "\""), at: At { source, line: token.line } };
    tokens(text).iter().map(word).collect()
}

pub fn within_a_block(text: &str) -> Vec<Word> {
    let word = |text: &str, line| Word { text: text.to_owned(), at: At { source: 0, line } };
    [vec![word(".", 0), word("{", 0)], of(text, 0), vec![word("}", text.lines().count() + 1)]].concat()
}

/// The line of the first `}` that closes nothing, or else of a `{` that is never closed, with that brace.
pub fn unbalanced_brace(text: &str) -> Option<(usize, char)> {
    let mut open = Vec::new();
    for token in tokens(text) {
        match token.value() {
            "{" => open.push(token.line),
            "}" if open.pop().is_none() => return Some((token.line, '}')),
            _ => {}
        }
    }
    open.first().map(|line| (*line, '{'))
}
