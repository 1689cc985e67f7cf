//! `drain`, through the eviction API, so that disruption budgets hold.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use async_trait::async_trait;
use futures::future::try_join_all;
use serde_json::{Value, json};

use super::{Fault, Stage};
use crate::cluster::{Api, ObjectId, Patch};
use crate::dns::manifest::{self, list_at};
use crate::host::{Poll, poll_until};
use crate::model::{Span, text};
use crate::scenario::step::Drain;

/// For the round of evictions that shows what still holds a pod back.
const LAST_ROUND: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Drained {
    nodes: Vec<ObjectId>,
    evicted: Vec<String>,
    protected: Vec<String>,
}

pub async fn inject(stage: &Stage<'_>, args: &Drain) -> Result<Drained> {
    let mut drained = Drained::default();
    for node in stage.nodes(&args.targets().map_err(anyhow::Error::msg)?).await? {
        drained.add(&stage.cluster.api, ObjectId::new("node", "", &node.name.to_string()), args).await?;
    }
    Ok(drained)
}

fn stays(pod: &Value) -> bool {
    let owners = list_at(pod, "metadata/ownerReferences");
    owners.iter().any(|owner| owner["kind"] == "DaemonSet" || owner["kind"] == "Node")
}

impl Drained {
    async fn add(&mut self, api: &Api, node: ObjectId, args: &Drain) -> Result<()> {
        api.patch(&node, Patch::Merge(json!({"spec": {"unschedulable": true}}))).await?;
        let mut leaving = api.list("pods", None, "").await?;
        leaving.retain(|pod| pod["spec"]["nodeName"] == node.name && !stays(pod));

        let (start, patience) = (Instant::now(), args.timeout.unwrap_or(Span::secs(120)).0);
        let deadline = if args.may_be_blocked { patience + LAST_ROUND } else { patience };
        let protected = poll_until(format!("{} is drained", node.name), deadline, async || {
            let mut remaining = api.list("pods", None, "").await?;
            remaining.retain(|pod| leaving.iter().any(|old| old["metadata"]["uid"] == pod["metadata"]["uid"]));
            let evict = async |pod: &Value| {
                let id = ObjectId::of(pod);
                anyhow::Ok((!api.evict(&id).await?).then_some(id.name))
            };
            let refused =
                try_join_all(remaining.iter().filter(|pod| !manifest::is_terminating(pod)).map(evict)).await?;
            let refused: Vec<String> = refused.into_iter().flatten().collect();
            Ok(if remaining.is_empty() || args.may_be_blocked && start.elapsed() >= patience {
                Poll::Ready(refused)
            } else if refused.is_empty() {
                Poll::Pending(format!("it still has {}", text::list(remaining.iter().map(manifest::name), "and")))
            } else {
                Poll::Pending(format!("a disruption budget protects {}", text::list(refused, "and")))
            })
        })
        .await?;
        let names = leaving.iter().map(|pod| manifest::name(pod).to_owned());
        self.evicted.extend(names.filter(|name| !protected.contains(name)));
        self.protected.extend(protected);
        self.nodes.push(node);
        Ok(())
    }
}

#[async_trait(?Send)]
impl Fault for Drained {
    async fn prove(&self, stage: &Stage<'_>) -> Result<String> {
        for node in &self.nodes {
            ensure!(
                stage.cluster.api.get(node).await?["spec"]["unschedulable"] == true,
                "{} is not cordoned",
                node.name
            );
        }
        let nodes: Vec<String> = self.nodes.iter().map(|node| node.name.clone()).collect();
        let parts =
            [("cordoned", &nodes), ("evicted", &self.evicted), ("kept by a disruption budget", &self.protected)];
        let said = parts.iter().filter(|(_, names)| !names.is_empty());
        Ok(said.map(|(fate, names)| format!("{fate}: {}", text::list(*names, "and"))).collect::<Vec<_>>().join("; "))
    }

    async fn undo(&self, stage: &mut Stage<'_>) -> Result<()> {
        for id in &self.nodes {
            let node = stage.cluster.api.patch(id, Patch::Merge(json!({"spec": {"unschedulable": null}}))).await?;
            ensure!(node["spec"]["unschedulable"] != true, "{} is still cordoned", id.name);
        }
        Ok(())
    }
}
