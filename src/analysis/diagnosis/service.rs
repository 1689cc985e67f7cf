//! The rules for queries that the Service led to no live replica.

use super::case::{Case, Explanation, SLACK, title, widened};
use super::changes;
use super::finding::Evidence;
use super::place::Entry;
use crate::history::journal::{Endpoint, State};
use crate::history::{Effect, FaultRecord, PowerCut};
use crate::model::{Client, Hop, Micros, Range, SECOND};

/// The longest that a controller manager takes to act, if it must first win its lease again.
const ACTED_ON_WITHIN: Micros = 60 * SECOND;
/// The longest that a watch stays behind once its link is back: TCP and then its client wait ever longer to try again.
const CAUGHT_UP_WITHIN: Micros = 60 * SECOND;

pub fn service_missing(case: &Case<'_>) -> Option<Explanation> {
    let (Entry::Service(service), true) = (case.entry, case.went_unanswered()) else { return None };
    let address = case.symptom.server?.ip();
    let missing = case.journal.periods(|now| {
        !now.0.values().any(|state| matches!(state, State::Service { addresses, .. } if addresses.contains(&address)))
    });
    let missing = missing.into_iter().find(|period| case.is_covered_by(*period))?;
    let summary = format!(
        "No DNS Service had the address {address} {}: {} was deleted, or lost its selector or port{}.",
        case.span(missing),
        title(service),
        case.by_step(missing.start)
    );
    Some(Explanation::at(Hop::Service, summary))
}

/// The pod's new address shows only once its node can report it.
pub fn endpoint_outdated(case: &Case<'_>) -> Option<Explanation> {
    let service = case.service().filter(|_| case.went_unanswered())?;
    case.faults().find_map(|(during, effect)| {
        let Effect::ApiCut { nodes } = effect else { return None };
        let booted = |cut: &&PowerCut| nodes.contains(&cut.node) && cut.on.is_some_and(|on| during.contains(on));
        let cut = case.history.power_cuts.iter().find(booted)?;
        case.is_covered_by(Range::new(cut.on?, during.end)).then_some(())?;
        let before = case.journal.at(cut.off).ready_endpoints(service);
        let (old, renewed) = before.into_iter().filter(|old| old.node == cut.node).find_map(|old| {
            let is_new = |now: &&Endpoint| now.pod == old.pod && now.address != old.address;
            let moved = case.journal.periods(|now| now.endpoints(service).iter().any(is_new));
            Some((old, moved.first().filter(|moved| moved.start > cut.off)?.start))
        })?;
        let summary = format!(
            "{} booted while it was cut off from the API{}. Pod {} got a new address, and its endpoint kept {} until {}.",
            cut.node,
            case.by_fault(during),
            old.pod,
            old.address.ip(),
            case.time(renewed)
        );
        Some(Explanation::at(Hop::Service, summary))
    })
}

/// The asker's kube-proxy could not hear that a replica had gone.
pub fn proxy_outdated(case: &Case<'_>) -> Option<Explanation> {
    let (service, asker) = (case.service().filter(|_| case.went_unanswered())?, &case.symptom.stream.node);
    case.history.faults.iter().find_map(|&FaultRecord { during, ref effect }| {
        let is_proxy = |(pod, node): (&String, &String)| pod.starts_with("kube-proxy") && node == asker;
        let (fate, lag) = match effect {
            Effect::Frozen { pods, nodes } if pods.iter().zip(nodes).any(is_proxy) => ("was stopped", 0),
            Effect::ApiCut { nodes } if nodes.contains(asker) => {
                ("was cut off from the API", during.len().min(CAUGHT_UP_WITHIN))
            }
            _ => return None,
        };
        case.is_covered_by(Range::new(during.start, during.end.saturating_add(lag))).then_some(())?;
        let (pod, left) = case.journal.at(during.start).ready_endpoints(service).into_iter().find_map(|known| {
            let unlisted =
                case.journal.periods(|now| now.ready_endpoints(service).iter().all(|it| it.pod != known.pod));
            let is_its = |it: &Range| {
                during.contains(it.start) && it.start <= case.during.start + 2 * SLACK && case.is_covered_by(*it)
            };
            let is_gone = case
                .journal
                .at(case.during.end)
                .pods()
                .all(|(name, pod)| name != format!("pod/{}", known.pod) || pod.terminating);
            Some((&known.pod, unlisted.into_iter().find(is_its).filter(|_| is_gone)?.start))
        })?;
        let mut summary = format!(
            "The Service still led to pod {pod}, which had left it at {}{}, because kube-proxy {fate}{}.",
            case.time(left),
            case.by_step(left),
            case.by_fault(during)
        );
        if !case.is_covered_by(during) {
            summary += " Its watch can stay behind for up to a minute after the link is back.";
        }
        Some(Explanation::at(Hop::Service, summary))
    })
}

