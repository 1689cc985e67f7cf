use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;

use crate::cluster::Cluster;
use crate::cluster::undo::UndoLog;
use crate::host::Progress;
use crate::measure::Recorder;
use crate::measure::probes::{Fleet, ProbeNamespace, Prober, Reach, SampleCollector};
use crate::model::{Capability, Library};
use crate::scenario::Plan;
use crate::step::StepContext;

/// Gives each run of one command its cluster.
#[async_trait(?Send)]
pub trait Provider {
    /// Does what all runs share, and returns the plans as they will run. It may be cancelled.
    ///
    /// A plan that differs from one of those only in its name, probes, steps and SLOs can be run too.
    async fn prepare(&mut self, plans: &[Plan], progress: &Progress) -> Result<Vec<Plan>>;

    /// Why this plan's cluster would not offer something, to follow "it requires power, and". What can only
    /// be known by trying is tried by the run.
    fn lacks(&self, plan: &Plan, capability: Capability) -> Option<String>;

    /// Whether the plan's agent has the program of a library, for all that is known.
    fn has_client(&self, _plan: &Plan, _library: &Library) -> bool {
        true
    }

    /// Makes nothing yet. `number` tells the runs of the command apart.
    fn lease(&self, plan: &Plan, number: usize) -> Result<Box<dyn Lease + '_>>;

    /// Is called once, however far the command has got.
    async fn close(&mut self, _keep: bool) -> Result<()> {
        Ok(())
    }
}

/// One run's claim on a cluster. It exists before the cluster does, so that a half-made one can be given back.
#[async_trait(?Send)]
pub trait Lease {
    /// It may be cancelled.
    async fn provide<'a>(&self, plan: &'a Plan, recorder: &Recorder) -> Result<Target<'a>>;

    /// Fails if what carries the cluster has broken down, so that nothing more can be done in it.
    async fn ensure_healthy(&self) -> Result<()> {
        Ok(())
    }

    /// For how long undoing the steps may take in all.
    fn unwind_deadline(&self) -> Duration {
        Duration::MAX
    }

    /// Takes away what `provide` has made. `unwound` is how undoing the steps went.
    async fn release(&self, unwound: Result<()>, progress: &Progress) -> Result<()>;

    /// In place of `release`, under `--keep`.
    fn keep(&self, _progress: &Progress) {}
}

/// What a run measures, and acts on.
pub struct Target<'a> {
    pub prober: Box<dyn Prober + 'a>,
    /// `None` without a cluster.
    pub context: Option<StepContext<'a>>,
}

impl<'a> Target<'a> {
    pub async fn of_cluster(
        plan: &'a Plan,
        cluster: Cluster,
        undo: UndoLog,
        namespace: ProbeNamespace,
        reach: Reach,
        recorder: &Recorder,
    ) -> Result<Self> {
        let (namespace, collector) = (Rc::new(namespace), SampleCollector::new(recorder));
        let fleet = Fleet::new(plan, &cluster, &namespace, reach, &collector);
        fleet.follow_nodes().await?;
        Ok(Self { prober: Box::new(fleet), context: Some(StepContext::new(plan, cluster, undo, namespace, collector)) })
    }
}
