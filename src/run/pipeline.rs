//! One run: provide, set up, probe, steps, collect, save, unwind, release.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use futures::future::OptionFuture;

use super::needs;
use super::provider::{Lease, Target};
use super::stop::Stop;
use crate::analysis::verdict::Unit;
use crate::cluster::Cluster;
use crate::history::{History, StepRecord};
use crate::host::Interrupt;
use crate::measure::probes::Prober;
use crate::measure::{Recorded, Recorder, trials};
use crate::model::{millis, now, text};
use crate::scenario::{Action, Plan, Step};
use crate::step::{Done, Executor, Objection, StepContext};

const HEALTH_EVERY: Duration = Duration::from_secs(10);
/// For the last samples of a run that is inconclusive anyway.
const SHORT_GRACE: Duration = Duration::from_secs(3);

pub struct Pipeline<'a> {
    plan: &'a Plan,
    lease: &'a dyn Lease,
    recorder: &'a Recorder,
    stop: Stop<'a>,
}

impl<'a> Pipeline<'a> {
    pub fn new(plan: &'a Plan, lease: &'a dyn Lease, recorder: &'a Recorder, interrupt: &'a Interrupt) -> Self {
        Self { plan, lease, recorder, stop: Stop::new(interrupt) }
    }

    /// What goes wrong in the run becomes part of its history. Beside that comes whether all was put back.
    pub async fn run(&self, keep: bool) -> (Recorded, Result<()>) {
        let mut target = None;
        let outcome = tokio::select! {
            biased;
            outcome = self.while_healthy(Box::pin(self.record(&mut target))) => outcome,
            never = self.stop.keep_checkpointing(self.recorder) => never,
        };
        self.recorder.note_outcome(outcome);
        self.recorder.note_outcome(self.stop.checkpoints_were_written());
        let context = target.and_then(|target| target.context);
        let is_healthy = self.blame_breakdown().await;
        let mut recorded = self.recorder.finish();

        let progress = &self.recorder.progress;
        if keep && self.stop.interrupt.signal().is_none() {
            let held = context.iter().flat_map(|context| context.undo.pending());
            held.for_each(|undo| progress.note(format!("not undone: {undo}")));
            self.lease.keep(progress);
            return (recorded, Ok(()));
        }
        let unwound = match context.as_ref().filter(|_| is_healthy) {
            Some(context) => self.while_healthy(Box::pin(self.unwind(context))).await,
            None => Ok(()),
        };
        // A cluster of dnsdrill's own is about to be deleted, so nobody cares how it was left.
        if let Some(context) = context.filter(|context| context.guard.is_some()) {
            let mut notes = context.undo.notes();
            notes.iter().for_each(|note| progress.note(note));
            notes.extend(unwound.as_ref().err().map(|error| format!("The cluster is not as it was: {error:#}")));
            recorded.add_notes(notes);
        }
        (recorded, self.lease.release(unwound, progress).await)
    }

    async fn unwind(&self, context: &StepContext<'_>) -> Result<()> {
        let unwind = context.undo.unwind(&context.cluster, &self.recorder.progress);
        let unwound = tokio::time::timeout(self.lease.unwind_deadline(), unwind).await;
        unwound
            .unwrap_or_else(|_| bail!("no time is left to {}", text::list(context.undo.pending().iter().rev(), "and")))
    }

    async fn record(&self, target: &mut Option<Target<'a>>) -> Result<()> {
        let provide = async {
            self.lease.ensure_healthy().await?;
            self.lease.provide(self.plan, self.recorder).await
        };
        let Target { prober, context } = target.insert(self.stop.or_cancel(provide).await?);
        context.iter().for_each(|context| self.note_selectors(&context.cluster));
        let mut executor = Executor::new(context.as_ref(), self.recorder, self.stop.interrupt);
        let outcome = self.measure(&**prober, context.as_ref(), &mut executor).await;
        self.recorder.note_outcome(outcome);
        // With it end the commands that run in the background.
        drop(executor);
        prober.collect().await
    }

    /// Streams go by their nodes' names, and SLOs by selectors.
    fn note_selectors(&self, cluster: &Cluster) {
        if self.plan.slo.iter().any(|slo| !slo.nodes.is_empty()) {
            let selectors = cluster.nodes.iter().map(|node| (node.name.clone(), node.selector.to_string()));
            self.recorder.amend(|history| history.selectors.extend(selectors.filter(|(name, its)| name != its)));
        }
    }

