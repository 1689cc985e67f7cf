//! Measures the slots of one window against one objective, at best or at worst.

use super::losses::Loss;
use super::result::Unit;
use super::scope::Window;
use super::slots::{Source, State, Streak};
use super::tally::Latencies;
use super::track::Track;
use super::view::{Stretch, View, most_lost};
use crate::model::{LostTime, Micros, Objective, Outcome, Range, millis, quiet_time};

/// After an old answer, the new one must come this often. Fewer may be luck in the choice of a replica.
const NEW_ANSWERS: u64 = 10;

/// What one view shows.
#[derive(Clone, Copy)]
pub struct Value {
    pub amount: f64,
    /// What is measured had not ended, so it may be any amount more.
    pub is_open: bool,
}

impl Value {
    fn count(amount: u64) -> Self {
        Self { amount: amount as f64, is_open: false }
    }

    fn time(length: Micros, is_open: bool) -> Self {
        Self { amount: millis(length), is_open }
    }
}

pub fn limit(objective: &Objective) -> (f64, Unit) {
    match objective {
        Objective::MaxGap(span)
        | Objective::MaxDisruption(span)
        | Objective::MaxLost(LostTime { within: span, .. })
        | Objective::MaxLatency { within: span, .. } => (millis(span.micros()), Unit::Ms),
        Objective::MaxRecovery(deadline) | Objective::MaxPropagation(deadline) => {
            (millis(deadline.within.micros()), Unit::Ms)
        }
        Objective::MaxFailures(count) => (*count as f64, Unit::Queries),
        Objective::NoWrongAnswers(_) => (0.0, Unit::Queries),
        Objective::MinAvailability(percent) => (percent.0, Unit::Percent),
    }
}

/// One stream in one window and one view.
pub struct Measure<'a> {
    track: &'a Track<'a>,
    view: View<'a>,
    loss: &'a Loss,
    window: Window,
    streaks: &'a [Streak],
    /// From the window's first slot to the end of its last.
    range: Range,
}

impl<'a> Measure<'a> {
    pub fn new(track: &'a Track<'a>, (view, loss): (View<'a>, &'a Loss), window: Window) -> Self {
        let streaks = view.slots.within(window.range);
        let ends = streaks.first().zip(streaks.last());
        let range = ends.map_or(Range::new(0, 0), |(first, last)| Range::new(first.start, last.end));
        Self { track, view, loss, window, streaks, range }
    }

    /// At best, and at worst.
    pub fn both(objective: &Objective, both: &[Self; 2]) -> [Value; 2] {
        let each = |measure: &dyn Fn(&Self) -> Value| [measure(&both[0]), measure(&both[1])];
        match objective {
            Objective::MaxGap(_) => each(&Self::longest_gap),
            Objective::MaxLost(lost) => each(&|it| it.lost(lost.per.map(|per| per.micros()))),
            Objective::MaxDisruption(_) => each(&Self::longest_disruption),
            Objective::MaxRecovery(_) => each(&Self::recovery),
            Objective::MaxPropagation(_) => each(&Self::propagation),
            Objective::MaxFailures(_) => each(&Self::failures),
            Objective::NoWrongAnswers(_) => each(&Self::wrong_answers),
            Objective::MinAvailability(_) => each(&Self::availability),
            Objective::MaxLatency { percentile, within } => both[0].latency(percentile.0, within.micros()),
        }
    }

    pub fn slots(&self, counts: impl Fn(&Streak) -> bool) -> u64 {
        self.streaks.iter().filter(|streak| counts(streak)).map(|streak| streak.slots).sum()
    }

    pub fn unknown(&self) -> impl Iterator<Item = &Streak> {
        self.streaks.iter().filter(|streak| self.view.is_unknown(streak))
    }

    fn ends_in_gap(&self) -> bool {
        self.loss.ends_in_gap && !self.window.is_closed()
    }

    pub fn longest_gap(&self) -> Value {
        Value::time(self.loss.gaps.longest(self.view, self.range), self.ends_in_gap())
    }

    pub fn lost(&self, per: Option<Micros>) -> Value {
        let in_a_period = |per| most_lost(self.view.bad_in(self.range), per, self.view.slots.interval);
        Value::time(per.map_or_else(|| self.view.lost(self.range), in_a_period), self.ends_in_gap())
    }

    /// Strays join nothing, but some in a row are a short disruption by themselves.
    fn longest_disruption(&self) -> Value {
        let stretches =
            [&self.loss.disruptions.list, &self.loss.gaps.stretches].map(|it| self.view.clip(it, self.range));
        let longest = stretches.into_iter().flatten().map(Stretch::len).max().unwrap_or(0);
        Value::time(longest, !self.window.is_closed() && (self.loss.ends_in_gap || self.loss.ends_disrupted))
    }

    fn last_disruption(&self) -> Option<Stretch> {
        self.view.clip(&self.loss.disruptions.list, self.range).next_back()
    }

