//! The search against a model of a cluster, in which weaknesses are planted and time is only counted.

mod choosing;
mod deriving;

use std::time::Duration;

use super::candidate::{Candidate, Pick};
use super::search::Purpose;
use super::trial::Failure;
use super::{Baseline, Exploration, Outcome, Plans, Search, Setting, Space, Started};
use crate::host::Screen;
use crate::model::{Cause, Limits, Span};
use crate::scenario::Choice;

const JOBS: usize = 3;
/// What a trial takes beyond its length.
const OVERHEAD: u64 = 60;

fn plans(topology: &str) -> Plans {
    let choice = Choice { topologies: vec![topology.to_owned()], ..Choice::default() };
    Plans::new(&choice, &[], 2, Limits::default().slo()).unwrap()
}

fn space(topology: &str, seed: u64) -> Space {
    let (plan, progress) = (plans(topology).0, Screen::new().job("test"));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let fitted = runtime.block_on(crate::cluster::topology::prepare(&[plan], &progress)).unwrap();
    Space::of(&fitted.plans[0], seed).unwrap()
}

/// An id with `/one` stands for the mishap's narrow form.
fn candidate(space: &Space, ids: &[&str], length: u64) -> Candidate {
    let pick = |id: &&str| Pick {
        mishap: space.mishaps.iter().position(|it| it.id == id.trim_end_matches("/one")).expect(id),
        form: id.ends_with("/one").into(),
    };
    Candidate { picks: ids.iter().map(pick).collect(), length }
}

/// The model fails whenever at least this happens.
#[derive(Clone)]
pub struct Weakness {
    ids: &'static [&'static str],
    length: u64,
    failure: Failure,
    /// It spares every run of this number, counted for each candidate.
    spares: Option<usize>,
}

pub fn weakness(ids: &'static [&'static str], length: u64, cause: Cause, lost_seconds: f64) -> Weakness {
    let failure = Failure { cause, recovered: true, lost_ms: lost_seconds * 1000.0, excess: lost_seconds };
    Weakness { ids, length, failure, spares: None }
}

impl Weakness {
    pub fn for_good(self) -> Self {
        Self { failure: Failure { recovered: false, ..self.failure }, ..self }
    }

    pub fn sparing_run(self, number: usize) -> Self {
        Self { spares: Some(number), ..self }
    }
}

pub struct Model {
    search: Search,
    /// Every trial in the order of its start, with the second at which that was.
    log: Vec<(u64, Candidate, Purpose)>,
    budget: u64,
    clock: u64,
}

impl Model {
    pub fn explore(minutes: u64, weaknesses: &[Weakness]) -> Self {
        Self::run(space("kubeadm", 1), minutes, |space, tried, run| {
            let hits = |it: &&Weakness| tried.covers(&candidate(space, it.ids, it.length)) && it.spares != Some(run);
            weaknesses
                .iter()
                .find(hits)
                .map_or(Outcome::Held { lost_ms: 0.0 }, |it| Outcome::Failed(it.failure.clone()))
        })
    }

    /// `world` is told which run of its candidate a trial is.
    fn run(space: Space, minutes: u64, world: impl Fn(&Space, &Candidate, usize) -> Outcome) -> Self {
        let mut model = Self { search: Search::new(space), log: Vec::new(), budget: minutes * 60, clock: 0 };
        let mut running: Vec<(u64, u64, Started, Outcome)> = Vec::new();
        loop {
            let left = Duration::from_secs(model.budget.saturating_sub(model.clock));
            while running.len() < JOBS
                && let Some(started) = model.search.start(left)
            {
                let (space, tried) = (&model.search.space, &started.candidate);
                model.log.push((model.clock, tried.clone(), started.purpose));
                let outcome = world(space, tried, model.log.iter().filter(|(_, it, _)| it == tried).count());
                let took = OVERHEAD + tried.length + space.lingering(tried);
                running.push((model.clock + took, took, started, outcome));
            }
            running.sort_by_key(|(end, ..)| std::cmp::Reverse(*end));
            let Some((end, took, started, outcome)) = running.pop() else { return model };
            model.clock = end;
            let outcome = if model.search.obstacle.is_some() { Outcome::CutShort } else { outcome };
            model.search.record(&started, outcome, Duration::from_secs(took));
        }
    }

    pub fn account(&self, baseline: Option<&Exploration>) -> Exploration {
        let setting = Setting {
            topology: "kubeadm".to_owned(),
            budget: Span::secs(self.budget),
            slo: plans("kubeadm").0.slo,
            has_baseline: baseline.is_some(),
            command: None,
            cluster_flags: Vec::new(),
            versions: [("coredns".to_owned(), "1.8.4".to_owned())].into(),
            stand_ins: vec!["A model stands in for the cluster.".to_owned()],
        };
        let baseline: Baseline = baseline.map(|it| serde_json::from_str(&it.json()).unwrap()).unwrap_or_default();
        self.search.account(&setting, &baseline, Duration::from_secs(self.clock))
    }

    /// Each finding's name and description, the worst first.
    fn found(&self) -> Vec<String> {
        self.account(None).findings.iter().map(|it| format!("{}: {}", it.name, it.attempt.description)).collect()
    }

    fn runs_of(&self, ids: &[&str], length: u64) -> usize {
        let wanted = candidate(&self.search.space, ids, length);
        self.log.iter().filter(|(_, tried, _)| *tried == wanted).count()
    }
}
