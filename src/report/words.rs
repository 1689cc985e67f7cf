//! The phrases that every report shares.

use super::group::{Group, Section};
use super::list::distinct;
use crate::analysis::diagnosis::Diagnosis;
use crate::analysis::verdict::{
    Bounds, DisruptionResult, Expectation, GapResult, RunResult, SloResult, StreamResult, Unit,
};
use crate::model::Verdict;

pub fn limit(slo: &SloResult) -> String {
    let per = slo.per_ms.map(|per| format!(" per {}", millis(per))).unwrap_or_default();
    let percentile = slo.percentile.map(|percentile| format!(" at p{percentile}")).unwrap_or_default();
    format!("{} {}{per}{percentile}", slo.kind, slo.unit.show(slo.limit))
}

/// By the ids of its steps. `None` for the whole run.
pub fn window(slo: &SloResult) -> Option<String> {
    let ends = ["from", "until"].into_iter().zip(&slo.window);
    let ends: Vec<String> = ends.filter_map(|(word, step)| Some(format!("{word} {}", step.as_ref()?))).collect();
    (!ends.is_empty()).then(|| ends.join(" "))
}

/// The bounds of an SLO's measure. An outage may well have ended after its window did.
pub fn slo_bounds(slo: &SloResult) -> Option<String> {
    match (slo.bounds?, &slo.window[1]) {
        (Bounds { at_most: None, measured: 0.0, .. }, _) => None,
        (Bounds { at_most: None, .. }, Some(step)) => Some(format!("not over when {step} began")),
        (measured, _) => bounds(slo.unit, measured),
    }
}

/// One figure for bounds that lie far apart would feign a precision, so those are given themselves.
pub fn amount(unit: Unit, Bounds { measured, at_least, at_most }: Bounds) -> String {
    match at_most {
        None if measured == 0.0 => "unknown".to_owned(),
        None => format!("over {}", unit.show(measured)),
        Some(at_most) if at_most - at_least > (0.1 * measured).max(if unit == Unit::Ms { 1000.0 } else { 1.0 }) => {
            format!("{} to {}", unit.show(at_least), unit.show(at_most))
        }
        Some(_) => unit.show(measured),
    }
}

/// Whether nothing was seen, and next to nothing can have gone unseen.
pub fn is_none(time: Bounds) -> bool {
    time.measured == 0.0 && time.at_most.is_some_and(|at_most| at_most <= 1000.0)
}

pub fn lost(time: Bounds) -> String {
    match time {
        _ if is_none(time) => "no time lost".to_owned(),
        Bounds { at_most: None, measured: 0.0, .. } => "lost time unknown".to_owned(),
        _ => format!("{} lost", amount(Unit::Ms, time)),
    }
}

pub fn measured(slo: &SloResult) -> String {
    slo.bounds.map_or("not measured".to_owned(), |bounds| amount(slo.unit, bounds))
}

/// To the millisecond, since the bounds of a long outage would round to one number.
pub fn bounds(unit: Unit, bounds: Bounds) -> Option<String> {
    let show = |value: f64| match unit {
        Unit::Ms if value >= 1000.0 => format!("{:.3} s", value / 1000.0),
        _ => unit.show(value),
    };
    match (show(bounds.at_least), bounds.at_most.map(show)) {
        (_, None) => Some("not seen to end".to_owned()),
        (low, Some(high)) if bounds.at_least == 0.0 && low != high => Some(format!("at most {high}")),
        (low, Some(high)) => (low != high).then(|| format!("between {low} and {high}")),
    }
}

pub fn length(outage: &GapResult) -> String {
    amount(Unit::Ms, outage.bounds())
}

/// Never rounds a part to all or to nothing.
pub fn loss(disruption: &DisruptionResult) -> String {
    match disruption.loss_percent {
        percent if percent < 1.0 => "under 1 %".to_owned(),
        percent if percent < 100.0 => format!("{:.0} %", percent.min(99.0)),
        _ => "100 %".to_owned(),
    }
}

