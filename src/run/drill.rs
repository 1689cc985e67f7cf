//! One run, from no cluster to a history: create, install, set up, probe, steps, collect, delete.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::draft::Draft;
use super::{collect, conntrack};
use crate::cluster::topology;
use crate::cluster::{Cluster, NodeImage, Session, Site};
use crate::history::{About, History, StepRecord, Store};
use crate::host::{Interrupt, Progress};
use crate::measure::observer::Observer;
use crate::measure::probes::{Group, Placement, ProbeNamespace, SampleCollector, node_name};
use crate::model::{Expected, Span, now};
use crate::scenario::Plan;
use crate::step::{Done, Stage};

pub struct Drill<'a> {
    plan: &'a Plan,
    image: &'a NodeImage,
    store: &'a Store,
    progress: Progress,
    observer: Observer,
    draft: Draft,
}

impl<'a> Drill<'a> {
    pub fn new(plan: &'a Plan, image: &'a NodeImage, store: &'a Store, progress: Progress) -> Self {
        let observer = Observer::default();
        Self { plan, image, store, draft: Draft::new(store, &observer, &progress), progress, observer }
    }

    /// What goes wrong in the run becomes part of its history. Returns that history if it could not be saved, and
    /// whether the cluster was deleted.
    pub async fn record(
        &self,
        session: &Session,
        number: usize,
        versions: BTreeMap<String, String>,
        keep: bool,
        interrupt: &Interrupt,
    ) -> (Option<History>, Result<()>) {
        let mut history = self.begin_history(versions);
        self.draft.note(&history);
        let site = match session.site(number) {
            Ok(site) => site,
            Err(error) => return (self.draft.finish(history, Err(error)), Ok(())),
        };
        let outcome = interrupt.or_cancel(self.while_possible(&site, &mut history)).await;
        let unsaved = self.draft.finish(history, outcome);

        if keep && interrupt.signal().is_none() {
            self.progress
                .note(format!("kept until `dnsdrill clean`; try: {} kubectl get pods -A", session.access(&site)));
            return (unsaved, Ok(()));
        }
        self.progress.begin("deleting the cluster");
        (unsaved, site.remove().await)
    }

    /// Breaks off once the engine or a disk has failed, instead of letting each step run into its own deadline.
    async fn while_possible(&self, site: &Site, history: &mut History) -> Result<()> {
        self.store.write("scenario.yaml", self.plan.redacted().to_yaml().as_bytes())?;
        site.check().await?;
        let outcome = tokio::select! {
            biased;
            outcome = self.on_cluster(site, history) => outcome,
            error = self.draft.keep_saving() => return Err(error),
            error = site.await_breakdown() => Err(error),
        };
        history.problems.extend(outcome.err().map(|error| format!("{error:#}")));
        if let Err(cause) = site.check().await.map_err(|cause| format!("{cause:#}")) {
            history.problems.retain(|problem| *problem != cause);
            history.problems.insert(0, cause);
        }
        Ok(())
    }

    fn begin_history(&self, mut versions: BTreeMap<String, String>) -> History {
        let (plan, cluster) = (self.plan, &self.plan.cluster);
        let mut stand_ins = plan.stand_ins.clone();
        if let Some((real, declared)) = self.image.coredns_stand_in(cluster).zip(cluster.coredns) {
            stand_ins.push(format!(
                "CoreDNS {declared} is declared, not run: this node image has only {real}, which runs under that name."
            ));
        }
        let changed =
            |what: &str, time: Option<Span>| time.map(|time| format!("{what} is {time}, not Kubernetes' own."));
        let timings = [
            changed("The time until a silent node counts as dead", cluster.node_monitor_grace_period),
            changed("The time for which pods tolerate a dead node", cluster.default_toleration),
        ];
        versions.insert("dnsdrill".to_owned(), env!("CARGO_PKG_VERSION").to_owned());
        versions.insert("nodeImage".to_owned(), self.image.base.clone());
        let about = About {
            scenario: plan.name.clone(),
            variant: plan.variant.clone(),
            summary: plan.summary.clone(),
            variant_summary: plan.variant_summary.clone(),
            link: plan.link.clone(),
            topology: plan.dns.chosen.clone(),
            stand_ins,
            changed_timings: timings.into_iter().flatten().collect(),
            advice: plan.advice.clone(),
            params: plan.redacted().params,
            command: crate::host::invocation(),
            repeat: plan.repeat,
            ..About::default()
        };
        History { about, slo: plan.slo.clone(), expect: plan.expect.clone(), versions, ..History::default() }
    }

    async fn on_cluster(&self, site: &Site, history: &mut History) -> Result<()> {
        let cluster = self.create(site).await?;
        if let Err(error) = self.measure(&cluster, history).await {
            history.problems.push(format!("{error:#}"));
        }
        if history.start != 0 && history.end == 0 {
            history.end = now();
        }
        self.progress.begin("collecting samples and logs");
        self.draft.note(history);
        collect::evidence(&cluster, history, self.store, &self.observer).await;
        let last_words = collect::last_words(history, self.store);
        history.about.notes.extend(last_words);
        collect::samples(&cluster, history, self.store).await
    }

