//! Chooses each trial by those before it. It knows no cluster and no clock.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use super::candidate::Candidate;
use super::space::Space;
use super::trial::{Outcome, Runs, Standing, Trial};
use crate::model::shape::variant_name;

/// What a trial takes beyond its mishaps, until that has been measured.
const FIRST_OVERHEAD: Duration = Duration::from_secs(75);
/// So many inconclusive trials in a row are the machine's fault.
const MOST_UNDECIDED_IN_A_ROW: usize = 8;

pub struct Search {
    pub space: Space,
    trials: Vec<Trial>,
    /// Why no trial can be trusted. What ends afterwards does not take it back.
    pub obstacle: Option<String>,
}

pub struct Started {
    /// Counted from 1.
    pub number: usize,
    pub(super) candidate: Candidate,
    pub purpose: Purpose,
    pub description: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Trying,
    Confirming,
    Shrinking,
}

impl fmt::Display for Purpose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Purpose::Trying => "trying",
            Purpose::Confirming => "confirming",
            Purpose::Shrinking => "shrinking",
        })
    }
}

/// The candidates that have failed for one cause.
pub(super) struct Group<'a> {
    /// The same in every exploration.
    pub name: String,
    /// The smallest first, but those that failed clearly before those that failed narrowly.
    pub members: Vec<&'a Candidate>,
}

/// All trials so far, by their candidates.
pub(super) struct Knowledge<'a> {
    space: &'a Space,
    pub runs: BTreeMap<&'a Candidate, Runs<'a>>,
}

impl Search {
    pub fn new(space: Space) -> Self {
        Self { space, trials: Vec::new(), obstacle: None }
    }

    /// The most useful trial that is likely to end in time. `None` if there is none until another has ended.
    pub fn start(&mut self, time_left: Duration) -> Option<Started> {
        if self.obstacle.is_some() {
            return None;
        }
        let (knowledge, overhead) = (self.knowledge(), self.overhead());
        // A failure is of no use without the time to confirm it.
        let fits = |(candidate, purpose): &(Candidate, Purpose)| {
            let rounds = if *purpose == Purpose::Confirming { 1 } else { 2 };
            (overhead + self.planned(candidate)) * rounds <= time_left
        };
        let control = self.trials.is_empty().then(|| (Candidate::default(), Purpose::Trying));
        let (candidate, purpose) = control.into_iter().chain(knowledge.wanted()).find(fits)?;
        self.trials.push(Trial { candidate: candidate.clone(), outcome: None, took: Duration::ZERO });
        let description = candidate.describe(&self.space.mishaps);
        Some(Started { number: self.trials.len(), candidate, purpose, description })
    }

    pub fn record(&mut self, started: &Started, outcome: Outcome, took: Duration) {
        self.trials[started.number - 1] = Trial { candidate: started.candidate.clone(), outcome: Some(outcome), took };
        self.obstacle = self.obstacle.take().or_else(|| self.find_obstacle());
    }

    fn find_obstacle(&self) -> Option<String> {
        let outcomes = || self.trials.iter().filter_map(|trial| trial.outcome.as_ref());
        let undecided =
            outcomes().rev().map_while(|it| if let Outcome::Undecided(why) = it { Some(why) } else { None });
        match (self.trials.first()?.outcome.as_ref()?, &undecided.collect::<Vec<_>>()[..]) {
            (Outcome::Failed(_), _) => Some("the DNS broke the SLO in trial 1, in which nothing went wrong".to_owned()),
            (Outcome::Undecided(why), _) => {
                Some(format!("trial 1, in which nothing went wrong, is inconclusive: {why}"))
            }
            (_, all @ [last, ..]) if all.len() >= MOST_UNDECIDED_IN_A_ROW => {
                Some(format!("{} trials in a row are inconclusive. The last: {last}", all.len()))
            }
            _ => None,
        }
    }

    /// Whether the DNS has kept the SLO while nothing went wrong. Until then a failure says nothing of its mishaps.
    pub(super) fn control_held(&self) -> bool {
        matches!(self.trials.first().and_then(|trial| trial.outcome.as_ref()), Some(Outcome::Held { .. }))
    }

    pub(super) fn knowledge(&self) -> Knowledge<'_> {
        let mut runs = BTreeMap::<_, Runs<'_>>::new();
        for (trial, number) in self.trials.iter().zip(1..).skip(1) {
            runs.entry(&trial.candidate).or_default().0.push((number, trial));
        }
        Knowledge { space: &self.space, runs }
    }

    pub fn trials_ended(&self) -> usize {
        self.trials.iter().filter(|trial| trial.has_ended()).count()
    }

    fn planned(&self, candidate: &Candidate) -> Duration {
        Duration::from_secs(candidate.length + self.space.lingering(candidate))
    }

    /// The median.
    fn overhead(&self) -> Duration {
        let ended = self.trials.iter().filter(|trial| trial.has_ended());
        let mut times: Vec<_> = ended.map(|trial| trial.took.saturating_sub(self.planned(&trial.candidate))).collect();
        times.sort();
        times.get(times.len() / 2).copied().unwrap_or(FIRST_OVERHEAD)
    }
}

