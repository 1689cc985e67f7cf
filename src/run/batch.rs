//! All the runs of one command, some side by side.

use std::path::Path;

use anyhow::Result;
use futures::StreamExt;

use super::needs;
use super::pipeline::Pipeline;
use super::provider::Provider;
use crate::analysis::verdict::{self, RunResult};
use crate::cluster::BuiltClient;
use crate::history::run_list::{self, Listed};
use crate::history::{About, History, Recording, Source, Store, UNFINISHED};
use crate::host::{Interrupt, Screen, invocation};
use crate::measure::{Recorded, Recorder};
use crate::scenario::Plan;

pub struct Batch<'a> {
    /// The folder of the results. Without one, nothing is written.
    pub out: Option<&'a Path>,
    pub jobs: usize,
    /// Leave the clusters as they are at the end, unless a signal has come.
    pub keep: bool,
    pub interrupt: &'a Interrupt,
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

impl Batch<'_> {
    /// The result of every run that began, in the plans' order, and what went wrong outside of them.
    pub async fn run(&self, plans: &[Plan], provider: &mut dyn Provider) -> (Vec<RunResult>, Result<()>) {
        let (screen, mut results) = (Screen::new(), Vec::new());
        let run_all = async {
            plans.iter().for_each(Plan::learn_secrets);
            self.announce(plans)?;
            let plans = self.interrupt.or_cancel(provider.prepare(plans, &screen.job("dnsdrill"))).await?;
            self.run_prepared(&plans, provider, &screen, &mut results).await
        };
        let outcome = run_all.await;
        let closed = provider.close(self.keep && self.interrupt.signal().is_none() && !results.is_empty()).await;
        (results, both(both(outcome, closed), self.seal(plans)))
    }

    async fn run_prepared(
        &self,
        plans: &[Plan],
        provider: &dyn Provider,
        screen: &Screen,
        results: &mut Vec<RunResult>,
    ) -> Result<()> {
        let run = async |(index, plan): (usize, &Plan)| {
            if self.interrupt.signal().is_some() {
                return None;
            }
            let (judged, outcome) = self.run_one(plan, index + 1, provider, screen).await;
            Some((index, judged, outcome))
        };
        // The longest go first, so that none of them is left to run alone at the end.
        let mut queue: Vec<_> = plans.iter().enumerate().collect();
        queue.sort_by_key(|(_, plan)| std::cmp::Reverse(plan.usual_duration));
        let runs = futures::stream::iter(queue).map(run).buffer_unordered(self.jobs);
        let mut runs: Vec<_> = runs.filter_map(std::future::ready).collect().await;
        runs.sort_by_key(|(index, ..)| *index);

        let mut outcome = Ok(());
        for (_, judged, ended) in runs {
            outcome = both(outcome, both(ended, judged.map(|result| results.push(result))));
        }
        outcome
    }

    /// Of a plan that the provider has prepared for: its result, and whether all was put back.
    pub(super) async fn run_one(
        &self,
        plan: &Plan,
        number: usize,
        provider: &dyn Provider,
        screen: &Screen,
    ) -> (Result<RunResult>, Result<()>) {
        let skipped = (plan.skip.clone().or_else(|| needs::unmet(plan, |it| provider.lacks(plan, it))))
            .or_else(|| needs::missing_clients(plan, |library| provider.has_client(plan, library)));
        let history = if skipped.is_some() { History { skipped, ..heading(plan) } } else { beginning(plan) };
        let recorder = Recorder::new(history, self.store(plan), screen.job(&plan.label()));
        let (recorded, outcome) = self.record(plan, number, provider, &recorder).await;
        (judge(recorded).await, outcome)
    }

    async fn record(
        &self,
        plan: &Plan,
        number: usize,
        provider: &dyn Provider,
        recorder: &Recorder,
    ) -> (Recorded, Result<()>) {
        if recorder.history().skipped.is_none() {
            match provider.lease(plan, number) {
                Ok(lease) => return Pipeline::new(plan, &*lease, recorder, self.interrupt).run(self.keep).await,
                Err(error) => recorder.note_outcome(Err(error)),
            }
        }
        (recorder.finish(), Ok(()))
    }

    fn store(&self, plan: &Plan) -> Option<Store> {
        self.out.map(|out| Store::at(out.join(plan.title())))
    }

    /// Without this, a command that is killed between two runs would leave only passes.
    fn announce(&self, plans: &[Plan]) -> Result<()> {
        let Some(out) = self.out else { return Ok(()) };
        plans.iter().try_for_each(|plan| Store::at(out.join(plan.title())).save(&announcement(plan)))?;
        run_list::write(out, listed(plans))
    }

    /// Takes back the announcement of each run that never began, and lists the others for good.
    fn seal(&self, plans: &[Plan]) -> Result<()> {
        let Some(out) = self.out else { return Ok(()) };
        for plan in plans {
            let store = Store::at(out.join(plan.title()));
            if !store.exists() || store.load().is_ok_and(|history| history.problems == announcement(plan).problems) {
                store.forget(out);
            }
        }
        run_list::seal(out, listed(plans))
    }
}

