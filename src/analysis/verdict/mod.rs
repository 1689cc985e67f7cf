//! From a history to gaps, SLOs and a verdict. Pure: docs/measuring.md states the rules.
//!
//! `coverage` finds the streams that a run should have had, and their excuses. `slots` makes each slot of such a stream
//! good, bad or unknown. `measure` reads those slots twice, with the unknown as good and as bad, and `reading` turns
//! the two values into a verdict.

mod any_replica;
mod classify;
mod coverage;
mod disruptions;
mod expectation;
mod findings;
mod gaps;
mod lane;
mod losses;
mod measure;
mod points;
mod rating;
mod reading;
mod result;
mod scope;
mod silence;
mod slots;
mod summary;
mod symptoms;
mod tally;
#[cfg(test)]
mod tests;
mod track;
mod view;
mod waits;
mod witnesses;

pub use classify::{Point, classify};
pub use coverage::Reason;
pub use expectation::check_deviation;
pub use lane::Cell;
pub use result::{
    Bounds, DisruptionResult, Expectation, GapResult, Rating, RunResult, SloResult, StepResult, StreamResult, Unit,
};
pub use scope::{Window, can_show};

use self::coverage::Coverage;
use self::findings::Findings;
use self::reading::Reading;
use self::scope::Scope;
use crate::analysis::diagnosis;
use crate::history::{History, Recording, Stream};
use crate::model::{Check, Limits, Verdict, millis, rfc3339};

/// Judges a run. `load` may be asked for a stream more than once.
pub fn judge<E>(history: &History, mut load: impl FnMut(&Stream) -> Result<Recording, E>) -> Result<RunResult, E> {
    let Coverage { streams: mut expected, power_cuts, notes } = Coverage::of(history, &mut load)?;
    any_replica::complete(history, &mut expected, &mut load)?;
    let streams = expected.iter().map(|it| it.stream.clone()).collect();
    let mut history = History { streams, power_cuts, ..history.clone() };
    history.about.notes.extend(notes);

    // The run's own SLOs, and then the default one, for the rating.
    let any_as_pods = expected.iter().any(|it| it.stream.asks_as_pods_do());
    let as_pods = |stream: &Stream| stream.asks_as_pods_do() || !any_as_pods && !stream.unjudged;
    let own = history.slo.iter().map(|slo| {
        let window = Window::of(slo, &history);
        let covers = |stream: &Stream| window.is_some() && stream.is_judged_by(slo, history.selector(&stream.node));
        Scope::new(&history, &expected, &slo.objective, window.unwrap_or(Window::whole(&history)), covers)
    });
    let by_default = (Limits::default().slo().into_iter())
        .map(|slo| Scope::new(&history, &expected, &slo.objective, Window::whole(&history), as_pods));
    let scopes: Vec<Scope> = own.chain(by_default).collect();

    let mut readings: Vec<Vec<Reading>> = scopes.iter().map(|_| Vec::new()).collect();
    let (mut streams, mut symptoms, mut first_symptoms, mut noted) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (found, expected) in Findings::of_each(&history, &expected, &scopes, &mut load)?.into_iter().zip(&expected) {
        readings.iter_mut().zip(found.readings).for_each(|(all, its)| all.extend(its));
        history.problems.extend(found.problems);
        let pod = (&expected.stream.probe, &expected.stream.node);
        history.about.notes.extend(found.note.filter(|_| !noted.contains(&pod)).inspect(|_| noted.push(pod)));
        first_symptoms.push(symptoms.len());
        symptoms.extend(found.symptoms);
        streams.push(StreamResult { asks_as_pods_do: as_pods(&expected.stream), ..found.result });
    }
    let history = &history;
    witnesses::consult(history, &mut symptoms, &mut load)?;
    let events = diagnosis::events(history);
    let (diagnoses, numbers) = diagnosis::diagnose(history, &events, &symptoms);
    for (stream, first) in streams.iter_mut().zip(first_symptoms) {
        stream.disruptions.iter_mut().zip(&numbers[first..]).for_each(|(one, number)| one.diagnosis = *number);
    }

    let by_default: Vec<Reading> = readings.split_off(history.slo.len()).into_iter().flatten().collect();
    let slo: Vec<SloResult> = history
        .slo
        .iter()
        .zip(readings)
        .map(|(slo, readings)| summary::slo(history, slo, readings, &diagnoses))
        .collect();
    let failed_checks = history.steps.iter().filter(|step| step.failed).map(|_| Verdict::Fail);
    let checks = history.checks.iter().filter_map(Check::counts_as);
    let abort = history.aborted.iter().map(|_| Verdict::Inconclusive);
    let worst = slo.iter().map(|slo| slo.verdict).chain(failed_checks).chain(checks).chain(abort).max();
    let expects_failed_check = history.checks.iter().any(|check| check.expected_to_fail);
    let verdict = worst.filter(|_| history.problems.is_empty()).unwrap_or(Verdict::Inconclusive);
    let verdict = if history.skipped.is_some() { Verdict::Skipped } else { verdict };
    let (expectation, reasons) = expectation::compare(history, &slo);
    let duration_ms = millis(history.end - history.start);
    let (rating, rating_reason) = rating::rate(verdict, &by_default, &streams, duration_ms);
    let steps = history.steps.iter().map(|step| StepResult {
        id: step.id.clone(),
        kind: step.kind.clone(),
        description: step.description.clone(),
        start_ms: millis(step.start - history.start),
        end_ms: millis(step.end - history.start),
        note: step.note.clone(),
        failed: step.failed,
        only_looks: step.only_looks(),
        held_until_ms: history.held_until(step).map(|end| millis(end - history.start)),
    });
    Ok(RunResult {
        about: history.about.clone(),
        verdict,
        expected: if expects_failed_check { Verdict::Fail } else { history.expect.verdict() },
        accepted: false,
        as_expected: expectation == Expectation::Met,
        expectation,
        reasons,
        rating,
        rating_reason,
        versions: history.versions.clone(),
        started_at: (history.start > 0).then(|| rfc3339(history.start)).flatten(),
        duration_ms,
        judged_by: None,
        scenario_file: None,
        logs: Vec::new(),
        steps: steps.collect(),
        slo,
        streams,
        checks: history.checks.clone(),
        diagnoses,
        ready_endpoints: diagnosis::ready_endpoints(history),
        events,
    })
}
