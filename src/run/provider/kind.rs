//! A kind cluster of its own for each run, with the plan's topology in it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;

use super::contract::{Lease, Provider, Target};
use crate::cluster::images::{ImageSupply, LoadedImages};
use crate::cluster::kind::{
    self, Additions, Blueprint, ChosenEngine, ClusterHandle, EngineChoice, KubeadmDns, NodeImage, Order, Session,
};
use crate::cluster::topology::{self, Installed, Prepared};
use crate::cluster::undo::{UndoFile, UndoLog};
use crate::cluster::{AgentImage, Cluster, Payload, sandbox, site};
use crate::history::History;
use crate::host::Progress;
use crate::measure::probes::{ProbeNamespace, Reach, Storage, node_name};
use crate::measure::{Recorder, evidence};
use crate::model::{Capability, Diagnostic, Expected, Library, Span};
use crate::scenario::{ClusterSpec, KubernetesVersion, Plan, Requirement};

pub const DEFAULT_KUBERNETES: KubernetesVersion = KubernetesVersion { minor: 34 };
const NAMESPACE: &str = "dnsdrill";
/// A cluster that the steps have wrecked must not hold up the reports, and is about to be deleted.
const UNWIND_DEADLINE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct KindOptions {
    pub engine: EngineChoice,
    /// Wins over the scenario's.
    pub kubernetes: Option<KubernetesVersion>,
    pub node_image: Option<String>,
    /// Without one, this binary is the agent.
    pub agent_image: Option<String>,
    /// No snapshot is restored or saved.
    pub fresh: bool,
    pub image_archives: Vec<PathBuf>,
    pub coredns_binary: Option<PathBuf>,
    /// Another version may run in place of one that cannot be had.
    pub coredns_stand_in: bool,
}

/// All that is known of a command's runs before anything is built.
struct Rehearsal {
    rendered: Prepared,
    engine: ChosenEngine,
    images: LoadedImages,
    supply: ImageSupply,
    /// For each plan, how its topology will differ from its files.
    notes: Vec<Vec<String>>,
}

pub struct Kind {
    options: KindOptions,
    /// It holds the charts that were pulled.
    rendered: Option<Prepared>,
    session: Option<Session>,
    /// By the image that each is made from.
    images: BTreeMap<String, NodeImage>,
    versions: BTreeMap<String, String>,
    engine: String,
}

impl KindOptions {
    pub fn provider(self) -> Kind {
        Kind {
            options: self,
            rendered: None,
            session: None,
            images: BTreeMap::new(),
            versions: BTreeMap::new(),
            engine: String::new(),
        }
    }

    /// The flags that decide what runs in the clusters.
    pub fn flags(&self) -> Vec<String> {
        let path = |path: &PathBuf| path.display().to_string();
        let valued = [
            ("kubernetes", self.kubernetes.map(|release| release.to_string())),
            ("node-image", self.node_image.clone()),
            ("agent-image", self.agent_image.clone()),
            ("coredns-binary", self.coredns_binary.as_ref().map(path)),
        ];
        let valued = valued.into_iter().chain(self.image_archives.iter().map(|it| ("load-image", Some(path(it)))));
        let flags = valued.filter_map(|(flag, value)| Some([format!("--{flag}"), value?])).flatten();
        flags.chain(self.coredns_stand_in.then(|| "--coredns-stand-in".to_owned())).collect()
    }

    /// The plans as they would run, with their notes. It starts nothing, and takes Docker to have a registry.
    pub async fn dry_run(&self, plans: &[Plan], progress: &Progress) -> Result<Vec<Plan>> {
        let Rehearsal { mut rendered, notes, .. } = self.rehearse(plans, progress).await?;
        rendered.plans.iter_mut().zip(notes).for_each(|(plan, notes)| plan.dns.notes = notes);
        Ok(rendered.plans)
    }

    async fn rehearse(&self, plans: &[Plan], progress: &Progress) -> Result<Rehearsal> {
        let rendered = topology::prepare(plans, progress).await?;
        let images = LoadedImages::read(&self.image_archives, self.coredns_binary.as_deref()).await?;
        let (engine, mut supply) = (ChosenEngine::of(self.engine).await, images.supply());
        supply.offline = engine.is_sandbox().then(|| sandbox::COREDNS.parse()).transpose()?;
        supply.allows_stand_in = self.coredns_stand_in;
        topology::validate_use(&rendered.plans, &supply)?;
        let notes = |plan: &Plan| rehearse(plan, &supply);
        let notes = rendered.plans.iter().map(notes).collect::<Result<_, _>>()?;
        Ok(Rehearsal { rendered, engine, images, supply, notes })
    }

