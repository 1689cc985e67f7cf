//! `signal`. It is sent from the node, since a container's first process ignores most signals from within.

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use super::contract::{Fault, Injected};
use crate::agent::node::ProcessState;
use crate::cluster::undo::{Process, Undo};
use crate::history::Effect;
use crate::model::shape::variant_name;
use crate::model::text;
use crate::scenario::step::{Signal, SignalName};
use crate::step::context::StepContext;

struct Signalled {
    processes: Vec<Process>,
    are_frozen: bool,
}

impl Fault for Signal {
    async fn inject(&self, context: &StepContext<'_>) -> Result<impl Injected + 'static> {
        let (cluster, processes) = (&context.cluster, processes(context, self).await?);
        let (are_frozen, signal) = (self.signal == SignalName::Stop, variant_name(&self.signal));
        if are_frozen {
            context.will_undo(Undo::Resume { processes: processes.clone() }).await?;
        }
        try_join_all(processes.iter().map(|process| process.signal(cluster, &signal))).await?;
        let (goal, wanted) =
            if are_frozen { ("has stopped", ProcessState::Frozen) } else { ("has ended", ProcessState::Gone) };
        try_join_all(processes.iter().map(|process| process.becomes(cluster, goal, |state| state == wanted))).await?;
        Ok(Signalled { processes, are_frozen })
    }
}

/// The nodes are asked side by side, since the time that this takes can lie within an outage.
async fn processes(context: &StepContext<'_>, args: &Signal) -> Result<Vec<Process>> {
    let of_pod = async |pod: &Pod| -> Result<Vec<Process>> {
        let (node, name) = (context.cluster.node_of(pod)?, pod.name_any());
        // As among nodes, "all" means those that are on.
        if args.count.is_none() && !node.is_powered() {
            return Ok(Vec::new());
        }
        // A static pod has another id on its node than its mirror in the API.
        let uid = pod.annotations().get("kubernetes.io/config.mirror").or(pod.metadata.uid.as_ref());
        let ids = node.processes()?.of_pod(uid.context("the pod has no uid")?).await?;
        ensure!(!ids.is_empty(), "no container of {name} is running");
        Ok(ids.into_iter().map(|id| Process { node: node.name.clone(), id, pod: name.clone() }).collect())
    };
    let pods = context.some_pods(&args.pods, None, args.count).await?;
    let processes: Vec<Process> = try_join_all(pods.iter().map(of_pod)).await?.into_iter().flatten().collect();
    ensure!(!processes.is_empty(), "none of the {} pods is on a node that has power", args.pods);
    Ok(processes)
}

impl Signalled {
    fn pods(&self) -> Vec<String> {
        self.processes.iter().map(|process| process.pod.clone()).collect()
    }
}

#[async_trait(?Send)]
impl Injected for Signalled {
    /// The cluster may replace a frozen container. That is its answer to the fault, and does not disprove it.
    async fn prove(&self, context: &StepContext<'_>) -> Result<String> {
        let pods = text::list(self.pods(), "and");
        if !self.are_frozen {
            return Ok(format!("the process ended in {pods}"));
        }
        let states = try_join_all(self.processes.iter().map(|process| process.state(&context.cluster))).await?;
        for (process, state) in self.processes.iter().zip(states) {
            ensure!(state != ProcessState::Running, "the process of {} is running", process.pod);
        }
        Ok(format!("the process is stopped in {pods}"))
    }

    fn effect(&self) -> Option<Effect> {
        let pods = self.pods();
        let nodes = self.processes.iter().map(|process| process.node.clone()).collect();
        Some(if self.are_frozen { Effect::Frozen { pods, nodes } } else { Effect::Killed { pods } })
    }
}