    async fn measure(&self, cluster: &Cluster, history: &mut History) -> Result<()> {
        self.progress.begin("installing the DNS topology");
        let home = ProbeNamespace::create(cluster).await?;
        let mut truths = home.create_records().await?;
        truths.extend(cluster.nodes.iter().map(|node| (node_name(node.name), Expected::records([node.address]))));
        let coredns = topology::install(cluster, self.plan, &mut history.about.stand_ins)
            .await
            .context("the topology did not come up")?;
        history.versions.insert("kubernetes".to_owned(), cluster.api.version().await?);
        history.versions.insert("coredns".to_owned(), coredns.version.to_string());
        let live = SampleCollector::new(self.store.clone(), self.progress.clone(), self.observer.clone());
        for node in &cluster.nodes {
            live.set_clock(&node.name.to_string(), node.clock().await?);
        }
        history.clocks = live.clocks();

        let _followers = live.follow_nodes(cluster);
        let on_change = |history: &History| self.draft.note(history);
        on_change(history);
        let mut stage =
            Stage::new(self.plan, cluster, history, (self.store, &on_change), (live, home, truths), coredns);
        let logs = stage.logs.clone();
        let steps = async {
            self.set_up(&mut stage).await?;
            self.observer.start(&cluster.api, &stage.home.dns().await?).await?;
            self.start_probes(&mut stage).await?;
            self.take_steps(&mut stage).await
        };
        logs.during(steps).await?;
        stage.history.end = now();
        self.draft.note(stage.history);
        stage.live.await_last_samples(stage.history, Duration::from_secs(10)).await;
        stage.conclude().await
    }

    async fn create(&self, site: &Site) -> Result<Cluster> {
        let (spec, dns) = (&self.plan.cluster, &self.plan.dns);
        let head_start = async {
            // Pods that are to be replaced go sooner if they have crashed. A failure here only costs time.
            if dns.keeps_kubeadm && dns.corefile.is_none() && dns.chosen.is_none() {
                site.give_dns_a_head_start(spec, self.image).await.ok();
            }
            Ok(())
        };
        Ok(tokio::try_join!(site.create(spec, self.image, &self.progress), head_start)?.0)
    }

    async fn set_up(&self, stage: &mut Stage<'_>) -> Result<()> {
        for (index, step) in self.plan.setup.iter().enumerate() {
            let title = format!("setup step {} ({})", index + 1, step.action);
            self.progress.begin(format!("setup {}/{}: {}", index + 1, self.plan.setup.len(), step.action));
            stage.prepare(step).await.with_context(|| title.clone())?;
            if let Done::Failing(seen) = stage.perform(step).await.with_context(|| title.clone())? {
                bail!("{title} failed: {seen}");
            }
        }
        Ok(())
    }

    async fn start_probes(&self, stage: &mut Stage<'_>) -> Result<()> {
        self.progress.begin("starting the probes");
        let mut groups = Vec::new();
        for probe in &self.plan.probes {
            let nodes = probe.nodes_in(&self.plan.cluster);
            let streams = stage.home.streams(probe, &self.plan.cluster.nodes(), &stage.truths).await?;
            stage
                .history
                .streams
                .extend(nodes.iter().flat_map(|node| streams.iter().map(move |stream| stream.on(node))));
            stage.live.track(&stage.history.streams);
            groups.push((probe, nodes, streams.into_iter().map(|stream| stream.spec).collect::<Vec<_>>()));
        }
        let warning =
            conntrack::admit(stage.cluster, &stage.history.streams, stage.home.dns().await?.pods().await?.len());
        if let Some(warning) = warning.await? {
            self.progress.note(format!("warning: {warning}"));
            stage.history.about.notes.push(warning);
        }
        for (probe, nodes, specs) in groups {
            let name = format!("probe-{}", probe.name);
            stage
                .home
                .deploy(&Group { name: &name, nodes: Placement::On(&nodes), asker: &probe.asker(), streams: &specs })
                .await?;
        }
        stage.history.start = stage.live.await_baseline(stage.history).await?;
        Ok(())
    }

    async fn take_steps(&self, stage: &mut Stage<'_>) -> Result<()> {
        for (index, step) in self.plan.steps.iter().enumerate() {
            let description = step.action.to_string();
            self.progress.begin(format!("step {}/{}: {description}", index + 1, self.plan.steps.len()));
            let title = format!("step {} ({description})", index + 1);
            stage.prepare(step).await.with_context(|| title.clone())?;
            stage.history.steps.push(StepRecord::begin(step.id.clone(), step.action.kind(), description));
            // The step is on disk before it acts, and its time does not count the writing.
            self.draft.note(stage.history);
            self.draft.save()?;
            let record = &mut stage.history.steps[index];
            record.start = now();
            record.end = record.start;

            let done = stage.perform(step).await;
            let record = &mut stage.history.steps[index];
            record.end = now();
            (record.note, record.failed) = match done.context(title)? {
                Done::Silently => (None, false),
                Done::Noting(note) => (Some(note), false),
                Done::Failing(seen) => (Some(seen), true),
            };
            for line in record.note.iter().flat_map(|note| note.lines()) {
                self.progress.note(format!("  {}{line}", if record.failed { "failed: " } else { "" }));
            }
        }
        Ok(())
    }
}
