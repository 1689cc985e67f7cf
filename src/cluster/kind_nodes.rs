//! The agent's image on the nodes of a user's own kind cluster, which so needs no registry.

use anyhow::Result;
use futures::future::try_join_all;

use super::payload::local_image;
use super::{AgentImage, Api, Engine, Payload};
use crate::dns::manifest::text_at;

/// With the name go the other references to the same content, which the container runtime has added.
const REMOVE: &str = r#"images() { ctr --namespace k8s.io images "$@"; }
images list "name==\"$0\"" | tail -n +2 | while read -r _ _ digest _; do
    images list --quiet "target.digest==\"$digest\"" | xargs ctr --namespace k8s.io images remove --sync
done"#;

/// The engine of this machine, with the nodes that it runs. `None` for any other cluster.
async fn containers(api: &Api) -> Result<Option<(Engine, Vec<String>)>> {
    let nodes = api.list("nodes", None, "").await?;
    let container =
        |node| Some((text_at(node, "spec/providerID").strip_prefix("kind://docker/")?.split_once('/')?.1, node));
    let claimed: Vec<_> = nodes.iter().filter_map(container).collect();
    if claimed.is_empty() {
        return Ok(None);
    }
    let Ok(engine) = Engine::detect().await else { return Ok(None) };
    let mut names = Vec::new();
    for (name, node) in claimed {
        if !engine.has_booted(name).await.unwrap_or(false) {
            continue;
        }
        // A cluster on another machine may have the same name as one here.
        let id = engine.docker().args(["exec", "--", name, "cat", "/etc/machine-id"]).run().await.unwrap_or_default();
        names.extend((!id.is_empty() && id == text_at(node, "status/nodeInfo/machineID")).then(|| name.to_owned()));
    }
    Ok((!names.is_empty()).then_some((engine, names)))
}

pub async fn load(api: &Api, tag: &str) -> Result<Option<AgentImage>> {
    let Some((engine, containers)) = containers(api).await? else { return Ok(None) };
    let payload = Payload::pack(Some(&local_image(tag))).await?;
    let import = |container: &String| {
        let command = engine.docker().args(["exec", "--interactive", container]).args(super::provision::IMPORT_IMAGE);
        command.input(payload.image.clone()).run()
    };
    try_join_all(containers.iter().map(import)).await?;
    Ok(Some(payload.loaded_image()))
}

pub async fn unload(api: &Api, tag: &str) -> Result<()> {
    let Some((engine, containers)) = containers(api).await? else { return Ok(()) };
    let remove =
        |container: &String| engine.docker().args(["exec", container, "bash", "-ec", REMOVE, &local_image(tag)]).run();
    try_join_all(containers.iter().map(remove)).await.map(drop)
}
