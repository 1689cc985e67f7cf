//! Finds the probes that stopped without a power cut, and says what happened to them.
//!
//! The verdict only bounds a hole by its length. But where the harness owns the nodes, a probe that dies or stalls shows
//! that something has happened which the scenario does not tell of.

use anyhow::Result;

use super::collect::probe_log;
use crate::history::{History, Store, Stream};
use crate::model::{Micros, Range, SECOND};

/// A busy machine makes shorter holes, which are left to the verdict.
const LONGEST_SILENCE: Micros = 3 * SECOND;

/// A sentence for each probe and node. `is_whole` says that the last samples were waited for.
pub fn find(history: &History, store: &Store, is_whole: bool) -> Result<Vec<String>> {
    let mut found: Vec<(&Stream, String)> = Vec::new();
    for stream in &history.streams {
        if found.iter().any(|(known, _)| known.probe == stream.probe && known.node == stream.node) {
            continue;
        }
        let offset = history.clock(&stream.node).offset;
        let starts: Vec<Micros> = store.segment_starts(stream)?.iter().map(|start| start - offset).collect();
        let samples = store.samples(stream)?;
        let sent = samples.all().map(|sample| sample.sent - offset);
        found.extend(of(history, stream, &starts, sent, is_whole).map(|lapse| (stream, lapse)));
    }
    let sentence = |(stream, lapse): (&Stream, String)| {
        let log = std::fs::read_to_string(store.path(probe_log(stream))).unwrap_or_default();
        let said = log.lines().last().map(|line| format!("; it said: {line}")).unwrap_or_default();
        format!("the probe {} on {} {lapse}{said}", stream.probe, stream.node)
    };
    Ok(found.into_iter().map(sentence).collect())
}

/// `starts` holds the moments at which the stream's probe started, and `sent` those of its queries, both in order.
fn of(
    history: &History,
    stream: &Stream,
    starts: &[Micros],
    sent: impl Iterator<Item = Micros>,
    is_whole: bool,
) -> Option<String> {
    let whole = Range::new(history.start, history.end);
    let run = stream.judged.map_or(Some(whole), |judged| judged.intersect(whole))?;
    let has_power = |during: Range| {
        let mut cuts = history.power_cuts.iter().filter(|cut| cut.node == stream.node);
        !cuts.any(|cut| during.intersect(Range::new(cut.off, cut.on.unwrap_or(Micros::MAX))).is_some())
    };
    let seconds = |length: Micros| format!("{:.1} s", length as f64 / SECOND as f64);

    // A replica's stream also starts anew when the replica comes back.
    let mut restarts = starts.windows(2).filter(|_| stream.replica.is_none()).map(|pair| Range::new(pair[0], pair[1]));
    if let Some(life) = restarts.find(|life| run.contains(life.end) && has_power(*life)) {
        return Some(format!("was killed or crashed, and started again at {}", seconds(life.end - history.start)));
    }

    let too_long = LONGEST_SILENCE + stream.spec.interval.micros();
    let lapse = |hole: Range| hole.intersect(run).filter(|within| within.len() > too_long && has_power(hole));
    let mut previous = history.start;
    for at in sent {
        if let Some(hole) = lapse(Range::new(previous, at)) {
            let (length, from) = (seconds(hole.len()), seconds(hole.start - history.start));
            return Some(format!("sent nothing for {length}, from {from} on: it was frozen, or starved of CPU time"));
        }
        previous = at;
    }
    let from = lapse(Range::new(previous, history.end)).filter(|_| is_whole)?.start;
    Some(format!("fell silent at {} for good: it was frozen, or it has died", seconds(from - history.start)))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::history::PowerCut;

    /// In seconds. The run lasts from 10 to 60.
    #[rstest]
    #[case(&[5], &[(5, 61)], None, "")]
    #[case(&[1, 5], &[(5, 20), (22, 61)], None, "")]
    #[case(&[5, 21], &[(5, 20), (21, 61)], None, "was killed or crashed, and started again at 11.0 s")]
    #[case(&[5], &[(5, 20), (24, 61)], None, "sent nothing for 4.0 s, from 10.0 s on")]
    #[case(&[5], &[(5, 50)], None, "fell silent at 40.0 s for good")]
    #[case(&[5, 40], &[(5, 20), (40, 61)], Some((21, Some(30))), "")]
    #[case(&[5], &[(5, 20)], Some((21, None)), "")]
    #[case(&[5, 40, 50], &[(5, 20), (40, 61)], Some((21, Some(30))), "was killed or crashed")]
    #[case(&[5, 40], &[(5, 20), (40, 45)], Some((21, Some(30))), "fell silent at 35.0 s")]
    fn only_a_power_cut_excuses_a_restart_or_a_long_silence(
        #[case] starts: &[Micros],
        #[case] probing: &[(Micros, Micros)],
        #[case] cut: Option<(Micros, Option<Micros>)>,
        #[case] said: &str,
    ) {
        let cut =
            cut.map(|(off, on)| PowerCut { node: "n".to_owned(), off: off * SECOND, on: on.map(|on| on * SECOND) });
        let history =
            History { start: 10 * SECOND, end: 60 * SECOND, power_cuts: Vec::from_iter(cut), ..History::default() };
        let starts: Vec<Micros> = starts.iter().map(|start| start * SECOND).collect();
        let sent = probing.iter().flat_map(|(from, to)| (from * SECOND..=to * SECOND).step_by(10_000));
        let found = of(&history, &Stream::for_tests("n", "name"), &starts, sent, true).unwrap_or_default();
        assert!(found.starts_with(said) && found.is_empty() == said.is_empty(), "{found}");
    }
}
