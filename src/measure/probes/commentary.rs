//! Tells whether the server of a local probe answers, while the probe runs.

use anyhow::Result;

use super::health::Health;
use crate::analysis::verdict::classify;
use crate::history::{Clock, Samples, SegmentReader, Stream};
use crate::host::Progress;
use crate::model::now;

pub struct Commentary {
    stream: Stream,
    progress: Progress,
    activity: String,
    reader: SegmentReader,
    samples: Samples,
    health: Health,
}

impl Commentary {
    /// A change in the stream's truth takes place now.
    pub fn new(mut stream: Stream, progress: &Progress) -> Self {
        stream.truth.changes.iter_mut().for_each(|change| (change.begun, change.done) = (now(), now()));
        let (reader, samples, health) = Default::default();
        Self { stream, progress: progress.clone(), activity: progress.activity(), reader, samples, health }
    }

    /// Takes in the next piece of the probe's segment.
    pub fn follow(&mut self, piece: &[u8]) -> Result<()> {
        self.reader.feed(piece, &mut self.samples)?;
        for sample in std::mem::take(&mut self.samples.list) {
            let point = classify(&self.stream, Clock::default(), &self.samples, &sample);
            if let Some(news) = self.health.observe(point, self.stream.spec.interval.micros()) {
                self.progress.note(format!("  it {news}"));
            }
        }
        if self.health.latest.is_some() {
            self.progress.show(format!("{}: it {}", self.activity, self.health.describe()));
        }
        Ok(())
    }
}
