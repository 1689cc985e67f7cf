//! The secrets that this process has met. One list serves all its runs, since they share a terminal and a report.

use std::collections::BTreeSet;
use std::sync::RwLock;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use serde_json::Value;

pub const REDACTED: &str = "(redacted)";
/// Anything shorter is a part of too many other texts.
const SHORTEST: usize = 4;

struct Known {
    spellings: BTreeSet<String>,
    finder: Option<AhoCorasick>,
}

static KNOWN: RwLock<Known> = RwLock::new(Known { spellings: BTreeSet::new(), finder: None });

/// As it is, in a Secret, in a URL, and in quotes. Output is filtered line by line, so each line counts too.
fn spellings(secret: &str) -> Vec<String> {
    let lines = secret.lines().map(str::trim).filter(|line| line.len() >= SHORTEST && !REDACTED.contains(line));
    let escaped = |line: &str| {
        let quoted = Value::from(line).to_string();
        let in_url = form_urlencoded::byte_serialize(line.as_bytes()).collect();
        [line.to_owned(), quoted[1..quoted.len() - 1].to_owned(), in_url]
    };
    let encoded = (secret.len() >= SHORTEST).then(|| BASE64_STANDARD_NO_PAD.encode(secret));
    lines.flat_map(escaped).chain(encoded).collect()
}

pub(super) fn add(secrets: Vec<String>) {
    let mut known = KNOWN.write().expect("no holder of the lock panics");
    let before = known.spellings.len();
    known.spellings.extend(secrets.iter().flat_map(|secret| spellings(secret)));
    if known.spellings.len() > before {
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&known.spellings);
        known.finder = Some(finder.expect("inputs are far smaller than its limits"));
    }
}

/// The text without the known secrets.
pub fn hide(text: &str) -> String {
    let known = KNOWN.read().expect("no holder of the lock panics");
    let Some(finder) = &known.finder else { return text.to_owned() };
    let mut hidden = String::new();
    finder.replace_all_with(text, &mut hidden, |_, _, hidden| {
        hidden.push_str(REDACTED);
        true
    });
    hidden
}

/// The same for each value of a structure.
pub fn hide_in(value: &mut Value) {
    match value {
        Value::String(text) => *text = hide(text),
        Value::Number(number) if hide(&number.to_string()) == REDACTED => *value = REDACTED.into(),
        Value::Array(items) => items.iter_mut().for_each(hide_in),
        Value::Object(map) => map.values_mut().for_each(hide_in),
        _ => {}
    }
}
