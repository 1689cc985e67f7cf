//! How one run of a candidate went, and what all of its runs say together.

use std::cmp::Reverse;
use std::fmt;
use std::time::Duration;

use super::candidate::Candidate;
use crate::analysis::verdict::{RunResult, SloResult, Unit};
use crate::model::{Cause, Verdict};

/// The id of the SLO on recovery.
pub const RECOVERS: &str = "recovers";
/// How many runs must fail, none holding: if each broke its limit by this factor, and if not.
const CLEARLY: f64 = 2.0;
const RUNS_IF_CLEAR: usize = 3;
const RUNS_IF_NARROW: usize = 6;
const MOST_UNDECIDED: usize = 2;

pub struct Trial {
    pub candidate: Candidate,
    /// `None` while it runs.
    pub outcome: Option<Outcome>,
    pub took: Duration,
}

impl Trial {
    pub fn has_ended(&self) -> bool {
        !matches!(self.outcome, None | Some(Outcome::CutShort))
    }
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Held {
        lost_ms: f64,
    },
    Failed(Failure),
    /// With the reason.
    Undecided(String),
    /// By a signal, or the end of the budget.
    CutShort,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub cause: Cause,
    pub recovered: bool,
    /// The worst stream's.
    pub lost_ms: f64,
    /// The greatest ratio of a measure to its limit.
    pub excess: f64,
}

impl Failure {
    /// Whether its cause says anything of the mechanism.
    pub fn is_explained(&self) -> bool {
        !matches!(self.cause, Cause::NotFound | Cause::ChangedBefore)
    }
}

impl Outcome {
    pub fn of(run: &RunResult) -> Self {
        let lost_ms = run.judged_streams().map(|stream| stream.lost_ms).fold(0.0, f64::max);
        let excess = |slo: &SloResult| slo.bounds.map_or(0.0, |bounds| bounds.at_least / slo.limit);
        let broken = || run.slo.iter().filter(|slo| slo.verdict == Verdict::Fail);
        match (run.verdict, broken().max_by(|a, b| excess(a).total_cmp(&excess(b)))) {
            (Verdict::Pass, _) => Self::Held { lost_ms },
            (Verdict::Fail, Some(worst)) => Self::Failed(Failure {
                cause: worst.cause.unwrap_or(Cause::NotFound),
                recovered: broken().all(|slo| slo.id != RECOVERS),
                lost_ms,
                excess: excess(worst),
            }),
            _ => Self::Undecided(run.reasons.join("; ")),
        }
    }
}

/// To follow "trial 7".
impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Held { lost_ms } => write!(f, "held: {} lost", Unit::Ms.show(*lost_ms)),
            Self::Failed(Failure { cause, recovered, lost_ms, .. }) => {
                let stuck = if *recovered { "" } else { ", and did not recover" };
                write!(f, "failed{stuck}: {} lost, {cause}", Unit::Ms.show(*lost_ms))
            }
            Self::Undecided(why) => write!(f, "is inconclusive: {why}"),
            Self::CutShort => f.write_str("was cut short"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    /// No run of it has come to its end.
    Untried,
    Held,
    Undecided,
    /// No run has held so far, and this many more must fail.
    Suspect(usize),
    Confirmed,
    /// It failed, but not every time.
    Intermittent,
}

/// The trials of one candidate, each with its number.
#[derive(Default)]
pub struct Runs<'a>(pub Vec<(usize, &'a Trial)>);

impl<'a> Runs<'a> {
    pub fn outcomes(&self) -> impl Iterator<Item = &'a Outcome> {
        self.0.iter().filter_map(|(_, trial)| trial.outcome.as_ref())
    }

    pub fn failures(&self) -> impl Iterator<Item = (usize, &'a Failure)> {
        self.0.iter().filter_map(|(number, trial)| match &trial.outcome {
            Some(Outcome::Failed(failure)) => Some((*number, failure)),
            _ => None,
        })
    }

    pub fn running(&self) -> usize {
        self.0.len() - self.outcomes().count()
    }

    fn undecided(&self) -> usize {
        self.outcomes().filter(|outcome| matches!(outcome, Outcome::Undecided(_))).count()
    }

    /// An inconclusive run neither confirms nor refutes, but is not made up for without end.
    pub fn is_given_up(&self) -> bool {
        self.undecided() >= MOST_UNDECIDED && self.standing() != Standing::Confirmed
    }

    pub fn is_clear(&self) -> bool {
        self.failures().all(|(_, failure)| failure.excess >= CLEARLY)
    }

    /// It recovered as most did, and has the commonest cause that a rule knew, if a rule knew any.
    pub fn typical_failure(&self) -> Option<(usize, &'a Failure)> {
        self.failures().min_by_key(|(_, one)| {
            let alike = || self.failures().filter(|(_, other)| other.recovered == one.recovered);
            let same_cause = alike().filter(|(_, other)| other.cause == one.cause).count();
            Reverse((alike().count(), one.is_explained(), same_cause))
        })
    }

    pub fn standing(&self) -> Standing {
        let held = self.outcomes().any(|outcome| matches!(outcome, Outcome::Held { .. }));
        let needed = if self.is_clear() { RUNS_IF_CLEAR } else { RUNS_IF_NARROW };
        match self.failures().count() {
            0 if held => Standing::Held,
            0 if self.undecided() > 0 => Standing::Undecided,
            0 => Standing::Untried,
            _ if held => Standing::Intermittent,
            failed if failed >= needed => Standing::Confirmed,
            failed => Standing::Suspect(needed - failed),
        }
    }
}
