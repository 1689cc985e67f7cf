//! Says which probes stopped without an excuse. The verdict needs none of this: it bounds every hole by its length.

use super::slots::{Source, State, Streak};
use super::track::Track;
use crate::history::History;
use crate::model::{Micros, Range, SECOND};

/// A busy machine makes shorter holes.
const NOTABLE: Micros = 3 * SECOND;

/// A sentence that is the same for all streams of a probe's pod.
pub fn note(history: &History, track: &Track<'_>) -> Option<String> {
    let (stream, whole) = (track.stream, Range::new(history.start, history.end));
    let who = format!("The probe {} on {}", stream.probe, stream.node);
    let seconds = |length: Micros| format!("{:.1} s", length as f64 / SECOND as f64);
    if stream.spec.each_replica || track.slots.streaks.is_empty() {
        return None;
    }
    if track.points.samples.last_sent().is_none() {
        let help =
            if history.every_node.is_some() { " To watch without that node, name it with --exclude-node." } else { "" };
        return Some(format!("{who} never sent a query.{help}"));
    }

    let offset = history.clock(&stream.node).offset;
    let lives =
        track.points.samples.summary().starts.windows(2).map(|pair| Range::new(pair[0] - offset, pair[1] - offset));
    // A replica's stream also starts anew when the replica comes back.
    let mut restarts = lives.filter(|life| whole.contains(life.end) && stream.replica.is_none());
    if let Some(life) = restarts.find(|life| track.expected.excuses.iter().all(|it| !it.during.overlaps(*life))) {
        return Some(format!(
            "{who} was killed or crashed, and started again at {}.",
            seconds(life.end - history.start)
        ));
    }

    let is_unsent = |streak: &Streak| (streak.state, streak.source) == (State::Unknown, Source::Unsent);
    let holes = track.slots.streaks.chunk_by(|a, b| a.end == b.start && is_unsent(a) == is_unsent(b));
    let mut holes =
        holes.filter(|hole| is_unsent(&hole[0])).map(|hole| Range::new(hole[0].start, hole[hole.len() - 1].end));
    let hole = holes.find(|hole| hole.len() > NOTABLE + track.slots.interval)?;
    let from = seconds(hole.start - history.start);
    Some(if hole.end >= history.end {
        format!("{who} fell silent at {from} for good: it was frozen, or it has died.")
    } else {
        format!(
            "{who} sent nothing for {}, from {from} on: it was frozen, or starved of CPU time.",
            seconds(hole.len())
        )
    })
}
