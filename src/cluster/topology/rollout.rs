//! Waits for a topology's workloads, and says why one does not come up.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use k8s_openapi::api::core::v1::{ContainerStatus, Event, Pod};
use serde_json::json;

use crate::cluster::api::{ObjectId, Patch, PodState};
use crate::cluster::handle::Cluster;
use crate::cluster::pod_logs;
use crate::host::{Poll, poll_until, tail};
use crate::model::{SECOND, now};

pub(super) const DEADLINE: Duration = Duration::from_secs(180);
/// A pod may have been made just before its ConfigMap was brought up to date.
const KEY_PATIENCE: Duration = Duration::from_secs(15);
/// The second in which a pod was last changed, to have kubelet ask whether it is ready.
const PROMPTED: &str = "dnsdrill.io/awaited-at";
const NO_IMAGE: [&str; 4] = ["InvalidImageName", "ErrImageNeverPull", "ErrImagePull", "ImagePullBackOff"];

/// Gives up early on what no waiting mends. With a registry, a pull that failed may yet succeed.
pub(super) async fn wait(cluster: &Cluster, id: &ObjectId, can_pull: bool) -> Result<()> {
    let hopeless = if can_pull { &NO_IMAGE[..2] } else { &NO_IMAGE[..] };
    let start = Instant::now();
    let outcome = poll_until(format!("{id} is rolled out"), DEADLINE, async || {
        let Poll::Pending(seen) = cluster.api.rollout(id).await? else { return Ok(Poll::Ready(Ok(()))) };
        prompt_readiness_probes(cluster, id).await.ok();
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

/// kubelet asks a pod that is not ready every 10 s by default, and also at once when the pod changes.
async fn prompt_readiness_probes(cluster: &Cluster, id: &ObjectId) -> Result<()> {
    let runs = |container: &ContainerStatus| container.state.as_ref().is_some_and(|state| state.running.is_some());
    let pods = cluster.api.pods_of(&cluster.api.get(id).await?).await?;
    for pod in pods.iter().filter(|pod| !pod.is_ready() && pod.containers().iter().any(runs)) {
        let patch = json!({"metadata": {"annotations": {PROMPTED: (now() / SECOND).to_string()}}});
        cluster.api.patch(&ObjectId::of_typed(pod), Patch::Merge(patch)).await?;
    }
    Ok(())
}

/// A pod tells of its failed pull until it tries again, though the node may have been given the image since.
async fn lacks_image(cluster: &Cluster, id: &ObjectId) -> Result<bool> {
    let Some(pod) = unready_pod(cluster, id).await? else { return Ok(false) };
    let node = cluster.node_of(&pod)?.shell()?;
    let present = node.run(&["ctr", "--namespace", "k8s.io", "images", "list", "--quiet"]).await?;
    let containers = pod.spec.iter().flat_map(|spec| spec.init_containers.iter().flatten().chain(&spec.containers));
    let mut images = containers.filter_map(|container| container.image.as_deref());
    Ok(images.any(|image| !present.lines().any(|name| name.ends_with(image))))
}

async fn unready_pod(cluster: &Cluster, id: &ObjectId) -> Result<Option<Pod>> {
    let pods = cluster.api.pods_of(&cluster.api.get(id).await?).await?;
    Ok(pods.into_iter().find(|pod| !pod.is_ready() && !pod.is_terminating()))
}

/// What keeps a pod from being made or from getting its volumes. Its own status does not tell.
async fn warning(cluster: &Cluster, id: &ObjectId) -> Result<Option<String>> {
    let pod = unready_pod(cluster, id).await?;
    let is_about_it = |event: &Event| match (&pod, event.reason.as_deref()) {
        (Some(pod), Some("FailedMount")) => event.involved_object.uid == pod.metadata.uid,
        (None, Some("FailedCreate")) => event.involved_object.name.as_ref().is_some_and(|it| it.starts_with(&id.name)),
        _ => false,
    };
    let events = cluster.api.of().list(Some(&id.namespace), "").await?;
    Ok(events.into_iter().rfind(is_about_it).and_then(|event| event.message))
}

async fn log(cluster: &Cluster, id: &ObjectId) -> Result<String> {
    let Some(pod) = unready_pod(cluster, id).await? else { return Ok(String::new()) };
    let log = pod_logs::of(cluster.node_of(&pod)?.shell()?, &[&pod]).await?.concat();
    let lines: Vec<&str> = pod_logs::lines(&log).map(|(_, text)| text).collect();
    Ok(tail(&lines[lines.len().saturating_sub(3)..].join("\n")))
}
