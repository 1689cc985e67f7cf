//! Installs a chart with the real helm, and lets a step upgrade it.

use std::collections::BTreeSet;
use std::env;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::try_join_all;
use serde_json::{Value, json};

use super::dump;
use super::images::{self, CoreDns};
use crate::cluster::api::ObjectId;
use crate::cluster::handle::Cluster;
use crate::cluster::images::qualified;
use crate::cluster::node::Node;
use crate::dns::manifest::{self, dns, list_at, split_image, text_at};
use crate::host::{Command, Poll, poll_until};
use crate::scenario::{Chart, Plan};

/// Without the variables that would lead helm past `KUBECONFIG` to another cluster.
pub(super) fn isolated(command: Command) -> Command {
    let leads_away =
        |name: &str| name.starts_with("HELM_KUBE") || name.starts_with("HELM_DRIVER") || name == "HELM_NAMESPACE";
    let names = env::vars_os().map(|(name, _)| name).filter(|name| name.to_str().is_some_and(leads_away));
    command.configure(|command| names.fold(command, |command, name| command.env_remove(name)))
}

/// Only a `run` step may start a program that a file chooses. A URL's scheme would choose a plugin of helm's or a helper
/// of git's, and kubectl's preferences may turn on the plugins of a kustomization.
pub(super) fn without_plugins(command: Command) -> Command {
    command.env("HELM_PLUGINS", "/dev/null").env("KUBERC", "off").env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh")
}

/// Adds the release, the chart and its values, which are written into `dir`.
pub(super) fn with_chart(mut command: Command, chart: &Chart, dir: &Path) -> Result<Command> {
    for (index, values) in chart.values.iter().enumerate() {
        // helm reads the flag as CSV, and would take what follows a comma for another file.
        let file = dir.join(format!("{}-{}", index + 1, values.name.replace([',', '"', '\n'], "_")));
        std::fs::write(&file, &values.text)?;
        command = command.arg("--values").arg(file);
    }
    let path = chart.path.as_ref().context("the chart has not been pulled")?;
    Ok(command.args(["--namespace", chart.settings.namespace.as_str(), &chart.settings.release]).arg(path))
}

/// Gives a step's command the helm that installed the plan's chart, and tells it of that chart.
pub fn offer_helm(command: Command, plan: &Plan) -> Command {
    let Some(chart) = plan.dns.charts().next() else { return isolated(command) };
    let command = isolated(command).env("DNSDRILL_RELEASE", &chart.settings.release);
    command.env("HELM_NAMESPACE", chart.settings.namespace.as_str()).configure(|command| {
        let own = command.get_envs().find(|(name, _)| *name == "PATH").and_then(|(_, path)| Some(path?.to_owned()));
        let path = own.or_else(|| env::var_os("PATH")).unwrap_or_default();
        let joined = env::join_paths(env::split_paths(&path).chain(chart.program.parent().map(Path::to_owned)));
        command.env("PATH", joined.unwrap_or(path)).envs(chart.path.as_ref().map(|path| ("DNSDRILL_CHART", path)))
    })
}

pub(super) async fn install(cluster: &Cluster, chart: &Chart, objects: &[Value], coredns: &CoreDns) -> Result<()> {
    let rendered = objects.iter().flat_map(images::containers).map(|container| text_at(container, "image"));
    // One that is named with its tag may come with an upgrade.
    let announced = coredns.swaps.keys().map(String::as_str).filter(|old| !split_image(old).1.is_empty());
    for old in rendered.chain(announced).collect::<BTreeSet<_>>() {
        if let Some(new) = coredns.replacement(old).filter(|new| *new != old) {
            try_join_all(cluster.nodes.iter().map(|node| alias(node, new, old))).await?;
        }
    }
    if let Some(service) = dns::main_service(objects).filter(|service| service["spec"]["clusterIP"].is_string()) {
        cluster.api.apply(&reservation(service, chart), "").await?;
    }
    let monitoring = objects.iter().filter(|object| dump::is_monitoring(object));
    let kinds: BTreeSet<_> =
        monitoring.map(|object| (text_at(object, "apiVersion"), text_at(object, "kind"))).collect();
    try_join_all(kinds.into_iter().map(|(api_version, kind)| define(cluster, api_version, kind))).await?;
    let dir = crate::host::scratch_dir()?;
    let program = chart.program.to_str().context("the path of helm is not UTF-8")?;
    let helm = without_plugins(isolated(cluster.kubeconfig()?.command(program)))
        .env("KUBECACHEDIR", dir.path())
        .arg("install");
    with_chart(helm, chart, dir.path())?.deadline(Duration::from_secs(360)).run().await.map(drop)
}

/// helm leaves nothing out, so the API learns an object's kind. It then stores the object, and nothing reads it.
async fn define(cluster: &Cluster, api_version: &str, kind: &str) -> Result<()> {
    let (group, version) = api_version.split_once('/').context("the object has no API group")?;
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let plural = format!("{}s", kind.to_lowercase());
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        },
    });
    let id = ObjectId::of(&cluster.api.apply(&definition, "").await?);
    poll_until(format!("the API knows the kind {kind}"), Duration::from_secs(30), async || {
        let defined = cluster.api.get(&id).await?;
        let is_established = |condition: &Value| condition["type"] == "Established" && condition["status"] == "True";
        Ok(Poll::when(list_at(&defined, "status/conditions").iter().any(is_established), "it is not established"))
    })
    .await
}

/// Makes an image known on a node by another name as well.
async fn alias(node: &Node, image: &str, name: &str) -> Result<()> {
    let node = node.shell()?;
    let (image, name) = (qualified(image), qualified(name));
    let tag = ["ctr", "--namespace", "k8s.io", "images", "tag", "--force", "--", &image, &name];
    if node.run(&tag).await.is_err() {
        node.run(&["ctr", "--namespace", "k8s.io", "images", "pull", "--", &image]).await?;
        node.run(&tag).await?;
    }
    Ok(())
}

/// The least Service that holds the address which pods are given. helm adopts it, and an upgrade keeps its address.
fn reservation(service: &Value, chart: &Chart) -> Value {
    let port = list_at(service, "spec/ports").iter().find(|port| port["port"] == 53 && port["protocol"] == "UDP");
    json!({
        "apiVersion": "v1", "kind": "Service",
        "metadata": {
            "name": manifest::name(service), "namespace": service["metadata"]["namespace"],
            "labels": {"app.kubernetes.io/managed-by": "Helm"},
            "annotations": {
                "meta.helm.sh/release-name": chart.settings.release,
                "meta.helm.sh/release-namespace": chart.settings.namespace,
            },
        },
        "spec": {"clusterIP": service["spec"]["clusterIP"], "ports": [port]},
    })
}
