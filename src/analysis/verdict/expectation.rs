//! Whether a run ended as its scenario expects, and for the stated reason.

use super::result::{Expectation, SloResult};
use crate::history::History;
use crate::model::{Check, Verdict, text};

pub const ABORTED: &str = "the run was aborted before its window ended";

/// Whether the expectation was met, with a sentence for each thing that went otherwise than expected.
pub fn compare(history: &History, results: &[SloResult]) -> (Expectation, Vec<String>) {
    if let Some(reason) = &history.skipped {
        return (Expectation::Skipped, vec![format!("skipped: {reason}")]);
    }
    if !history.problems.is_empty() {
        return (Expectation::Unknown, history.problems.clone());
    }
    let failed_checks = history.steps.iter().enumerate().filter(|(_, step)| step.failed).map(|(index, step)| {
        let seen = step.note.as_deref().unwrap_or_default();
        (Expectation::Mismatch, format!("step {} ({}) failed: {seen}", index + 1, step.description))
    });
    let abort = history.aborted.iter().map(|why| (Expectation::Unknown, format!("aborted: {why}")));
    let of_slos = results.iter().filter(|result| result.doubt.as_deref() != Some(ABORTED));
    let of_slos = of_slos.filter_map(|result| deviation(history, result));
    let deviations: Vec<_> =
        abort.chain(of_slos).chain(failed_checks).chain(history.checks.iter().filter_map(check_deviation)).collect();
    let expectation = deviations.iter().map(|(expectation, _)| *expectation).max().unwrap_or(Expectation::Met);
    (expectation, deviations.into_iter().map(|(_, reason)| reason).collect())
}

pub fn check_deviation(check: &Check) -> Option<(Expectation, String)> {
    let name = format!("check {} of step {}", check.id, check.step);
    match (check.counts_as(), check.expected_to_fail) {
        (Some(Verdict::Fail), true) | (Some(Verdict::Pass) | None, false) => None,
        (Some(Verdict::Fail), false) => Some((
            Expectation::Mismatch,
            format!("{name} failed: {}: expected {}, got {}", check.question, check.expected, check.got),
        )),
        (Some(Verdict::Pass), true) => {
            Some((Expectation::Mismatch, format!("{name} was expected to fail, and passed")))
        }
        _ => Some((
            Expectation::Unknown,
            format!("{name} was not made: {}", check.reason.as_deref().unwrap_or_default()),
        )),
    }
}

pub fn deviation(history: &History, result: &SloResult) -> Option<(Expectation, String)> {
    let id = &result.id;
    let place = result.worst_stream.as_ref().map(|stream| format!(" ({stream})")).unwrap_or_default();
    match (result.verdict, history.expect.failure_of(id)) {
        (Verdict::Pass, None) => None,
        (Verdict::Pass, Some(_)) => Some((Expectation::Mismatch, format!("SLO {id} was expected to fail, and passed"))),
        (Verdict::Fail, None) => {
            let over = if result.bounds.is_some_and(|bounds| bounds.at_most.is_none()) { "over " } else { "" };
            let [measured, limit] = [result.bounds.map(|bounds| bounds.measured), Some(result.limit)]
                .map(|value| value.map_or("not measured".to_owned(), |value| result.unit.show(value)));
            Some((Expectation::Mismatch, format!("SLO {id} failed{place}: {over}{measured}, and its limit is {limit}")))
        }
        (Verdict::Fail, Some(expected)) => {
            let seen = result.commonest_failure;
            if expected.outcome.is_empty() || seen.is_some_and(|seen| expected.outcome.contains(&seen)) {
                if expected.cause.is_empty() || result.cause.is_some_and(|cause| expected.cause.contains(&cause)) {
                    return None;
                }
                let found =
                    result.cause.map_or("nothing was diagnosed".to_owned(), |it| format!("the diagnosis is {it}"));
                let stated = text::list(&expected.cause, "or");
                return Some((
                    Expectation::Mismatch,
                    format!("SLO {id} was expected to fail for {stated}, but {found}{place}"),
                ));
            }
            let seen = seen.map_or("no query failed".to_owned(), |seen| format!("its commonest failure was {seen}"));
            let stated = text::list(&expected.outcome, "or");
            Some((Expectation::Mismatch, format!("SLO {id} was expected to fail by {stated}, but {seen}")))
        }
        (Verdict::Inconclusive | Verdict::Skipped, _) => {
            let doubt = result.doubt.as_deref().unwrap_or_default();
            Some((Expectation::Unknown, format!("SLO {id} is inconclusive: {doubt}{place}")))
        }
    }
}
