//! A run in plain words: how much time was lost, what happened, and why.

use super::spread::{Measure, NONE};
use super::{checks, words};
use crate::analysis::diagnosis::Diagnosis;
use crate::analysis::verdict::{Bounds, DisruptionResult, RunResult, StreamResult, Unit};
use crate::model::{Outcome, Verdict, text};

const MOST_STEPS: usize = 3;

pub fn sentence(run: &RunResult) -> String {
    let outage = worst_disruption(run);
    let (lost, gap) = (Measure::LostTime.of(run), Measure::LongestGap.of(run));
    let of_strays = || {
        let judged = run.diagnoses.iter().filter(|one| run.judged_streams().any(|it| one.streams.contains(&it.label)));
        judged.min_by(|a, b| (b.end_ms - b.start_ms).total_cmp(&(a.end_ms - a.start_ms)))
    };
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
        outage.map(|(_, one)| &run.diagnoses[one.diagnosis]).or_else(of_strays).map(|why| why.explanation.clone()),
        words::first_wrong_answer(run).map(|wrong| format!("The {wrong}.")),
        run.about.command_exit.filter(|code| *code != 0).map(|code| format!("The watched command exited with {code}.")),
        checks::tally(run).map(|tally| format!("Conformance: {tally}.")),
    ];
    let said: Vec<String> = parts.into_iter().flatten().collect();
    if said.is_empty() { "Nothing was measured.".to_owned() } else { said.join(" ") }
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

pub fn worst_diagnosis(run: &RunResult) -> Option<&Diagnosis> {
    run.diagnoses.get(worst_disruption(run)?.1.diagnosis)
}

/// What was done before a moment: the first and the last of it, if it is much.
fn done_before(run: &RunResult, moment: f64) -> Option<String> {
    let steps = run.steps.iter().filter(|step| !step.only_looks && step.start_ms <= moment);
    let mut steps: Vec<String> = steps.map(|step| format!("“{}”", step.description)).collect();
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
    let done = done_before(run, disruption.extent.start_ms);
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
    let when = done_before(run, f64::INFINITY).map_or(length, |done| format!("Through {done}"));
    let seen: u64 = run.judged_streams().flat_map(|stream| stream.outcomes.values()).sum();
    let blind = run.judged_streams().map(|stream| stream.unobserved_ms).fold(0.0, f64::max);
    // Where little was seen, that nothing failed says little.
    let but = (blind > 0.05 * run.duration_ms).then(|| format!(", but up to {} went unobserved", words::millis(blind)));
    let failed = seen - run.judged_streams().filter_map(|stream| stream.outcomes.get(&Outcome::Ok)).sum::<u64>();
    let failed = if failed == 0 { "none".to_owned() } else { failed.to_string() };
    format!("{when}, {failed} of {seen} queries failed{}.", but.unwrap_or_default())
}
