use anyhow::{Result, ensure};

use super::image::NodeImage;
use crate::scenario::ClusterSpec;

/// All that decides what a cluster is like before its topology is installed.
pub struct Blueprint<'a> {
    pub spec: &'a ClusterSpec,
    pub image: &'a NodeImage,
    /// kubeadm's DNS pods stay as they are, and so are helped to come up at the first try. Pods that are to be replaced
    /// go sooner if they have crashed.
    pub keeps_dns_pods: bool,
}

impl Blueprint<'_> {
    pub(super) fn check(&self) -> Result<()> {
        self.image.check_coredns(self.spec)?;
        ensure!(
            !(self.image.is_offline() && self.mounts_host_paths()),
            "the kind file has extraMounts, and the sandbox sees no file of this machine\n  help: use Docker, or remove them"
        );
        Ok(())
    }

    pub(super) fn mounts_host_paths(&self) -> bool {
        self.spec.kind.as_ref().is_some_and(|theirs| theirs.mounts_host_paths())
    }
}
