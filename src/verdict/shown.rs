//! What one stream shows, apart from all others.

use std::{panic, thread};

use super::measure::{self, Reading, Window};
use super::track::Track;
use super::{StreamResult, summary};
use crate::diagnosis::Symptom;
use crate::history::{History, Recording, Stream};
use crate::model::{Micros, Range, Slo};

/// A query that left this shortly before the first step may already have met its fault.
const IN_FLIGHT: Micros = 100_000;

pub struct Shown<'a> {
    pub result: StreamResult,
    /// One for each SLO of the run.
    pub readings: Vec<Option<Reading>>,
    pub symptoms: Vec<Symptom<'a>>,
    pub problems: Vec<String>,
}

impl<'a> Shown<'a> {
    /// Each stream gets a thread.
    pub fn by_each<E>(
        history: &History,
        streams: &'a [Stream],
        mut load: impl FnMut(&Stream) -> Result<Recording, E>,
    ) -> Result<Vec<Self>, E> {
        thread::scope(|scope| {
            let start = |stream| load(stream).map(|samples| scope.spawn(move || Self::by(history, stream, &samples)));
            let threads: Vec<_> = streams.iter().map(start).collect::<Result<_, E>>()?;
            Ok(threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|why| panic::resume_unwind(why)))
                .collect())
        })
    }

    fn by(history: &History, stream: &'a Stream, samples: &Recording) -> Self {
        let track = Track::new(history, stream, samples);
        let read = |slo: &Slo| {
            let window = Window::of(slo, history).filter(|_| slo.covers(&stream.probe, &stream.node))?;
            measure::read(&slo.objective, stream, &track, window)
        };
        let readings = history.slo.iter().map(read).collect();
        let symptoms = summary::symptoms(history, stream, samples, &track);
        let result = summary::stream(history, stream, samples, &track);
        let baseline = broken_baseline(history, stream, &track);
        // Only now has every read been made that could fail.
        let trouble = samples.trouble().map(|why| format!("cannot read the samples of {}: {why}", stream.label()));
        Self { result, readings, symptoms, problems: baseline.into_iter().chain(trouble).collect() }
    }
}

/// An outage that began before the first step must not be blamed on it.
fn broken_baseline(history: &History, stream: &Stream, track: &Track) -> Option<String> {
    let before = Range::new(history.start, history.steps.first().filter(|_| stream.baseline)?.start - IN_FLIGHT);
    let failed = track.points.within(before).find(|point| point.outcome.is_failure())?;
    Some(format!("{} got {} before the first step", stream.label(), failed.outcome))
}
