//! Condenses a track into what a timeline draws: single queries around the edges of gaps, and sums of them elsewhere.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::classify::Point;
use super::coverage::Reason;
use super::slots::State;
use super::tally::{Counts, percentile};
use super::track::Track;
use super::view::View;
use crate::history::History;
use crate::model::{Micros, Outcome, Range};

/// What the streams of a run share. These bound the size of a page, however long and however bad the run was.
const SINGLE_QUERIES: usize = 100_000;
const SUMS: usize = 30_000;
const HOLES: usize = 2_000;
/// How many queries are kept on either side of an edge.
const AROUND: Micros = 40;

/// Moments count from the start of the measurement.
#[derive(Clone, Debug, Default)]
pub struct Lane {
    /// Every query is in exactly one, in the order of time.
    pub cells: Vec<Cell>,
    pub excused: Vec<(Range, Reason)>,
    /// The longest ones.
    pub unobserved: Vec<Range>,
}

/// One query, or several in a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell {
    /// From the first query to the last.
    pub sent: Range,
    pub count: usize,
    pub failed: usize,
    /// The commonest failure, if there was any.
    pub outcome: Outcome,
    /// The median and the longest wait, of the queries that got a reply.
    pub latency: Option<(u32, u32)>,
}

/// The edges of the first `outages` get their single queries first.
pub fn condense(history: &History, track: &Track<'_>, view: View<'_>, outages: [Vec<Range>; 2]) -> Lane {
    let (run, interval) = (Range::new(history.start, history.end), track.slots.interval);
    let share = |total: usize| (total / history.streams.len().max(1)).max(1);
    let within = |range: Range| {
        let range = range.intersect(run).filter(|range| range.len() > 0)?;
        Some(Range::new(range.start - run.start, range.end - run.start))
    };

    let mut ranges: Vec<Range> = track.expected.reboots().collect();
    for mut outages in outages {
        outages.sort_by_key(|range| Reverse(range.len()));
        ranges.extend(outages);
    }
    let single = around(&ranges, interval, share(SINGLE_QUERIES).min(10_000));

    let width = (run.len() / share(SUMS).min(1000) as Micros).max(2 * interval).max(1);
    let mut single = single.into_iter().map(|slot| slot * interval).peekable();
    let (mut cells, mut gathered, mut cell_end) = (Vec::new(), Vec::new(), Micros::MIN);
    track.points.within(Range::new(run.start, run.end + 1)).filter(|point| point.outcome.is_some()).for_each(|point| {
        while single.next_if(|slot| slot + interval <= point.at).is_some() {}
        let is_single = single.peek().is_some_and(|slot| *slot <= point.at);
        if is_single || point.at >= cell_end {
            cells.extend(cell(&gathered, run.start));
            gathered.clear();
            cell_end = if is_single { Micros::MIN } else { point.at + width - (point.at - run.start) % width };
        }
        gathered.push(point);
    });
    cells.extend(cell(&gathered, run.start));
    let without_replica = track.slots.streaks.iter().filter(|streak| streak.state == State::Bad(Outcome::NoReplica));
    cells.extend(without_replica.map(|streak| Cell {
        sent: Range::new(streak.start - run.start, streak.last - run.start),
        count: streak.slots as usize,
        failed: streak.slots as usize,
        outcome: Outcome::NoReplica,
        latency: None,
    }));

    let unknown = track.slots.streaks.iter().filter(|streak| view.is_unknown(streak));
    let mut unobserved: Vec<Range> =
        unknown.filter_map(|streak| within(Range::new(streak.start, streak.end))).collect();
    unobserved.sort_by_key(|hole| Reverse(hole.len()));
    unobserved.truncate(share(HOLES).min(200));
    let excused = track.expected.excuses.iter().filter_map(|excuse| Some((within(excuse.during)?, excuse.reason)));
    Lane { cells, excused: excused.collect(), unobserved }
}

/// The times near the ends of some ranges, counted in intervals, until there are about `most`.
fn around(ranges: &[Range], interval: Micros, most: usize) -> BTreeSet<Micros> {
    let mut marked = BTreeSet::new();
    for edge in ranges.iter().flat_map(|range| [range.start, range.end]) {
        if marked.len() >= most {
            break;
        }
        marked.extend(edge / interval - AROUND..edge / interval + AROUND);
    }
    marked
}

fn cell(points: &[Point], zero: Micros) -> Option<Cell> {
    let sent = Range::new(points.first()?.at - zero, points.last()?.at - zero);
    let mut counts = Counts::default();
    points.iter().filter_map(|point| point.outcome).for_each(|outcome| counts.add(outcome, 1));
    let replied = points.iter().filter(|point| point.outcome.is_some_and(Outcome::is_reply));
    let mut waits: Vec<u32> = replied.map(|point| point.latency).collect();
    Some(Cell {
        sent,
        count: points.len(),
        failed: counts.failed() as usize,
        outcome: counts.commonest_failure().unwrap_or(Outcome::Ok),
        latency: waits.iter().copied().max().map(|longest| (percentile(&mut waits, 50.0), longest)),
    })
}
