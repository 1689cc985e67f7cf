//! From the start of a command to its first step, with a snapshot and without, against `kind create` alone.

use anyhow::{Result, ensure};

use crate::table::{median, row, row_without_target};
use crate::tools::scenario_run::{IDLE_SCENARIO, ScenarioRun};

const ROUNDS: usize = 3;
const FIRST_STEP: &str = "step 1/1";
const SCENARIO_WAIT_SECONDS: f64 = 1.0;

/// Each phase, by the line of progress with which it ends.
const PHASES: [(&str, &str); 5] = [
    ("starting the engine", "adding the agent"),
    ("adding the agent to the node image", "restoring a cluster"),
    ("restoring the cluster, until it has proved itself settled", "installing the DNS"),
    ("until CoreDNS is ready", "starting the probes"),
    ("until the probe pods have a baseline of 2 s", FIRST_STEP),
];

pub fn run() -> Result<()> {
    // Saves the snapshot if the cache lacks it.
    ScenarioRun::of(&[IDLE_SCENARIO], &[0])?;
    let (mut fresh, mut restored) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        fresh.push(ScenarioRun::of(&[IDLE_SCENARIO, "--fresh"], &[0])?);
        restored.push(ScenarioRun::of(&[IDLE_SCENARIO], &[0])?);
    }
    ensure!(restored.iter().all(|run| run.clusters_created() == 0), "a second command found no snapshot");

    let creation = median_of(&fresh, |run| run.child_seconds("kind create cluster"))?;
    let against_creation =
        |seconds: f64| format!("{:.2} of `kind create`: {seconds:.1} and {creation:.1} s", seconds / creation);
    let second = median_of(&restored, |run| run.until(FIRST_STEP))?;
    let what = "From the start of a second command to its first step";
    row(what, &against_creation(second), "at most 0.6", second / creation <= 0.6);
    let mut begins = None;
    for (name, ends) in PHASES {
        let length = |run: &ScenarioRun| Ok(run.until(ends)? - begins.map_or(Ok(0.0), |words| run.until(words))?);
        row_without_target(&format!("… {name}"), &format!("{:.1} s", median_of(&restored, length)?));
        begins = Some(ends);
    }
    row_without_target("The same with `--fresh`", &against_creation(median_of(&fresh, |run| run.until(FIRST_STEP))?));

    let own_time = |run: &ScenarioRun| {
        let left_out = run.child_seconds("kind create cluster")? + run.child_seconds("docker rm --force")?;
        Ok(run.seconds - left_out - SCENARIO_WAIT_SECONDS)
    };
    let own = median_of(&fresh, own_time)?;
    row("The harness's own time in a whole run with `--fresh`", &format!("{own:.1} s"), "at most 10 s", own <= 10.0);
    Ok(())
}

fn median_of(runs: &[ScenarioRun], figure: impl Fn(&ScenarioRun) -> Result<f64>) -> Result<f64> {
    runs.iter().map(figure).collect::<Result<Vec<_>>>().map(median)
}
