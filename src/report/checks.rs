//! Conformance checks in words.

use super::group::Section;
use super::list::distinct;
use super::severity::{Badge, Severity};
use super::words;
use crate::analysis::verdict::{RunResult, check_deviation};
use crate::model::{Check, CheckVerdict, text};

const MOST_PLACES: usize = 4;

/// How many checks ended in each way, the gravest first.
pub fn badges<'a>(checks: impl Iterator<Item = &'a Check>) -> Vec<Badge> {
    let mut all: Vec<Badge> = checks.map(Badge::of_check).collect();
    all.sort_by_key(|badge| std::cmp::Reverse(badge.severity));
    let counted = |badge: &Badge| {
        let count = all.iter().filter(|other| *other == badge).count();
        let text = if badge.severity == Severity::Warning {
            words::count(count, "warning")
        } else {
            format!("{count} {}", badge.text)
        };
        Badge { severity: badge.severity, text }
    };
    distinct(&all).into_iter().map(counted).collect()
}

/// "31 checks (1 fail, 30 pass)", if the run has any.
pub fn tally(run: &RunResult) -> Option<String> {
    let parts: Vec<String> = badges(run.checks.iter()).into_iter().map(|badge| badge.text).collect();
    (!parts.is_empty()).then(|| format!("{} ({})", words::count(run.checks.len(), "check"), parts.join(", ")))
}

/// The checks that did not end as expected, if there are any.
pub fn mismatches(run: &RunResult) -> Option<String> {
    let checks = failed(run).filter(|check| Severity::of_check(check) == Severity::Mismatch);
    let names: Vec<String> = checks.map(|check| name(run, check)).collect();
    (!names.is_empty()).then(|| text::few(names))
}

/// The reasons of a run, less those that only repeat a row of its checks.
pub fn other_reasons(run: &RunResult) -> Vec<String> {
    let repeated: Vec<String> = failed(run).filter_map(check_deviation).map(|(_, reason)| reason).collect();
    run.reasons.iter().filter(|reason| !repeated.contains(reason)).cloned().collect()
}

/// Its id, with its step if the suite ran more than once.
pub fn name(run: &RunResult, check: &Check) -> String {
    let several = run.checks.iter().any(|other| other.step != check.step);
    if several { format!("{} at step {}", check.id, check.step) } else { check.id.clone() }
}

/// The checks that did anything but pass as expected, the gravest first.
pub fn notable(run: &RunResult) -> Vec<&Check> {
    let mut checks: Vec<&Check> =
        run.checks.iter().filter(|check| Severity::of_check(check) != Severity::Good).collect();
    checks.sort_by_key(|check| {
        (Severity::of_check(check) == Severity::Skipped, std::cmp::Reverse(Severity::of_check(check)))
    });
    checks
}

/// Those of [`notable`] that were made.
pub fn failed(run: &RunResult) -> impl Iterator<Item = &Check> {
    notable(run).into_iter().filter(|check| Severity::of_check(check) != Severity::Skipped)
}

/// One sentence for each reason for which checks were skipped.
pub fn skipped(section: &Section<'_>) -> Vec<String> {
    let all = || section.runs().flat_map(|run| &run.checks).filter(|it| Severity::of_check(it) == Severity::Skipped);
    let said = |reason: &Option<String>| {
        let names = distinct(all().filter(|check| check.reason == *reason).map(|check| &check.id));
        format!("{}: {}", text::few(names), reason.as_deref().unwrap_or_default())
    };
    distinct(all().map(|check| &check.reason)).into_iter().map(said).collect()
}

/// What was seen, each part with its heading.
pub fn findings(check: &Check) -> Vec<(&'static str, String)> {
    let mut places: Vec<String> = check.failed_at.iter().take(MOST_PLACES).cloned().collect();
    places.extend(
        (check.failed_at.len() > MOST_PLACES).then(|| format!("and {} more", check.failed_at.len() - MOST_PLACES)),
    );
    let asked = [("question", &check.question), ("expected", &check.expected), ("got", &check.got)];
    let asked =
        asked.into_iter().filter(|_| check.verdict != CheckVerdict::Skipped).map(|(name, text)| (name, text.clone()));
    let rest = [("where", places.join("\n")), ("reason", check.reason.clone().unwrap_or_default())];
    asked.chain(rest).filter(|(_, text)| !text.is_empty()).collect()
}
