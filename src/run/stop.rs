use std::cell::OnceCell;

use anyhow::{Result, anyhow};
use tokio_util::sync::CancellationToken;

use crate::host::Interrupt;
use crate::measure::Recorder;

/// A reason to take no further step: a signal, or a disk that takes no checkpoint.
pub struct Stop<'a> {
    pub interrupt: &'a Interrupt,
    disk_failed: CancellationToken,
    disk_error: OnceCell<String>,
}

impl<'a> Stop<'a> {
    pub fn new(interrupt: &'a Interrupt) -> Self {
        Self { interrupt, disk_failed: CancellationToken::new(), disk_error: OnceCell::new() }
    }

    /// To be run beside the work.
    pub async fn keep_checkpointing<Never>(&self, recorder: &Recorder) -> Never {
        let error = recorder.keep_checkpointing().await;
        self.disk_error.get_or_init(|| format!("{error:#}"));
        self.disk_failed.cancel();
        std::future::pending().await
    }

    pub async fn arrived(&self) -> anyhow::Error {
        tokio::select! {
            biased;
            () = self.interrupt.arrived() => anyhow!("interrupted"),
            reason = self.disk_fails() => reason,
        }
    }

    pub async fn disk_fails(&self) -> anyhow::Error {
        self.disk_failed.cancelled().await;
        anyhow!(self.disk_error.get().cloned().unwrap_or_default())
    }

    /// Also tells of a failure that came when there was nothing left to stop.
    pub fn checkpoints_were_written(&self) -> Result<()> {
        self.disk_error.get().map_or(Ok(()), |error| Err(anyhow!(error.clone())))
    }

    /// Drops the work as soon as there is a reason, or does not begin it.
    pub async fn or_cancel<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            reason = self.arrived() => Err(reason),
            result = work => result,
        }
    }
}
