//! `dnsdrill watch`: probes on every node of an existing cluster, around a command of the user's.

mod fleet;

use std::ffi::OsString;
use std::time::Duration;

use anyhow::Result;

use self::fleet::Fleet;
use super::guest::{Guest, Visit};
use crate::analysis::verdict::RunResult;
use crate::history::{History, StepRecord};
use crate::host::user_command;
use crate::model::{Slo, Span, now};
use crate::scenario::Probe;

/// The ids of the steps that SLOs can name.
pub const COMMAND: &str = "command";
pub const SETTLE: &str = "settle";

pub struct Watch {
    pub probes: Vec<Probe>,
    pub slo: Vec<Slo>,
    /// Empty for none.
    pub command: Vec<OsString>,
    /// How long to go on after the command, or without one. `None` is until a signal.
    pub linger: Option<Span>,
    pub keeps_off_node_disks: bool,
    /// These nodes get no probe, and are not judged.
    pub excluded_nodes: Vec<String>,
}

impl Watch {
    pub async fn record(&self, visit: &Visit<'_>) -> Result<(RunResult, Result<()>)> {
        visit.record("watch", async |guest, history| self.measure(visit, guest, history).await).await
    }

    async fn measure(&self, visit: &Visit<'_>, guest: &Guest, history: &mut History) -> Result<()> {
        history.slo.clone_from(&self.slo);
        let start = async {
            guest.progress.begin("starting the probes");
            let mut fleet = Fleet::deploy(self, &visit.api, guest, history).await?;
            fleet.await_probes(history).await?;
            history.start = fleet.live.await_baseline(history).await?;
            Ok(fleet)
        };
        let mut fleet = visit.interrupt.or_cancel(start).await?;

        guest.draft.note(history);
        let mut steps = Vec::new();
        let outcome = fleet.while_following(history, self.take_steps(visit, guest, &mut steps)).await;
        (history.end, history.steps) = (now(), steps);
        history.about.command_exit = *outcome.as_ref().unwrap_or(&None);
        history.about.notes.extend(history.about.command_exit.map(|code| format!("The command exited with {code}.")));

        // Without a limit, a signal is the normal end. Otherwise an outage may have been about to begin.
        history.problems.extend(visit.interrupt.signal().and(self.linger).map(|_| "interrupted".to_owned()));

        guest.progress.begin("collecting samples and logs");
        guest.draft.note(history);
        // The command may have left the API down, and the samples then wait on the nodes.
        let grace = Duration::from_secs(if visit.interrupt.signal().is_some() { 5 } else { 90 });
        let (live, so_far) = (fleet.live.clone(), history.clone());
        fleet.while_following(history, live.await_last_samples(&so_far, grace)).await;
        guest.observer.read_logs().await;
        fleet.conclude(history);
        outcome.map(drop)
    }

    /// Returns the command's exit status.
    async fn take_steps(&self, visit: &Visit<'_>, guest: &Guest, steps: &mut Vec<StepRecord>) -> Result<Option<u8>> {
        let begin = |earlier: &[StepRecord], id: &str, kind: &str, description: String| {
            guest.progress.begin(&description);
            let step = StepRecord::begin(Some(id.to_owned()), kind.to_owned(), description);
            guest.draft.amend(|draft| draft.steps = [earlier, std::slice::from_ref(&step)].concat());
            // A disk that is full is noticed by the next save too.
            guest.draft.save().ok();
            step
        };
        let mut exit = None;
        if let Some((program, arguments)) = self.command.split_first() {
            // Its arguments may hold secrets, so only the program is named.
            let step = begin(steps, COMMAND, COMMAND, format!("run {}", program.display()));
            let code = user_command::run(program, arguments).await?;
            steps.push(StepRecord { end: now(), note: Some(format!("it exited with {code}")), ..step });
            exit = Some(code);
        }

        let length = self.linger.map_or("until Ctrl-C".to_owned(), |linger| format!("for {linger}"));
        let step = begin(steps, SETTLE, "observe", format!("observe {length}"));
        let slept =
            tokio::time::timeout(self.linger.map_or(Duration::MAX, |linger| linger.0), visit.interrupt.arrived()).await;
        steps.push(StepRecord { end: now(), note: slept.ok().map(|()| "a signal ended it".to_owned()), ..step });
        Ok(exit)
    }
}
