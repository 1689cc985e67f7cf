//! Sums up a stream, and an SLO over its streams.

use super::expectation;
use super::gaps::Gap;
use super::lane;
use super::measure::{Measure, Value, limit};
use super::reading::Reading;
use super::result::{
    Bounds, DisruptionResult, ExcuseResult, Expectation, GapResult, Latency, SloResult, StreamResult, Unit, WrongAnswer,
};
use super::scope::Window;
use super::slots::{Slots, Source};
use super::tally::Counts;
use super::track::Track;
use super::view::Stretch;
use crate::analysis::diagnosis::Diagnosis;
use crate::history::{History, Reply};
use crate::model::{Cause, Micros, Objective, Range, Slo, Verdict, millis};

pub fn stream(history: &History, track: &Track<'_>) -> StreamResult {
    let (stream, slots, samples) = (track.stream, &track.slots, track.points.samples);
    let (clock, whole) = (history.clock(&stream.node), Window::whole(history));
    let both = track.losses(track.fills(whole.range)).both(slots);
    let ([(view, best), (_, worst)], measures) = (both, both.map(|view| Measure::new(track, view, whole)));
    let bounds = |[best, worst]: [Value; 2]| Bounds {
        measured: best.amount,
        at_least: best.amount,
        at_most: (!worst.is_open).then_some(worst.amount),
    };

    let (gaps, at_worst) = (best.gaps.list(), worst.gaps.list());
    let gap = |gap: &Gap| {
        let from = at_worst.partition_point(|wider| wider.range().start <= gap.range().start).saturating_sub(1);
        let wider = at_worst.get(from).filter(|wider| wider.len() >= gap.len()).unwrap_or(gap);
        let is_open = worst.ends_in_gap && from + 1 == at_worst.len();
        let waited = gap.wait.map_or(0, |wait| wait.len() - 2 * slots.pace);
        let at_least = gap.stretch.map_or(0, |stretch| stretch.last - stretch.start).max(waited);
        let at_most = wider.len() + lead(slots, wider.range().start);
        extent(history, gap.range().start, [at_least, gap.len()], (!is_open).then_some(at_most))
    };
    let disruption = |one: &Stretch| {
        let (counts, list) = (slots.outcomes(one.range()), &worst.disruptions.list);
        let wider = list[..list.partition_point(|wider| wider.start <= one.start)].last().unwrap_or(one);
        let is_open = worst.ends_disrupted && list.last() == Some(wider);
        let at_most = wider.len() + lead(slots, wider.start);
        DisruptionResult {
            extent: extent(history, one.start, [one.last - one.start, one.len()], (!is_open).then_some(at_most)),
            lost_ms: millis(view.lost(one.range())),
            loss_percent: (1e4 * counts.failed() as f64 / counts.total().max(1) as f64).round() / 100.0,
            commonest_failure: counts.commonest_failure(),
            diagnosis: 0,
        }
    };

    let run = Range::new(history.start, history.end);
    let excused =
        track.expected.excuses.iter().filter(|excuse| excuse.during.overlaps(run)).map(|excuse| ExcuseResult {
            reason: excuse.reason,
            start_ms: millis(excuse.during.start - run.start),
            end_ms: millis(excuse.during.end.min(run.end) - run.start),
        });
    let is_judged = |at: Micros| track.points.periods.iter().any(|period| period.contains(at - clock.offset));
    let (lost, longest_gap) =
        (bounds(measures.each_ref().map(|it| it.lost(None))), bounds(measures.each_ref().map(Measure::longest_gap)));
    StreamResult {
        label: stream.label(),
        asks_as_pods_do: stream.asks_as_pods_do(),
        probe: stream.probe.clone(),
        judged: !stream.unjudged,
        node: stream.node.clone(),
        server: samples.server().or(stream.spec.server).map(|server| server.to_string()),
        replica: stream.replica.as_ref().map(|replica| replica.pod.clone()),
        name: format!("{}{}", if stream.spec.unique { "*." } else { "" }, stream.spec.name),
        query_type: stream.spec.query_type,
        client: stream.spec.client,
        interval_ms: millis(slots.interval),
        lost_ms: lost.measured,
        lost_at_most_ms: lost.at_most,
        longest_gap_ms: longest_gap.measured,
        longest_gap_at_most_ms: longest_gap.at_most,
        longest_disruption_ms: millis(best.disruptions.list.iter().map(|one| one.len()).max().unwrap_or(0)),
        sent: measures[0].slots(|streak| streak.source == Source::Sample),
        missed: samples.missed(is_judged),
        outcomes: slots.outcomes(whole.range).outcomes(),
        first_wrong_answer: wrong_answer(history, track),
        unobserved_ms: millis(measures[0].unknown().map(|streak| streak.slots).sum::<u64>() as Micros * slots.interval),
        off_ms: millis(track.expected.reboots().filter_map(|off| off.intersect(run)).map(Range::len).sum()),
        excused: excused.collect(),
        clock_offset_ms: millis(clock.offset),
        clock_error_ms: millis(clock.error),
        disruptions: best.disruptions.list.iter().map(disruption).collect(),
        latency_ms: latency(track),
        longest_wait_ms: millis(track.longest_wait.into()),
        lane: lane::condense(
            history,
            track,
            view,
            [
                best.disruptions.list.iter().map(|one| Range::new(one.start, one.last)).collect(),
                gaps.iter().map(|gap| gap.range()).collect(),
            ],
        ),
        gaps: gaps.iter().map(gap).collect(),
    }
}

