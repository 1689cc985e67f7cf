//! Judging keeps no sample in memory. These tests hold it against the plain way, which keeps them all in a list, and
//! against files that are torn or damaged.

use std::collections::BTreeMap;
use std::convert::Infallible;

use proptest::prelude::*;
use rstest::rstest;

use crate::analysis::verdict::{Point, RunResult, classify, judge};
use crate::history::{Clock, History, PowerCut, Recording, Reply, Sample, Samples, Source, StepRecord, Stream};
use crate::model::yaml;
use crate::model::{Answer, Micros, Outcome, Range, Span, Verdict, millis};
use crate::report::Report;

const RIGHT: Reply = Reply::Answer(0);
const EVERY_KIND: &str = "{maxGap: 1h}, {maxDisruption: 1h}, {maxFailures: 0}, {minAvailability: 100}, \
    {noWrongAnswers: true}, {maxLatency: {percentile: 99, within: 1h}}, {maxRecovery: {after: a, within: 1h}}, \
    {maxLost: {within: 1m, per: 1h}}";

/// One stream with an interval of 10 ms, and the steps `a` and `b`.
fn history(steps: [Micros; 2], end: Micros, slos: &str) -> History {
    let step = |(id, start): (&str, Micros)| StepRecord {
        start,
        end: start,
        ..StepRecord::begin(Some(id.to_owned()), "observe".to_owned(), String::new())
    };
    History {
        end,
        steps: ["a", "b"].into_iter().zip(steps).map(step).collect(),
        streams: vec![Stream { baseline: false, ..Stream::for_tests("node", "name") }],
        slo: yaml::parse(&format!("[{slos}]")).unwrap()[0].read().unwrap(),
        ..History::default()
    }
}

/// Each is the time since the one before, a latency and a reply. The second answer is wrong.
fn samples(list: impl IntoIterator<Item = (Micros, u32, Reply)>) -> Samples {
    let (mut samples, mut sent) = (Samples::default(), 0);
    for address in ["10.0.0.1", "10.0.0.2"] {
        samples.intern(Answer::Records(vec![address.to_owned()]), 5);
    }
    for (delay, latency, reply) in list {
        sent += delay;
        samples.list.push(Sample { sent, latency, reply });
    }
    samples
}

fn steady(count: usize, reply: impl Fn(usize) -> Reply) -> Samples {
    samples((0..count).map(|index| (if index == 0 { 0 } else { 10_000 }, 300, reply(index))))
}

fn judge_bytes(history: &History, bytes: &[u8]) -> anyhow::Result<RunResult> {
    judge(history, |_| {
        let mut recording = Recording::default();
        recording.add(Source::Memory(bytes.to_vec().into()), 0).map(|()| recording)
    })
}

fn judged(history: &History, samples: &Samples) -> RunResult {
    let Ok(result) = judge(history, |_| Ok::<_, Infallible>(Recording::of(samples)));
    result
}

fn percentile(latencies: impl Iterator<Item = u32>, percent: usize) -> Option<f64> {
    let mut sorted: Vec<u32> = latencies.collect();
    sorted.sort();
    sorted.get((percent * sorted.len()).div_ceil(100).max(1) - 1).map(|latency| millis((*latency).into()))
}

proptest! {
    #![proptest_config(crate::seeded_cases(128))]

    #[test]
    fn counts_latencies_and_cells_are_those_of_a_plain_list(
        list in prop::collection::vec(
            (
                prop_oneof![1 => Just(0), 8 => 9000..11_000i64, 1 => 0..200_000i64],
                prop_oneof![0..500u32, 60_000..70_000u32],
                prop_oneof![9 => Just(RIGHT), 1 => prop::sample::select(&[Reply::Answer(1), Reply::Timeout, Reply::Abandoned][..])],
            ),
            300..600,
        ),
        (a, length, end) in (0..1_000_000i64, 500_000..1_500_000i64, 2_500_000..8_000_000i64),
        (off, pause, offset) in (0..3_000_000i64, 0..200_000i64, -50_000..50_000i64),
    ) {
        let (samples, mut history) = (samples(list), history([a, a + length], end, EVERY_KIND));
        let clock = Clock { offset, error: 0 };
        history.clocks.insert("node".to_owned(), clock);
        history.power_cuts.push(PowerCut { node: "node".to_owned(), off, on: Some(off + pause) });
        let result = judged(&history, &samples);
        let stream = &result.streams[0];

        let mut points: Vec<Point> = (samples.list.iter())
            .map(|sample| classify(&history.streams[0], clock, &samples, sample))
            .filter(|point| point.outcome.is_some() && point.at >= 0 && !(off..off + pause).contains(&point.at))
            .collect();
        let beyond = points.iter().map(|point| point.at).find(|at| *at >= end).filter(|at| off > *at || off + pause <= end);
        points.retain(|point| point.at < end || Some(point.at) == beyond);
        let within = |range: Range| points.iter().filter(move |point| range.contains(point.at));

        let mut outcomes = BTreeMap::<Outcome, u64>::new();
        points.iter().for_each(|point| *outcomes.entry(point.outcome.unwrap()).or_default() += 1);
        prop_assert_eq!(&stream.outcomes, &outcomes);
        let replies = points.iter().filter(|point| point.outcome.unwrap().is_reply()).map(|point| point.latency);
        prop_assert_eq!(stream.latency_ms.as_ref().map(|latency| latency.p99), percentile(replies, 99));

        let mut rest = within(Range::new(0, end));
        for cell in &stream.lane.cells {
            let own: Vec<&Point> = rest.by_ref().take(cell.count).collect();
            prop_assert_eq!(cell.sent, Range::new(own[0].at, own[cell.count - 1].at));
            prop_assert_eq!(cell.failed, own.iter().filter(|point| point.outcome != Some(Outcome::Ok)).count());
            // These runs have room for single queries around every gap.
            prop_assert!(cell.failed == 0 || cell.count == 1);
        }
        prop_assert!(rest.next().is_none());
    }
}