pub fn no_ready_endpoint(case: &Case<'_>) -> Option<Explanation> {
    let service = case.service().filter(|_| case.went_unanswered())?;
    let mut periods = case.journal.periods(|now| now.ready_endpoints(service).is_empty());
    // The harness hears of an endpoint about when kube-proxy does, so what it heard after the loss did not cause that.
    periods.retain(|period| widened(*period).end >= case.during.start && period.start <= case.during.end + SLACK / 10);
    // A pod that crashes soon after each start may be ready in between.
    let joined = periods.chunk_by(|one, next| next.start - one.end < 2 * SLACK);
    let spans = joined.map(|parts| (Range::new(parts[0].start, parts[parts.len() - 1].end), parts.len() > 1));
    let (none, flaps) = spans.into_iter().find(|(period, _)| case.is_covered_by(*period))?;
    if 2 * case.during.covered_by(&case.journal.blind) > case.during.len() {
        return None;
    }
    let (why, clue) = match removal(case, none) {
        Some(why) => (Some(why), None),
        None => last_endpoint(case, service, none).unzip(),
    };
    let (but, why) = (if flaps { ", but for moments" } else { "" }, why.map(|why| format!(": {why}")));
    let summary = format!("No ready endpoint {}{but}{}.", case.span(none), why.unwrap_or_default());
    Some(Explanation::at(Hop::Service, summary).resting_on(clue.flatten()))
}

/// What was done to the workload shortly before its endpoints went, and had not been undone by then.
fn removal(case: &Case<'_>, none: Range) -> Option<String> {
    let then = Range::new(none.start - ACTED_ON_WITHIN, none.start + SLACK);
    let removals =
        case.journal.transitions().filter(|(change, _)| then.contains(change.at)).filter_map(|(change, before)| {
            let Some(State::Workload { template, replicas, .. }) = before else { return None };
            let fate = match &change.state {
                None => "deleted",
                Some(State::Workload { replicas: Some(0), .. }) if *replicas != Some(0) => "scaled to 0",
                _ => return None,
            };
            let holds = case.journal.at(none.start.max(change.at)).0.get(change.object.as_str()).copied()
                == change.state.as_ref();
            (holds && case.journal.is_server(template))
                .then(|| format!("{} was {fate}{}", title(&change.object), case.by_step(change.at)))
        });
    removals.last()
}

/// What became of the pod that was the last to be ready.
fn last_endpoint(case: &Case<'_>, service: Option<&str>, none: Range) -> Option<(String, Option<Evidence>)> {
    let last = format!("pod/{}", case.journal.at(none.start - 1).ready_endpoints(service).first()?.pod);
    let then = Range::new(none.start - SLACK, none.start + SLACK);
    let changes = || case.journal.changes.iter().filter(|change| change.object == last && then.contains(change.at));
    if let Some(change) = changes().find(|it| !matches!(&it.state, Some(State::Pod(pod)) if !pod.terminating)) {
        return Some((format!("the last, {}, was deleted{}", title(&last), case.by_step(change.at)), None));
    }
    if !changes().any(|change| matches!(&change.state, Some(State::Pod(pod)) if !pod.ready)) {
        return changes::of_objects(case, &[], true).pop();
    }
    let (change, evidence) = changes::of_objects(case, std::slice::from_ref(&last), false).pop().unzip();
    let after = change.map(|change| format!(" after {change}")).unwrap_or_default();
    Some((format!("the last, {}, turned unready{after}", title(&last)), evidence.flatten()))
}

pub fn traffic_dropped(case: &Case<'_>) -> Option<Explanation> {
    let (asker, client) = (&case.symptom.stream.node, case.symptom.stream.spec.client);
    case.faults().filter(|_| case.went_unanswered()).find_map(|(during, effect)| {
        let Effect::Traffic { links, tcp, port } = effect else { return None };
        let hits_client = case.entry == Entry::NodeCache || tcp.is_none_or(|tcp| tcp == (client == Client::Tcp));
        let hosts = |node: &String| case.servers.iter().any(|server| server.node == node);
        let hits_query =
            |(from, to): &&(String, String)| from == asker && hosts(to) && port.is_none_or(|port| port == 53);
        let hits_reply = |(from, to): &&(String, String)| to == asker && hosts(from) && port.is_none();
        let (from, to) = links.iter().find(|link| hits_client && (hits_query(link) || hits_reply(link)))?;
        let summary = format!("Traffic from {from} to {to} was dropped{}.", case.by_fault(during));
        Some(Explanation::at(Hop::Service, summary))
    })
}

/// The loss must begin while a pod is leaving, and end soon after the last of those that follow it has left.
pub fn replica_left(case: &Case<'_>) -> Option<Explanation> {
    let service = case.service().filter(|_| case.went_unanswered())?;
    let departures = case.journal.transitions().filter_map(|(change, before)| {
        let (Some(State::Pod(before)), Some(State::Pod(pod))) = (before, &change.state) else { return None };
        if before.terminating || !pod.terminating || change.at > case.during.end + SLACK {
            return None;
        }
        let name = change.object.trim_start_matches("pod/");
        case.journal.at(change.at - SLACK).ready_endpoints(service).iter().find(|endpoint| endpoint.pod == name)?;
        let gone = case.journal.changes.iter().find(|later| later.object == change.object && later.state.is_none())?.at;
        (case.during.start <= gone + SLACK).then_some((&change.object, Range::new(change.at, gone)))
    });
    let departures: Vec<_> = departures.collect();
    let (pod, first) = departures.first().filter(|(_, first)| first.start <= case.during.start + SLACK)?;
    let follows = |until: Micros, (_, next): &(_, Range)| {
        if next.start <= until + 3 * SLACK { until.max(next.end) } else { until }
    };
    case.is_covered_by(Range::new(first.start, departures.iter().fold(first.end, follows) + SLACK)).then(|| {
        let summary = format!(
            "Queries were lost while {} was leaving: it was deleted at {}{}, and gone at {}.",
            title(pod),
            case.time(first.start),
            case.by_step(first.start),
            case.time(first.end)
        );
        Explanation::at(Hop::Service, summary)
    })
}
