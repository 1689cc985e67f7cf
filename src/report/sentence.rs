//! A run in plain words: how much time was lost, what happened, and why.

use super::spread::{Measure, NONE};
use super::{checks, words};
use crate::analysis::diagnosis::{Diagnosis, LEAD};
use crate::analysis::verdict::{Bounds, DisruptionResult, RunResult, StepResult, StreamResult, Unit};
use crate::model::{Outcome, Verdict, millis, text};

const MOST_STEPS: usize = 3;

pub fn sentence(run: &RunResult) -> String {
    parts(run).join(" ")
}

/// The gravest first. Never empty.
pub fn parts(run: &RunResult) -> Vec<String> {
    let outage = worst_disruption(run);
    let (lost, gap) = (Measure::LostTime.of(run), Measure::LongestGap.of(run));
    let failed = run.steps.iter().zip(1..).find_map(|(step, number)| {
        let seen = step.note.as_deref().filter(|_| step.failed)?.trim_end_matches('.');
        Some(format!("Step {number} (“{}”) failed: {seen}.", step.description))
    });
    let parts = [
        failed,
        lost.zip(gap).map(|(lost, gap)| figures(lost, gap)),
        match outage {
            Some((stream, disruption)) => Some(disrupted(run, stream, disruption)),
            None => lost.map(|_| undisrupted(run)),
        },
        worst_diagnosis(run).map(|why| why.explanation.clone()),
        words::first_wrong_answer(run).map(|wrong| format!("The {wrong}.")),
        run.about.command_exit.filter(|code| *code != 0).map(|code| format!("The watched command exited with {code}.")),
        checks::tally(run).map(|tally| format!("Conformance: {tally}.")),
        checks::mismatches(run).map(|names| format!("Not as expected: {names}.")),
    ];
    let said: Vec<String> = parts.into_iter().flatten().collect();
    if said.is_empty() { vec!["Nothing was measured.".to_owned()] } else { said }
}

fn figures(lost: Bounds, gap: Bounds) -> String {
    let [lost, gap] =
        [lost, gap].map(|time| if words::is_none(time) { NONE.to_owned() } else { words::amount(Unit::Ms, time) });
    format!("Lost time: {lost}. Longest gap: {gap}.")
}

/// The one that lost the most time, on a stream that broke an SLO if there is such a one, and else on one that
/// asks as pods do.
fn worst_disruption(run: &RunResult) -> Option<(&StreamResult, &DisruptionResult)> {
    let weight = |(stream, disruption): &(&StreamResult, &DisruptionResult)| {
        let mut failed = run.slo.iter().filter(|slo| slo.verdict == Verdict::Fail);
        let decisive = failed.any(|slo| slo.worst_stream.as_ref() == Some(&stream.label));
        (decisive, stream.replica.is_none(), disruption.lost_ms as u64)
    };
    run.disruptions().filter(|(stream, _)| stream.judged).max_by_key(weight)
}

/// That of the worst disruption, or else the longest of stray losses.
pub fn worst_diagnosis(run: &RunResult) -> Option<&Diagnosis> {
    let of_strays = || {
        let judged = run.diagnoses.iter().filter(|one| run.judged_streams().any(|it| one.streams.contains(&it.label)));
        judged.min_by(|a, b| (b.end_ms - b.start_ms).total_cmp(&(a.end_ms - a.start_ms)))
    };
    worst_disruption(run).map(|(_, one)| &run.diagnoses[one.diagnosis]).or_else(of_strays)
}

/// What may have brought about a loss at this moment: the faults that held then, recent changes, and the last step that
/// did something.
fn at_work(run: &RunResult, moment: f64) -> Option<String> {
    let before: Vec<&StepResult> =
        run.steps.iter().filter(|step| !step.only_looks && step.start_ms <= moment).collect();
    let (last, earlier) = before.split_last()?;
    let recent = |step: &&&StepResult| {
        !["heal", "powerOn"].contains(&step.kind.as_str())
            && step.held_until_ms.unwrap_or(step.end_ms + millis(LEAD)) >= moment
    };
    quoted(earlier.iter().filter(recent).chain([last]).copied())
}

/// The first and the last, if they are many. A command goes by its id, if it has one.
fn quoted<'a>(steps: impl Iterator<Item = &'a StepResult>) -> Option<String> {
    let name = |step: &'a StepResult| step.id.as_ref().filter(|_| step.kind == "run").unwrap_or(&step.description);
    let mut steps: Vec<String> = steps.map(|step| format!("“{}”", name(step))).collect();
    if steps.len() > MOST_STEPS {
        steps.splice(1..steps.len() - 1, [format!("{} more steps", steps.len() - 2)]);
    }
    (!steps.is_empty()).then(|| text::list(steps, "and"))
}

fn disrupted(run: &RunResult, stream: &StreamResult, disruption: &DisruptionResult) -> String {
    let length = words::length(&disruption.extent);
    let who = if stream.replica.is_some() { "a replica" } else { "DNS" };
    let what = match disruption.commonest_failure {
        _ if disruption.loss_percent < 100.0 => format!("{who} failed {} of queries", words::loss(disruption)),
        Some(outcome) if outcome.is_wrong_answer() => format!("{who} answered wrongly"),
        Some(Outcome::NoReplica) => "no replica was ready".to_owned(),
        Some(Outcome::Slow) => format!("{who} was slow"),
        _ => format!("{who} was out"),
    };
    let done = at_work(run, disruption.extent.start_ms);
    let after =
        done.map_or(format!("At {}, ", words::moment(disruption.extent.start_ms)), |done| format!("After {done}, "));
    let how = disruption.commonest_failure.map(|outcome| format!(", mostly {outcome}")).unwrap_or_default();
    let others = match run.disruptions().count() - 1 {
        0 => String::new(),
        more => format!("; {}", words::count(more, "other disruption")),
    };
    format!("{after}{what} for {length} ({}{how}{others}).", stream.label)
}

fn undisrupted(run: &RunResult) -> String {
    let length = format!("In {}", words::millis(run.duration_ms));
    let when = quoted(run.steps.iter().filter(|step| !step.only_looks))
        .map_or(length, |done| format!("During and after {done}"));
    let seen: u64 = run.judged_streams().flat_map(|stream| stream.outcomes.values()).sum();
    let blind = run.judged_streams().map(|stream| stream.unobserved_ms).fold(0.0, f64::max);
    // Where little was seen, that nothing failed says little.
    let but = (blind > 0.05 * run.duration_ms).then(|| format!(", but up to {} went unobserved", words::millis(blind)));
    let failed = seen - run.judged_streams().filter_map(|stream| stream.outcomes.get(&Outcome::Ok)).sum::<u64>();
    let failed = if failed == 0 { "none".to_owned() } else { failed.to_string() };
    format!("{when}, {failed} of {seen} queries failed{}.", but.unwrap_or_default())
}
