//! `server: replicas`. Such a probe's stream is a pattern, which stands for one stream for each replica. Pure.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use super::journal::{Endpoint, Journal, Snapshot};
use super::{Replica, Stream};
use crate::model::digest;
use crate::model::{Micros, Range};

/// A pod gets another address when its node reboots, so neither alone tells replicas apart.
fn id(endpoint: &Endpoint) -> String {
    digest::hex(format!("{} {}", endpoint.pod, endpoint.address).as_bytes())[..8].to_owned()
}

/// Ready or not, so that the samples of a replica begin before it is judged.
pub fn to_ask(journal: &Journal) -> BTreeMap<String, SocketAddr> {
    journal.at(Micros::MAX).endpoints(None).into_iter().map(|endpoint| (id(endpoint), endpoint.address)).collect()
}

/// Replaces each pattern by a stream for each time in which a pod was a ready endpoint, from `start` on.
pub fn expand(streams: &[Stream], journal: &Journal, start: Micros) -> Vec<Stream> {
    if !streams.iter().any(|stream| stream.spec.each_replica) {
        return streams.to_vec();
    }
    let ready = |snapshot: &Snapshot<'_>| -> BTreeMap<String, Endpoint> {
        snapshot.ready_endpoints(None).into_iter().map(|endpoint| (id(endpoint), endpoint.clone())).collect()
    };
    let mut terms: Vec<(String, Endpoint, Range)> = Vec::new();
    for (at, ready) in journal.series(ready) {
        let open = terms.iter_mut().filter(|(.., term)| term.end == Micros::MAX);
        open.filter(|(id, ..)| !ready.contains_key(id)).for_each(|(.., term)| term.end = at);
        for (id, endpoint) in ready {
            if !terms.iter().any(|(known, _, term)| *known == id && term.end == Micros::MAX) {
                terms.push((id, endpoint, Range::new(at, Micros::MAX)));
            }
        }
    }
    terms.retain(|(.., term)| term.end > start);

    let mut expanded = Vec::new();
    for stream in streams {
        if !stream.spec.each_replica {
            expanded.push(stream.clone());
            continue;
        }
        for (index, (id, endpoint, ready)) in terms.iter().enumerate() {
            let earlier = terms[..index].iter().filter(|(_, other, _)| other.pod == endpoint.pod).count();
            expanded.push(Stream {
                spec: stream.spec.for_replica(id, endpoint.address),
                replica: Some(Replica { pod: endpoint.pod.clone(), term: earlier + 1, ready: *ready }),
                baseline: stream.baseline && ready.start <= start,
                ..stream.clone()
            });
        }
    }
    expanded
}
