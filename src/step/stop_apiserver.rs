//! `stopApiserver`.

use std::time::Duration;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use futures::future::try_join_all;
use serde_json::Value;

use super::{Fault, Stage};
use crate::cluster::{API_PORT, Node};
use crate::history::Effect;
use crate::host::{Poll, poll_until};
use crate::model::Role;
use crate::scenario::Pods;

const MANIFEST: &str = "/etc/kubernetes/manifests/kube-apiserver.yaml";
const PUT_ASIDE: &str = "/etc/dnsdrill/kube-apiserver.yaml";
const DEADLINE: Duration = Duration::from_secs(120);

pub struct Stopped {
    nodes: Vec<Node>,
    /// For the steps that can do without the API once they know their pods.
    pods: Vec<(Pods, Vec<Value>)>,
}

pub async fn inject(stage: &Stage<'_>) -> Result<Stopped> {
    let mut pods = Vec::new();
    for wanted in stage.plan.setup.iter().chain(&stage.plan.steps).filter_map(|step| step.action.pods_on_nodes()) {
        // What cannot be found now is an error only for a step that asks for it during the outage.
        pods.extend(stage.pods(wanted).await.ok().map(|found| (wanted.clone(), found)));
    }
    let stop = async |node: &Node| {
        node.run(&["mv", MANIFEST, PUT_ASIDE]).await?;
        // Left to kubelet, the server would go on serving its watches for as long as its grace period.
        poll_until(format!("the API server of {} has ended", node.name), DEADLINE, async || {
            let processes = node.processes("io.kubernetes.container.name", "kube-apiserver").await?;
            for process in &processes {
                node.run(&["kill", "-KILL", process]).await?;
            }
            Ok(Poll::when(processes.is_empty(), "it is running"))
        })
        .await
        .map(|()| node.clone())
    };
    Ok(Stopped { nodes: try_join_all(control_planes(stage).map(stop)).await?, pods })
}

fn control_planes<'a>(stage: &Stage<'a>) -> impl Iterator<Item = &'a Node> {
    stage.cluster.powered_nodes().filter(|node| node.name.role == Role::ControlPlane)
}

#[async_trait(?Send)]
impl Fault for Stopped {
    fn effect(&self) -> Option<Effect> {
        Some(Effect::ApiDown)
    }

    fn remembered(&self, pods: &Pods) -> Option<&[Value]> {
        self.pods.iter().find(|(known, _)| known == pods).map(|(_, found)| found.as_slice())
    }

    async fn prove(&self, stage: &Stage<'_>) -> Result<String> {
        for node in control_planes(stage) {
            ensure!(
                !node.reaches(node.address, API_PORT).await?,
                "the API server of {} accepts connections",
                node.name
            );
            ensure!(
                node.command(&["test", "-e", PUT_ASIDE])?.run().await.is_ok(),
                "{} will start its API server",
                node.name
            );
        }
        Ok("no API server accepts a connection".to_owned())
    }

    async fn undo(&self, stage: &mut Stage<'_>) -> Result<()> {
        try_join_all(self.nodes.iter().map(|node| node.run(&["mv", PUT_ASIDE, MANIFEST]))).await?;
        for node in &self.nodes {
            let listens =
                async || Ok(Poll::when(node.reaches(node.address, API_PORT).await?, "it accepts no connection"));
            poll_until(format!("the API server of {} is back", node.name), DEADLINE, listens).await?;
        }
        poll_until("the API answers", DEADLINE, async || {
            stage.cluster.api.list("nodes", None, "").await.map(|_| Poll::Ready(()))
        })
        .await
    }
}
