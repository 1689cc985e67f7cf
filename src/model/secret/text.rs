//! Finds the secrets in a script, an argument or a file of settings. Each function replaces them, and lists them in
//! `found`.

use std::net::IpAddr;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::known::REDACTED;
use super::name::is_secret;

/// Matches a part of every secret's name, and of many others.
pub(super) const SECRET_WORD: &str = "(?i-u:secret|token|pass|pwd|credential|key)";

pub(super) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// A switch, a time, an address, or what will be replaced by the secret only later.
pub(super) fn is_harmless(value: &str) -> bool {
    static PLAIN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(?:(?i:true|false|yes|no|on|off|none|null|)$|(?:[0-9]{1,5}(?:ms|s|m|h)){1,3}$|\$[({]|\{[$%{]|`|\$[A-Z_]+$)",
        )
    });
    PLAIN.is_match(value) || value.contains(REDACTED) || value.parse::<IpAddr>().is_ok()
}

/// In each pattern the group `name`, if it has one, must be a secret's. The last group that matches is the value.
static FORMS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    let name = format!("(?<name>[A-Za-z0-9_.-]*{SECRET_WORD}[A-Za-z0-9_.-]*)");
    let quoted = r#""([^"$\n][^"\n]*)"|'([^'\n]+)'"#;
    let word = r#"([^\s"'$<>|{\[=-][^\s"']*)"#;
    [
        format!("{name}(?: *= *(?:{quoted})|={word}| = {word})"),
        format!(r"(?:^|\s)--{name} +(?:{quoted}|{word})"),
        format!(r#"(?m)(?:^|[{{,])[ \t-]*"?{name}"?:(?: *(?:{quoted})| +{word})"#),
        format!("(?:Bearer|Authorization: [A-Za-z]+) +{word}"),
        r"://(?:[^/\s:@]*:([^/\s]+)|([^/\s:@]{16,}))@".to_owned(),
    ]
    .map(|form| pattern(&form))
});

pub(super) fn take_from(text: &str, found: &mut Vec<String>) -> String {
    let mut take = |captures: &Captures<'_>| {
        let (whole, value) = (captures.get_match(), captures.iter().flatten().last().expect("the whole is a group"));
        // Kubernetes calls the key of a label or a ConfigMap just that.
        let is_named = captures.name("name").is_none_or(|name| name.as_str() != "key" && is_secret(name.as_str()));
        let mut text = whole.as_str().to_owned();
        if is_named && !is_harmless(value.as_str()) {
            // The end of a command or of a map is no part of it.
            found.extend([value.as_str(), value.as_str().trim_end_matches([',', ';', '}', ')'])].map(str::to_owned));
            text.replace_range(value.start() - whole.start()..value.end() - whole.start(), REDACTED);
        }
        text
    };
    FORMS.iter().fold(text.to_owned(), |text, form| form.replace_all(&text, &mut take).into_owned())
}

/// In one argument, all that follows `NAME=` is the value.
pub(super) fn take_from_argument(argument: &str, found: &mut Vec<String>) -> String {
    match argument.split_once('=') {
        Some((name, value)) if is_flag(name) && name.starts_with('-') && !is_harmless(value) => {
            found.push(value.to_owned());
            format!("{name}={REDACTED}")
        }
        _ => take_from(argument, found),
    }
}

/// Whether a word is the name of a secret, and nothing else.
pub(super) fn is_flag(word: &str) -> bool {
    word.chars().all(|letter| letter.is_ascii_alphanumeric() || "_.-".contains(letter)) && is_secret(word)
}

/// The arguments of each line that starts with a secret's name, as `aws_access_key ID SECRET` in a Corefile does.
pub(super) fn take_from_directives(text: &str, found: &mut Vec<String>) -> String {
    let take = |line: &str| {
        let (setting, _) = line.split_once(" #").unwrap_or((line, ""));
        match setting.split_whitespace().collect::<Vec<_>>()[..] {
            // The plugin dnssec has `key file PATH`.
            [word, .., last] if is_flag(word) && word != "key" && last != "{" && !is_harmless(last) => {
                found.push(last.trim_matches('"').to_owned());
                let (indent, end) = (line.len() - line.trim_start().len(), line.trim_end().len());
                format!("{}{word} {REDACTED}{}", &line[..indent], &line[end..])
            }
            _ => line.to_owned(),
        }
    };
    text.split_inclusive('\n').map(take).collect()
}