    async fn measure(
        &self,
        prober: &dyn Prober,
        context: Option<&StepContext<'_>>,
        executor: &mut Executor<'_>,
    ) -> Result<()> {
        let logs = executor.logs.clone();
        let steps = async {
            let set_up = async {
                if let Some(context) = context
                    && let Some(rehearsal) = Box::pin(context.rehearse()).await
                {
                    if let skipped @ Some(_) = Objection::sum_up(&rehearsal.objections) {
                        return Ok(skipped);
                    }
                    context.start_privileged_pods(&rehearsal).await?;
                    prober.stand_guard(&rehearsal.singled_out).await?;
                }
                logs.look().await;
                self.set_up(executor).await?;
                self.lack(context.map(|context| &context.cluster)).await
            };
            if let skipped @ Some(_) = self.stop.or_cancel(set_up).await? {
                self.recorder.amend(|history| (history.skipped, history.slo) = (skipped, Vec::new()));
                return Ok(());
            }
            self.stop.or_cancel(prober.start()).await?;
            for (index, step) in self.plan.steps.iter().enumerate() {
                self.take_step(executor, index, step).await?;
            }
            Ok(())
        };
        let outcome = tokio::select! {
            outcome = steps => outcome,
            () = prober.breaks_down() => Err(anyhow!("the probe has ended early")),
            why = prober.raises_alarm() => {
                self.recorder.progress.note(format!("aborted: {why}"));
                self.recorder.amend(|history| history.aborted = Some(why));
                Ok(())
            }
            Some(reversal) = OptionFuture::from(context.map(StepContext::sees_reversal)) => Err(reversal),
            never = logs.keep_looking() => never,
        };
        if self.recorder.history().start == 0 {
            return outcome;
        }
        self.recorder.amend(History::end_now);
        if outcome.is_err() || self.recorder.history().aborted.is_some() {
            tokio::time::timeout(SHORT_GRACE, prober.await_last_samples(true)).await.ok();
            return outcome;
        }
        tokio::select! {
            () = prober.await_last_samples(false) => {}
            () = async { self.stop.arrived().await; prober.await_last_samples(true).await } => {}
        }
        // With nothing to prove, a signal that comes this late takes nothing from the verdict.
        tokio::select! {
            biased;
            concluded = executor.conclude() => concluded,
            reason = self.stop.arrived() => Err(reason),
        }
    }

    /// Why the run must be skipped after all. The setup comes first, since it may install what enforces a policy.
    async fn lack(&self, cluster: Option<&Cluster>) -> Result<Option<String>> {
        let Some(cluster) = cluster else { return Ok(None) };
        for capability in needs::on_trial(self.plan) {
            self.recorder.progress.begin(format!("trying whether the cluster has {capability}"));
            let lack = trials::lack(cluster, capability).await.with_context(|| format!("cannot try {capability}"))?;
            if let Some(lack) = lack {
                return Ok(Some(format!("it requires {capability}, and {lack}")));
            }
        }
        Ok(None)
    }

    async fn set_up(&self, executor: &mut Executor<'_>) -> Result<()> {
        for (step, number) in self.plan.setup.iter().zip(1..) {
            let title = format!("setup step {number} ({})", step.action);
            self.recorder.progress.begin(format!("setup {number}/{}: {}", self.plan.setup.len(), step.action));
            executor.prepare(step).await.with_context(|| title.clone())?;
            if let Done::Failing(seen) = executor.perform(step).await.with_context(|| title.clone())? {
                bail!("{title} failed: {seen}");
            }
        }
        Ok(())
    }

    async fn take_step(&self, executor: &mut Executor<'_>, index: usize, step: &Step) -> Result<()> {
        let (recorder, description) = (self.recorder, step.action.to_string());
        let title = format!("step {} ({description})", index + 1);
        let prepare = async {
            // Reports count from the start of the measurement, and the log from that of the command.
            let at = Unit::Ms.show(millis(now() - recorder.history().start));
            recorder.progress.begin(format!("step {}/{}: {description} (at {at})", index + 1, self.plan.steps.len()));
            executor.prepare(step).await.with_context(|| title.clone())
        };
        self.stop.or_cancel(prepare).await?;

        // The step is on disk before it acts, and its time does not count the writing.
        let begin = || StepRecord::begin(step.id.clone(), step.action.kind(), description.clone());
        recorder.amend(|history| history.steps.push(begin()));
        recorder.checkpoint()?;
        recorder.amend(|history| history.steps[index] = begin());
        let perform = async { executor.perform(step).await.context(title) };
        let done = match step.action {
            // The user's command is never cut short.
            Action::WatchedCommand(_) => perform.await,
            Action::ObserveUntilSignal(_) => tokio::select! {
                done = perform => done,
                reason = self.stop.disk_fails() => Err(reason),
            },
            _ => self.stop.or_cancel(perform).await,
        };
        recorder.amend(|history| history.steps[index].end = now());

        let (note, failed) = match done? {
            Done::Silently => return Ok(()),
            Done::Noting(note) => (note, false),
            Done::Failing(seen) => (seen, true),
        };
        note.lines()
            .for_each(|line| recorder.progress.note(format!("  {}{line}", if failed { "failed: " } else { "" })));
        recorder.amend(|history| (history.steps[index].note, history.steps[index].failed) = (Some(note), failed));
        Ok(())
    }

    /// Breaks off once the provider has failed, instead of letting each call run into its own deadline.
    async fn while_healthy(&self, work: impl Future<Output = Result<()>>) -> Result<()> {
        let breakdown = async {
            loop {
                tokio::time::sleep(HEALTH_EVERY).await;
                self.lease.ensure_healthy().await?;
            }
        };
        tokio::select! {
            biased;
            outcome = work => outcome,
            breakdown = breakdown => breakdown,
        }
    }

    /// A provider that has failed explains whatever else went wrong, and so comes first. Returns whether it is healthy.
    async fn blame_breakdown(&self) -> bool {
        let Err(cause) = self.lease.ensure_healthy().await.map_err(|cause| format!("{cause:#}")) else { return true };
        self.recorder.amend(|history| {
            history.problems.retain(|problem| *problem != cause);
            history.problems.insert(0, cause);
        });
        false
    }
}
