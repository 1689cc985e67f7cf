//! From a history to gaps, SLOs and a verdict. Pure: docs/measuring.md states the rules.

mod classify;
mod gaps;
mod lane;
mod measure;
mod points;
mod result;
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

use self::measure::{Reading, Window};
use self::track::Track;
use crate::diagnosis;
use crate::history::{History, Recording, Stream};
use crate::model::{Check, Micros, Range, Verdict, millis, rfc3339};

/// A query that left this shortly before the first step may already have met its fault.
const IN_FLIGHT: Micros = 100_000;

/// Judges a run. `load` is asked for one stream at a time.
pub fn judge<E>(history: &History, mut load: impl FnMut(&Stream) -> Result<Recording, E>) -> Result<RunResult, E> {
    let windows: Vec<Option<Window>> = history.slo.iter().map(|slo| Window::of(slo, history)).collect();
    let mut readings: Vec<Vec<Reading>> = history.slo.iter().map(|_| Vec::new()).collect();
    let (mut streams, mut symptoms, mut problems) = (Vec::new(), Vec::new(), history.problems.clone());
    for stream in &history.streams {
        let samples = load(stream)?;
        let track = Track::new(history, stream, &samples);
        for ((slo, window), readings) in history.slo.iter().zip(&windows).zip(&mut readings) {
            if let Some(window) = window.filter(|_| slo.covers(&stream.probe, &stream.node)) {
                readings.extend(measure::read(&slo.objective, stream, &track, window));
            }
        }
        problems.extend(broken_baseline(history, stream, &track));
        symptoms.extend(summary::symptoms(history, stream, &samples, &track));
        streams.push(summary::stream(history, stream, &samples, &track));
        problems.extend(samples.trouble().map(|why| format!("cannot read the samples of {}: {why}", stream.label())));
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

/// An outage that began before the first step must not be blamed on it.
fn broken_baseline(history: &History, stream: &Stream, track: &Track) -> Option<String> {
    let before = Range::new(history.start, history.steps.first().filter(|_| stream.baseline)?.start - IN_FLIGHT);
    let failed = track.points.within(before).find(|point| point.outcome.is_failure())?;
    Some(format!("{} got {} before the first step", stream.label(), failed.outcome))
}
