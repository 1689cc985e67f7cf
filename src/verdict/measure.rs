//! Measures one stream against one objective.

use std::collections::BTreeMap;

use super::gaps::{Clipped, Outage, failing};
use super::result::{Bounds, Unit};
use super::tally::{Counts, Waits};
use super::track::Track;
use crate::history::{History, Stream};
use crate::model::{Micros, Objective, Outcome, Range, Slo, Truth, Verdict, millis};

/// Counts and percentages cannot pass if more of their window than this share is unobserved.
const MOST_UNOBSERVED: f64 = 0.05;
/// A hole that is longer than this could hide a relapse, so neither recovery nor propagation is certain before its end.
const LONGEST_HARMLESS_HOLE: Micros = 1_000_000;

#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub range: Range,
    /// It ends at a step, and so puts an end to what is still open there.
    pub closed: bool,
    /// The moment from which recovery and propagation count.
    pub origin: Micros,
}

impl Window {
    pub fn from(start: Micros) -> Self {
        Self { range: Range::new(start, Micros::MAX), closed: false, origin: start }
    }

    /// `None` if the run stopped before the window began.
    pub fn of(slo: &Slo, history: &History) -> Option<Self> {
        let start_of = |id: &str| history.step(id).map(|step| step.start);
        let first_step = history.steps.first().map_or(history.start, |step| step.start);
        let origin = slo.after().map_or(Some(first_step), start_of)?;
        let start = slo.from.as_deref().map_or(Some(origin), start_of)?.max(origin);
        let end = slo.until.as_deref().and_then(start_of);
        Some(Self { range: Range::new(start, end.unwrap_or(Micros::MAX)), closed: end.is_some(), origin })
    }
}

/// One stream's measurement for one SLO.
pub struct Reading {
    pub stream: String,
    pub verdict: Verdict,
    /// `None` if the window holds no sample.
    pub bounds: Option<Bounds>,
    /// Why the verdict is inconclusive.
    pub doubt: Option<String>,
    pub failures: BTreeMap<Outcome, u64>,
}

pub fn limit(objective: &Objective) -> (f64, Unit) {
    match objective {
        Objective::MaxGap(span) | Objective::MaxDisruption(span) | Objective::MaxLatency { within: span, .. } => {
            (millis(span.micros()), Unit::Ms)
        }
        Objective::MaxRecovery(deadline) | Objective::MaxPropagation(deadline) => {
            (millis(deadline.within.micros()), Unit::Ms)
        }
        Objective::MaxFailures(count) => (*count as f64, Unit::Queries),
        Objective::NoWrongAnswers(_) => (0.0, Unit::Queries),
        Objective::MinAvailability(percent) => (percent.0, Unit::Percent),
    }
}

/// `None` if the stream has no say, because its node had no power for the whole window.
pub fn read(objective: &Objective, stream: &Stream, track: &Track, window: Window) -> Option<Reading> {
    let range = window.range.intersect(track.extent?)?;
    let counts = track.points.count(range);
    let powered = range.len() - range.covered_by(&track.off);
    let awaits_power = matches!(objective, Objective::MaxRecovery(_)) && powered < range.len();
    // A replica may come or go between two queries, at the very edge of the window.
    let is_brief = stream.judged.is_some() && powered <= 2 * track.pace;
    if counts.total() == 0 && (powered == 0 || is_brief) && !awaits_power {
        return None;
    }

    let unobserved = range.covered_by(&track.unobserved) as f64 / powered.max(1) as f64;
    let patchy = unobserved > MOST_UNOBSERVED;
    let bounds = (awaits_power || counts.total() > 0)
        .then(|| bounds(objective, &stream.truth, track, window, range, counts, patchy));

    let (limit, unit) = limit(objective);
    let over_samples_seen = unit != Unit::Ms || matches!(objective, Objective::MaxLatency { .. });
    let (verdict, doubt) = match bounds {
        None => (Verdict::Inconclusive, Some("its window holds no sample".to_owned())),
        Some(bounds) if unit.breaks(bounds.at_least, limit) => (Verdict::Fail, None),
        Some(_) if patchy && over_samples_seen => {
            (Verdict::Inconclusive, Some(format!("{:.1} % of its window is unobserved", 100.0 * unobserved)))
        }
        Some(Bounds { at_most: None, .. }) => {
            (Verdict::Inconclusive, Some("the failures, or a hole in the samples, were not seen to end".to_owned()))
        }
        Some(Bounds { at_most: Some(at_most), at_least, .. }) if unit.breaks(at_most, limit) => {
            let doubt = format!("the samples only place it between {} and {}", unit.show(at_least), unit.show(at_most));
            (Verdict::Inconclusive, Some(doubt))
        }
        Some(_) => (Verdict::Pass, None),
    };
    // What was lost may have been a failure, however little it is.
    let is_torn = verdict != Verdict::Fail && track.torn.iter().any(|torn| torn.intersect(range).is_some());
    let (verdict, doubt) = if is_torn {
        (Verdict::Inconclusive, Some("a file of its samples ends in a torn or damaged record".to_owned()))
    } else {
        (verdict, doubt)
    };
    Some(Reading { stream: stream.label(), verdict, bounds, doubt, failures: counts.failures() })
}

