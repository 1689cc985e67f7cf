//! The pods that probes run in. They need nothing from the API, so they come back after a reboot without it.

use std::collections::BTreeMap;

use anyhow::Result;
use k8s_openapi::api::apps::v1::{DaemonSet, DaemonSetSpec};
use k8s_openapi::api::core::v1::{
    HostPathVolumeSource, Namespace, NodeSelector, NodeSelectorRequirement, NodeSelectorTerm, Pod, PodDNSConfigOption,
    PodSpec, PodTemplateSpec, Volume, VolumeMount,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::ObjectMeta;

use super::namespace::{ProbeNamespace, SAMPLES_DIR, Storage};
use crate::cluster::is_forbidden;
use crate::model::{Client, StreamSpec};
use crate::scenario::Asker;

pub const GROUP_LABEL: &str = "dnsdrill.io/streams";

/// Where a group's pods run, by the names of nodes.
pub enum Placement<'a> {
    On(&'a [String]),
    /// On every other node that there is or will be.
    AllBut(&'a [String]),
}

/// The same streams on each of some nodes.
pub struct Group<'a> {
    pub name: &'a str,
    pub nodes: Placement<'a>,
    pub asker: &'a Asker,
    pub streams: &'a [StreamSpec],
}

impl Placement<'_> {
    /// The API takes only one value for each field. A node must meet one term, and all of that.
    fn terms(&self) -> Vec<NodeSelectorTerm> {
        let term = |operator: &str, names: &[String]| {
            let field = |name: &String| NodeSelectorRequirement {
                key: "metadata.name".into(),
                operator: operator.into(),
                values: Some(vec![name.clone()]),
            };
            NodeSelectorTerm { match_fields: Some(names.iter().map(field).collect()), match_expressions: None }
        };
        match self {
            Placement::On(names) => names.chunks(1).map(|name| term("In", name)).collect(),
            Placement::AllBut(names) => vec![term("NotIn", names)],
        }
    }
}

fn volume(storage: &Storage) -> Volume {
    let on_node =
        |path: &str| Some(HostPathVolumeSource { path: path.into(), type_: Some("DirectoryOrCreate".into()) });
    let named = Volume { name: "samples".into(), ..Default::default() };
    match storage {
        Storage::OwnNode => Volume { host_path: on_node(SAMPLES_DIR), ..named },
        Storage::NodeTemp(_) => Volume { host_path: on_node("/var/tmp"), ..named },
        Storage::Pod => Volume { empty_dir: Some(Default::default()), ..named },
    }
}

impl ProbeNamespace {
    fn pod_spec(&self, group: &Group<'_>) -> Result<PodSpec> {
        let storage = self.storage.borrow();
        // kubelet would expand $(NAME) in a command.
        let streams = serde_json::to_string(group.streams)?.replace('$', "$$");
        let mut pod = self.image.pod_spec(&["record", &storage.dir(), &streams]);
        let volume = volume(&storage);
        let mount = VolumeMount { name: volume.name.clone(), mount_path: SAMPLES_DIR.into(), ..Default::default() };
        pod.containers[0].volume_mounts.get_or_insert_default().push(mount);
        pod.volumes.get_or_insert_default().push(volume);
        if *storage == Storage::OwnNode {
            pod.security_context = None;
        }
        if !matches!(group.nodes, Placement::AllBut([])) {
            let affinity = pod.affinity.get_or_insert_default().node_affinity.get_or_insert_default();
            affinity.required_during_scheduling_ignored_during_execution =
                Some(NodeSelector { node_selector_terms: group.nodes.terms() });
        }
        if group.asker.host_network {
            (pod.host_network, pod.dns_policy) = (Some(true), Some("ClusterFirstWithHostNet".into()));
        }
        let glibc = group.streams.iter().find(|stream| stream.client == Client::Glibc);
        if let Some(stream) = glibc.filter(|stream| stream.timeout != stream.client.default_timeout()) {
            let (name, value) = (Some("timeout".into()), Some(stream.timeout.0.as_secs().to_string()));
            pod.dns_config.get_or_insert_default().options = Some(vec![PodDNSConfigOption { name, value }]);
        }
        Ok(pod)
    }

    /// A DaemonSet whose pods are refused would only stay empty. Where host paths are, the samples stay in the pods.
    pub(super) async fn fit_to_policies(&self, group: &Group<'_>) -> Result<()> {
        let dry_run = async || {
            let metadata = ObjectMeta { name: Some(group.name.to_owned()), ..Default::default() };
            self.api.of().dry_run(&Pod { metadata, spec: Some(self.pod_spec(group)?), status: None }, &self.name).await
        };
        if dry_run().await.is_err_and(|error| is_forbidden(&error)) {
            self.storage.replace(Storage::Pod);
            dry_run().await?;
        }
        Ok(())
    }

    pub async fn deploy(&self, group: &Group<'_>) -> Result<()> {
        let namespace = group.asker.namespace.as_ref().map_or(self.name.as_str(), |other| other.as_str());
        if namespace != self.name && self.api.of::<Namespace>().find("", namespace).await?.is_none() {
            self.api.create_namespace(namespace).await?;
        }
        let own = BTreeMap::from([(GROUP_LABEL.to_owned(), group.name.to_owned())]);
        let labels = group.asker.labels.clone().into_iter().chain(own.clone()).collect();
        let spec = DaemonSetSpec {
            selector: LabelSelector { match_labels: Some(own), match_expressions: None },
            template: PodTemplateSpec {
                metadata: Some(ObjectMeta { labels: Some(labels), ..Default::default() }),
                spec: Some(self.pod_spec(group)?),
            },
            ..Default::default()
        };
        let metadata = ObjectMeta { name: Some(group.name.to_owned()), ..Default::default() };
        self.api.of().apply(&DaemonSet { metadata, spec: Some(spec), status: None }, namespace).await.map(drop)
    }
}
