//! Takes one step after the other, and holds the faults between them.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::change::run::Background;
use super::change::{corefile, membership, objects, record, run, upgrade_coredns};
use super::context::{Done, StepContext};
use super::fault::{Fault, Injected};
use super::kept_logs::KeptLogs;
use super::{conformance, wait};
use crate::history::{Effect, FaultRecord, only_looks};
use crate::host::{Interrupt, user_command};
use crate::measure::Recorder;
use crate::model::{Micros, Range, now};
use crate::scenario::step::{Hold, WatchedCommand};
use crate::scenario::{Action, Step};

pub struct Executor<'a> {
    /// `None` for a run without a cluster.
    context: Option<&'a StepContext<'a>>,
    recorder: &'a Recorder,
    interrupt: &'a Interrupt,
    pub logs: Rc<KeptLogs<'a>>,
    /// Events from before this are the cluster's own start.
    opened: Micros,
    /// The start of the latest step that did something.
    last_change: Micros,
    held: Vec<Held>,
    background: Vec<Background>,
}

struct Held {
    id: Option<String>,
    /// Of its step.
    number: usize,
    description: String,
    fault: Box<dyn Injected>,
    /// Its place among the history's faults.
    record: usize,
}

impl Held {
    async fn prove(&self, context: &StepContext<'_>) -> Result<String> {
        self.fault.prove(context).await.with_context(|| format!("the fault \"{}\" does not hold", self.description))
    }
}

impl<'a> Executor<'a> {
    pub fn new(context: Option<&'a StepContext<'a>>, recorder: &'a Recorder, interrupt: &'a Interrupt) -> Self {
        let (logs, held, background) = (Rc::new(KeptLogs::new(context)), Vec::new(), Vec::new());
        Self { context, recorder, interrupt, logs, opened: now(), last_change: now(), held, background }
    }

    fn context(&self) -> Result<&'a StepContext<'a>> {
        self.context.context("this run has no cluster")
    }

    /// Admits a step, and proves the fault that it is about to heal. That is done before the step starts, since recovery
    /// counts from there.
    pub async fn prepare(&self, step: &Step) -> Result<()> {
        if let Some(context) = self.context {
            Box::pin(context.admit(step)).await?;
        }
        match self.healed_by(&step.action).await? {
            Some(index) => self.held[index].prove(self.context()?).await.map(drop),
            None => Ok(()),
        }
    }

    /// An error makes the run inconclusive.
    pub async fn perform(&mut self, step: &Step) -> Result<Done> {
        // It is as large as the largest step, and each caller would keep copies of it on the stack.
        Box::pin(self.dispatch(step)).await
    }

    async fn dispatch(&mut self, step: &Step) -> Result<Done> {
        self.context.inspect(|context| context.number.update(|number| number + 1));
        if !only_looks(&step.action.kind()) {
            self.last_change = now();
        }
        match &step.action {
            Action::PowerOff(fault) => self.inject(step, fault).await,
            Action::Reboot(fault) => self.inject(step, fault).await,
            Action::CutApiserver(fault) => self.inject(step, fault).await,
            Action::StopApiserver(fault) => self.inject(step, fault).await,
            Action::DropTraffic(fault) => self.inject(step, fault).await,
            Action::Signal(fault) => self.inject(step, fault).await,
            Action::Drain(fault) => self.inject(step, fault).await,
            Action::NodeFile(fault) => self.inject(step, fault).await,
            Action::NodeResolver(fault) => self.inject(step, fault).await,
            Action::Upstream(fault) => self.inject(step, fault).await,
            Action::Load(fault) => self.inject(step, fault).await,
            Action::PowerOn(_) | Action::Heal(_) => {
                let index = self.healed_by(&step.action).await?.context("no such fault holds")?;
                let held = self.held.remove(index);
                self.heal(held).await.map(|()| Done::Silently)
            }

            Action::Apply(args) => objects::apply(self.context()?, args).await,
            Action::Delete(args) => objects::delete(self.context()?, args).await,
            Action::Patch(args) => objects::patch(self.context()?, args).await,
            Action::Scale(args) => objects::scale(self.context()?, args).await,
            Action::RolloutRestart(args) => objects::rollout_restart(self.context()?, args).await,
            Action::Corefile(args) => corefile::edit(self.context()?, args).await,
            Action::UpgradeCoreDns(args) => upgrade_coredns::upgrade(self.context()?, args).await,
            Action::Record(args) => record::change(self.context()?, args).await,
            Action::RemoveNode(args) => membership::remove(self.context()?, args).await,
            Action::JoinNode(args) => membership::join(self.context()?, args).await,
            Action::Run(args) => run::run(self.context()?, args, &mut self.background).await,
            Action::WatchedCommand(command) => self.watch(command).await,

            Action::WaitFor(args) => wait::wait_for(self.context()?, &self.logs, args, self.last_change).await,
            Action::Assert(args) => wait::assert(self.context()?, &self.logs, args, self.opened).await,
            Action::Conformance(args) => conformance::run(self.context()?, args).await,
            Action::Observe(length) => {
                sleep(length.0.0).await;
                Ok(Done::Silently)
            }
            Action::ObserveUntilSignal(length) => {
                let signal = timeout(length.0.map_or(Duration::MAX, |length| length.0), self.interrupt.arrived()).await;
                Ok(signal.map_or(Done::Silently, |()| Done::Noting("a signal ended it".to_owned())))
            }
        }
    }

