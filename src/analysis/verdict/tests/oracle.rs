//! The definitions of docs/measuring.md, slot by slot and without regard for speed. It knows what really happened.

use crate::model::{Micros, SECOND};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slot {
    /// The right answer came after this long.
    Answered(Micros),
    /// The answer from before the change came at once, within its TTL.
    Outdated,
    Wrong,
    Lost,
    /// A short hole, which is taken to be like its neighbours.
    FilledGood,
    FilledOutdated,
    FilledWrong,
    FilledLost,
    Off,
}

impl Slot {
    pub fn is_bad(self) -> bool {
        match self {
            Slot::Answered(latency) => latency > SECOND,
            other => [Slot::Wrong, Slot::Lost, Slot::FilledWrong, Slot::FilledLost].contains(&other),
        }
    }

    fn latency(self) -> Option<Micros> {
        match self {
            Slot::Answered(latency) => Some(latency),
            Slot::Outdated => Some(0),
            _ => None,
        }
    }
}

/// An amount, and whether it was seen to end.
pub type Truth = (f64, bool);

pub struct Oracle<'a> {
    slots: &'a [Slot],
    interval: Micros,
    /// The first slot of the window, and the first after it.
    window: std::ops::Range<usize>,
    /// Each a first and a last slot.
    gaps: Vec<(usize, usize)>,
    disruptions: Vec<(usize, usize)>,
}

impl<'a> Oracle<'a> {
    pub fn new(slots: &'a [Slot], interval: Micros, window: std::ops::Range<usize>) -> Self {
        let mut oracle = Self { slots, interval, window, gaps: Vec::new(), disruptions: Vec::new() };
        (oracle.gaps, oracle.disruptions) = (oracle.find_gaps(), oracle.find_disruptions());
        oracle
    }

    fn quiet(&self) -> usize {
        (5 * SECOND / self.interval).max(25) as usize
    }

