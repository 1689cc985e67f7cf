//! An exploration so far, as `exploration.json` shows it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use super::baseline::{Baseline, Known};
use super::candidate::Candidate;
use super::mishap::LeftOut;
use super::search::{Group, Knowledge, Search};
use super::trial::{Outcome, Standing};
use crate::model::{Cause, Slo, Span};

/// It holds the stored runs.
pub const TRIALS_FOLDER: &str = "trials";

/// What the command was asked for, and what its clusters turned out to be.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Setting {
    pub topology: String,
    pub budget: Span,
    pub slo: Vec<Slo>,
    pub has_baseline: bool,
    pub command: Option<String>,
    /// What `dnsdrill scenario` needs beside a finding's file, to make the same clusters.
    pub cluster_flags: Vec<String>,
    pub versions: BTreeMap<String, String>,
    pub stand_ins: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Exploration {
    #[serde(flatten)]
    pub setting: Setting,
    pub seed: u64,
    pub elapsed_ms: f64,
    pub trials: usize,
    /// Why no trial can be trusted.
    pub obstacle: Option<String>,
    /// The worst first.
    pub findings: Vec<Finding>,
    /// The baseline's findings that were neither found again nor seen to hold.
    pub known_from_earlier: Vec<Known>,
    /// They failed for a cause that no finding has, and no time was left to confirm that.
    pub unconfirmed: Vec<Attempt>,
    pub intermittent: Vec<Attempt>,
    pub inconclusive: Vec<Attempt>,
    pub held: Vec<Attempt>,
    pub not_tried: NotTried,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub name: String,
    #[serde(flatten)]
    pub attempt: Attempt,
    /// From the folder of the results.
    pub file: String,
    /// The trial that stands for it.
    pub trial: usize,
    pub recovered: bool,
    /// Of all candidates that failed for its cause. Its own depends on how far it was shrunk.
    pub most_lost_ms: f64,
    /// Every candidate that is one step smaller has been tried.
    pub is_shrunk: bool,
    pub same_cause: Vec<Attempt>,
    #[serde(skip)]
    pub(super) candidate: Candidate,
}

/// One candidate, and how its trials went.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub description: String,
    pub mishaps: Vec<&'static str>,
    /// Those that came to their end.
    pub trials: Vec<usize>,
    pub failures: usize,
    /// In the trial that lost the most.
    pub lost_ms: f64,
    pub cause: Option<Cause>,
    /// It failed, and the baseline has no finding of its cause.
    pub is_new: bool,
    /// Why a trial was inconclusive.
    pub doubt: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NotTried {
    /// The candidates with one, two and three mishaps for which there was no time.
    pub singles: Vec<String>,
    pub pairs: Vec<String>,
    pub triples: Vec<String>,
    /// How many candidates hold all that has already failed in another.
    pub supersets: usize,
    /// How many orders of mishaps take every replica, and how many need an API that an earlier one has taken away.
    pub inevitable: usize,
    pub impossible: usize,
    pub left_out: Vec<LeftOut>,
}

struct Accountant<'a> {
    search: &'a Search,
    knowledge: Knowledge<'a>,
    baseline: &'a Baseline,
}

impl Search {
    pub fn account(&self, setting: &Setting, baseline: &Baseline, elapsed: Duration) -> Exploration {
        let accountant = Accountant { search: self, knowledge: self.knowledge(), baseline };
        let (mut findings, mut unconfirmed) = (Vec::new(), Vec::new());
        for group in accountant.knowledge.groups() {
            match accountant.finding(&group).filter(|_| self.control_held()) {
                Some(finding) => findings.push(finding),
                None => unconfirmed.extend(group.members.iter().map(|member| accountant.attempt(member))),
            }
        }
        findings.sort_by(|a, b| a.recovered.cmp(&b.recovered).then(b.most_lost_ms.total_cmp(&a.most_lost_ms)));
        let held = accountant.with(Standing::Held);
        let is_settled = |known: &&Known| {
            findings.iter().any(|it| it.name == known.name) || held.iter().any(|it| it.description == known.description)
        };
        Exploration {
            setting: setting.clone(),
            seed: self.space.seed,
            elapsed_ms: elapsed.as_millis() as f64,
            trials: self.trials_ended(),
            obstacle: self.obstacle.clone(),
            known_from_earlier: baseline.all().filter(|known| !is_settled(known)).cloned().collect(),
            intermittent: accountant.with(Standing::Intermittent),
            inconclusive: accountant.with(Standing::Undecided),
            not_tried: accountant.not_tried(),
            findings,
            unconfirmed,
            held,
        }
    }
}

