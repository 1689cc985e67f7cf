//! The probes of a drill in an existing cluster. They stay on the nodes that are chosen at the start, and report
//! through the API.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use async_trait::async_trait;
use futures::future::try_join_all;
use kube::ResourceExt;

use super::collector::SampleCollector;
use super::namespace::ProbeNamespace;
use super::pod_follower::PodFollower;
use super::pods::{Group, Placement};
use super::prober::Prober;
use super::witnesses::Way;
use super::{admission, alarm};
use crate::cluster::{Cluster, NodeState, in_sample_order};
use crate::history::Stream;
use crate::host::{Poll, poll_until};
use crate::measure::evidence;
use crate::measure::recorder::Recorder;
use crate::model::{SECOND, Span, text};
use crate::scenario::{Asker, Nodes, Plan, Probe};

const SENTINEL_DEADLINE: Duration = Duration::from_secs(120);

pub struct DrillProbes<'a> {
    plan: &'a Plan,
    cluster: Cluster,
    namespace: Rc<ProbeNamespace>,
    recorder: Recorder,
    collector: SampleCollector,
    /// Those of `--nodes`, which a sample prefers.
    named: Vec<String>,
    abort_after: Span,
    /// The nodes of each of the plan's probes.
    placed: RefCell<Vec<Vec<String>>>,
    follower: RefCell<Option<Rc<PodFollower>>>,
}

impl<'a> DrillProbes<'a> {
    pub fn new(
        plan: &'a Plan,
        cluster: &Cluster,
        namespace: &Rc<ProbeNamespace>,
        collector: &SampleCollector,
        named: &[String],
        abort_after: Span,
    ) -> Self {
        Self {
            plan,
            cluster: cluster.clone(),
            namespace: namespace.clone(),
            recorder: collector.recorder(),
            collector: collector.clone(),
            named: named.to_vec(),
            abort_after,
            placed: RefCell::default(),
            follower: Some(PodFollower::start(namespace, Vec::new(), collector)).into(),
        }
    }

    async fn streams(&self, probe: &Probe) -> Result<Vec<Stream>> {
        self.namespace.streams(probe, &Vec::from_iter(self.cluster.nodes.iter().map(|node| node.name.as_str()))).await
    }

    /// The nodes that may ask, and those of them that `all` stands for.
    async fn askers(&self, sentinel: &Stream, singled_out: &BTreeSet<String>) -> Result<(Vec<String>, Vec<String>)> {
        let listed = self.namespace.nodes.nodes(&self.cluster.api).await?;
        let ready =
            in_sample_order(listed.iter().filter(|node| node.is_ready())).into_iter().map(ResourceExt::name_any);
        let mut able: Vec<String> = ready.filter(|node| self.cluster.node(node).is_ok()).collect();
        able.sort_by_key(|node| (!singled_out.contains(node), !self.named.contains(node)));
        ensure!(!able.is_empty(), "no node is ready to probe from");

        let mut streams = vec![sentinel.clone()];
        for probe in self.plan.probes.iter().filter(|probe| probe.nodes == Nodes::All) {
            streams.extend(self.streams(probe).await?);
        }
        let replicas = self.namespace.dns().await?.pods().await?.len();
        let size = if self.namespace.nodes.every_node { able.len() } else { admission::most_nodes(&streams, replicas) };
        let mut sample: Vec<String> = able.iter().take(size).cloned().collect();
        sample.sort();
        if sample.len() < self.cluster.nodes.len() {
            let (names, count) = (text::list(&sample, "and"), self.cluster.nodes.len());
            self.recorder.note(format!(
                "Of {count} nodes, `all` probes from {names}. A loss on another node alone is not seen."
            ));
        }
        Ok((able, sample))
    }

    /// A managed cluster has no `control-plane-1`, and a small one no `worker-2`.
    fn place(&self, probe: &Probe, able: &[String], sample: &[String]) -> Vec<String> {
        if probe.nodes == Nodes::All {
            return sample.to_vec();
        }
        let mut nodes = Vec::new();
        for selector in probe.nodes.listed().iter().filter_map(|node| node.selector()) {
            let own = self.cluster.select(selector).ok().map(|node| &node.name).filter(|name| able.contains(name));
            if own.is_none() {
                self.recorder
                    .note(format!("Probe {} asks from {}, since it cannot from {selector}.", probe.name, able[0]));
            }
            nodes.push(own.unwrap_or(&able[0]).clone());
        }
        nodes.sort();
        nodes.dedup();
        nodes
    }

