//! Which images a new cluster can have, and so which CoreDNS it runs. Pure.

use std::collections::BTreeSet;

use super::archive::qualified;
use crate::dns::corefile::Version;
use crate::model::Diagnostic;
use crate::scenario::ClusterSpec;

/// What nodes without a registry have besides CoreDNS.
const COMPONENTS: [&str; 4] =
    ["registry.k8s.io/kube-", "registry.k8s.io/etcd:", "registry.k8s.io/pause:sandbox", "dnsdrill.local/"];

/// The name under which kubeadm asks for a version.
pub fn coredns_image(version: Version) -> String {
    format!("registry.k8s.io/coredns/coredns:v{version}")
}

#[derive(Clone, Default)]
pub struct ImageSupply {
    /// The CoreDNS of a node image that pulls nothing. `None` with a registry.
    pub offline: Option<Version>,
    /// `--coredns-stand-in`
    pub allows_stand_in: bool,
    /// The qualified names of the user's images.
    pub(super) loaded: BTreeSet<String>,
    pub(super) own: Vec<OwnCoreDns>,
}

/// One that the user has brought. The nodes have it under [`coredns_image`] too.
#[derive(Clone)]
pub struct OwnCoreDns {
    pub version: Version,
    /// Follows "CoreDNS 1.13.1 is".
    pub origin: String,
    pub is_binary: bool,
}

impl ImageSupply {
    pub fn loaded(&self) -> impl Iterator<Item = &str> {
        self.loaded.iter().map(String::as_str)
    }

    pub fn is_loaded(&self, image: &str) -> bool {
        self.loaded.contains(&qualified(image))
    }

    pub fn has(&self, image: &str) -> bool {
        let Some(offline) = self.offline else { return true };
        self.is_loaded(image) || image == coredns_image(offline) || COMPONENTS.iter().any(|it| image.starts_with(it))
    }

    pub fn has_coredns(&self, version: Version) -> bool {
        self.has(&coredns_image(version))
    }

    pub fn own(&self) -> &[OwnCoreDns] {
        &self.own
    }

    pub fn own_coredns(&self, version: Version) -> Option<&OwnCoreDns> {
        self.own.iter().find(|own| own.version == version)
    }

    /// Whether this is the old build in the node image, and none that the user has asked for.
    pub fn is_node_images(&self, version: Version) -> bool {
        self.offline == Some(version) && self.own_coredns(version).is_none()
    }

    /// The user's binary, or else the newest of their images, or else the only one.
    fn usual_coredns(&self) -> Option<Version> {
        self.own.iter().max_by_key(|own| (own.is_binary, own.version)).map(|own| own.version).or(self.offline)
    }

    /// The version in the name of the cluster's CoreDNS. `None` leaves the choice to kubeadm.
    pub fn declared_coredns(&self, spec: &ClusterSpec) -> Option<Version> {
        spec.coredns.map(|pinned| pinned.0).or(self.usual_coredns())
    }

    /// The version that runs under that name, if the one that the scenario pins cannot be had.
    pub fn stand_in(&self, spec: &ClusterSpec) -> Option<Version> {
        spec.coredns.filter(|pinned| !self.has_coredns(pinned.0))?;
        spec.coredns_stand_in.map(|named| named.0).filter(|named| self.has_coredns(*named)).or(self.usual_coredns())
    }

    pub fn running_coredns(&self, spec: &ClusterSpec) -> Option<Version> {
        self.stand_in(spec).or(self.declared_coredns(spec))
    }

    pub fn may_stand_in(&self, spec: &ClusterSpec, version: Version) -> bool {
        self.allows_stand_in || spec.coredns_stand_in.is_some_and(|named| named.0 == version)
    }

    /// `who` names `image`, and only a CoreDNS of another version could run in its place.
    pub fn refusal(who: &str, image: &str, stand_in: Version) -> Diagnostic {
        Diagnostic::new(format!("{who} names {image}, and the sandbox pulls no image")).help(format!(
            "bring it with --load-image ARCHIVE (from `docker save`) or --coredns-binary PATH, \
             or let CoreDNS {stand_in} run in its place with --coredns-stand-in"
        ))
    }
}
