//! `signal`. It is sent from the node, since a container's first process ignores most signals from within.

use std::time::Duration;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use futures::future::try_join_all;

use super::{Done, Fault, Stage};
use crate::cluster::Node;
use crate::dns::manifest::{self, text_at};
use crate::history::{Effect, FaultRecord};
use crate::host::{Poll, poll_until};
use crate::model::shape::variant_name;
use crate::model::{Range, now, text};
use crate::scenario::step::Signal;

const DEADLINE: Duration = Duration::from_secs(60);

struct Process {
    node: Node,
    id: String,
    pod: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Running,
    Frozen,
    Gone,
}

impl Process {
    async fn send(&self, signal: &str) -> Result<()> {
        self.node.run(&["kill", "-s", signal, &self.id]).await.map(drop)
    }

    async fn state(&self) -> Result<State> {
        let script = r#"sed -n 's/^State:\t//p' "/proc/$1/status" 2>/dev/null || true"#;
        Ok(match self.node.shell(script, &[&self.id])?.run().await?.chars().next() {
            None | Some('Z' | 'X') => State::Gone,
            Some('T') => State::Frozen,
            Some(_) => State::Running,
        })
    }

    async fn becomes(&self, goal: &str, wanted: impl Fn(State) -> bool) -> Result<()> {
        let check = async || {
            self.state().await.map(|state| Poll::when(wanted(state), format!("it is {state:?}").to_lowercase()))
        };
        poll_until(format!("the process of {} {goal}", self.pod), DEADLINE, check).await
    }
}

async fn send(stage: &Stage<'_>, args: &Signal) -> Result<Vec<Process>> {
    let mut processes = Vec::new();
    for pod in stage.some_pods(&args.pods, None, args.count).await? {
        let node = stage.cluster.node_of(&pod)?;
        // A static pod has another id on its node than its mirror in the API.
        let uid = pod["metadata"]["annotations"]["kubernetes.io/config.mirror"]
            .as_str()
            .unwrap_or(text_at(&pod, "metadata/uid"));
        let ids = node.processes("io.kubernetes.pod.uid", uid).await?;
        ensure!(!ids.is_empty(), "no container of {} is running", manifest::name(&pod));
        processes.extend(ids.into_iter().map(|id| Process {
            node: node.clone(),
            id,
            pod: manifest::name(&pod).to_owned(),
        }));
    }
    let signal = variant_name(&args.signal);
    try_join_all(processes.iter().map(|process| process.send(&signal))).await?;
    Ok(processes)
}

fn names(processes: &[Process]) -> Vec<String> {
    processes.iter().map(|process| process.pod.clone()).collect()
}

fn pods(processes: &[Process]) -> String {
    text::list(names(processes), "and")
}

/// KILL or TERM.
pub async fn end(stage: &mut Stage<'_>, args: &Signal) -> Result<Done> {
    let processes = send(stage, args).await?;
    try_join_all(processes.iter().map(|process| process.becomes("has ended", |state| state == State::Gone))).await?;
    let effect = Effect::Killed { pods: names(&processes) };
    stage.history.faults.push(FaultRecord { during: Range::new(stage.last_change, now()), effect });
    Ok(Done::Noting(format!("the process ended in {}", pods(&processes))))
}

pub struct Frozen(Vec<Process>);

/// STOP.
pub async fn freeze(stage: &Stage<'_>, args: &Signal) -> Result<Frozen> {
    let processes = send(stage, args).await?;
    try_join_all(processes.iter().map(|process| process.becomes("has stopped", |state| state == State::Frozen)))
        .await?;
    Ok(Frozen(processes))
}

/// The cluster may replace a frozen container. That is its answer to the fault, and does not disprove it.
#[async_trait(?Send)]
impl Fault for Frozen {
    fn effect(&self) -> Option<Effect> {
        Some(Effect::Frozen { pods: names(&self.0) })
    }

    async fn prove(&self, _: &Stage<'_>) -> Result<String> {
        for process in self.0.iter().filter(|process| process.node.is_powered()) {
            ensure!(process.state().await? != State::Running, "the process of {} is running", process.pod);
        }
        Ok(format!("the process is stopped in {}", pods(&self.0)))
    }

    async fn undo(&self, _: &mut Stage<'_>) -> Result<()> {
        for process in self.0.iter().filter(|process| process.node.is_powered()) {
            if process.state().await? == State::Frozen {
                process.send("CONT").await?;
                process.becomes("goes on", |state| state != State::Frozen).await?;
            }
        }
        Ok(())
    }
}
