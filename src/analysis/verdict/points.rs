//! The samples of a stream that are not excused, as points. None is kept: they are made again from the recording
//! whenever they are needed.

use super::classify::{Point, classify};
use super::coverage::ExpectedStream;
use crate::history::{Clock, History, Recording, Stream};
use crate::model::{Micros, Outcome, Range, SECOND};

pub struct Points<'a> {
    stream: &'a Stream,
    clock: Clock,
    pub samples: &'a Recording,
    /// The times that are not excused. The last reaches a little beyond the run.
    pub periods: Vec<Range>,
    /// From then on, failures say nothing.
    doubtful_from: Micros,
}

impl<'a> Points<'a> {
    pub fn new(history: &History, expected: &'a ExpectedStream, samples: &'a Recording) -> Self {
        let stream = &expected.stream;
        // A replica that was seen to be gone only after the API came back may have left at any moment before.
        let left = stream.replica.as_ref().map(|replica| replica.ready.end).filter(|left| *left < history.end);
        let unseen = left.and_then(|left| {
            history.journal.blind.iter().find(|blind| blind.start <= left && left - SECOND <= blind.end)
        });
        let mut points = Self {
            stream,
            clock: history.clock(&stream.node),
            samples,
            periods: expected.judged(Range::new(history.start, Micros::MAX)),
            doubtful_from: unseen.map_or(Micros::MAX, |blind| blind.start),
        };
        points.periods.retain(|period| period.start <= history.end);
        // The first query from the run's end on shows how it ended. Later ones do not count.
        if let Some(last) = points.periods.pop() {
            let beyond = points.recorded(Range::new(history.end, last.end)).find(|point| point.outcome.is_some());
            points.periods.push(Range::new(last.start, last.end.min(beyond.map_or(history.end, |it| it.at) + 1)));
        }
        points
    }

    /// In the order of time. The range does not hold its end.
    pub fn within(&self, range: Range) -> impl Iterator<Item = Point> {
        self.periods.iter().filter_map(move |period| period.intersect(range)).flat_map(|part| self.recorded(part))
    }

    /// Whether or not they are excused.
    pub fn recorded(&self, range: Range) -> impl Iterator<Item = Point> + use<'a> {
        let Self { stream, clock, samples, doubtful_from, .. } = *self;
        let [start, end] = [range.start, range.end.saturating_sub(1)].map(|at| at.saturating_add(clock.offset));
        samples.between(Range::new(start, end)).map(move |sample| {
            let point = classify(stream, clock, samples.summary(), &sample);
            let is_doubtful = point.at >= doubtful_from && point.outcome.is_some_and(Outcome::is_failure);
            Point { outcome: point.outcome.filter(|_| !is_doubtful), ..point }
        })
    }

    /// How much of a query's latency may have been the probe's own stall.
    pub fn stalled(&self, point: &Point) -> Micros {
        if self.stream.spec.client.has_time_stamps() {
            return 0;
        }
        let sent = point.at + self.clock.offset;
        self.samples.summary().stalled(Range::new(sent, sent + Micros::from(point.latency)))
    }
}
