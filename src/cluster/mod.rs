//! Real kind clusters. Nothing above this module knows whether their engine is the user's Docker or the sandbox.

mod agent_image;
mod api;
mod boot;
mod config;
mod diagnose;
mod edge;
mod engine;
mod head_start;
mod image;
pub mod kind_nodes;
pub mod leftovers;
mod network;
mod node;
mod payload;
mod prebuilt;
mod provision;
pub mod sandbox;
mod session;
pub mod topology;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use agent_image::AgentImage;
use anyhow::{Context, Result};
pub use api::{Api, ObjectId, Patch, Seen, is_forbidden};
pub use diagnose::diagnose;
pub use engine::Engine;
pub use image::NodeImage;
pub use node::Node;
pub use payload::{AGENT_ON_NODE, Payload, agent_command};
pub use session::{EngineChoice, Session};

use crate::host::{Progress, archive, machine};
use crate::model::{NodeSelector, Role};
use crate::scenario::ClusterSpec;

pub const NODE_LABEL: &str = "dnsdrill.io/node";
pub const ROLE_LABEL: &str = "dnsdrill.io/role";
pub const API_PORT: u16 = 6443;
pub const DOMAIN: &str = "cluster.local";
pub const SYSTEM_NAMESPACE: &str = "kube-system";
const CHECK_EVERY: Duration = Duration::from_secs(10);
/// With less than this, etcd and containerd begin to fail.
const LEAST_ROOM: u64 = 64 << 20;

/// The name and the place of a cluster. It exists before the cluster does, so that a half-made one can be removed.
pub struct Site {
    pub name: String,
    pub kubeconfig: PathBuf,
    engine: Engine,
    /// A folder on the disk that holds the nodes, if that is known.
    disk: Option<PathBuf>,
}

pub struct Cluster {
    pub api: Api,
    pub nodes: Vec<Node>,
    /// Where an API server answers: each control plane, and their load balancer.
    pub api_addresses: Vec<Ipv4Addr>,
    pub upstream: Ipv4Addr,
    pub kubeconfig: PathBuf,
    pub image: NodeImage,
    name: String,
    engine: Engine,
    /// Of the nodes that are members, so that faults can use them while the API is down.
    pod_ranges: RefCell<BTreeMap<String, Vec<ipnet::IpNet>>>,
}

impl Site {
    pub async fn create(&self, spec: &ClusterSpec, image: &NodeImage, progress: &Progress) -> Result<Cluster> {
        image.check_coredns(spec)?;
        anyhow::ensure!(
            !(image.is_offline() && spec.kind.as_ref().is_some_and(|theirs| theirs.mounts_host_paths())),
            "the kind file has extraMounts, and the sandbox sees no file of this machine\n  help: use Docker, or remove them"
        );
        progress.begin(format!("creating a kind cluster: {}", crate::model::text::list(spec.nodes(), "and")));
        let subnet = network::create(&self.engine, &self.name, spec.has_ipv6()).await?;
        let upstream = network::start_upstream(&self.engine, &self.name, subnet, spec.has_ipv6(), image).await?;
        let kind = (self.engine.kind())
            .args([
                "create",
                "cluster",
                "--name",
                &self.name,
                "--image",
                &image.reference,
                "--config",
                "-",
                "--kubeconfig",
            ])
            .arg(&self.kubeconfig)
            .env("KIND_EXPERIMENTAL_DOCKER_NETWORK", &self.name)
            .input(config::kind(spec, image).to_string())
            .deadline(Duration::from_secs(600));
        self.engine.finish(kind).await.context("kind could not create the cluster")?;

        let addresses = network::addresses(&self.engine, &self.name).await?;
        let address_of = |container: &str| addresses.get(container).copied();
        let node = |name| {
            let container = config::container_name(&self.name, spec, name);
            let address = address_of(&container).with_context(|| format!("{container} has no address"))?;
            anyhow::Ok(Node::new(self.engine.clone(), name, container, self.name.clone(), address))
        };
        let nodes: Vec<Node> = spec.nodes().into_iter().map(node).collect::<Result<_>>()?;
        let control_planes = nodes.iter().filter(|node| node.name.role == Role::ControlPlane).map(|node| node.address);
        let cluster = Cluster {
            api: Api::connect(&self.kubeconfig).await?,
            api_addresses: address_of(&format!("{}-external-load-balancer", self.name))
                .map(|(ipv4, _)| ipv4)
                .into_iter()
                .chain(control_planes)
                .collect(),
            nodes,
            upstream,
            kubeconfig: self.kubeconfig.clone(),
            image: image.clone(),
            name: self.name.clone(),
            engine: self.engine.clone(),
            pod_ranges: RefCell::default(),
        };
        progress.begin("preparing the nodes");
        cluster.provision(spec).await?;
        Ok(cluster)
    }

    /// Whether the engine answers, and the nodes have room. If not, that explains whatever else goes wrong.
    pub async fn check(&self) -> Result<()> {
        self.disk.as_deref().map_or(Ok(()), require_room)?;
        self.engine.check().await
    }

    pub async fn await_breakdown(&self) -> anyhow::Error {
        loop {
            tokio::time::sleep(CHECK_EVERY).await;
            if let Err(error) = self.check().await {
                return error;
            }
        }
    }

    /// The cluster of an engine that has broken down is left to [`Session::close`].
    pub async fn remove(&self) -> Result<()> {
        tokio::select! {
            removed = leftovers::remove_cluster(&self.engine, &self.name) => removed,
            () = async { while self.engine.check().await.is_ok() { tokio::time::sleep(CHECK_EVERY).await } } => Ok(()),
        }
    }
}

fn require_room(dir: &Path) -> Result<()> {
    anyhow::ensure!(
        machine::free_space(dir).is_none_or(|free| free >= LEAST_ROOM),
        "the disk that holds {} is full\n  help: free some of it, or set DNSDRILL_CACHE",
        dir.display()
    );
    Ok(())
}

impl Cluster {
    pub fn node(&self, name: NodeSelector) -> Result<&Node> {
        self.nodes.iter().find(|node| node.name == name).with_context(|| format!("the cluster has no node {name}"))
    }

    /// The node that a pod is bound to.
    pub fn node_of(&self, pod: &serde_json::Value) -> Result<&Node> {
        let name = crate::dns::manifest::text_at(pod, "spec/nodeName").parse().ok();
        self.node(name.with_context(|| format!("the pod {} is on no node", crate::dns::manifest::name(pod)))?)
    }

    pub fn powered_nodes(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| node.is_powered())
    }

    pub async fn write_to_upstream(&self, file: &str, content: &[u8]) -> Result<()> {
        self.engine
            .unpack_in(&network::upstream_name(&self.name), archive::tar([(file, content)])?)
            .run()
            .await
            .map(drop)
    }

    /// A command of the user's, on this machine, that reaches this cluster and no other.
    pub fn local_command(&self, program: &str) -> crate::host::Command {
        self.engine.command(program).env("KUBECONFIG", &self.kubeconfig)
    }
}
