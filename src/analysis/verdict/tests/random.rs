//! The judge against the oracle, over seeded random histories. `DNSDRILL_FUZZ` multiplies their number.

use std::ops::Range as Span;

use fastrand::Rng;

use super::oracle::{Oracle, Slot, Truth};
use super::{MS, OTHER, RIGHT, Run};
use crate::analysis::verdict::SloResult;
use crate::history::{Reply, Sample};
use crate::model::{Answer, Micros, Range, SECOND, Verdict};

const HISTORIES: u64 = 250;
/// Seeds with a hole or a power cut at the edge of a window, which is too rare for so few histories.
const AT_AN_EDGE: [u64; 10] = [1086, 2563, 6756, 12_000, 12_452, 12_500, 38_586, 56_571, 87_546, 92_533];

/// What really happened to one stream.
struct Past {
    interval: Micros,
    timeout: Micros,
    slots: Vec<Slot>,
    window: Span<usize>,
    /// The record changes as the window begins.
    moves: bool,
    /// In milliseconds, or as a count, or in per cent.
    limits: [usize; 9],
}

fn span(random: &mut Rng, slots: usize, longest: usize) -> Span<usize> {
    let start = random.usize(..slots);
    // Short ones are as common as long ones.
    let length = (longest.max(2) as f64).powf(random.f64()) as usize;
    start..slots.min(start + length)
}

impl Past {
    fn new(random: &mut Rng) -> Self {
        let interval = random.choice([10, 10, 20, 50, 200]).unwrap() * MS;
        let (timeout, per_second) = (random.choice([1, 5]).unwrap() * SECOND, (SECOND / interval) as usize);
        let count = random.usize(10..if interval == 10 * MS { 40 } else { 90 }) * per_second;
        let usual = random.choice([300, 300, 300, 8000, 150_000]).unwrap();
        let mut slots: Vec<Slot> = (0..count).map(|_| Slot::Answered(usual + random.i64(0..usual))).collect();
        let start = random.usize(..count / 3);
        let window = start..if random.bool() { count } else { random.usize(start + 2 * per_second..count) };

        let moves = random.usize(..4) == 0;
        if moves {
            let share = random.choice([50, 100]).unwrap();
            let outdated = &mut slots[start..count.min(start + random.usize(..4 * per_second))];
            outdated.iter_mut().filter(|_| random.u32(..100) < share).for_each(|slot| *slot = Slot::Outdated);
        }
        for _ in 0..random.usize(..4) {
            let (during, failure) =
                (span(random, count, 30 * per_second), random.choice([Slot::Lost, Slot::Lost, Slot::Wrong]).unwrap());
            let share = random.choice([100, 100, 97, 90, 50, 10, 5, 2]).unwrap();
            slots[during].iter_mut().filter(|_| random.u32(..100) < share).for_each(|slot| *slot = failure);
        }
        let strays = random.choice([0, 0, 1, 10, 20]).unwrap();
        slots.iter_mut().filter(|_| random.u32(..1000) < strays).for_each(|slot| *slot = Slot::Lost);
        // An answer that is held up across the change may be either one, which the oracle leaves aside.
        for _ in 0..if moves { 0 } else { random.usize(..3) } {
            let hang = span(random, count, 6 * per_second);
            for index in hang.clone() {
                if let Slot::Answered(latency) = slots[index] {
                    let latency = latency + (hang.end - index) as Micros * interval;
                    slots[index] = if latency > timeout { Slot::Lost } else { Slot::Answered(latency) };
                }
            }
        }
        if moves {
            let in_flight = start.saturating_sub(per_second)..start;
            slots[in_flight].iter_mut().filter(|slot| !slot.is_bad()).for_each(|slot| *slot = Slot::Answered(300));
        }

        let step = (interval / MS) as usize;
        let mut limits = [(); 9].map(|()| step + 30_000f64.powf(random.f64()) as usize);
        (limits[6], limits[7], limits[8]) = (random.usize(..200), random.usize(50..=100), random.usize(50..=100));
        Self { interval, timeout, slots, window, moves, limits }
    }

    /// A power cut that ends well before the run does.
    fn cut(&self, random: &mut Rng) -> Span<usize> {
        let per_second = (SECOND / self.interval) as usize;
        let cut = span(random, self.slots.len() - 4 * per_second, 5 * per_second);
        cut.start + per_second..cut.end + per_second
    }

    fn slos(&self) -> String {
        let [gap, lost, lost_per, disruption, recovery, latency, failures, available, percentile] = self.limits;
        let mut slos = vec![
            format!("maxGap: {gap}ms"),
            format!("maxLost: {lost}ms"),
            format!("maxLost: {{within: {}ms, per: 10s}}", lost_per.min(9000)),
            format!("maxDisruption: {disruption}ms"),
            format!("maxFailures: {failures}"),
            format!("minAvailability: {available}"),
            "noWrongAnswers: true".to_owned(),
            format!("maxLatency: {{percentile: {percentile}, within: {latency}ms}}"),
            format!("maxRecovery: {{after: a, within: {recovery}ms}}"),
        ];
        slos.extend(self.moves.then(|| format!("maxPropagation: {{after: a, within: {recovery}ms}}")));
        let until = if self.window.end < self.slots.len() { ", until: b" } else { "" };
        slos.iter().zip(0..).map(|(slo, id)| format!("{{id: s{id}, {slo}, from: a{until}}}, ")).collect()
    }

