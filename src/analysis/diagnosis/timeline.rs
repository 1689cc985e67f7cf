//! The journal in words.

use std::collections::{BTreeMap, BTreeSet};

use similar::TextDiff;

use super::case::SLACK;
use super::finding::{Evidence, EvidenceKind, ReadyEndpoints};
use crate::history::History;
use crate::history::journal::{Change, Pod, Said, State};
use crate::model::{Micros, Range, SECOND, millis, text};

/// For how long before a disruption its cause is looked for, since lameduck delays an effect.
pub const LEAD: Micros = 15 * SECOND;
/// Of each kind, the entries that are nearest to the start of the disruption.
const MOST_OF_A_KIND: usize = 12;

fn entry(history: &History, at: Micros, kind: EvidenceKind, subject: &str, text: String) -> Evidence {
    Evidence { at_ms: millis(at - history.start), kind, subject: subject.to_owned(), text, diff: None }
}

pub fn said(history: &History, kind: EvidenceKind, said: &Said) -> Evidence {
    entry(history, said.at, kind, &said.object, said.text.clone())
}

/// Of all DNS Services together. Empty if there was never one.
pub fn ready_endpoints(history: &History) -> Vec<ReadyEndpoints> {
    let journal = &history.journal;
    if !journal.changes.iter().any(|change| matches!(change.state, Some(State::Service { .. }))) {
        return Vec::new();
    }
    let series = journal.series(|now| now.ready_endpoints(None).len());
    let edges = journal.blind.iter().flat_map(|blind| [blind.start, blind.end]);
    let moments: BTreeSet<Micros> =
        series.iter().map(|(at, _)| *at).chain(edges).map(|at| at.max(history.start)).collect();
    let point = |at: Micros| {
        let is_blind = journal.blind.iter().any(|blind| (blind.start..blind.end).contains(&at));
        let (_, ready) = series[series.partition_point(|(from, _)| *from <= at).saturating_sub(1)];
        ReadyEndpoints { at_ms: millis(at - history.start), ready: (!is_blind).then_some(ready) }
    };
    let mut points: Vec<ReadyEndpoints> = moments.into_iter().filter(|at| *at <= history.end).map(point).collect();
    points.dedup_by_key(|point| point.ready);
    points
}

/// What happened to the DNS objects and the nodes during the measurement.
pub fn events(history: &History) -> Vec<Evidence> {
    let journal = &history.journal;
    let changes = journal.transitions().filter_map(|(change, before)| describe(history, change, before));
    let counts =
        journal.series(|now| now.ready_endpoints(None).iter().map(|endpoint| &endpoint.pod).collect::<Vec<_>>());
    let endpoints = counts.iter().skip(1).map(|(at, pods)| {
        entry(history, *at, EvidenceKind::Endpoints, "endpoints", format!("ready: {}", text::list(pods, "and")))
    });
    let events = journal.events.iter().map(|event| said(history, EvidenceKind::Event, event));
    let measured = 0.0..=millis(history.end - history.start);
    let mut all: Vec<Evidence> =
        changes.chain(endpoints).chain(events).filter(|one| measured.contains(&one.at_ms)).collect();
    all.sort_by(|a, b| a.at_ms.total_cmp(&b.at_ms));
    all
}

pub fn describe(history: &History, change: &Change, before: Option<&State>) -> Option<Evidence> {
    let kind = match change.state.as_ref().or(before)? {
        State::Slice { .. } => return None,
        State::Pod(_) => EvidenceKind::Pod,
        State::Node { .. } => EvidenceKind::Node,
        _ => EvidenceKind::Change,
    };
    let mut diff = None;
    let text = match (before, &change.state) {
        (_, None) => "deleted".to_owned(),
        (_, Some(State::Pod(pod))) => condition(pod),
        (None, _) => "created".to_owned(),
        (Some(State::Node { boot_id: old, .. }), Some(State::Node { boot_id, ready, .. })) => {
            format!("{}{}ready", if old == boot_id { "" } else { "rebooted, " }, if *ready { "" } else { "not " })
        }
        (Some(old), Some(new)) => {
            diff = Some(difference(&files(old), &files(new)));
            "changed".to_owned()
        }
    };
    Some(Evidence { diff, ..entry(history, change.at, kind, &change.object, text) })
}

fn condition(pod: &Pod) -> String {
    let parts = [
        Some(if pod.node.is_empty() { "on no node".to_owned() } else { format!("on {}", pod.node) }),
        Some(if pod.ready { "ready" } else { "not ready" }.to_owned()),
        pod.trouble.clone(),
        pod.terminating.then(|| "being deleted".to_owned()),
        (pod.restarts > 0).then(|| format!("restarts: {}", pod.restarts)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn files(state: &State) -> BTreeMap<String, String> {
    let spec = match state {
        State::Config(data) => return data.clone(),
        State::Workload { spec, .. } => spec.clone(),
        State::Service { addresses, selector, ports } => {
            format!("clusterIPs: {addresses:?}\nselector: {selector:?}\nports: {}\n", ports.join(", "))
        }
        _ => String::new(),
    };
    BTreeMap::from([("spec".to_owned(), spec)])
}

fn difference(old: &BTreeMap<String, String>, new: &BTreeMap<String, String>) -> String {
    let of_key = |key: &String| {
        let [old, new] = [old, new].map(|files| files.get(key).map_or("", String::as_str));
        TextDiff::from_lines(old, new).unified_diff().missing_newline_hint(false).header(key, key).to_string()
    };
    old.keys().chain(new.keys()).collect::<BTreeSet<_>>().into_iter().map(of_key).collect()
}

/// What a rule rests on, with the steps, the placement, the changes and the log lines of the same time.
pub fn around(history: &History, events: &[Evidence], during: Range, mut evidence: Vec<Evidence>) -> Vec<Evidence> {
    let window = Range::new(during.start - LEAD, during.end + SLACK);
    let is_near = |one: &&Evidence| window.contains(history.start + (one.at_ms * 1000.0) as Micros);
    let steps = history
        .steps
        .iter()
        .enumerate()
        .filter(|(_, step)| !step.only_looks() && window.intersect(Range::new(step.start, step.end)).is_some());
    let steps = steps.map(|(index, step)| {
        entry(history, step.start, EvidenceKind::Step, &format!("step {}", step.name(index)), step.description.clone())
    });
    let then = history.journal.at(during.start);
    let placement =
        then.pods().map(|(name, pod)| entry(history, during.start, EvidenceKind::Pod, name, condition(pod)));
    let logs = history.journal.logs.iter().filter(|line| window.contains(line.at));
    let mut nearby: Vec<Evidence> = (steps.chain(placement).chain(events.iter().filter(is_near).cloned()))
        .chain(logs.map(|line| said(history, EvidenceKind::Log, line)))
        .collect();

    let start = millis(during.start - history.start);
    nearby.sort_by(|a, b| (a.at_ms - start).abs().total_cmp(&(b.at_ms - start).abs()));
    for one in nearby {
        let has_room = evidence.iter().filter(|known| known.kind == one.kind).count() < MOST_OF_A_KIND;
        evidence.extend((has_room && !evidence.contains(&one)).then_some(one));
    }
    evidence.sort_by(|a, b| a.at_ms.total_cmp(&b.at_ms));
    evidence
}
