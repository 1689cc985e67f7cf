//! Probes in pods on the nodes of a cluster.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;

use super::admission;
use super::collector::{Follower, SampleCollector};
use super::namespace::{ProbeNamespace, SAMPLES_DIR, Storage};
use super::pod_follower::{self, PodFollower};
use super::pods::{Group, Placement};
use super::prober::Prober;
use crate::cluster::{Cluster, Shell};
use crate::history::{Clock, EveryNode, Stream};
use crate::host::{Pipes, machine};
use crate::measure::evidence;
use crate::measure::recorder::Recorder;
use crate::model::Micros;
use crate::scenario::{Nodes, Plan, Probe};

/// Which nodes get probes, and how their samples come.
#[derive(Clone)]
pub enum Reach {
    /// Those that each probe selects. Samples come through the nodes' shells, since a step may break the API.
    Selected,
    /// Every node that there is or will be, but for these. Samples come through the API.
    EveryNode { excluded: Vec<String> },
}

pub struct Fleet<'a> {
    plan: &'a Plan,
    cluster: Cluster,
    namespace: Rc<ProbeNamespace>,
    reach: Reach,
    recorder: Recorder,
    collector: SampleCollector,
    of_nodes: RefCell<Vec<Follower>>,
    of_pods: RefCell<Option<Rc<PodFollower>>>,
}

impl<'a> Fleet<'a> {
    pub fn new(
        plan: &'a Plan,
        cluster: &Cluster,
        namespace: &Rc<ProbeNamespace>,
        reach: Reach,
        collector: &SampleCollector,
    ) -> Self {
        Self {
            plan,
            cluster: cluster.clone(),
            namespace: namespace.clone(),
            reach,
            recorder: collector.recorder(),
            collector: collector.clone(),
            of_nodes: RefCell::default(),
            of_pods: RefCell::default(),
        }
    }

    /// Reads the clock of each node that has a shell, and takes in its samples from now on: the setup may send some.
    pub async fn follow_nodes(&self) -> Result<()> {
        for node in &self.cluster.nodes {
            let Some(shell) = node.shell.clone() else { continue };
            self.collector.set_clock(&node.name, clock(&*shell).await?);
            let ship = async move || Pipes::of(shell.dnsdrill(&["agent", "ship", SAMPLES_DIR])?.spawn()?);
            self.of_nodes.borrow_mut().push(self.collector.follow(node.name.clone(), ship));
        }
        Ok(())
    }

    /// The names of the nodes on which a probe is to start.
    fn nodes_of(&self, probe: &Probe) -> Result<Vec<String>> {
        if let Reach::EveryNode { excluded } = &self.reach {
            return Ok(pod_follower::members(&self.recorder, excluded).into_keys().collect());
        }
        let selected: Vec<_> = probe.nodes.listed().iter().filter_map(|node| node.selector()).collect();
        selected.iter().try_for_each(|selector| self.cluster.select(*selector).map(drop))?;
        let nodes =
            self.cluster.nodes.iter().filter(|node| probe.nodes == Nodes::All || selected.contains(&node.selector));
        Ok(nodes.map(|node| node.name.clone()).collect())
    }

    /// Each probe's streams, on no node yet.
    async fn streams(&self, replicas: usize) -> Result<Vec<Stream>> {
        let names: Vec<&str> = self.cluster.nodes.iter().map(|node| node.name.as_str()).collect();
        let mut streams = Vec::new();
        for probe in &self.plan.probes {
            streams.extend(self.namespace.streams(probe, &names).await?);
        }
        if let (Reach::EveryNode { .. }, Some(probe)) = (&self.reach, self.plan.probes.first()) {
            self.tell(admission::limit_rate(&mut streams, &self.plan.slo, self.nodes_of(probe)?.len(), replicas)?);
        }
        Ok(streams)
    }

    /// The same on their nodes.
    fn place(&self, streams: &[Stream]) -> Result<Vec<Stream>> {
        let mut placed = Vec::new();
        for probe in &self.plan.probes {
            for node in self.nodes_of(probe)? {
                placed
                    .extend(streams.iter().filter(|stream| stream.probe == probe.name).map(|stream| stream.on(&node)));
            }
        }
        Ok(placed)
    }

