//! The arithmetic of gaps and verdicts, on streams whose truth is known because a test wrote it.

mod plain;

use std::convert::Infallible;

use proptest::prelude::*;
use rstest::rstest;

use super::{RunResult, Standing, judge};
use crate::history::{Clock, History, PowerCut, Recording, Replica, Reply, Sample, Samples, StepRecord, Stream};
use crate::model::{Answer, Expected, Micros, Outcome, Range, TruthChange, Verdict};
use crate::yaml;

const MS: Micros = 1000;
const RIGHT: Reply = Reply::Answer(0);
const OTHER: Reply = Reply::Answer(1);
const TTL_SECONDS: u32 = 5;

/// A run of one stream that asks every 10 ms. Times are in milliseconds.
struct Run {
    history: History,
    samples: Samples,
}

impl Run {
    /// `reply` gives `None` where no sample was taken.
    fn new(length: i64, reply: impl Fn(i64) -> Option<Reply>) -> Self {
        let mut samples = Samples::default();
        for address in ["10.0.0.1", "10.0.0.2"] {
            samples.intern(Answer::Records(vec![address.to_owned()]), TTL_SECONDS);
        }
        let sample = |at| Some(Sample { sent: at * MS, latency: 300, reply: reply(at)? });
        samples.list = (0..=length).step_by(10).filter_map(sample).collect();
        let stream = Stream::for_tests("worker-1", "name");
        Self { history: History { end: length * MS, streams: vec![stream], ..History::default() }, samples }
            .step("start", 0)
    }

    /// Every query from `from` to just before `to` times out.
    fn with_outage(length: i64, from: i64, to: i64) -> Self {
        Self::new(length, |at| Some(if (from..to).contains(&at) { Reply::Timeout } else { RIGHT }))
    }

    fn with_hole(length: i64, from: i64, to: i64) -> Self {
        Self::new(length, |at| (!(from..to).contains(&at)).then_some(RIGHT))
    }

    fn step(mut self, id: &str, at: i64) -> Self {
        let (kind, description, start) = ("observe".to_owned(), id.to_owned(), at * MS);
        let step =
            StepRecord { id: Some(id.to_owned()), kind, description, start, end: start, note: None, failed: false };
        self.history.steps.push(step);
        self
    }

    fn power_cut(mut self, off: i64, on: Option<i64>) -> Self {
        self.history.power_cuts.push(PowerCut { node: "worker-1".to_owned(), off: off * MS, on: on.map(|on| on * MS) });
        self
    }

    fn expecting(mut self, expect: &str) -> Self {
        self.history.expect = yaml::parse(expect).unwrap()[0].read().unwrap();
        self
    }

    fn judge(&self, slos: &str) -> RunResult {
        let slo = yaml::parse(&format!("[{slos}]")).unwrap()[0].read().unwrap();
        let Ok(result) =
            judge(&History { slo, ..self.history.clone() }, |_| Ok::<_, Infallible>(Recording::of(&self.samples)));
        result
    }

    fn verdict(&self, slo: &str) -> Verdict {
        self.judge(slo).verdict
    }

    fn bounds(&self, slo: &str) -> (f64, Option<f64>) {
        let bounds = self.judge(slo).slo[0].bounds.unwrap();
        (bounds.at_least, bounds.at_most)
    }
}

#[test]
fn a_replica_is_judged_only_while_it_is_a_ready_endpoint() {
    let answers = |at| Some(if (3000..12_000).contains(&at) { RIGHT } else { Reply::Rejected });
    let judged = |from: i64, to: i64| {
        let mut run = Run::new(20_000, answers);
        run.history.streams[0].judged = Some(Range::new(from * MS, to * MS));
        run.history.streams[0].replica = Some(Replica { pod: "pod".to_owned(), term: 1 });
        run
    };
    assert_eq!(judged(3000, 12_000).verdict("{maxFailures: 0}, {maxDisruption: 50ms}"), Verdict::Pass);
    // Its removal ends the gap, though no good sample follows.
    assert_eq!(judged(3000, 14_000).bounds("{maxGap: 1s}"), (1990.0, Some(2010.0)));
    assert_eq!(
        judged(3000, 14_000).verdict("{maxDisruption: 3s}, {maxRecovery: {after: start, within: 15s}}"),
        Verdict::Pass
    );
    assert_eq!(judged(1000, 12_000).verdict("{maxGap: 1s}"), Verdict::Fail);

    let mut seen_late = judged(3000, 14_000);
    seen_late.history.journal.blind.push(Range::new(11_000 * MS, 13_900 * MS));
    assert_eq!(seen_late.verdict("{maxGap: 1s}"), Verdict::Inconclusive);
    let long_after_a_reboot = judged(5005, 12_000).power_cut(100, Some(200));
    assert_eq!(long_after_a_reboot.bounds("{maxRecovery: {after: start, within: 1s}}").0, 0.0);
}

