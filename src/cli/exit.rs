use std::fmt::Display;
use std::process::ExitCode;

use nix::sys::signal::Signal;

use crate::analysis::verdict::{Expectation, RunResult};
use crate::explore::Exploration;
use crate::model::Diagnostic;
use crate::report::Comparison;

pub const HELP: &str = "\
Exit codes:
  0         every run ended as its scenario expects
  1         an SLO or a check failed unexpectedly, an expected failure did not happen, the watched command failed,
            or `explore` found a new outage
  2         bad usage or a bad input file; nothing was started
  3         inconclusive, every run skipped, or the harness or its environment failed
  130, 143  interrupted, after cleaning up";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    AsExpected,
    Mismatch,
    BadInput,
    Inconclusive,
    Interrupted(Signal),
    /// The status of a command that the user had dnsdrill run.
    Relayed(u8),
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct BadInput(String);

pub fn bad_input(message: impl Display) -> anyhow::Error {
    BadInput(message.to_string()).into()
}

impl Exit {
    pub fn of_error(error: &anyhow::Error) -> Self {
        if error.is::<BadInput>() || error.is::<Diagnostic>() || error.is::<crate::cluster::topology::Unusable>() {
            Exit::BadInput
        } else {
            Exit::Inconclusive
        }
    }

    pub fn of_exploration(exploration: &Exploration) -> Self {
        match (exploration.has_new_finding(), exploration.is_conclusive()) {
            (true, _) => Exit::Mismatch,
            (false, true) => Exit::AsExpected,
            (false, false) => Exit::Inconclusive,
        }
    }

    /// A failure that the baseline has too counts for nothing. Doubt does.
    pub fn of_comparison(comparison: &Comparison, runs: &[RunResult]) -> Self {
        let is_in_doubt = comparison.compared == 0 || runs.iter().any(|run| run.expectation == Expectation::Unknown);
        match () {
            () if comparison.fails() || runs.iter().any(RunResult::command_failed) => Exit::Mismatch,
            () if is_in_doubt => Exit::Inconclusive,
            () => Exit::AsExpected,
        }
    }

    pub fn of_runs(runs: &[RunResult]) -> Self {
        match runs.iter().map(|run| run.expectation).max() {
            _ if runs.iter().any(RunResult::command_failed) => Exit::Mismatch,
            Some(Expectation::Met) => Exit::AsExpected,
            Some(Expectation::Mismatch) => Exit::Mismatch,
            Some(Expectation::Unknown | Expectation::Skipped) | None => Exit::Inconclusive,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        ExitCode::from(match exit {
            Exit::AsExpected => 0,
            Exit::Mismatch => 1,
            Exit::BadInput => 2,
            Exit::Inconclusive => 3,
            Exit::Interrupted(signal) => 128 + signal as u8,
            Exit::Relayed(code) => code,
        })
    }
}
