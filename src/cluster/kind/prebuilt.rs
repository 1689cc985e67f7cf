//! The agent out of an image of the user's, for nodes that cannot run this binary.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

use super::engine::Engine;
use super::image;
use crate::cluster::payload::{AGENT_DIR, BUILD_AN_IMAGE, Payload, START};
use crate::host::{Progress, archive};

const OURS: &str = concat!("dnsdrill ", env!("CARGO_PKG_VERSION"));

impl Payload {
    /// `reference` names an image, or a file as `docker save` writes it. Nodes need the agent outside of any pod too,
    /// so its files are taken out and packed as this binary's would be.
    pub async fn prebuilt(engine: &Engine, reference: &str, progress: &Progress) -> Result<Self> {
        let image = if Path::new(reference).is_file() { load(engine, reference).await? } else { reference.to_owned() };
        let details = image::obtain(engine, "agent's image", &image, progress).await?;

        progress.begin(format!("taking the agent from {reference}"));
        let create = (engine.docker())
            .args(["create", "--network", "none", "--label", &engine.owner_label(), "--entrypoint", START[0]])
            .args(["--", &image])
            .args(&START[1..])
            .arg("--version");
        let container = engine.finish(create).await?;
        let version = engine.docker().args(["start", "--attach", &container]).run().await;
        let version = version.map_err(|error| {
            anyhow!("{reference} holds no agent that runs here: {error:#}\n  help: {BUILD_AN_IMAGE}")
        })?;
        // What the two say to each other is no stable format.
        ensure!(version == OURS, "{reference} holds {version}, and this is {OURS}\n  help: {BUILD_AN_IMAGE}");
        let copied = engine.docker().args(["cp", &format!("{container}:{AGENT_DIR}"), "-"]).bytes().await?;
        engine.finish(engine.docker().args(["rm", "--volumes", &container])).await?;
        Ok(Self { layer: under_opt(&copied)?.into(), architecture: details.architecture })
    }
}

/// Returns the image's name, or its id if it has none.
async fn load(engine: &Engine, file: &str) -> Result<String> {
    let said = engine.docker().args(["load", "--quiet", &format!("--input={file}")]).run().await?;
    let loaded = said.lines().find_map(|line| line.strip_prefix("Loaded image")?.split_once(": "));
    Ok(loaded.with_context(|| format!("{file} holds no image: {said}"))?.1.to_owned())
}

/// `docker cp` leaves out the parents of the folder that it copies.
fn under_opt(copied: &[u8]) -> Result<Vec<u8>> {
    let mut files = Vec::new();
    for entry in tar::Archive::new(copied).entries()? {
        let mut entry = entry?;
        if entry.header().entry_type().is_file() {
            let (path, mut content) = (format!("opt/{}", entry.path()?.display()), Vec::new());
            entry.read_to_end(&mut content)?;
            files.push((path, content));
        }
    }
    archive::tar(files)
}
