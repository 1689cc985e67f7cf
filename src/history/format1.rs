//! Reads runs of format 1. Its recorder stored conclusions beside the facts. Those are taken out here, so that the
//! present rules judge these runs too.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::journal::Journal;
use super::{EveryNode, History, Reply, Sample, SampleFile, Samples, Stream};
use crate::model::yaml;
use crate::model::{Client, Micros, Range, StreamSpec};

/// What format 1 had otherwise.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OldKeys {
    #[serde(default)]
    sample_files: BTreeMap<String, u64>,
    streams: Vec<OldStream>,
}

#[derive(Deserialize)]
struct OldStream {
    replica: Option<IgnoredAny>,
}

/// `scenario` is the file that was stored with it.
pub fn history(bytes: &[u8], scenario: Option<&str>) -> Result<History> {
    let old: OldKeys = serde_json::from_slice(bytes)?;
    let mut json: serde_json::Map<_, _> = serde_json::from_slice(bytes)?;
    json.remove("sampleFiles");
    // A run of this format may lack these keys.
    for (key, empty) in [("checks", json!([])), ("faults", json!([])), ("journal", json!(Journal::default()))] {
        json.entry(key).or_insert(empty);
    }
    if let Some(Value::Object(about)) = json.get_mut("about") {
        about.entry("notes").or_insert(json!([]));
    }
    let mut history = History::deserialize(json)?;

    let lengths = old.sample_files.into_iter().map(|(path, length)| (path, SampleFile { length, sha256: None }));
    history.sample_files = Some(lengths.collect()).filter(|files: &BTreeMap<_, _>| !files.is_empty());
    let is_of_replica = old.streams.iter().map(|stream| stream.replica.is_some());
    history.streams = patterns(history.streams.into_iter().zip(is_of_replica));
    // A probe that fell silent made a scenario inconclusive, and was a note in `watch`.
    history.problems.retain(|problem| !problem.starts_with("the probe "));
    history.about.notes.retain(|note| !["Unobserved: ", "Not judged, "].iter().any(|words| note.starts_with(words)));

    // `watch` guessed at power cuts, and dropped the streams of nodes without a probe.
    if history.about.scenario == "watch" && !history.versions.contains_key("nodeImage") {
        let by_key: BTreeMap<_, _> = history.streams.iter().map(|one| (&one.spec.key, one.on(""))).collect();
        history.every_node = Some(EveryNode { streams: by_key.into_values().collect(), ..EveryNode::default() });
        history.power_cuts.clear();
    }
    let dropped = scenario.and_then(replica_probes).unwrap_or_default();
    let dropped = dropped.iter().filter(|probe| history.streams.iter().all(|stream| stream.probe != **probe));
    history
        .problems
        .extend(dropped.filter(|_| history.end > 0).map(|probe| format!("probe {probe} never had a replica to ask")));
    Ok(history)
}

/// The streams of each replica were stored in place of their pattern.
fn patterns(streams: impl Iterator<Item = (Stream, bool)>) -> Vec<Stream> {
    let mut patterns: Vec<Stream> = Vec::new();
    for (mut stream, is_of_replica) in streams {
        if is_of_replica {
            let key = stream.spec.key.rsplit_once('_').map_or("", |(key, _)| key).to_owned();
            stream.spec = StreamSpec { key, server: None, each_replica: true, ..stream.spec };
        }
        match patterns.iter_mut().find(|known| known.node == stream.node && known.spec.key == stream.spec.key) {
            Some(known) => known.baseline |= stream.baseline,
            None => patterns.push(stream),
        }
    }
    patterns
}

/// A pattern that never had a replica left no stream at all.
fn replica_probes(scenario: &str) -> Option<Vec<String>> {
    let file = yaml::parse(scenario).ok()?.pop()?;
    let probes = (0..).map_while(|index: usize| file.get("probes")?.get(&index.to_string()));
    let of_replicas = probes.filter(|probe| probe.get("server").and_then(yaml::Node::text) == Some("replicas"));
    of_replicas.map(|probe| Some(probe.get("name")?.text()?.to_owned())).collect()
}

/// Stalls were not recorded, but the slots that the probe missed in them were.
pub fn stalls(missed: &[(Micros, u64)], spec: &StreamSpec) -> Vec<Range> {
    let interval = spec.interval.micros();
    let stall = |(previous, slots): &(Micros, u64)| {
        let start = previous + interval;
        Range::new(start, start.saturating_add(interval.saturating_mul(*slots as Micros)))
    };
    let mut stalls: Vec<Range> = missed.iter().map(stall).collect();
    stalls.sort_by_key(|stall| stall.start);
    stalls
}

/// Every time-out that a stall or an overflow had touched was stored as [`Reply::Abandoned`].
pub struct TimeOuts {
    interval: Micros,
    timeout: Micros,
}

impl TimeOuts {
    /// How many small replies a socket's buffer holds by default.
    const SOCKET_HOLDS: Micros = 256;

    /// `None` if an overflow may have been the cause, which nothing else shows.
    pub fn of(spec: &StreamSpec) -> Option<Self> {
        let (interval, timeout) = (spec.interval.micros(), spec.timeout.micros());
        let may_overflow = spec.client == Client::UdpFixedPort && timeout > Self::SOCKET_HOLDS * interval;
        (!may_overflow).then_some(Self { interval, timeout })
    }

    /// It is a time-out again if the stall surely took at most half of the wait. A stall may have been two intervals
    /// longer than its missed slots.
    pub fn restore(&self, sample: &mut Sample, summary: &Samples) {
        let wait = sample.wait();
        if sample.reply == Reply::Abandoned
            && wait.len() >= self.timeout
            && summary.stalled(wait) + 2 * self.interval <= wait.len() / 2
        {
            sample.reply = Reply::Timeout;
        }
    }
}
