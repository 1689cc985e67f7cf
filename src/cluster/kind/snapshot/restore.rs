//! From a snapshot to a copy that has proved itself whole and settled.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::future::try_join_all;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{Node, Service};
use kube::ResourceExt;

use super::{Container, Snapshot};
use crate::cluster::api::{NodeState, ObjectId, SYSTEM_NAMESPACE, cluster_ips};
use crate::cluster::capabilities::{API_PORT, Firewall, Shell};
use crate::cluster::kind::blueprint::Blueprint;
use crate::cluster::kind::config;
use crate::cluster::kind::handle::ClusterHandle;
use crate::cluster::kind::image::NodeImage;
use crate::cluster::kind::node::KindNode;
use crate::cluster::kind::running::KindCluster;
use crate::host::{Poll, poll_until};
use crate::model::Role;

const DEADLINE: Duration = Duration::from_secs(120);

impl ClusterHandle {
    /// The snapshot's network must be ours, and empty.
    pub(in crate::cluster::kind) async fn restore(
        &self,
        snapshot: &Snapshot,
        Blueprint { spec, image, .. }: &Blueprint<'_>,
    ) -> Result<Rc<KindCluster>> {
        let mut kubeconfig =
            OpenOptions::new().create(true).write(true).truncate(true).mode(0o600).open(&self.kubeconfig)?;
        kubeconfig.write_all(snapshot.kubeconfig.as_bytes())?;
        let start = async |container| self.start(container, image).await;
        let (nodes, load_balancer) = snapshot.containers.split_at(spec.nodes().len());
        try_join_all(nodes.iter().map(start)).await?;
        // It looks up the nodes' names as it starts.
        try_join_all(load_balancer.iter().map(start)).await?;
        snapshot.network.start_upstream(&self.engine, image).await?;

        let cluster = self.attach(&snapshot.network, spec).await?;
        try_join_all(cluster.nodes.iter().map(|node| node.await_boot())).await?;
        tokio::try_join!(cluster.add_images(image), cluster.await_api())?;
        tokio::try_join!(snapshot.inventory.compare(&cluster.api), cluster.renew_kubeconfig(), cluster.resume())?;
        cluster.await_settled().await?;
        cluster.await_pod_ranges(&cluster.nodes).await?;
        // A node that was not ready for a moment is tainted for a moment.
        let is_as_saved = async || snapshot.inventory.compare(&cluster.api).await.map(Poll::Ready);
        poll_until("it is as it was saved", DEADLINE, is_as_saved).await?;
        Ok(cluster)
    }

    async fn start(&self, container: &Container, node_image: &NodeImage) -> Result<()> {
        let (ipv4, ipv6) = container.address;
        let create = (self.engine.docker().arg("create").args(&container.options))
            .arg(format!("--ip={ipv4}"))
            .args(ipv6.map(|address| format!("--ip6={address}")))
            .arg(container.image.as_ref().unwrap_or(&node_image.reference));
        self.engine.finish(create).await?;
        self.engine.finish(self.engine.unpack_in(&container.name, BASE64_STANDARD.decode(&container.files)?)).await?;
        self.engine.finish(self.engine.docker().args(["start", &container.name])).await.map(drop)
    }
}

impl KindCluster {
    fn control_planes(&self) -> impl Iterator<Item = &Rc<KindNode>> {
        self.nodes.iter().filter(|node| node.name.role == Role::ControlPlane)
    }

    async fn await_api(&self) -> Result<()> {
        poll_until("the API is ready", DEADLINE, async || self.api.ensure_ready().await.map(Poll::Ready)).await
    }

    /// Starts each kubelet now that it will be answered, and returns once each node reaches the API through its Service.
    async fn resume(&self) -> Result<()> {
        let service = self.api.of::<Service>().get("default", "kubernetes").await?;
        let address = *cluster_ips(&service).first().context("the API's Service has no address")?;
        let resume = async |node: &Rc<KindNode>| {
            node.run(&["dnsdrill-await-proxy", &address.to_string(), "dnsdrill-snapshot", "resume"]).await?;
            let reaches = async || Ok(Poll::when(node.reaches(address, 443).await?, "it does not"));
            poll_until(format!("{} reaches the API's Service", node.name), DEADLINE, reaches).await
        };
        tokio::try_join!(try_join_all(self.nodes.iter().map(resume)), self.elect_first_control_plane()).map(drop)
    }

    /// As after `kubeadm init`. Losing the node that leads takes longer to notice than losing another.
    async fn elect_first_control_plane(&self) -> Result<()> {
        let first = config::container_name(&self.name, &self.spec, self.nodes[0].name);
        for component in ["kube-controller-manager", "kube-scheduler"] {
            let holder = poll_until(format!("a {component} leads"), DEADLINE, async || {
                let lease = self.api.of::<Lease>().find(SYSTEM_NAMESPACE, component).await?;
                let holder = lease.and_then(|lease| lease.spec?.holder_identity);
                Ok(holder.map_or(Poll::Pending("none does".to_owned()), Poll::Ready))
            });
            let holder = holder.await?;
            ensure!(holder.starts_with(&format!("{first}_")), "the {component} that leads is {holder}");
        }
        let stand_by = async |node: &Rc<KindNode>| {
            let started = async || node.run(&["dnsdrill-snapshot", "stand-by"]).await.map(Poll::Ready);
            poll_until(format!("the control plane of {} runs", node.name), DEADLINE, started).await
        };
        try_join_all(self.control_planes().skip(1).map(stand_by)).await.map(drop)
    }

    async fn await_settled(&self) -> Result<()> {
        let has_reported = |node: &Node| {
            let info = node.status.as_ref().and_then(|status| status.node_info.as_ref());
            node.is_ready() && info.is_some_and(|info| !info.machine_id.is_empty())
        };
        poll_until("every node has reported that it is ready", DEADLINE, async || {
            let nodes = self.api.of::<Node>().list(None, "").await?;
            let waiting: Vec<String> = nodes.iter().filter(|node| !has_reported(node)).map(Node::name_any).collect();
            Ok(Poll::when(waiting.is_empty(), format!("not ready: {}", waiting.join(", "))))
        })
        .await?;
        for daemon_set in self.api.list("daemonsets", None, "").await? {
            self.api.await_rollout(&ObjectId::of(&daemon_set), DEADLINE).await?;
        }
        if self.control_planes().count() > 1 {
            let is_ready = async |node: &Rc<KindNode>| {
                let server = format!("--server=https://localhost:{API_PORT}");
                let ask = ["kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", &server, "get", "--raw=/readyz"];
                let answers = async || node.run(&ask).await.map(Poll::Ready);
                poll_until(format!("the API server of {} is ready", node.name), DEADLINE, answers).await
            };
            try_join_all(self.control_planes().map(is_ready)).await?;
        }
        Ok(())
    }
}
