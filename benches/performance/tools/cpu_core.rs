//! Runs a program or a thread on one CPU core.

use std::ffi::OsStr;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::{Pid, gettid};

use super::procfs;

#[derive(Clone, Copy)]
pub struct Core(usize);

impl Core {
    /// Of those that this process may use.
    pub fn first_and_last() -> Result<(Self, Self)> {
        let set = sched_getaffinity(gettid())?;
        let mut allowed = (0..CpuSet::count()).filter(|core| set.is_set(*core) == Ok(true));
        let first = allowed.next().context("this process may use no core")?;
        Ok((Self(first), Self(allowed.next_back().unwrap_or(first))))
    }

    pub fn command(self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("taskset");
        command.args(["--cpu-list", &self.0.to_string()]).arg(program);
        command
    }

    /// Calls `turn` again and again in a new thread, until it fails or is stopped.
    pub fn repeat(self, mut turn: impl FnMut() -> Result<()> + Send + 'static) -> Result<Loop> {
        let mut set = CpuSet::new();
        set.set(self.0)?;
        let (is_stopped, (tell, told)) = (Arc::new(AtomicBool::new(false)), mpsc::channel());
        let stop = is_stopped.clone();
        let thread = thread::spawn(move || {
            tell.send(sched_setaffinity(gettid(), &set).map(|()| gettid()))?;
            while !is_stopped.load(Ordering::Relaxed) {
                turn()?;
            }
            Ok(())
        });
        Ok(Loop { id: told.recv()?.context("cannot pin a thread to its core")?, stop, thread })
    }
}

pub struct Loop {
    id: Pid,
    stop: Arc<AtomicBool>,
    thread: JoinHandle<Result<()>>,
}

impl Loop {
    pub fn cpu(&self) -> Result<Duration> {
        procfs::thread_cpu(format!("/proc/self/task/{}", self.id).as_ref())
    }

    /// Fails if a turn has failed.
    pub fn stop(self) -> Result<()> {
        self.stop.store(true, Ordering::Relaxed);
        self.thread.join().map_err(|_| anyhow!("a thread has panicked"))?
    }
}
