//! Copies of a snapshot share their authority and their port. So that a command which has outlived its run cannot act
//! on the next copy, each run's kubeconfig is that of a group which only its own copy knows.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use kube::config::Kubeconfig;
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose};
use serde_json::json;

use crate::cluster::kind::running::KindCluster;
use crate::model::random;

impl KindCluster {
    pub(super) async fn renew_kubeconfig(&self) -> Result<()> {
        let group = format!("dnsdrill:run-{:016x}", random().u64(..));
        let binding = json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": "dnsdrill:run"},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"apiGroup": "rbac.authorization.k8s.io", "kind": "Group", "name": group}],
        });
        let mut request = CertificateParams::default();
        request.distinguished_name.push(DnType::CommonName, "kubernetes-admin");
        request.distinguished_name.push(DnType::OrganizationName, &group);
        request.extended_key_usages.push(ExtendedKeyUsagePurpose::ClientAuth);
        let ((certificate, key), _) = tokio::try_join!(self.issue(request), self.api.apply(&binding, ""))?;

        let mut kubeconfig = Kubeconfig::read_from(&self.kubeconfig)?;
        let user = kubeconfig.auth_infos.first_mut().and_then(|user| user.auth_info.as_mut());
        let user = user.context("kind's kubeconfig has no user")?;
        user.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
        user.client_key_data = Some(BASE64_STANDARD.encode(key).into());
        Ok(std::fs::write(&self.kubeconfig, serde_saphyr::to_string(&kubeconfig)?)?)
    }
}
