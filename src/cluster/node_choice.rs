//! The nodes on which the agent is to run.

use std::collections::BTreeMap;

use anyhow::Result;
use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;

use super::api::Api;
use crate::model::digest;

/// The labels of nodes that are no machines, and take no DaemonSet: those of Fargate and of the virtual kubelet.
pub const VIRTUAL_NODE_LABELS: [(&str, &str); 2] =
    [("eks.amazonaws.com/compute-type", "fargate"), ("type", "virtual-kubelet")];

#[derive(Clone, Default)]
pub struct NodeChoice {
    /// A label selector, as kubectl takes it.
    pub selector: Option<String>,
    pub excluded: Vec<String>,
    /// No sample is taken, however many the nodes are.
    pub every_node: bool,
}

pub fn is_virtual(node: &Node) -> bool {
    VIRTUAL_NODE_LABELS.iter().any(|(key, value)| node.labels().get(*key).is_some_and(|its| its == value))
}

impl NodeChoice {
    /// The machines with Linux that it leaves, by name.
    pub async fn nodes(&self, api: &Api) -> Result<Vec<Node>> {
        let labels: Vec<&str> = self.selector.as_deref().into_iter().chain(["kubernetes.io/os=linux"]).collect();
        let mut nodes = api.of::<Node>().list(None, &labels.join(",")).await?;
        nodes.retain(|node| !is_virtual(node) && !self.excluded.contains(&node.name_any()));
        Ok(nodes)
    }
}

/// In an order of which any beginning is a fair sample, and the same each time: zone after zone, and within a zone
/// by a digest of the name, since neighbours in the alphabet are of one pool.
pub fn in_sample_order<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> Vec<&'a Node> {
    let mut nodes: Vec<&Node> = nodes.into_iter().collect();
    nodes.sort_by_cached_key(|node| digest::hex(node.name_any().as_bytes()));
    let mut taken = BTreeMap::<_, usize>::new();
    let mut turn = |node: &'a Node| {
        let of_zone = taken.entry(node.labels().get("topology.kubernetes.io/zone")).or_default();
        *of_zone += 1;
        (*of_zone, node)
    };
    let mut turns: Vec<(usize, &Node)> = nodes.into_iter().map(&mut turn).collect();
    turns.sort_by_key(|(turn, _)| *turn);
    turns.into_iter().map(|(_, node)| node).collect()
}