    /// In the order of the SLOs.
    fn truths(&self, slots: &[Slot]) -> Vec<Truth> {
        let oracle = Oracle::new(slots, self.interval, self.window.clone());
        let (bad, judged) = (oracle.count(Slot::is_bad), oracle.count(|slot| slot != Slot::Off));
        let mut truths = vec![
            oracle.gap(),
            oracle.lost(Micros::MAX),
            oracle.lost(10 * SECOND),
            oracle.disruption(),
            (bad, oracle.last_gap_has_ended()),
            (if judged == 0.0 { 100.0 } else { 100.0 * (judged - bad) / judged }, true),
            (oracle.count(|slot| [Slot::Wrong, Slot::FilledWrong].contains(&slot)), true),
            (oracle.latency(self.limits[8]), true),
            oracle.recovery(),
        ];
        truths.extend(self.moves.then(|| oracle.propagation()));
        truths
    }

    /// As a probe that missed nothing would have recorded it. A neighbour witnesses the time without power.
    fn record(&self, cut: Option<&Span<usize>>, has_neighbour: bool) -> Run {
        let at = |slot: usize| slot as i64 * self.interval / MS;
        let mut run = Run::new(0, |_| None).step("a", at(self.window.start)).step("b", at(self.window.end));
        let wrong = Reply::Answer(run.samples.intern(Answer::NxDomain, 5));
        let sample = |(index, slot): (usize, &Slot)| {
            let right = if self.moves && index >= self.window.start { OTHER } else { RIGHT };
            let (reply, latency) = match slot {
                Slot::Answered(latency) => (right, *latency),
                Slot::Outdated => (RIGHT, 0),
                Slot::Wrong => (wrong, 300),
                _ => (Reply::Timeout, self.timeout),
            };
            Sample { sent: at(index) * MS, latency: latency as u32, reply }
        };
        let is_on = |(index, _): &(usize, &Slot)| cut.is_none_or(|cut| !cut.contains(index));
        run.samples.list = self.slots.iter().enumerate().filter(is_on).map(sample).collect();
        let right = |index| Sample { sent: at(index) * MS, latency: 0, reply: RIGHT };
        run.elsewhere.list = (0..self.slots.len()).map(right).collect();
        run.history.end = at(self.slots.len() - 1) * MS;
        run = if self.moves { run.record_moves(at(self.window.start)) } else { run };
        run = if has_neighbour { run.with_neighbour() } else { run };
        for stream in &mut run.history.streams {
            stream.baseline = false;
            [stream.spec.interval, stream.spec.timeout] =
                [self.interval, self.timeout].map(|it| format!("{it}us").parse().unwrap());
        }
        match cut {
            Some(cut) => run.power_cut(at(cut.start), Some(at(cut.start.midpoint(cut.end)))),
            None => run,
        }
    }
}

fn verdict(slo: &SloResult, (amount, has_ended): Truth) -> Verdict {
    match slo.unit.breaks(amount, slo.limit) {
        true => Verdict::Fail,
        false if has_ended => Verdict::Pass,
        false => Verdict::Inconclusive,
    }
}

fn holds(slo: &SloResult, (amount, has_ended): Truth) -> bool {
    slo.bounds.is_none_or(|bounds| {
        let is_below = |at_most: f64| has_ended && amount <= at_most + 1e-9;
        bounds.at_least <= amount + 1e-9 && bounds.at_most.is_none_or(is_below)
    })
}

#[test]
fn with_no_unknown_slot_the_verdict_is_the_oracle_s() {
    let mut seen = std::collections::BTreeMap::<_, usize>::new();
    for seed in 0..crate::fuzzing::rounds(HISTORIES) {
        let mut random = Rng::with_seed(seed);
        let past = Past::new(&mut random);
        // Only the stream whose record moves can witness the propagation.
        let cut = (!past.moves && random.usize(..3) == 0).then(|| past.cut(&mut random));
        let mut slots = past.slots.clone();
        cut.iter().for_each(|cut| slots[cut.clone()].fill(Slot::Off));
        let result = past.record(cut.as_ref(), cut.is_some()).judge(&past.slos());
        assert_eq!(result.streams[0].unobserved_ms, 0.0, "seed {seed}");

        let was_answered = slots[past.window.clone()].iter().any(|it| matches!(it, Slot::Answered(_) | Slot::Outdated));
        let was_off = slots[past.window.clone()].iter().all(|slot| *slot == Slot::Off);
        for (slo, truth) in result.slo.iter().zip(past.truths(&slots)) {
            let lacks_witness = slo.kind == "noWrongAnswers" && truth.0 == 0.0 && !was_answered && !was_off;
            let expected = if lacks_witness { Verdict::Inconclusive } else { verdict(slo, truth) };
            assert_eq!(slo.verdict, expected, "seed {seed}: {truth:?} against {slo:?}");
            let measured = slo.bounds.unwrap().measured;
            assert!(
                truth.0.is_infinite() || (measured - truth.0).abs() < 1e-9,
                "seed {seed}: {truth:?} against {slo:?}"
            );
            *seen.entry((slo.id.clone(), expected)).or_default() += 1;
        }
    }
    for (id, verdict) in
        (0..10).flat_map(|id| [Verdict::Pass, Verdict::Fail].map(|verdict| (format!("s{id}"), verdict)))
    {
        assert!(seen.get(&(id.clone(), verdict)) >= Some(&5), "too few of {id} {verdict}: {seen:?}");
    }
}

