//! Chooses between a copy of a snapshot and a new cluster. Whatever goes wrong with a snapshot only costs time.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;

use super::blueprint::Blueprint;
use super::handle::ClusterHandle;
use super::leftovers;
use super::running::KindCluster;
use super::snapshot::{Key, Snapshot, SnapshotStore};
use crate::cluster::handle::Cluster;
use crate::host::Progress;
use crate::model::{ClusterOrigin, Micros, rfc3339, text};

/// What it takes to provide one run's cluster.
pub struct Order<'a> {
    pub blueprint: Blueprint<'a>,
    /// `None` under `--fresh`.
    pub snapshots: Option<&'a SnapshotStore>,
    /// Of the engine and of kind.
    pub versions: &'a BTreeMap<String, String>,
    pub progress: &'a Progress,
}

impl ClusterHandle {
    pub async fn obtain(&self, order: &Order<'_>) -> Result<(Cluster, ClusterOrigin)> {
        let Order { blueprint, progress, .. } = order;
        blueprint.check()?;
        let mut discarded = Vec::new();
        let reason = match order.snapshots {
            None => "--fresh was given".to_owned(),
            Some(_) if blueprint.spec.fresh => "the scenario asks for one".to_owned(),
            Some(_) if blueprint.mounts_host_paths() => "its nodes mount files of this machine".to_owned(),
            Some(store) => match self.copy(store, order, &mut discarded).await? {
                Ok((cluster, saved_at)) => {
                    let origin = ClusterOrigin::Restored { saved_at: rfc3339(saved_at).unwrap_or_default(), discarded };
                    return Ok((cluster.into_cluster(), origin));
                }
                Err(cause) => format!("a snapshot of such a cluster did not work: {cause}"),
            },
        };
        let reserved = order.snapshots.map(SnapshotStore::subnets).unwrap_or_default();
        let (_, cluster) = self.create(blueprint, &reserved, progress).await?;
        Ok((cluster.into_cluster(), ClusterOrigin::Created { reason }))
    }

    /// A copy, and when its snapshot was saved. The inner error is one that a new cluster need not have.
    async fn copy(
        &self,
        store: &SnapshotStore,
        order: &Order<'_>,
        discarded: &mut Vec<String>,
    ) -> Result<Result<(Rc<KindCluster>, Micros), String>> {
        let key = Key::of(&order.blueprint, order.versions);
        for stored in store.find(&key) {
            let restore = async {
                let Some(snapshot) = stored.load()? else { return Ok(None) };
                if !snapshot.network.claim(&self.engine, &self.id).await? {
                    return Ok(None);
                }
                stored.mark_used();
                anyhow::Ok(Some((self.restore_aloud(&snapshot, order).await?, snapshot.saved_at)))
            };
            match restore.await {
                Ok(None) => {}
                Ok(Some(copy)) => return Ok(Ok(copy)),
                Err(error) => {
                    discarded.push(self.give_up(&error, order.progress).await?);
                    stored.discard();
                }
            }
        }
        if let Some(cause) = store.recent_failure(&key) {
            return Ok(Err(cause));
        }

        // This run gets a copy too. That tests the snapshot, and a first run is then like any other.
        let (network, cluster) = self.create(&order.blueprint, &store.subnets(), order.progress).await?;
        let save_and_restore = async {
            order.progress.begin("saving a snapshot of the cluster");
            let snapshot = self.save(network, &cluster).await?;
            leftovers::remove_members(&self.engine, &snapshot.network.name).await?;
            anyhow::Ok((self.restore_aloud(&snapshot, order).await?, snapshot))
        };
        let (stored, outcome) = match save_and_restore.await {
            Ok((copy, snapshot)) => (store.put(&key, &snapshot), Ok((copy, snapshot.saved_at))),
            Err(error) => {
                let cause = self.give_up(&error, order.progress).await?;
                (store.put_failure(&key, &cause), Err(cause))
            }
        };
        stored.unwrap_or_else(|error| order.progress.note(format!("warning: {error:#}")));
        Ok(outcome)
    }

    async fn restore_aloud(&self, snapshot: &Snapshot, order: &Order<'_>) -> Result<Rc<KindCluster>> {
        let nodes = text::list(order.blueprint.spec.nodes(), "and");
        order.progress.begin(format!("restoring a cluster from its snapshot: {nodes}"));
        self.restore(snapshot, &order.blueprint).await
    }

    /// Removes what there is of the cluster, and returns the cause. An engine that has died is no snapshot's fault.
    async fn give_up(&self, error: &anyhow::Error, progress: &Progress) -> Result<String> {
        self.ensure_healthy().await?;
        let cause = format!("{error:#}");
        progress.begin(format!("discarding the snapshot: {cause}"));
        self.remove().await.map(|()| cause)
    }
}
