//! Images in the forms that `docker save` and OCI tools write.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use serde_json::{Value, json};

use crate::dns::manifest::{list_at, split_image};
use crate::host::archive;
use crate::model::digest;

const GZIP: [u8; 2] = [0x1f, 0x8b];

#[derive(Clone)]
pub struct ImageArchive {
    /// As containerd stores them when it imports the archive. There is at least one.
    pub names: Vec<String>,
    pub bytes: Bytes,
}

/// This machine's architecture, as images name it.
pub fn architecture() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    }
}

/// An image's name as kubelet asks containerd for it.
pub fn qualified(image: &str) -> String {
    let (name, tag) = split_image(image);
    let name = name.strip_prefix("docker.io/").unwrap_or(name);
    let registry = match name.split_once('/') {
        Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => "",
        Some(_) => "docker.io/",
        None => "docker.io/library/",
    };
    match image.split_once('@') {
        Some((_, digest)) => format!("{registry}{name}@{digest}"),
        None => format!("{registry}{name}:{}", if tag.is_empty() { "latest" } else { tag }),
    }
}

impl ImageArchive {
    /// An image of one layer. `config` says how its containers start.
    pub fn of_layer(name: &str, architecture: &str, config: Value, layer: &[u8]) -> Result<Self> {
        let config = json!({
            "architecture": architecture, "os": "linux", "config": config,
            "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{}", digest::hex(layer))]},
        });
        let manifest = json!([{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]);
        let bytes = archive::tar([
            ("layer.tar", layer),
            ("config.json", config.to_string().as_bytes()),
            ("manifest.json", manifest.to_string().as_bytes()),
        ])?;
        Ok(Self { names: vec![name.to_owned()], bytes: bytes.into() })
    }

    /// A tar file, gzipped or not, or a folder with the same content.
    pub(super) fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        if path.is_dir() {
            ensure!(path.join("index.json").is_file(), "the folder has no index.json, so it is no OCI layout");
            let mut builder = tar::Builder::new(&mut bytes);
            builder.append_dir_all("", path).and_then(|()| builder.finish())?;
        } else {
            let file = fs::read(path)?;
            if file.starts_with(&GZIP) {
                flate2::read::MultiGzDecoder::new(&file[..]).read_to_end(&mut bytes)?;
            } else {
                bytes = file;
            }
        }
        Ok(Self { names: names_in(&bytes)?, bytes: bytes.into() })
    }
}

/// Like containerd, this goes by the OCI index where there is one.
fn names_in(bytes: &[u8]) -> Result<Vec<String>> {
    let read = || {
        let mut lists = BTreeMap::new();
        for entry in tar::Archive::new(bytes).entries()? {
            let entry = entry?;
            let name = entry.path()?.to_string_lossy().trim_start_matches("./").to_owned();
            if ["index.json", "manifest.json"].contains(&name.as_str()) {
                lists.insert(name, serde_json::from_reader::<_, Value>(entry)?);
            }
        }
        anyhow::Ok(lists)
    };
    let lists = read().ok().context("it is no whole tar archive")?;
    let names: Vec<String> = match (lists.get("index.json"), lists.get("manifest.json")) {
        (Some(index), _) => list_at(index, "manifests").iter().filter_map(oci_name).map(str::to_owned).collect(),
        (None, Some(Value::Array(images))) => {
            let tags = images.iter().flat_map(|image| list_at(image, "RepoTags"));
            tags.filter_map(Value::as_str).map(qualified).collect()
        }
        _ => bail!("it has neither the manifest.json of `docker save` nor the index.json of an OCI layout"),
    };
    ensure!(!names.is_empty(), "no image in it has a name, so no pod could ask for one");
    let is_odd = |name: &&String| name.starts_with('-') || !name.bytes().all(|byte| byte.is_ascii_graphic());
    names.iter().find(is_odd).map_or(Ok(()), |name| bail!("{name:?} is no name of an image"))?;
    Ok(names)
}

/// The standard annotation may hold a tag alone.
fn oci_name(manifest: &Value) -> Option<&str> {
    let annotation = |key| manifest["annotations"][key].as_str();
    let standard = annotation("org.opencontainers.image.ref.name").filter(|name| name.contains(['/', ':']));
    annotation("io.containerd.image.name").or(standard)
}

#[cfg(test)]
#[rstest::rstest]
#[case("coredns", "docker.io/library/coredns:latest")]
#[case("docker.io/coredns:1", "docker.io/library/coredns:1")]
#[case("coredns/coredns:1.9.0", "docker.io/coredns/coredns:1.9.0")]
#[case("localhost:5000/a:1@sha256:ab", "localhost:5000/a@sha256:ab")]
fn an_image_is_named_as_containerd_names_it(#[case] image: &str, #[case] whole: &str) {
    assert_eq!(qualified(image), whole);
}
