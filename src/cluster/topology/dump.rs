//! Makes objects that were saved from a cluster, or written for an old one, fit to be applied. Pure.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::dns::manifest::dns::{self, Server};
use crate::dns::manifest::{self, list_at, rbac, text_at};
use crate::model::text;

const SERVER_METADATA: [&str; 9] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "managedFields",
    "selfLink",
    "ownerReferences",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
];
const SERVER_ANNOTATIONS: [&str; 3] = [
    "kubectl.kubernetes.io/last-applied-configuration",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
];

/// Leaves out what does not belong, cleans the rest, and says what a reader of the verdict should know.
pub fn tidy(objects: &mut Vec<Value>) -> Vec<String> {
    let servers = dns::servers(objects.iter());
    // A dump of a namespace also holds kube-proxy and kubeadm's own settings, which would wreck this cluster.
    let is_wanted = |object: &Value| {
        let is_saved = ["uid", "resourceVersion"].iter().any(|field| object["metadata"][field].is_string());
        !is_monitoring(object) && (!is_saved || belongs(object, &servers, objects))
    };
    let wanted: Vec<bool> = objects.iter().map(is_wanted).collect();
    let (kept, left): (Vec<_>, Vec<_>) = objects.drain(..).zip(wanted).partition(|(_, is_wanted)| *is_wanted);
    objects.extend(kept.into_iter().map(|(object, _)| object));

    let mut notes = Vec::new();
    if !left.is_empty() {
        let kinds: BTreeSet<&str> = left.iter().map(|(object, _)| text_at(object, "kind")).collect();
        let kinds = text::list(kinds, "and");
        notes.push(format!("Left out, as made by controllers or no part of DNS: {} of the kinds {kinds}.", left.len()));
    }
    let renewed: BTreeSet<String> = objects.iter_mut().filter_map(clean).collect();
    notes.extend(
        (!renewed.is_empty()).then(|| format!("Applied under today's API version: {}.", text::list(renewed, "and"))),
    );
    notes
}

fn belongs(object: &Value, servers: &[Server<'_>], all: &[Value]) -> bool {
    let name = manifest::name(object);
    let serves = |server: &Server<'_>| {
        let (workload, labels) = (server.workload, dns::pod_labels(server.workload));
        let is_named = || server.pod().to_string().contains(&Value::from(name).to_string());
        let is_near = manifest::share_namespace(object, workload);
        match text_at(object, "kind") {
            "Service" => dns::leads_to(object, workload),
            "ServiceAccount" => is_near && name == server.account() && name != "default",
            "ConfigMap" => is_near && is_named() && name != "kube-root-ca.crt",
            "Secret" => is_near && is_named() && object["type"] != "kubernetes.io/service-account-token",
            "PriorityClass" => is_named() && !name.starts_with("system-"),
            "ClusterRoleBinding" | "RoleBinding" => is_own_binding(object, server),
            "ClusterRole" | "Role" => all.iter().any(|it| is_own_binding(it, server) && rbac::is_role_of(object, it)),
            "PodDisruptionBudget" => is_near && manifest::selects(&object["spec"]["selector"], labels),
            "NetworkPolicy" => is_near && manifest::selects(&object["spec"]["podSelector"], labels),
            "HorizontalPodAutoscaler" => {
                is_near && text_at(object, "spec/scaleTargetRef/name") == manifest::name(workload)
            }
            _ => std::ptr::eq(object, workload),
        }
    };
    let is_loose = object["kind"] == "ConfigMap" && object["data"]["Corefile"].is_string() || dns::is_service(object);
    is_loose || servers.iter().any(serves)
}

/// Those that name whole groups are Kubernetes' own.
fn is_own_binding(binding: &Value, server: &Server<'_>) -> bool {
    rbac::binds(binding, server) && list_at(binding, "subjects").iter().any(|subject| subject["kind"] != "Group")
}

/// Takes out what an API server wrote. If the object's API version is gone, it gets its successor and returns the old.
pub fn clean(object: &mut Value) -> Option<String> {
    let kind = text_at(object, "kind").to_owned();
    let mut remove = |path: &str, keys: &[&str]| {
        if let Some(map) = object.pointer_mut(path).and_then(Value::as_object_mut) {
            map.retain(|key, _| !keys.contains(&key.as_str()));
        }
    };
    remove("", &["status"]);
    remove("/metadata", &SERVER_METADATA);
    remove("/metadata/annotations", &SERVER_ANNOTATIONS);
    remove("/spec/template/metadata", &["creationTimestamp"]);
    match kind.as_str() {
        // Its token is one of the other cluster.
        "ServiceAccount" => remove("", &["secrets"]),
        // The families are the cluster's, and the first address is in clusterIP too.
        "Service" => {
            remove("/spec", &["ipFamilies"]);
            let addresses = object["spec"].as_object_mut().and_then(|spec| spec.remove("clusterIPs"));
            if let Some(first) =
                addresses.as_ref().and_then(|all| all.get(0)).filter(|_| object["spec"]["clusterIP"].is_null())
            {
                object["spec"]["clusterIP"] = first.clone();
            }
            if object["spec"]["ipFamilyPolicy"] == "RequireDualStack" {
                object["spec"]["ipFamilyPolicy"] = "PreferDualStack".into();
            }
        }
        _ => {}
    }

    let old = text_at(object, "apiVersion").to_owned();
    object["apiVersion"] = match old.split_once("/v1beta")?.0 {
        "extensions" | "apps" if dns::is_workload(object) => {
            // It used to default to this.
            if object["spec"].is_object() && object["spec"]["selector"].is_null() {
                object["spec"]["selector"] = json!({"matchLabels": dns::pod_labels(object)});
            }
            "apps/v1".into()
        }
        group @ ("rbac.authorization.k8s.io" | "policy") if kind != "PodSecurityPolicy" => format!("{group}/v1").into(),
        _ => return None,
    };
    Some(format!("{kind} {old}"))
}

/// Of Prometheus's operator, which no cluster here has.
pub(super) fn is_monitoring(object: &Value) -> bool {
    text_at(object, "apiVersion").starts_with("monitoring.coreos.com/")
}
