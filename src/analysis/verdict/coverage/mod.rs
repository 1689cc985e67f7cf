//! Which streams a run should have had, and when each of them is excused. Nothing else may leave time unjudged.

mod membership;

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::history::journal::State;
use crate::history::{EveryNode, History, PowerCut, Recording, Stream, replicas};
use crate::model::{Micros, Outcome, Range, text};

const MOST_NAMED: usize = 20;

/// Why a stream has no say for a while. Where several hold, the first is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Reason {
    /// Its replica was not a ready endpoint.
    NotAnEndpoint,
    /// Its node was joining the cluster, or those that are probed.
    Joining,
    /// Its node had lost power, or left the cluster or those that are probed, for good.
    Gone,
    /// Its node had no power, or had left the cluster, and came back later.
    Off,
    /// Its node was back, and its probe not yet.
    Booting,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Excuse {
    pub during: Range,
    pub reason: Reason,
}

/// A stream that is judged, whether or not it has samples.
pub struct ExpectedStream {
    pub stream: Stream,
    /// In order, and apart from each other. The last may end at `Micros::MAX`.
    pub excuses: Vec<Excuse>,
    /// The pattern of a probe with `server: replicas` sends nothing. It stands for the times without a ready replica,
    pub without_replica: Vec<Range>,
    /// and for those in which no ready one answered, in order. With no outcome, one of them may have.
    pub all_failing: Vec<(Range, Option<Outcome>)>,
}

pub struct Coverage {
    pub streams: Vec<ExpectedStream>,
    /// Those of the steps, and those that the journal of an existing cluster shows.
    pub power_cuts: Vec<PowerCut>,
    /// Which nodes were left out, and why.
    pub notes: Vec<String>,
}

impl ExpectedStream {
    /// The parts of a time that are not excused.
    pub fn judged(&self, during: Range) -> Vec<Range> {
        during.without(self.excuses.iter().map(|excuse| excuse.during))
    }

    /// The parts of a time for which it is a witness.
    pub fn witnesses(&self, during: Range) -> Vec<Range> {
        let judged = self.judged(during);
        if !self.stream.spec.each_replica {
            return judged;
        }
        let unserved = || self.without_replica.iter().chain(self.all_failing.iter().map(|(during, _)| during));
        judged.iter().flat_map(|judged| unserved().filter_map(|none| none.intersect(*judged))).collect()
    }

    /// When its node was away, up to the stream's first sample after its return.
    pub fn reboots(&self) -> impl Iterator<Item = Range> {
        let away = self.excuses.iter().filter(|excuse| matches!(excuse.reason, Reason::Off | Reason::Booting));
        away.map(|excuse| excuse.during)
    }
}

impl Coverage {
    /// `load` is asked only for the streams of nodes that came or went.
    pub fn of<E>(history: &History, load: &mut impl FnMut(&Stream) -> Result<Recording, E>) -> Result<Self, E> {
        let mut coverage = Self { streams: Vec::new(), power_cuts: history.power_cuts.clone(), notes: Vec::new() };
        // The measurement never began.
        if history.end == 0 {
            return Ok(coverage);
        }
        let planned = match &history.every_node {
            Some(every_node) => coverage.on_every_node(history, every_node),
            None => history.streams.clone(),
        };
        let run = Range::new(history.start, history.end);
        // A scenario may keep a node from booting. An existing cluster has said that its node is back.
        let longest_boot = if history.every_node.is_some() { membership::STARTED_WITHIN } else { Micros::MAX };
        let without_replica: Vec<Range> = if planned.iter().any(|stream| stream.spec.each_replica) {
            let none = history.journal.periods(|now| now.ready_endpoints(None).is_empty());
            none.into_iter().filter(|none| none.overlaps(run)).collect()
        } else {
            Vec::new()
        };

        // The streams of one probe on one node share a pod.
        for of_pod in planned.chunk_by(|a, b| (&a.probe, &a.node) == (&b.probe, &b.node)) {
            let (node, mut streams) = (&of_pod[0].node, replicas::expand(of_pod, &history.journal, history.start));
            let offset = history.clock(node).offset;
            let mut of_node = Vec::new();
            let mut cuts: Vec<PowerCut> = history.power_cuts.iter().filter(|cut| cut.node == *node).cloned().collect();
            let terms = history.every_node.as_ref().and_then(|every| every.terms.as_ref()?.get(node));
            let is_steady = || {
                membership::is_steady(node, &history.journal, history.start)
                    && terms.is_none_or(|terms| run.without(terms.iter().copied()).is_empty())
            };
            if history.every_node.is_some() && !is_steady() {
                let mut sent = Vec::new();
                for stream in &streams {
                    sent.extend(load(stream)?.all().map(|sample| sample.sent - offset));
                }
                sent.sort_unstable();
                let membership = membership::of(node, &history.journal, &sent, history.start);
                of_node.push(Excuse { during: Range::new(history.start, membership.joined), reason: Reason::Joining });
                of_node.extend(terms.iter().flat_map(|terms| outside_of(terms, &sent, history.start)));
                coverage.power_cuts.extend(membership.cuts.iter().cloned());
                cuts = membership.cuts;
            }

            streams.extend(of_pod.iter().filter(|one| one.spec.each_replica).cloned());
            for stream in streams {
                let mut excuses = of_node.clone();
                let ready = stream.replica.iter().flat_map(|it| Range::new(run.start, Micros::MAX).without([it.ready]));
                excuses.extend(ready.map(|during| Excuse { during, reason: Reason::NotAnEndpoint }));
                if !cuts.is_empty() {
                    let samples = if stream.spec.each_replica { Recording::default() } else { load(&stream)? };
                    excuses.extend(without_power(&cuts, &samples, offset, longest_boot));
                }
                let without_replica = if stream.spec.each_replica { without_replica.clone() } else { Vec::new() };
                let excuses = set_apart(excuses, run);
                coverage.streams.push(ExpectedStream { stream, excuses, without_replica, all_failing: Vec::new() });
            }
        }
        Ok(coverage)
    }

