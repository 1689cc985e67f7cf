//! The rules of judging, on streams whose truth is known because a test wrote it.

mod cases;
mod coverage;
mod files;
mod oracle;
mod random;
mod table;

use std::convert::Infallible;

use super::{RunResult, judge};
use crate::history::{History, PowerCut, Recording, Reply, Sample, Samples, StepRecord, Stream};
use crate::model::yaml;
use crate::model::{Answer, Expected, Micros, Range, TruthChange, Verdict};

const MS: Micros = 1000;
const RIGHT: Reply = Reply::Answer(0);
const OTHER: Reply = Reply::Answer(1);
const TTL_SECONDS: u32 = 5;
const DEFAULT_SLO: &str = "{maxGap: 1s}, {maxLost: {within: 1s, per: 60s}}";

/// A run of one stream on worker-1 that asks every 10 ms. Times are in milliseconds.
#[derive(Clone)]
struct Run {
    history: History,
    samples: Samples,
    /// What every stream on another node gets.
    elsewhere: Samples,
}

impl Run {
    /// `reply` gives `None` where no sample was taken.
    fn new(length: i64, reply: impl Fn(i64) -> Option<Reply>) -> Self {
        let latency = |reply| if reply == Reply::Timeout { 1000 * MS } else { 300 };
        Self::timed(length, |at| reply(at).map(|reply| (reply, latency(reply))))
    }

    /// With each latency, in microseconds.
    fn timed(length: i64, reply: impl Fn(i64) -> Option<(Reply, Micros)>) -> Self {
        let samples = |reply: &dyn Fn(i64) -> Option<(Reply, Micros)>| {
            let mut samples = Samples::default();
            for address in ["10.0.0.1", "10.0.0.2"] {
                samples.intern(Answer::Records(vec![address.to_owned()]), TTL_SECONDS);
            }
            let sample =
                |at| reply(at).map(|(reply, latency)| Sample { sent: at * MS, latency: latency as u32, reply });
            samples.list = (0..=length).step_by(10).filter_map(sample).collect();
            samples
        };
        let history =
            History { end: length * MS, streams: vec![Stream::for_tests("worker-1", "name")], ..History::default() };
        Self { history, samples: samples(&reply), elsewhere: samples(&|_| Some((RIGHT, 300))) }.step("start", 0)
    }

    /// The queries for which `fails` holds time out.
    fn losing(length: i64, fails: impl Fn(i64) -> bool) -> Self {
        Self::new(length, |at| Some(if fails(at) { Reply::Timeout } else { RIGHT }))
    }

    /// Every query from `from` to just before `to` times out.
    fn with_outage(length: i64, from: i64, to: i64) -> Self {
        Self::losing(length, |at| (from..to).contains(&at))
    }

    fn with_hole(length: i64, from: i64, to: i64) -> Self {
        Self::new(length, |at| (!(from..to).contains(&at)).then_some(RIGHT))
    }

    /// The probe does not run in this time, and says so.
    fn stall(mut self, from: i64, length: i64) -> Self {
        let stall = Range::new(from * MS, (from + length) * MS);
        self.samples.list.retain(|sample| !(stall.start..stall.end).contains(&sample.sent));
        self.samples.stalls.push(stall);
        self
    }

    fn step(mut self, id: &str, at: i64) -> Self {
        let step = StepRecord::begin(Some(id.to_owned()), "observe".to_owned(), id.to_owned());
        self.history.steps.push(StepRecord { start: at * MS, end: at * MS, ..step });
        self
    }

    fn power_cut(mut self, off: i64, on: Option<i64>) -> Self {
        self.history.power_cuts.push(PowerCut { node: "worker-1".to_owned(), off: off * MS, on: on.map(|on| on * MS) });
        self
    }

    /// The same probe also runs on worker-2, and is answered throughout.
    fn with_neighbour(mut self) -> Self {
        self.history.streams.push(Stream::for_tests("worker-2", "name"));
        self
    }

    /// From then on, `OTHER` is the right answer.
    fn record_moves(mut self, at: i64) -> Self {
        let change = TruthChange { begun: at * MS, done: at * MS, to: Expected::records(["10.0.0.2"]) };
        self.history.streams[0].truth.changes.push(change);
        self
    }

    fn expecting(mut self, expect: &str) -> Self {
        self.history.expect = yaml::parse(expect).unwrap()[0].read().unwrap();
        self
    }

    fn judge(&self, slos: &str) -> RunResult {
        let slo = yaml::parse(&format!("[{slos}]")).unwrap()[0].read().unwrap();
        let samples = |stream: &Stream| if stream.node == "worker-1" { &self.samples } else { &self.elsewhere };
        let Ok(result) = judge(&History { slo, ..self.history.clone() }, |stream| {
            Ok::<_, Infallible>(Recording::of(samples(stream)))
        });
        result
    }

    fn verdict(&self, slo: &str) -> Verdict {
        self.judge(slo).verdict
    }

    /// To the millisecond.
    fn bounds(&self, slo: &str) -> (f64, Option<f64>) {
        let bounds = self.judge(slo).slo[0].bounds.unwrap();
        (bounds.at_least.round(), bounds.at_most.map(f64::round))
    }

    fn doubt(&self, slo: &str) -> String {
        let result = self.judge(slo);
        assert_eq!(result.verdict, Verdict::Inconclusive);
        result.reasons.concat()
    }
}

/// Whether a query is lost at this rate. It looks random, and is the same for the same seed.
fn is_lost(seed: u64, at: i64, percent: u32) -> bool {
    let mixed = |number| fastrand::Rng::with_seed(number).u64(..);
    mixed(mixed(seed) ^ mixed(at as u64)) % 100 < u64::from(percent)
}
