//! Sums up a stream, and an SLO over its streams.

use std::collections::BTreeMap;

use super::gaps::{Clipped, Outage};
use super::lane;
use super::measure::{Reading, Window, commonest, limit};
use super::result::{DisruptionResult, GapResult, Latency, SloResult, StreamResult};
use super::standing::{self, Standing};
use super::track::Track;
use crate::diagnosis::Symptom;
use crate::history::{History, Recording, Stream};
use crate::model::{Outcome, Range, Slo, Verdict, millis};

pub fn stream(history: &History, stream: &Stream, samples: &Recording, track: &Track) -> StreamResult {
    let clock = history.clock(&stream.node);
    let judged = |at| stream.judged.is_none_or(|judged| judged.contains(at));
    let in_run = |at| (history.start..=history.end).contains(&(at - clock.offset)) && judged(at - clock.offset);
    let whole = Clipped::new(track, Window::from(history.start));
    let (gaps, disruptions) = (whole.gap_outages(), whole.disruptions());
    let longest = |outages: &[Outage]| millis(outages.iter().map(Outage::length).max().unwrap_or(0));
    let total = |ranges: &[Range]| millis(ranges.iter().map(|range| range.len()).sum());
    let extent = |outage: &Outage| GapResult {
        start_ms: millis(outage.failing.start - history.start),
        length_ms: millis(outage.length()),
        at_least_ms: millis(outage.at_least),
        at_most_ms: outage.at_most.map(millis),
        open: outage.at_most.is_none(),
    };
    let disruption = |outage: &Outage| {
        let counts = track.points.count(outage.failing);
        DisruptionResult {
            extent: extent(outage),
            loss_percent: (1e4 * counts.failed() as f64 / counts.total() as f64).round() / 100.0,
            commonest_failure: commonest(&counts.failures()),
            diagnosis: 0,
        }
    };
    StreamResult {
        label: stream.label(),
        probe: stream.probe.clone(),
        node: stream.node.clone(),
        server: samples.server().or(stream.spec.server).map(|server| server.to_string()),
        replica: stream.replica.as_ref().map(|replica| replica.pod.clone()),
        name: format!("{}{}", if stream.spec.unique { "*." } else { "" }, stream.spec.name),
        query_type: stream.spec.query_type,
        client: stream.spec.client,
        interval_ms: millis(track.interval),
        sent: track.points.counts.total() + track.points.starved,
        missed: samples.missed(in_run),
        outcomes: track.points.counts.outcomes(),
        longest_gap_ms: longest(&gaps),
        longest_disruption_ms: longest(&disruptions),
        unobserved_ms: total(&track.unobserved),
        off_ms: total(&track.off),
        clock_offset_ms: millis(clock.offset),
        clock_error_ms: millis(clock.error),
        gaps: gaps.iter().map(extent).collect(),
        disruptions: disruptions.iter().map(disruption).collect(),
        latency_ms: latency(track),
        lane: lane::condense(history, track, [&disruptions[..], &gaps]),
    }
}

/// One for each of the stream's disruptions, in their order.
pub fn symptoms<'a>(history: &History, stream: &'a Stream, samples: &Recording, track: &Track) -> Vec<Symptom<'a>> {
    let symptom = |Outage { failing, .. }: Outage| {
        let failures = track.points.count(failing).failures();
        Symptom {
            stream,
            server: samples.server().or(stream.spec.server),
            during: failing,
            outcome: commonest(&failures).unwrap_or(Outcome::Timeout),
            from_boot: track.off.iter().any(|off| off.end == failing.start),
        }
    };
    Clipped::new(track, Window::from(history.start)).disruptions().into_iter().map(symptom).collect()
}

fn latency(track: &Track) -> Option<Latency> {
    let at = |percent| Some(millis(track.points.replies.percentile(percent)?.into()));
    Some(Latency { p50: at(50.0)?, p99: at(99.0)?, max: at(100.0)? })
}

/// The worst stream decides.
pub fn slo(history: &History, slo: &Slo, readings: Vec<Reading>) -> SloResult {
    let (limit, unit) = limit(&slo.objective);
    let mut failures = BTreeMap::new();
    for (outcome, count) in readings.iter().flat_map(|reading| &reading.failures) {
        *failures.entry(*outcome).or_default() += count;
    }
    let badness = |reading: &Reading| reading.bounds.map_or(f64::MAX, |bounds| unit.badness(bounds.measured));
    let worst = readings.into_iter().max_by(|a, b| a.verdict.cmp(&b.verdict).then(badness(a).total_cmp(&badness(b))));
    let (verdict, doubt) = match &worst {
        None => (Verdict::Inconclusive, Some("no probe was running in its window".to_owned())),
        Some(worst) if worst.verdict == Verdict::Pass && !history.problems.is_empty() => {
            (Verdict::Inconclusive, Some("the run did not go as its scenario says".to_owned()))
        }
        Some(worst) => (worst.verdict, worst.doubt.clone()),
    };
    let result = SloResult {
        id: slo.id.clone(),
        kind: slo.kind(),
        verdict,
        expected: if history.expect.failure_of(&slo.id).is_some() { Verdict::Fail } else { Verdict::Pass },
        limit,
        unit,
        bounds: worst.as_ref().and_then(|worst| worst.bounds),
        worst_stream: worst.map(|worst| worst.stream),
        commonest_failure: commonest(&failures),
        doubt,
        deviation: None,
    };
    let untrusted = history.problems.first().map(|problem| (Standing::Unknown, problem.clone()));
    SloResult { deviation: untrusted.or_else(|| standing::deviation(history, &result)), ..result }
}
