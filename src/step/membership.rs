//! `removeNode` and `joinNode`, by kubeadm's own commands.

use std::time::Duration;

use anyhow::Result;

use super::{Done, Stage};
use crate::cluster::ObjectId;
use crate::dns::manifest;
use crate::host::{Poll, poll_until};
use crate::measure::probes;
use crate::model::{Answer, Expected, now};
use crate::scenario::step::OnNode;

pub async fn remove(stage: &mut Stage<'_>, args: &OnNode) -> Result<Done> {
    let node = stage.node(&args.node).await?;
    stage.note_off(node.name)?;
    node.run(&["kubeadm", "reset", "--force", "--skip-phases=preflight"]).await?;
    // containerd keeps a pod network that it has written, and the node will get another range when it joins.
    node.shell("rm -f /etc/cni/net.d/*; systemctl restart containerd", &[])?.run().await?;

    let begun = now();
    stage.cluster.api.delete(&ObjectId::new("node", "", &node.name.to_string()), false).await?;
    stage.change_truth(probes::node_name(node.name), begun, Expected::Exactly(Answer::NxDomain));
    // The garbage collector would wait 40 s before it removes the pods of a node that is gone.
    for pod in stage.cluster.api.list("pods", None, "").await? {
        if pod["spec"]["nodeName"] == node.name.to_string() {
            stage.cluster.api.delete(&ObjectId::of(&pod), true).await?;
        }
    }
    Ok(Done::Silently)
}

pub async fn join(stage: &mut Stage<'_>, args: &OnNode) -> Result<Done> {
    let node = stage.node(&args.node).await?;
    let begun = now();
    stage.note_on(node.name);
    node.run(&["kubeadm", "join", "--config", "/kind/kubeadm.conf", "--skip-phases=preflight"]).await?;
    stage.change_truth(probes::node_name(node.name), begun, Expected::records([node.address]));
    stage.cluster.route_pods(&stage.plan.cluster, std::slice::from_ref(node)).await?;

    let id = ObjectId::new("node", "", &node.name.to_string());
    let ready = async || Ok(Poll::when(manifest::is_ready(&stage.cluster.api.get(&id).await?), "it is not"));
    poll_until(format!("{} is ready", node.name), Duration::from_secs(120), ready).await?;
    Ok(Done::Silently)
}
