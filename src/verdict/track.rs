//! One stream laid out in time: where it failed, where it was off, and where nothing was seen.

use std::iter::Peekable;

use super::classify::Point;
use super::points::{Points, Sieve};
use crate::history::{History, PowerCut, Recording, Stream};
use crate::model::{Micros, Range, SECOND, pace, quiet_time};

/// Failed samples that are no further apart than this, or than two intervals, count as one unbroken failure.
const JITTER: Micros = 100_000;

/// A run of failed samples with no good one among them.
#[derive(Clone, Debug)]
pub struct Gap {
    /// What surely failed: from the first to the last failed sample, less any unobserved time. Never empty.
    pub sure: Vec<Range>,
    /// What may have failed: from the good sample before to the good sample after.
    pub outer: Range,
    /// It was not seen to end.
    pub open: bool,
    /// A quiet time without failure followed.
    pub settled: bool,
}

/// A stretch in which a failure could hide, though none was seen next to it.
#[derive(Clone, Copy, Debug)]
pub struct Blind {
    pub range: Range,
    /// The samples never resumed.
    pub open: bool,
}

pub struct Track<'a> {
    pub interval: Micros,
    /// The time from one batch of queries to the next.
    pub pace: Micros,
    pub quiet: Micros,
    /// Ends early if the node was left without power.
    pub extent: Option<Range>,
    pub points: Points<'a>,
    pub gaps: Vec<Gap>,
    /// Without those that cannot matter: see [`Wobble`].
    pub blind: Vec<Blind>,
    pub off: Vec<Range>,
    pub unobserved: Vec<Range>,
    /// Where a file ends in a torn or damaged record, and no power cut explains that.
    pub torn: Vec<Range>,
    wobble: Wobble,
}

/// Every other sample is a little late. Such a stretch is no hole, and matters only as the longest of a window. Windows
/// begin and end with steps, so it is enough to keep those around a step, and the longest so far since the last step.
struct Wobble {
    /// The starts of the steps still to come, the next one last.
    steps: Vec<Micros>,
    longest: Micros,
}

impl Wobble {
    fn matters(&mut self, stretch: Range) -> bool {
        let to_come = self.steps.len();
        while self.steps.pop_if(|step| *step <= stretch.end).is_some() {}
        let (is_around_step, is_longest) = (self.steps.len() < to_come, stretch.len() > self.longest);
        self.longest = if is_around_step { 0 } else { self.longest.max(stretch.len()) };
        is_around_step || is_longest
    }
}

/// Why a stream's samples stop.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    /// The power was cut, and came back.
    Paused,
    /// The power was cut for good, or the node has left.
    Retired,
    /// The run ended.
    Over,
    /// Its replica stopped being an endpoint, which ends whatever harm it did.
    Withdrawn,
}

impl<'a> Track<'a> {
    pub fn new(history: &History, stream: &'a Stream, samples: &'a Recording) -> Self {
        let clock = history.clock(&stream.node);
        let overlaps =
            |cut: &PowerCut, judged: Range| cut.off < judged.end && cut.on.is_none_or(|on| on >= judged.start);
        let is_own =
            |cut: &&PowerCut| cut.node == stream.node && stream.judged.is_none_or(|judged| overlaps(cut, judged));
        let cuts: Vec<&PowerCut> = history.power_cuts.iter().filter(is_own).collect();
        let judged = stream.judged.unwrap_or(Range::new(history.start, Micros::MAX));
        let run = Range::new(judged.start.max(history.start), judged.end.min(history.end));
        let ending = match stream.replica {
            _ if judged.end >= history.end => Ending::Over,
            Some(_) => Ending::Withdrawn,
            None => Ending::Retired,
        };
        // A replica that was seen to be gone only after the API came back may have left at any moment before.
        let mut blind = history.journal.blind.iter().filter(|_| ending == Ending::Withdrawn);
        let doubtful = blind.find(|blind| blind.start <= judged.end && judged.end - SECOND <= blind.end);
        let unpowered: Vec<Range> = cuts.iter().map(|cut| Range::new(cut.off, cut.on.unwrap_or(Micros::MAX))).collect();
        let torn = (samples.torn())
            .map(|torn| Range::new(torn.start.saturating_sub(clock.offset), torn.end.saturating_sub(clock.offset)))
            .filter(|torn| torn.start < run.end && unpowered.iter().all(|cut| cut.intersect(*torn).is_none()))
            .collect();
        let sieve = Sieve {
            // A stream whose time lies outside the run has no points.
            judged: Range::new(run.start, if run.len() < 0 { run.start } else { judged.end }),
            unpowered,
            doubtful_from: doubtful.map_or(Micros::MAX, |blind| blind.start),
        };
        let mut steps: Vec<Micros> = history.steps.iter().map(|step| step.start).collect();
        steps.sort_by(|a, b| b.cmp(a));

        let interval = stream.spec.interval;
        let points = Points::new(history, stream, samples, sieve);
        let all = points.all();
        let mut track = Track {
            interval: interval.micros(),
            pace: pace(interval),
            quiet: quiet_time(interval),
            extent: None,
            points,
            gaps: Vec::new(),
            blind: Vec::new(),
            off: Vec::new(),
            unobserved: Vec::new(),
            torn,
            wobble: Wobble { steps, longest: 0 },
        };
        if run.len() >= 0 {
            let end = track.lay_out(&mut all.peekable(), &cuts, run, ending);
            track.extent = Some(Range::new(run.start, end)).filter(|extent| extent.len() >= 0);
            track.mark_settled(ending);
        }
        track
    }

