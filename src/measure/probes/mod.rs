//! The harness's side of probing: what to ask, the pods that ask it, and their samples as they come.

mod collector;
mod health;
mod pods;
mod questions;

use anyhow::Result;
pub use collector::{Follower, SampleCollector};
pub use pods::{GROUP_LABEL, Group, Placement, SAMPLES_DIR, Storage};
pub use questions::{Truths, node_name};
use serde_json::json;

use crate::cluster::topology::Dns;
use crate::cluster::{AgentImage, Api, Cluster, DOMAIN};

/// The namespace that holds the probes and the records that they ask for.
#[derive(Clone)]
pub struct ProbeNamespace {
    pub api: Api,
    pub namespace: String,
    pub domain: String,
    /// Those of a pod's resolv.conf, if they are known.
    pub name_servers: Vec<std::net::IpAddr>,
    pub image: AgentImage,
    pub storage: Storage,
}

impl ProbeNamespace {
    /// Creates it in a cluster of our own.
    pub async fn create(cluster: &Cluster) -> Result<Self> {
        let namespace = "dnsdrill".to_owned();
        cluster.api.create_namespace(&namespace, json!({})).await?;
        let image = cluster.image.payload.loaded_image();
        Ok(Self {
            api: cluster.api.clone(),
            namespace,
            domain: DOMAIN.to_owned(),
            name_servers: Vec::new(),
            image,
            storage: Storage::OwnNode,
        })
    }

    pub async fn dns(&self) -> Result<Dns<'_>> {
        Dns::behind(&self.api, &self.name_servers).await
    }
}