    async fn deploy(&self, streams: &[Stream]) -> Result<()> {
        let chosen = self.namespace.storage.borrow().clone();
        for probe in &self.plan.probes {
            let own = streams.iter().filter(|stream| stream.probe == probe.name);
            let (specs, names) = (own.map(|stream| stream.spec.clone()).collect::<Vec<_>>(), self.nodes_of(probe)?);
            let nodes = match &self.reach {
                Reach::Selected => Placement::On(&names),
                Reach::EveryNode { excluded } => Placement::AllBut(excluded),
            };
            let name = pod_follower::group_name(&probe.name);
            let group = Group { name: &name, nodes, asker: &probe.asker(), streams: &specs };
            if chosen != Storage::OwnNode {
                self.namespace.fit_to_policies(&group).await?;
            }
            self.namespace.deploy(&group).await?;
        }
        if *self.namespace.storage.borrow() != chosen {
            let loss = "Samples are kept in an emptyDir: those not yet collected are lost if their pod is deleted.";
            self.tell(format!("The cluster forbids host paths. {loss}"));
        }
        Ok(())
    }

    fn tell(&self, note: String) {
        self.recorder.progress.note(&note);
        self.recorder.note(note);
    }

    /// From the nodes' disks, which also hold what was written just before a power cut.
    async fn fetch_samples(&self) -> Result<()> {
        let store = self.recorder.store()?;
        for node in &self.cluster.nodes {
            let (Some(shell), dir) = (&node.shell, store.samples_dir(&node.name)) else { continue };
            let has_probe = self.recorder.history().streams.iter().any(|stream| stream.node == node.name);
            // The folder exists once a probe has run there, and then its first samples have come.
            if has_probe && dir.exists() {
                let fetched = shell.fetch_dir(SAMPLES_DIR, &dir).await;
                fetched.with_context(|| format!("cannot collect the samples of {}", node.name))?;
            }
        }
        Ok(())
    }
}

#[async_trait(?Send)]
impl Prober for Fleet<'_> {
    async fn start(&self) -> Result<()> {
        let (recorder, dns) = (&self.recorder, self.namespace.dns().await?);
        // Another's cluster may not let its DNS be watched, and without probes there is nothing to diagnose.
        if matches!(self.reach, Reach::Selected) || !self.plan.probes.is_empty() {
            recorder.observer.start(&self.cluster.api, &dns).await?;
        }
        recorder.progress.begin("starting the probes");
        let replicas = match self.reach {
            Reach::Selected => dns.pods().await?.len(),
            Reach::EveryNode { .. } => recorder.observer.journal().at(Micros::MAX).ready_endpoints(None).len(),
        };
        let streams = self.streams(replicas).await?;
        let placed = self.place(&streams)?;
        if let Some(warning) = admission::admit(admission::conntrack_table(&self.cluster).await?, &placed, replicas)? {
            recorder.progress.note(format!("warning: {warning}"));
            recorder.note(warning);
        }
        match &self.reach {
            Reach::EveryNode { excluded } if !streams.is_empty() => {
                self.deploy(&streams).await?;
                let every_node = EveryNode { streams, excluded: excluded.clone() };
                recorder.amend(|history| history.every_node = Some(every_node.clone()));
                let follower = PodFollower::start(&self.namespace, every_node, &self.collector);
                self.of_pods.replace(Some(follower.clone()));
                follower.await_probes().await?;
            }
            _ => {
                self.collector.track(&placed);
                recorder.amend(|history| history.streams = placed);
                self.deploy(&streams).await?;
            }
        }
        let start = self.collector.await_baseline().await?;
        recorder.amend(|history| history.start = start);
        Ok(())
    }

    async fn await_last_samples(&self, in_a_hurry: bool) {
        let grace = match self.reach {
            _ if in_a_hurry => 5,
            Reach::Selected => 10,
            // The API may have been left down, and the samples then wait on the nodes.
            Reach::EveryNode { .. } => 90,
        };
        self.collector.await_last_samples(Duration::from_secs(grace)).await;
    }

    async fn collect(&self) -> Result<()> {
        self.recorder.progress.begin("collecting samples and logs");
        self.of_nodes.take();
        self.of_pods.take().inspect(|follower| follower.conclude());
        evidence::collect(&self.cluster, &self.recorder).await?;
        self.fetch_samples().await
    }
}

/// On this machine's kernel a node has this machine's clock.
async fn clock(node: &dyn Shell) -> Result<Clock> {
    if machine::boot_id() == Some(node.run(&["cat", machine::BOOT_ID]).await?) {
        return Ok(Clock::default());
    }
    Clock::measure(async || Ok(node.run(&["date", "+%s%6N"]).await?.parse()?)).await
}
