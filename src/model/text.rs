//! Text as people save it, and phrases for messages.

use std::fmt::Display;

/// In bytes: of a file, of what a tool renders, and of what placeholders fill a file up to.
pub const LARGEST_FILE: usize = 8 << 20;

/// The error for a text that has grown larger than a file may be.
pub fn check_size(what: impl Display, bytes: usize) -> Result<(), String> {
    if bytes > LARGEST_FILE {
        return Err(format!("{what} is larger than {} MiB\nleave out what is no part of DNS", LARGEST_FILE >> 20));
    }
    Ok(())
}

/// For a message whose second line is its remedy.
pub fn with_help(message: String) -> String {
    message.replacen('\n', "\n  help: ", 1)
}

/// Decodes a file in UTF-8 or UTF-16, with or without a byte-order mark, and makes every line end in `\n`.
pub fn decode(bytes: &[u8]) -> Result<String, &'static str> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks();
        let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
        String::from_utf16(&units).ok().filter(|_| rest.is_empty())
    };
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(bytes, u16::from_be_bytes),
        _ => String::from_utf8(bytes.to_vec()).ok(),
    };
    let text = text.ok_or("it is neither UTF-8 nor UTF-16; save it as UTF-8")?;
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

/// "a, b and c", with the given last word.
pub fn list(items: impl IntoIterator<Item = impl Display>, conjunction: &str) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.as_slice() {
        [] => "none".to_owned(),
        [only] => only.clone(),
        [rest @ .., last] => format!("{} {conjunction} {last}", rest.join(", ")),
    }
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

/// Whether text may serve as a folder's name and as a part of a Kubernetes object's.
pub fn is_label(text: &str) -> bool {
    (1..=40).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
        && !text.starts_with('-')
        && !text.ends_with('-')
}
