use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::known::{self, hide_in};
use super::output::redact_keys;
use super::text::{self, SECRET_WORD, pattern};
use super::tree;

/// Learns the secrets of an object, or of any other structure.
pub fn learn(mut value: Value) {
    known::add(tree::take_secrets(&mut value));
}

/// Learns the secrets of a structure, and hides them and all that are known.
pub fn redact(value: &mut Value) {
    known::add(tree::take_secrets(value));
    hide_in(value);
}

/// Hides what is secret in one argument of a command.
pub fn redact_argument(argument: &str) -> String {
    redact_keys(&text::take_from_argument(argument, &mut Vec::new()))
}

/// Whether a line of a file, counted from 0, may hold a secret. The file may be broken, so this errs towards yes.
pub fn may_be_on_line(text: &str, index: usize) -> bool {
    static ANYWHERE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?i-u)kind["']?\s*:\s*["']?Secret|stringData|PRIVATE KEY-----"#));
    static SOUNDS_SECRET: LazyLock<Regex> = LazyLock::new(|| pattern(SECRET_WORD));
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| pattern(r"://[^/\s]+@"));
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t', '-']).len();
    // The line itself, last, after those that it is nested under.
    let mut nesting: Vec<&str> = Vec::new();
    for line in text.lines().take(index + 1).filter(|line| !line.trim().is_empty()) {
        nesting.truncate(nesting.partition_point(|outer| indent(outer) < indent(line)));
        nesting.push(line);
    }
    ANYWHERE.is_match(text)
        || nesting.iter().any(|line| SOUNDS_SECRET.is_match(line))
        || nesting.last().is_some_and(|line| LOGIN.is_match(line) || redact_keys(line) != *line)
}