    fn kubernetes_of(&self, plan: &Plan) -> KubernetesVersion {
        self.kubernetes.or(plan.cluster.kubernetes).unwrap_or(DEFAULT_KUBERNETES)
    }

    fn base_image_of(&self, plan: &Plan, session: &Session) -> Result<String> {
        let is_open = session.can_pull() && self.kubernetes.or(plan.cluster.kubernetes).is_none();
        let theirs = plan.cluster.kind.as_ref().and_then(|theirs| theirs.image()).filter(|_| is_open);
        let named = self.node_image.as_deref().or(theirs).map(str::to_owned);
        named.map_or_else(|| session.default_image(self.kubernetes_of(plan)), Ok)
    }
}

/// A run that will be skipped may name what it likes.
fn rehearse(plan: &Plan, supply: &ImageSupply) -> Result<Vec<String>, Diagnostic> {
    let needs_registry = plan.requires.contains(&Requirement::Registry) && supply.offline.is_some();
    if plan.skip.is_some() || needs_registry {
        return Ok(plan.dns.notes.clone());
    }
    let own_images = plan.probes.iter().filter_map(|probe| Some((&probe.name, probe.asker().program?.image)));
    if let Some((probe, image)) = own_images.into_iter().find(|(_, image)| !supply.has(image)) {
        return Err(Diagnostic::new(format!("probe {probe} needs {image}, and the sandbox pulls no image"))
            .help("bring it with --load-image ARCHIVE (from `docker save`)")
            .context(plan.title()));
    }
    topology::rehearse(plan, supply).map_err(|refusal| refusal.context(plan.title()))
}

impl Kind {
    /// Any plan with the cluster of a prepared one has its image.
    fn image_of(&self, plan: &Plan) -> Option<&NodeImage> {
        self.images.get(&self.options.base_image_of(plan, self.session.as_ref()?).ok()?)
    }
}

#[async_trait(?Send)]
impl Provider for Kind {
    async fn prepare(&mut self, plans: &[Plan], progress: &Progress) -> Result<Vec<Plan>> {
        let Rehearsal { rendered, engine, images, supply, .. } = self.options.rehearse(plans, progress).await?;
        let plans = &self.rendered.insert(rendered).plans;
        let running = || plans.iter().filter(|plan| plan.skip.is_none());
        let mut releases: Vec<KubernetesVersion> = running().map(|plan| self.options.kubernetes_of(plan)).collect();
        releases.sort();
        releases.dedup();
        if releases.is_empty() {
            return Ok(plans.clone());
        }
        let session = self.session.insert(Session::open()?);
        session.start(engine, &releases, progress).await?;

        let payload = match &self.options.agent_image {
            Some(image) => Payload::prebuilt(session.engine()?, image, progress).await?,
            None => Payload::pack().await?,
        };
        let additions = Additions { payload: &payload, images: &images, supply: &supply };
        for plan in running() {
            let base = self.options.base_image_of(plan, session)?;
            let image = match self.images.get(&base) {
                Some(image) => image.clone(),
                None => session.node_image(&base, &additions, progress).await?,
            };
            // Only now is it known whether an image that the user has named reaches a registry.
            rehearse(plan, &image.supply)?;
            self.images.insert(base, image);
        }
        (self.versions, self.engine) = tokio::try_join!(session.versions(), session.describe_engine())?;
        Ok(plans.clone())
    }

    fn lacks(&self, plan: &Plan, capability: Capability) -> Option<String> {
        let is_offline = self.image_of(plan)?.is_offline();
        (capability == Capability::Registry && is_offline)
            .then(|| "the sandbox's node image reaches no registry; use Docker".to_owned())
    }

    fn has_client(&self, plan: &Plan, library: &Library) -> bool {
        self.image_of(plan).is_some_and(|image| image.payload.has_client(library))
    }

    fn lease(&self, plan: &Plan, number: usize) -> Result<Box<dyn Lease + '_>> {
        let (session, image) = self.session.as_ref().zip(self.image_of(plan)).context("no engine runs")?;
        let (versions, engine, fresh) = (&self.versions, &self.engine, self.options.fresh);
        Ok(Box::new(OwnCluster { session, image, versions, engine, fresh, handle: session.handle(number)? }))
    }

    async fn close(&mut self, keep: bool) -> Result<()> {
        match self.session.take() {
            Some(session) if keep => session.keep().await,
            Some(session) => session.close().await,
            None => Ok(()),
        }
    }
}

