//! One stream from this very process, for a fixed time.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use anyhow::Result;
use async_trait::async_trait;
use bytes::Bytes;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio_util::sync::CancellationToken;

use super::commentary::Commentary;
use super::prober::Prober;
use crate::agent::probe::{self, Control};
use crate::history::{History, Recording, Source, Stream};
use crate::measure::recorder::Recorder;
use crate::model::{Deadline, Objective, SECOND, Slo, Span, now};

pub struct LocalProbe {
    stream: Stream,
    duration: Span,
    recorder: Recorder,
    stop: Arc<AtomicBool>,
    ended: CancellationToken,
    failed: CancellationToken,
    thread: RefCell<Option<JoinHandle<Result<()>>>>,
    /// Gathers its segment.
    output: RefCell<Option<JoinHandle<Result<Vec<u8>>>>>,
}

impl LocalProbe {
    /// A change in the stream's truth takes place as the probe starts.
    pub fn new(stream: Stream, duration: Span, recorder: &Recorder) -> Self {
        let (recorder, ended) = (recorder.clone(), CancellationToken::new());
        Self {
            stream,
            duration,
            recorder,
            stop: Arc::default(),
            ended,
            failed: CancellationToken::new(),
            thread: RefCell::default(),
            output: RefCell::default(),
        }
    }

    async fn join(&self) -> Result<()> {
        let Some(thread) = self.thread.take() else { return Ok(()) };
        thread.await?
    }
}

#[async_trait(?Send)]
impl Prober for LocalProbe {
    async fn start(&self) -> Result<()> {
        let (spec, ended, failed) = (self.stream.spec.clone(), self.ended.clone().drop_guard(), self.failed.clone());
        let control = Control { duration: Some(self.duration), stop: self.stop.clone() };
        let (output, chunks) = mpsc::channel();
        self.thread.replace(Some(spawn_blocking(move || {
            let _ended = ended;
            probe::run(&spec, &[], control, output).inspect_err(|_| failed.cancel())
        })));
        let (first, rest) = spawn_blocking(move || (chunks.recv(), chunks)).await?;
        // A probe that cannot start has sent nothing, and its thread knows why.
        let Ok(first) = first else { return self.join().await };
        let mut commentary = Commentary::new(self.stream.clone(), &self.recorder.progress);
        self.output.replace(Some(spawn_blocking(move || {
            let mut segment = Vec::new();
            for piece in [first].into_iter().chain(rest) {
                commentary.follow(&piece)?;
                segment.extend(piece);
            }
            Ok(segment)
        })));
        self.recorder.amend(|history| (history.start, history.streams) = (now(), vec![self.stream.clone()]));
        Ok(())
    }

    async fn breaks_down(&self) {
        self.failed.cancelled().await;
        // `start` tells of a failure that comes before the first sample.
        if self.output.borrow().is_none() {
            std::future::pending().await
        }
    }

    async fn await_last_samples(&self, in_a_hurry: bool) {
        self.stop.fetch_or(in_a_hurry, Ordering::Relaxed);
        self.ended.cancelled().await;
    }

    async fn collect(&self) -> Result<()> {
        self.stop.store(true, Ordering::Relaxed);
        self.join().await?;
        let Some(output) = self.output.take() else { return Ok(()) };
        let (segment, mut samples) = (Bytes::from(output.await??), Recording::default());
        samples.add(Source::Memory(segment.clone()), 0)?;
        self.recorder.keep_segment(segment);
        self.recorder.amend(|history| fit_to_slots(history, &samples));
        Ok(())
    }
}

/// The probe keeps its own time, so the run and its step last from its first slot to its last.
fn fit_to_slots(history: &mut History, samples: &Recording) {
    let stream = &mut history.streams[0];
    let (start, interval) = (samples.summary().starts.first().copied().unwrap_or_default(), stream.spec.interval);
    // Slots that were missed after the last sample belong to the run too: nothing shows that all was well in them.
    let last = samples.last_sent().unwrap_or(start);
    (history.start, history.end) = (start, last + samples.missed(|at| at >= last) as i64 * interval.micros());
    history.steps.iter_mut().for_each(|step| (step.start, step.end) = (start, history.end));

    // The new answer must come before the run ends, whenever that was.
    let after = history.steps.first().and_then(|step| step.id.clone());
    if let Some((change, after)) = stream.truth.changes.first_mut().zip(after) {
        (change.begun, change.done) = (start, start);
        let within = Span::secs(((history.end - start + interval.micros()) / SECOND) as u64 + 1);
        history.slo.push(Slo::new(Objective::MaxPropagation(Deadline { after, within })));
    }
}
