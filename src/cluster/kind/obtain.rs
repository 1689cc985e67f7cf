//! Chooses between a copy of a snapshot and a new cluster. Whatever goes wrong with a snapshot only costs time.

use std::rc::Rc;

use anyhow::Result;

use super::blueprint::Blueprint;
use super::handle::ClusterHandle;
use super::leftovers;
use super::running::KindCluster;
use super::snapshot::{Key, Snapshot, SnapshotStore};
use crate::cluster::handle::Cluster;
use crate::host::Progress;
use crate::model::{ClusterOrigin, text};

/// What it takes to provide one run's cluster.
pub struct Order<'a> {
    pub blueprint: Blueprint<'a>,
    /// `None` under `--fresh`.
    pub snapshots: Option<&'a SnapshotStore>,
    /// Differs between engines whose snapshots do not fit each other.
    pub engine: &'a str,
    pub progress: &'a Progress,
}

/// A cluster, and how it was made.
type Obtained = (Rc<KindCluster>, ClusterOrigin);

impl ClusterHandle {
    pub async fn obtain(&self, order: &Order<'_>) -> Result<(Cluster, ClusterOrigin)> {
        let blueprint = &order.blueprint;
        blueprint.check()?;
        let (cluster, origin) = match order.snapshots {
            None => self.new_one(order, "--fresh was given").await?,
            Some(_) if blueprint.spec.fresh => self.new_one(order, "the scenario asks for one").await?,
            Some(_) if blueprint.mounts_host_paths() => {
                self.new_one(order, "its nodes mount files of this machine").await?
            }
            Some(store) => self.copy(store, order).await?,
        };
        Ok((cluster.into_cluster(), origin))
    }

    async fn new_one(&self, order: &Order<'_>, reason: &str) -> Result<Obtained> {
        let reserved = order.snapshots.map(SnapshotStore::subnets).unwrap_or_default();
        let (_, cluster) = self.create(&order.blueprint, &reserved, order.progress).await?;
        Ok((cluster, ClusterOrigin::created(reason)))
    }

    async fn copy(&self, store: &SnapshotStore, order: &Order<'_>) -> Result<Obtained> {
        let (key, mut discarded) = (Key::of(&order.blueprint, order.engine), Vec::new());
        for stored in store.find(&key) {
            let restored = match stored.load() {
                Ok(Some(snapshot)) if snapshot.network.claim(&self.engine, &self.id).await? => {
                    stored.mark_used();
                    self.restore_aloud(&snapshot, order).await
                }
                Ok(_) => continue,
                Err(error) => Err(error),
            };
            match restored {
                Ok((cluster, origin)) => return Ok((cluster, ClusterOrigin { discarded, ..origin })),
                Err(error) => discarded.push(self.give_up(&error, order.progress).await?),
            }
            stored.discard();
        }
        let (cluster, origin) = self.first_copy(store, &key, order).await?;
        Ok((cluster, ClusterOrigin { discarded, ..origin }))
    }

    /// The run that saves a snapshot gets a copy too. That tests the snapshot, and a first run is then like any other.
    async fn first_copy(&self, store: &SnapshotStore, key: &Key, order: &Order<'_>) -> Result<Obtained> {
        let without =
            async |cause| self.new_one(order, &format!("a snapshot of such a cluster did not work: {cause}")).await;
        if let Some(cause) = store.recent_failure(key) {
            return without(cause).await;
        }
        let warn = |error| order.progress.note(format!("warning: {error:#}"));
        let (network, cluster) = self.create(&order.blueprint, &store.subnets(), order.progress).await?;
        order.progress.begin("saving a snapshot of the cluster");
        let objection = self.objection_to_saving(&cluster).await;
        if let Some(reason) = objection.unwrap_or_else(|error| Some(format!("it could not be saved: {error:#}"))) {
            return Ok((cluster, ClusterOrigin::created(&reason)));
        }
        let save_and_restore = async {
            let snapshot = self.save(network, &cluster).await?;
            leftovers::remove_members(&self.engine, &snapshot.network.name).await?;
            let copy = self.restore_aloud(&snapshot, order).await?;
            store.put(key, &snapshot).unwrap_or_else(warn);
            Ok(copy)
        };
        match save_and_restore.await {
            Ok(copy) => Ok(copy),
            Err(error) => {
                let cause = self.give_up(&error, order.progress).await?;
                store.put_failure(key, &cause).unwrap_or_else(warn);
                without(cause).await
            }
        }
    }

    async fn restore_aloud(&self, snapshot: &Snapshot, order: &Order<'_>) -> Result<Obtained> {
        let nodes = text::list(order.blueprint.spec.nodes(), "and");
        order.progress.begin(format!("restoring a cluster from its snapshot: {nodes}"));
        Ok((self.restore(snapshot, &order.blueprint).await?, ClusterOrigin::restored(snapshot.saved_at)))
    }

    /// Removes what there is of the cluster, and returns the cause. An engine that has died is no snapshot's fault.
    async fn give_up(&self, error: &anyhow::Error, progress: &Progress) -> Result<String> {
        self.ensure_healthy().await?;
        let cause = format!("{error:#}");
        progress.begin(format!("discarding the snapshot: {cause}"));
        self.remove().await.map(|()| cause)
    }
}
