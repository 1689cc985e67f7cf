//! Cuts a Corefile into tokens where CoreDNS does, and keeps what lies between them.

use super::error::{Cause, Error};

/// A word or a brace. The input is `above`, `indent`, `raw` and `after` of each token in turn.
#[derive(Debug, Clone, Default)]
pub struct Token {
    /// Whole lines of comments and blanks.
    pub above: String,
    /// The white space just before the token, on its line.
    pub indent: String,
    /// As written, with any quotes.
    pub raw: String,
    /// For the last token of a line, the rest of that line with its ending.
    pub after: String,
    pub starts_line: bool,
    pub line: usize,
    pub column: usize,
}

impl Token {
    /// The text without its quotes. Escapes stay as written, since no name that a rule looks for has one.
    pub fn value(&self) -> &str {
        match self.raw.strip_prefix('"') {
            Some(quoted) => quoted.strip_suffix('"').unwrap_or(quoted),
            // A `#` inside a word hides the rest of that word from CoreDNS, but not the rest of the line.
            None => self.raw.split_once('#').map_or(self.raw.as_str(), |(word, _)| word),
        }
    }

    pub fn error(&self, cause: Cause) -> Error {
        Error::Syntax { line: self.line, column: self.column, cause }
    }
}

/// Returns the tokens, and the lines that follow the last of them.
pub fn lex(text: &str) -> Result<(Vec<Token>, String), Error> {
    let mut cursor = Cursor { rest: text, line: 1, column: 1 };
    let mut tokens: Vec<Token> = Vec::new();
    loop {
        let mut gap = cursor.take(gap_len(cursor.rest));
        let starts_line = tokens.is_empty() || gap.contains('\n');
        if let Some(previous) = tokens.last_mut()
            && (starts_line || cursor.rest.is_empty())
        {
            let (after, below) = gap.split_at(gap.find('\n').map_or(gap.len(), |at| at + 1));
            previous.after = after.to_owned();
            gap = below;
        }
        if cursor.rest.is_empty() {
            return Ok((tokens, gap.to_owned()));
        }
        let (above, indent) = gap.split_at(gap.rfind('\n').map_or(0, |at| at + 1));
        let mut token = Token {
            above: above.to_owned(),
            indent: indent.to_owned(),
            starts_line,
            line: cursor.line,
            column: cursor.column,
            ..Token::default()
        };
        let len = token_len(cursor.rest).ok_or_else(|| token.error(Cause::UnclosedQuote))?;
        token.raw = cursor.take(len).to_owned();
        tokens.push(token);
    }
}

struct Cursor<'a> {
    rest: &'a str,
    line: usize,
    column: usize,
}

impl<'a> Cursor<'a> {
    fn take(&mut self, len: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(len);
        self.rest = rest;
        for c in taken.chars() {
            (self.line, self.column) = if c == '\n' { (self.line + 1, 1) } else { (self.line, self.column + 1) };
        }
        taken
    }
}

/// The length of the white space and comments that `text` starts with.
fn gap_len(text: &str) -> usize {
    let mut rest = text.trim_start();
    while rest.starts_with('#') {
        rest = rest.trim_start_matches(|c| c != '\n').trim_start();
    }
    text.len() - rest.len()
}

/// The length of the token that `text` starts with, or `None` for a quote that is never closed.
fn token_len(text: &str) -> Option<usize> {
    if !text.starts_with('"') {
        return Some(text.find(char::is_whitespace).unwrap_or(text.len()));
    }
    let mut chars = text.char_indices().skip(1);
    loop {
        match chars.next()? {
            (at, '"') => return Some(at + 1),
            (_, '\\') => _ = chars.next(),
            _ => {}
        }
    }
}
