//! The images that the user brings, for every node of every cluster.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::archive::{ImageArchive, qualified};
use super::binary;
use super::supply::{ImageSupply, OwnCoreDns, coredns_image};
use crate::dns::corefile::Version;
use crate::dns::manifest::dns::{self, Program};
use crate::dns::manifest::split_image;
use crate::host::archive;
use crate::model::{Diagnostic, digest};

/// The node script dnsdrill-import-images reads it.
const DIR: &str = "/kind/dnsdrill-images";

#[derive(Default)]
pub struct LoadedImages {
    archives: Vec<ImageArchive>,
    /// A stored name, and one that the image gets besides.
    tags: Vec<(String, String)>,
    supply: ImageSupply,
}

impl LoadedImages {
    pub async fn read(archives: &[PathBuf], coredns_binary: Option<&Path>) -> Result<Self, Diagnostic> {
        let mut loaded = Self::default();
        for path in archives {
            let archive = ImageArchive::read(path).map_err(|error| {
                Diagnostic::new(format!("cannot load {}: {error:#}", path.display()))
                    .help("write it with `docker save --output FILE NAME:TAG`")
            })?;
            archive.names.iter().for_each(|name| loaded.tag(name, qualified(name)));
            // One image is often saved under several names.
            let versions: BTreeMap<Version, &String> =
                archive.names.iter().rev().filter_map(|name| Some((coredns_version(name)?, name))).collect();
            for (version, name) in versions {
                let origin = format!("{} from {}", qualified(name), path.display());
                loaded.tag(name, coredns_image(version));
                loaded.add_coredns(OwnCoreDns { version, origin, is_binary: false })?;
            }
            loaded.archives.push(archive);
        }
        if let Some(path) = coredns_binary {
            let (version, archive) = binary::pack_coredns(path).await.map_err(|error| {
                Diagnostic::new(format!("cannot use {} as CoreDNS: {error:#}", path.display()))
                    .help("name a CoreDNS that runs on this machine, or an image of one with --load-image")
            })?;
            let sum = std::fs::read(path).map(|bytes| digest::hex(&bytes)).map_err(Diagnostic::new)?;
            let origin = format!("the binary {}, whose SHA-256 begins with {}", path.display(), &sum[..12]);
            loaded.add_coredns(OwnCoreDns { version, origin, is_binary: true })?;
            loaded.supply.loaded.insert(coredns_image(version));
            loaded.archives.push(archive);
        }
        Ok(loaded)
    }

    fn tag(&mut self, stored: &str, name: String) {
        self.supply.loaded.insert(name.clone());
        self.tags.extend((stored != name).then(|| (stored.to_owned(), name)));
    }

    /// Nodes know a CoreDNS by its version alone.
    fn add_coredns(&mut self, new: OwnCoreDns) -> Result<(), Diagnostic> {
        if let Some(known) = self.supply.own_coredns(new.version) {
            let message = format!("{} and {} are both CoreDNS {}", known.origin, new.origin, new.version);
            return Err(Diagnostic::new(message).help("give one of them at a time"));
        }
        self.supply.own.push(new);
        Ok(())
    }

    /// What nodes can run that have these images, and a registry.
    pub fn supply(&self) -> ImageSupply {
        self.supply.clone()
    }

    /// The files that a node image needs for its nodes to have these images, each as a tar archive.
    pub fn node_files(&self) -> impl Iterator<Item = Result<Vec<u8>>> {
        let tags: String = self.tags.iter().map(|(stored, name)| format!("{stored} {name}\n")).collect();
        let archives = self.archives.iter().enumerate();
        let archives = archives.map(|(index, it)| archive::tar([(format!("{DIR}/{index:04}.tar"), &it.bytes)]));
        archives.chain((!self.archives.is_empty()).then(|| archive::tar([(format!("{DIR}/tags"), tags)])))
    }
}

fn coredns_version(image: &str) -> Option<Version> {
    split_image(image).1.parse().ok().filter(|_| dns::program_of(&json!({"image": image})) == Some(Program::CoreDns))
}
