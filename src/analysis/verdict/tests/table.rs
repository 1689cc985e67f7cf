//! The examples of docs/measuring.md: 80 s of a query every 10 ms. Where loss is random, the figures are medians of
//! 20 seeds, and every seed must give the verdict.

use rstest::rstest;

use super::{DEFAULT_SLO, MS, RIGHT, Run, is_lost};
use crate::history::Reply;
use crate::model::Verdict::{self, Fail, Inconclusive, Pass};

const LENGTH: i64 = 80_000;
const FROM: i64 = 10_000;

/// For so long, the queries for which `fails` holds time out. It is told the time since the outage began.
fn outage(length: i64, fails: impl Fn(i64) -> bool) -> Run {
    Run::losing(LENGTH, |at| (FROM..FROM + length).contains(&at) && fails(at - FROM))
}

/// The time-out is too long to matter.
fn hang(length: i64) -> Run {
    let held = |at| if (FROM..FROM + length).contains(&at) { FROM + length - at } else { 0 };
    Run::timed(LENGTH, |at| Some((RIGHT, held(at) * MS + 300)))
}

fn stalling(run: Run) -> Run {
    (FROM..FROM + 60_000).step_by(800).fold(run, |run, at| run.stall(at + 400, 130))
}

/// The bounds of the gap and of the lost time are in seconds.
#[rstest]
#[case::total_outage(|_| outage(10_000, |_| true), [10.0, 10.0], [10.0, 10.0], Fail)]
#[case::half_lost(|seed| outage(60_000, |at| is_lost(seed, at, 50)), [0.19, 0.19], [30.0, 30.0], Fail)]
#[case::nearly_all_lost(|seed| outage(20_000, |at| is_lost(seed, at, 97)), [20.0, 20.0], [19.4, 19.4], Fail)]
#[case::one_in_30_answered(|_| outage(4000, |at| at % 300 != 290), [4.0, 4.0], [3.87, 3.87], Fail)]
#[case::one_in_3_answered(|_| outage(3000, |at| at % 30 != 20), [0.02, 0.02], [2.0, 2.0], Fail)]
#[case::short_blackouts(|_| outage(60_000, |at| at % 6000 < 900), [0.9, 0.9], [9.0, 9.0], Fail)]
#[case::one_percent_lost(|seed| Run::losing(LENGTH, |at| is_lost(seed, at, 1)), [0.01, 0.01], [0.79, 0.79], Pass)]
#[case::two_queries_lost(|_| outage(2010, |at| at % 2000 == 0), [0.01, 0.01], [0.02, 0.02], Pass)]
#[case::long_hang(|_| hang(2400), [2.4, 2.4], [1.4, 1.4], Fail)]
#[case::short_hang(|_| hang(700), [0.7, 0.7], [0.0, 0.0], Pass)]
#[case::always_150_ms(|_| Run::timed(LENGTH, |_| Some((RIGHT, 150 * MS))), [0.15, 0.15], [0.0, 0.0], Pass)]
#[case::stall_in_an_outage(|_| outage(1500, |_| true).stall(FROM + 450, 150), [0.9, 1.5], [1.35, 1.5], Fail)]
#[case::short_stall(|_| outage(0, |_| true).stall(FROM, 150), [0.0, 0.15], [0.0, 0.15], Pass)]
#[case::long_stall(|_| outage(0, |_| true).stall(FROM, 2000), [0.0, 2.0], [0.0, 2.0], Inconclusive)]
#[case::half_lost_and_stalls(|seed| stalling(outage(60_000, |at| is_lost(seed, at, 50))), [0.2, 0.38], [25.0, 35.0], Fail)]
fn each_example_has_its_gap_its_lost_time_and_its_verdict(
    #[case] run: fn(u64) -> Run,
    #[case] gap: [f64; 2],
    #[case] lost: [f64; 2],
    #[case] verdict: Verdict,
) {
    let is_random = run(1).samples.list != run(2).samples.list;
    let mut figures: [Vec<f64>; 4] = Default::default();
    for seed in 1..=if is_random { 20 } else { 1 } {
        let result = run(seed).judge(DEFAULT_SLO);
        assert_eq!(result.verdict, verdict, "seed {seed}: {:?}", result.slo);
        let bounds = [result.streams[0].longest_gap(), result.streams[0].lost()];
        let own = bounds.iter().flat_map(|bounds| [bounds.at_least, bounds.at_most.unwrap()]);
        figures.iter_mut().zip(own).for_each(|(all, figure)| all.push(figure / 1000.0));
    }
    for (mut all, expected) in figures.into_iter().zip([gap, lost].concat()) {
        all.sort_by(f64::total_cmp);
        // One slot, or what other seeds make of a random figure.
        let tolerance = if is_random { (0.01 * expected).max(0.06) } else { 0.0101 };
        assert!((all[all.len() / 2] - expected).abs() <= tolerance, "{all:?} against {expected}");
    }
}

#[test]
fn a_few_answers_do_not_end_a_gap() {
    let (gap, _) = outage(18_700, |at| is_lost(1, at, 99)).bounds("{maxGap: 5s}");
    assert!(gap > 18_600.0, "{gap}");
}

#[rstest]
fn stalls_of_the_probe_hide_no_loss(#[values(90, 100)] percent: u32) {
    let result = stalling(outage(9000, |at| is_lost(1, at, percent))).judge(DEFAULT_SLO);
    assert_eq!(result.verdict, Fail);
    // A sixth of the slots is unsent.
    assert!(result.streams[0].lost_ms > 80.0 * f64::from(percent) * 0.9, "{}", result.streams[0].lost_ms);
}

#[rstest]
fn a_hang_fails_whether_or_not_the_queries_time_out(
    #[values(1000, 5000)] timeout: i64,
    #[values(1900, 4000)] length: i64,
) {
    let mut run = hang(length);
    for sample in run.samples.list.iter_mut().filter(|sample| i64::from(sample.latency) > timeout * MS) {
        (sample.reply, sample.latency) = (Reply::Timeout, (timeout * MS) as u32);
    }
    assert_eq!((run.verdict(DEFAULT_SLO), run.bounds("{maxGap: 1s}").0), (Fail, length as f64));
}

#[rstest]
#[case::mostly_stalled(600, Inconclusive)]
#[case::mostly_awake(400, Fail)]
fn a_late_answer_is_unknown_only_if_the_probe_was_stalled_for_most_of_the_wait(
    #[case] stall: i64,
    #[case] verdict: Verdict,
    #[values(RIGHT, Reply::Timeout)] reply: Reply,
) {
    let run = Run::timed(20_000, |at| Some(if at == FROM { (reply, 1100 * MS) } else { (RIGHT, 300) }));
    assert_eq!(run.stall(FROM + 10, stall).verdict("{maxFailures: 0}"), verdict);
}

#[test]
fn a_time_out_is_unknown_if_the_socket_overflowed_meanwhile() {
    let mut run = outage(2000, |_| true);
    run.samples.overflows.push(crate::model::Range::new(FROM * MS, (FROM + 2000) * MS));
    assert_eq!((run.verdict(DEFAULT_SLO), run.bounds("{maxLost: 1s}")), (Inconclusive, (0.0, Some(2000.0))));
}

#[rstest]
#[case::rare(2000, Pass)]
#[case::over_a_twentieth(1000, Inconclusive)]
fn short_holes_are_filled_only_while_they_are_rare(#[case] every: usize, #[case] verdict: Verdict) {
    let run = (500..LENGTH).step_by(every).fold(outage(0, |_| true), |run, at| run.stall(at, 100));
    assert_eq!(run.verdict("{maxFailures: 0}"), verdict);
}
