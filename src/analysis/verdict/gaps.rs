//! Gaps: the times in which a client got next to nothing.

use super::slots::{Source, State, Streak};
use super::view::{Burst, Stretch, View};
use super::waits::NOTABLE;
use crate::model::{Micros, Range};

/// A stretch of up to this many slots is one gap if at most one in `GOOD_ONE_IN` of them is good.
const MOST_SLOTS: u64 = 100;
const GOOD_ONE_IN: u64 = 10;

pub struct Gaps {
    /// Those that are made of bad slots.
    pub stretches: Vec<Stretch>,
    /// The waits for a right answer, in the order of their starts. They may overlap.
    waits: Vec<Range>,
}

/// A gap as a result lists it: a stretch with the waits around it, or a notable wait alone.
#[derive(Clone, Copy)]
pub struct Gap {
    pub stretch: Option<Stretch>,
    pub wait: Option<Range>,
}

impl Gap {
    pub fn range(self) -> Range {
        self.stretch.map(Stretch::range).or(self.wait).expect("a gap has one of them")
    }

    pub fn len(self) -> Micros {
        self.range().len().max(self.wait.map_or(0, Range::len))
    }
}

impl Gaps {
    pub fn new(view: View<'_>, bursts: &[Burst]) -> Self {
        Self { stretches: stretches(view, bursts), waits: waits(view) }
    }

    /// `window` begins with a streak, and ends with one.
    pub fn longest(&self, view: View<'_>, window: Range) -> Micros {
        // A short hole between good slots begins no wait, not even what is left of one from before the window.
        let is_filled = |it: &&Streak| it.source == Source::Neighbours && !view.is_unknown(it) && !view.is_bad(it);
        let from = view.slots.within(window).first().filter(is_filled).map_or(window.start, |hole| hole.end);
        let waits = self.waits.iter().filter_map(|wait| wait.intersect(Range::new(from, window.end))).map(Range::len);
        let stretches = view.clip(&self.stretches, window).map(Stretch::len);
        stretches.chain(waits.filter(|wait| *wait > view.slots.pace)).max().unwrap_or(0)
    }

    /// In order.
    pub fn list(&self) -> Vec<Gap> {
        let (mut gaps, mut reach) = (Vec::<Gap>::new(), Micros::MIN);
        let (mut stretches, mut waits) =
            (self.stretches.iter().copied().peekable(), self.waits.iter().copied().peekable());
        loop {
            let is_due = |stretch: &Stretch| waits.peek().is_none_or(|wait| stretch.start <= wait.start);
            if let Some(stretch) = stretches.next_if(is_due) {
                match gaps.last_mut().filter(|gap| gap.stretch.is_none() && stretch.start < reach) {
                    Some(gap) => gap.stretch = Some(stretch),
                    None => gaps.push(Gap { stretch: Some(stretch), wait: None }),
                }
                reach = reach.max(stretch.end);
            } else if let Some(wait) = waits.next() {
                match gaps.last_mut().filter(|_| wait.start < reach) {
                    Some(gap) => gap.wait = gap.wait.filter(|known| known.len() >= wait.len()).or(Some(wait)),
                    None => gaps.push(Gap { stretch: None, wait: Some(wait) }),
                }
                reach = reach.max(wait.end);
            } else {
                gaps.retain(|gap| gap.stretch.is_some() || gap.len() > NOTABLE);
                return gaps;
            }
        }
    }
}

/// Joins two bursts if some stretch holds them both: one that begins and ends bad, is short, and has few good slots.
fn stretches(view: View<'_>, bursts: &[Burst]) -> Vec<Stretch> {
    let (mut stretches, mut first, mut reach) = (Vec::new(), 0, 0);
    for (index, left) in bursts.iter().enumerate() {
        // The slots from the last of the left burst to the first of the right one, and the good ones among them.
        let (mut between, mut good) = (2u64, 0u64);
        for (other, right) in bursts.iter().enumerate().skip(index + 1) {
            (between, good) = (between.saturating_add(right.good_before), good.saturating_add(right.good_before));
            if between > MOST_SLOTS || good * GOOD_ONE_IN > MOST_SLOTS {
                break;
            }
            if good * GOOD_ONE_IN <= between + (left.slots - 1) + (right.slots - 1) {
                reach = reach.max(other);
            }
            between += right.slots;
        }
        if reach <= index {
            stretches.push(view.stretch(&bursts[first], left));
            first = index + 1;
        }
    }
    stretches
}

/// An excuse ends a wait, and so does an unknown slot that is taken to be answered. A short hole between good slots
/// begins none.
fn waits(view: View<'_>) -> Vec<Range> {
    let (streaks, mut waits, mut first) = (&view.slots.streaks, Vec::new(), 0);
    for wait in view.slots.waits.iter().chain(view.slots.possible_waits.iter().filter(|_| view.at_worst)) {
        if streaks[first].start > wait.start {
            first = streaks.partition_point(|streak| streak.start <= wait.start).saturating_sub(1);
        }
        while streaks.get(first + 1).is_some_and(|next| next.start <= wait.start) {
            first += 1;
        }
        let (mut start, mut end) = (None, streaks[first].start);
        for streak in streaks[first..].iter().take_while(|streak| streak.start < wait.end) {
            if streak.start != end {
                break;
            }
            if view.is_unknown(streak) && !view.at_worst {
                waits.extend(start.take().map(|start| Range::new(start, streak.start)));
            } else if view.is_unknown(streak)
                || streak.source == Source::Sample
                || matches!(streak.state, State::Bad(_))
            {
                start.get_or_insert(streak.start.max(wait.start));
            }
            end = streak.end;
        }
        waits.extend(start.map(|start| Range::new(start, wait.end.min(end))));
    }
    waits.retain(|wait| wait.len() > view.slots.pace);
    waits.sort_by_key(|wait| wait.start);
    waits
}
