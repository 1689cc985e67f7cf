//! Text as people save it, and phrases for messages.

use std::fmt::Display;

#[derive(Debug, thiserror::Error)]
#[error("it is neither UTF-8 nor UTF-16 with a byte-order mark; save it as UTF-8")]
pub struct UnknownEncoding;

/// Decodes a file in UTF-8, or in UTF-16 with a byte-order mark, and makes every line end in `\n`.
pub fn decode(bytes: &[u8]) -> Result<String, UnknownEncoding> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    // UTF-16 without its mark is valid UTF-8 in which every other character is NUL.
    if is_malformed || text.chars().take(2).any(|character| character == '\0') {
        return Err(UnknownEncoding);
    }
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// Makes text safe for a terminal, by spelling out control characters other than the line feed.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => safe.push(character),
            '\t' => safe.push(' '),
            // These turn text around, or may not stand in XML.
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => {
                safe.extend(character.escape_default())
            }
            _ if character.is_control() => safe.extend(character.escape_default()),
            _ => safe.push(character),
        }
    }
    safe
}

/// Whole lines, with a character spelt out wherever GitHub Actions would take them for a command: `::NAME::` at the start
/// of a line, or `##[NAME]` anywhere. JSON keeps its meaning.
pub fn inert(lines: &str) -> String {
    let disarm = |line: &str| match line.split_once("::") {
        Some((indent, rest)) if rest.contains("::") && !indent.contains(|it: char| it.is_ascii_graphic()) => {
            format!("{indent}\\u003a:{rest}")
        }
        _ => line.to_owned(),
    };
    lines.split_inclusive(['\n', '\r']).map(disarm).collect::<String>().replace("##[", "##\\u005b")
}

/// "a, b and c", with the given last word.
pub fn list(items: impl IntoIterator<Item = impl Display>, conjunction: &str) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.as_slice() {
        [] => "none".to_owned(),
        [only] => only.clone(),
        [rest @ .., last] => format!("{} {conjunction} {last}", rest.join(", ")),
    }
}

/// "a, b, c and 2 more".
pub fn few(items: impl IntoIterator<Item = impl Display>) -> String {
    const MOST: usize = 3;
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.len() > MOST + 1 {
        let more = format!("{} more", items.len() - MOST);
        items.splice(MOST.., [more]);
    }
    list(items, "and")
}

/// The remedy for a name that is not known: the one that it resembles, or else all of them.
pub fn suggest(unknown: &str, known: impl IntoIterator<Item = impl Display>) -> String {
    let known: Vec<String> = known.into_iter().map(|name| name.to_string()).collect();
    let likeness = |name: &str| strsim::normalized_damerau_levenshtein(&compared(name), &compared(unknown));
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(best) if likeness(best) >= 0.6 => format!("did you mean {best:?}?"),
        Some(_) => format!("use {}", list(known, "or")),
        None => "there is none to choose from".to_owned(),
    }
}

/// The known name that differs from this one by case and one slip of the fingers.
pub fn misspelling_of(unknown: &str, known: impl IntoIterator<Item = impl Display>) -> Option<String> {
    let unknown = compared(unknown);
    known.into_iter().map(|name| name.to_string()).find(|name| strsim::damerau_levenshtein(name, &unknown) <= 1)
}

/// Comparing two names takes time and memory by the product of their lengths.
fn compared(name: &str) -> String {
    name.chars().take(100).flat_map(char::to_lowercase).collect()
}

pub const LONGEST_LABEL: usize = 40;

/// Whether text may serve as a folder's name and as a part of a Kubernetes object's.
pub fn is_label(text: &str) -> bool {
    (1..=LONGEST_LABEL).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
        && !text.starts_with('-')
        && !text.ends_with('-')
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::inert;

    #[rstest]
    #[case("a\n::error::x\nb", "a\n\\u003a:error::x\nb")]
    #[case("a\r \u{a0}\u{200b}::stop-commands::x", "a\r \u{a0}\u{200b}\\u003a:stop-commands::x")]
    #[case("said: ###[group]x", "said: ###\\u005bgroup]x")]
    fn a_workflow_command_is_spelt_out(#[case] text: &str, #[case] shown: &str) {
        assert_eq!(inert(text), shown);
    }

    #[rstest]
    fn what_only_resembles_one_stays(
        #[values("  ::1 localhost\n::2 other\n", "fd00::a and fd00::b", "# [x]")] text: &str,
    ) {
        assert_eq!(inert(text), text);
    }

    #[test]
    fn json_keeps_its_meaning() {
        let value = json!({"##[error]": ["\n::error::x", "\\##[error]"]});
        let shown = inert(&format!("{value:#}"));
        assert!(!shown.contains("##["));
        assert_eq!(serde_json::from_str::<Value>(&shown).unwrap(), value);
    }
}
