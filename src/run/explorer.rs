//! The runs of `dnsdrill explore`, each chosen by how the earlier ones went.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use nix::sys::signal::Signal;
use tokio::time::{Instant, sleep_until};

use super::batch::{Batch, both};
use super::provider::Provider;
use crate::analysis::verdict::RunResult;
use crate::explore::{Baseline, Exploration, Outcome, Plans, Search, Setting, Space, Started, TRIALS_FOLDER};
use crate::history::Store;
use crate::history::run_list::{self, Listed};
use crate::host::{Interrupt, Progress, Screen};
use crate::report::ExplorationReport;

pub struct Explorer<'a> {
    /// With the topology as the user named it.
    pub plans: &'a Plans,
    pub setting: &'a Setting,
    pub baseline: &'a Baseline,
    pub seed: u64,
    pub out: &'a Path,
    pub jobs: usize,
    pub interrupt: &'a Interrupt,
}

/// All that has been learnt so far.
struct Logbook<'a> {
    explorer: &'a Explorer<'a>,
    setting: Setting,
    search: Search,
    began: Instant,
    /// The runs that failed, by the numbers of their trials.
    failed: BTreeMap<usize, RunResult>,
    /// The description of each finding whose file is written, by its name.
    written: BTreeMap<String, String>,
    progress: Progress,
}

impl Explorer<'_> {
    /// The report, unless no trial could begin, and what went wrong outside of the trials.
    pub async fn run(&self, provider: &mut dyn Provider) -> (Option<ExplorationReport>, Result<()>) {
        let (screen, mut report) = (Screen::new(), None);
        let explore = async {
            let progress = screen.job("explore");
            self.plans.0.learn_secrets();
            let prepare = provider.prepare(std::slice::from_ref(&self.plans.0), &progress);
            let fitted = Plans(self.interrupt.or_cancel(prepare).await?.remove(0));
            let search = Search::new(Space::of(&fitted.0, self.seed)?);
            let (setting, (failed, written)) = (self.setting.clone(), Default::default());
            let mut logbook =
                Logbook { explorer: self, setting, search, began: Instant::now(), failed, written, progress };
            let outcome = self.spend_budget(&mut logbook, &fitted, provider, &screen.without_log()).await;
            report = Some(ExplorationReport::new(logbook.account(), logbook.failed, self.out));
            outcome
        };
        let outcome = explore.await;
        (report, both(outcome, provider.close(false).await))
    }

    async fn spend_budget(
        &self,
        logbook: &mut Logbook<'_>,
        fitted: &Plans,
        provider: &dyn Provider,
        screen: &Screen,
    ) -> Result<()> {
        let (deadline, stop, folder) =
            (logbook.began + self.setting.budget.0, Interrupt::default(), self.out.join(TRIALS_FOLDER));
        let batch = Batch { out: Some(&folder), jobs: self.jobs, keep: false, interrupt: &stop };
        let (mut running, mut listed, mut outcome) = (FuturesUnordered::new(), Vec::new(), Ok(()));
        logbook.progress.note(format!("seed {}, for up to {}", self.seed, self.setting.budget));
        loop {
            while running.len() < self.jobs
                && stop.signal().is_none()
                && let Some(started) = logbook.search.start(deadline.saturating_duration_since(Instant::now()))
            {
                let (plan, batch) = (fitted.of_trial(&logbook.search.space, &started), &batch);
                listed.push(Listed::new(&plan.name, &plan.variant, None));
                outcome = both(outcome, run_list::write(&folder, listed.clone()));
                logbook
                    .progress
                    .note(format!("trial {}, {}: {}", started.number, started.purpose, started.description));
                running.push(async move {
                    let began = Instant::now();
                    let ran = Box::pin(batch.run_one(&plan, started.number, provider, screen)).await;
                    (started, ran, began.elapsed())
                });
            }
            let is_over = async {
                tokio::select! {
                    () = self.interrupt.arrived() => {}
                    () = sleep_until(deadline) => {}
                }
            };
            tokio::select! {
                biased;
                () = is_over, if stop.signal().is_none() => stop.raise(Signal::SIGTERM),
                ended = running.next() => {
                    let Some((started, (judged, released), took)) = ended else { break };
                    let noted = judged.and_then(|run| logbook.note(&started, run, took, stop.signal().is_some()));
                    outcome = both(outcome, both(released, noted));
                }
            }
            if outcome.is_err() || logbook.search.obstacle.is_some() {
                stop.raise(Signal::SIGTERM);
            }
        }
        both(outcome, run_list::seal(&folder, listed))
    }
}

impl Logbook<'_> {
    fn account(&self) -> Exploration {
        self.search.account(&self.setting, self.explorer.baseline, self.began.elapsed())
    }

    /// Takes in a trial, and writes what is known, so that not even `kill -9` loses it.
    fn note(&mut self, started: &Started, run: RunResult, took: std::time::Duration, is_stopping: bool) -> Result<()> {
        let outcome = match Outcome::of(&run) {
            Outcome::Undecided(_) if is_stopping => Outcome::CutShort,
            outcome => outcome,
        };
        self.progress.note(format!("trial {} {outcome}", started.number));
        if started.number == 1 {
            (self.setting.versions, self.setting.stand_ins) = (run.versions.clone(), run.about.stand_ins.clone());
        }
        self.failed.extend(matches!(outcome, Outcome::Failed(_)).then_some((started.number, run)));
        self.search.record(started, outcome, took);

        let (exploration, store) = (self.account(), Store::at(self.explorer.out.to_owned()));
        for finding in &exploration.findings {
            let description = &finding.attempt.description;
            if self.written.get(&finding.name) != Some(description) {
                let plan = self.explorer.plans.of_finding(&self.search.space, finding);
                store.write(&finding.file, plan.redacted_yaml().as_bytes())?;
                self.written.insert(finding.name.clone(), description.clone());
                self.progress.note(format!("FOUND {}: {description}", store.path(&finding.file).display()));
            }
        }
        let (trials, found) = (exploration.trials, exploration.findings.len());
        self.progress.show(format!("trials: {trials}, findings: {found}"));
        store.write(Exploration::FILE, exploration.json().as_bytes())
    }
}
