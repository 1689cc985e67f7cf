//! The rules for queries that got no answer.

use std::net::SocketAddr;

use super::case::{Case, Explanation, SLACK, quote, title, widened};
use super::changes;
use super::finding::{Evidence, EvidenceKind};
use super::place::Entry;
use super::timeline::said;
use crate::history::journal::{Endpoint, State};
use crate::history::{Effect, FaultRecord, PowerCut};
use crate::model::upstream;
use crate::model::{Client, Hop, Micros, Outcome, Range, SECOND, text};

/// The longest that kubelet takes to report a container's restart.
const REPORTED_WITHIN: Micros = 15 * SECOND;
/// The longest that a controller manager takes to act, if it must first win its lease again.
const ACTED_ON_WITHIN: Micros = 60 * SECOND;
/// The longest that a watch stays behind once its link is back: TCP and then its client wait ever longer to try again.
const CAUGHT_UP_WITHIN: Micros = 60 * SECOND;
/// The longest that a silent node goes on counting as ready.
const DECLARED_DEAD_WITHIN: Micros = 90 * SECOND;

pub fn upstream_failing(case: &Case<'_>) -> Option<Explanation> {
    let name = case.name();
    let is_seen = case.place.hops.contains(&Hop::Upstream);
    if case.asks_for_cluster_name() || !(is_seen || case.went_unanswered() || case.symptom.outcome == Outcome::ServFail)
    {
        return None;
    }
    let is_forwarded = is_seen || name.ends_with(upstream::ZONE.trim_end_matches('.'));
    if let Some((during, _)) = case.faults().find(|(_, effect)| is_forwarded && **effect == Effect::Upstream) {
        let summary = format!("The upstream resolver was made to fail{}.", case.by_fault(during));
        return Some(Explanation::at(Hop::Upstream, summary));
    }
    // A cache may forward every name to the Service.
    let then = case.journal.at(case.during.start);
    let services =
        then.0.values().filter_map(|it| if let State::Service { addresses, .. } = it { Some(addresses) } else { None });
    let services = Vec::from_iter(services.flatten().map(|address| format!("{}: ", SocketAddr::new(*address, 53))));
    let is_complaint = |line: &str| {
        let is_about_name = line.contains("plugin/errors") && line.contains(&format!("{name}. "));
        is_about_name && line.contains(":53: ") && !services.iter().any(|service| line.contains(service))
    };
    let line = case.logged(Range::new(case.during.start, case.during.end + 3 * SLACK), is_complaint)?;
    // A server whose configuration has just changed may be asking the wrong resolver.
    if !is_seen && !changes::of_objects(case, std::slice::from_ref(&line.object), false).is_empty() {
        return None;
    }
    let over = if line.text.contains(" tcp ") { " over TCP" } else { "" };
    let step = changes::last_step(case).map(|step| format!(" Just before, {step}.")).unwrap_or_default();
    let summary = format!(
        "The upstream resolver did not answer {}{over}, which logged {}.{step}",
        title(&line.object),
        quote(&line.text)
    );
    Some(Explanation::at(Hop::Upstream, summary).resting_on([said(case.history, EvidenceKind::Log, line)]))
}

pub fn local_server_down(case: &Case<'_>) -> Option<Explanation> {
    let (hop, what) = match case.entry {
        Entry::NodeCache => (Hop::NodeCache, "DNS cache"),
        Entry::LocalServer => (Hop::Replica, "DNS server"),
        _ => return None,
    };
    if !matches!(case.symptom.outcome, Outcome::Timeout | Outcome::Rejected) || case.symptom.from_boot {
        return None;
    }
    let down =
        case.journal.periods(|now| !now.pods().any(|(_, pod)| case.is_local(pod) && pod.ready && !pod.terminating));
    let down = down.into_iter().find(|period| case.is_covered_by(*period))?;
    Some(Explanation::at(
        hop,
        format!("{} had no ready {what} of its own {}.", case.symptom.stream.node, case.span(down)),
    ))
}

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

