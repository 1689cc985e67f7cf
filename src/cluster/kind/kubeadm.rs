//! The control plane of a cluster that kubeadm has set up.

use std::time::Duration;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use k8s_openapi::api::core::v1::Node;

use super::running::KindCluster;
use crate::cluster::api::NodeState;
use crate::cluster::capabilities::{API_PORT, ControlPlane, Firewall, Shell};
use crate::host::{Poll, poll_until};

const MANIFEST: &str = "/etc/kubernetes/manifests/kube-apiserver.yaml";
const PUT_ASIDE: &str = "/etc/dnsdrill/kube-apiserver.yaml";
const DEADLINE: Duration = Duration::from_secs(120);

#[async_trait(?Send)]
impl ControlPlane for KindCluster {
    async fn stop_api_server(&self, name: &str) -> Result<()> {
        let node = self.node(name)?;
        node.run(&["mv", MANIFEST, PUT_ASIDE]).await?;
        // Left to kubelet, the server would go on serving its watches for as long as its grace period.
        poll_until(format!("the API server of {name} has ended"), DEADLINE, async || {
            let processes = node.processes("io.kubernetes.container.name", "kube-apiserver").await?;
            for process in &processes {
                node.run(&["kill", "-KILL", process]).await?;
            }
            Ok(Poll::when(processes.is_empty(), "it is running"))
        })
        .await
    }

    async fn prove_api_server_stopped(&self, name: &str) -> Result<()> {
        let node = self.node(name)?;
        ensure!(!node.reaches(node.address.into(), API_PORT).await?, "the API server of {name} accepts connections");
        ensure!(node.run(&["test", "-e", PUT_ASIDE]).await.is_ok(), "{name} will start its API server");
        Ok(())
    }

    async fn start_api_server(&self, name: &str) -> Result<()> {
        let node = self.node(name)?;
        node.script(r#"[[ ! -e $1 ]] || mv "$1" "$2""#, &[PUT_ASIDE, MANIFEST])?.run().await?;
        let listens =
            async || Ok(Poll::when(node.reaches(node.address.into(), API_PORT).await?, "it accepts no connection"));
        poll_until(format!("the API server of {name} is back"), DEADLINE, listens).await
    }

    async fn reset(&self, name: &str) -> Result<()> {
        let node = self.node(name)?;
        node.run(&["kubeadm", "reset", "--force", "--skip-phases=preflight"]).await?;
        // containerd keeps a pod network that it has written, and the node will get another range when it joins.
        node.script("rm -f /etc/cni/net.d/*; systemctl restart containerd", &[])?.run().await.map(drop)
    }

    async fn join(&self, name: &str) -> Result<()> {
        let join = ["kubeadm", "join", "--config", "/kind/kubeadm.conf", "--skip-phases=preflight"];
        self.node(name)?.run(&join).await.map(drop)
    }

    async fn await_joined(&self, name: &str) -> Result<()> {
        self.route_pods(std::slice::from_ref(self.node(name)?)).await?;
        let ready = async || Ok(Poll::when(self.api.of::<Node>().get("", name).await?.is_ready(), "it is not"));
        poll_until(format!("{name} is ready"), DEADLINE, ready).await
    }
}
