//! Keeps the logs that later steps search. kubelet removes a pod's log together with the pod, so each file gets a
//! second link on its node, through which it is still written and can still be read.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use k8s_openapi::api::core::v1::Pod;

use super::context::StepContext;
use crate::cluster::{PodState, pod_logs};
use crate::scenario::{Action, Pods};

const PAUSE: Duration = Duration::from_secs(1);

type ByUid = BTreeMap<Option<String>, Pod>;

pub struct KeptLogs<'a> {
    context: Option<&'a StepContext<'a>>,
    /// The pods whose logs the plan's steps search, each with all that it has stood for.
    seen: Vec<(&'a Pods, RefCell<ByUid>)>,
}

impl<'a> KeptLogs<'a> {
    pub(super) fn new(context: Option<&'a StepContext<'a>>) -> Self {
        let mut seen: Vec<(&Pods, _)> = Vec::new();
        for step in context.iter().flat_map(|context| context.plan.setup.iter().chain(&context.plan.steps)) {
            let searches = matches!(step.action, Action::Assert(_) | Action::WaitFor(_));
            if let Some(pods) = step.action.arguments().pods_on_nodes().filter(|_| searches)
                && seen.iter().all(|(known, _)| *known != pods)
            {
                seen.push((pods, RefCell::default()));
            }
        }
        Self { context, seen }
    }

    /// A fault may keep the API or a node from answering. The next look tries again.
    pub async fn look(&self) {
        let Some(context) = self.context else { return };
        for (pods, seen) in &self.seen {
            for pod in context.all_pods(pods).await.unwrap_or_default() {
                let uid = pod.metadata.uid.clone();
                let is_kept = seen.borrow().get(&uid).is_some_and(|known| containers(known).eq(containers(&pod)));
                if !is_kept && keep(context, &pod).await.is_ok() {
                    seen.borrow_mut().insert(uid, pod);
                }
            }
        }
    }

    pub async fn keep_looking<Never>(&self) -> Never {
        loop {
            tokio::time::sleep(PAUSE).await;
            self.look().await;
        }
    }

    /// Every pod that a name has stood for so far, whether or not it is still there.
    pub(super) fn pods(&self, pods: &Pods) -> Vec<Pod> {
        let seen = self.seen.iter().filter(|(known, _)| *known == pods);
        seen.flat_map(|(_, seen)| seen.borrow().values().cloned().collect::<Vec<_>>()).collect()
    }
}

async fn keep(context: &StepContext<'_>, pod: &Pod) -> Result<()> {
    pod_logs::keep(context.cluster.node_of(pod)?.shell()?, pod).await
}

/// Each start of a container has a file of its own.
fn containers(pod: &Pod) -> impl Iterator<Item = &Option<String>> {
    pod.containers().iter().map(|status| &status.container_id)
}
