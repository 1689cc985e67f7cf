use anyhow::{Result, ensure};
use serde::Serialize;

use super::image::NodeImage;
use crate::scenario::{ClusterSpec, Contents};

/// All that decides what a cluster is like before its topology is installed.
pub struct Blueprint<'a> {
    pub spec: &'a ClusterSpec,
    pub image: &'a NodeImage,
    pub kubeadm_dns: KubeadmDns,
}

/// What the topology will do with the DNS that kubeadm installs.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum KubeadmDns {
    /// Its pods are helped to come up at the first try. After a crash, kubelet would delay their next restart.
    Kept,
    /// The topology has a Corefile for it. Pods that are to be restarted go sooner if they have crashed on it.
    Reconfigured,
    /// It is scaled to zero, so that no copy of the cluster starts its pods only to delete them.
    Replaced,
}

impl KubeadmDns {
    pub fn under(topology: &Contents) -> Self {
        match topology.keeps_kubeadm {
            false => Self::Replaced,
            true if topology.corefile.is_some() => Self::Reconfigured,
            true => Self::Kept,
        }
    }
}

impl Blueprint<'_> {
    pub(super) fn check(&self) -> Result<()> {
        ensure!(
            !(self.image.is_offline() && self.mounts_host_paths()),
            "the kind file has extraMounts, and the sandbox sees no file of this machine\n  help: use Docker, or remove them"
        );
        Ok(())
    }

    /// Whether kubeadm's DNS pods come up with no help from the topology. Its Corefile may be too new for our choice.
    pub(super) fn runs_kubeadm_dns(&self) -> bool {
        let is_kubeadms_choice = self.image.supply.running_coredns(self.spec).is_none();
        self.kubeadm_dns == KubeadmDns::Kept || self.kubeadm_dns == KubeadmDns::Reconfigured && is_kubeadms_choice
    }

    pub(super) fn mounts_host_paths(&self) -> bool {
        self.spec.kind.as_ref().is_some_and(|theirs| theirs.mounts_host_paths())
    }
}
