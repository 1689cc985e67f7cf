//! Says where and why each disruption happened, from the history alone. Pure: docs/diagnosis.md states the rules.

mod answers;
mod case;
mod finding;
mod silence;
mod symptom;
#[cfg(test)]
mod tests;
mod timeline;

pub use finding::{Diagnosis, Evidence, Hop, ReadyEndpoints};
pub use symptom::Symptom;
pub use timeline::{events, ready_endpoints};

use self::case::{Case, Cause};
use crate::history::History;
use crate::model::{Range, millis};

type Rule = fn(&Case<'_>) -> Option<Cause>;

/// The first that matches wins, so a cause stands before the causes that it brings about.
const RULES: [(&str, Rule); 16] = [
    ("upstreamFailing", silence::upstream_failing),
    ("localServerDown", silence::local_server_down),
    ("serviceMissing", silence::service_missing),
    ("endpointOutdated", silence::endpoint_outdated),
    ("nodeLost", silence::node_lost),
    ("replicaFrozen", silence::replica_frozen),
    ("noReadyEndpoint", silence::no_ready_endpoint),
    ("trafficDropped", silence::traffic_dropped),
    ("notSynced", answers::not_synced),
    ("replicaRestarted", silence::replica_restarted),
    ("processKilled", silence::process_killed),
    ("apiUnreachable", answers::api_unreachable),
    ("configChanged", answers::config_changed),
    ("fileMissing", answers::file_missing),
    ("replicaLeft", silence::replica_left),
    ("nodeStarting", silence::node_starting),
];

/// Symptoms that overlap and have the same explanation share a diagnosis. Also returns each symptom's.
pub fn diagnose(history: &History, events: &[Evidence], symptoms: &[Symptom<'_>]) -> (Vec<Diagnosis>, Vec<usize>) {
    let mut order: Vec<usize> = (0..symptoms.len()).collect();
    order.sort_by_key(|index| symptoms[*index].during.start);
    let (mut found, mut numbers): (Vec<(Diagnosis, Range)>, _) = (Vec::new(), vec![0; symptoms.len()]);
    for index in order {
        let symptom = &symptoms[index];
        let case = Case::new(history, symptom);
        let (name, cause) = RULES.iter().find_map(|(name, rule)| Some((*name, rule(&case)?))).unwrap_or_else(|| {
            ("notFound", Cause { hop: None, summary: "Cause not found.".to_owned(), evidence: Vec::new() })
        });
        let is_same = |(known, during): &(Diagnosis, Range)| {
            known.summary == cause.summary && symptom.during.start <= during.end + case::SLACK
        };
        numbers[index] = found.iter().rposition(is_same).unwrap_or_else(|| {
            let diagnosis = Diagnosis {
                start_ms: millis(symptom.during.start - history.start),
                end_ms: 0.0,
                streams: Vec::new(),
                hop: cause.hop,
                cause: name,
                summary: cause.summary.clone(),
                evidence: cause.evidence.clone(),
            };
            found.push((diagnosis, symptom.during));
            found.len() - 1
        });
        let (diagnosis, during) = &mut found[numbers[index]];
        during.end = during.end.max(symptom.during.end);
        diagnosis.streams.push(symptom.stream.label());
    }
    let complete = |(diagnosis, during): (Diagnosis, Range)| Diagnosis {
        end_ms: millis(during.end - history.start),
        evidence: timeline::around(history, events, during, diagnosis.evidence.clone()),
        ..diagnosis
    };
    (found.into_iter().map(complete).collect(), numbers)
}
