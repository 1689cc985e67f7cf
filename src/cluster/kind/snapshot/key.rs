use std::fmt;

use serde_json::json;

use crate::agent::hub;
use crate::cluster::kind::blueprint::Blueprint;
use crate::cluster::kind::config;
use crate::model::{assets, digest};

/// The code that decides what a snapshot holds. Builds between two releases have the same version.
const SOURCES: [&str; 11] = [
    include_str!("mod.rs"),
    include_str!("inventory.rs"),
    include_str!("save.rs"),
    include_str!("../authority.rs"),
    include_str!("../create.rs"),
    include_str!("../edge.rs"),
    include_str!("../head_start.rs"),
    include_str!("../network.rs"),
    include_str!("../node.rs"),
    include_str!("../provision.rs"),
    include_str!("../../../dns/corefile/fit.rs"),
];
/// kind passes these on to each node.
const VARIABLES: [&str; 7] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "KIND_EXPERIMENTAL_CONTAINERD_SNAPSHOTTER",
];

/// Snapshots with the same key differ only in their names, addresses and certificates.
pub struct Key(pub(super) String);

impl Key {
    pub fn of(Blueprint { spec, image, kubeadm_dns }: &Blueprint<'_>, engine: &str) -> Self {
        let files = ["node", "host/kind"].into_iter().flat_map(assets::harness_tree);
        let inputs = json!({
            "dnsdrill": [env!("CARGO_PKG_VERSION"), &SOURCES.concat()],
            "files": files.map(|(path, content)| (path, digest::hex(content))).collect::<Vec<_>>(),
            "engine": engine,
            "image": image.base_id,
            "kind": config::kind(spec, image, 0),
            "hubCachesDiscovery": spec.hub_caches_discovery(),
            "kubeadmDns": kubeadm_dns,
            "hub": hub::HTTPS_ADDRESS.to_string(),
            "variables": VARIABLES.map(|name| std::env::var(name).ok()),
        });
        Self(digest::hex(inputs.to_string().as_bytes())[..20].to_owned())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
