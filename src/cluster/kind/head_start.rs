//! Uses the seconds between `kubeadm init` and the start of its DNS pods, so that a CoreDNS of our choice comes up at the
//! first try. Otherwise it crashes on a Corefile that is too new for it, or asks for the API before kube-proxy is up.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::config;
use super::handle::ClusterHandle;
use super::image::NodeImage;
use crate::cluster::api::SYSTEM_NAMESPACE;
use crate::dns::corefile;
use crate::host::{Poll, poll_until};
use crate::scenario::ClusterSpec;

/// The annotation that keeps the Corefile as kubeadm wrote it, for the note on how it was fitted.
pub const UNFITTED_COREFILE: &str = "dnsdrill.io/kubeadms-corefile";
const DEADLINE: Duration = Duration::from_secs(600);

impl ClusterHandle {
    /// To be run beside kind.
    pub(super) async fn give_dns_a_head_start(&self, spec: &ClusterSpec, image: &NodeImage) -> Result<()> {
        let Some(version) = image.supply.running_coredns(spec) else { return Ok(()) };
        let node = config::container_name(&self.id, spec, spec.nodes()[0]);
        let on_node = || self.engine.docker().args(["exec", &node]);
        let booted = async || Ok(Poll::when(self.engine.has_booted(&node).await?, "systemd is starting"));
        poll_until(format!("{node} has booted"), DEADLINE, booted).await?;

        let kubectl = |verb, object, namespace| {
            let command = on_node().args(["dnsdrill-after-kubeadm", "kubectl", verb, object]);
            command.args(["--namespace", namespace, "--kubeconfig=/etc/kubernetes/admin.conf"]).deadline(DEADLINE)
        };
        let config_map = |verb| kubectl(verb, "configmap/coredns", SYSTEM_NAMESPACE);
        let text = String::from_utf8(config_map("get").arg("--output=jsonpath={.data.Corefile}").bytes().await?)?;
        let patch = json!({"metadata": {"annotations": {UNFITTED_COREFILE: text}}, "data": {"Corefile": corefile::fit(&text, version)?}});
        config_map("patch").args(["--type=merge", "--patch", &patch.to_string()]).run().await?;

        let api =
            kubectl("get", "service/kubernetes", "default").arg("--output=jsonpath={.spec.clusterIP}").run().await?;
        on_node().args(["dnsdrill-await-proxy", &api]).deadline(DEADLINE).run().await.map(drop)
    }
}
