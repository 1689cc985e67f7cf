//! Puts a hub on each edge node, and sends the node's kubelet and kube-proxy through it.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::try_join_all;
use k8s_openapi::api::apps::v1::DaemonSet;
use k8s_openapi::api::core::v1::{Affinity, NodeAffinity, NodeSelector, NodeSelectorRequirement, NodeSelectorTerm};
use kube::core::ObjectMeta;
use rcgen::{CertificateParams, ExtendedKeyUsagePurpose};
use serde_json::json;

use super::config::ROLE_LABEL;
use super::node::KindNode;
use super::running::KindCluster;
use crate::agent::hub;
use crate::cluster::api::{ObjectId, Patch, SYSTEM_NAMESPACE};
use crate::cluster::capabilities::{API_PORT, Shell};
use crate::host::archive;
use crate::model::{Role, assets};

impl KindCluster {
    pub(super) async fn install_hubs(&self) -> Result<()> {
        let spec = &self.spec;
        if spec.edges == 0 {
            return Ok(());
        }
        let identity = self.hub_identity().await?;
        let settings =
            format!("SERVER={}:{API_PORT}\nCACHE_DISCOVERY={}\n", self.api_addresses[0], spec.hub_caches_discovery());
        let install = async |node: &Rc<KindNode>| {
            let own = [
                ("etc/dnsdrill/hub.pem".to_owned(), identity.as_bytes()),
                ("etc/dnsdrill/hub.env".to_owned(), settings.as_bytes()),
            ];
            node.unpack(archive::tar(assets::harness_tree("node/edge").into_iter().chain(own))?).await?;
            node.script("chmod 600 /etc/dnsdrill/hub.pem; systemctl daemon-reload; systemctl restart kubelet", &[])?
                .run()
                .await
        };
        try_join_all(self.nodes.iter().filter(|node| node.name.role == Role::Edge).map(install)).await?;
        self.split_kube_proxy().await
    }

    /// A serving certificate from the cluster's own authority, which is the one that pods trust.
    async fn hub_identity(&self) -> Result<String> {
        let mut request = CertificateParams::new(["127.0.0.1".to_owned()])?;
        request.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth);
        self.issue(request).await.map(|(certificate, key)| certificate + &key)
    }

    /// One DaemonSet has one command line, so edge nodes get a copy.
    async fn split_kube_proxy(&self) -> Result<()> {
        let on_edges = |operator: &str| {
            let values = Some(vec![Role::Edge.as_str().to_owned()]);
            let role = NodeSelectorRequirement { key: ROLE_LABEL.into(), operator: operator.into(), values };
            let term = NodeSelectorTerm { match_expressions: Some(vec![role]), match_fields: None };
            let required = Some(NodeSelector { node_selector_terms: vec![term] });
            let nodes =
                NodeAffinity { required_during_scheduling_ignored_during_execution: required, ..Default::default() };
            Affinity { node_affinity: Some(nodes), ..Default::default() }
        };
        let cloud = ObjectId::new("daemonsets", SYSTEM_NAMESPACE, "kube-proxy");
        let patch = json!({"spec": {"template": {"spec": {"affinity": on_edges("NotIn")}}}});
        let original: DaemonSet = serde_json::from_value(self.api.patch(&cloud, Patch::Merge(patch)).await?)?;
        let mut spec = original.spec.context("kube-proxy has no spec")?;

        let edge = ObjectId::new("daemonsets", SYSTEM_NAMESPACE, "kube-proxy-edge");
        for labels in [&mut spec.selector.match_labels, &mut spec.template.metadata.get_or_insert_default().labels] {
            labels.get_or_insert_default().insert(ROLE_LABEL.into(), Role::Edge.as_str().into());
        }
        let pod = spec.template.spec.get_or_insert_default();
        pod.affinity = Some(on_edges("In"));
        let command = pod.containers.first_mut().and_then(|container| container.command.as_mut());
        command.context("kube-proxy has no command")?.push(format!("--master=https://{}", hub::HTTPS_ADDRESS));
        let metadata = ObjectMeta { name: Some(edge.name.clone()), ..Default::default() };
        self.api.of().apply(&DaemonSet { metadata, spec: Some(spec), status: None }, SYSTEM_NAMESPACE).await?;
        for daemon_set in [cloud, edge] {
            self.api.await_rollout(&daemon_set, Duration::from_secs(120)).await?;
        }
        Ok(())
    }
}
