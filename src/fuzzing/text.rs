//! Spoils a text in the ways that editors, templates and slips of the hand do, and in some that they do not.

use fastrand::Rng;

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\r\n", "\t", " ", "    ", "\0", "\u{feff}", "\u{a0}", "\u{85}", "\u{2028}", "é", "İ", "µ", "😀", "\u{10000a}",
    "{", "}", " { ", " }\n", "[", "]", "{}", "[]", "(", ")", ",", ":", ": ", "- ", "? ", "#", "\"", "'", "\\", "|", ">", "/",
    "---\n", "&a ", "*a", "<<: ", "!!str ", "null", "~", "true", "''", "\\ud83d", "$(", "$(outage)", "%{KEY}%", "__KEY__",
    "{{", "}}", "{{ .key }}", "{$KEY}", "@KEY@", "import a\n", "import ", "(a) {\n", "proxy a.test ::1\n", "transfer to *\n",
    "0", "-1", "65535", "4294967296", "18446744073709551615", "99999999999999999999", "0.000000001", "1e999", "NaN", ".",
    "..", "ns", "ms", "s", "h", "y", "%", "=", "v", "worker-0", "edge-65535", "builtin:",
];

pub fn mutate(rng: &mut Rng, seeds: &[String]) -> String {
    let mut text = rng.choice(seeds).unwrap().clone();
    for _ in 0..rng.usize(1..=4) {
        let (range, donor) = (part(rng, &text), if rng.bool() { &text } else { rng.choice(seeds).unwrap() });
        let piece = match rng.u8(..6) {
            0 => String::new(),
            1 => text[range.clone()].repeat(rng.usize(2..5)),
            2 | 3 => donor[part(rng, donor)].to_owned(),
            _ => (*rng.choice(PIECES).unwrap()).to_owned(),
        };
        text.replace_range(range, &piece);
    }
    text
}

/// Nothing, a few characters, a word, the rest of a line, or a line.
fn part(rng: &mut Rng, text: &str) -> std::ops::Range<usize> {
    let at = text.floor_char_boundary(rng.usize(..=text.len()));
    let after = |ends: &[char]| text[..at].rfind(ends).map_or(0, |found| found + 1);
    let before = |ends: &[char]| text[at..].find(ends).map_or(text.len(), |found| at + found);
    let word = [' ', '\n', ',', '{', '}', '[', ']'];
    match rng.u8(..6) {
        0 => at..at,
        1 => at..text.floor_char_boundary(at + rng.usize(..8)),
        2 | 3 => after(&word)..before(&word),
        4 => after(&word)..before(&['\n']),
        _ => after(&['\n'])..(before(&['\n']) + 1).min(text.len()),
    }
}
