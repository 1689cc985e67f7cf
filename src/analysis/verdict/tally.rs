//! Sums of points that take the same room however many there are.

use std::collections::BTreeMap;

use crate::model::Outcome;

const OUTCOMES: [Outcome; Outcome::NoReplica as usize + 1] = {
    use Outcome::*;
    [
        Ok, Wrong, Stale, NxDomain, NoData, ServFail, Refused, Rejected, Timeout, Malformed, Slow, NotImp, FormErr,
        Referral, NoReplica,
    ]
};

/// How often each outcome occurred.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts([u64; OUTCOMES.len()]);

impl Counts {
    pub fn add(&mut self, outcome: Outcome, count: u64) {
        self.0[outcome as usize] += count;
    }

    pub fn plus(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] + other.0[index]))
    }

    pub fn of(self, outcome: Outcome) -> u64 {
        self.0[outcome as usize]
    }

    pub fn total(self) -> u64 {
        self.0.iter().sum()
    }

    pub fn failed(self) -> u64 {
        self.total() - self.of(Outcome::Ok)
    }

    /// Those that occurred.
    pub fn outcomes(self) -> BTreeMap<Outcome, u64> {
        OUTCOMES.into_iter().map(|outcome| (outcome, self.of(outcome))).filter(|(_, count)| *count > 0).collect()
    }

    pub fn commonest_failure(self) -> Option<Outcome> {
        let failures = OUTCOMES.into_iter().filter(|outcome| outcome.is_failure() && self.of(*outcome) > 0);
        failures.max_by_key(|outcome| self.of(*outcome))
    }
}

/// How often each latency occurred, to the microsecond.
#[derive(Default)]
pub struct Latencies {
    /// By latency.
    short: Vec<u64>,
    long: BTreeMap<u32, u64>,
    total: u64,
}

impl Latencies {
    const SHORT: u32 = 1 << 16;

    #[inline]
    pub fn add(&mut self, latency: u32) {
        self.total += 1;
        if latency >= Self::SHORT {
            return *self.long.entry(latency).or_default() += 1;
        }
        if latency as usize >= self.short.len() {
            self.short.resize(latency as usize + 1, 0);
        }
        self.short[latency as usize] += 1;
    }

    /// `None` if there are none.
    pub fn percentile(&self, percent: f64) -> Option<u32> {
        self.percentile_among(0, 0, percent)
    }

    /// As if there were so many more that took no time, and so many that took for ever. `None` is for ever.
    pub fn percentile_among(&self, instant: u64, endless: u64, percent: f64) -> Option<u32> {
        let (rank, mut seen) = (rank(instant + self.total + endless, percent), instant);
        if seen >= rank {
            return Some(0);
        }
        let mut counts = (0..).zip(&self.short).chain(self.long.iter().map(|(latency, count)| (*latency, count)));
        counts.find_map(|(latency, count)| {
            seen += count;
            (seen >= rank).then_some(latency)
        })
    }
}

/// The nearest rank, counted from 1.
fn rank(total: u64, percent: f64) -> u64 {
    ((percent * total as f64 / 100.0 - 1e-9).ceil() as u64).min(total).max(1)
}

/// Of a list that is not empty.
pub fn percentile(values: &mut [u32], percent: f64) -> u32 {
    *values.select_nth_unstable(rank(values.len() as u64, percent) as usize - 1).1
}
