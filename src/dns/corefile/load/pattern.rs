//! The forms of arguments in `plugins.yaml`, which are written as a manual would.
//!
//! | | |
//! |---|---|
//! | `word`, `~word` | That word; the same in any letter case |
//! | `KIND`, `KIND(1..9)` | One of `mnemonics.yaml`, or a value that `values.rs` knows, with its bounds |
//! | `a\|b`, `a\|b...` | Either word; one or more of them |
//! | `[a b \| c]`, `[a]...` | One of these rows or nothing; any number of them |
//! | `-` | No argument |

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use super::values;

static MNEMONICS: LazyLock<BTreeMap<String, Vec<String>>> = LazyLock::new(|| {
    serde_saphyr::from_str(include_str!("mnemonics.yaml")).expect("mnemonics.yaml is checked by tests")
});

pub struct Pattern {
    /// For a message.
    pub text: String,
    items: Vec<Item>,
}

struct Item {
    part: Part,
    repeats: bool,
}

enum Part {
    Word(Vec<String>),
    Optional(Vec<Vec<Item>>),
}

type Positions = BTreeSet<usize>;

impl Pattern {
    pub fn new(text: &str) -> Self {
        let text = if text == "-" { "" } else { text };
        let spaced = text.replace('[', "[ ").replace(']', " ]");
        let items = rows(&mut spaced.split_whitespace()).0.swap_remove(0);
        Self { text: text.replace('~', ""), items }
    }

    pub fn matches(&self, words: &[String]) -> bool {
        after_row(&self.items, words, [0].into()).contains(&words.len())
    }

    /// How many of the words fit, before the first that does not.
    pub fn fitting(&self, words: &[String]) -> usize {
        let reach = |count| after_row(&self.items[..count], words, [0].into()).last().copied();
        (0..=self.items.len()).filter_map(reach).max().unwrap_or(0)
    }
}

/// Up to a `]`, with whether that repeats.
fn rows<'a>(tokens: &mut impl Iterator<Item = &'a str>) -> (Vec<Vec<Item>>, bool) {
    let (mut all, mut row) = (Vec::new(), Vec::new());
    loop {
        match tokens.next() {
            end @ (None | Some("]" | "]...")) => {
                all.push(row);
                return (all, end == Some("]..."));
            }
            Some("|") => all.push(std::mem::take(&mut row)),
            Some("[") => {
                let (inner, repeats) = rows(tokens);
                row.push(Item { part: Part::Optional(inner), repeats });
            }
            Some(token) => {
                let choices = token.strip_suffix("...").unwrap_or(token).split('|').map(str::to_owned).collect();
                row.push(Item { part: Part::Word(choices), repeats: token.ends_with("...") });
            }
        }
    }
}

/// Where in the words a row can end, if it starts at one of these positions.
fn after_row(items: &[Item], words: &[String], starts: Positions) -> Positions {
    items.iter().fold(starts, |starts, item| {
        let mut ends = after_part(&item.part, words, starts);
        let mut fresh = ends.clone();
        while item.repeats && !fresh.is_empty() {
            fresh = after_part(&item.part, words, fresh);
            fresh.retain(|end| ends.insert(*end));
        }
        ends
    })
}

fn after_part(part: &Part, words: &[String], starts: Positions) -> Positions {
    match part {
        Part::Word(choices) => {
            let previous = |at: usize| at.checked_sub(1).map_or("", |before| &words[before]);
            let fits =
                |at: &usize| words.get(*at).is_some_and(|word| choices.iter().any(|it| is(it, word, previous(*at))));
            starts.into_iter().filter(fits).map(|at| at + 1).collect()
        }
        Part::Optional(rows) => {
            rows.iter().flat_map(|row| after_row(row, words, starts.clone())).chain(starts.clone()).collect()
        }
    }
}

fn is(choice: &str, word: &str, previous: &str) -> bool {
    let (any_case, choice) = (choice.starts_with('~'), choice.trim_start_matches('~'));
    let equals = |known: &str| if any_case { known.eq_ignore_ascii_case(word) } else { known == word };
    let (kind, bounds) = choice.trim_end_matches(')').split_once('(').unwrap_or((choice, ".."));
    if let Some(known) = MNEMONICS.get(kind) {
        return known.iter().any(|known| equals(known));
    }
    if !kind.contains(char::is_uppercase) {
        return equals(kind);
    }
    let (low, high) = bounds.split_once("..").expect("plugins.yaml is checked by tests");
    let bound = |text: &str| text.parse().ok().or_else(|| values::duration(text));
    values::read(kind, word, previous)
        .is_some_and(|value| bound(low).is_none_or(|low| value >= low) && bound(high).is_none_or(|high| value <= high))
}
