//! What a run recorded, in memory and on disk. Verdicts and reports are made from this alone.

mod checksum;
mod find;
mod format1;
pub mod journal;
mod logs;
mod recording;
mod redaction;
pub mod replicas;
pub mod run_list;
mod samples;
mod store;
#[cfg(test)]
mod tests;
mod witness;

use std::collections::BTreeMap;

pub use find::find;
pub use logs::Log;
pub use recording::{Recording, Source};
pub use samples::{Reply, Sample, Samples, SegmentReader, SegmentWriter};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use store::{Store, segment_key, segment_name};
pub use witness::{Question, Witness};

use self::journal::Journal;
use crate::model::{Check, ClusterOrigin, Expect, Micros, Range, Slo, StreamSpec, Truth};

pub const FORMAT_VERSION: u32 = 2;
/// The problem of a run that was not recorded to its end.
pub const UNFINISHED: &str = "its command was killed, ran out of disk, or is still running";

/// Everything but the samples: what was asked for and what happened, and nothing that follows from it. Moments are on
/// the harness's clock.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct History {
    pub about: About,
    pub slo: Vec<Slo>,
    pub expect: Expect,
    /// What really ran: dnsdrill, Kubernetes, CoreDNS, the engine.
    pub versions: BTreeMap<String, String>,
    /// Time zero of the measurement.
    pub start: Micros,
    pub end: Micros,
    pub steps: Vec<StepRecord>,
    /// Those that were started. One with `each_replica` is a pattern.
    pub streams: Vec<Stream>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub witnesses: Vec<Witness>,
    /// Set if the cluster is not ours, so that only the journal tells which nodes it had.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub every_node: Option<EveryNode>,
    /// The selector, such as `worker-1`, of each node whose name is not its selector. By the node's name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub selectors: BTreeMap<String, String>,
    /// Those that the steps made.
    pub power_cuts: Vec<PowerCut>,
    pub checks: Vec<Check>,
    pub faults: Vec<FaultRecord>,
    pub journal: Journal,
    /// By node.
    pub clocks: BTreeMap<String, Clock>,
    /// Each file below `samples/` as it was when the run ended. `None` until then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sample_files: Option<BTreeMap<String, SampleFile>>,
    /// Why the run cannot be trusted. Any entry makes it inconclusive.
    pub problems: Vec<String>,
    /// Why the run was stopped for the cluster's sake. What had failed by then has failed, and nothing passes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aborted: Option<String>,
    /// Why the run did not take place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct About {
    pub scenario: String,
    pub variant: String,
    pub summary: Option<String>,
    pub variant_summary: Option<String>,
    pub link: Option<String>,
    /// What `--topology` named, or the name of its `--candidate`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topology: Option<String>,
    /// How its cluster was made, if dnsdrill made it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<ClusterOrigin>,
    pub stand_ins: Vec<String>,
    /// Which of Kubernetes' own timings the run did not use.
    pub changed_timings: Vec<String>,
    pub advice: Option<String>,
    pub params: BTreeMap<String, String>,
    /// The command line, without `--out` and without secrets.
    pub command: Option<String>,
    /// Which of several runs of the variant this is, counted from 1.
    pub repeat: Option<u16>,
    /// What limits the meaning of the verdict, such as where the samples were kept.
    pub notes: Vec<String>,
    /// The exit status of the command that was watched. 128 and its number for a signal.
    pub command_exit: Option<u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StepRecord {
    pub id: Option<String>,
    pub kind: String,
    pub description: String,
    pub start: Micros,
    pub end: Micros,
    /// What the step saw, such as the proof that a fault took hold.
    pub note: Option<String>,
    /// The step is a check, and what it checks was not so.
    pub failed: bool,
}

impl StepRecord {
    /// A step that starts now.
    pub fn begin(id: Option<String>, kind: String, description: String) -> Self {
        let start = crate::model::now();
        Self { id, kind, description, start, end: start, note: None, failed: false }
    }

