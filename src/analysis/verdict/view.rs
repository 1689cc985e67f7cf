//! Slots with nothing unknown left. Every measure is worked out twice: at best, and at worst.

use super::slots::{Slots, Source, State, Streak};
use crate::model::{Micros, Range};

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub slots: &'a Slots,
    /// Short holes have the state of their neighbours. Otherwise they are unknown.
    pub fills: bool,
    /// Unknown slots are bad. Otherwise they are good, and answered at once.
    pub at_worst: bool,
}

/// Bad slots in a row.
#[derive(Clone, Copy, Debug)]
pub struct Burst {
    /// Its first and its last streak, by their places.
    pub streaks: (usize, usize),
    pub slots: u64,
    /// How many good slots lie between it and the one before. `u64::MAX` if there is none, or an excuse.
    pub good_before: u64,
}

/// Some slots that begin and end bad.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stretch {
    pub start: Micros,
    pub last: Micros,
    pub end: Micros,
}

impl Stretch {
    pub fn range(self) -> Range {
        Range::new(self.start, self.end)
    }

    pub fn len(self) -> Micros {
        self.end - self.start
    }
}

impl<'a> View<'a> {
    pub fn is_unknown(&self, streak: &Streak) -> bool {
        streak.state == State::Unknown || streak.source == Source::Neighbours && !self.fills
    }

    pub fn is_bad(&self, streak: &Streak) -> bool {
        if self.is_unknown(streak) { self.at_worst } else { matches!(streak.state, State::Bad(_)) }
    }

    pub fn bad_in(self, range: Range) -> impl DoubleEndedIterator<Item = &'a Streak> + Clone {
        self.slots.within(range).iter().filter(move |streak| self.is_bad(streak))
    }

    pub fn bursts(&self) -> Vec<Burst> {
        let (mut bursts, mut good, mut end) = (Vec::<Burst>::new(), u64::MAX, None);
        for (index, streak) in self.slots.streaks.iter().enumerate() {
            if end.replace(streak.end) != Some(streak.start) {
                good = u64::MAX;
            }
            if !self.is_bad(streak) {
                good = good.saturating_add(streak.slots);
                continue;
            }
            match bursts.last_mut().filter(|_| good == 0) {
                Some(burst) => (burst.streaks.1, burst.slots) = (index, burst.slots + streak.slots),
                None => bursts.push(Burst { streaks: (index, index), slots: streak.slots, good_before: good }),
            }
            good = 0;
        }
        bursts
    }

    /// From one burst to another, or to the same.
    pub fn stretch(&self, from: &Burst, to: &Burst) -> Stretch {
        let last = &self.slots.streaks[to.streaks.1];
        Stretch { start: self.slots.streaks[from.streaks.0].start, last: last.last, end: last.end }
    }

    /// What lies in a window of some stretches, which are in order. Each still begins and ends bad.
    pub fn clip(self, stretches: &'a [Stretch], window: Range) -> impl DoubleEndedIterator<Item = Stretch> {
        let from = stretches.partition_point(|stretch| stretch.last < window.start);
        let to = stretches.partition_point(|stretch| stretch.start < window.end);
        stretches[from..to.max(from)].iter().filter_map(move |stretch| {
            if window.start <= stretch.start && stretch.last < window.end {
                return Some(*stretch);
            }
            let mut bad = self.bad_in(stretch.range().intersect(window)?);
            let first = bad.next()?;
            let last = bad.next_back().unwrap_or(first);
            Some(Stretch { start: first.start, last: last.last, end: last.end })
        })
    }

    pub fn lost(self, window: Range) -> Micros {
        self.bad_in(window).map(|streak| streak.slots).sum::<u64>() as Micros * self.slots.interval
    }
}

/// The most time that is lost to some bad streaks in any period of one length.
pub fn most_lost<'a>(bad: impl Iterator<Item = &'a Streak> + Clone, per: Micros, interval: Micros) -> Micros {
    let (mut ahead, mut whole, mut most) = (bad.clone().peekable(), 0, 0);
    // The worst period begins with a streak.
    for first in bad {
        let end = first.start + per;
        while let Some(streak) = ahead.next_if(|streak| streak.last < end) {
            whole += streak.slots as Micros;
        }
        let part = ahead
            .peek()
            .filter(|streak| streak.start < end)
            .map_or(0, |streak| (streak.slots as Micros - 1).min((end - streak.start + interval - 1) / interval));
        most = most.max(whole + part);
        // One that is longer than the period has not been added yet.
        if first.last >= end {
            ahead.next();
        } else {
            whole -= first.slots as Micros;
        }
    }
    most * interval
}
