//! The pods that probes run in. They need nothing from the API, so they come back after a reboot without it.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::ProbeNamespace;
use crate::cluster::{NODE_LABEL, ObjectId};
use crate::host::{Poll, poll_until};
use crate::model::{Client, NodeSelector, StreamSpec};
use crate::scenario::Asker;

/// On a kind node, and in the pod.
pub const SAMPLES_DIR: &str = "/var/lib/dnsdrill/samples";
pub const GROUP_LABEL: &str = "dnsdrill.io/streams";

/// Where a pod's samples are kept.
#[derive(Clone, Debug)]
pub enum Storage {
    /// In [`SAMPLES_DIR`] of a node that is ours.
    OwnNode,
    /// In a folder of this name under another's node's /var/tmp, which needs no root and outlasts a reboot.
    NodeTemp(String),
    /// In a volume that goes with the pod.
    Pod,
}

impl Storage {
    /// The folder of the samples, as the pod sees it.
    pub fn dir(&self) -> String {
        match self {
            Storage::NodeTemp(name) => format!("{SAMPLES_DIR}/{name}"),
            Storage::OwnNode | Storage::Pod => SAMPLES_DIR.to_owned(),
        }
    }

    fn volume(&self) -> Value {
        let on_node = |path| json!({"name": "samples", "hostPath": {"path": path, "type": "DirectoryOrCreate"}});
        match self {
            Storage::OwnNode => on_node(SAMPLES_DIR),
            Storage::NodeTemp(_) => on_node("/var/tmp"),
            Storage::Pod => json!({"name": "samples", "emptyDir": {}}),
        }
    }
}

/// Where a group's pods run.
pub enum Placement<'a> {
    On(&'a [NodeSelector]),
    /// On every node that there is or will be, but for those of these names.
    AllBut(&'a [String]),
}

/// The same streams on each of some nodes.
pub struct Group<'a> {
    pub name: &'a str,
    pub nodes: Placement<'a>,
    pub asker: &'a Asker,
    pub streams: &'a [StreamSpec],
}

impl ProbeNamespace {
    /// The `spec` of a group's pods.
    pub fn pod_spec(&self, group: &Group<'_>) -> Result<Value> {
        // kubelet would expand $(NAME) in a command.
        let streams = serde_json::to_string(group.streams)?.replace('$', "$$");
        let mut pod = self.image.pod_spec(&["record", &self.storage.dir(), &streams]);
        pod["containers"][0]["volumeMounts"] = json!([{"name": "samples", "mountPath": SAMPLES_DIR}]);
        pod["volumes"] = json!([self.storage.volume()]);
        if matches!(self.storage, Storage::OwnNode) {
            pod["securityContext"] = json!({});
        }
        let term = match group.nodes {
            Placement::On(nodes) => {
                Some(json!({"matchExpressions": [{"key": NODE_LABEL, "operator": "In", "values": nodes}]}))
            }
            Placement::AllBut([]) => None,
            Placement::AllBut(names) => {
                // The API takes only one value for each field.
                let other_than = |name| json!({"key": "metadata.name", "operator": "NotIn", "values": [name]});
                Some(json!({"matchFields": names.iter().map(other_than).collect::<Vec<_>>()}))
            }
        };
        if let Some(term) = term {
            pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"] =
                json!([term]);
        }
        if group.asker.host_network {
            pod["hostNetwork"] = true.into();
            pod["dnsPolicy"] = "ClusterFirstWithHostNet".into();
        }
        let glibc = group.streams.iter().find(|stream| stream.client == Client::Glibc);
        if let Some(stream) = glibc.filter(|stream| stream.timeout != stream.client.default_timeout()) {
            pod["dnsConfig"]["options"] = json!([{"name": "timeout", "value": stream.timeout.0.as_secs().to_string()}]);
        }
        Ok(pod)
    }

    pub async fn deploy(&self, group: &Group<'_>) -> Result<()> {
        let namespace = group.asker.namespace.as_ref().map_or(self.namespace.as_str(), |other| other.as_str());
        if namespace != self.namespace && self.api.find(&ObjectId::new("namespace", "", namespace)).await?.is_none() {
            self.api.create_namespace(namespace, json!({})).await?;
        }
        let own = BTreeMap::from([(GROUP_LABEL.to_owned(), group.name.to_owned())]);
        let labels: BTreeMap<_, _> = group.asker.labels.iter().chain(&own).collect();
        let template = json!({"metadata": {"labels": labels}, "spec": self.pod_spec(group)?});
        let daemon_set = json!({
            "apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": group.name},
            "spec": {"selector": {"matchLabels": own}, "template": template},
        });
        self.api.apply(&daemon_set, namespace).await.map(drop)
    }

    pub async fn remove(&self, group: &str) -> Result<()> {
        self.api.delete(&ObjectId::new("daemonset", &self.namespace, group), false).await?;
        poll_until(format!("the pods of {group} are gone"), Duration::from_secs(60), async || {
            let pods = self.api.list("pods", Some(&self.namespace), &format!("{GROUP_LABEL}={group}")).await?;
            Ok(Poll::when(pods.is_empty(), format!("{} remain", pods.len())))
        })
        .await
    }
}
