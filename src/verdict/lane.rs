//! Condenses a track into what a timeline draws: single queries around the edges of gaps, and sums of them elsewhere.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::classify::Point;
use super::gaps::Outage;
use super::measure::commonest;
use super::points::Points;
use super::tally::{Counts, percentile};
use super::track::Track;
use crate::history::History;
use crate::model::{Micros, Outcome, Range};

/// What the streams of a run share. These bound the size of a page, however long and however bad the run was.
const SINGLE_QUERIES: usize = 100_000;
const SUMS: usize = 30_000;
const HOLES: usize = 2_000;
/// How many queries are kept on either side of an edge.
const AROUND: u64 = 40;

/// Moments count from the start of the measurement.
#[derive(Clone, Debug, Default)]
pub struct Lane {
    /// Every query is in exactly one, in the order of time.
    pub cells: Vec<Cell>,
    pub off: Vec<Range>,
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
pub fn condense<'a>(history: &History, track: &Track, outages: impl IntoIterator<Item = &'a [Outage]>) -> Lane {
    let run = Range::new(history.start, history.end);
    let share = |total: usize| (total / history.streams.len().max(1)).max(1);

    let mut ranges = track.off.clone();
    for outages in outages {
        let from = ranges.len();
        ranges.extend(outages.iter().map(|outage| outage.failing));
        ranges[from..].sort_by_key(|range| Reverse(range.len()));
    }
    let single = around(&track.points, run, &ranges, share(SINGLE_QUERIES).min(10_000));

    let width = (run.len() / share(SUMS).min(1000) as Micros).max(2 * track.interval).max(1);
    let mut single = single.into_iter().peekable();
    let (mut cells, mut gathered, mut cell_end) = (Vec::new(), Vec::new(), Micros::MIN);
    track.points.within(run).enumerate().for_each(|(index, point)| {
        let is_single = single.next_if_eq(&(index as u64)).is_some();
        if is_single || point.at >= cell_end {
            cells.extend(cell(&gathered, run.start));
            gathered.clear();
            cell_end = if is_single { Micros::MIN } else { point.at + width - (point.at - run.start) % width };
        }
        gathered.push(point);
    });
    cells.extend(cell(&gathered, run.start));

    let within = |range: &Range| {
        let range = range.intersect(run).filter(|range| range.len() > 0)?;
        Some(Range::new(range.start - run.start, range.end - run.start))
    };
    let left_off = Range::new(track.extent.map_or(run.start, |extent| extent.end), run.end);
    let not_yet = Range::new(run.start, track.extent.map_or(run.start, |extent| extent.start));
    let mut unobserved: Vec<Range> = track.unobserved.iter().filter_map(within).collect();
    unobserved.sort_by_key(|hole| Reverse(hole.len()));
    unobserved.truncate(share(HOLES).min(200));
    Lane {
        cells,
        off: [&not_yet].into_iter().chain(&track.off).chain([&left_off]).filter_map(within).collect(),
        unobserved,
    }
}

/// The places, among the run's points, of those near the ends of some ranges, until there are about `most`.
fn around(points: &Points, run: Range, ranges: &[Range], most: usize) -> BTreeSet<u64> {
    let (mut marked, total) = (BTreeSet::new(), points.count(run).total());
    for edge in ranges.iter().flat_map(|range| [range.start, range.end]) {
        if marked.len() >= most {
            break;
        }
        // No point lies before the run.
        let index = points.before(edge).total().min(total);
        marked.extend(index.saturating_sub(AROUND)..(index + AROUND).min(total));
    }
    marked
}

fn cell(points: &[Point], zero: Micros) -> Option<Cell> {
    let sent = Range::new(points.first()?.at - zero, points.last()?.at - zero);
    let mut counts = Counts::default();
    points.iter().for_each(|point| counts.add(point.outcome));
    let mut waits: Vec<u32> =
        points.iter().filter(|point| point.outcome.is_reply()).map(|point| point.latency).collect();
    Some(Cell {
        sent,
        count: points.len(),
        failed: counts.failed() as usize,
        outcome: commonest(&counts.failures()).unwrap_or(Outcome::Ok),
        latency: waits.iter().copied().max().map(|longest| (percentile(&mut waits, 50.0), longest)),
    })
}