struct OwnCluster<'a> {
    session: &'a Session,
    image: &'a NodeImage,
    versions: &'a BTreeMap<String, String>,
    engine: &'a str,
    fresh: bool,
    handle: ClusterHandle,
}

#[async_trait(?Send)]
impl Lease for OwnCluster<'_> {
    async fn provide<'a>(&self, plan: &'a Plan, recorder: &Recorder) -> Result<Target<'a>> {
        recorder.amend(|history| self.describe(&plan.cluster, history));
        recorder.store()?.write("scenario.yaml", plan.redacted_yaml().as_bytes())?;
        let cluster = self.obtain(plan, recorder).await?;
        if plan.requires.contains(&Requirement::NetworkPolicy) {
            kind::enable_network_policies(&cluster).await?;
        }

        site::set_up(&cluster, &plan.cluster).await?;
        recorder.progress.begin("installing the DNS topology");
        let (namespace, mut notes) = (self.probe_namespace(&cluster).await?, Vec::new());
        let installed = topology::install(&cluster, self.image, plan, &mut notes).await;
        recorder.amend(|history| history.about.stand_ins.append(&mut notes));
        if installed.is_err() {
            evidence::collect(&cluster, recorder).await?;
        }
        let Installed { coredns, version } = installed.context("the topology did not come up")?;
        site::renew_dns_pods(&cluster, plan).await?;
        let versions = [("kubernetes", cluster.api.version().await?), ("coredns", version)];
        recorder.amend(|history| history.versions.extend(versions.map(|(part, version)| (part.to_owned(), version))));

        let undo = UndoLog::new(UndoFile(self.handle.undo_file.clone()));
        let mut target = Target::of_cluster(plan, cluster, undo, namespace, Reach::Selected, recorder).await?;
        target.context.iter_mut().for_each(|context| context.coredns = Some(coredns.clone()));
        Ok(target)
    }

    async fn ensure_healthy(&self) -> Result<()> {
        self.handle.ensure_healthy().await
    }

    fn unwind_deadline(&self) -> Duration {
        UNWIND_DEADLINE
    }

    /// What could not be undone goes with the cluster.
    async fn release(&self, unwound: Result<()>, progress: &Progress) -> Result<()> {
        unwound.unwrap_or_else(|error| progress.note(format!("{error:#}")));
        progress.begin("deleting the cluster");
        self.handle.remove().await
    }

    fn keep(&self, progress: &Progress) {
        let access = self.session.access(&self.handle);
        progress.note(format!("kept until `dnsdrill clean`; try: {access} kubectl get pods -A"));
    }
}

impl OwnCluster<'_> {
    /// Says in which ways the cluster is not the usual one.
    fn describe(&self, spec: &ClusterSpec, history: &mut History) {
        let changed =
            |what: &str, time: Option<Span>| time.map(|time| format!("{what} is {time}, not Kubernetes' own."));
        let timings = [
            changed("The time until a silent node counts as dead", spec.node_monitor_grace_period),
            changed("The time for which pods tolerate a dead node", spec.default_toleration),
        ];
        history.about.changed_timings = timings.into_iter().flatten().collect();
        history.versions.extend(self.versions.clone());
        history.versions.insert("nodeImage".to_owned(), self.image.base.clone());
    }

    async fn obtain(&self, plan: &Plan, recorder: &Recorder) -> Result<Cluster> {
        let snapshots = (!self.fresh).then(|| self.session.snapshots()).transpose()?;
        let order = Order {
            blueprint: Blueprint { spec: &plan.cluster, image: self.image, kubeadm_dns: KubeadmDns::under(&plan.dns) },
            snapshots: snapshots.as_ref(),
            engine: self.engine,
            progress: &recorder.progress,
        };
        let (cluster, origin) = Box::pin(self.handle.obtain(&order)).await?;
        recorder.amend(|history| history.about.cluster = Some(origin));
        Ok(cluster)
    }

    async fn probe_namespace(&self, cluster: &Cluster) -> Result<ProbeNamespace> {
        let addresses = cluster.nodes.iter().map(|node| (node_name(&node.name), Expected::records(node.address)));
        let namespace = ProbeNamespace {
            storage: Storage::OwnNode.into(),
            truths: addresses.collect::<BTreeMap<_, _>>().into(),
            ..ProbeNamespace::new(&cluster.api, NAMESPACE, AgentImage::OnNode)
        };
        cluster.api.create_namespace(NAMESPACE).await?;
        namespace.create_records().await.map(|()| namespace)
    }
}