    /// Walks from power cut to power cut, and returns the stream's end.
    fn lay_out(
        &mut self,
        points: &mut Peekable<impl Iterator<Item = Point>>,
        cuts: &[&PowerCut],
        run: Range,
        ending: Ending,
    ) -> Micros {
        let mut start = run.start;
        for (index, cut) in cuts.iter().enumerate() {
            let before = std::iter::from_fn(|| points.next_if(|point| point.at < cut.off));
            let off = cut.off.max(start);
            let Some(on) = cut.on else {
                self.scan(before, Range::new(start, off), Ending::Retired);
                return off;
            };
            self.scan(before, Range::new(start, off), Ending::Paused);
            // A probe that never comes back shows nothing about DNS: from power-on, that is unobserved.
            let next_cut = cuts.get(index + 1).map(|next| next.off);
            let resumed = points.peek().map(|point| point.at);
            start = resumed.into_iter().chain(next_cut).min().unwrap_or(on.min(run.end)).max(off);
            self.off.push(Range::new(off, start));
        }
        let end = points.peek().and(self.points.last).unwrap_or(start).max(run.end);
        self.scan(points, Range::new(start, end), ending);
        end
    }

    fn scan(&mut self, points: impl Iterator<Item = Point>, period: Range, ending: Ending) {
        let mut previous = period.start;
        let mut current: Option<Gap> = None;
        for point in points {
            let stretch = Range::new(previous, point.at);
            self.note_hole(stretch);
            let moment = Range::new(point.at, point.at);
            match (&mut current, point.outcome.is_failure()) {
                (None, false) => {
                    if self.is_hole(stretch) || stretch.len() > self.interval && self.wobble.matters(stretch) {
                        self.blind.push(Blind { range: stretch, open: false });
                    }
                }
                (None, true) => current = Some(Gap { sure: vec![moment], outer: stretch, open: false, settled: false }),
                (Some(gap), true) => match gap.sure.last_mut() {
                    Some(piece) if stretch.len() <= JITTER.max(2 * self.interval) => piece.end = point.at,
                    _ => gap.sure.push(moment),
                },
                (Some(gap), false) => {
                    gap.outer.end = point.at;
                    self.gaps.extend(current.take());
                }
            }
            previous = point.at;
        }

        let tail = Range::new(previous, period.end);
        self.note_hole(tail);
        if let Some(gap) = current {
            let open = matches!(ending, Ending::Retired | Ending::Over);
            self.gaps.push(Gap { outer: Range::new(gap.outer.start, tail.end), open, ..gap });
        } else if tail.len() > 0 {
            self.blind.push(Blind { range: tail, open: ending == Ending::Over });
        }
    }

    fn is_hole(&self, stretch: Range) -> bool {
        stretch.len() >= 2 * self.pace
    }

    fn note_hole(&mut self, stretch: Range) {
        if self.is_hole(stretch) {
            self.unobserved.push(Range::new(stretch.start + self.pace, stretch.end));
        }
    }

    fn mark_settled(&mut self, ending: Ending) {
        let last = self.points.last.unwrap_or(0);
        let mut horizon = if ending == Ending::Withdrawn { Micros::MAX } else { last };
        for gap in self.gaps.iter_mut().rev() {
            let calm = Range::new(gap.outer.end, horizon);
            gap.settled = !gap.open && calm.len() - calm.covered_by(&self.off) >= self.quiet;
            horizon = gap.outer.start;
        }
    }
}
