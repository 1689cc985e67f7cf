use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};
use nix::sys::signal::Signal;
use procfs_core::FromRead;
use procfs_core::process::Status;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// Turns the first signal into a cancellation. Later ones change nothing: cleaning up has deadlines of its own.
#[derive(Clone, Default)]
pub struct Interrupt {
    token: CancellationToken,
    signal: Arc<OnceLock<Signal>>,
}

impl Interrupt {
    pub fn listen() -> Result<Self> {
        // With a handler, a write beyond `ulimit -f` fails as on a full disk, instead of ending the process.
        drop(signal(SignalKind::from_raw(Signal::SIGXFSZ as i32))?);
        let interrupt = Self::default();
        for number in [Signal::SIGINT, Signal::SIGTERM].into_iter().chain(handles_hangup().then_some(Signal::SIGHUP)) {
            let (mut arrivals, interrupt) = (signal(SignalKind::from_raw(number as i32))?, interrupt.clone());
            tokio::spawn(async move {
                arrivals.recv().await;
                interrupt.raise(number);
            });
        }
        Ok(interrupt)
    }

    /// For a command that has nothing to clean up.
    pub fn end_at_second_ctrl_c(&self) {
        let interrupt = self.clone();
        tokio::spawn(async move {
            interrupt.arrived().await;
            if tokio::signal::ctrl_c().await.is_ok() {
                std::process::exit(128 + Signal::SIGINT as i32);
            }
        });
    }

    pub fn raise(&self, signal: Signal) {
        self.signal.get_or_init(|| signal);
        self.token.cancel();
    }

    pub fn signal(&self) -> Option<Signal> {
        self.signal.get().copied()
    }

    pub async fn arrived(&self) {
        self.token.cancelled().await;
    }

    /// Drops the work at the first signal.
    pub async fn or_cancel<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            () = self.arrived() => bail!("interrupted"),
            result = work => result,
        }
    }
}

/// `nohup` has its command ignore a hang-up, and a handler would undo that.
fn handles_hangup() -> bool {
    let ignored = Status::from_file("/proc/self/status").map_or(0, |status| status.sigign);
    ignored & 1 << (Signal::SIGHUP as u32 - 1) == 0
}