    /// Shows that what was meant to last until the end did.
    pub async fn conclude(&mut self) -> Result<()> {
        self.prove_held().await?;
        if let Some(context) = self.context {
            context.verify_changes().await?;
        }
        self.background.drain(..).try_for_each(Background::ensure_well)
    }

    async fn inject(&mut self, step: &Step, arguments: &impl Fault) -> Result<Done> {
        let context = self.context()?;
        let (fault, injected) = (Box::new(arguments.inject(context).await?), Instant::now());
        let (id, number, description) = (step.id.clone(), context.number.get(), step.action.to_string());
        let held = Held { id, number, description, fault, record: self.recorder.history().faults.len() };
        let proof = held.prove(context).await?;
        let end = if arguments.hold() == Hold::Instant { now() } else { Micros::MAX };
        let (during, effect) = (Range::new(self.last_change, end), held.fault.effect().unwrap_or(Effect::Other));
        self.recorder.amend(|history| history.faults.push(FaultRecord { during, effect }));
        match arguments.hold() {
            Hold::Instant => {}
            Hold::UntilHealed => self.held.push(held),
            Hold::For(length) => {
                // The last proof takes about as long as the first, and must not make the fault last longer.
                let (end, proof_time) = (injected + length.0, injected.elapsed());
                if length.0 >= 2 * proof_time {
                    sleep_until(end - proof_time).await;
                    held.prove(context).await?;
                }
                sleep_until(end).await;
                self.heal(held).await?;
            }
        }
        Ok(Done::Noting(proof))
    }

    async fn heal(&self, held: Held) -> Result<()> {
        let (context, booting) = (self.context()?, held.fault.powered_off());
        let undo = async {
            booting.inspect(|node| context.note_on(node));
            context.undo.undo_step(&context.cluster, held.number).await?;
            held.fault.await_healed(context, self.held.is_empty()).await?;
            // A boot may have lost them.
            if booting.is_some() { self.prove_held().await } else { Ok(()) }
        };
        undo.await.with_context(|| format!("the fault \"{}\" was not undone", held.description))?;
        self.recorder.amend(|history| history.faults[held.record].during.end = now());
        Ok(())
    }

    async fn healed_by(&self, action: &Action) -> Result<Option<usize>> {
        let index = match action {
            Action::Heal(heal) => {
                self.held.iter().position(|held| held.id.as_ref() == Some(&heal.0)).context("it was healed before")?
            }
            Action::PowerOn(args) => {
                let node = &self.context()?.node(&args.node).await?.name;
                let cut = self.held.iter().position(|held| held.fault.powered_off() == Some(node));
                cut.with_context(|| format!("{node} is not off"))?
            }
            _ => return Ok(None),
        };
        Ok(Some(index))
    }

    async fn prove_held(&self) -> Result<()> {
        for held in &self.held {
            held.prove(self.context()?).await?;
        }
        Ok(())
    }

    async fn watch(&self, command: &WatchedCommand) -> Result<Done> {
        let code = user_command::run(&command.program, &command.arguments).await?;
        self.recorder.amend(|history| history.about.command_exit = Some(code));
        self.recorder.note(format!("The command exited with {code}."));
        Ok(Done::Noting(format!("it exited with {code}")))
    }
}
