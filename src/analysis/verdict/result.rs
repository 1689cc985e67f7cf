//! The judged run, as `result.json` shows it. Times are milliseconds from the start of the measurement.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::coverage::Reason;
use super::lane::Lane;
use crate::analysis::diagnosis::{Diagnosis, Evidence, ReadyEndpoints};
use crate::history::{About, Log};
use crate::model::shape::variant_name;
use crate::model::{Cause, Check, Client, Outcome, QueryType, Verdict};

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunResult {
    #[serde(flatten)]
    pub about: About,
    pub verdict: Verdict,
    pub expected: Verdict,
    pub as_expected: bool,
    /// It failed, and `--accept` names its scenario.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schemars(default)]
    pub accepted: bool,
    #[serde(skip)]
    pub expectation: Expectation,
    /// Why the run did not end as expected.
    pub reasons: Vec<String>,
    /// What a scorecard shows.
    #[serde(skip)]
    pub rating: Rating,
    /// Why a run that passed neither survives nor recovers.
    #[serde(skip)]
    pub rating_reason: Option<String>,
    pub versions: BTreeMap<String, String>,
    /// When the measurement began, as in RFC 3339. `None` if it never did.
    pub started_at: Option<String>,
    pub duration_ms: f64,
    /// The file whose SLOs judged the run, if they are not those that it ran with.
    pub judged_by: Option<String>,
    #[serde(skip)]
    pub scenario_file: Option<String>,
    #[serde(skip)]
    pub logs: Vec<Log>,
    pub steps: Vec<StepResult>,
    pub slo: Vec<SloResult>,
    pub streams: Vec<StreamResult>,
    pub checks: Vec<Check>,
    pub diagnoses: Vec<Diagnosis>,
    pub ready_endpoints: Vec<ReadyEndpoints>,
    /// What happened to the DNS objects, their pods and the nodes, in the order of time.
    pub events: Vec<Evidence>,
}

impl RunResult {
    pub fn command_failed(&self) -> bool {
        self.about.command_exit.is_some_and(|code| code != 0)
    }

    /// From now on its failure counts as a known one. Doubt is never accepted.
    pub fn accept(&mut self) {
        match (self.verdict, self.expectation) {
            (Verdict::Fail, Expectation::Mismatch) => (self.accepted, self.expectation) = (true, Expectation::Met),
            (Verdict::Pass, Expectation::Met) => self.about.notes.push("It passed, and needed no --accept.".to_owned()),
            _ => {}
        }
    }

    pub fn judged_streams(&self) -> impl Iterator<Item = &StreamResult> {
        self.streams.iter().filter(|stream| stream.judged)
    }

    /// Every disruption, with its stream.
    pub fn disruptions(&self) -> impl Iterator<Item = (&StreamResult, &DisruptionResult)> {
        self.streams.iter().flat_map(|stream| stream.disruptions.iter().map(move |one| (stream, one)))
    }
}

/// Whether a run ended as its scenario expects. Ordered so that several runs have the maximum of theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Expectation {
    /// It decides nothing, unless no run took place at all.
    Skipped,
    Met,
    /// The evidence does not tell.
    Unknown,
    /// Something failed that should pass, passed that should fail, or failed for another reason.
    Mismatch,
}

/// Ordered from best to worst, so that the rating of several runs is the maximum of theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Rating {
    Skipped,
    /// The scenario's SLOs passed, and pods kept the default SLO for the whole run.
    Survives,
    /// The scenario's SLOs passed. Pods lost more than the default SLO allows, and that ended.
    Recovers,
    Inconclusive,
    Fails,
}

