//! The image that nodes start from: a kind node image, with the agent, the files of harness/node/root and the
//! user's own images on top.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::engine::Engine;
use crate::cluster::images::{ImageSupply, LoadedImages};
use crate::cluster::payload::{self, Payload};
use crate::cluster::sandbox::{IMAGE_LABEL_COREDNS, IMAGE_LABEL_ETCD};
use crate::host::{Progress, archive};
use crate::model::text;
use crate::model::{assets, digest};
use crate::scenario::KubernetesVersion;

/// The images of kind 0.31, and the last of kind 0.32, by minor release.
const KINDEST_NODE: [(u16, &str); 4] = [
    (33, "v1.33.7@sha256:d26ef333bdb2cbe9862a0f7c3803ecc7b4303d8cea8e814b481b09949d353040"),
    (34, "v1.34.3@sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48"),
    (35, "v1.35.0@sha256:452d707d4862f52530247495d180205e029056831160e22870e37e3f6c1ac31f"),
    (36, "v1.36.1@sha256:3489c7674813ba5d8b1a9977baea8a6e553784dab7b84759d1014dbd78f7ebd5"),
];

pub fn kindest_node(version: KubernetesVersion) -> Result<String> {
    let (_, tag) = KINDEST_NODE.iter().find(|(minor, _)| *minor == version.minor).with_context(|| {
        let known = text::list(KINDEST_NODE.map(|(minor, _)| KubernetesVersion { minor }), "or");
        format!(
            "no node image is pinned for Kubernetes {version}\n  help: use {known}, or name an image with --node-image"
        )
    })?;
    Ok(format!("kindest/node:{tag}"))
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Details {
    id: String,
    pub architecture: String,
    config: ImageConfig,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ImageConfig {
    labels: Option<BTreeMap<String, String>>,
}

/// What the engine says of an image, which it pulls first if it must.
pub(super) async fn obtain(engine: &Engine, what: &str, image: &str, progress: &Progress) -> Result<Details> {
    let inspect = || engine.docker().args(["image", "inspect", "--format", "{{json .}}", "--", image]).run();
    if inspect().await.is_err() {
        progress.begin(format!("pulling {image}"));
        let pull = engine.docker().args(["pull", "--", image]).deadline(Duration::from_secs(30 * 60));
        pull.run().await.with_context(|| format!("the engine neither has the {what} {image} nor can pull it"))?;
    }
    Ok(serde_json::from_str(&inspect().await?)?)
}

#[derive(Clone)]
pub struct NodeImage {
    pub base: String,
    /// A name can come to stand for another image.
    pub(super) base_id: String,
    pub(super) reference: String,
    /// The tag of etcd in the sandbox's image, on whichever engine that runs.
    pub(super) offline_etcd: Option<String>,
    pub supply: ImageSupply,
    pub payload: Payload,
}

/// What is put on top of a kind node image.
pub struct Additions<'a> {
    pub payload: &'a Payload,
    pub images: &'a LoadedImages,
    /// What the nodes could run if they had a registry.
    pub supply: &'a ImageSupply,
}

impl NodeImage {
    /// The files are part of the image because kubelet needs them before kind hands a cluster over.
    pub(super) async fn derive(
        engine: &Engine,
        base: &str,
        owner: &str,
        Additions { payload, images, supply }: &Additions<'_>,
        progress: &Progress,
    ) -> Result<Self> {
        let details = obtain(engine, "node image", base, progress).await?;
        let (theirs, ours) = (&details.architecture, &payload.architecture);
        ensure!(
            theirs == ours,
            "{base} is for {theirs}, and the agent for {ours}\n  help: {}",
            payload::BUILD_AN_IMAGE
        );
        let label = |name: &str| details.config.labels.as_ref()?.get(name);
        let (offline_etcd, mut supply) = (label(IMAGE_LABEL_ETCD).cloned(), (*supply).clone());
        supply.offline = label(IMAGE_LABEL_COREDNS).map(|version| version.parse()).transpose()?;

        progress.begin(format!("adding the agent to {base}"));
        let reference = format!("{owner}:{}", &digest::hex(base.as_bytes())[..12]);
        let container =
            engine.finish(engine.docker().args(["create", "--label", &engine.owner_label(), "--", base])).await?;
        for files in [payload.layer.clone(), archive::tar(assets::harness_tree("node/root"))?.into()] {
            engine.finish(engine.unpack_in(&container, files)).await?;
        }
        for files in images.node_files() {
            engine.finish(engine.unpack_in(&container, files?)).await?;
        }
        // The image inherits the container's label.
        engine.finish(engine.docker().args(["commit", &container, &reference])).await?;
        engine.finish(engine.docker().args(["rm", "--volumes", &container])).await?;
        Ok(Self {
            base: base.to_owned(),
            base_id: details.id,
            reference,
            offline_etcd,
            supply,
            payload: (*payload).clone(),
        })
    }

    /// Whether its nodes run in a user namespace and pull nothing.
    pub fn is_offline(&self) -> bool {
        self.supply.offline.is_some()
    }
}
