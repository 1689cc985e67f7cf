//! The samples of a stream that count, as points. None is kept: they are made again from the recording when they are
//! needed, and running totals answer most questions without that.

use std::cell::RefCell;

use super::classify::{Point, classify};
use super::tally::{Counts, Waits};
use crate::history::{Clock, History, Recording, Stream};
use crate::model::{Micros, Range};

/// Points from one running total to the next. Tests have shorter streams.
const STRIDE: u64 = if cfg!(test) { 64 } else { 2048 };

/// Which points count. Here a range does not hold its end.
#[derive(Clone)]
pub struct Sieve {
    pub judged: Range,
    pub unpowered: Vec<Range>,
    /// From then on, failures do not count.
    pub doubtful_from: Micros,
}

impl Sieve {
    #[inline]
    fn keeps(&self, point: &Point) -> bool {
        let holds = |range: &Range| (range.start..range.end).contains(&point.at);
        holds(&self.judged)
            && !self.unpowered.iter().any(holds)
            && !(point.outcome.is_failure() && point.at >= self.doubtful_from)
    }
}

pub struct Points<'a> {
    stream: &'a Stream,
    clock: Clock,
    samples: &'a Recording,
    sieve: Sieve,
    end: Micros,
    /// The first point from the run's end on shows that the probe was still alive. Later ones do not count.
    beyond: Option<Point>,
    /// Moments, each with the counts of all points before it.
    totals: Vec<(Micros, Counts)>,
    /// The points from one of those moments to the next, since questions come in clusters.
    stretch: RefCell<Option<(usize, Vec<Point>)>>,
    pub counts: Counts,
    /// The latencies of those that got a reply.
    pub replies: Waits,
    pub last: Option<Micros>,
    /// The run's samples that say nothing about the server.
    pub starved: u64,
}

impl<'a> Points<'a> {
    pub fn new(history: &History, stream: &'a Stream, samples: &'a Recording, sieve: Sieve) -> Self {
        let (clock, run) = (history.clock(&stream.node), Range::new(history.start, history.end));
        let (mut counts, mut replies, mut totals) = (Counts::default(), Waits::default(), Vec::new());
        let (mut last, mut beyond, mut starved, mut since_total) = (None, None, 0, STRIDE);
        samples.all().for_each(|sample| match classify(stream, clock, samples.answers(), &sample) {
            None => {
                let at = sample.sent - clock.offset;
                starved += u64::from(run.contains(at) && stream.judged.is_none_or(|judged| judged.contains(at)));
            }
            Some(point) if beyond.is_none() && sieve.keeps(&point) => {
                if since_total >= STRIDE && last != Some(point.at) {
                    totals.push((point.at, counts));
                    since_total = 0;
                }
                since_total += 1;
                counts.add(point.outcome);
                if point.outcome.is_reply() {
                    replies.add(point.latency);
                }
                (last, beyond) = (Some(point.at), Some(point).filter(|point| point.at >= run.end));
            }
            Some(_) => {}
        });
        let stretch = RefCell::default();
        Self { stream, clock, samples, sieve, end: run.end, beyond, totals, stretch, counts, replies, last, starved }
    }

    pub fn all(&self) -> impl Iterator<Item = Point> + use<'a> {
        self.within(Range::new(Micros::MIN, Micros::MAX))
    }

    /// In the order of time.
    pub fn within(&self, range: Range) -> impl Iterator<Item = Point> + use<'a> {
        let (stream, clock, samples, sieve) = (self.stream, self.clock, self.samples, self.sieve.clone());
        let [start, end] = [range.start, range.end.min(self.end - 1)].map(|at| at.saturating_add(clock.offset));
        (samples.between(Range::new(start.max(self.first().saturating_add(clock.offset)), end)))
            .filter_map(move |sample| classify(stream, clock, samples.answers(), &sample))
            .filter(move |point| sieve.keeps(point))
            .chain(self.beyond.filter(|point| range.contains(point.at)))
    }

    fn first(&self) -> Micros {
        self.totals.first().map_or(Micros::MAX, |(at, _)| *at)
    }

    pub fn count(&self, range: Range) -> Counts {
        let before = self.before(range.start);
        self.before(range.end.saturating_add(1)).less(before)
    }

    pub fn before(&self, moment: Micros) -> Counts {
        let Some(index) = self.totals.partition_point(|(at, _)| *at < moment).checked_sub(1) else {
            return Counts::default();
        };
        let ((from, mut counts), mut stretch) = (self.totals[index], self.stretch.borrow_mut());
        stretch.take_if(|(known, _)| *known != index);
        let (_, points) = stretch.get_or_insert_with(|| {
            let to = self.totals.get(index + 1).map_or(Micros::MAX, |(next, _)| next - 1);
            (index, self.within(Range::new(from, to)).collect())
        });
        points.iter().take_while(|point| point.at < moment).for_each(|point| counts.add(point.outcome));
        counts
    }
}