fn listed(plans: &[Plan]) -> Vec<Listed> {
    plans.iter().map(|plan| Listed::new(&plan.name, &plan.variant, plan.repeat)).collect()
}

/// What a history says of its plan, whether or not the run takes place.
fn heading(plan: &Plan) -> History {
    let about = About {
        scenario: plan.name.clone(),
        variant: plan.variant.clone(),
        summary: plan.summary.clone(),
        link: plan.link.clone(),
        topology: plan.dns.chosen.clone(),
        command: plan.command.clone().or_else(invocation),
        repeat: plan.repeat,
        ..About::default()
    };
    History { about, expect: plan.expect.clone(), ..History::default() }
}

fn announcement(plan: &Plan) -> History {
    let mut history = heading(plan);
    history.hide_secrets();
    History { problems: vec![format!("{UNFINISHED}; the run had not begun")], ..history }
}

fn beginning(plan: &Plan) -> History {
    let history = heading(plan);
    let about = About {
        variant_summary: plan.variant_summary.clone(),
        stand_ins: plan.stand_ins.clone(),
        advice: plan.advice.clone(),
        params: plan.redacted_params(),
        ..history.about
    };
    let clients = plan.libraries().into_iter().filter_map(|it| Some((it.name, BuiltClient::find(it)?.version)));
    let versions = clients.chain([("dnsdrill", env!("CARGO_PKG_VERSION").to_owned())]);
    let versions = versions.map(|(name, version)| (name.to_owned(), version)).collect();
    History { about, slo: plan.slo.clone(), versions, ..history }
}

/// Loses neither error.
pub(super) fn both(first: Result<()>, second: Result<()>) -> Result<()> {
    match (first, second) {
        (Err(first), Err(second)) => Err(anyhow::anyhow!("{first:#}\nerror: {second:#}")),
        (first, second) => first.and(second),
    }
}

/// From what is on disk alone, if the history is there. Off the thread on which other runs time their steps.
async fn judge(Recorded { history, store, is_saved, segment }: Recorded) -> Result<RunResult> {
    let from_memory = move |_: &_| {
        let mut samples = Recording::default();
        samples.add(Source::Memory(segment.clone()), 0).map(|()| samples)
    };
    tokio::task::spawn_blocking(move || match store {
        Some(store) if is_saved => judge_stored(&store, &store.load()?),
        Some(store) => judge_stored(&store, &history),
        None => verdict::judge(&history, from_memory),
    })
    .await?
}

/// Judges a history by the samples that lie beside it.
pub fn judge_stored(store: &Store, history: &History) -> Result<RunResult> {
    let result = verdict::judge(history, |stream| store.samples(stream))?;
    Ok(RunResult { scenario_file: store.scenario(), logs: store.logs(), ..result })
}