impl fmt::Display for Rating {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&variant_name(self))
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StepResult {
    pub id: Option<String>,
    pub kind: String,
    pub description: String,
    pub start_ms: f64,
    pub end_ms: f64,
    pub note: Option<String>,
    pub failed: bool,
    #[serde(skip)]
    pub only_looks: bool,
    /// Until when its fault held, or its node was without power.
    #[serde(skip)]
    pub held_until_ms: Option<f64>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SloResult {
    pub id: String,
    pub kind: String,
    pub verdict: Verdict,
    pub expected: Verdict,
    pub limit: f64,
    pub unit: Unit,
    /// The length of the period to which a limit on lost time applies. Null for the whole window.
    pub per_ms: Option<f64>,
    #[serde(skip)]
    pub percentile: Option<f64>,
    /// The ids of the steps at which its window begins and ends, if it is not the whole run.
    #[serde(skip)]
    pub window: [Option<String>; 2],
    /// The worst stream's. `None` if nothing was measured.
    #[serde(flatten, serialize_with = "bounds_or_nulls")]
    #[schemars(with = "BoundsOrNulls")]
    pub bounds: Option<Bounds>,
    pub worst_stream: Option<String>,
    pub commonest_failure: Option<Outcome>,
    /// If it failed: that of the worst stream's diagnosis which covers most of its window.
    pub cause: Option<Cause>,
    /// Why the verdict is inconclusive.
    pub doubt: Option<String>,
    /// How it went otherwise than expected.
    #[serde(skip)]
    pub deviation: Option<(Expectation, String)>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct BoundsOrNulls {
    /// The worst stream's. Null if nothing was measured.
    measured: Option<f64>,
    at_least: Option<f64>,
    /// Null if there is no upper bound.
    at_most: Option<f64>,
}

fn bounds_or_nulls<S: serde::Serializer>(bounds: &Option<Bounds>, serializer: S) -> Result<S::Ok, S::Error> {
    let written = BoundsOrNulls {
        measured: bounds.map(|bounds| bounds.measured),
        at_least: bounds.map(|bounds| bounds.at_least),
        at_most: bounds.and_then(|bounds| bounds.at_most),
    };
    written.serialize(serializer)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub measured: f64,
    pub at_least: f64,
    /// `None` if there is no upper bound.
    pub at_most: Option<f64>,
}

impl Bounds {
    pub fn exactly(value: f64) -> Self {
        Self { measured: value, at_least: value, at_most: Some(value) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Ms,
    Queries,
    /// Of queries answered well: the one unit in which more is better.
    Percent,
}

impl Unit {
    /// A number that grows as the value gets worse.
    pub fn badness(self, value: f64) -> f64 {
        if self == Unit::Percent { -value } else { value }
    }

    pub fn breaks(self, value: f64, limit: f64) -> bool {
        self.badness(value) > self.badness(limit)
    }

    pub fn show(self, value: f64) -> String {
        let rounded = |value: f64, per_unit: f64| (value * per_unit).round() / per_unit;
        match self {
            Unit::Ms if value >= 10_000.0 => format!("{} s", rounded(value / 1000.0, 10.0)),
            Unit::Ms if value >= 1000.0 => format!("{} s", rounded(value / 1000.0, 100.0)),
            Unit::Ms if value >= 100.0 => format!("{} ms", value.round()),
            Unit::Ms => format!("{} ms", rounded(value, 10.0)),
            Unit::Queries if value == 1.0 => "1 query".to_owned(),
            Unit::Queries => format!("{value} queries"),
            Unit::Percent => format!("{} %", (value * 1000.0 + 1e-6).floor() / 1000.0),
        }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StreamResult {
    #[serde(skip)]
    pub label: String,
    /// It speaks for the pods: it asks whom resolv.conf names, or no stream of its run does.
    #[serde(skip)]
    pub asks_as_pods_do: bool,
    pub probe: String,
    /// If not, no SLO and no rating counts it.
    pub judged: bool,
    pub node: String,
    pub server: Option<String>,
    /// The pod whose own address was asked.
    pub replica: Option<String>,
    pub name: String,
    #[serde(rename = "type")]
    pub query_type: QueryType,
    pub client: Client,
    pub interval_ms: f64,
    /// Its bad slots times the interval.
    pub lost_ms: f64,
    /// The same if every unknown slot was bad too. Null if the stream ends in a gap.
    pub lost_at_most_ms: Option<f64>,
    pub sent: u64,
    /// Slots of the schedule in which no query left.
    pub missed: u64,
    pub outcomes: BTreeMap<Outcome, u64>,
    pub first_wrong_answer: Option<WrongAnswer>,
    pub longest_gap_ms: f64,
    pub longest_gap_at_most_ms: Option<f64>,
    pub longest_disruption_ms: f64,
    /// Its unknown slots times the interval.
    pub unobserved_ms: f64,
    /// How long its node was away before it came back.
    pub off_ms: f64,
    /// When it had no say, and why.
    pub excused: Vec<ExcuseResult>,
    /// How far its node's clock is ahead of the harness's. All times here are corrected for that.
    pub clock_offset_ms: f64,
    pub clock_error_ms: f64,
    pub gaps: Vec<GapResult>,
    pub disruptions: Vec<DisruptionResult>,
    /// Of the queries that got a reply.
    pub latency_ms: Option<Latency>,
    /// For a reply, an error or a time-out.
    pub longest_wait_ms: f64,
    #[serde(skip)]
    pub lane: Lane,
}

impl StreamResult {
    pub fn lost(&self) -> Bounds {
        Bounds { measured: self.lost_ms, at_least: self.lost_ms, at_most: self.lost_at_most_ms }
    }

    pub fn longest_gap(&self) -> Bounds {
        Bounds { measured: self.longest_gap_ms, at_least: self.longest_gap_ms, at_most: self.longest_gap_at_most_ms }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WrongAnswer {
    pub at_ms: f64,
    pub outcome: Outcome,
    pub got: String,
    pub expected: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExcuseResult {
    pub reason: Reason,
    pub start_ms: f64,
    pub end_ms: f64,
}

/// The bounds allow for unknown slots, and for the time between two queries, in which an outage begins and ends.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GapResult {
    pub start_ms: f64,
    pub length_ms: f64,
    pub at_least_ms: f64,
    pub at_most_ms: Option<f64>,
    pub open: bool,
}

impl GapResult {
    pub fn bounds(&self) -> Bounds {
        Bounds { measured: self.length_ms, at_least: self.at_least_ms, at_most: self.at_most_ms }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DisruptionResult {
    #[serde(flatten)]
    pub extent: GapResult,
    pub lost_ms: f64,
    pub loss_percent: f64,
    pub commonest_failure: Option<Outcome>,
    /// Its place among the run's diagnoses, from 0.
    pub diagnosis: usize,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Latency {
    pub p50: f64,
    pub p99: f64,
    pub max: f64,
}
