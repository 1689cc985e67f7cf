use std::fmt;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use k8s_openapi::api::core::v1;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::object;
use crate::agent::upstream::Behaviour;
use crate::cluster::api::{Api, NodeState, ObjectId, Patch};
use crate::cluster::capabilities::ProcessState;
use crate::cluster::handle::Cluster;
use crate::host::{Poll, poll_until};
use crate::model::text;

const DEADLINE: Duration = Duration::from_secs(120);

/// One thing to put back. What it undoes may have happened in part, or not at all, and it may be applied twice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Undo {
    PowerOn {
        node: String,
    },
    RemoveRules {
        name: String,
        nodes: Vec<String>,
    },
    Resume {
        processes: Vec<Process>,
    },
    /// Without content, there was no such file.
    RestoreFile {
        node: String,
        path: String,
        content: Option<Vec<u8>>,
    },
    StartApiServers {
        nodes: Vec<String>,
    },
    RestoreUpstream,
    Uncordon {
        node: String,
    },
    /// Without `before`, there was no such object.
    RestoreObject {
        id: ObjectId,
        before: Option<Value>,
    },
    Rejoin {
        node: String,
    },
}

/// That of a container, as its node numbers it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Process {
    pub node: String,
    pub id: String,
    pub pod: String,
}

impl Process {
    pub async fn signal(&self, cluster: &Cluster, signal: &str) -> Result<()> {
        cluster.node(&self.node)?.shell()?.run(&["kill", "-s", signal, &self.id]).await.map(drop)
    }

    /// A process whose node has no power is gone.
    pub async fn state(&self, cluster: &Cluster) -> Result<ProcessState> {
        let node = cluster.node(&self.node)?;
        if node.is_powered() { node.shell()?.process_state(&self.id).await } else { Ok(ProcessState::Gone) }
    }

    pub async fn becomes(&self, cluster: &Cluster, goal: &str, wanted: impl Fn(ProcessState) -> bool) -> Result<()> {
        let check = async || {
            let state = self.state(cluster).await?;
            Ok(Poll::when(wanted(state), format!("it is {state:?}").to_lowercase()))
        };
        poll_until(format!("the process of {} {goal}", self.pod), Duration::from_secs(60), check).await
    }
}

impl Undo {
    /// What brings an object back to how it is now, or removes it if there is none.
    pub async fn of_object(api: &Api, id: &ObjectId) -> Result<Self> {
        Ok(Undo::RestoreObject { id: id.clone(), before: api.find(id).await?.map(object::as_written) })
    }

    /// Puts it back, and shows that it is.
    pub(super) async fn apply(&self, cluster: &Cluster) -> Result<()> {
        let api = &cluster.api;
        match self {
            Undo::PowerOn { node } => {
                let power = cluster.node(node)?.power()?;
                if power.is_on() { Ok(()) } else { power.on().await }
            }
            Undo::RemoveRules { name, nodes } => {
                try_join_all(nodes.iter().map(|node| remove_rules(cluster, node, name))).await.map(drop)
            }
            Undo::Resume { processes } => {
                try_join_all(processes.iter().map(|process| resume(cluster, process))).await.map(drop)
            }
            Undo::RestoreFile { node, path, content } => {
                let shell = cluster.node(node)?.shell()?;
                shell.write_file(path, content.as_deref()).await?;
                ensure!(shell.read_file(path).await? == *content, "{path} on {node} is not as it was");
                Ok(())
            }
            Undo::StartApiServers { nodes } => {
                let control_plane = cluster.control_plane()?;
                try_join_all(nodes.iter().map(|node| control_plane.start_api_server(node))).await?;
                let answers = async || api.of::<v1::Node>().list(None, "").await.map(|_| Poll::Ready(()));
                poll_until("the API answers", DEADLINE, answers).await
            }
            Undo::RestoreUpstream => cluster.upstream()?.behave(Behaviour::Answer).await,
            Undo::Uncordon { node } => uncordon(api, node).await,
            Undo::RestoreObject { id, before } => object::restore(api, id, before.as_ref()).await,
            Undo::Rejoin { node } => {
                // It may have left, or come back, only half.
                let control_plane = cluster.control_plane()?;
                control_plane.reset(node).await?;
                api.delete(&ObjectId::new("node", "", node), false).await?;
                control_plane.join(node).await?;
                control_plane.await_joined(node).await
            }
        }
    }
}

async fn remove_rules(cluster: &Cluster, node: &str, name: &str) -> Result<()> {
    let node = cluster.node(node)?;
    let firewall = node.firewall()?;
    firewall.set_rules(name, &[]).await?;
    ensure!(!node.is_powered() || firewall.matched_packets(name).await?.is_none(), "{} still has the rules", node.name);
    Ok(())
}

async fn resume(cluster: &Cluster, process: &Process) -> Result<()> {
    if process.state(cluster).await? != ProcessState::Frozen {
        return Ok(());
    }
    process.signal(cluster, "CONT").await?;
    process.becomes(cluster, "goes on", |state| state != ProcessState::Frozen).await
}

async fn uncordon(api: &Api, node: &str) -> Result<()> {
    let id = ObjectId::new("node", "", node);
    if api.find(&id).await?.is_some() {
        let patched = api.patch(&id, Patch::Merge(json!({"spec": {"unschedulable": null}}))).await?;
        ensure!(!serde_json::from_value::<v1::Node>(patched)?.is_cordoned(), "{node} is still cordoned");
    }
    Ok(())
}

impl fmt::Display for Undo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Undo::PowerOn { node } => write!(f, "power on {node}"),
            Undo::RemoveRules { name, nodes } => write!(f, "remove the rules {name} on {}", text::list(nodes, "and")),
            Undo::Resume { processes } => write!(f, "resume {}", text::list(processes.iter().map(|it| &it.pod), "and")),
            Undo::RestoreFile { node, path, .. } => write!(f, "restore {path} on {node}"),
            Undo::StartApiServers { nodes } => write!(f, "start the API server of {}", text::list(nodes, "and")),
            Undo::RestoreUpstream => f.write_str("have the upstream resolver answer"),
            Undo::Uncordon { node } => write!(f, "uncordon {node}"),
            Undo::RestoreObject { id, before: Some(_) } => write!(f, "restore {id}"),
            Undo::RestoreObject { id, before: None } => write!(f, "delete {id}"),
            Undo::Rejoin { node } => write!(f, "join {node} again"),
        }
    }
}