impl<'a> Knowledge<'a> {
    pub fn standing(&self, candidate: &Candidate) -> Standing {
        let Some(runs) = self.runs.get(candidate) else { return Standing::Untried };
        // A part that fails now and then explains a narrow failure. To repeat every such whole would only reward luck.
        let has_unsteady_part =
            || self.runs.iter().any(|(part, runs)| candidate.covers(part) && runs.standing() == Standing::Intermittent);
        match runs.standing() {
            Standing::Suspect(_) if !runs.is_clear() && has_unsteady_part() => Standing::Intermittent,
            standing => standing,
        }
    }

    /// Those that have failed in every run so far.
    fn failing(&self) -> impl Iterator<Item = &'a Candidate> {
        self.runs.keys().copied().filter(|it| matches!(self.standing(it), Standing::Suspect(_) | Standing::Confirmed))
    }

    /// The candidates of the space that have no trial, each with whether it is a superset of one that fails.
    pub fn untried(&self) -> impl Iterator<Item = (&'a Candidate, bool)> {
        let failing: Vec<&Candidate> = self.failing().collect();
        let untried = self.space.candidates.iter().filter(|it| self.standing(it) == Standing::Untried);
        untried.map(move |candidate| (candidate, failing.iter().any(|other| candidate.covers(other))))
    }

    /// The name of what a candidate's failures have in common with others.
    pub fn name_of(&self, candidate: &Candidate) -> Option<String> {
        let (_, failure) = self.runs.get(candidate)?.typical_failure()?;
        let words = |letter: char| letter.is_uppercase().then_some('-').into_iter().chain(letter.to_lowercase());
        let cause = if failure.is_explained() {
            variant_name(&failure.cause).chars().flat_map(words).collect()
        } else {
            // Only the mishaps can tell two such outages apart.
            self.space.mishaps_of(candidate).map(|mishap| mishap.id).collect::<Vec<_>>().join("-")
        };
        Some(if failure.recovered { cause } else { format!("stuck-{cause}") })
    }

    pub fn groups(&self) -> Vec<Group<'a>> {
        let mut groups = BTreeMap::<String, Vec<&Candidate>>::new();
        for candidate in self.failing() {
            groups.entry(self.name_of(candidate).unwrap_or_default()).or_default().push(candidate);
        }
        let group = |(name, mut members): (String, Vec<&'a Candidate>)| {
            members.sort_by_key(|member| {
                let runs = &self.runs[member];
                (runs.is_given_up(), !runs.is_clear(), member.size(), runs.0[0].0)
            });
            Group { name, members }
        };
        groups.into_iter().map(group).collect()
    }

    /// The member that stands for a group in the report.
    pub fn finding(&self, group: &Group<'a>) -> Option<&'a Candidate> {
        group.members.iter().copied().find(|member| self.standing(member) == Standing::Confirmed)
    }

    /// The smaller candidates of which it is not known that they hold or fail. What held for longer holds.
    pub fn left_to_shrink(&self, candidate: &Candidate) -> Vec<Candidate> {
        let held_longer = |smaller: &Candidate| {
            let mut longer =
                self.runs.iter().filter(|(it, _)| it.picks == smaller.picks && it.length >= smaller.length);
            longer.any(|(_, runs)| runs.standing() == Standing::Held)
        };
        let mut smaller = self.space.shrunk(candidate);
        smaller.retain(|smaller| self.standing(smaller) == Standing::Untried && !held_longer(smaller));
        smaller
    }

    fn running(&self, candidate: &Candidate) -> usize {
        self.runs.get(candidate).map_or(0, Runs::running)
    }

    fn confirmation(&self, candidate: &Candidate) -> Option<(Candidate, Purpose)> {
        let Standing::Suspect(missing) = self.standing(candidate) else { return None };
        // Of a narrow failure, two runs at a time: one that holds makes the others needless.
        (self.running(candidate) < missing.min(2) && !self.runs[candidate].is_given_up())
            .then(|| (candidate.clone(), Purpose::Confirming))
    }

    /// A group is first confirmed, so that there is a finding. Then it is shrunk as far as it goes, one trial at a
    /// time, and what is left is confirmed in turn.
    fn refinement(&self, group: &Group<'a>) -> Vec<(Candidate, Purpose)> {
        let lead = group.members[0];
        let smaller = self.left_to_shrink(lead);
        if smaller.iter().any(|candidate| self.running(candidate) > 0) {
            return Vec::new();
        }
        // If no time is left to shrink it further, there may be enough to confirm it.
        smaller.into_iter().map(|it| (it, Purpose::Shrinking)).chain(self.confirmation(lead)).collect()
    }

    /// The most urgent first.
    fn wanted(&self) -> impl Iterator<Item = (Candidate, Purpose)> {
        let (found, suspected): (Vec<_>, Vec<_>) = self.groups().into_iter().partition(|it| self.finding(it).is_some());
        let confirmations = suspected.into_iter().filter_map(|group| self.confirmation(group.members[0]));
        let refinements = found.into_iter().flat_map(|group| self.refinement(&group));
        // One that is running may yet fail, and spare its supersets.
        let running: Vec<&Candidate> = self.runs.keys().copied().filter(|it| self.running(it) > 0).collect();
        let awaits = move |candidate: &Candidate| running.iter().any(|other| candidate.covers(other));
        let new = self.untried().filter(move |(candidate, is_superset)| !is_superset && !awaits(candidate));
        confirmations.chain(refinements).chain(new.map(|(candidate, _)| (candidate.clone(), Purpose::Trying)))
    }
}
