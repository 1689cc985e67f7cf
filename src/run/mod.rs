//! Runs plans: each on a cluster of its own, some side by side.

mod collect;
mod conntrack;
mod draft;
mod drill;
pub mod guest;
mod skip;
pub mod watch;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use futures::StreamExt;

use self::drill::Drill;
use crate::analysis::verdict::{self, RunResult};
use crate::cluster::topology;
use crate::cluster::{EngineChoice, NodeImage, Payload, Session};
use crate::history::journal::Journal;
use crate::history::run_list::{self, Listed};
use crate::history::{History, Store};
use crate::host::{Interrupt, Progress, Screen};
use crate::model::now;
use crate::scenario::{KubernetesVersion, Plan};

pub const DEFAULT_KUBERNETES: KubernetesVersion = KubernetesVersion { minor: 34 };

pub struct Options {
    pub engine: EngineChoice,
    /// Wins over the scenario's.
    pub kubernetes: Option<KubernetesVersion>,
    pub node_image: Option<String>,
    /// Without one, this binary is the agent.
    pub agent_image: Option<String>,
    pub jobs: usize,
    pub keep: bool,
}

impl Options {
    fn kubernetes_of(&self, plan: &Plan) -> KubernetesVersion {
        self.kubernetes.or(plan.cluster.kubernetes).unwrap_or(DEFAULT_KUBERNETES)
    }
}

/// A run mostly waits, so two cores carry three. Each gets 3 GiB.
pub fn default_jobs() -> usize {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    // Elsewhere the clusters share a virtual machine, whose memory is not known here.
    #[cfg(not(target_os = "linux"))]
    let memory = 2_u64;
    #[cfg(target_os = "linux")]
    let memory = nix::sys::sysinfo::sysinfo().map_or(0, |info| info.ram_total() / (3 << 30));
    (cores * 3 / 2).min(memory as usize).clamp(1, 6)
}

/// The result of every run that began, in the plans' order, and what went wrong outside of them.
pub async fn run_all(
    plans: &[Plan],
    options: &Options,
    out: &Path,
    interrupt: &Interrupt,
) -> (Vec<RunResult>, Result<()>) {
    let listed: Vec<Listed> = plans.iter().map(|plan| Listed::new(&plan.name, &plan.variant, plan.repeat)).collect();
    let announced = plans.iter().try_for_each(|plan| draft::announce(plan, out));
    let (results, outcome) = match announced.and_then(|()| run_list::write(out, listed.clone())) {
        Ok(()) => run_announced(plans, options, out, interrupt).await,
        Err(error) => (Vec::new(), Err(error)),
    };
    plans.iter().for_each(|plan| draft::withdraw(plan, out));
    (results, both(outcome, run_list::seal(out, listed)))
}

async fn run_announced(
    plans: &[Plan],
    options: &Options,
    out: &Path,
    interrupt: &Interrupt,
) -> (Vec<RunResult>, Result<()>) {
    let screen = Screen::new();
    let rendered = match interrupt.or_cancel(topology::prepare(plans, &screen.job("dnsdrill"))).await {
        Ok(rendered) => rendered,
        Err(error) => return (Vec::new(), Err(error)),
    };
    let plans = &rendered.plans;
    let mut session = match Session::open() {
        Ok(session) => session,
        Err(error) => return (Vec::new(), Err(error)),
    };
    let prepared = interrupt.or_cancel(prepare(&mut session, plans, options, &screen.job("dnsdrill"))).await;
    let Ok((images, versions)) = prepared else {
        let closed = session.close().await;
        return (Vec::new(), both(prepared.map(drop), closed));
    };

    let run = async |(index, plan): (usize, &Plan)| {
        if interrupt.signal().is_some() {
            return None;
        }
        let store = Store::at(out.join(plan.title()));
        let (unsaved, outcome) = match &images[index] {
            Ok(image) => {
                let drill = Drill::new(plan, image, &store, screen.job(&plan.title()));
                drill.record(&session, index + 1, versions.clone(), options.keep, interrupt).await
            }
            Err(reason) => (None, skip::record(plan, reason.clone(), &store)),
        };
        Some((index, judge(store, unsaved).await, outcome))
    };
    // The longest go first, so that none of them is left to run alone at the end.
    let mut queue: Vec<_> = plans.iter().enumerate().collect();
    queue.sort_by_key(|(_, plan)| std::cmp::Reverse(plan.usual_duration));
    let mut runs: Vec<_> = futures::stream::iter(queue)
        .map(run)
        .buffer_unordered(options.jobs)
        .filter_map(std::future::ready)
        .collect()
        .await;
    runs.sort_by_key(|(index, ..)| *index);

    let mut outcome =
        if options.keep && interrupt.signal().is_none() { session.keep().await } else { session.close().await };
    let mut results = Vec::new();
    for (_, judged, ended) in runs {
        outcome = both(outcome, both(ended, judged.map(|result| results.push(result))));
    }
    (results, outcome)
}