pub fn commonest(counts: &BTreeMap<Outcome, u64>) -> Option<Outcome> {
    counts.iter().max_by_key(|(_, count)| **count).map(|(outcome, _)| *outcome)
}

fn bounds(
    objective: &Objective,
    truth: &Truth,
    track: &Track,
    window: Window,
    range: Range,
    counts: Counts,
    patchy: bool,
) -> Bounds {
    let clipped = || Clipped::new(track, window);
    match objective {
        Objective::MaxGap(_) => longest(Clipped::gap_outages, &clipped(), track),
        Objective::MaxDisruption(_) => longest(Clipped::disruptions, &clipped(), track),
        Objective::MaxRecovery(_) => {
            let clipped = clipped();
            beyond_holes(recovery(&clipped, track, window), &clipped, track, window, patchy)
        }
        Objective::MaxPropagation(_) => {
            beyond_holes(propagation(track, range, window, truth), &clipped(), track, window, patchy)
        }
        Objective::MaxLatency { percentile, .. } => latency(track, range, percentile.0),
        Objective::MaxFailures(_) => Bounds::exactly(counts.failed() as f64),
        Objective::MinAvailability(_) => Bounds::exactly(100.0 * counts.of(Outcome::Ok) as f64 / counts.total() as f64),
        Objective::NoWrongAnswers(_) => {
            let untrue = [Outcome::Wrong, Outcome::Stale, Outcome::NxDomain, Outcome::NoData];
            Bounds::exactly(untrue.into_iter().map(|outcome| counts.of(outcome)).sum::<u64>() as f64)
        }
    }
}

/// Even between two good samples an outage can hide, so the upper bound is never less than the interval.
fn longest(kind: fn(&Clipped) -> Vec<Outage>, clipped: &Clipped, track: &Track) -> Bounds {
    let outages = kind(clipped);
    let hidden = clipped.blind.iter().map(|blind| (!blind.open).then_some(blind.range.len()));
    let mut upper_bounds = outages.iter().map(|outage| outage.at_most).chain(hidden);
    let at_most = upper_bounds.try_fold(track.interval, |most, bound| Some(most.max(bound?)));
    Bounds {
        measured: millis(outages.iter().map(Outage::length).max().unwrap_or(0)),
        at_least: millis(outages.iter().map(|outage| outage.at_least).max().unwrap_or(0)),
        at_most: at_most.map(millis),
    }
}

fn recovery(clipped: &Clipped, track: &Track, window: Window) -> Bounds {
    let (mut at_least, mut at_most) = (window.origin, Some(window.origin));
    if let Some(last) = clipped.gaps.last() {
        at_least = failing(&clipped.gaps).end;
        at_most = last.settled.then_some(last.outer.end);
    }
    for off in track.off.iter().filter(|off| off.start < window.range.end && off.end > window.range.start) {
        let resumed = off.end <= window.range.end;
        at_least = at_least.max(off.end.min(window.range.end));
        at_most = at_most.filter(|_| resumed).map(|end| end.max(off.end));
    }
    Bounds::between(at_least - window.origin, at_most.map(|end| end - window.origin))
}

/// The new answer must have been seen, so a right answer from before the change does not count.
fn propagation(track: &Track, range: Range, window: Window, truth: &Truth) -> Bounds {
    let changes = truth.changes.iter().map(|change| change.done);
    let changed = changes.filter(|done| *done <= window.range.end).max().unwrap_or(Micros::MIN);
    let (mut last_outdated, mut then_current) = (None, None);
    track.points.within(range).for_each(|point| {
        let since = Some(point.at - window.origin);
        if point.outdated {
            (last_outdated, then_current) = (since, None);
        } else if point.at >= changed && matches!(point.outcome, Outcome::Ok | Outcome::Slow) {
            then_current = then_current.or(since);
        }
    });
    Bounds::between(last_outdated.unwrap_or(0), then_current)
}

/// What ends with the last bad sample may have come back in any later hole.
fn beyond_holes(seen: Bounds, clipped: &Clipped, track: &Track, window: Window, patchy: bool) -> Bounds {
    let harmless = if patchy { 0 } else { LONGEST_HARMLESS_HOLE }.max(2 * track.pace);
    let mut holes = clipped.blind.iter().filter(|blind| blind.open || blind.range.len() >= harmless);
    let at_most = seen.at_most.and_then(|at_most| {
        holes.try_fold(at_most, |at_most, hole| {
            let ends = !hole.open && hole.range.end < window.range.end;
            ends.then(|| at_most.max(millis(hole.range.end - window.origin)))
        })
    });
    Bounds { at_most, ..seen }
}

/// A query that got no reply took at least as long as it was waited for.
fn latency(track: &Track, range: Range, percent: f64) -> Bounds {
    let (mut waited, mut needed) = (Waits::default(), Waits::default());
    track.points.within(range).for_each(|point| {
        waited.add(point.latency);
        needed.add(if point.outcome.is_reply() { point.latency } else { u32::MAX });
    });
    let at_most = needed.percentile(percent).filter(|latency| *latency != u32::MAX);
    Bounds::between(waited.percentile(percent).unwrap_or(0).into(), at_most.map(Micros::from))
}
