//! `stopApiserver`.

use anyhow::Result;
use async_trait::async_trait;
use futures::future::try_join_all;

use super::contract::{Fault, Injected};
use crate::cluster::Cluster;
use crate::cluster::undo::Undo;
use crate::history::Effect;
use crate::model::Role;
use crate::scenario::step::StopApiserver;
use crate::step::context::StepContext;

struct Stopped;

impl Fault for StopApiserver {
    async fn inject(&self, context: &StepContext<'_>) -> Result<impl Injected + 'static> {
        let (plan, mut known) = (context.plan, Vec::new());
        for wanted in plan.setup.iter().chain(&plan.steps).filter_map(|step| step.action.arguments().pods_on_nodes()) {
            // What cannot be found now is an error only for a step that asks for it during the outage.
            known.extend(context.pods(wanted).await.ok().map(|found| (wanted.clone(), found)));
        }
        context.last_known_pods.replace(known);

        let (control_plane, nodes) = (context.cluster.control_plane()?, control_planes(&context.cluster));
        context.will_undo(Undo::StartApiServers { nodes: nodes.clone() }).await?;
        try_join_all(nodes.iter().map(|node| control_plane.stop_api_server(node))).await?;
        Ok(Stopped)
    }
}

fn control_planes(cluster: &Cluster) -> Vec<String> {
    let nodes = cluster.powered_nodes().filter(|node| node.selector.role == Role::ControlPlane);
    nodes.map(|node| node.name.clone()).collect()
}

#[async_trait(?Send)]
impl Injected for Stopped {
    async fn prove(&self, context: &StepContext<'_>) -> Result<String> {
        for node in control_planes(&context.cluster) {
            context.cluster.control_plane()?.prove_api_server_stopped(&node).await?;
        }
        Ok("no API server accepts a connection".to_owned())
    }

    fn effect(&self) -> Option<Effect> {
        Some(Effect::ApiDown)
    }

    async fn await_healed(&self, context: &StepContext<'_>, _: bool) -> Result<()> {
        context.last_known_pods.take();
        Ok(())
    }
}
