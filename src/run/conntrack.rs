//! Keeps a run's probes from filling the conntrack table of its nodes.

use anyhow::Result;

use crate::cluster::Cluster;
use crate::history::Stream;
use crate::model::conntrack::Table;

/// Returns a warning, if there is cause for one. Nodes share a kernel, which need not be this machine's.
pub async fn admit(cluster: &Cluster, streams: &[Stream], replicas: usize) -> Result<Option<String>> {
    let Some(node) = cluster.powered_nodes().next() else { return Ok(None) };
    let settings = node.shell(r#"cat "$@" 2>/dev/null || true"#, &Table::FILES)?.run().await?;
    let senders = streams.iter().map(|stream| (format!("{}/{}", stream.node, stream.probe), &stream.spec));
    Ok(Table::parse(&settings).unwrap_or(Table::OF_KUBE_PROXY).admit(senders, replicas)?)
}
