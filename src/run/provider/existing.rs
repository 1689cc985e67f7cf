//! A cluster of the user's, through its API alone. A run has one namespace there, which is removed however it ends.

use std::cell::RefCell;

use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;

use super::contract::{Lease, Provider, Target};
use super::run_namespace::{self, Claim, RunNamespace};
use crate::cluster::kind::users_nodes;
use crate::cluster::undo::{UndoFile, UndoLog};
use crate::cluster::{AgentImage, Api, Cluster, Node};
use crate::host::Progress;
use crate::measure::probes::{ProbeNamespace, Reach, Storage};
use crate::measure::{Recorder, conformance};
use crate::model::{Capability, Diagnostic, random, text};
use crate::scenario::Plan;

#[derive(Default)]
pub struct ExistingOptions {
    /// As the kubeconfig names the cluster.
    pub context: String,
    /// Without one, the nodes must be those of a kind cluster on this machine.
    pub agent_image: Option<String>,
    /// These nodes get no probe, and are not judged.
    pub excluded_nodes: Vec<String>,
    /// Samples are kept on the nodes' own disks.
    pub host_path: bool,
}

pub struct Existing {
    api: Api,
    options: ExistingOptions,
    kubernetes: String,
}

impl Existing {
    pub fn new(api: Api, options: ExistingOptions) -> Self {
        Self { api, options, kubernetes: String::new() }
    }

    async fn validate_excluded_nodes(&self) -> Result<()> {
        let excluded = &self.options.excluded_nodes;
        let names: Vec<String> = Node::listed(&self.api).await?.into_iter().map(|node| node.name).collect();
        if let Some(unknown) = excluded.iter().find(|node| !names.contains(node)) {
            Err(Diagnostic::new(format!("the cluster has no node {unknown:?}")).help(text::suggest(unknown, &names)))?;
        }
        if !excluded.is_empty() && names.iter().all(|name| excluded.contains(name)) {
            Err(Diagnostic::new("--exclude-node leaves no node to probe from").help("keep at least one"))?;
        }
        Ok(())
    }

    async fn image(&self, namespace: &str) -> Result<AgentImage> {
        match &self.options.agent_image {
            Some(name) => Ok(AgentImage::Pushed(name.clone())),
            None => users_nodes::load(&self.api, namespace).await?.context(
                "the nodes have no image of the agent\n  \
                 help: write it with `dnsdrill agent-image`, push it, and name it with --agent-image",
            ),
        }
    }
}

#[async_trait(?Send)]
impl Provider for Existing {
    async fn prepare(&mut self, plans: &[Plan], progress: &Progress) -> Result<Vec<Plan>> {
        progress.begin(format!("connecting to {}", self.options.context));
        self.kubernetes = self.api.ping().await?;
        self.validate_excluded_nodes().await?;
        run_namespace::remove_dead(&self.api, progress).await?;
        let summary = Some(format!("The existing cluster {}.", self.options.context));
        Ok(plans.iter().map(|plan| Plan { summary: summary.clone(), ..plan.clone() }).collect())
    }

    fn lacks(&self, _: &Plan, capability: Capability) -> Option<String> {
        (capability != Capability::Api).then(|| "an existing cluster offers only its API".to_owned())
    }

    fn lease(&self, _: &Plan, _: usize) -> Result<Box<dyn Lease + '_>> {
        let namespace = RunNamespace { api: self.api.clone(), name: format!("dnsdrill-{:08x}", random().u32(..)) };
        Ok(Box::new(Tenancy { cluster: self, namespace, claim: RefCell::default() }))
    }
}

struct Tenancy<'a> {
    cluster: &'a Existing,
    namespace: RunNamespace,
    claim: RefCell<Option<Claim>>,
}

#[async_trait(?Send)]
impl Lease for Tenancy<'_> {
    async fn provide<'a>(&self, plan: &'a Plan, recorder: &Recorder) -> Result<Target<'a>> {
        let (Existing { api, options, kubernetes }, name) = (self.cluster, &self.namespace.name);
        recorder.amend(|history| history.versions.insert("kubernetes".to_owned(), kubernetes.clone()));
        recorder.progress.begin(format!("creating the namespace {name}"));
        let claim = self.namespace.claim(&plan.name);
        let created = claim.created();
        self.claim.replace(Some(claim));
        created.await?;

        let image = self.cluster.image(name).await?;
        recorder.amend(|history| history.versions.insert("agentImage".to_owned(), image.name()));
        let (domain, name_servers) = conformance::discover(api, &image, name).await?;
        let storage = if options.host_path { Storage::NodeTemp(name.clone()) } else { Storage::Pod };
        let (api, name, storage) = (api.clone(), name.clone(), storage.into());
        let namespace = ProbeNamespace { api, name, domain, name_servers, image, storage, truths: RefCell::default() };
        namespace.create_records().await?;

        let cluster = Cluster::of_api(namespace.api.clone()).await?;
        let undo = UndoLog::new(UndoFile(self.namespace.undo_file()?));
        let reach = Reach::EveryNode { excluded: options.excluded_nodes.clone() };
        Target::of_cluster(plan, cluster, undo, namespace, reach, recorder).await
    }

    /// The namespace leads to the record of what is still to be undone, and so stays for as long as anything is.
    async fn release(&self, unwound: Result<()>, progress: &Progress) -> Result<()> {
        let (name, Some(claim)) = (&self.namespace.name, self.claim.take()) else { return unwound };
        if claim.was_refused().await {
            return unwound;
        }
        let remove = async {
            unwound?;
            progress.begin(format!("removing the namespace {name}"));
            self.namespace.remove(progress).await
        };
        remove.await.map_err(|error| {
            anyhow!("{error:#}\n  help: run `dnsdrill clean --context` later, to remove the namespace {name}")
        })
    }
}