/// A node that only lacks the API is declared dead too. But it was cut off on purpose, or its replica sends errors.
fn is_alive(case: &Case<'_>, node: &str) -> bool {
    let is_cut =
        case.faults().any(|(_, it)| matches!(it, Effect::ApiCut { nodes } if nodes.iter().any(|it| it == node)));
    let is_there = |pod: &String| case.servers.iter().any(|it| it.node == node && it.object == format!("pod/{pod}"));
    let mut replies = case.symptom.sightings.iter().filter(|it| it.usual_failure() == Some(Outcome::ServFail));
    is_cut || replies.any(|it| it.replica.as_ref().is_some_and(is_there))
}

pub fn node_lost(case: &Case<'_>) -> Option<Explanation> {
    let start = case.during.start;
    let hosts = |node: &str| case.servers.iter().filter(|server| server.node == node).count();
    let cut = (case.history.power_cuts.iter())
        .find(|cut| {
            // Behind a cache that keeps its connections, the loss comes in bursts for as long as the node is off.
            let until = cut.on.unwrap_or(Micros::MAX).max(cut.off + 2 * SLACK);
            hosts(&cut.node) > 0 && Range::new(cut.off - SLACK, until).contains(start)
        })
        .map(|cut| {
            let last = case.history.steps.iter().enumerate().rfind(|(_, step)| step.start <= cut.off);
            let fate = match last.filter(|(_, step)| step.cuts_power()) {
                Some((index, step)) => format!("lost power at {} by step {}", case.time(cut.off), step.name(index)),
                None => format!("went down at {}", case.time(cut.off)),
            };
            (cut.node.as_str(), fate, cut.off)
        });
    // Without a record of the fault, the node must have been declared dead while the queries were being lost.
    let declared = || {
        let noticed = Range::new(start, case.during.end.min(start + DECLARED_DEAD_WITHIN) + SLACK);
        case.journal.transitions().find_map(|(change, before)| {
            let is_suspect = |node: &&str| hosts(node) > 0 && noticed.contains(change.at) && !is_alive(case, node);
            let node = change.object.strip_prefix("node/").filter(is_suspect)?;
            matches!(
                (before, &change.state),
                (Some(State::Node { ready: true, .. }), Some(State::Node { ready: false, .. }))
            )
            .then(|| (node, format!("was declared not ready at {}", case.time(change.at)), change.at))
        })
    };
    let (node, fate, when) = cut.or_else(declared).filter(|_| case.went_unanswered())?;

    let service = case.service().flatten();
    let listed = case.journal.periods(|now| now.ready_endpoints(service).iter().any(|endpoint| endpoint.node == node));
    // A replica that had left its node before has nothing to do with the node's fate.
    let until = listed.iter().find(|period| period.end >= start).filter(|period| period.end >= when - SLACK / 2)?.end;
    let (lost, all) = (hosts(node), case.servers.len());
    let (subject, they) = match (lost, all) {
        (1, 1) => ("The replica was".to_owned(), "it"),
        (1, _) => (format!("1 of {all} replicas was"), "it"),
        _ if lost == all => (format!("All {all} replicas were"), "they"),
        _ => (format!("{lost} of {all} replicas were"), "they"),
    };
    let mut summary =
        format!("{subject} on {node}, which {fate}; {they} still counted as ready until {}", case.time(until));
    let none = case.journal.periods(|now| now.ready_endpoints(service).is_empty());
    let none = none.iter().find(|none| none.start == until && case.entry != Entry::Replica);
    if let Some(none) = none {
        summary += &format!(", and then there was no ready endpoint until {}", case.time(none.end));
    }
    case.is_covered_by(Range::new(start, none.map_or(until, |none| none.end)))
        .then(|| Explanation::at(Hop::Replica, summary + "."))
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

pub fn replica_frozen(case: &Case<'_>) -> Option<Explanation> {
    frozen(case, Hop::Replica, is_replica)
}

pub fn cache_frozen(case: &Case<'_>) -> Option<Explanation> {
    frozen(case, Hop::NodeCache, is_askers_cache)
}

fn frozen(case: &Case<'_>, hop: Hop, is_at_hop: fn(&Case<'_>, &str) -> bool) -> Option<Explanation> {
    case.faults().filter(|_| case.went_unanswered()).find_map(|(during, effect)| {
        let Effect::Frozen { pods, .. } = effect else { return None };
        pods.iter().find(|pod| is_at_hop(case, pod))?;
        // A liveness probe may end the processes before the fault is undone.
        let restarts: Option<Vec<Micros>> = pods.iter().map(|pod| restart_in(case, pod, during)).collect();
        let when = match restarts.into_iter().flatten().max() {
            Some(last) => format!("{}, when its restart was reported", case.by_fault(Range::new(during.start, last))),
            None => case.by_fault(during),
        };
        Some(Explanation::at(hop, format!("The process of {} was stopped{when}.", text::list(pods, "and"))))
    })
}

