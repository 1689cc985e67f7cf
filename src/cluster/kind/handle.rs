use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::engine::Engine;
use super::image::NodeImage;
use super::node::KindNode;
use super::running::KindCluster;
use super::{config, leftovers, network};
use crate::cluster::api::Api;
use crate::cluster::handle::Cluster;
use crate::host::{Progress, machine};
use crate::model::Role;
use crate::scenario::ClusterSpec;

const CHECK_EVERY: Duration = Duration::from_secs(10);
/// With less than this, etcd and containerd begin to fail.
const LEAST_ROOM: u64 = 64 << 20;

/// The name and the place of a cluster. It exists before the cluster does, so that a half-made one can be removed.
pub struct ClusterHandle {
    pub name: String,
    pub kubeconfig: PathBuf,
    /// In the command's workspace, and so removed together with the cluster.
    pub undo_file: PathBuf,
    pub(super) engine: Engine,
    /// Holds the `docker` that kind runs.
    pub(super) kind_tools: PathBuf,
    /// A folder on the disk that holds the nodes, if that is known.
    pub(super) disk: Option<PathBuf>,
}

impl ClusterHandle {
    pub async fn create(&self, spec: &ClusterSpec, image: &NodeImage, progress: &Progress) -> Result<Cluster> {
        image.check_coredns(spec)?;
        anyhow::ensure!(
            !(image.is_offline() && spec.kind.as_ref().is_some_and(|theirs| theirs.mounts_host_paths())),
            "the kind file has extraMounts, and the sandbox sees no file of this machine\n  help: use Docker, or remove them"
        );
        progress.begin(format!("creating a kind cluster: {}", crate::model::text::list(spec.nodes(), "and")));
        let subnet = network::create(&self.engine, &self.name, spec.has_ipv6()).await?;
        let upstream = network::start_upstream(&self.engine, &self.name, subnet, spec.has_ipv6(), image).await?;
        let api_port = network::api_port(subnet);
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
            .env("PATH", self.engine.path_after(&self.kind_tools)?)
            .env("DNSDRILL_API_PORT", api_port.to_string())
            .input(config::kind(spec, image, api_port).to_string())
            .deadline(Duration::from_secs(600));
        self.engine.finish(kind).await.context("kind could not create the cluster")?;

        let addresses = network::addresses(&self.engine, &self.name).await?;
        let address_of = |container: &str| addresses.get(container).copied();
        let node = |name| {
            let container = config::container_name(&self.name, spec, name);
            let address = address_of(&container).with_context(|| format!("{container} has no address"))?;
            anyhow::Ok(Rc::new(KindNode::new(self.engine.clone(), name, container, self.name.clone(), address)))
        };
        let nodes: Vec<Rc<KindNode>> = spec.nodes().into_iter().map(node).collect::<Result<_>>()?;
        let control_planes = nodes.iter().filter(|node| node.name.role == Role::ControlPlane).map(|node| node.address);
        let cluster = Rc::new(KindCluster {
            api: Api::connect(&self.kubeconfig).await?,
            api_addresses: address_of(&format!("{}-external-load-balancer", self.name))
                .map(|(ipv4, _)| ipv4)
                .into_iter()
                .chain(control_planes)
                .collect(),
            nodes,
            upstream,
            kubeconfig: self.kubeconfig.clone(),
            spec: spec.clone(),
            name: self.name.clone(),
            engine: self.engine.clone(),
        });
        progress.begin("preparing the nodes");
        cluster.provision(image).await?;
        Ok(Cluster {
            api: cluster.api.clone(),
            nodes: cluster.nodes.iter().map(KindNode::as_node).collect(),
            api_addresses: cluster.api_addresses.iter().map(|address| (*address).into()).collect(),
            control_plane: Some(cluster.clone()),
            upstream: Some(cluster.clone()),
            kubeconfig: Some(cluster),
        })
    }

    /// Whether the engine answers, and the nodes have room. If not, that explains whatever else goes wrong.
    pub async fn ensure_healthy(&self) -> Result<()> {
        self.disk.as_deref().map_or(Ok(()), require_room)?;
        self.engine.ensure_alive().await
    }

    /// The cluster of an engine that has broken down is left to the end of its session.
    pub async fn remove(&self) -> Result<()> {
        tokio::select! {
            removed = leftovers::remove_cluster(&self.engine, &self.name) => removed,
            () = async { while self.engine.ensure_alive().await.is_ok() { tokio::time::sleep(CHECK_EVERY).await } } => Ok(()),
        }
    }
}

pub(super) fn require_room(dir: &Path) -> Result<()> {
    anyhow::ensure!(
        machine::free_space(dir).is_none_or(|free| free >= LEAST_ROOM),
        "the disk that holds {} is full\n  help: free some of it, or set DNSDRILL_CACHE",
        dir.display()
    );
    Ok(())
}