#[test]
fn the_deletion_of_its_node_does_not_show_that_a_gap_has_ended() {
    let mut run = Run::with_outage(20_000, 9500, 20_000);
    run.history.streams[0].judged = Some(Range::new(0, 10_000 * MS));
    assert_eq!(run.verdict("{maxDisruption: 1s}"), Verdict::Inconclusive);
}

proptest! {
    #![proptest_config(crate::seeded_cases(128))]

    #[test]
    fn the_true_length_of_an_outage_lies_within_its_bounds(from in 1..5000i64, length in 10..8000i64) {
        let result = Run::with_outage(20_000, from, from + length).judge("{maxGap: 1s}");
        let [gap] = &result.streams[0].gaps[..] else { panic!("not one gap: {:?}", result.streams[0].gaps) };
        prop_assert!(gap.at_least_ms <= length as f64 && length as f64 <= gap.at_most_ms.unwrap());
        prop_assert!((gap.length_ms - length as f64).abs() <= 10.0);
    }

    #[test]
    fn no_verdict_contradicts_the_truth_whatever_is_unobserved(
        from in 1..5000i64, length in 1..4000i64, limit in 1..4000i64,
        holes in prop::collection::vec((0..12_000i64, 1..1500i64), 0..4),
    ) {
        let seen = |at| !holes.iter().any(|(start, length)| (*start..start + length).contains(&at));
        let run = Run::new(20_000, |at| seen(at).then_some(if (from..from + length).contains(&at) { Reply::ServFail } else { RIGHT }));
        let impossible = if length > limit { Verdict::Pass } else { Verdict::Fail };
        prop_assert_ne!(run.verdict(&format!("{{maxGap: {limit}ms}}")), impossible);
        prop_assert_ne!(run.verdict(&format!("{{maxDisruption: {limit}ms}}")), impossible);
    }

    #[test]
    fn lasting_partial_loss_is_a_disruption_not_a_pass(every in 2..400i64, length in 15_000..40_000i64) {
        let lost = |at: i64| (1000..1000 + length).contains(&at) && (at / 10) % every == 0;
        let run = Run::new(50_000, |at| Some(if lost(at) { Reply::Timeout } else { RIGHT }));
        prop_assert_eq!(run.verdict("{maxGap: 50ms}"), Verdict::Pass);
        prop_assert_eq!(run.verdict("{maxDisruption: 5s}"), Verdict::Fail);
        prop_assert_eq!(run.verdict("{maxRecovery: {after: start, within: 10s}}"), Verdict::Fail);
    }

    #[test]
    fn an_outage_that_never_ends_never_passes(from in 0..=10_000i64, limit in 1..100_000i64) {
        let run = Run::with_outage(10_000, from, i64::MAX);
        for slo in ["maxGap: LIMIT", "maxDisruption: LIMIT", "maxRecovery: {after: start, within: LIMIT}"] {
            prop_assert_ne!(run.verdict(&format!("{{{slo}}}").replace("LIMIT", &format!("{limit}ms"))), Verdict::Pass);
        }
        prop_assert_eq!(run.judge("{maxGap: 1s}").streams[0].gaps[0].at_most_ms, None);
    }

    #[test]
    fn a_hole_in_the_samples_is_neither_a_pass_nor_a_failure(from in 0..20_000i64, length in 1100..20_000i64) {
        let run = Run::with_hole(20_000, from.min(18_900), from + length);
        for slo in [
            "{maxGap: 1s}", "{maxDisruption: 1s}", "{maxFailures: 0}", "{minAvailability: 99}", "{noWrongAnswers: true}",
            "{maxRecovery: {after: start, within: 1s}}", "{maxLatency: {percentile: 99, within: 1s}}",
        ] {
            prop_assert_eq!(run.verdict(slo), Verdict::Inconclusive, "{}", slo);
        }
    }

    #[test]
    fn a_probe_that_stops_for_good_never_passes(last in 0..19_990i64) {
        let run = Run::with_hole(20_000, last, i64::MAX);
        for slo in ["{maxGap: 1h}", "{maxDisruption: 1h}", "{maxRecovery: {after: start, within: 1h}}"] {
            prop_assert_eq!(run.verdict(slo), Verdict::Inconclusive, "{}", slo);
        }
    }
}

