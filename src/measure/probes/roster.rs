//! Which nodes of an existing cluster are probed, where that is not all of them: those of a selector, or a sample.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;

use super::namespace::ProbeNamespace;
use super::pods::{Group, Placement};
use crate::cluster::{NodeState, in_sample_order};
use crate::history::Terms;
use crate::measure::recorder::Recorder;
use crate::model::{Micros, Range, now};

const TICK: Duration = Duration::from_secs(1);
/// The journal shows that a node is gone, but not its labels. For those, the nodes are listed this often.
const LIST_EVERY: Duration = Duration::from_secs(10);

pub struct Roster {
    pub members: Vec<String>,
    /// `None` takes every node of the selector.
    sample_size: Option<usize>,
}

impl Roster {
    pub fn new(nodes: &[Node], sample_size: Option<usize>) -> Self {
        let mut roster = Self { members: Vec::new(), sample_size };
        roster.members = roster.choose(nodes);
        roster
    }

    pub fn terms(&self) -> Terms {
        self.members.iter().map(|node| (node.clone(), vec![Range::new(0, Micros::MAX)])).collect()
    }

    /// A node stays in a sample for as long as it can, even while it is not ready.
    fn choose(&self, nodes: &[Node]) -> Vec<String> {
        let Some(size) = self.sample_size else { return nodes.iter().map(ResourceExt::name_any).collect() };
        let (kept, others): (Vec<&Node>, _) = nodes.iter().partition(|node| self.members.contains(&node.name_any()));
        let others = in_sample_order(others.into_iter().filter(|node| node.is_ready()));
        let chosen: BTreeSet<String> = kept.into_iter().chain(others).take(size).map(ResourceExt::name_any).collect();
        chosen.into_iter().collect()
    }

    /// Moves the probes as nodes come and go. What the API refuses now is tried again.
    pub async fn keep_up(mut self, namespace: Rc<ProbeNamespace>, groups: Vec<Group>, recorder: Recorder) {
        let (mut listed, mut deployed) = (Instant::now(), self.members.clone());
        loop {
            tokio::time::sleep(TICK).await;
            let is_open = namespace.nodes.selector.is_some() || self.sample_size > Some(self.members.len());
            let is_due = self.has_lost_a_node(&recorder) || is_open && listed.elapsed() >= LIST_EVERY;
            if is_due && let Ok(nodes) = namespace.nodes.nodes(&namespace.api).await {
                (self.members, listed) = (self.choose(&nodes), Instant::now());
                self.record(&recorder);
            }
            if deployed != self.members && !self.members.is_empty() {
                let moves = groups.iter().map(|group| namespace.deploy(group, Placement::On(&self.members)));
                if futures::future::try_join_all(moves).await.is_ok() {
                    deployed.clone_from(&self.members);
                }
            }
        }
    }

    fn has_lost_a_node(&self, recorder: &Recorder) -> bool {
        let journal = recorder.observer.journal();
        let present = journal.at(Micros::MAX).0;
        self.members.iter().any(|node| !present.contains_key(format!("node/{node}").as_str()))
    }

    /// Before the probes move, so that no hole is excused afterwards.
    fn record(&self, recorder: &Recorder) {
        let mut news = Vec::new();
        recorder.amend(|history| {
            let Some(terms) = history.every_node.as_mut().and_then(|every| every.terms.as_mut()) else { return };
            for (node, terms) in terms.iter_mut().filter(|(node, _)| !self.members.contains(node)) {
                for open in terms.iter_mut().filter(|term| term.end == Micros::MAX) {
                    open.end = now();
                    news.push(format!("  {node} is no longer probed"));
                }
            }
            for node in &self.members {
                let terms = terms.entry(node.clone()).or_default();
                if terms.iter().all(|term| term.end != Micros::MAX) {
                    terms.push(Range::new(now(), Micros::MAX));
                    news.push(format!("  {node} is probed from now on"));
                }
            }
        });
        news.iter().for_each(|line| recorder.progress.note(line));
    }
}