    /// A node that is without power has not recovered, and neither has a disruption that goes on after the window.
    fn recovery(&self) -> Value {
        let Window { range: window, origin, .. } = self.window;
        let back = self.track.expected.reboots().filter(|off| off.overlaps(window)).map(|off| off.end).max();
        let end = self.last_disruption().map(|last| last.end).max(back.map(|back| back.min(window.end)));

        let list = &self.loss.disruptions.list;
        let goes_on = list[..list.partition_point(|it| it.start < window.end)].last().is_some_and(|last| {
            last.last >= window.end
                || self.loss.ends_disrupted && list.last() == Some(last) && last.last >= window.start
        });
        // A replica's stream may end while its node is away.
        let stays_away = back.is_some_and(|back| match self.track.stream.replica {
            Some(_) => back > window.end,
            None => self.streaks.last().is_none_or(|last| last.last < back),
        });
        Value::time(end.map_or(0, |end| end - origin), goes_on || stays_away || self.ends_in_gap())
    }

    /// Until the last slot without the new answer, strays aside. That answer must have been seen since.
    fn propagation(&self) -> Value {
        let Window { range: window, origin, .. } = self.window;
        let change = self.track.stream.truth.changes.iter().rfind(|change| change.begun < window.end);
        let is_old = |streak: &&Streak| {
            !self.view.is_unknown(streak) && matches!(streak.state, State::Outdated | State::Bad(Outcome::Stale))
        };
        let last_old = self.streaks.iter().rfind(is_old).map(|streak| streak.end);
        let old_until = [change.map(|change| change.begun), last_old].into_iter().flatten().fold(origin, Micros::max);
        // What went unseen soon after that may have been the old answer still.
        let soon = old_until + quiet_time(self.track.stream.spec.interval);
        let unseen = self.unknown().filter(|it| self.view.at_worst && it.start < soon).last().map(|streak| streak.end);
        let mut end =
            [unseen, self.last_disruption().map(|last| last.end)].into_iter().flatten().fold(old_until, Micros::max);
        // Failures that follow at once hold the new answer up, however few they are.
        let later = &self.streaks[self.streaks.partition_point(|streak| streak.last < end)..];
        end = later.iter().take_while(|streak| self.view.is_bad(streak)).last().map_or(end, |streak| streak.end);

        let since = end.max(change.map_or(end, |change| change.done));
        let is_new = |it: &&Streak| it.state == State::Good && it.source != Source::Neighbours && it.last >= since;
        let seen: u64 = later.iter().filter(is_new).map(|streak| streak.slots).sum();
        let was_old = last_old.is_some() || self.view.at_worst && self.unknown().next().is_some();
        let is_seen = seen >= if was_old { NEW_ANSWERS } else { 1 };
        Value::time(end - origin, !is_seen || self.ends_in_gap())
    }

    fn failures(&self) -> Value {
        Value { is_open: self.ends_in_gap(), ..Value::count(self.slots(|streak| self.view.is_bad(streak))) }
    }

    fn wrong_answers(&self) -> Value {
        let may_be_wrong = |streak: &Streak| match streak.state {
            State::Bad(outcome) if !self.view.is_unknown(streak) => outcome.is_wrong_answer(),
            _ => self.view.is_bad(streak),
        };
        Value::count(self.slots(may_be_wrong))
    }

    fn availability(&self) -> Value {
        let good = self.slots(|streak| !self.view.is_bad(streak));
        Value { amount: 100.0 * good as f64 / self.slots(|_| true).max(1) as f64, is_open: false }
    }

    /// A query without a right answer takes for ever, which is shown as longer than the time-out and the limit.
    fn latency(&self, percent: f64, limit: Micros) -> [Value; 2] {
        let (mut at_best, mut at_worst) = (Latencies::default(), Latencies::default());
        let points = &self.track.points;
        points.within(self.window.range).filter(|point| point.outcome.is_some_and(Outcome::is_right)).for_each(
            |point| {
                at_best.add(point.latency.saturating_sub(points.stalled(&point) as u32));
                at_worst.add(point.latency);
            },
        );
        let unknown = self.slots(|streak| self.view.is_unknown(streak));
        // A short hole has no latency, so it counts for neither side.
        let unanswered = self.slots(|streak| {
            streak.source != Source::Neighbours && matches!(streak.state, State::Bad(outcome) if !outcome.is_right())
        });
        let served = self.slots(|streak| (streak.state, streak.source) == (State::Good, Source::Unsent));
        let for_ever = Value::time(self.track.stream.spec.timeout.micros().max(limit + 1), true);
        [
            at_best.percentile_among(served + unknown, unanswered, percent),
            at_worst.percentile_among(served, unanswered + unknown, percent),
        ]
        .map(|latency| latency.map_or(for_ever, |latency| Value::time(latency.into(), false)))
    }
}
