//! Says where and why each disruption happened, from the history alone. Pure: docs/diagnosis.md states the rules.
//!
//! `place` finds the hop by what the witnesses saw. A rule of `client`, `service`, `servers`, `upstream` or `answers` may
//! then name the cause, if it fits that hop. Otherwise `changes` tells what changed there. `healing` adds why it lasted.

mod answers;
mod case;
mod changes;
mod client;
mod finding;
mod healing;
mod place;
mod servers;
mod service;
mod symptom;
#[cfg(test)]
mod tests;
mod timeline;
mod upstream;

pub use finding::{Diagnosis, Evidence, ReadyEndpoints};
pub use symptom::{Sighting, Symptom};
pub use timeline::{LEAD, events, ready_endpoints};

use self::case::{Case, Explanation};
use crate::history::History;
use crate::model::{Cause, Client, Hop, Outcome, Range, millis, text};

type Rule = fn(&Case<'_>) -> Option<Explanation>;

/// The first that matches and fits wins, so a cause stands before the causes that it brings about.
const RULES: [(Cause, Rule); 23] = [
    (Cause::SearchList, client::search_list),
    (Cause::AaaaFailing, client::aaaa_failing),
    (Cause::AnswerTruncated, client::answer_truncated),
    (Cause::UpstreamFailing, upstream::upstream_failing),
    (Cause::CacheFrozen, servers::cache_frozen),
    (Cause::LocalServerDown, servers::local_server_down),
    (Cause::ServiceMissing, service::service_missing),
    (Cause::EndpointOutdated, service::endpoint_outdated),
    (Cause::NodeLost, servers::node_lost),
    (Cause::ProxyOutdated, service::proxy_outdated),
    (Cause::ReplicaFrozen, servers::replica_frozen),
    (Cause::NoReadyEndpoint, service::no_ready_endpoint),
    (Cause::TrafficDropped, service::traffic_dropped),
    (Cause::NotSynced, answers::not_synced),
    (Cause::ReplicaRestarted, servers::replica_restarted),
    (Cause::ProcessKilled, servers::process_killed),
    (Cause::ApiUnreachable, answers::api_unreachable),
    (Cause::ConfigChanged, answers::config_changed),
    (Cause::FileMissing, answers::file_missing),
    (Cause::ReplicaLeft, service::replica_left),
    (Cause::NodeStarting, servers::node_starting),
    (Cause::FlowStuck, client::flow_stuck),
    (Cause::ChangedBefore, changes::changed_before),
];

/// Symptoms of one probe that overlap and are alike in all but their node share a diagnosis. Also returns each symptom's.
pub fn diagnose(history: &History, events: &[Evidence], symptoms: &[Symptom<'_>]) -> (Vec<Diagnosis>, Vec<usize>) {
    let mut order: Vec<usize> = (0..symptoms.len()).collect();
    order.sort_by_key(|index| symptoms[*index].during.start);
    let (mut found, mut numbers): (Vec<(Diagnosis, &Symptom<'_>, Range)>, _) = (Vec::new(), vec![0; symptoms.len()]);
    for index in order {
        let symptom = &symptoms[index];
        let own = explain(&Case::new(history, symptom));
        let is_same = |(known, first, during): &(Diagnosis, &Symptom<'_>, Range)| {
            (&first.stream.probe, first.outcome, &first.answer)
                == (&symptom.stream.probe, symptom.outcome, &symptom.answer)
                && (first.answer.is_none() || first.stream.truth == symptom.stream.truth)
                && (&known.explanation, known.is_of_strays) == (&own.explanation, own.is_of_strays)
                && symptom.during.start <= during.end + case::SLACK
        };
        numbers[index] = found.iter().rposition(is_same).unwrap_or(found.len());
        found.extend((numbers[index] == found.len()).then_some((own, symptom, symptom.during)));
        let (diagnosis, _, during) = &mut found[numbers[index]];
        during.end = during.end.max(symptom.during.end);
        diagnosis.streams.push(symptom.stream.label());
    }
    let complete = |(diagnosis, first, during): (Diagnosis, &Symptom<'_>, Range)| {
        let got = match &first.answer {
            Some(answer) => format!("{answer} in place of {} ({})", first.stream.truth.at(during.start), first.outcome),
            None if first.outcome == Outcome::Slow => "slow answers".to_owned(),
            None => first.outcome.to_string(),
        };
        Diagnosis {
            end_ms: millis(during.end - history.start),
            summary: format!("{} got {got}. {}", text::few(&diagnosis.streams), diagnosis.explanation),
            evidence: timeline::around(history, events, during, diagnosis.evidence.clone()),
            ..diagnosis
        }
    };
    (found.into_iter().map(complete).collect(), numbers)
}

/// Whether the witnesses leave room for a cause at this hop.
fn fits(case: &Case<'_>, cause: Cause, hop: Hop) -> bool {
    let place = &case.place;
    // A client that keeps a port or a connection, or a cache that does, may suffer what no witness does.
    let is_like_witness =
        matches!(case.symptom.stream.spec.client, Client::Udp | Client::Tcp) && case.asks_for_cluster_name();
    match cause {
        Cause::ChangedBefore => true,
        _ if place.hops.is_empty() => {
            !(place.is_clear && is_like_witness && case.went_unanswered() && !case.has_cache())
        }
        Cause::UpstreamFailing if place.is_forwarding => true,
        Cause::TrafficDropped if place.hops.contains(&Hop::Replica) => true,
        // The address of its endpoint is dead, and the replica well.
        Cause::EndpointOutdated if place.hops.contains(&Hop::Replica) => true,
        Cause::LocalServerDown => place.failing.contains(&hop),
        _ => place.hops.contains(&hop),
    }
}

/// As yet without its streams, its end and its summary.
fn explain(case: &Case<'_>) -> Diagnosis {
    let (place, symptom) = (&case.place, case.symptom);
    let fitting = |(cause, rule): &(Cause, Rule)| {
        Some((*cause, rule(case).filter(|it| it.hop.is_none_or(|hop| fits(case, *cause, hop)))?))
    };
    let (cause, found) = RULES.iter().find_map(fitting).unzip();
    let hop = found.as_ref().and_then(|it| it.hop).or(place.hops.first().copied());
    let inferred = found
        .as_ref()
        .is_some_and(|it| cause == Some(Cause::ChangedBefore) || place.hops.is_empty() && !it.is_witnessed);
    let (why, mut evidence) = match found {
        None => ("Cause not found.".to_owned(), Vec::new()),
        Some(found) if cause == Some(Cause::ChangedBefore) => {
            (found.text + " That this was the cause is inferred.", found.evidence)
        }
        Some(found) if inferred => (format!("Inferred: {}", found.text), found.evidence),
        Some(found) => (found.text, found.evidence),
    };
    let (obstacles, clues): (Vec<String>, Vec<_>) = hop.iter().flat_map(|hop| healing::obstacles(case, *hop)).unzip();
    evidence.extend(clues.into_iter().flatten());
    Diagnosis {
        start_ms: millis(symptom.during.start - case.history.start),
        end_ms: 0.0,
        streams: Vec::new(),
        hop,
        cause: cause.unwrap_or(Cause::NotFound),
        inferred,
        summary: String::new(),
        explanation: place.seen.iter().cloned().chain([why]).chain(obstacles).collect::<Vec<_>>().join(" "),
        is_of_strays: symptom.is_stray,
        evidence,
    }
}