    fn bad(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..self.slots.len()).filter(|slot| self.slots[*slot].is_bad())
    }

    fn find_gaps(&self) -> Vec<(usize, usize)> {
        let mut gaps: Vec<(usize, usize)> = Vec::new();
        for first in self.bad() {
            let (mut bad, mut last) = (0, first);
            for (length, slot) in (1..=100).zip(&self.slots[first..]).take_while(|(_, slot)| **slot != Slot::Off) {
                bad += usize::from(slot.is_bad());
                if slot.is_bad() && 10 * bad >= 9 * length {
                    last = first + length - 1;
                }
            }
            match gaps.last_mut().filter(|(_, end)| *end >= first) {
                Some((_, end)) => *end = last.max(*end),
                None => gaps.push((first, last)),
            }
        }
        gaps
    }

    fn find_disruptions(&self) -> Vec<(usize, usize)> {
        let (bad, quiet): (Vec<usize>, _) = (self.bad().collect(), self.quiet());
        let mut is_dense = vec![false; bad.len()];
        for first in 0..bad.len() {
            let count = bad[first..].iter().take_while(|slot| **slot < bad[first] + quiet).count();
            if 20 * count >= quiet {
                is_dense[first..first + count].fill(true);
            }
        }
        // Bad slots in a row are all strays, or none is.
        for index in (1..bad.len()).chain((1..bad.len()).rev()).filter(|index| bad[*index] == bad[index - 1] + 1) {
            let either = is_dense[index] || is_dense[index - 1];
            is_dense[index - 1..=index].fill(either);
        }
        let strays: Vec<usize> =
            bad.iter().zip(&is_dense).filter(|(_, dense)| !**dense).map(|(slot, _)| *slot).collect();
        let forgiven = self.most_in(&strays, 60 * SECOND) <= SECOND;

        let mut disruptions: Vec<(usize, usize)> = Vec::new();
        for (slot, _) in bad.into_iter().zip(is_dense).filter(|(_, dense)| *dense || !forgiven) {
            match disruptions.last_mut().filter(|(_, last)| slot - (*last + 1) < quiet) {
                Some((_, last)) => *last = slot,
                None => disruptions.push((slot, slot)),
            }
        }
        disruptions
    }

    fn most_in(&self, slots: &[usize], per: Micros) -> Micros {
        let count =
            |first: usize| slots[first..].partition_point(|it| ((it - slots[first]) as Micros) * self.interval < per);
        (0..slots.len()).map(count).max().unwrap_or(0) as Micros * self.interval
    }

    fn in_window(&self, (first, last): (usize, usize)) -> Option<(usize, usize)> {
        let mut bad = (first..=last).filter(|slot| self.window.contains(slot) && self.slots[*slot].is_bad());
        let first = bad.next()?;
        Some((first, bad.next_back().unwrap_or(first)))
    }

    fn longest(&self, stretches: &[(usize, usize)]) -> Micros {
        let lengths = stretches.iter().filter_map(|it| self.in_window(*it)).map(|(first, last)| last + 1 - first);
        lengths.max().unwrap_or(0) as Micros * self.interval
    }

    fn time(&self, length: Micros, has_ended: bool) -> Truth {
        (length as f64 / 1000.0, has_ended)
    }

    fn is_closed(&self) -> bool {
        self.window.end < self.slots.len()
    }

    pub fn last_gap_has_ended(&self) -> bool {
        self.is_closed() || !self.slots.iter().rev().take(2).all(|slot| slot.is_bad())
    }

    fn has_settled(&self, (_, last): (usize, usize)) -> bool {
        Some(last) != self.disruptions.last().map(|(_, last)| *last)
            || self.slots[last + 1..].iter().filter(|slot| **slot != Slot::Off).count() >= self.quiet()
    }

    pub fn gap(&self) -> Truth {
        let (mut answer, mut longest) = (None::<Micros>, self.longest(&self.gaps));
        let mut limit = self.window.end as Micros * self.interval;
        for (index, slot) in self.slots.iter().enumerate().skip(self.window.start).rev() {
            let at = index as Micros * self.interval;
            answer = answer.into_iter().chain(slot.latency().map(|latency| at + latency)).min();
            match (slot, answer) {
                (Slot::Off, _) => (answer, limit) = (None, limit.min(at)),
                (Slot::FilledGood | Slot::FilledOutdated, _) | (_, None) => {}
                (_, Some(answer)) => {
                    let wait = answer.min(limit).min(self.slots.len() as Micros * self.interval) - at;
                    longest = longest.max(if wait > self.interval { wait } else { 0 });
                }
            }
        }
        self.time(longest, self.last_gap_has_ended())
    }

    pub fn lost(&self, per: Micros) -> Truth {
        let bad: Vec<usize> = self.bad().filter(|slot| self.window.contains(slot)).collect();
        self.time(self.most_in(&bad, per), self.last_gap_has_ended())
    }

    pub fn disruption(&self) -> Truth {
        let has_ended = self.is_closed() || self.disruptions.last().is_none_or(|last| self.has_settled(*last));
        self.time(self.longest(&self.disruptions).max(self.longest(&self.gaps)), has_ended && self.last_gap_has_ended())
    }

    fn end_of_disruptions(&self) -> Option<usize> {
        self.disruptions.iter().rev().find_map(|it| self.in_window(*it)).map(|(_, last)| last + 1)
    }

    pub fn recovery(&self) -> Truth {
        let last_off = self.window.clone().rfind(|slot| self.slots[*slot] == Slot::Off);
        let end = self.end_of_disruptions().max(last_off.map(|slot| slot + 1)).unwrap_or(self.window.start);
        let touching =
            self.disruptions.iter().filter(|(first, last)| *first < self.window.end && *last >= self.window.start);
        let has_ended = touching.into_iter().all(|it| it.1 < self.window.end && self.has_settled(*it))
            && last_off != Some(self.window.end - 1)
            && self.last_gap_has_ended();
        self.time((end - self.window.start) as Micros * self.interval, has_ended)
    }

    /// The record changes as the window begins.
    pub fn propagation(&self) -> Truth {
        let last_old =
            self.window.clone().rfind(|slot| [Slot::Outdated, Slot::FilledOutdated].contains(&self.slots[*slot]));
        let mut end = self.end_of_disruptions().max(last_old.map(|slot| slot + 1)).unwrap_or(self.window.start);
        let mut next = end;
        while next < self.window.end && (self.slots[next].is_bad() || self.slots[next] == Slot::Off) {
            next += 1;
            end = if self.slots[next - 1] == Slot::Off { end } else { next };
        }
        let new = self.slots[end..self.window.end].iter().filter(|it| matches!(it, Slot::Answered(_)) && !it.is_bad());
        let is_seen = new.count() >= if last_old.is_some() { 10 } else { 1 };
        self.time((end - self.window.start) as Micros * self.interval, is_seen && self.last_gap_has_ended())
    }

    pub fn count(&self, counts: impl Fn(Slot) -> bool) -> f64 {
        self.slots[self.window.clone()].iter().filter(|slot| counts(**slot)).count() as f64
    }

    /// Infinite if that query got no right answer.
    pub fn latency(&self, percent: usize) -> f64 {
        let asked = self.slots[self.window.clone()]
            .iter()
            .filter(|slot| slot.latency().is_some() || [Slot::Wrong, Slot::Lost].contains(slot));
        let mut latencies: Vec<f64> =
            asked.map(|slot| slot.latency().map_or(f64::INFINITY, |it| it as f64 / 1000.0)).collect();
        latencies.sort_by(f64::total_cmp);
        latencies.get((percent * latencies.len()).div_ceil(100).max(1) - 1).copied().unwrap_or(0.0)
    }
}