pub fn millis(value: f64) -> String {
    Unit::Ms.show(value)
}

/// A moment of a run.
pub fn moment(millis: f64) -> String {
    format!("{:.2} s", millis / 1000.0)
}

/// Without its middle, since output ends with its error.
pub fn shortened(text: &str, longest: usize) -> String {
    if text.len() <= longest {
        return text.to_owned();
    }
    let (start, end) = (text.floor_char_boundary(longest / 2), text.ceil_char_boundary(text.len() - longest / 2));
    format!("{} … {}", &text[..start], &text[end..])
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn outcomes(stream: &StreamResult) -> String {
    stream.outcomes.iter().map(|(outcome, count)| format!("{count} {outcome}")).collect::<Vec<_>>().join(", ")
}

pub fn wrong_answer(stream: &StreamResult) -> Option<String> {
    let wrong = stream.first_wrong_answer.as_ref()?;
    Some(format!("at {}: got {}, expected {}", moment(wrong.at_ms), wrong.got, wrong.expected))
}

/// The stream that was the first to get a wrong answer, with that answer.
pub fn first_wrong_answer(run: &RunResult) -> Option<String> {
    let got = run.judged_streams().filter_map(|stream| Some((stream, stream.first_wrong_answer.as_ref()?.at_ms)));
    let (stream, _) = got.min_by(|(_, a), (_, b)| a.total_cmp(b))?;
    Some(format!("first wrong answer ({}) {}", stream.label, wrong_answer(stream)?))
}

pub fn headline(runs: &[RunResult]) -> String {
    let parts = [
        (Expectation::Mismatch, false, "not as expected"),
        (Expectation::Unknown, false, "inconclusive"),
        (Expectation::Met, true, "failed and accepted"),
        (Expectation::Met, false, "as expected"),
        (Expectation::Skipped, false, "skipped"),
    ];
    let said = parts.into_iter().filter_map(|(expectation, accepted, words)| {
        let count = runs.iter().filter(|run| (run.expectation, run.accepted) == (expectation, accepted)).count();
        (count > 0).then(|| format!("{count} {words}"))
    });
    let command = if runs.iter().any(RunResult::command_failed) { "; the watched command failed" } else { "" };
    format!("{}: {}{command}", count(runs.len(), "run"), said.collect::<Vec<_>>().join(", "))
}

pub fn differing(group: &Group<'_>) -> Option<String> {
    group.verdicts_differ().then(|| format!("the verdicts differ among its {} runs", group.runs.len()))
}

/// What a reader must know before trusting a run's figures, each with its heading.
pub fn caveats(run: &RunResult) -> impl Iterator<Item = (&'static str, String)> {
    let stand_ins = run.about.stand_ins.iter().map(|note| ("stand-in", note.clone()));
    let timings = run.about.changed_timings.iter().map(|note| ("timing", note.clone()));
    let judged =
        run.judged_by.iter().map(|file| ("judged", format!("By the SLOs of {file}, not those that it ran with.")));
    stand_ins.chain(timings).chain(run.about.notes.iter().map(|note| ("note", note.clone()))).chain(judged)
}

/// It is of use only where something has failed.
pub fn advice<'a>(section: &Section<'a>) -> Option<&'a str> {
    section.runs().find(|run| run.verdict == Verdict::Fail)?.about.advice.as_deref()
}

pub fn section_caveats(section: &Section<'_>) -> Vec<(&'static str, String)> {
    distinct(section.runs().flat_map(caveats))
}

/// The longest diagnoses in the order of time, and how many are left out.
pub fn longest_diagnoses(run: &RunResult, most: usize) -> (Vec<&Diagnosis>, usize) {
    let mut shown: Vec<&Diagnosis> = run.diagnoses.iter().collect();
    shown.sort_by(|a, b| (b.end_ms - b.start_ms).total_cmp(&(a.end_ms - a.start_ms)));
    shown.truncate(most);
    shown.sort_by(|a, b| a.start_ms.total_cmp(&b.start_ms));
    (shown, run.diagnoses.len().saturating_sub(most))
}