    pub fn only_looks(&self) -> bool {
        only_looks(&self.kind)
    }

    pub fn cuts_power(&self) -> bool {
        cuts_power(&self.kind)
    }

    /// What follows the word "step": its id, or else its number.
    pub fn name(&self, index: usize) -> String {
        self.id.as_ref().map_or((index + 1).to_string(), |id| format!("“{id}”"))
    }

    pub fn changes_records(&self) -> bool {
        ["record", "joinNode", "removeNode"].contains(&self.kind.as_str())
    }
}

/// Whether steps of this kind change nothing.
pub fn only_looks(kind: &str) -> bool {
    ["observe", "waitFor", "assert", "conformance"].contains(&kind)
}

pub fn cuts_power(kind: &str) -> bool {
    ["powerOff", "reboot"].contains(&kind)
}

/// A fault that was proved to hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FaultRecord {
    /// From the start of its step until it was undone, or `Micros::MAX`.
    pub during: Range,
    pub effect: Effect,
}

/// What a fault does that the API does not show.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Effect {
    ApiCut {
        nodes: Vec<String>,
    },
    ApiDown,
    /// Each link is a sender and a receiver. No protocol or port means any.
    Traffic {
        links: Vec<(String, String)>,
        tcp: Option<bool>,
        port: Option<u16>,
    },
    Frozen {
        pods: Vec<String>,
        /// Those of the pods. Older runs lack them.
        #[serde(default)]
        nodes: Vec<String>,
    },
    ResolvConf {
        nodes: Vec<String>,
    },
    /// A drain could not evict them.
    HeldByBudget {
        pods: Vec<String>,
    },
    Upstream,
    /// No rule of the diagnosis looks for it.
    Other,
    /// Over at once.
    Killed {
        pods: Vec<String>,
    },
}

/// The samples of one probe, node, server and name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stream {
    pub probe: String,
    pub node: String,
    /// Its probe asks for other names too.
    pub several_names: bool,
    /// It must have been answered correctly until the first step.
    pub baseline: bool,
    /// No SLO and no rating counts it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unjudged: bool,
    pub spec: StreamSpec,
    pub truth: Truth,
    /// Set in the streams that a pattern stands for. These are worked out from the journal, and never stored.
    #[serde(skip)]
    pub replica: Option<Replica>,
}

/// What was to run on every node of an existing cluster, whether or not it did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EveryNode {
    /// On no node yet.
    pub streams: Vec<Stream>,
    /// The nodes that the user left out.
    pub excluded: Vec<String>,
    /// Where a selector or a sample chose the nodes. No other node then counts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terms: Option<Terms>,
}

/// For each node, the times for which it was chosen. The last may end at `Micros::MAX`.
pub type Terms = BTreeMap<String, Vec<Range>>;

