//! The scorecard of the hardened topology, with snapshots and without.

use anyhow::{Result, ensure};

use crate::table::row;
use crate::tools::scenario_run::ScenarioRun;

const ARGUMENTS: [&str; 3] = ["--all", "--topology", "hardened"];
/// A scorecard with a failure in it exits with 1.
const EXIT_CODES: [i32; 2] = [0, 1];
/// Which runs overlap differs from one command to the next, so the second may still lack a snapshot.
const MOST_WARM_UPS: usize = 2;

pub fn run() -> Result<()> {
    let mut restored = ScenarioRun::of(&ARGUMENTS, &EXIT_CODES)?;
    for _ in 0..MOST_WARM_UPS {
        if restored.clusters_created() > 0 {
            restored = ScenarioRun::of(&ARGUMENTS, &EXIT_CODES)?;
        }
    }
    ensure!(restored.clusters_created() == 0, "the scorecard keeps creating clusters");
    let fresh = ScenarioRun::of(&[&ARGUMENTS[..], &["--fresh"]].concat(), &EXIT_CODES)?;

    let ratio = restored.seconds / fresh.seconds;
    let measured = format!("{ratio:.2} of the same with `--fresh`: {:.0} and {:.0} s", restored.seconds, fresh.seconds);
    row("`scenario --all --topology hardened`", &measured, "at most 0.6", ratio <= 0.6);
    let (ours, theirs) = (verdicts(&restored), verdicts(&fresh));
    let same = ours.iter().zip(&theirs).filter(|(ours, theirs)| ours == theirs).count();
    row("… runs with the same verdict in both", &format!("{same} of {}", theirs.len()), "all", ours == theirs);
    Ok(())
}

fn verdicts(run: &ScenarioRun) -> Vec<String> {
    let runs = run.result["runs"].as_array().into_iter().flatten();
    runs.filter(|run| run["verdict"] != "skipped")
        .map(|run| format!("{} {}", run["scenario"], run["verdict"]))
        .collect()
}
