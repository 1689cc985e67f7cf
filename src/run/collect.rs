//! Copies what a cluster knows of a run into its history, before the cluster is deleted.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::try_join_all;
use serde_json::{Value, json};

use crate::cluster::topology::Dns;
use crate::cluster::{Cluster, Node, ObjectId};
use crate::dns::manifest::text_at;
use crate::history::{History, Store, Stream};
use crate::measure::observer::Observer;
use crate::measure::probes::SAMPLES_DIR;
use crate::model::Role;
use crate::model::secret::redact_lines;

/// The API may be what the scenario broke.
const EVIDENCE_DEADLINE: Duration = Duration::from_secs(15);
/// Of each pod, for the diagnosis.
const MOST_LOG_LINES: usize = 4000;

/// From the nodes' disks, which also hold what was written just before a power cut.
pub async fn samples(cluster: &Cluster, history: &History, store: &Store) -> Result<()> {
    for node in &cluster.nodes {
        let name = node.name.to_string();
        // The folder exists once a probe has run there, and then its first samples have come.
        if history.streams.iter().any(|stream| stream.node == name) && store.samples_dir(&name).exists() {
            let fetched = node.fetch_dir(SAMPLES_DIR, &store.samples_dir(&name)).await;
            fetched.with_context(|| format!("cannot collect the samples of {name}"))?;
        }
    }
    Ok(())
}

/// Logs, events and objects, for whoever asks why. No verdict rests on them, so what cannot be had is only noted.
pub async fn evidence(cluster: &Cluster, history: &History, store: &Store, observer: &Observer) {
    let gather = async {
        let (hubs, probes, dns, objects) = tokio::join!(
            hub_logs(cluster, store),
            probe_logs(cluster, history, store),
            dns_logs(cluster, store, observer),
            objects(cluster, store)
        );
        hubs.and(probes).and(dns).and(objects)
    };
    if let Err(error) =
        tokio::time::timeout(EVIDENCE_DEADLINE, gather).await.context("the cluster was too slow").flatten()
    {
        store.write("logs/incomplete.txt", format!("Not all evidence could be collected: {error:#}\n").as_bytes()).ok();
    }
}

async fn hub_logs(cluster: &Cluster, store: &Store) -> Result<()> {
    for node in cluster.powered_nodes().filter(|node| node.name.role == Role::Edge) {
        let log =
            node.run(&["journalctl", "--unit=dnsdrill-hub", "--output=short-iso-precise", "--no-hostname"]).await?;
        store.write(format!("logs/hub-{}.log", node.name), log.as_bytes())?;
    }
    Ok(())
}

/// The time and the text of each line, as a container runtime writes them.
fn lines(log: &str) -> impl Iterator<Item = (&str, &str)> {
    log.lines().filter_map(|line| match line.splitn(4, ' ').collect::<Vec<_>>()[..] {
        [stamp, _stream, _is_whole, text] => Some((stamp, text)),
        _ => None,
    })
}

fn probe_log(stream: &Stream) -> String {
    format!("logs/probe-{}-{}.log", stream.probe, stream.node)
}

/// A sentence for each probe whose collected log says why it ended.
pub fn last_words(history: &History, store: &Store) -> BTreeSet<String> {
    let said = |stream: &Stream| {
        let log = std::fs::read_to_string(store.path(probe_log(stream))).ok()?;
        Some(format!("The probe {} on {} said: {}", stream.probe, stream.node, log.lines().last()?))
    };
    history.streams.iter().filter_map(said).collect()
}

/// A probe says nothing but why it ends, so one look at a node is usually enough.
async fn probe_logs(cluster: &Cluster, history: &History, store: &Store) -> Result<()> {
    let keep = async |node: &Node| {
        if node.logs("*_probe-*").await?.is_empty() {
            return Ok(());
        }
        let own = history.streams.iter().filter(|stream| stream.node == node.name.to_string());
        for (file, probe) in own.map(|stream| (probe_log(stream), &stream.probe)).collect::<BTreeMap<_, _>>() {
            let log = node.logs(&format!("*_probe-{probe}-?????_*")).await?;
            store.write(file, lines(&log).map(|(_, text)| format!("{text}\n")).collect::<String>().as_bytes())?;
        }
        Ok(())
    };
    try_join_all(cluster.powered_nodes().map(keep)).await.map(drop)
}

/// From the nodes, so that it needs no API, unless the run broke off before the observer knew the pods.
async fn dns_logs(cluster: &Cluster, store: &Store, observer: &Observer) -> Result<()> {
    let mut pods: Vec<(ObjectId, String)> = observer.dns_pods().into_iter().map(|(id, pod)| (id, pod.node)).collect();
    if observer.journal().opened == 0 {
        let listed = Dns::find(&cluster.api).await?.pods().await?;
        pods = listed.iter().map(|pod| (ObjectId::of(pod), text_at(pod, "spec/nodeName").to_owned())).collect();
    }
    let keep = async |(id, node): &(ObjectId, String)| {
        let Some(node) = cluster.powered_nodes().find(|powered| powered.name.to_string() == *node) else {
            return Ok(());
        };
        let log = node.logs(&format!("{}_{}_*", id.namespace, id.name)).await?;
        observer.note_log(id, lines(&log).skip(log.lines().count().saturating_sub(MOST_LOG_LINES)));
        store.write(format!("logs/{}.log", id.name), log.as_bytes())
    };
    try_join_all(pods.iter().map(keep)).await.map(drop)
}

async fn objects(cluster: &Cluster, store: &Store) -> Result<()> {
    let dns = Dns::find(&cluster.api).await?;
    let mut objects = [dns.pods().await?, dns.workloads().await?, cluster.api.list("nodes", None, "").await?].concat();
    objects.extend(dns.service().ok().cloned().into_iter().chain(dns.config().await.ok()));
    store.write_json("objects.json", &listed(objects))?;
    store.write_json("events.json", &listed(cluster.api.list("events", None, "").await?))
}

fn listed(mut objects: Vec<Value>) -> Value {
    for metadata in objects.iter_mut().filter_map(|object| object["metadata"].as_object_mut()) {
        metadata.remove("managedFields");
    }
    for file in objects
        .iter_mut()
        .filter_map(|object| object.get_mut("data")?.as_object_mut())
        .flat_map(|data| data.values_mut())
    {
        *file = redact_lines(file.as_str().unwrap_or_default()).into();
    }
    json!({"items": objects})
}
