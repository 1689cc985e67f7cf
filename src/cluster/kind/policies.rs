//! Lets kindnet enforce NetworkPolicies. It filters only the pods of the node that has its host's name, and dnsdrill
//! gives nodes other names than their containers have.

use std::time::Duration;

use anyhow::Result;
use futures::future::try_join_all;

use crate::cluster::api::{ObjectId, SYSTEM_NAMESPACE};
use crate::cluster::handle::Cluster;
use crate::cluster::node::Node;

/// Whether it has worked is for a trial to show.
pub async fn enable_network_policies(cluster: &Cluster) -> Result<()> {
    let rename = async |node: &Node| {
        node.shell()?.write_file("/etc/dnsdrill/hostname", Some(node.name.as_bytes())).await?;
        node.shell()?.run(&["dnsdrill-network"]).await
    };
    try_join_all(cluster.nodes.iter().map(rename)).await?;
    let (api, id) = (&cluster.api, ObjectId::new("daemonset", SYSTEM_NAMESPACE, "kindnet"));
    let Some(kindnet) = api.find(&id).await? else { return Ok(()) };
    for pod in api.pods_of(&kindnet).await? {
        api.delete(&ObjectId::of_typed(&pod), false).await?;
    }
    api.await_rollout(&id, Duration::from_secs(120)).await
}