    /// Every probe on every node that the journal has seen, whether or not it started there.
    fn on_every_node(&mut self, history: &History, every_node: &EveryNode) -> Vec<Stream> {
        let (mut nodes, mut windows, mut virtual_nodes) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for change in &history.journal.changes {
            let set = match change.state {
                Some(State::Node { windows: true, .. }) => &mut windows,
                Some(State::Node { is_virtual: true, .. }) => &mut virtual_nodes,
                Some(State::Node { .. }) => &mut nodes,
                _ => continue,
            };
            set.insert(change.object.trim_start_matches("node/"));
        }
        nodes.extend(history.streams.iter().map(|stream| stream.node.as_str()));
        let excluded: BTreeSet<&str> = every_node.excluded.iter().map(String::as_str).collect();
        let left_out = [
            (" by --exclude-node", excluded),
            (", since no probe runs on Windows", windows),
            (", since no probe runs on a virtual node", virtual_nodes),
        ];
        for (why, these) in left_out.iter().filter(|(_, these)| !these.is_empty()) {
            nodes.retain(|node| !these.contains(node));
            let named =
                if these.len() > MOST_NAMED { format!("{} nodes", these.len()) } else { text::list(these, "and") };
            self.notes.push(format!("Left out{why}: {named}."));
        }
        if let Some(terms) = &every_node.terms {
            nodes = terms.keys().map(String::as_str).collect();
        }
        let on = |node: &str, planned: &Stream| {
            let started = history.streams.iter().find(|it| it.node == node && it.spec.key == planned.spec.key);
            started.cloned().unwrap_or_else(|| planned.on(node))
        };
        nodes.iter().flat_map(|node| every_node.streams.iter().map(|planned| on(node, planned))).collect()
    }
}

/// A node that is chosen in the course of a run has as long to start its probe as one that joins.
fn outside_of(terms: &[Range], sent: &[Micros], start: Micros) -> Vec<Excuse> {
    let counted = terms.iter().map(|term| {
        let first = sent.iter().find(|at| **at >= term.start).copied().unwrap_or(Micros::MAX);
        let from = if term.start <= start { start } else { first.min(term.start + membership::STARTED_WITHIN) };
        Range::new(from.min(term.end), term.end)
    });
    let reason = |during: Range| if during.end == Micros::MAX { Reason::Gone } else { Reason::Joining };
    Range::new(start, Micros::MAX)
        .without(counted)
        .into_iter()
        .map(|during| Excuse { during, reason: reason(during) })
        .collect()
}

/// A probe that never comes back with its node is excused only until the power is.
fn without_power(cuts: &[PowerCut], samples: &Recording, offset: Micros, longest_boot: Micros) -> Vec<Excuse> {
    let mut excuses = Vec::new();
    for (index, cut) in cuts.iter().enumerate() {
        let Some(on) = cut.on else {
            excuses.push(Excuse { during: Range::new(cut.off, Micros::MAX), reason: Reason::Gone });
            continue;
        };
        let resumed = samples.between(Range::new(on + offset, Micros::MAX)).next().map(|first| first.sent - offset);
        let booted = resumed.into_iter().chain(cuts.get(index + 1).map(|next| next.off)).min().unwrap_or(on);
        excuses.push(Excuse { during: Range::new(cut.off, on), reason: Reason::Off });
        excuses.push(Excuse {
            during: Range::new(on, booted.min(on.saturating_add(longest_boot))),
            reason: Reason::Booting,
        });
    }
    excuses
}

/// Gives each moment from the start of the run one reason at most.
fn set_apart(mut excuses: Vec<Excuse>, run: Range) -> Vec<Excuse> {
    excuses.sort_by_key(|excuse| excuse.reason);
    let mut apart: Vec<Excuse> = Vec::new();
    for Excuse { during, reason } in excuses {
        let left = Range::new(during.start.max(run.start), during.end).without(apart.iter().map(|it| it.during));
        apart.extend(left.into_iter().map(|during| Excuse { during, reason }));
    }
    apart.sort_by_key(|excuse| excuse.during.start);
    apart.dedup_by(|next, last| {
        let goes_on = next.reason == last.reason && next.during.start == last.during.end;
        goes_on.then(|| last.during.end = next.during.end).is_some()
    });
    apart
}