    /// A pod that cannot come up ends the wait.
    async fn while_hopeful<T>(&self, wait: impl Future<Output = Result<T>>) -> Result<T> {
        let Some(follower) = self.follower.borrow().clone() else { return wait.await };
        tokio::select! {
            outcome = wait => outcome,
            why = follower.sees_hopeless_pod() => Err(anyhow!("{why}\n  help: --exclude-node leaves a node out")),
        }
    }
}

#[async_trait(?Send)]
impl Prober for DrillProbes<'_> {
    /// The sentinel guards the setup, and the nodes and names that the plan's own probes leave out.
    async fn stand_guard(&self, singled_out: &BTreeSet<String>) -> Result<()> {
        self.recorder.progress.begin("starting a probe that guards the setup");
        let mut sentinel = self.streams(&Probe::sentinel()).await?.remove(0);
        // The keys and the groups of a plan's probes have more to their names.
        sentinel.spec.key.clone_from(&sentinel.probe);
        let (able, sample) = self.askers(&sentinel, singled_out).await?;
        self.placed.replace(self.plan.probes.iter().map(|probe| self.place(probe, &able, &sample)).collect());

        let streams: Vec<Stream> = sample.iter().map(|node| sentinel.on(node)).collect();
        self.collector.track_sentinels(streams.clone());
        let group = Group { name: sentinel.probe, asker: Asker::default(), streams: vec![sentinel.spec] };
        self.namespace.deploy_within_policies(&group, Placement::On(&sample)).await?;
        let is_unwell = |it: &&Stream| self.collector.health(&it.node, &it.spec.key).good_for(0) < SECOND / 2;
        self.while_hopeful(poll_until("DNS answers before the drill", SENTINEL_DEADLINE, async || {
            Ok(streams.iter().find(is_unwell).map_or(Poll::Ready(()), |it| Poll::Pending(self.collector.describe(it))))
        }))
        .await
    }

    async fn raises_alarm(&self) -> String {
        alarm::keep_watch(&self.collector, self.abort_after).await
    }

    async fn start(&self) -> Result<()> {
        let dns = self.namespace.dns().await?;
        self.recorder.observer.start(&self.cluster.api, &dns).await?;
        self.recorder.progress.begin("starting the probes");
        let (places, replicas, mut streams) = (self.placed.take(), dns.pods().await?.len(), Vec::new());
        for probe in &self.plan.probes {
            streams.extend(self.streams(probe).await?);
        }
        let nodes = places.iter().map(Vec::len).max().unwrap_or(0);
        if self.namespace.nodes.every_node {
            self.recorder.note(admission::limit_rate(&mut streams, &self.plan.slo, nodes, replicas)?);
        }
        let way = Way::find(self.plan, &self.cluster, &self.namespace).await?;
        let witnesses = way.witnesses(&self.plan.probes, &streams, nodes, replicas);
        let (mut groups, mut placed) = (Vec::new(), Vec::new());
        for (probe, nodes) in self.plan.probes.iter().zip(&places) {
            let own = || streams.iter().filter(|stream| stream.probe == probe.name);
            placed.extend(nodes.iter().flat_map(|node| own().map(move |stream| stream.on(node))));
            groups.push((Group::of(probe, &streams, &witnesses), Placement::On(nodes)));
        }
        admission::admit(&self.cluster, &placed, replicas, &self.recorder).await?;
        self.collector.track(&placed);
        self.recorder.amend(|history| (history.streams, history.witnesses) = (placed, witnesses));
        try_join_all(groups.iter().map(|(group, nodes)| self.namespace.deploy_within_policies(group, *nodes))).await?;
        let start = self.while_hopeful(self.collector.await_baseline()).await?;
        self.recorder.amend(|history| history.start = start);
        Ok(())
    }

    async fn await_last_samples(&self, _: bool) {
        self.collector.await_last_samples(Duration::from_secs(10)).await;
    }

    async fn collect(&self) -> Result<()> {
        self.recorder.progress.begin("collecting samples and logs");
        self.follower.take().inspect(|follower| follower.conclude());
        evidence::collect(&self.cluster, &self.recorder).await
    }
}
