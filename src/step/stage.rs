use std::num::NonZeroU16;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::run::Background;
use super::{Held, KeptLogs};
use crate::cluster::topology::{CoreDns, Dns};
use crate::cluster::{Api, Cluster, Node, ObjectId};
use crate::dns::manifest;
use crate::history::{History, PowerCut, Store};
use crate::measure::probes::{ProbeNamespace, SampleCollector, Truths};
use crate::model::{Expected, Micros, NodeSelector, TruthChange, now};
use crate::scenario::{Namespace, NodeRef, Nodes, ObjectRef, Plan, Pods};

/// All that steps act on, and what they have done so far.
pub struct Stage<'a> {
    pub plan: &'a Plan,
    pub cluster: &'a Cluster,
    pub history: &'a mut History,
    pub store: &'a Store,
    /// Is told when the history changes within a step.
    on_change: &'a dyn Fn(&History),
    pub live: SampleCollector,
    pub home: ProbeNamespace,
    pub truths: Truths,
    pub logs: Rc<KeptLogs<'a>>,
    pub(super) coredns: CoreDns,
    /// Events from before this are the cluster's own start.
    pub(super) opened: Micros,
    /// The start of the latest step that did something.
    pub(super) last_change: Micros,
    pub(super) steps_begun: usize,
    pub(super) held: Vec<Held>,
    pub(super) background: Vec<Background>,
}

/// With those that are being deleted.
pub(super) async fn find_pods(api: &Api, pods: &Pods) -> Result<Vec<Value>> {
    match pods {
        Pods::Dns => Dns::find(api).await?.pods().await,
        Pods::DnsCache => api.pods_of(&Dns::find(api).await?.cache().await?).await,
        Pods::Labelled(selector) => api.list("pods", None, selector).await,
    }
}

impl<'a> Stage<'a> {
    pub fn new(
        plan: &'a Plan,
        cluster: &'a Cluster,
        history: &'a mut History,
        (store, on_change): (&'a Store, &'a dyn Fn(&History)),
        (live, home, truths): (SampleCollector, ProbeNamespace, Truths),
        coredns: CoreDns,
    ) -> Self {
        Self {
            plan,
            cluster,
            history,
            store,
            on_change,
            live,
            home,
            truths,
            logs: Rc::new(KeptLogs::new(plan, cluster)),
            coredns,
            opened: now(),
            last_change: now(),
            steps_begun: 0,
            held: vec![],
            background: vec![],
        }
    }

    pub(super) fn note_history(&self) {
        (self.on_change)(self.history);
    }

    /// A name for something that the present step creates.
    pub(super) fn unique(&self, word: &str) -> String {
        format!("{word}-{}", self.steps_begun)
    }

    pub(super) async fn node(&self, node: &NodeRef) -> Result<&'a Node> {
        match node {
            NodeRef::Named(name) => self.cluster.node(*name),
            NodeRef::Hosting { hosting } => {
                let pods = self.pods(hosting).await?;
                let placed = pods.iter().find_map(|pod| self.cluster.node_of(pod).ok());
                placed.with_context(|| format!("no node hosts any of the {hosting} pods"))
            }
        }
    }

    /// `all` means those that are on.
    pub(super) async fn nodes(&self, nodes: &Nodes) -> Result<Vec<Node>> {
        if *nodes == Nodes::All {
            return Ok(self
                .cluster
                .nodes
                .iter()
                .filter(|node| self.history.is_on(&node.name.to_string()))
                .cloned()
                .collect());
        }
        let mut found: Vec<Node> = Vec::new();
        for node in nodes.listed() {
            let node = self.node(node).await?;
            found.extend(found.iter().all(|known| known.name != node.name).then(|| node.clone()));
        }
        Ok(found)
    }

    /// Those that are not being deleted, by namespace and name.
    pub(super) async fn pods(&self, pods: &Pods) -> Result<Vec<Value>> {
        let all = find_pods(&self.cluster.api, pods).await?;
        Ok(all.into_iter().filter(|pod| !manifest::is_terminating(pod)).collect())
    }

    /// The same for a step that reaches them on their nodes. While the API is stopped, no pod comes or goes.
    pub(super) async fn pods_on_nodes(&self, pods: &Pods) -> Result<Vec<Value>> {
        match self.held.iter().find_map(|held| held.fault.remembered(pods)) {
            Some(known) => Ok(known.to_vec()),
            None => self.pods(pods).await,
        }
    }

    /// The first `count` of them, or all. Too few are an error, since the step would silently do less than it says.
    pub(super) async fn some_pods(
        &self,
        pods: &Pods,
        namespace: Option<&Namespace>,
        count: Option<NonZeroU16>,
    ) -> Result<Vec<Value>> {
        let mut found = self.pods_on_nodes(pods).await?;
        found.retain(|pod| namespace.is_none_or(|namespace| pod["metadata"]["namespace"] == namespace.as_str()));
        let wanted = count.map_or(found.len().max(1), |count| count.get().into());
        ensure!(found.len() >= wanted, "the step needs {wanted} of the {pods} pods, and there are {}", found.len());
        found.truncate(wanted);
        Ok(found)
    }

    pub(super) async fn object(&self, object: &ObjectRef, namespace: &Namespace) -> Result<ObjectId> {
        let dns = async || Dns::find(&self.cluster.api).await;
        Ok(match object {
            ObjectRef::Named { kind, name } => ObjectId::new(kind, namespace.as_str(), name),
            ObjectRef::DnsWorkload => ObjectId::of(&dns().await?.workload().await?),
            ObjectRef::DnsConfig => ObjectId::of(&dns().await?.config().await?),
            ObjectRef::DnsService => ObjectId::of(dns().await?.service()?),
            ObjectRef::DnsCache => ObjectId::of(&dns().await?.cache().await?),
        })
    }

    /// Records that the right answer for a name changed at some moment between `begun` and now.
    pub(super) fn change_truth(&mut self, name: String, begun: Micros, to: Expected) {
        let change = TruthChange { begun, done: now(), to: to.clone() };
        for stream in self.history.streams.iter_mut().filter(|stream| stream.spec.name == name) {
            stream.truth.changes.push(change.clone());
        }
        self.truths.insert(name, to);
        self.live.track(&self.history.streams);
        self.note_history();
    }

    /// From now on the node's probes are not expected to run.
    pub(super) fn note_off(&mut self, node: NodeSelector) -> Result<()> {
        ensure!(self.history.is_on(&node.to_string()), "{node} is already off, or has left the cluster");
        self.history.power_cuts.push(PowerCut { node: node.to_string(), off: now(), on: None });
        self.note_history();
        Ok(())
    }

    pub(super) fn note_on(&mut self, node: NodeSelector) {
        for cut in self.history.power_cuts.iter_mut().filter(|cut| cut.node == node.to_string()) {
            cut.on.get_or_insert_with(now);
        }
        self.note_history();
    }
}