#[rstest]
#[case("489ms", Verdict::Fail)]
#[case("490ms", Verdict::Inconclusive)]
#[case("509ms", Verdict::Inconclusive)]
#[case("510ms", Verdict::Pass)]
fn a_limit_between_the_bounds_is_inconclusive(#[case] limit: &str, #[case] verdict: Verdict) {
    assert_eq!(Run::with_outage(10_000, 1000, 1500).verdict(&format!("{{maxGap: {limit}}}")), verdict);
}

#[test]
fn a_limit_below_the_interval_cannot_pass() {
    assert_eq!(Run::with_outage(1000, 0, 0).verdict("{maxGap: 5ms}"), Verdict::Inconclusive);
}

#[test]
fn half_of_the_replicas_dead_is_one_disruption_with_its_loss_share() {
    let run =
        Run::new(80_000, |at| Some(if (1000..61_000).contains(&at) && at % 20 == 0 { Reply::Timeout } else { RIGHT }));
    let stream = &run.judge("{maxGap: 1s}").streams[0];
    assert_eq!((stream.gaps.len(), stream.disruptions.len()), (3000, 1));
    assert_eq!((stream.longest_gap_ms, stream.longest_disruption_ms), (10.0, 59_990.0));
    assert_eq!(stream.disruptions[0].loss_percent.round(), 50.0);
}

#[rstest]
#[case(4990, 1)]
#[case(5030, 2)]
fn gaps_join_only_within_the_quiet_time(#[case] apart: i64, #[case] disruptions: usize) {
    let run = Run::new(20_000, |at| Some(if at == 1000 || at == 1000 + apart { Reply::Timeout } else { RIGHT }));
    assert_eq!(run.judge("{maxGap: 1s}").streams[0].disruptions.len(), disruptions);
}

#[test]
fn a_disruption_is_open_until_a_quiet_time_has_followed() {
    assert_eq!(Run::with_outage(6000, 1000, 1100).verdict("{maxDisruption: 1m}"), Verdict::Inconclusive);
    assert_eq!(Run::with_outage(6100, 1000, 1100).verdict("{maxDisruption: 1m}"), Verdict::Pass);
}

#[test]
fn unobserved_time_within_a_gap_is_good_for_the_lower_bound_and_failed_for_the_upper() {
    let run = Run::new(20_000, |at| match at {
        1000..=2000 | 5000..=7000 => Some(Reply::Timeout),
        2001..5000 => None,
        _ => Some(RIGHT),
    });
    assert_eq!(run.bounds("{maxGap: 1s}"), (2000.0, Some(6020.0)));
}

#[test]
fn a_short_hole_between_good_samples_opens_no_disruption() {
    let result =
        Run::with_hole(20_000, 19_000, 19_200).judge("{maxDisruption: 1s}, {maxRecovery: {after: start, within: 1s}}");
    assert_eq!((result.verdict, result.streams[0].unobserved_ms), (Verdict::Pass, 200.0));
}

#[test]
fn time_outs_of_a_starved_probe_are_unobserved_and_no_outage() {
    let run = Run::new(20_000, |at| Some(if (1000..4000).contains(&at) { Reply::Starved } else { RIGHT }));
    let result = run.judge("{maxGap: 1s}");
    assert_eq!((result.verdict, result.streams[0].gaps.len()), (Verdict::Inconclusive, 0));
}

#[test]
fn a_window_clips_a_gap() {
    let run = Run::with_outage(20_000, 1000, 9000).step("a", 3000).step("b", 5000).step("c", 10_000);
    assert_eq!(run.bounds("{maxGap: 1s, from: a, until: b}"), (2000.0, Some(2000.0)));
    assert_eq!(run.verdict("{maxGap: 1s, from: c}"), Verdict::Pass);
}

#[test]
fn recovery_ends_with_the_last_disruption_not_the_first() {
    let run =
        Run::new(40_000, |at| Some(if matches!(at, 2000..4000 | 20_000..21_000) { Reply::ServFail } else { RIGHT }));
    assert_eq!(run.step("back", 3000).bounds("{maxRecovery: {after: back, within: 1s}}"), (17_990.0, Some(18_000.0)));
}

