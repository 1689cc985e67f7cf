//! Folds single answers into one result for each check. Pure.

use std::collections::BTreeMap;

use crate::model::{Check, CheckVerdict, Clause, Level};
use crate::scenario::step::Conformance;

/// One comparison.
#[derive(Clone, Default)]
pub struct Seen {
    pub question: String,
    pub expected: String,
    pub got: String,
}

#[derive(Default)]
struct Entry {
    shown: Seen,
    asked: u32,
    failed_at: Vec<String>,
    skipped: Option<String>,
    doubt: Option<String>,
}

#[derive(Default)]
pub struct Tally(BTreeMap<Clause, Entry>);

impl Tally {
    pub fn note(&mut self, clause: Clause, place: &str, is_right: bool, seen: Seen) {
        let entry = self.0.entry(clause).or_default();
        if entry.asked == 0 || !is_right && entry.failed_at.is_empty() {
            entry.shown = seen;
        }
        entry.asked += 1;
        if !is_right && !entry.failed_at.iter().any(|known| known == place) {
            entry.failed_at.push(place.to_owned());
        }
    }

    /// For what is right if its text is.
    pub fn compare(&mut self, clause: Clause, place: &str, question: &str, expected: String, got: String) {
        self.note(clause, place, expected == got, Seen { question: question.to_owned(), expected, got });
    }

    /// Keeps a check from passing.
    pub fn doubt(&mut self, clause: Clause, reason: String) {
        self.0.entry(clause).or_default().doubt = Some(reason);
    }

    /// The reason counts only if nothing is compared.
    pub fn skip(&mut self, clause: Clause, reason: impl ToString) {
        self.0.entry(clause).or_default().skipped.get_or_insert_with(|| reason.to_string());
    }

    /// A check that was neither made nor skipped is inconclusive.
    pub fn finish(mut self, options: &Conformance, step: usize) -> Vec<Check> {
        let check = |clause: &Clause| {
            let (entry, (id, level, source)) = (self.0.remove(clause).unwrap_or_default(), clause.entry());
            let (verdict, reason) = match entry.skipped {
                _ if !entry.failed_at.is_empty() => (CheckVerdict::Fail, None),
                _ if entry.doubt.is_some() => (CheckVerdict::Inconclusive, entry.doubt),
                _ if entry.asked > 0 => (CheckVerdict::Pass, None),
                Some(reason) => (CheckVerdict::Skipped, Some(reason)),
                None => (CheckVerdict::Inconclusive, Some("nothing was asked".to_owned())),
            };
            let expected_to_fail = options.expect_fail.contains(clause);
            Check {
                id: id.to_owned(),
                clause: source.to_owned(),
                level,
                verdict,
                binding: level == Level::Must || options.strict || expected_to_fail,
                expected_to_fail,
                question: entry.shown.question,
                expected: entry.shown.expected,
                got: entry.shown.got,
                asked: entry.asked,
                failed_at: entry.failed_at,
                reason,
                step,
            }
        };
        Clause::ALL.iter().map(check).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wrong_answer_among_right_ones_fails_and_is_the_one_shown() {
        let mut tally = Tally::default();
        for (place, got) in [("a", "1"), ("b", "2"), ("c", "1")] {
            tally.compare(Clause::Udp, place, "question", "1".to_owned(), got.to_owned());
        }
        tally.skip(Clause::Udp, "moot");
        tally.skip(Clause::Tcp, "no such thing");
        let checks = tally.finish(&Conformance::default(), 1);
        assert_eq!((checks[0].verdict, checks[0].got.as_str(), checks[0].asked), (CheckVerdict::Fail, "2", 3));
        assert_eq!(checks[0].failed_at, ["b"]);
        assert_eq!(checks[1].verdict, CheckVerdict::Skipped);
        assert!(checks[2..].iter().all(|check| check.verdict == CheckVerdict::Inconclusive));
    }

    #[test]
    fn the_docs_list_every_check_with_its_level() {
        let docs = std::fs::read_to_string("docs/conformance.md").unwrap();
        for (id, level, _) in Clause::ALL.iter().map(|clause| clause.entry()) {
            let is_its_row = |row: &str| {
                let cells: Vec<&str> = row.split('|').map(str::trim).collect();
                cells.len() > 2 && cells[1].contains(&format!("`{id}`")) && cells[2] == level.to_string()
            };
            assert!(docs.lines().any(is_its_row), "{id}");
        }
    }
}
