//! The flags that decide which results fail a job.

use std::path::PathBuf;

use anyhow::Result;

use super::exit::{Exit, bad_input};
use crate::analysis::verdict::RunResult;
use crate::history::{self, History, Store};
use crate::model::text;
use crate::report::Report;
use crate::run::judge_stored;

#[derive(clap::Args)]
pub struct GateArgs {
    /// Show this scenario's failure as known, without failing the job; may be repeated
    #[arg(long = "accept", value_name = "SCENARIO")]
    accepted: Vec<String>,
    /// Earlier runs: show what has got worse since
    #[arg(long, value_name = "RUN_DIR")]
    pub baseline: Option<PathBuf>,
    /// What makes the exit code 1
    #[arg(long, value_enum, value_name = "WHAT", default_value_t)]
    fail_on: FailOn,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum FailOn {
    /// Any run that does not end as expected
    #[default]
    Failure,
    /// Only what is much worse than in the baseline, or than on the first candidate
    Regression,
}

/// What runs are held against.
#[derive(Default)]
pub enum Reference {
    #[default]
    None,
    Baseline(Vec<RunResult>),
    /// By its name.
    Candidate(String),
}

#[derive(Default)]
pub struct Gate {
    accepted: Vec<String>,
    fail_on: FailOn,
    reference: Reference,
}

pub fn stored_runs(dirs: &[PathBuf]) -> Result<Vec<(Store, History)>> {
    history::find(dirs).map_err(|error| bad_input(format!("{error:#}")))
}

pub fn judged(store: &Store, history: &History) -> Result<RunResult> {
    judge_stored(store, history).map_err(|error| bad_input(format!("{error:#}")))
}

impl GateArgs {
    /// `scenarios` are those that will be reported.
    pub fn gate(self, scenarios: &[&str], mut reference: Reference) -> Result<Gate> {
        if let Some(unknown) = self.accepted.iter().find(|name| !scenarios.contains(&name.as_str())) {
            let help = text::suggest(unknown, std::collections::BTreeSet::from_iter(scenarios));
            return Err(bad_input(format!("there is no scenario {unknown:?} to accept\n  help: {help}")));
        }
        match &mut reference {
            Reference::None if self.fail_on == FailOn::Regression => {
                let help = "give --baseline, two candidates to `dnsdrill scenario`, or --against to `dnsdrill report`";
                return Err(bad_input(format!("--fail-on regression has nothing to compare with\n  help: {help}")));
            }
            Reference::Baseline(earlier) => accept(&self.accepted, earlier),
            Reference::None | Reference::Candidate(_) => {}
        }
        Ok(Gate { accepted: self.accepted, fail_on: self.fail_on, reference })
    }
}

fn accept(scenarios: &[String], runs: &mut [RunResult]) {
    runs.iter_mut().filter(|run| scenarios.contains(&run.about.scenario)).for_each(RunResult::accept);
}

impl Gate {
    /// The report of these runs, and the exit code that they call for.
    pub fn judge<'a>(&self, runs: &'a mut [RunResult]) -> (Report<'a>, Exit) {
        accept(&self.accepted, runs);
        let report = match &self.reference {
            Reference::None => Report::of(runs),
            Reference::Baseline(earlier) => Report::of(runs).against(earlier),
            Reference::Candidate(name) => Report::of(runs).against_candidate(name),
        };
        let exit = match report.comparison().filter(|_| self.fail_on == FailOn::Regression) {
            Some(comparison) => Exit::of_comparison(comparison, report.runs()),
            None => Exit::of_runs(report.runs()),
        };
        (report, exit)
    }
}
