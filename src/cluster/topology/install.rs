//! Puts a topology in the place of kubeadm's DNS.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use serde_json::{Value, json};

use super::images::CoreDns;
use super::rollout::{self, DEADLINE};
use super::{dump, helm};
use crate::cluster::api::{ObjectId, Patch, PodState, SYSTEM_NAMESPACE};
use crate::cluster::handle::Cluster;
use crate::cluster::kind::{NodeImage, UNFITTED_COREFILE};
use crate::cluster::roles::Dns;
use crate::dns::corefile::{self, Version};
use crate::dns::manifest::{self, dns, split_image, text_at};
use crate::host::{Poll, poll_until};
use crate::scenario::{Contents, Installer, Plan};

const KUBEADM_OBJECTS: [(&str, &str); 6] = [
    ("deployment", "coredns"),
    ("service", "kube-dns"),
    ("configmap", "coredns"),
    ("serviceaccount", "coredns"),
    ("clusterrole", "system:coredns"),
    ("clusterrolebinding", "system:coredns"),
];

pub struct Installed {
    pub coredns: CoreDns,
    /// The version that answers, or the name of its image if that has none.
    pub version: String,
}

/// Returns once every workload is rolled out. The plan must have been through `prepare`. What runs otherwise than its
/// files say is added to `notes`, also if it then fails.
pub async fn install(cluster: &Cluster, nodes: &NodeImage, plan: &Plan, notes: &mut Vec<String>) -> Result<Installed> {
    let stock = ObjectId::new("deployment", SYSTEM_NAMESPACE, "coredns");
    let image = cluster.api.of::<Deployment>().get(&stock.namespace, &stock.name).await?.spec;
    let image = image.and_then(|spec| spec.template.spec?.containers.into_iter().next()?.image);
    let image = image.context("kubeadm's CoreDNS has no image")?;
    let version = nodes.supply.stand_in(&plan.cluster).map_or_else(|| split_image(&image).1.parse(), Ok)?;
    let mut coredns = CoreDns::new(image, version, plan, &nodes.supply);
    let mut dns = coredns.fit(plan).map_err(anyhow::Error::msg)?;
    notes.extend(plan.cluster.kind.iter().flat_map(|theirs| theirs.departures(&nodes.base)));
    notes.append(&mut dns.notes);

    if !dns.keeps_kubeadm {
        remove_kubeadm_dns(cluster, &dns.borrowed).await?;
    }
    if dns.keeps_kubeadm && dns.corefile.is_none() || dns.borrowed.contains("configmap") {
        let original = fit_corefile(cluster, version).await?;
        // A scenario that is written for kubeadm's DNS knows this. One's own verdict on it could mislead.
        notes.extend(dns.chosen.as_ref().and_then(|_| coredns.fitting(&original, "kubeadm's Corefile")));
    }
    apply_bundles(cluster, &dns, &coredns).await?;
    if let Some(text) = &dns.corefile {
        restart_on(cluster, text).await?;
    }

    let workloads = dns.objects().filter(|object| dns::is_workload(object));
    let own = workloads.map(|object| ObjectId { namespace: namespace_of(object).to_owned(), ..ObjectId::of(object) });
    for workload in dns.keeps_kubeadm.then_some(stock).into_iter().chain(own) {
        rollout::wait(cluster, &workload, !nodes.is_offline()).await?;
    }
    Ok(Installed { version: coredns.serving(&dns), coredns })
}

fn namespace_of(object: &Value) -> &str {
    Some(text_at(object, "metadata/namespace")).filter(|name| !name.is_empty()).unwrap_or(SYSTEM_NAMESPACE)
}

async fn apply_bundles(cluster: &Cluster, dns: &Contents, coredns: &CoreDns) -> Result<()> {
    for name in dns.objects().map(namespace_of).collect::<BTreeSet<_>>() {
        cluster.api.create_namespace(name).await?;
    }
    for bundle in &dns.bundles {
        if let Installer::Helm(chart) = &bundle.installer {
            helm::install(cluster, chart, &bundle.objects, coredns).await?;
            continue;
        }
        // A pod that starts before its ConfigMap or its rights exist waits long before it tries again.
        let mut objects: Vec<&Value> = bundle.objects.iter().collect();
        objects.sort_by_key(|object| dns::is_workload(object));
        for object in objects {
            cluster.api.apply(object, SYSTEM_NAMESPACE).await?;
        }
    }
    Ok(())
}

/// The objects of a file that a step applies, with the swaps that the topology got.
pub fn objects_of_file(plan: &Plan, coredns: Option<&CoreDns>, path: &str) -> Result<Vec<Value>> {
    let mut objects = manifest::parse(plan.file(path))?;
    for object in &mut objects {
        dump::clean(object);
        coredns.inspect(|coredns| coredns.equip(object, path.starts_with("builtin:")));
    }
    Ok(objects)
}

/// Running pods would go on with the old Corefile if they refused the new one, so all are replaced.
async fn restart_on(cluster: &Cluster, corefile: &str) -> Result<()> {
    let id = ObjectId::new("configmap", SYSTEM_NAMESPACE, "coredns");
    cluster.api.patch(&id, Patch::Merge(json!({"data": {"Corefile": corefile}}))).await?;
    for pod in Dns::find(&cluster.api).await?.pods().await? {
        cluster.api.delete(&ObjectId::of_typed(&pod), true).await?;
    }
    Ok(())
}

/// Today's Corefile does not start an old CoreDNS. The pods must stay where kubeadm put them, so they are not replaced.
/// Returns the Corefile as kubeadm wrote it.
async fn fit_corefile(cluster: &Cluster, version: Version) -> Result<String> {
    let id = ObjectId::new("configmap", SYSTEM_NAMESPACE, "coredns");
    let config = cluster.api.of::<ConfigMap>().get(&id.namespace, &id.name).await?;
    let current =
        config.data.as_ref().and_then(|data| data.get("Corefile")).context("kubeadm has written no Corefile")?;
    let fitted = corefile::fit(current, version)?;
    if fitted != *current {
        cluster.api.patch(&id, Patch::Merge(json!({"data": {"Corefile": fitted}}))).await?;
        let pods = Dns::find(&cluster.api).await?.pods().await?;
        // A new kubelet mounts the file anew, and forgets that it meant to wait before the next start.
        for node in cluster.nodes.iter().filter(|node| pods.iter().any(|pod| pod.node() == Some(&node.name))) {
            node.shell()?.run(&["systemctl", "restart", "kubelet"]).await?;
        }
    }
    Ok(config.annotations().get(UNFITTED_COREFILE).unwrap_or(current).clone())
}

async fn remove_kubeadm_dns(cluster: &Cluster, spared: &BTreeSet<&str>) -> Result<()> {
    let dns = Dns::find(&cluster.api).await?;
    for (kind, name) in KUBEADM_OBJECTS.into_iter().filter(|(kind, _)| !spared.contains(kind)) {
        cluster.api.delete(&ObjectId::new(kind, SYSTEM_NAMESPACE, name), false).await?;
    }
    poll_until("kubeadm's DNS pods are gone", DEADLINE, async || {
        Ok(Poll::when(dns.pods().await?.is_empty(), "some remain"))
    })
    .await
}
