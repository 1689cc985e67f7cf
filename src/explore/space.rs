//! Every candidate for a topology, in the order in which they are tried.

use super::candidate::{Candidate, Pick, SHORTEST};
use super::mishap::{self, Access, LeftOut, Mishap};
use super::survey::Survey;
use crate::model::{Diagnostic, seeded};
use crate::scenario::Plan;

/// By how many seconds a length goes beyond a timer, so that what follows the timer shows.
const MARGIN: u64 = 15;
/// The longest time for which one mishap is held, and several.
const LONGEST: u64 = 600;
const LONGEST_TOGETHER: u64 = 120;
const MOST_MISHAPS: usize = 3;

pub struct Space {
    pub(super) mishaps: Vec<Mishap>,
    pub(super) left_out: Vec<LeftOut>,
    pub(super) candidates: Vec<Candidate>,
    /// How many orders of mishaps are no candidates, because they take every replica, or cannot be brought about.
    pub(super) inevitable: usize,
    pub(super) impossible: usize,
    pub(super) asks_external_names: bool,
    pub(super) seed: u64,
}

impl Space {
    /// `plan` has the topology, fitted to its cluster.
    pub fn of(plan: &Plan, seed: u64) -> Result<Self, Diagnostic> {
        let survey = Survey::of(plan).ok_or_else(|| {
            Diagnostic::new("no workload of the topology serves DNS").help("name the files that have one")
        })?;
        let (mishaps, left_out) = mishap::derive(&survey);
        let chosen = |order: &[usize]| order.iter().map(|at| &mishaps[*at]).collect::<Vec<_>>();
        // To lose an only replica is no foregone conclusion: a second would have helped.
        let takes_all = |order: &Vec<usize>| {
            chosen(order).iter().filter(|it| it.takes_replica).count() as u64 >= survey.replicas.pods.max(2)
        };
        let (inevitable, orders): (Vec<_>, Vec<_>) = orders(mishaps.len()).into_iter().partition(takes_all);
        let (orders, impossible): (Vec<_>, Vec<_>) = orders.into_iter().partition(|it| is_possible(&chosen(it)));

        let mut ranked: Vec<_> = orders.iter().flat_map(|order| variations(order, &chosen(order))).collect();
        seeded(seed).shuffle(&mut ranked);
        ranked.sort_by_key(|(rank, _)| *rank);
        Ok(Self {
            candidates: ranked.into_iter().map(|(_, candidate)| candidate).collect(),
            inevitable: inevitable.len(),
            impossible: impossible.len(),
            asks_external_names: survey.asks_our_upstream,
            mishaps,
            left_out,
            seed,
        })
    }

    /// Those of the candidates with this many mishaps.
    pub fn descriptions(&self, mishaps: usize) -> Vec<String> {
        self.candidates.iter().filter(|it| it.picks.len() == mishaps).map(|it| it.describe(&self.mishaps)).collect()
    }

    pub fn left_out(&self) -> &[LeftOut] {
        &self.left_out
    }

    pub(super) fn mishaps_of<'a>(&'a self, candidate: &'a Candidate) -> impl Iterator<Item = &'a Mishap> {
        candidate.picks.iter().map(|pick| &self.mishaps[pick.mishap])
    }

    /// For how many seconds pods may still be leaving after its mishaps.
    pub(super) fn lingering(&self, candidate: &Candidate) -> u64 {
        self.mishaps_of(candidate).map(|mishap| mishap.lingers).max().unwrap_or(0)
    }

    pub(super) fn shrunk(&self, candidate: &Candidate) -> Vec<Candidate> {
        candidate.shrunk(&self.mishaps)
    }
}

/// Every sequence of different mishaps.
fn orders(mishaps: usize) -> Vec<Vec<usize>> {
    let longer = |shorter: &Vec<Vec<usize>>| {
        let extend = |order: &Vec<usize>| {
            let unused = (0..mishaps).filter(|next| !order.contains(next));
            unused.map(|next| [&order[..], &[next]].concat()).collect::<Vec<_>>()
        };
        Some(shorter.iter().flat_map(extend).collect())
    };
    std::iter::successors(Some(vec![Vec::new()]), longer).skip(1).take(MOST_MISHAPS).flatten().collect()
}

fn is_possible(mishaps: &[&Mishap]) -> bool {
    let advance = |left: Access, next: &&Mishap| (next.needs <= left).then(|| left.min(next.leaves.unwrap_or(left)));
    mishaps.iter().try_fold(Access::Nodes, advance).is_some()
}

/// Lower ranks go first: fewer mishaps; then a fault that holds followed by a restart or a change, which is how
/// hidden weaknesses show; then each order's first variation, its second, and so on.
type Rank = (usize, bool, bool, usize);

fn variations(order: &[usize], mishaps: &[&Mishap]) -> Vec<(Rank, Candidate)> {
    let widest: Vec<Pick> = order.iter().map(|&mishap| Pick { mishap, form: 0 }).collect();
    let narrowest = widest.iter().zip(mishaps).map(|(pick, mishap)| Pick { form: mishap.forms.len() - 1, ..*pick });
    let mut reaches = vec![widest.clone(), narrowest.collect()];
    reaches.dedup();

    let provokes = mishaps[0].lasts && !mishaps[mishaps.len() - 1].lasts;
    let lengths = lengths(mishaps);
    let all =
        lengths.iter().flat_map(|&length| reaches.iter().map(move |picks| Candidate { picks: picks.clone(), length }));
    let ranked = |(place, it): (usize, Candidate)| ((order.len(), !provokes, it.length > LONGEST_TOGETHER, place), it);
    all.enumerate().take(if order.len() == MOST_MISHAPS { 1 } else { usize::MAX }).map(ranked).collect()
}

/// One mishap is held for less than its shortest timer, and for more than each. Several are held for more than their
/// shortest, and more than their longest.
fn lengths(mishaps: &[&Mishap]) -> Vec<u64> {
    if mishaps.iter().all(|mishap| !mishap.lasts) {
        return vec![0];
    }
    let longest = if mishaps.len() == 1 { LONGEST } else { LONGEST_TOGETHER };
    let mut timers: Vec<u64> = mishaps.iter().flat_map(|mishap| mishap.timers.iter().copied()).collect();
    timers.retain(|timer| (1..=longest - MARGIN).contains(timer));
    timers.sort();
    let beyond = |timer: &u64| (timer + MARGIN).next_multiple_of(SHORTEST);
    let (first, last) = (timers.first().unwrap_or(&0), timers.last().unwrap_or(&0));
    let mut lengths = vec![beyond(first), beyond(last)];
    if mishaps.len() == 1 {
        let below = first * 2 / 3 / SHORTEST * SHORTEST;
        lengths.extend(timers.iter().map(beyond).chain((below > 0).then_some(below)));
    }
    lengths.sort();
    lengths.dedup();
    lengths
}
