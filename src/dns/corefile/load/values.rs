//! The kinds of arguments, as Go's libraries read them. Where that is in doubt, a value passes.

use std::net::IpAddr;
use std::sync::LazyLock;

use ipnet::IpNet;
use regex::Regex;

const UNITS: [(&str, f64); 8] =
    [("ns", 1e-9), ("us", 1e-6), ("µs", 1e-6), ("μs", 1e-6), ("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];

/// The number that a word of this kind stands for, or 0 for a kind without one. `None` if the word is no such value.
pub(super) fn read(kind: &str, word: &str, previous: &str) -> Option<f64> {
    let integer = |text: &str| text.parse::<i64>().ok().map(|number| number as f64);
    let is_one = match kind {
        "INTEGER" => return integer(word),
        "PERCENT" => return integer(word.strip_suffix('%')?),
        "DURATION" => return duration(word),
        "WORD" => true,
        "ZONE" => integer(word).is_none(),
        "NAME" => is_name(word) && !word.ends_with(':'),
        "FILE" => is_file(word) || word.is_empty(),
        "@PLUGIN" => word.starts_with('@'),
        "IP" => word.parse::<IpAddr>().is_ok(),
        "CIDR" => word.parse::<IpNet>().is_ok(),
        "NETWORK" => word.parse::<IpNet>().is_ok() || word.parse::<IpAddr>().is_ok(),
        "INTERFACE" => word.starts_with(char::is_alphabetic) && word.len() < 16 && !word.contains(['/', ':']),
        // Its plugin goes on if it cannot listen there.
        "HOST:PORT" => split_host(word).is_some(),
        "LISTENER" => split_host(word).is_some_and(|(_, port)| {
            port.is_empty() || port.parse::<u16>().is_ok() || port.starts_with(char::is_alphabetic)
        }),
        "PEER" => host_of(word).parse::<IpAddr>().is_ok(),
        "UPSTREAM" => {
            is_address(without_scheme(word)) || is_file(without_scheme(word)) && !without_scheme(word).contains("://")
        }
        "HOST" => is_host_name(host_of(without_scheme(word))),
        "HTTPS" => word.strip_prefix("https://").is_some_and(|rest| !rest.contains('/')),
        "RANGE" => is_range(word),
        "REGEX" => groups(word).is_some(),
        "REPLACEMENT" => groups(previous).is_none_or(|groups| references(word) <= groups),
        _ => unreachable!("plugins.yaml is checked by tests, and has the kind {kind}"),
    };
    is_one.then_some(0.0)
}

/// In seconds.
pub fn duration(word: &str) -> Option<f64> {
    static PART: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^([0-9]+\.?[0-9]*|\.[0-9]+)([^0-9.]+)").expect("the pattern is valid"));
    let (sign, mut rest) =
        (if word.starts_with('-') { -1.0 } else { 1.0 }, word.strip_prefix(['+', '-']).unwrap_or(word));
    let mut seconds = 0.0;
    if rest == "0" {
        return Some(0.0);
    }
    loop {
        let (part, [amount, unit]) = PART.captures(rest)?.extract();
        seconds += amount.parse::<f64>().ok()? * UNITS.iter().find(|(name, _)| *name == unit)?.1;
        rest = &rest[part.len()..];
        if rest.is_empty() {
            return (seconds <= i64::MAX as f64 / 1e9).then_some(sign * seconds);
        }
    }
}

/// Any characters will do, but no label may be empty or longer than 63 bytes.
pub(super) fn is_name(name: &str) -> bool {
    let mut labels = name.strip_suffix('.').unwrap_or(name).split('.');
    name == "." || name.contains('\\') || name.len() <= 255 && labels.all(|label| (1..64).contains(&label.len()))
}

/// Whether it exists is not known. A name that could as well be a host's is not taken for one.
fn is_file(word: &str) -> bool {
    let is_range = word.parse::<IpNet>().is_ok();
    // A folder reads as an empty file.
    word == "."
        || word.contains('/') && !is_range
        || [".conf", ".pem", ".crt", ".key", ".cert"].iter().any(|end| word.ends_with(end))
}

fn is_host_name(name: &str) -> bool {
    name.contains(char::is_alphabetic) && !name.contains([':', '/']) && is_name(name)
}

fn without_scheme(word: &str) -> &str {
    word.strip_prefix("dns://").or(word.strip_prefix("tls://")).unwrap_or(word)
}

fn split_host(word: &str) -> Option<(&str, &str)> {
    let (host, port) = word.rsplit_once(':')?;
    let host = host.strip_prefix('[').map_or((!host.contains(':')).then_some(host), |rest| rest.strip_suffix(']'))?;
    (!host.contains(['[', ']']) && !port.contains(['[', ']'])).then_some((host, port))
}

fn host_of(word: &str) -> &str {
    split_host(word).map_or(word, |(host, _)| host)
}

/// It may have a port, and after `%` an interface or a server's name.
fn is_address(word: &str) -> bool {
    let host = host_of(word);
    host.rsplit_once('%').map_or(host, |(address, _)| address).parse::<IpAddr>().is_ok()
}

fn is_range(word: &str) -> bool {
    let bound = |text: &str, open: u32| if text.is_empty() { Some(open) } else { text.parse().ok() };
    let bounds = word.split_once('-').and_then(|(low, high)| bound(low, 0).zip(bound(high, u32::MAX)));
    word != "-" && bounds.is_some_and(|(low, high)| low <= high)
}

/// How many groups a regular expression has, unless RE2 is sure to refuse it. Rust's dialect is another.
fn groups(regex: &str) -> Option<usize> {
    let (mut rest, mut depth, mut count, mut has_operand) = (regex, 0_usize, 0, false);
    while let Some(character) = rest.chars().next() {
        rest = &rest[character.len_utf8()..];
        match character {
            '\\' if rest.starts_with('Q') => rest = rest.split_once("\\E").map_or("", |(_, after)| after),
            '\\' => rest = &rest[rest.chars().next()?.len_utf8()..],
            '[' => rest = after_class(rest)?,
            '(' if ["?=", "?!", "?<=", "?<!"].iter().any(|look| rest.starts_with(look)) => return None,
            '(' => {
                count += usize::from(!rest.starts_with('?') || rest.starts_with("?P<") || rest.starts_with("?<"));
                (depth, rest) = (depth + 1, rest.strip_prefix('?').unwrap_or(rest));
            }
            ')' => depth = depth.checked_sub(1)?,
            '*' | '+' | '?' if !has_operand => return None,
            _ => {}
        }
        has_operand = !matches!(character, '(' | '|');
    }
    (depth == 0).then_some(count)
}

fn after_class(class: &str) -> Option<&str> {
    let class = class.strip_prefix('^').unwrap_or(class);
    let mut rest = class.strip_prefix(']').unwrap_or(class);
    loop {
        let mut characters = rest.chars();
        match characters.next()? {
            ']' => return Some(characters.as_str()),
            '\\' => drop(characters.next()),
            '[' if rest.starts_with("[:") => characters = rest.split_once(":]").map_or(&rest[1..], |it| it.1).chars(),
            _ => {}
        }
        rest = characters.as_str();
    }
}

/// CoreDNS counts the different ones, and does not look at their numbers.
fn references(replacement: &str) -> usize {
    (0..=100).filter(|number| replacement.contains(&format!("{{{number}}}"))).count()
}