#[test]
fn an_outage_that_outlasts_its_window_has_not_recovered_in_it() {
    let run = Run::with_outage(30_000, 1000, 9000).step("end", 5000);
    assert_eq!(run.verdict("{maxRecovery: {after: start, within: 20s}, until: end}"), Verdict::Inconclusive);
    assert_eq!(run.verdict("{maxRecovery: {after: start, within: 4s}, until: end}"), Verdict::Fail);
}

#[test]
fn a_node_without_power_has_no_gap_but_has_not_recovered() {
    let run = Run::with_hole(30_000, 2000, 12_000).power_cut(2000, Some(5000)).step("on", 5000);
    assert_eq!(run.verdict("{maxGap: 50ms}, {minAvailability: 100}"), Verdict::Pass);
    assert_eq!(run.bounds("{maxRecovery: {after: on, within: 1s}}"), (7000.0, Some(7000.0)));
}

#[test]
fn a_stream_just_ends_with_a_node_that_stays_off() {
    let run = Run::with_hole(30_000, 2000, i64::MAX).power_cut(2000, None).step("later", 5000);
    assert_eq!(run.verdict("{maxGap: 50ms}"), Verdict::Pass);
    assert_eq!(run.verdict("{maxGap: 50ms, from: later}"), Verdict::Inconclusive);
}

#[test]
fn a_probe_that_does_not_come_back_with_its_node_is_unobserved() {
    let run = Run::with_hole(30_000, 2000, i64::MAX).power_cut(2000, Some(5000)).step("on", 5000);
    assert_eq!(run.verdict("{maxGap: 1h}"), Verdict::Inconclusive);
    assert_eq!(run.verdict("{maxRecovery: {after: on, within: 1h}}"), Verdict::Inconclusive);
}

#[test]
fn two_reboots_in_a_row_are_off_until_the_first_sample() {
    let run = Run::with_hole(30_000, 2000, 12_000).power_cut(2000, Some(3000)).power_cut(4000, Some(5000));
    let result = run.judge("{maxGap: 50ms}");
    assert_eq!((result.verdict, result.streams[0].off_ms), (Verdict::Pass, 10_000.0));
}

#[test]
fn an_old_answer_is_ok_for_its_ttl_and_then_stale() {
    let mut run = Run::new(20_000, |at| Some(if at < 9000 { RIGHT } else { OTHER })).step("move", 1000);
    let change = TruthChange { begun: 1000 * MS, done: 1000 * MS, to: Expected::records(["10.0.0.2"]) };
    run.history.streams[0].truth.changes.push(change);
    // From 6.01 s to 8.99 s.
    assert_eq!(run.judge("{noWrongAnswers: true}").streams[0].outcomes[&Outcome::Stale], 299);
    assert_eq!(run.bounds("{maxPropagation: {after: move, within: 1s}}"), (7990.0, Some(8000.0)));
}

#[test]
fn an_answer_that_was_never_true_is_wrong() {
    let result = Run::new(1000, |_| Some(OTHER)).judge("{noWrongAnswers: true}");
    assert_eq!((result.verdict, result.slo[0].commonest_failure), (Verdict::Fail, Some(Outcome::Wrong)));
}

#[rstest]
#[case("{maxFailures: 10}", Verdict::Pass)]
#[case("{maxFailures: 9}", Verdict::Fail)]
#[case("{minAvailability: 99.9}", Verdict::Pass)]
#[case("{minAvailability: 99.91%}", Verdict::Fail)]
#[case("{maxLatency: {percentile: 99.9, within: 1ms}}", Verdict::Pass)]
#[case("{maxLatency: {percentile: 99.95, within: 1ms}}", Verdict::Inconclusive)]
fn ten_lost_of_ten_thousand_is_exactly_on_the_limit(#[case] slo: &str, #[case] verdict: Verdict) {
    assert_eq!(Run::with_outage(99_990, 1000, 1100).verdict(slo), verdict);
}

#[test]
fn the_worst_stream_decides() {
    let (good, bad) = (Run::with_outage(10_000, 0, 0), Run::with_outage(10_000, 1000, 3000));
    let mut history = good.history.clone();
    history.streams.push(Stream { node: "worker-2".to_owned(), ..history.streams[0].clone() });
    history.slo = yaml::parse("[{maxGap: 1s}, {id: near, maxGap: 1s, nodes: worker-1}]").unwrap()[0].read().unwrap();
    let samples = |stream: &Stream| {
        Ok::<_, Infallible>(Recording::of(&if stream.node == "worker-1" { &good } else { &bad }.samples))
    };
    let Ok(result) = judge(&history, samples);
    assert_eq!((result.slo[0].verdict, result.slo[1].verdict), (Verdict::Fail, Verdict::Pass));
    assert_eq!(result.slo[0].worst_stream.as_deref(), Some("probe on worker-2"));
}

