//! The agent's image on the nodes of a user's own kind cluster, which so needs no registry.

use anyhow::Result;
use bytes::Bytes;
use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Node;

use super::engine::Engine;
use super::provision::IMPORT_IMAGE;
use crate::cluster::agent_image::AgentImage;
use crate::cluster::api::Api;
use crate::cluster::images::qualified;
use crate::cluster::payload::{Payload, local_image};

const LEND: &str = include_str!("../../../harness/node/lend-image.sh");
const REMOVE: &str = include_str!("../../../harness/node/remove-image.sh");

/// The engine of this machine, with the nodes that it runs. `None` for any other cluster.
async fn containers(api: &Api) -> Result<Option<(Engine, Vec<String>)>> {
    let claim = |node: Node| {
        let container = node.spec?.provider_id?.strip_prefix("kind://docker/")?.split_once('/')?.1.to_owned();
        Some((container, node.status?.node_info?.machine_id))
    };
    let claimed: Vec<_> = api.of().list(None, "").await?.into_iter().filter_map(claim).collect();
    if claimed.is_empty() {
        return Ok(None);
    }
    let Ok(engine) = Engine::detect().await else { return Ok(None) };
    let mut names = Vec::new();
    for (name, machine_id) in &claimed {
        if !engine.has_booted(name).await.unwrap_or(false) {
            continue;
        }
        // A cluster on another machine may have the same name as one here.
        let id = engine.docker().args(["exec", "--", name, "cat", "/etc/machine-id"]).run().await.unwrap_or_default();
        names.extend((!id.is_empty() && id == *machine_id).then(|| name.to_owned()));
    }
    Ok((!names.is_empty()).then_some((engine, names)))
}

pub async fn load(api: &Api, tag: &str) -> Result<Option<AgentImage>> {
    let Some((engine, containers)) = containers(api).await? else { return Ok(None) };
    let image = Payload::pack().await?.image(Some(&local_image(tag)))?;
    let import = |container: &String| {
        let command = engine.docker().args(["exec", "--interactive", container]).args(IMPORT_IMAGE);
        command.input(image.bytes.clone()).run()
    };
    try_join_all(containers.iter().map(import)).await?;
    Ok(Some(AgentImage::Loaded(local_image(tag))))
}

/// An image that the engine has may be in no registry. It goes to the nodes that lack it, marked for `unload`.
pub async fn load_from_engine(api: &Api, tag: &str, image: &str) -> Result<()> {
    let Some((engine, containers)) = containers(api).await? else { return Ok(()) };
    let Ok(archive) = engine.docker().args(["save", "--", image]).bytes().await.map(Bytes::from) else { return Ok(()) };
    let import = |container: &String| {
        let command = engine.docker().args(["exec", "--interactive", container, "bash", "-c", LEND, "dnsdrill"]);
        command.args([qualified(image), local_image(tag)]).input(archive.clone()).run()
    };
    try_join_all(containers.iter().map(import)).await.map(drop)
}

pub async fn unload(api: &Api, tag: &str) -> Result<()> {
    let Some((engine, containers)) = containers(api).await? else { return Ok(()) };
    let remove = |container: &String| {
        engine.docker().args(["exec", container, "bash", "-c", REMOVE, "dnsdrill", &local_image(tag)]).run()
    };
    try_join_all(containers.iter().map(remove)).await.map(drop)
}
