//! From a snapshot to a copy that has proved itself whole and settled.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::rc::Rc;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::future::try_join_all;
use k8s_openapi::api::core::v1::{Node, Service};
use kube::ResourceExt;

use super::{Container, DEADLINE, Snapshot};
use crate::cluster::api::{NodeState, ObjectId, SYSTEM_NAMESPACE, cluster_ips};
use crate::cluster::capabilities::{API_PORT, Firewall, Shell};
use crate::cluster::kind::blueprint::Blueprint;
use crate::cluster::kind::handle::ClusterHandle;
use crate::cluster::kind::image::NodeImage;
use crate::cluster::kind::node::KindNode;
use crate::cluster::kind::running::KindCluster;
use crate::host::{Poll, poll_until};

impl ClusterHandle {
    /// The snapshot's network must be ours, and empty.
    pub(in crate::cluster::kind) async fn restore(
        &self,
        snapshot: &Snapshot,
        blueprint: &Blueprint<'_>,
    ) -> Result<Rc<KindCluster>> {
        let Blueprint { spec, image, .. } = blueprint;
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
        let has_several = spec.control_planes > 1;
        let steers_dns_pods = has_several && blueprint.runs_kubeadm_dns();
        if steers_dns_pods {
            cluster.shun_other_api_servers(true).await?;
        }
        tokio::try_join!(snapshot.inventory.compare(&cluster.api), cluster.renew_kubeconfig(), cluster.resume())?;
        cluster.await_settled().await?;
        if steers_dns_pods {
            cluster.api.await_rollout(&ObjectId::new("deployment", SYSTEM_NAMESPACE, "coredns"), DEADLINE).await?;
            cluster.shun_other_api_servers(false).await?;
        }
        if has_several {
            cluster.await_each_api_server().await?;
            cluster.hand_etcd_to_first_control_plane().await?;
        }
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
        Ok(())
    }

    async fn await_each_api_server(&self) -> Result<()> {
        let server = format!("--server=https://localhost:{API_PORT}");
        let ask = ["kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", &server, "get", "--raw=/readyz"];
        let is_ready = async |node: &Rc<KindNode>| {
            let answers = async || node.run(&ask).await.map(Poll::Ready);
            poll_until(format!("the API server of {} is ready", node.name), DEADLINE, answers).await
        };
        try_join_all(self.control_planes().map(is_ready)).await.map(drop)
    }
}