/// How long before its first slot an outage may have begun.
fn lead(slots: &Slots, start: Micros) -> Micros {
    let before = slots.within(Range::new(Micros::MIN, start)).last().filter(|before| before.end == start);
    before.map_or(slots.pace, |before| start - before.last)
}

fn extent(history: &History, start: Micros, [at_least, length]: [Micros; 2], at_most: Option<Micros>) -> GapResult {
    GapResult {
        start_ms: millis(start - history.start),
        length_ms: millis(length),
        at_least_ms: millis(at_least),
        at_most_ms: at_most.map(millis),
        open: at_most.is_none(),
    }
}

fn latency(track: &Track<'_>) -> Option<Latency> {
    let at = |percent| Some(millis(track.latencies.percentile(percent)?.into()));
    Some(Latency { p50: at(50.0)?, p99: at(99.0)?, max: at(100.0)? })
}

fn wrong_answer(history: &History, track: &Track<'_>) -> Option<WrongAnswer> {
    let point = track.first_wrong_answer?;
    let Reply::Answer(number) = point.reply else { return None };
    Some(WrongAnswer {
        at_ms: millis(point.at - history.start),
        outcome: point.outcome?,
        got: track.points.samples.summary().answers[number as usize].0.to_string(),
        expected: track.stream.truth.at(point.at).to_string(),
    })
}

/// The worst stream decides.
pub fn slo(history: &History, slo: &Slo, readings: Vec<Reading>, diagnoses: &[Diagnosis]) -> SloResult {
    let (limit, unit) = limit(&slo.objective);
    let outcomes = readings.iter().fold(Counts::default(), |all, reading| all.plus(reading.outcomes));
    let badness = |reading: &Reading| reading.bounds.map_or(f64::MAX, |bounds| unit.badness(bounds.measured));
    let all: Vec<Bounds> = readings.iter().filter_map(|reading| reading.bounds).collect();
    // Another stream may have lost less for certain, and more at worst.
    let widen = |own: Bounds| match unit {
        Unit::Percent => Bounds { at_least: all.iter().map(|it| it.at_least).fold(own.at_least, f64::min), ..own },
        _ => {
            Bounds { at_most: own.at_most.map(|own| all.iter().filter_map(|it| it.at_most).fold(own, f64::max)), ..own }
        }
    };
    let worst = readings.into_iter().max_by(|a, b| a.verdict.cmp(&b.verdict).then(badness(a).total_cmp(&badness(b))));
    let is_cut_short = history.aborted.is_some() && !Window::of(slo, history).is_some_and(Window::is_closed);
    let (verdict, doubt) = match (&worst, &slo.objective) {
        (None, _) if is_cut_short => (Verdict::Inconclusive, Some(expectation::ABORTED.to_owned())),
        (None, Objective::MaxPropagation(_)) => {
            (Verdict::Inconclusive, Some("no probe was asking for a record that changed".to_owned()))
        }
        (None, _) => (Verdict::Inconclusive, Some("no probe was running in its window".to_owned())),
        (Some(worst), _) if worst.verdict == Verdict::Pass && !history.problems.is_empty() => {
            (Verdict::Inconclusive, Some("the run did not go as its scenario says".to_owned()))
        }
        (Some(worst), objective) if is_cut_short && (worst.verdict != Verdict::Fail || objective.is_a_share()) => {
            (Verdict::Inconclusive, Some(expectation::ABORTED.to_owned()))
        }
        (Some(worst), _) => (worst.verdict, worst.doubt.clone()),
    };
    let result = SloResult {
        id: slo.id.clone(),
        kind: slo.kind(),
        verdict,
        expected: if history.expect.failure_of(&slo.id).is_some() { Verdict::Fail } else { Verdict::Pass },
        limit,
        unit,
        per_ms: match slo.objective {
            Objective::MaxLost(lost) => lost.per.map(|per| millis(per.micros())),
            _ => None,
        },
        percentile: match slo.objective {
            Objective::MaxLatency { percentile, .. } => Some(percentile.0),
            _ => None,
        },
        window: [slo.from.clone().or(slo.after().map(str::to_owned)), slo.until.clone()],
        bounds: worst.as_ref().and_then(|worst| worst.bounds).map(widen),
        cause: worst
            .as_ref()
            .filter(|_| verdict == Verdict::Fail)
            .and_then(|it| cause(history, slo, &it.stream, diagnoses)),
        worst_stream: worst.map(|worst| worst.stream),
        commonest_failure: outcomes.commonest_failure(),
        doubt,
        deviation: None,
    };
    let untrusted = history.problems.first().map(|problem| (Expectation::Unknown, problem.clone()));
    SloResult { deviation: untrusted.or_else(|| expectation::deviation(history, &result)), ..result }
}

/// Of the stream's diagnoses, that which covers most of the SLO's window.
fn cause(history: &History, slo: &Slo, stream: &String, diagnoses: &[Diagnosis]) -> Option<Cause> {
    let window = Window::of(slo, history)?.range;
    let [from, until] = [window.start, window.end].map(|at| millis(at - history.start));
    let overlap = |one: &Diagnosis| one.end_ms.min(until) - one.start_ms.max(from);
    let own = diagnoses.iter().filter(|one| one.streams.contains(stream) && overlap(one) >= 0.0);
    own.max_by(|a, b| overlap(a).total_cmp(&overlap(b))).map(|one| one.cause)
}
