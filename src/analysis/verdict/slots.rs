//! A stream's schedule, with each slot good, bad or unknown. Excused time has no slots. Every SLO reads only this.

use super::classify::Point;
use super::coverage::ExpectedStream;
use super::points::Points;
use super::tally::Counts;
use super::waits::Waits;
use crate::history::History;
use crate::model::{Micros, Outcome, Range, pace};

/// Up to this much of unsent slots, between like neighbours, takes their state.
const SHORT_HOLE: Micros = 100_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Good,
    /// Good, but with an answer that has been replaced and is still within its TTL.
    Outdated,
    Bad(Outcome),
    Unknown,
}

/// How a slot's state is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Sample,
    /// It is a short hole.
    Neighbours,
    /// Nothing was sent. The state is unknown, unless the journal tells it.
    Unsent,
}

/// Slots in a row that are alike. No step starts within one, so each lies wholly in or out of any window.
#[derive(Clone, Copy, Debug)]
pub struct Streak {
    /// Its first slot, its last slot, and the slot that follows.
    pub start: Micros,
    pub last: Micros,
    pub end: Micros,
    pub slots: u64,
    pub state: State,
    pub source: Source,
}

#[derive(Clone, Default)]
pub struct Slots {
    pub interval: Micros,
    /// The time from one batch of queries to the next.
    pub pace: Micros,
    /// In order. Where one does not start at the end of the one before, excused time lies between.
    pub streaks: Vec<Streak>,
    /// From a slot to the first right answer to its query or a later one, wherever that may be a gap.
    pub waits: Vec<Range>,
    /// Further waits, which count only at worst.
    pub possible_waits: Vec<Range>,
}

impl State {
    fn of(point: &Point) -> Self {
        match point.outcome {
            None => State::Unknown,
            Some(Outcome::Ok) if point.outdated => State::Outdated,
            Some(Outcome::Ok) => State::Good,
            Some(failure) => State::Bad(failure),
        }
    }

    fn is_like(self, other: State) -> bool {
        matches!((self, other), (State::Bad(_), State::Bad(_))) || self == other && self != State::Unknown
    }
}

impl Slots {
    /// `seen` is shown every point on the way.
    pub fn new(
        history: &History,
        expected: &ExpectedStream,
        points: &Points<'_>,
        mut seen: impl FnMut(&Point),
    ) -> Self {
        let interval = expected.stream.spec.interval;
        let mut steps: Vec<Micros> = history.steps.iter().map(|step| step.start).collect();
        steps.sort_by(|a, b| b.cmp(a));
        let slots = Slots { interval: interval.micros().max(1), pace: pace(interval), ..Slots::default() };
        let mut builder = Builder { slots, steps, waits: Waits::new(pace(interval)), previous: None, is_joined: false };
        for period in &points.periods {
            let is_excuse =
                |moment| expected.excuses.iter().any(|it| it.during.start == moment || it.during.end == moment);
            if expected.stream.spec.each_replica {
                builder.add_journal(*period, expected, &history.journal.blind);
            } else {
                builder.add_samples(*period, points, [period.start, period.end].map(is_excuse), &mut seen);
            }
            builder.end_period(*period);
        }
        let [waits, possible_waits] = builder.waits.finish();
        Slots { waits, possible_waits, ..builder.slots }
    }

    /// The streaks that start in a time.
    pub fn within(&self, range: Range) -> &[Streak] {
        let [from, to] = [range.start, range.end].map(|at| self.streaks.partition_point(|streak| streak.start < at));
        &self.streaks[from..to.max(from)]
    }

    /// The outcomes that were seen in a time.
    pub fn outcomes(&self, range: Range) -> Counts {
        let mut counts = Counts::default();
        for streak in self.within(range) {
            match (streak.state, streak.source) {
                (State::Good | State::Outdated, Source::Sample) => counts.add(Outcome::Ok, streak.slots),
                (State::Bad(outcome), Source::Sample | Source::Unsent) => counts.add(outcome, streak.slots),
                _ => {}
            }
        }
        counts
    }

    /// A copy in which some excused times are unknown instead. None of them crosses an edge of the window.
    pub fn with_unknown(&self, times: &[Range], window: Range) -> Self {
        let mut streaks = self.streaks.clone();
        for time in times {
            let next = streaks.partition_point(|streak| streak.start < time.start);
            // A sliver beside an excuse has no slots either, so this reaches up to its neighbours.
            let is_near = |moment: &Micros, edge: Micros| (moment - edge).abs() <= SHORT_HOLE + 2 * self.pace;
            let edge = [window.end, window.start].into_iter().find(|edge| *edge <= time.start).unwrap_or(Micros::MIN);
            let start = streaks[..next].last().map(|before| before.end).filter(|end| is_near(end, time.start));
            let start = start.map(|start| start.clamp(edge, time.start));
            let end = streaks.get(next).map(|after| after.start).filter(|start| is_near(start, time.end));
            if let Some((before, start)) = streaks[..next].last_mut().zip(start) {
                before.end = start;
            }
            let (start, end) = (start.unwrap_or(time.start), end.unwrap_or(time.end));
            let slots = ((end - start) as u64).div_ceil(self.interval as u64);
            let last = (end - self.interval).max(start);
            streaks.insert(next, Streak { start, last, end, slots, state: State::Unknown, source: Source::Unsent });
        }
        Self { streaks, waits: self.waits.clone(), possible_waits: self.possible_waits.clone(), ..*self }
    }
}

