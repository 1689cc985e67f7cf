//! Keeps the logs that later steps search. kubelet removes a pod's log together with the pod, so each file gets a
//! second link on its node, through which it is still written and can still be read.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use crate::cluster::Cluster;
use crate::dns::manifest::{list_at, text_at};
use crate::scenario::step::Claim;
use crate::scenario::{Action, Plan, Pods};

const PAUSE: Duration = Duration::from_secs(1);

pub struct KeptLogs<'a> {
    cluster: &'a Cluster,
    /// The pods that the plan's `log` checks name, each with all that it has stood for, by their uids.
    seen: Vec<(&'a Pods, RefCell<BTreeMap<String, Value>>)>,
}

impl<'a> KeptLogs<'a> {
    pub fn new(plan: &'a Plan, cluster: &'a Cluster) -> Self {
        let mut seen: Vec<(&Pods, _)> = Vec::new();
        for step in plan.setup.iter().chain(&plan.steps) {
            let claim = match &step.action {
                Action::Assert(args) => args.claim().ok(),
                Action::WaitFor(args) => args.condition().ok(),
                _ => None,
            };
            if let Some(Claim::Logged(_, pods)) = claim
                && seen.iter().all(|(known, _)| *known != pods)
            {
                seen.push((pods, RefCell::default()));
            }
        }
        Self { cluster, seen }
    }

    /// Does some work, and keeps the logs of the pods that there are before it and during it.
    pub async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        self.look().await;
        let keep_looking = async {
            loop {
                tokio::time::sleep(PAUSE).await;
                self.look().await;
            }
        };
        tokio::select! {
            done = work => done,
            never = keep_looking => never,
        }
    }

    /// Every pod that a name has stood for so far, whether or not it is still there.
    pub(super) fn pods(&self, pods: &Pods) -> Vec<Value> {
        let seen = self.seen.iter().filter(|(known, _)| *known == pods);
        seen.flat_map(|(_, seen)| seen.borrow().values().cloned().collect::<Vec<_>>()).collect()
    }

    /// A fault may keep the API or a node from answering. The next look tries again.
    async fn look(&self) {
        for (pods, seen) in &self.seen {
            for pod in super::stage::find_pods(&self.cluster.api, pods).await.unwrap_or_default() {
                let uid = text_at(&pod, "metadata/uid").to_owned();
                let is_kept = seen.borrow().get(&uid).is_some_and(|known| containers(known) == containers(&pod));
                if !is_kept && self.keep(&pod).await.is_ok() {
                    seen.borrow_mut().insert(uid, pod);
                }
            }
        }
    }

    async fn keep(&self, pod: &Value) -> Result<()> {
        self.cluster.node_of(pod)?.keep_log(pod).await
    }
}

/// Each start of a container has a file of its own.
fn containers(pod: &Value) -> Vec<&str> {
    list_at(pod, "status/containerStatuses").iter().map(|status| text_at(status, "containerID")).collect()
}