/// The truth as the definitions take it: a short hole is like its neighbours, or part of the power cut beside it.
fn with_holes_filled(past: &Past, slots: &[Slot], run: &Run, cut: Option<&Span<usize>>) -> Vec<Slot> {
    let mut seen = vec![None; slots.len()];
    for sample in &run.samples.list {
        let index = (sample.sent / past.interval) as usize;
        let is_late =
            sample.reply == Reply::Timeout || matches!(slots[index], Slot::Answered(_)) && slots[index].is_bad();
        let is_known = !is_late || 2 * run.samples.stalled(sample.wait()) <= sample.wait().len();
        seen[index] = Some(is_known);
    }
    let mut filled = slots.to_vec();
    let is_off =
        |index: usize| slots[index] == Slot::Off || cut.is_some_and(|it| it.start == index && index >= past.window.end);
    let edges: Vec<usize> = (0..slots.len()).filter(|index| seen[*index].is_some() || is_off(*index)).collect();
    for (before, after) in edges.iter().copied().zip(edges.iter().copied().skip(1)) {
        let (length, (a, b)) = ((after - before - 1) as Micros * past.interval, (slots[before], slots[after]));
        let like = match (a, b) {
            _ if length > 100 * MS => continue,
            _ if is_off(after) => Slot::Off,
            _ if seen[before] != Some(true) || seen[after] != Some(true) || a.is_bad() != b.is_bad() => continue,
            (Slot::Wrong, _) => Slot::FilledWrong,
            _ if a.is_bad() => Slot::FilledLost,
            (Slot::Outdated, Slot::Outdated) => Slot::FilledOutdated,
            (Slot::Answered(_), Slot::Answered(_)) => Slot::FilledGood,
            _ => continue,
        };
        filled[before + 1..after].fill(like);
    }
    filled
}

#[test]
fn whatever_is_hidden_the_truth_lies_within_the_bounds_and_no_verdict_contradicts_it() {
    let (mut decided, mut undecided) = (0, 0);
    for seed in (0..crate::fuzzing::rounds(HISTORIES)).chain(AT_AN_EDGE) {
        let mut random = Rng::with_seed(seed);
        let past = Past::new(&mut random);
        let cut = (random.usize(..3) == 0).then(|| past.cut(&mut random));
        let has_neighbour = cut.is_some() && !past.moves && random.bool();
        let mut run = past.record(cut.as_ref(), has_neighbour);
        // Without a neighbour, the time without power is merely hidden.
        let mut slots = past.slots.clone();
        cut.iter().filter(|_| has_neighbour).for_each(|cut| slots[cut.clone()].fill(Slot::Off));

        let mut stalls: Vec<Range> = Vec::new();
        for _ in 0..random.choice([1, 3, 30]).unwrap() {
            let hidden = span(&mut random, slots.len(), (3 * SECOND / past.interval) as usize);
            // The first sample after a boot is what ends the excuse.
            if cut.as_ref().is_none_or(|cut| !hidden.contains(&cut.end)) {
                let stall = Range::new(hidden.start as Micros * past.interval, hidden.end as Micros * past.interval);
                stalls.extend(stall.without(stalls.clone()));
            }
        }
        stalls.sort_by_key(|stall| stall.start);
        run = stalls.iter().fold(run, |run, stall| run.stall(stall.start / MS, stall.len() / MS));

        let result = run.judge(&past.slos());
        let truths =
            past.truths(&slots).into_iter().zip(past.truths(&with_holes_filled(&past, &slots, &run, cut.as_ref())));
        for (slo, (truth, filled)) in result.slo.iter().zip(truths) {
            // A node without power has not recovered, whatever DNS did meanwhile.
            if slo.kind == "maxRecovery" && cut.is_some() && !has_neighbour {
                continue;
            }
            let said = format!("seed {seed}: {truth:?}, or {filled:?} with short holes filled, against {slo:?}");
            assert!(holds(slo, truth) || holds(slo, filled), "{said}");
            let possible = [verdict(slo, truth), verdict(slo, filled), Verdict::Inconclusive];
            assert!(possible.contains(&slo.verdict), "{said}");
            *if slo.verdict == Verdict::Inconclusive { &mut undecided } else { &mut decided } += 1;
        }
    }
    assert!(decided > undecided && undecided > decided / 20, "{decided} decided, {undecided} not");
}