fn restart_in(case: &Case<'_>, pod: &str, period: Range) -> Option<Micros> {
    let object = format!("pod/{pod}");
    case.journal.transitions().find_map(|(change, before)| {
        let (Some(State::Pod(before)), Some(State::Pod(now))) = (before, &change.state) else { return None };
        (change.object == object && now.restarts > before.restarts && period.contains(change.at)).then_some(change.at)
    })
}

fn is_replica(case: &Case<'_>, pod: &str) -> bool {
    case.servers.iter().any(|server| server.object == format!("pod/{pod}"))
}

fn is_askers_cache(case: &Case<'_>, pod: &str) -> bool {
    let (object, then) = (format!("pod/{pod}"), case.journal.at(case.during.start));
    case.entry == Entry::NodeCache && then.pods().any(|(name, pod)| name == object && case.is_local(pod))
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

pub fn replica_restarted(case: &Case<'_>) -> Option<Explanation> {
    let reported = Range::new(case.during.start - SLACK, case.during.start + REPORTED_WITHIN);
    case.journal.transitions().filter(|_| case.went_unanswered()).find_map(|(change, before)| {
        let (Some(State::Pod(before)), Some(State::Pod(pod))) = (before, &change.state) else { return None };
        let is_server = case.servers.iter().any(|server| server.object == change.object);
        // A longer disruption has another cause, or one more.
        let ready_again = case.journal.periods(|now| now.pods().any(|(name, pod)| name == change.object && pod.ready));
        let over = ready_again
            .iter()
            .find(|period| period.end > change.at)
            .map_or(Micros::MAX, |period| period.start.max(change.at));
        let fits = reported.contains(change.at) && case.is_covered_by(Range::new(case.during.start, over));
        (is_server && pod.restarts > before.restarts && fits).then(|| {
            let summary = format!(
                "The process of {} ended while it was an endpoint; its restart was reported at {}.",
                title(&change.object),
                case.time(change.at)
            );
            Explanation::at(Hop::Replica, summary)
        })
    })
}

/// For what the API does not show: it is away, or a second cache shares the node.
pub fn process_killed(case: &Case<'_>) -> Option<Explanation> {
    let is_on_the_way = |pod: &&String| is_askers_cache(case, pod) || is_replica(case, pod);
    case.history.faults.iter().filter(|_| case.went_unanswered()).find_map(|fault| {
        let Effect::Killed { pods } = &fault.effect else { return None };
        let hit: Vec<&String> = pods.iter().filter(is_on_the_way).collect();
        let began_then =
            Range::new(fault.during.start - SLACK / 2, fault.during.end + SLACK).contains(case.during.start);
        (!hit.is_empty() && began_then && case.during.end <= fault.during.end + REPORTED_WITHIN).then(|| {
            let summary =
                format!("The process of {} was ended{}.", text::list(&hit, "and"), case.by_fault(fault.during));
            Explanation::at(if is_replica(case, hit[0]) { Hop::Replica } else { Hop::NodeCache }, summary)
        })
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

pub fn node_starting(case: &Case<'_>) -> Option<Explanation> {
    let is_brief = case.during.len() <= 30 * SECOND && case.during.end + SLACK < case.history.end;
    (case.symptom.from_boot && is_brief).then(|| Explanation {
        hop: None,
        ..Explanation::at(
            Hop::Client,
            format!("{} had just booted, and its pods ran before DNS worked on it.", case.symptom.stream.node),
        )
    })
}
