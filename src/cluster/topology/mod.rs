//! Installs a cluster's DNS, and finds its objects by what they are.

mod adapt;
mod dump;
mod helm;
mod images;
mod render;
mod roles;
mod rollout;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use anyhow::{Context, Result};
pub use helm::offer_helm;
pub use images::CoreDns;
pub use render::{Unusable, prepare};
pub use roles::Dns;
use serde_json::{Value, json};

use self::rollout::DEADLINE;
use crate::cluster::{Cluster, ObjectId, Patch, SYSTEM_NAMESPACE};
use crate::dns::corefile::{self, Version};
use crate::dns::manifest::{self, dns, split_image, text_at};
use crate::host::{Poll, poll_until};
use crate::scenario::{Contents, Installer, Plan};

pub const CONTAINERS: &str = "spec/template/spec/containers";
const KUBEADM_OBJECTS: [(&str, &str); 6] = [
    ("deployment", "coredns"),
    ("service", "kube-dns"),
    ("configmap", "coredns"),
    ("serviceaccount", "coredns"),
    ("clusterrole", "system:coredns"),
    ("clusterrolebinding", "system:coredns"),
];

/// Returns once every workload is rolled out. The plan must have been through [`prepare`]. What runs otherwise than its
/// files say is added to `notes`, also if it then fails.
pub async fn install(cluster: &Cluster, plan: &Plan, notes: &mut Vec<String>) -> Result<CoreDns> {
    let stock = ObjectId::new("deployment", SYSTEM_NAMESPACE, "coredns");
    let image = text_at(&cluster.api.get(&stock).await?, &format!("{CONTAINERS}/0/image")).to_owned();
    let version = cluster.image.coredns_stand_in(&plan.cluster).map_or_else(|| split_image(&image).1.parse(), Ok)?;
    let is_only = cluster.image.is_offline();
    let mut coredns = CoreDns { image, version, is_only, swaps: plan.images.clone(), fitted: Vec::new() };

    let mut dns = plan.dns.clone();
    let swapped = coredns.swap_into(&mut dns);
    // A version that the scenario pins is meant to meet the Corefile as it is.
    if let Some(text) = dns.corefile.as_mut().filter(|_| is_only && plan.cluster.coredns.is_none()) {
        dns.notes.extend(coredns.fitting(text, "the Corefile"));
        *text = corefile::fit(text, version)?;
    }
    notes.extend(plan.cluster.kind.iter().flat_map(|theirs| theirs.departures(&cluster.image.base)));
    notes.append(&mut dns.notes);
    swapped?;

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
        rollout::wait(cluster, &workload).await?;
    }
    let theirs = dns::servers(dns.objects()).into_iter().filter(|_| !dns.keeps_kubeadm).find_map(|server| {
        let image = coredns.replacement(server.image()).map_or(server.image(), String::as_str);
        split_image(image).1.parse().ok().filter(|_| image != coredns.image && server.program == dns::Program::CoreDns)
    });
    Ok(CoreDns { version: theirs.unwrap_or(version), ..coredns })
}

fn namespace_of(object: &Value) -> &str {
    Some(text_at(object, "metadata/namespace")).filter(|name| !name.is_empty()).unwrap_or(SYSTEM_NAMESPACE)
}

async fn apply_bundles(cluster: &Cluster, dns: &Contents, coredns: &CoreDns) -> Result<()> {
    for name in dns.objects().map(namespace_of).collect::<BTreeSet<_>>() {
        cluster.api.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}), "").await?;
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

/// Applies a file that a step names, with the swaps that the topology got.
pub async fn apply_file(
    cluster: &Cluster,
    plan: &Plan,
    coredns: &CoreDns,
    path: &str,
    namespace: &str,
) -> Result<Vec<Value>> {
    let mut applied = Vec::new();
    for mut object in manifest::parse(plan.file(path))? {
        dump::clean(&mut object);
        coredns.equip(&mut object, path.starts_with("builtin:"));
        applied.push(cluster.api.apply(&object, namespace).await.with_context(|| format!("in {path}"))?);
    }
    Ok(applied)
}

/// Running pods would go on with the old Corefile if they refused the new one, so all are replaced.
async fn restart_on(cluster: &Cluster, corefile: &str) -> Result<()> {
    let id = ObjectId::new("configmap", SYSTEM_NAMESPACE, "coredns");
    cluster.api.patch(&id, Patch::Merge(json!({"data": {"Corefile": corefile}}))).await?;
    for pod in Dns::find(&cluster.api).await?.pods().await? {
        cluster.api.delete(&ObjectId::of(&pod), true).await?;
    }
    Ok(())
}

/// Today's Corefile does not start an old CoreDNS. The pods must stay where kubeadm put them, so they are not replaced.
/// Returns the Corefile as it was.
async fn fit_corefile(cluster: &Cluster, version: Version) -> Result<String> {
    let id = ObjectId::new("configmap", SYSTEM_NAMESPACE, "coredns");
    let config = cluster.api.get(&id).await?;
    let fitted = corefile::fit(text_at(&config, "data/Corefile"), version)?;
    if fitted != text_at(&config, "data/Corefile") {
        cluster.api.patch(&id, Patch::Merge(json!({"data": {"Corefile": fitted}}))).await?;
        let pods = Dns::find(&cluster.api).await?.pods().await?;
        // A new kubelet mounts the file anew, and forgets that it meant to wait before the next start.
        for node in
            cluster.nodes.iter().filter(|node| pods.iter().any(|pod| pod["spec"]["nodeName"] == node.name.to_string()))
        {
            node.run(&["systemctl", "restart", "kubelet"]).await?;
        }
    }
    Ok(text_at(&config, "data/Corefile").to_owned())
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
