//! Fits kubeadm's Corefile to the sandbox's old CoreDNS in the seconds between `kubeadm init` and the start of its pods.
//! Otherwise they crash first, and installing the topology takes a restart of kubelet to mend that.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::{NodeImage, Site, config};
use crate::corefile;
use crate::host::{Poll, poll_until};
use crate::scenario::ClusterSpec;

const DEADLINE: Duration = Duration::from_secs(600);
const AFTER_KUBEADM: &str = r#"until [ -e /etc/kubernetes/admin.conf ]; do sleep 0.5; done
while pgrep --exact kubeadm >/dev/null; do sleep 0.2; done
exec "$@""#;

impl Site {
    /// To be run beside [`Site::create`].
    pub async fn fit_corefile_early(&self, spec: &ClusterSpec, image: &NodeImage) -> Result<()> {
        let Some(offline) = &image.offline else { return Ok(()) };
        let node = config::container_name(&self.name, spec, spec.nodes()[0]);
        let on_node = || self.engine.docker().args(["exec", &node]);
        poll_until(format!("{node} runs"), DEADLINE, async || on_node().arg("true").run().await.map(Poll::Ready))
            .await?;

        let kubectl = |verb| {
            let command =
                on_node().args(["bash", "-euc", AFTER_KUBEADM, "dnsdrill", "kubectl", verb, "configmap/coredns"]);
            command.args(["--namespace=kube-system", "--kubeconfig=/etc/kubernetes/admin.conf"]).deadline(DEADLINE)
        };
        let text = String::from_utf8(kubectl("get").arg("--output=jsonpath={.data.Corefile}").bytes().await?)?;
        let patch = json!({"data": {"Corefile": corefile::fit(&text, offline.coredns)?}});
        kubectl("patch").args(["--type=merge", "--patch", &patch.to_string()]).run().await.map(drop)
    }
}