struct Builder {
    slots: Slots,
    /// The starts of the steps still to come, the next one last.
    steps: Vec<Micros>,
    waits: Waits,
    /// The latest sample, or what stands for it.
    previous: Option<(Micros, State)>,
    /// The next slot follows the last streak, with no excuse between.
    is_joined: bool,
}

impl Builder {
    /// A short hole beside an excuse is part of that: a probe that loses power also loses what it had not yet written.
    fn add_samples(
        &mut self,
        period: Range,
        points: &Points<'_>,
        beside_excuse: [bool; 2],
        seen: &mut impl FnMut(&Point),
    ) {
        let pace = self.slots.pace;
        let sliver = SHORT_HOLE + pace;
        let earlier = points.recorded(Range::new(period.start - sliver, period.start)).last();
        let earlier = earlier.filter(|_| !beside_excuse[0]).map(|point| (point.at, State::of(&point)));
        // The slots before the period do not count.
        let anchor = |at: Micros| period.start - 1 - (period.start - 1 - at) % pace;
        let mut nothing_yet =
            Some(earlier.map_or((period.start - pace, State::Unknown), |(at, state)| (anchor(at), state)));

        points.recorded(period).for_each(|point| {
            seen(&point);
            if let Some(before) = nothing_yet.take() {
                self.previous = Some(before).filter(|_| !beside_excuse[0] || point.at - period.start > sliver);
            }
            let state = State::of(&point);
            self.add_hole(point.at, state);
            self.push(point.at, point.at, 1, state, Source::Sample);
            if point.outcome.is_some_and(Outcome::is_right) {
                self.waits.answered(point.at + Micros::from(point.latency), points.stalled(&point));
            }
            self.previous = Some((point.at, state));
        });

        let (last, _) = *self.previous.insert(nothing_yet.or(self.previous).expect("one of them is set"));
        let is_beside_excuse = beside_excuse[1] || beside_excuse[0] && nothing_yet.is_some();
        if !is_beside_excuse || period.end - last.max(period.start) > sliver {
            self.add_hole(period.end - 1 + pace, State::Unknown);
        }
    }

    /// While the endpoints cannot be watched, it is not known that there are none.
    fn add_journal(&mut self, period: Range, pattern: &ExpectedStream, blind: &[Range]) {
        let ready = period.without(pattern.without_replica.iter().copied());
        let bad = period.without(ready.iter().chain(blind).copied());
        let unknown = period.without(ready.iter().chain(&bad).copied());
        let failing = || pattern.all_failing.iter().map(|(during, _)| *during);
        let served = period.without(pattern.without_replica.iter().copied().chain(failing()));
        let parts = [(served, State::Good), (bad, State::Bad(Outcome::NoReplica)), (unknown, State::Unknown)];
        let mut parts: Vec<_> =
            parts.iter().flat_map(|(ranges, state)| ranges.iter().map(|it| (*it, *state))).collect();
        parts.extend(pattern.all_failing.iter().filter_map(|(during, outcome)| {
            Some((during.intersect(period)?, outcome.map_or(State::Unknown, State::Bad)))
        }));
        parts.sort_by_key(|(range, _)| range.start);
        let pace = self.slots.pace;
        let batches_before = |moment: Micros| (moment - period.start + pace - 1) / pace;
        for (range, state) in parts {
            let first = batches_before(range.start);
            self.add_unsent(period.start + first * pace, batches_before(range.end) - first, state, Source::Unsent);
        }
    }

    /// Adds the slots that were due after the previous sample, and a whole batch before `next`.
    #[inline]
    fn add_hole(&mut self, next: Micros, next_state: State) {
        let pace = self.slots.pace;
        let Some((previous, state)) = self.previous.filter(|(previous, _)| next - previous >= 2 * pace) else { return };
        let batches = (next - previous) / pace - 1;
        if batches * pace <= SHORT_HOLE && state.is_like(next_state) {
            self.add_unsent(previous + pace, batches, state, Source::Neighbours);
        } else {
            self.add_unsent(previous + pace, batches, State::Unknown, Source::Unsent);
        }
    }

    fn add_unsent(&mut self, mut start: Micros, mut batches: i64, state: State, source: Source) {
        let (pace, interval) = (self.slots.pace, self.slots.interval);
        while batches > 0 {
            let step = self.steps.iter().rfind(|step| **step > start);
            let some = step.map_or(batches, |step| batches.min((step - start + pace - 1) / pace));
            self.push(start, start + (some - 1) * pace, (some * (pace / interval)) as u64, state, source);
            (start, batches) = (start + some * pace, batches - some);
        }
    }

    #[inline]
    fn push(&mut self, start: Micros, last: Micros, slots: u64, state: State, source: Source) {
        let mut goes_on = self.is_joined;
        while self.steps.pop_if(|step| *step <= start).is_some() {
            goes_on = false;
        }
        let end = last + if source == Source::Sample { self.slots.interval } else { self.slots.pace };
        let before = self.slots.streaks.last_mut().filter(|_| self.is_joined);
        self.waits.asked(start, before.as_ref().map_or(start, |streak| streak.start));
        match before {
            Some(same) if goes_on && (same.state, same.source) == (state, source) => {
                (same.last, same.end, same.slots) = (last, end, same.slots + slots);
            }
            before => {
                before.into_iter().for_each(|before| before.end = start);
                self.slots.streaks.push(Streak { start, last, end, slots, state, source });
            }
        }
        self.is_joined = true;
    }

    fn end_period(&mut self, period: Range) {
        self.waits.interrupt(self.slots.streaks.last().map_or(period.end, |last| last.end));
        (self.previous, self.is_joined) = (None, false);
    }
}