impl Accountant<'_> {
    fn finding(&self, group: &Group<'_>) -> Option<Finding> {
        let candidate = self.knowledge.finding(group)?;
        let (trial, failure) = self.knowledge.runs[candidate].typical_failure()?;
        Some(Finding {
            name: group.name.clone(),
            attempt: self.attempt(candidate),
            file: format!("findings/{}.yaml", group.name),
            trial,
            recovered: failure.recovered,
            most_lost_ms: group.members.iter().map(|member| self.attempt(member).lost_ms).fold(0.0, f64::max),
            is_shrunk: candidate == group.members[0] && self.knowledge.left_to_shrink(candidate).is_empty(),
            same_cause: group.members.iter().filter(|it| **it != candidate).map(|it| self.attempt(it)).collect(),
            candidate: candidate.clone(),
        })
    }

    /// The closest misses first.
    fn with(&self, standing: Standing) -> Vec<Attempt> {
        let chosen = self.knowledge.runs.keys().filter(|candidate| self.knowledge.standing(candidate) == standing);
        let mut attempts: Vec<Attempt> = chosen.map(|candidate| self.attempt(candidate)).collect();
        attempts.sort_by(|a, b| b.lost_ms.total_cmp(&a.lost_ms).then(a.trials.cmp(&b.trials)));
        attempts
    }

    fn attempt(&self, candidate: &Candidate) -> Attempt {
        let (space, runs) = (&self.search.space, &self.knowledge.runs[candidate]);
        let (mut lost_ms, mut doubt) = (0.0_f64, None);
        for outcome in runs.outcomes() {
            match outcome {
                Outcome::Held { lost_ms: lost } => lost_ms = lost_ms.max(*lost),
                Outcome::Failed(failure) => lost_ms = lost_ms.max(failure.lost_ms),
                Outcome::Undecided(why) => doubt = Some(why.clone()),
                Outcome::CutShort => {}
            }
        }
        Attempt {
            description: candidate.describe(&space.mishaps),
            mishaps: space.mishaps_of(candidate).map(|mishap| mishap.id).collect(),
            trials: runs.0.iter().filter(|(_, trial)| trial.has_ended()).map(|(number, _)| *number).collect(),
            failures: runs.failures().count(),
            cause: runs.typical_failure().map(|(_, failure)| failure.cause),
            is_new: self.knowledge.name_of(candidate).is_some_and(|name| !self.baseline.has(&name)),
            lost_ms,
            doubt,
        }
    }

    fn not_tried(&self) -> NotTried {
        let space = &self.search.space;
        let (supersets, open): (Vec<_>, Vec<_>) = self.knowledge.untried().partition(|(_, is_superset)| *is_superset);
        let [singles, pairs, triples] = [1, 2, 3].map(|size| {
            open.iter().filter(|(it, _)| it.picks.len() == size).map(|(it, _)| it.describe(&space.mishaps)).collect()
        });
        let (inevitable, impossible, left_out) = (space.inevitable, space.impossible, space.left_out.clone());
        NotTried { singles, pairs, triples, supersets: supersets.len(), inevitable, impossible, left_out }
    }
}

impl Exploration {
    pub const FILE: &str = "exploration.json";

    pub fn has_new_finding(&self) -> bool {
        self.findings.iter().any(|finding| finding.attempt.is_new)
    }

    /// Whether it is fair to say that it has found nothing new.
    pub fn is_conclusive(&self) -> bool {
        let has_verdict = !self.held.is_empty() || !self.findings.is_empty();
        has_verdict && self.obstacle.is_none() && self.unconfirmed.iter().all(|attempt| !attempt.is_new)
    }
}
