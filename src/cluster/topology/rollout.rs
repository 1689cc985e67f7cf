//! Waits for a topology's workloads, and says why one does not come up.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use serde_json::Value;

use crate::cluster::{Cluster, ObjectId};
use crate::dns::manifest::{self, list_at, text_at};
use crate::host::{Poll, poll_until, tail};

pub(super) const DEADLINE: Duration = Duration::from_secs(180);
/// A pod may have been made just before its ConfigMap was brought up to date.
const KEY_PATIENCE: Duration = Duration::from_secs(15);
const NO_IMAGE: [&str; 4] = ["InvalidImageName", "ErrImageNeverPull", "ErrImagePull", "ImagePullBackOff"];

/// Gives up early on what no waiting mends. With a registry, a pull that failed may yet succeed.
pub(super) async fn wait(cluster: &Cluster, id: &ObjectId) -> Result<()> {
    let hopeless = if cluster.image.is_offline() { &NO_IMAGE[..] } else { &NO_IMAGE[..2] };
    let start = Instant::now();
    let outcome = poll_until(format!("{id} is rolled out"), DEADLINE, async || {
        let Poll::Pending(seen) = cluster.api.rollout(id).await? else { return Ok(Poll::Ready(Ok(()))) };
        let seen = warning(cluster, id).await?.map_or(seen.clone(), |warning| format!("{seen}; {warning}"));
        let is_hopeless = seen.contains("non-existent config key") && start.elapsed() > KEY_PATIENCE
            || hopeless.iter().any(|sign| seen.contains(sign)) && lacks_image(cluster, id).await?;
        Ok(if is_hopeless { Poll::Ready(Err(anyhow!("{id}: {seen}"))) } else { Poll::Pending(seen) })
    });
    let Err(error) = outcome.await.flatten() else { return Ok(()) };
    if NO_IMAGE.iter().any(|sign| error.to_string().contains(sign)) {
        return Err(anyhow!("{error}\n  help: name an image that the cluster can have with --image OLD=NEW"));
    }
    Err(anyhow!("{error}{}", log(cluster, id).await.unwrap_or_default()))
}

/// A pod tells of its failed pull until it tries again, though the node may have been given the image since.
async fn lacks_image(cluster: &Cluster, id: &ObjectId) -> Result<bool> {
    let Some(pod) = unready_pod(cluster, id).await? else { return Ok(false) };
    let present = cluster.node_of(&pod)?.run(&["ctr", "--namespace", "k8s.io", "images", "list", "--quiet"]).await?;
    let mut containers = ["spec/initContainers", "spec/containers"].into_iter().flat_map(|path| list_at(&pod, path));
    Ok(containers.any(|container| !present.lines().any(|name| name.ends_with(text_at(container, "image")))))
}

async fn unready_pod(cluster: &Cluster, id: &ObjectId) -> Result<Option<Value>> {
    let pods = cluster.api.pods_of(&cluster.api.get(id).await?).await?;
    Ok(pods.into_iter().find(|pod| !manifest::is_ready(pod) && !manifest::is_terminating(pod)))
}

/// What keeps a pod from being made or from getting its volumes. Its own status does not tell.
async fn warning(cluster: &Cluster, id: &ObjectId) -> Result<Option<String>> {
    let pod = unready_pod(cluster, id).await?;
    let is_about_it = |event: &Value| match (&pod, text_at(event, "reason")) {
        (Some(pod), "FailedMount") => event["involvedObject"]["uid"] == pod["metadata"]["uid"],
        (None, "FailedCreate") => text_at(event, "involvedObject/name").starts_with(&id.name),
        _ => false,
    };
    let events = cluster.api.list("events", Some(&id.namespace), "").await?;
    Ok(events.into_iter().rfind(is_about_it).map(|event| text_at(&event, "message").to_owned()))
}

async fn log(cluster: &Cluster, id: &ObjectId) -> Result<String> {
    let Some(pod) = unready_pod(cluster, id).await? else { return Ok(String::new()) };
    let log = cluster.node_of(&pod)?.pod_log(&pod).await?;
    let lines: Vec<&str> = log.lines().filter_map(|line| line.splitn(4, ' ').nth(3)).collect();
    Ok(tail(&lines[lines.len().saturating_sub(3)..].join("\n")))
}
