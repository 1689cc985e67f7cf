//! Finds how long a client that kept asking would have waited: from a slot, to the first right answer to its query or
//! to any later one. So a server that hangs and then answers everything has a gap, though no query failed.

use std::collections::VecDeque;

use crate::model::{Micros, Range};

/// A longer wait is listed as a gap of its own, though no query failed in it.
pub const NOTABLE: Micros = 100_000;

pub struct Waits {
    /// No limit is below this, so a wait up to it decides nothing.
    pace: Micros,
    /// The first slot since the last one that was answered.
    unanswered: Option<Micros>,
    /// Waits that the answer to a later query may still end sooner. Each starts and ends after the one before.
    pending: VecDeque<Range>,
    kept: Vec<Range>,
    /// Those that are possible: with a stall of the probe, or across an excuse that turns out to have no witness.
    possible: Vec<Range>,
    /// The start of the wait that the last excuse cut off.
    cut_off: Option<Micros>,
    /// The end of the last wait that was long enough to matter.
    reach: Micros,
}

impl Waits {
    pub fn new(pace: Micros) -> Self {
        Self {
            pace,
            unanswered: None,
            pending: VecDeque::new(),
            kept: Vec::new(),
            possible: Vec::new(),
            cut_off: None,
            reach: Micros::MIN,
        }
    }

    /// A slot is due. `streak` is the start of the streak before it.
    #[inline]
    pub fn asked(&mut self, at: Micros, streak: Micros) {
        while let Some(wait) = self.pending.pop_front_if(|wait| wait.end <= at) {
            self.keep(wait, streak);
        }
        self.unanswered.get_or_insert(at);
    }

    /// The latest slot got its right answer. That may have lain unread for as long as the probe was stalled.
    #[inline]
    pub fn answered(&mut self, read: Micros, stalled: Micros) {
        let arrival = read - stalled;
        let mut start = self.unanswered.take().unwrap_or(arrival);
        while let Some(overtaken) = self.pending.pop_back_if(|wait| wait.end >= arrival) {
            start = overtaken.start;
        }
        self.pending.push_back(Range::new(start, arrival));
        if stalled > 0 || self.cut_off.is_some() {
            self.possible.push(Range::new(self.cut_off.take().unwrap_or(start), read));
        }
    }

    /// The slots end at this moment. No later answer ends a wait that has begun.
    pub fn interrupt(&mut self, end: Micros) {
        self.cut_off = [self.cut_off, self.unanswered.take(), Some(end)].into_iter().flatten().next();
        while let Some(wait) = self.pending.pop_front() {
            self.possible.extend(Some(wait).filter(|wait| wait.end > end));
            self.keep(Range::new(wait.start, wait.end.min(end)), Micros::MAX);
        }
    }

    /// The waits at best, and those that are only possible.
    pub fn finish(self) -> [Vec<Range>; 2] {
        [self.kept, self.possible]
    }

    /// Within one streak no window and no hole cuts a wait short, so the longest speaks for those that are not notable
    /// by themselves. A server that is always slow would otherwise leave one for each query.
    #[inline]
    fn keep(&mut self, wait: Range, streak: Micros) {
        if wait.len() <= self.pace {
            return;
        }
        let overlaps = wait.start < std::mem::replace(&mut self.reach, wait.end);
        match self.kept.last_mut().filter(|last| last.start >= streak) {
            Some(last) if overlaps || last.len().min(wait.len()) <= NOTABLE => {
                *last = std::cmp::max_by_key(wait, *last, |one| one.len());
            }
            _ => self.kept.push(wait),
        }
    }
}
