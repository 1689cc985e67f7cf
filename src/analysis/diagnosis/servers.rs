//! The rules for queries that got no answer because a replica, a node's cache or their node was down.

use super::case::{Case, Explanation, SLACK, title};
use super::place::Entry;
use crate::history::Effect;
use crate::history::journal::State;
use crate::model::{Hop, Micros, Outcome, Range, SECOND, text};

/// The longest that kubelet takes to report a container's restart.
const REPORTED_WITHIN: Micros = 15 * SECOND;
/// The longest that a silent node goes on counting as ready.
const DECLARED_DEAD_WITHIN: Micros = 90 * SECOND;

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
