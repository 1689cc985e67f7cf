//! From kind's cluster to one whose nodes can come back from a power cut without the API.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use anyhow::Result;
use futures::future::try_join_all;
use ipnet::IpNet;

use super::config::POD_RANGE;
use super::{Cluster, Node};
use crate::dns::manifest::{self, list_at};
use crate::host::{Poll, poll_until};
use crate::scenario::ClusterSpec;

const DEADLINE: Duration = Duration::from_secs(120);
/// Streamed to containerd, since `kind load` fails with some versions of Docker.
pub(super) const IMPORT_IMAGE: [&str; 6] = ["ctr", "--namespace", "k8s.io", "images", "import", "-"];
const COREDNS_REPOSITORY: &str = "registry.k8s.io/coredns/coredns";

impl Cluster {
    pub(super) async fn provision(&self, spec: &ClusterSpec) -> Result<()> {
        let import = try_join_all(self.nodes.iter().map(|node| self.import_images(node, spec)));
        tokio::try_join!(self.route_pods(spec, &self.nodes), import)?;
        self.install_hubs(spec).await?;
        poll_until("every node is ready", DEADLINE, async || {
            let nodes = self.api.list("nodes", None, "").await?;
            let waiting: Vec<&str> =
                nodes.iter().filter(|node| !manifest::is_ready(node)).map(manifest::name).collect();
            Ok(Poll::when(waiting.is_empty(), format!("not ready: {}", waiting.join(", "))))
        })
        .await
    }

    fn pod_ranges(&self, node: &Node) -> Vec<IpNet> {
        self.pod_ranges.borrow().get(&node.name.to_string()).cloned().unwrap_or_default()
    }

    /// That of IPv4.
    pub fn pod_range(&self, node: &Node) -> Option<String> {
        self.pod_ranges(node).iter().find(|range| range.addr().is_ipv4()).map(IpNet::to_string)
    }

    async fn await_pod_ranges(&self, joined: &[Node]) -> Result<BTreeMap<String, Vec<IpNet>>> {
        poll_until("every node has a pod range", DEADLINE, async || {
            let nodes = self.api.list("nodes", None, "").await?;
            let of =
                |node| list_at(node, "spec/podCIDRs").iter().filter_map(|range| range.as_str()?.parse().ok()).collect();
            let ranges: BTreeMap<String, Vec<IpNet>> =
                nodes.iter().map(|node| (manifest::name(node).to_owned(), of(node))).collect();
            // `kubeadm join` can end before its node has registered.
            let lacks_range = |node: &Node| ranges.get(&node.name.to_string()).is_none_or(Vec::is_empty);
            Ok(if joined.iter().any(lacks_range) { Poll::Pending(format!("{ranges:?}")) } else { Poll::Ready(ranges) })
        })
        .await
    }

    /// Gives each node a route to the others' pods, and a link-local DNS address if the cluster has one.
    pub async fn route_pods(&self, spec: &ClusterSpec, joined: &[Node]) -> Result<()> {
        self.pod_ranges.replace(self.await_pod_ranges(joined).await?);
        let configure = async |node: &Node| {
            let others = self.nodes.iter().filter(|other| other.name != node.name);
            let route = |other: &Node, range: IpNet| {
                let via: IpAddr = if range.addr().is_ipv4() { other.address.into() } else { other.ipv6?.into() };
                Some(format!("route replace {range} via {via}\n"))
            };
            let routes =
                others.flat_map(|other| self.pod_ranges(other).into_iter().filter_map(|range| route(other, range)));
            // On lo, because not every kernel has dummy interfaces.
            let local_dns = spec
                .cluster_dns
                .filter(|address| address.0.is_link_local())
                .map(|address| format!("address replace {address}/32 dev lo\n"));
            node.put([("/etc/dnsdrill/ip-commands", routes.chain(local_dns).collect::<String>())]).await?;
            node.set_rules(
                "masquerade",
                &[format!("nat -A DNSDRILL-NAT -s {POD_RANGE} -d {} -j MASQUERADE", self.upstream)],
            )
            .await
        };
        try_join_all(self.powered_nodes().map(configure)).await.map(drop)
    }

    async fn import_images(&self, node: &Node, spec: &ClusterSpec) -> Result<()> {
        let import = node.command(&IMPORT_IMAGE)?;
        import.input(self.image.payload.image.clone()).run().await?;
        if let Some((real, declared)) = self.image.coredns_stand_in(spec).zip(spec.coredns) {
            let (real, declared) =
                (format!("{COREDNS_REPOSITORY}:v{real}"), format!("{COREDNS_REPOSITORY}:v{declared}"));
            node.run(&["ctr", "--namespace", "k8s.io", "images", "tag", &real, &declared]).await?;
        }
        Ok(())
    }
}
