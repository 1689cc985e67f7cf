//! Carries out steps. A fault's file holds how it is injected, proved and undone.

mod check;
mod conformance;
mod corefile;
mod cut_apiserver;
mod drain;
mod drop_traffic;
mod kept_logs;
mod load;
mod membership;
mod node_file;
mod objects;
mod power;
mod record;
mod run;
mod signal;
mod stage;
mod stop_apiserver;
mod upgrade_coredns;
mod upstream;

use anyhow::{Context, Result};
use async_trait::async_trait;
pub use stage::Stage;

use self::kept_logs::KeptLogs;
use crate::history::{Effect, FaultRecord, only_looks};
use crate::model::{Micros, NodeSelector, Range, now};
use crate::scenario::{Action, Pods, Step};

/// A fault that has been injected.
#[async_trait(?Send)]
trait Fault {
    /// Shows that the fault holds, and says how. It is asked again after every boot, and before it is undone.
    async fn prove(&self, stage: &Stage<'_>) -> Result<String>;

    /// Undoes the fault, and shows that it is gone.
    async fn undo(&self, stage: &mut Stage<'_>) -> Result<()>;

    /// What a diagnosis must know of it, since the API does not show it.
    fn effect(&self) -> Option<Effect> {
        None
    }

    /// These pods as they were before the fault, if it keeps the API from telling.
    fn remembered(&self, _pods: &Pods) -> Option<&[serde_json::Value]> {
        None
    }

    /// Whether the fault is that this node has no power.
    fn keeps_off(&self, _node: NodeSelector) -> bool {
        false
    }
}

struct Held {
    id: Option<String>,
    description: String,
    fault: Box<dyn Fault>,
    /// Its place among the history's faults.
    record: Option<usize>,
}

impl Held {
    async fn prove(&self, stage: &Stage<'_>) -> Result<String> {
        self.fault.prove(stage).await.with_context(|| format!("the fault \"{}\" does not hold", self.description))
    }

    async fn undo(&self, stage: &mut Stage<'_>) -> Result<()> {
        self.fault.undo(stage).await.with_context(|| format!("the fault \"{}\" was not undone", self.description))?;
        if let Some(index) = self.record {
            stage.history.faults[index].during.end = now();
            stage.note_history();
        }
        Ok(())
    }
}

/// How a step ended, if it could be carried out.
pub enum Done {
    Silently,
    Noting(String),
    /// It is a check, and this was seen instead.
    Failing(String),
}

impl Stage<'_> {
    /// An error makes the run inconclusive.
    pub async fn perform(&mut self, step: &Step) -> Result<Done> {
        self.steps_begun += 1;
        if !only_looks(&step.action.kind()) {
            self.last_change = now();
        }
        let fault: Box<dyn Fault> = match &step.action {
            Action::PowerOff(args) | Action::Reboot(args) => Box::new(power::inject(self, args).await?),
            Action::CutApiserver(args) => Box::new(cut_apiserver::inject(self, args).await?),
            Action::StopApiserver(_) => Box::new(stop_apiserver::inject(self).await?),
            Action::DropTraffic(args) => Box::new(drop_traffic::inject(self, args).await?),
            Action::Drain(args) => Box::new(drain::inject(self, args).await?),
            Action::NodeFile(args) => Box::new(node_file::inject(self, args).await?),
            Action::Upstream(args) => Box::new(upstream::inject(self, args).await?),
            Action::Load(args) => Box::new(load::inject(self, args).await?),
            Action::Signal(args) if step.action.hold().is_some() => Box::new(signal::freeze(self, args).await?),
            Action::Signal(args) => return signal::end(self, args).await,
            Action::PowerOn(_) | Action::Heal(_) => {
                let index = self.healed_by(&step.action).await?.context("no such fault holds")?;
                return self.held.remove(index).undo(self).await.map(|()| Done::Silently);
            }
            Action::Apply(args) => return objects::apply(self, args).await,
            Action::Delete(args) => return objects::delete(self, args).await,
            Action::Patch(args) => return objects::patch(self, args).await,
            Action::Scale(args) => return objects::scale(self, args).await,
            Action::RolloutRestart(args) => return objects::rollout_restart(self, args).await,
            Action::Corefile(args) => return corefile::edit(self, args).await,
            Action::UpgradeCoreDns(args) => return upgrade_coredns::upgrade(self, args).await,
            Action::Record(args) => return record::change(self, args).await,
            Action::RemoveNode(args) => return membership::remove(self, args).await,
            Action::JoinNode(args) => return membership::join(self, args).await,
            Action::Run(args) => return run::run(self, args).await,
            Action::WaitFor(args) => return check::wait_for(self, args).await,
            Action::Assert(args) => return check::assert(self, args).await,
            Action::Conformance(args) => return conformance::run(self, args).await,
            Action::Observe(span) => {
                tokio::time::sleep(span.0).await;
                return Ok(Done::Silently);
            }
        };

        let injected = tokio::time::Instant::now();
        let mut held = Held { id: step.id.clone(), description: step.action.to_string(), fault, record: None };
        let proof = held.prove(self).await?;
        if let Some(effect) = held.fault.effect() {
            held.record = Some(self.history.faults.len());
            self.history.faults.push(FaultRecord { during: Range::new(self.last_change, Micros::MAX), effect });
            self.note_history();
        }
        match step.action.hold().flatten() {
            None => self.held.push(held),
            Some(hold) => {
                // The last proof takes about as long as the first, and must not make the fault last longer.
                let (end, proof_time) = (injected + hold.0, injected.elapsed());
                if hold.0 >= 2 * proof_time {
                    tokio::time::sleep_until(end - proof_time).await;
                    held.prove(self).await?;
                }
                tokio::time::sleep_until(end).await;
                held.undo(self).await?;
            }
        }
        Ok(Done::Noting(proof))
    }

    /// Proves the fault that a step is about to heal. That is done before the step starts, since recovery counts from there.
    pub async fn prepare(&self, step: &Step) -> Result<()> {
        match self.healed_by(&step.action).await? {
            Some(index) => self.held[index].prove(self).await.map(drop),
            None => Ok(()),
        }
    }

    async fn healed_by(&self, action: &Action) -> Result<Option<usize>> {
        let index = match action {
            Action::Heal(id) => {
                self.held.iter().position(|held| held.id.as_ref() == Some(id)).context("it was healed before")?
            }
            Action::PowerOn(args) => {
                let node = self.node(&args.node).await?.name;
                self.held
                    .iter()
                    .position(|held| held.fault.keeps_off(node))
                    .with_context(|| format!("{node} is not off"))?
            }
            _ => return Ok(None),
        };
        Ok(Some(index))
    }

    async fn prove_held(&self) -> Result<()> {
        for held in &self.held {
            held.prove(self).await?;
        }
        Ok(())
    }

    /// Shows that what was meant to last until the end did. It is not undone: the cluster is about to be deleted.
    pub async fn conclude(&mut self) -> Result<()> {
        self.prove_held().await?;
        self.background.iter_mut().try_for_each(run::Background::check)
    }
}