impl EveryNode {
    /// Whether a node that can run probes should have them now.
    pub fn includes(&self, node: &str) -> bool {
        let is_open = |terms: &Terms| terms.get(node).is_some_and(|own| own.iter().any(|it| it.end == Micros::MAX));
        self.terms.as_ref().is_none_or(is_open) && self.excluded.iter().all(|excluded| excluded != node)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Replica {
    pub pod: String,
    /// Counts the times that the pod has become a ready endpoint, from 1.
    pub term: usize,
    /// The time for which it then stayed one.
    pub ready: Range,
}

impl Stream {
    pub fn new(probe: &str, node: &str, spec: StreamSpec, truth: Truth) -> Self {
        let (probe, node) = (probe.to_owned(), node.to_owned());
        Self { probe, node, several_names: false, baseline: false, unjudged: false, spec, truth, replica: None }
    }

    /// `selector` is what SLOs call its node.
    pub fn is_judged_by(&self, slo: &Slo, selector: &str) -> bool {
        !self.unjudged && slo.covers(&self.probe, selector)
    }

    /// It asks every 10 ms, and 10.0.0.1 is the right answer.
    #[cfg(test)]
    pub fn for_tests(node: &str, name: &str) -> Self {
        let truth = crate::model::Expected::records(["10.0.0.1"]).into();
        Self { baseline: true, ..Self::new("probe", node, StreamSpec::for_tests(name), truth) }
    }

    pub fn on(&self, node: impl ToString) -> Self {
        Self { node: node.to_string(), ..self.clone() }
    }

    /// Whether it speaks for the pods: it is judged, and asks whom their resolv.conf names.
    pub fn asks_as_pods_do(&self) -> bool {
        self.spec.server.is_none() && !self.spec.each_replica && !self.unjudged
    }

    /// Tells the stream from the others of its run.
    pub fn label(&self) -> String {
        let name =
            if self.several_names { format!(" for {}", self.spec.name.trim_end_matches('.')) } else { String::new() };
        let replica = match &self.replica {
            None if self.spec.each_replica => " to any replica".to_owned(),
            None => String::new(),
            Some(Replica { pod, term: 1, .. }) => format!(" to {pod}"),
            Some(Replica { pod, term, .. }) => format!(" to {pod} ({term})"),
        };
        format!("{} on {}{replica}{name}", self.probe, self.node)
    }
}

/// A time in which a node could run no pods: it had no power, or had left the cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PowerCut {
    pub node: String,
    pub off: Micros,
    pub on: Option<Micros>,
}

/// A file of samples as it was when its run ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SampleFile {
    pub length: u64,
    /// Format 1 has none.
    pub sha256: Option<String>,
}

/// How far a node's clock is ahead of the harness's, give or take `error`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Clock {
    pub offset: Micros,
    pub error: Micros,
}

impl Clock {
    /// The quickest of five readings counts.
    pub async fn measure(mut read: impl AsyncFnMut() -> anyhow::Result<Micros>) -> anyhow::Result<Self> {
        let mut best = Clock { offset: 0, error: Micros::MAX };
        for _ in 0..5 {
            let (before, theirs, after) = (crate::model::now(), read().await?, crate::model::now());
            let reading = Clock { offset: theirs - before.midpoint(after), error: (after - before) / 2 };
            best = std::cmp::min_by_key(best, reading, |clock| clock.error);
        }
        Ok(best)
    }
}

impl History {
    /// Until when the fault of this step held. A node that has its power back is booting, which is no part of that.
    pub fn held_until(&self, step: &StepRecord) -> Option<Micros> {
        let is_its = |moment: Micros| !step.only_looks() && Range::new(step.start, step.end).contains(moment);
        let cut = self.power_cuts.iter().find(|cut| step.cuts_power() && is_its(cut.off));
        let fault =
            self.faults.iter().find(|it| is_its(it.during.start) && !matches!(it.effect, Effect::Killed { .. }));
        let end = cut.map(|cut| cut.on.unwrap_or(Micros::MAX)).or(fault.map(|fault| fault.during.end))?;
        Some(end.min(self.end))
    }

    pub fn step(&self, id: &str) -> Option<&StepRecord> {
        self.steps.iter().find(|step| step.id.as_deref() == Some(id))
    }

    /// Ends the measurement, and with it a step that is under way.
    pub fn end_now(&mut self) {
        self.end = crate::model::now();
        if let Some(unfinished) = self.steps.last_mut().filter(|step| step.end == step.start) {
            unfinished.end = self.end;
        }
    }

    /// Whether a node can run pods at the end of what has been recorded so far.
    pub fn is_on(&self, node: &str) -> bool {
        !self.power_cuts.iter().any(|cut| cut.node == node && cut.on.is_none())
    }

    /// What a scenario calls the node with this name.
    pub fn selector<'a>(&'a self, node: &'a str) -> &'a str {
        self.selectors.get(node).map_or(node, String::as_str)
    }

    pub fn clock(&self, node: &str) -> Clock {
        self.clocks.get(node).copied().unwrap_or_default()
    }
}
