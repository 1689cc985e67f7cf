//! From a new cluster to its snapshot. The cluster is of no use afterwards.

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::future::try_join_all;
use serde_json::{Value, json};

use super::inventory::{Inventory, is_mirror_pod};
use super::{Container, DEADLINE, Snapshot};
use crate::cluster::api::{Api, ObjectId, Patch, PodState, SYSTEM_NAMESPACE};
use crate::cluster::capabilities::Shell;
use crate::cluster::kind::config;
use crate::cluster::kind::handle::ClusterHandle;
use crate::cluster::kind::network::Network;
use crate::cluster::kind::running::KindCluster;
use crate::cluster::roles::Dns;
use crate::dns::manifest::{self, list_at, text_at};
use crate::host::{Poll, archive, poll_until, tail};
use crate::model::now;

const LOAD_BALANCER_CONFIG: &str = "/usr/local/etc/haproxy/haproxy.cfg";

impl ClusterHandle {
    /// Waits until the cluster could be saved, and says why it should not be. It is unharmed so far.
    pub(in crate::cluster::kind) async fn objection_to_saving(&self, cluster: &KindCluster) -> Result<Option<String>> {
        poll_until("every pod has its node", DEADLINE, async || is_placed(&cluster.api).await).await?;
        let first = cluster.nodes[0].name.to_string();
        if Dns::find(&cluster.api).await?.pods().await?.iter().any(|pod| pod.node() != Some(&first)) {
            return Ok(Some(format!("its DNS pods are not all on {first}, which is too rare to repeat in every run")));
        }
        let is_haproxy = |arguments: Vec<String>| arguments.last().is_some_and(|image| image.contains("/haproxy:"));
        let has_several = cluster.spec.control_planes > 1;
        let is_unknown = has_several && !is_haproxy(self.run_arguments(&config::load_balancer_name(&cluster.name))?);
        Ok(is_unknown.then(|| "this kind's load balancer is not HAProxy, and so cannot be saved".to_owned()))
    }

    pub(in crate::cluster::kind) async fn save(&self, network: Network, cluster: &KindCluster) -> Result<Snapshot> {
        try_join_all(cluster.nodes.iter().map(|node| node.run(&["dnsdrill-snapshot", "quiesce"]))).await?;
        forget_what_ran(&cluster.api).await?;
        keep_join_token(&cluster.api).await?;
        let inventory = Inventory::take(&cluster.api).await?;

        let addresses = network.addresses(&self.engine).await?;
        let container = |name: String, files: Vec<u8>, is_node: bool| {
            let mut options = self.run_arguments(&name)?;
            options.retain(|option| option != "--detach");
            let image = options.pop().filter(|_| !is_node);
            let address = *addresses.get(&name).with_context(|| format!("{name} has no address"))?;
            anyhow::Ok(Container { name, address, options, image, files: BASE64_STANDARD.encode(files) })
        };
        let pack = cluster.nodes.iter().enumerate().map(async |(index, node)| {
            let place = if index == 0 { "first" } else { "other" };
            // The archive holds keys, and so must not become part of an error.
            let packed = node.command(&["dnsdrill-snapshot", "pack", place])?.output().await?;
            let said = tail(&String::from_utf8_lossy(&packed.stderr));
            ensure!(packed.status.success(), "cannot pack the files of {}{said}", node.name);
            container(config::container_name(&network.name, &cluster.spec, node.name), packed.stdout, true)
        });
        let mut containers = try_join_all(pack).await?;
        let load_balancer = config::load_balancer_name(&network.name);
        if addresses.contains_key(&load_balancer) {
            let copy = self.scratch.join("haproxy.cfg");
            let source = format!("{load_balancer}:{LOAD_BALANCER_CONFIG}");
            self.engine.docker().args(["cp", &source]).arg(&copy).run().await?;
            let files = archive::tar([(LOAD_BALANCER_CONFIG, std::fs::read(&copy)?)])?;
            containers.push(container(load_balancer, files, false)?);
        }
        let kubeconfig = std::fs::read_to_string(&self.kubeconfig)?;
        Ok(Snapshot { saved_at: now(), network, kubeconfig, containers, inventory })
    }
}

/// Whether the controllers have nothing left to do that would change the inventory. The pods stay where they are put.
async fn is_placed(api: &Api) -> Result<Poll<()>> {
    for daemon_set in api.list("daemonsets", None, "").await? {
        if let Poll::Pending(seen) = api.rollout(&ObjectId::of(&daemon_set)).await? {
            return Ok(Poll::Pending(format!("{}: {seen}", manifest::name(&daemon_set))));
        }
    }
    let lacks_pods = |deployment: &&Value| {
        let [has, wants] = ["status", "spec"].map(|part| deployment[part]["replicas"].as_u64().unwrap_or(0));
        has != wants
    };
    let is_moving = |pod: &&Value| pod["spec"]["nodeName"].is_null() || !pod["metadata"]["deletionTimestamp"].is_null();
    let is_starting = |node: &&Value| {
        list_at(node, "spec/taints").iter().any(|taint| text_at(taint, "key").starts_with("node.kubernetes.io/"))
    };
    let (deployments, pods, nodes) =
        tokio::try_join!(api.list("deployments", None, ""), api.list("pods", None, ""), api.list("nodes", None, ""))?;
    let waiting =
        deployments.iter().find(lacks_pods).or(pods.iter().find(is_moving)).or(nodes.iter().find(is_starting));
    Ok(waiting.map_or(Poll::Ready(()), |object| Poll::Pending(format!("{} is not settled", ObjectId::of(object)))))
}

/// After a restart the API would still call every pod ready. With that gone, whatever a copy says of itself is from its
/// own boot, no container counts as restarted, and no lease has to expire first.
async fn forget_what_ran(api: &Api) -> Result<()> {
    let unstarted = json!({
        "phase": "Pending", "conditions": null, "containerStatuses": null, "initContainerStatuses": null,
        "podIP": null, "podIPs": null, "startTime": null,
    });
    let statuses = [
        ("pods", unstarted),
        ("replicasets", Value::Null),
        ("deployments", Value::Null),
        ("daemonsets", Value::Null),
        ("nodes", json!({"nodeInfo": {"machineID": ""}})),
    ];
    for (kind, status) in statuses {
        let reset = async |object: Value| match is_mirror_pod(&object) {
            true => api.delete(&ObjectId::of(&object), true).await.map(drop),
            false => api.patch_status(&ObjectId::of(&object), status.clone()).await,
        };
        try_join_all(api.list(kind, None, "").await?.into_iter().map(reset)).await?;
    }
    let of_pods = "endpointslice.kubernetes.io/managed-by=endpointslice-controller.k8s.io";
    for (kind, labels) in [("endpointslices", of_pods), ("leases", "!apiserver.kubernetes.io/identity"), ("events", "")]
    {
        let delete = async |object: Value| api.delete(&ObjectId::of(&object), false).await;
        try_join_all(api.list(kind, None, labels).await?.into_iter().map(delete)).await?;
    }
    Ok(())
}

/// A node that has left joins with kind's token, which would expire after a day.
async fn keep_join_token(api: &Api) -> Result<()> {
    let secrets = api.list("secrets", Some(SYSTEM_NAMESPACE), "").await?;
    for token in secrets.iter().filter(|secret| secret["type"] == "bootstrap.kubernetes.io/token") {
        api.patch(&ObjectId::of(token), Patch::Merge(json!({"data": {"expiration": null}}))).await?;
    }
    Ok(())
}
