//! A new cluster, from `kind create cluster`.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use super::blueprint::{Blueprint, KubeadmDns};
use super::config;
use super::handle::ClusterHandle;
use super::network::Network;
use super::running::KindCluster;
use crate::cluster::api::{ObjectId, Patch, SYSTEM_NAMESPACE};
use crate::host::Progress;
use crate::model::text;

impl ClusterHandle {
    /// It takes one of the `reserved` subnets only if it must.
    pub(super) async fn create(
        &self,
        blueprint: &Blueprint<'_>,
        reserved: &[u8],
        progress: &Progress,
    ) -> Result<(Network, Rc<KindCluster>)> {
        let Blueprint { spec, image, kubeadm_dns } = *blueprint;
        progress.begin(format!("creating a kind cluster: {}", text::list(spec.nodes(), "and")));
        let network = Network::create(&self.engine, &self.id, spec.has_ipv6(), reserved).await?;
        network.start_upstream(&self.engine, image).await?;
        let create = async {
            self.run_kind(&network, blueprint).await.context("kind could not create the cluster")?;
            let cluster = self.attach(&network, spec).await?;
            progress.begin("preparing the nodes");
            if kubeadm_dns == KubeadmDns::Replaced {
                let deployment = ObjectId::new("deployment", SYSTEM_NAMESPACE, "coredns");
                cluster.api.patch(&deployment, Patch::Merge(json!({"spec": {"replicas": 0}}))).await?;
            }
            cluster.provision(image).await.map(|()| cluster)
        };
        let head_start = async {
            // A failure here only costs time.
            if kubeadm_dns == KubeadmDns::Kept {
                self.give_dns_a_head_start(spec, image).await.ok();
            }
            Ok(())
        };
        let (cluster, ()) = tokio::try_join!(create, head_start)?;
        Ok((network, cluster))
    }

    async fn run_kind(&self, network: &Network, Blueprint { spec, image, .. }: &Blueprint<'_>) -> Result<()> {
        let kind = (self.engine.kind())
            .args(["create", "cluster", "--name", &network.name, "--image", &image.reference, "--config", "-"])
            .arg("--kubeconfig")
            .arg(&self.kubeconfig)
            .env("KIND_EXPERIMENTAL_DOCKER_NETWORK", &network.name)
            .env("PATH", self.engine.path_after(&self.kind_tools)?)
            .env("DNSDRILL_API_PORT", network.api_port().to_string())
            .env("DNSDRILL_RUN_ARGUMENTS", &self.scratch)
            .input(config::kind(spec, image, network.api_port()).to_string())
            .deadline(Duration::from_secs(600));
        self.engine.finish(kind).await.map(drop)
    }

    /// What kind passed to `docker run` for one of its containers.
    pub(super) fn run_arguments(&self, container: &str) -> Result<Vec<String>> {
        let file = self.scratch.join(container);
        let recorded = std::fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))?;
        Ok(recorded.split_terminator('\0').skip(1).map(str::to_owned).collect())
    }
}