#[test]
fn samples_are_put_on_the_harness_s_clock() {
    let mut run = Run::with_outage(20_000, 5000, 6000);
    run.history.clocks.insert("worker-1".to_owned(), Clock { offset: 2000 * MS, error: 0 });
    assert_eq!(run.judge("{maxGap: 1s}").streams[0].gaps[0].start_ms, 3000.0);
}

#[rstest]
#[case::for_its_reason("{id: a, maxGap: 1s}", "timeout", Standing::AsExpected)]
#[case::for_one_of_its_reasons("{id: a, maxGap: 1s}", "[rejected, timeout]", Standing::AsExpected)]
#[case::for_another_reason("{id: a, maxGap: 1s}", "servfail", Standing::Surprise)]
#[case::not_at_all("{id: a, maxGap: 9s}", "timeout", Standing::Surprise)]
#[case::with_another_failure("{id: a, maxGap: 1s}, {maxFailures: 0}", "timeout", Standing::Surprise)]
#[case::with_a_doubt("{id: a, maxGap: 1s}, {maxGap: 2s}", "timeout", Standing::Unknown)]
fn an_expected_failure_counts_only_as_stated(#[case] slos: &str, #[case] outcome: &str, #[case] standing: Standing) {
    let run = Run::with_outage(10_000, 1000, 3000).expecting(&format!("fail: [{{slo: a, outcome: {outcome}}}]"));
    assert_eq!(run.judge(slos).standing, standing);
}

#[rstest]
fn a_fault_that_did_not_take_hold_makes_any_run_inconclusive(#[values(1000, 5000)] outage_end: i64) {
    let mut run = Run::with_outage(20_000, 1000, outage_end);
    run.history.problems.push("the fault does not hold".to_owned());
    let result = run.judge("{maxGap: 1s}");
    assert_eq!((result.verdict, result.standing), (Verdict::Inconclusive, Standing::Unknown));
    assert_ne!(result.slo[0].verdict, Verdict::Pass);
}

#[test]
fn a_failed_assertion_fails_a_run_whose_slos_pass() {
    let mut run = Run::with_outage(10_000, 0, 0);
    run.history.steps[0].failed = true;
    let result = run.judge("{maxGap: 1s}");
    assert_eq!((result.verdict, result.standing), (Verdict::Fail, Standing::Surprise));
}

#[rstest]
fn recovery_is_not_seen_in_a_window_that_ends_in_a_hole(#[values(2000, 9000)] last_sample: i64) {
    let run = Run::with_hole(60_000, last_sample, 55_000).step("on", 4990).step("next", 50_000);
    assert_eq!(run.verdict("{maxRecovery: {after: on, within: 1m}, until: next}"), Verdict::Inconclusive);
    let never_back = Run::with_hole(60_000, 2000, i64::MAX).power_cut(2000, Some(5000));
    let run = never_back.step("on", 4990).step("next", 50_000);
    assert_eq!(run.verdict("{maxRecovery: {after: on, within: 1m}, until: next}"), Verdict::Inconclusive);
}

#[rstest]
#[case::never_answered(|at| Some(if at < 1000 { RIGHT } else { Reply::ServFail }))]
#[case::then_unobserved(|at| (!(1100..19_000).contains(&at)).then_some(if at < 1000 { RIGHT } else { OTHER }))]
fn propagation_that_was_not_seen_does_not_pass(#[case] reply: fn(i64) -> Option<Reply>) {
    let mut run = Run::new(20_000, reply);
    let change = TruthChange { begun: 1000 * MS, done: 1000 * MS, to: Expected::records(["10.0.0.2"]) };
    run.history.streams[0].truth.changes.push(change);
    assert_eq!(run.verdict("{maxPropagation: {after: start, within: 5s}}"), Verdict::Inconclusive);
}

#[rstest]
#[case(1000, Verdict::Inconclusive)]
#[case(1990, Verdict::Fail)]
fn an_outage_from_before_the_first_step_is_not_blamed_on_it(#[case] from: i64, #[case] verdict: Verdict) {
    let mut run = Run::with_outage(20_000, from, 9000);
    run.history.steps[0].start = 2000 * MS;
    assert_eq!(run.verdict("{maxGap: 1s}"), verdict);
}
