//! Logs, events and objects, for whoever asks why. No verdict rests on them, so what cannot be had is only noted.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::try_join_all;
use serde_json::{Value, json};

use super::recorder::Recorder;
use super::redaction;
use crate::cluster::{Cluster, Dns, Node, ObjectId, PodState, pod_logs};
use crate::history::{Store, Stream};
use crate::model::Role;
use crate::model::secret::redact_keys;

/// The API may be what the scenario broke.
const DEADLINE: Duration = Duration::from_secs(15);
/// Of each pod, for the diagnosis.
const MOST_LOG_LINES: usize = 4000;

/// Without a shell on the nodes, only the logs of the DNS pods are read, through the API.
pub async fn collect(cluster: &Cluster, recorder: &Recorder) -> Result<()> {
    if cluster.nodes.iter().any(|node| node.shell.is_none()) {
        recorder.observer.read_logs().await;
        return Ok(());
    }
    let (store, streams) = (recorder.store()?, recorder.history().streams.clone());
    let gather = async {
        let (hubs, probes, dns, objects) = tokio::join!(
            hub_logs(cluster, store),
            probe_logs(cluster, &streams, store),
            dns_logs(cluster, recorder),
            objects(cluster, store)
        );
        hubs.and(probes).and(dns).and(objects)
    };
    if let Err(error) = tokio::time::timeout(DEADLINE, gather).await.context("the cluster was too slow").flatten() {
        keep_log(store, Store::INCOMPLETE, &format!("Not all evidence could be collected: {error:#}\n")).ok();
    }
    last_words(&streams, store).into_iter().for_each(|note| recorder.note(note));
    Ok(())
}

fn keep_log(store: &Store, file: &str, log: &str) -> Result<()> {
    store.write(file, redact_keys(log).as_bytes())
}

async fn hub_logs(cluster: &Cluster, store: &Store) -> Result<()> {
    for node in cluster.powered_nodes().filter(|node| node.selector.role == Role::Edge) {
        // kind's own node image has a new machine id, and so a new journal, at each boot.
        let journal = ["journalctl", "--unit=dnsdrill-hub", "--output=short-iso-precise", "--no-hostname", "--merge"];
        keep_log(store, &format!("logs/hub-{}.log", node.name), &node.shell()?.run(&journal).await?)?;
    }
    Ok(())
}

fn probe_log(stream: &Stream) -> String {
    format!("logs/probe-{}-{}.log", stream.probe, stream.node)
}

/// A sentence for each probe whose collected log says why it ended.
fn last_words(streams: &[Stream], store: &Store) -> BTreeSet<String> {
    let said = |stream: &Stream| {
        let log = std::fs::read_to_string(store.path(probe_log(stream))).ok()?;
        Some(format!("The probe {} on {} said: {}", stream.probe, stream.node, log.lines().last()?))
    };
    streams.iter().filter_map(said).collect()
}

/// A probe says nothing but why it ends, so one look at a node is usually enough.
async fn probe_logs(cluster: &Cluster, streams: &[Stream], store: &Store) -> Result<()> {
    let keep = async |node: &Node| {
        if pod_logs::matching(node.shell()?, "*_probe-*").await?.is_empty() {
            return Ok(());
        }
        let own = streams.iter().filter(|stream| stream.node == node.name);
        for (file, probe) in own.map(|stream| (probe_log(stream), &stream.probe)).collect::<BTreeMap<_, _>>() {
            let log = pod_logs::matching(node.shell()?, &format!("*_probe-{probe}-?????_*")).await?;
            let texts: String = pod_logs::lines(&log).map(|(_, text)| format!("{text}\n")).collect();
            keep_log(store, &file, &texts)?;
        }
        Ok(())
    };
    try_join_all(cluster.powered_nodes().map(keep)).await.map(drop)
}

/// From the nodes, so that it needs no API, unless the run broke off before the observer knew the pods.
async fn dns_logs(cluster: &Cluster, recorder: &Recorder) -> Result<()> {
    let observer = &recorder.observer;
    let mut pods: Vec<(ObjectId, String)> = observer.dns_pods().into_iter().map(|(id, pod)| (id, pod.node)).collect();
    if observer.journal().opened == 0 {
        let listed = Dns::find(&cluster.api).await?.pods().await?;
        pods = listed.iter().filter_map(|pod| Some((ObjectId::of_typed(pod), pod.node()?.to_owned()))).collect();
    }
    let keep = async |(id, node): &(ObjectId, String)| {
        let Some(node) = cluster.powered_nodes().find(|powered| powered.name == *node) else { return Ok(()) };
        let log = pod_logs::matching(node.shell()?, &format!("{}_{}_*", id.namespace, id.name)).await?;
        observer.note_log(id, pod_logs::lines(&log).skip(log.lines().count().saturating_sub(MOST_LOG_LINES)));
        keep_log(recorder.store()?, &format!("logs/{}.log", id.name), &log)
    };
    try_join_all(pods.iter().map(keep)).await.map(drop)
}

async fn objects(cluster: &Cluster, store: &Store) -> Result<()> {
    let dns = Dns::find(&cluster.api).await?;
    let pods = dns.pods().await?.iter().map(serde_json::to_value).collect::<Result<_, _>>()?;
    let mut objects = [pods, dns.workloads().await?, cluster.api.list("nodes", None, "").await?].concat();
    objects.extend(dns.service().ok().map(serde_json::to_value).transpose()?);
    objects.extend(dns.config().await.ok());
    store.write_json("objects.json", &listed(objects))?;
    store.write_json("events.json", &listed(cluster.api.list("events", None, "").await?))
}

fn listed(mut objects: Vec<Value>) -> Value {
    for metadata in objects.iter_mut().filter_map(|object| object["metadata"].as_object_mut()) {
        metadata.remove("managedFields");
    }
    objects.iter_mut().for_each(redaction::object);
    json!({"items": objects})
}