#[test]
fn the_time_between_two_batches_is_not_unobserved() {
    let mut history = history([0, 0], 99_000, "{minAvailability: 100}, {maxGap: 500us}");
    history.streams[0].spec.interval = "100us".parse::<Span>().unwrap();
    let delay = |index| if index == 0 { 0 } else { [910, 10][usize::from(index % 10 > 0)] };
    let result = judged(&history, &samples((0..1000).map(|index| (delay(index), 300, RIGHT))));
    assert_eq!((result.streams[0].unobserved_ms, result.slo[0].verdict), (0.0, Verdict::Pass));
    // An outage could still hide there.
    assert_eq!(result.slo[1].verdict, Verdict::Inconclusive);
}

/// The last sample is the only failure.
fn ending_in_a_failure() -> Vec<u8> {
    steady(1001, |index| if index == 1000 { Reply::Timeout } else { RIGHT }).encode()
}

#[rstest]
fn a_torn_last_sample_is_named_and_never_a_pass(#[values(1, 2, 3, 4)] lost: usize, #[values(0, 4096)] zeros: usize) {
    let whole = ending_in_a_failure();
    let history = history([0, 0], 10_000_000, EVERY_KIND);
    assert_eq!(judge_bytes(&history, &whole).unwrap().verdict, Verdict::Fail);
    let result = judge_bytes(&history, &[&whole[..whole.len() - lost], &vec![0; zeros]].concat()).unwrap();
    assert_ne!(result.verdict, Verdict::Pass);
    // Zeros complete the sample, which then is the failure that it was.
    for slo in result.slo.iter().filter(|_| zeros == 0) {
        assert_eq!(slo.verdict, Verdict::Inconclusive, "{}", slo.id);
        assert!(slo.doubt.as_ref().is_some_and(|doubt| doubt.contains("torn")), "{slo:?}");
    }
}

#[test]
fn a_tear_matters_only_to_a_window_that_it_touches_and_hides_no_failure() {
    let whole = ending_in_a_failure();
    let verdict = |history: &History| judge_bytes(history, &whole[..whole.len() - 1]).unwrap().verdict;
    assert_eq!(verdict(&history([0, 0], 9_990_000, EVERY_KIND)), Verdict::Pass);
    assert_eq!(verdict(&history([0, 5_000_000], 10_000_000, "{maxFailures: 0, until: b}")), Verdict::Pass);
    assert_eq!(verdict(&history([0, 0], 10_000_000, "{maxLatency: {percentile: 50, within: 1us}}")), Verdict::Fail);
}

#[test]
fn a_power_cut_explains_a_tear() {
    let whole = ending_in_a_failure();
    let mut history = history([0, 10_000_000], 20_000_000, "{maxGap: 1s, until: b}, {maxFailures: 0, until: b}");
    history.power_cuts.push(PowerCut { node: "node".to_owned(), off: 10_000_000, on: None });
    assert_eq!(judge_bytes(&history, &whole[..whole.len() - 1]).unwrap().verdict, Verdict::Pass);
}

#[test]
fn a_file_that_shrinks_while_it_is_judged_is_never_a_pass() {
    let mut file = tempfile::tempfile().unwrap();
    std::io::Write::write_all(&mut file, &steady(1001, |_| RIGHT).encode()).unwrap();
    let result = judge(&history([0, 0], 10_000_000, EVERY_KIND), |_| {
        let mut recording = Recording::default();
        recording.add(Source::File(file.try_clone()?), 0)?;
        file.set_len(4900)?;
        anyhow::Ok(recording)
    });
    assert_eq!(result.unwrap().reasons, ["cannot read the samples of probe on node: a file has changed"]);
}

#[test]
fn no_mutation_of_a_file_stops_the_judging_or_the_report() {
    const START: Micros = 1_700_000_000_000_000;
    let replies = [RIGHT, Reply::Timeout, RIGHT, Reply::Answer(1), Reply::Abandoned];
    let mut samples = steady(40, |index| replies[index / 8]);
    samples.list.iter_mut().for_each(|sample| sample.sent += START);
    let mut history = History { start: START, ..history([START; 2], START + 390_000, EVERY_KIND) };
    history.clocks.insert("node".to_owned(), Clock { offset: -5, error: 5 });
    samples.stalls.push(Range::new(START + 100_000, START + 150_000));
    let (whole, mut random) = (samples.encode(), fastrand::Rng::with_seed(53));
    for _ in 0..crate::fuzzing::rounds(300) {
        let bytes = crate::fuzzing::bytes::mutate(&whole, &mut random);
        let judged = std::panic::catch_unwind(|| match judge_bytes(&history, &bytes) {
            Ok(result) => drop(Report::of(&[result]).text()),
            Err(error) => assert!(error.to_string().contains("in format"), "{error}"),
        });
        assert!(judged.is_ok(), "{}", bytes.escape_ascii());
    }
}
