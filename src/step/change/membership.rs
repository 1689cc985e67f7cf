//! `removeNode` and `joinNode`.

use anyhow::Result;
use k8s_openapi::api::core::v1::Pod;

use crate::cluster::undo::Undo;
use crate::cluster::{ObjectId, PodState};
use crate::measure::probes::node_name;
use crate::model::{Answer, Expected, now};
use crate::scenario::step::{JoinNode, RemoveNode};
use crate::step::context::{Done, StepContext};

pub async fn remove(context: &StepContext<'_>, args: &RemoveNode) -> Result<Done> {
    let (api, node) = (&context.cluster.api, &context.node(&args.node).await?.name);
    context.ensure_on(node)?;
    context.will_undo(Undo::Rejoin { node: node.clone() }).await?;
    context.note_off(node);
    context.cluster.control_plane()?.reset(node).await?;

    let begun = now();
    api.delete(&ObjectId::new("node", "", node), false).await?;
    context.change_truth(node_name(node), begun, Expected::Exactly(Answer::NxDomain));
    // The garbage collector would wait 40 s before it removes the pods of a node that is gone.
    for pod in api.of::<Pod>().list(None, "").await?.iter().filter(|pod| pod.node() == Some(node)) {
        api.delete(&ObjectId::of_typed(pod), true).await?;
    }
    Ok(Done::Silently)
}

pub async fn join(context: &StepContext<'_>, args: &JoinNode) -> Result<Done> {
    let (control_plane, node) = (context.cluster.control_plane()?, context.node(&args.node).await?);
    let begun = now();
    context.note_on(&node.name);
    control_plane.join(&node.name).await?;
    context.change_truth(node_name(&node.name), begun, Expected::records([node.address()?]));
    control_plane.await_joined(&node.name).await?;
    context.undo.discard(&Undo::Rejoin { node: node.name.clone() }).await?;
    Ok(Done::Silently)
}
