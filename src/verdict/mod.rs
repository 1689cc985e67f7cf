//! From a history to gaps, SLOs and a verdict. Pure: docs/measuring.md states the rules.

mod classify;
mod gaps;
mod lane;
mod measure;
mod points;
mod result;
mod shown;
mod standing;
mod summary;
mod tally;
#[cfg(test)]
mod tests;
mod track;

pub use classify::{Point, classify};
pub use lane::{Cell, Lane};
pub use result::{Bounds, DisruptionResult, GapResult, RunResult, SloResult, StepResult, StreamResult, Unit};
pub use standing::{Standing, odd_check};

use self::measure::Reading;
use self::shown::Shown;
use crate::diagnosis;
use crate::history::{History, Recording, Stream};
use crate::model::{Check, Verdict, millis, rfc3339};

/// How many streams are worked on at once. Each takes memory.
const SIDE_BY_SIDE: usize = 2;

/// Judges a run. `load` is asked for each stream once, in their order.
pub fn judge<E>(history: &History, mut load: impl FnMut(&Stream) -> Result<Recording, E>) -> Result<RunResult, E> {
    let mut readings: Vec<Vec<Reading>> = history.slo.iter().map(|_| Vec::new()).collect();
    let (mut streams, mut symptoms, mut problems) = (Vec::new(), Vec::new(), history.problems.clone());
    for batch in history.streams.chunks(SIDE_BY_SIDE) {
        for shown in Shown::by_each(history, batch, &mut load)? {
            readings.iter_mut().zip(shown.readings).for_each(|(all, its)| all.extend(its));
            problems.extend(shown.problems);
            symptoms.extend(shown.symptoms);
            streams.push(shown.result);
        }
    }
    let events = diagnosis::events(history);
    let (diagnoses, numbers) = diagnosis::diagnose(history, &events, &symptoms);
    let disruptions = streams.iter_mut().flat_map(|stream| &mut stream.disruptions);
    disruptions.zip(numbers).for_each(|(disruption, number)| disruption.diagnosis = number);

    let history = &History { problems, ..history.clone() };
    let slo: Vec<SloResult> =
        history.slo.iter().zip(readings).map(|(slo, readings)| summary::slo(history, slo, readings)).collect();
    let failed_checks = history.steps.iter().filter(|step| step.failed).map(|_| Verdict::Fail);
    let checks = history.checks.iter().filter_map(Check::counts_as);
    let worst = slo.iter().map(|slo| slo.verdict).chain(failed_checks).chain(checks).max();
    let expects_failed_check = history.checks.iter().any(|check| check.expected_to_fail);
    let verdict = worst.filter(|_| history.problems.is_empty()).unwrap_or(Verdict::Inconclusive);
    let verdict = if history.skipped.is_some() { Verdict::Skipped } else { verdict };
    let (standing, reasons) = standing::compare(history, &slo);
    let steps = history.steps.iter().map(|step| StepResult {
        id: step.id.clone(),
        kind: step.kind.clone(),
        description: step.description.clone(),
        start_ms: millis(step.start - history.start),
        end_ms: millis(step.end - history.start),
        note: step.note.clone(),
        failed: step.failed,
        only_looks: step.only_looks(),
    });
    Ok(RunResult {
        about: history.about.clone(),
        verdict,
        expected: if expects_failed_check { Verdict::Fail } else { history.expect.verdict() },
        as_expected: standing == Standing::AsExpected,
        standing,
        reasons,
        versions: history.versions.clone(),
        started_at: (history.start > 0).then(|| rfc3339(history.start)).flatten(),
        duration_ms: millis(history.end - history.start),
        judged_by: None,
        scenario_file: None,
        steps: steps.collect(),
        slo,
        streams,
        checks: history.checks.clone(),
        diagnoses,
        ready_endpoints: diagnosis::ready_endpoints(history),
        events,
    })
}
