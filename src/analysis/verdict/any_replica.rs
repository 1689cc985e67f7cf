//! Whether any replica answered. A replica that hangs, stops being ready and is then replaced leaves one outage in
//! three streams, and only the pattern of its probe shows it whole.

use super::coverage::ExpectedStream;
use super::points::Points;
use super::slots::{Slots, State};
use crate::history::{History, Recording, Stream};
use crate::model::{Micros, Range};

/// Tells each pattern when its replicas failed together. One that could add nothing to their streams is dropped.
pub fn complete<E>(
    history: &History,
    streams: &mut Vec<ExpectedStream>,
    load: &mut impl FnMut(&Stream) -> Result<Recording, E>,
) -> Result<(), E> {
    let run = Range::new(history.start, history.end);
    for index in (0..streams.len()).filter(|index| streams[*index].stream.spec.each_replica).collect::<Vec<_>>() {
        let pattern = &streams[index].stream;
        let is_its = |it: &&ExpectedStream| (&it.stream.probe, &it.stream.node) == (&pattern.probe, &pattern.node);
        let replicas = streams.iter().filter(is_its).filter_map(|it| Some((it, it.stream.replica.as_ref()?.ready)));
        if replicas.clone().all(|(_, ready)| ready.start <= run.start && run.end <= ready.end) {
            continue;
        }
        let mut all = Vec::new();
        for (replica, _) in replicas.filter(|(it, _)| it.stream.spec.name == pattern.spec.name) {
            all.extend(states(history, replica, &load(&replica.stream)?));
        }
        let mut failing = together(all);
        if streams[index].without_replica.is_empty() && failing.iter().all(|(_, state)| *state == State::Unknown) {
            failing.clear();
        }
        let outcome = |state| if let State::Bad(outcome) = state { Some(outcome) } else { None };
        streams[index].all_failing = failing.into_iter().map(|(during, state)| (during, outcome(state))).collect();
    }
    streams.retain(|it| !(it.stream.spec.each_replica && it.without_replica.is_empty() && it.all_failing.is_empty()));
    Ok(())
}

/// All of the time in which a replica is judged. The slivers at its edges are like the slots beside them.
fn states(history: &History, replica: &ExpectedStream, samples: &Recording) -> Vec<(Range, State)> {
    let points = Points::new(history, replica, samples);
    let (slots, mut states) = (Slots::new(history, replica, &points, |_| {}), Vec::new());
    for period in &points.periods {
        let (streaks, mut start) = (slots.within(*period), period.start);
        for (index, streak) in streaks.iter().enumerate() {
            let end = streaks.get(index + 1).map_or(period.end, |next| next.start);
            states.push((Range::new(start, end), streak.state));
            start = end;
        }
    }
    states
}

/// The times in which some replica is judged and none is good. They are bad only if none is unknown either.
fn together(mut states: Vec<(Range, State)>) -> Vec<(Range, State)> {
    let mut edges: Vec<Micros> = states.iter().flat_map(|(during, _)| [during.start, during.end]).collect();
    edges.sort_unstable();
    edges.dedup();
    states.sort_by_key(|(during, _)| std::cmp::Reverse(during.start));
    let (mut current, mut failing) = (Vec::new(), Vec::new());
    for (start, end) in edges.iter().zip(edges.iter().skip(1)) {
        current.extend(std::iter::from_fn(|| states.pop_if(|(during, _)| during.start <= *start)));
        current.retain(|(during, _)| during.end > *start);
        let best = current.iter().map(|(_, state)| *state).min_by_key(|state| match state {
            State::Good | State::Outdated => 0,
            State::Unknown => 1,
            State::Bad(_) => 2,
        });
        let best = best.filter(|state| matches!(state, State::Unknown | State::Bad(_)));
        failing.extend(best.map(|state| (Range::new(*start, *end), state)));
    }
    failing
}