/// Loses neither error.
fn both(first: Result<()>, second: Result<()>) -> Result<()> {
    match (first, second) {
        (Err(first), Err(second)) => Err(anyhow::anyhow!("{first:#}\nerror: {second:#}")),
        (first, second) => first.and(second),
    }
}

/// For each plan its node image, or why it is skipped; and the engine's versions.
async fn prepare(
    session: &mut Session,
    plans: &[Plan],
    options: &Options,
    progress: &Progress,
) -> Result<(Vec<Result<NodeImage, String>>, BTreeMap<String, String>)> {
    let running = plans.iter().filter(|plan| plan.skip.is_none());
    let mut versions: Vec<KubernetesVersion> = running.map(|plan| options.kubernetes_of(plan)).collect();
    versions.sort();
    versions.dedup();
    if versions.is_empty() {
        return Ok((plans.iter().filter_map(|plan| plan.skip.clone()).map(Err).collect(), BTreeMap::new()));
    }
    session.start(options.engine, &versions, progress).await?;

    let payload = match &options.agent_image {
        Some(image) => Payload::prebuilt(session.engine()?, image, progress).await?,
        None => Payload::pack(None).await?,
    };
    let (mut by_base, mut images) = (BTreeMap::<String, NodeImage>::new(), Vec::new());
    for plan in plans {
        if let Some(reason) = &plan.skip {
            images.push(Err(reason.clone()));
            continue;
        }
        let is_open = session.can_pull() && options.kubernetes.or(plan.cluster.kubernetes).is_none();
        let theirs = plan.cluster.kind.as_ref().and_then(|theirs| theirs.image()).filter(|_| is_open);
        let named = options.node_image.as_deref().or(theirs).map(str::to_owned);
        let base = named.map_or_else(|| session.default_image(options.kubernetes_of(plan)), Ok)?;
        if !by_base.contains_key(&base) {
            by_base.insert(base.clone(), session.node_image(&base, &payload, progress).await?);
        }
        images.push(skip::unmet(plan, &by_base[&base]).map_or_else(|| Ok(by_base[&base].clone()), Err));
    }
    Ok((images, session.versions().await?))
}

/// Makes a history fit to be judged, however far its run has got.
fn complete(history: &mut History, journal: Journal) {
    history.journal = journal;
    if history.start != 0 && history.end == 0 {
        history.end = now();
        if let Some(unfinished) = history.steps.last_mut().filter(|step| step.end == step.start) {
            unfinished.end = history.end;
        }
    }
}

/// From what is on disk alone, unless the history could not be saved. Off the thread on which other runs time their steps.
async fn judge(store: Store, unsaved: Option<History>) -> Result<RunResult> {
    tokio::task::spawn_blocking(move || judge_stored(&store, &unsaved.map_or_else(|| store.load(), Ok)?)).await?
}

/// Judges a history by the samples that lie beside it.
pub fn judge_stored(store: &Store, history: &History) -> Result<RunResult> {
    let result = verdict::judge(history, |stream| store.samples(stream))?;
    Ok(RunResult { scenario_file: store.scenario(), ..result })
}
