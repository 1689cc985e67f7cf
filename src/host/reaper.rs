//! Ends this process's children and removes its temporary files, even if it is killed.
//!
//! Children have process groups of their own, so no signal to dnsdrill reaches them. Left alone, a `kind` would go on
//! creating what `clean` has just removed. The reaper is a shell, so that killing every dnsdrill by name spares it.

use std::collections::BTreeSet;
use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::model::random;

const SCRIPT: &str = include_str!("../../harness/host/reaper.sh");

static REAPER: Mutex<Option<Reaper>> = Mutex::new(None);

struct Reaper {
    shell: Child,
    groups: BTreeSet<u32>,
    scratch: PathBuf,
    has_scratch: bool,
}

impl Reaper {
    fn start() -> Result<Self> {
        let scratch = std::path::absolute(std::env::temp_dir())?.join(format!("dnsdrill-{:016x}", random().u64(..)));
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT, "reaper"]).arg(&scratch).process_group(0);
        let shell = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        Ok(Self { shell: shell.context("cannot start /bin/sh")?, groups: BTreeSet::new(), scratch, has_scratch: false })
    }

    fn tell(&mut self) {
        let line: String = self.groups.iter().map(|group| format!("{group} ")).chain(["\n".to_owned()]).collect();
        self.shell.stdin.as_mut().map(|input| input.write_all(line.as_bytes()));
    }
}

fn with_reaper<T>(work: impl FnOnce(&mut Reaper) -> Result<T>) -> Result<T> {
    match &mut *REAPER.lock().expect("no holder panics") {
        Some(reaper) => work(reaper),
        vacant => work(vacant.insert(Reaper::start()?)),
    }
}

/// A process group that is killed if this process ends while the value lives.
pub(super) struct ProcessGroupGuard(pub u32);

/// Starts a process that leads a group.
pub(super) fn spawn(command: &mut tokio::process::Command) -> Result<(tokio::process::Child, ProcessGroupGuard)> {
    with_reaper(|reaper| {
        let child = command.spawn()?;
        let group = child.id().context("it has no process")?;
        reaper.groups.insert(group);
        reaper.tell();
        Ok((child, ProcessGroupGuard(group)))
    })
}

impl Drop for ProcessGroupGuard {
    fn drop(&mut self) {
        if let Some(reaper) = &mut *REAPER.lock().expect("no holder panics") {
            reaper.groups.remove(&self.0);
            reaper.tell();
        }
    }
}

/// A temporary folder that only the user can read.
pub fn scratch_dir() -> Result<TempDir> {
    with_reaper(|reaper| {
        let cannot = || format!("cannot create a folder in {}", std::env::temp_dir().display());
        if !reaper.has_scratch {
            std::fs::DirBuilder::new().mode(0o700).create(&reaper.scratch).with_context(cannot)?;
            reaper.has_scratch = true;
        }
        tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(&reaper.scratch)
            .with_context(cannot)
    })
}

/// Has the reaper do its work now, so that nothing outlasts a command that ends by itself.
pub fn dismiss_reaper() {
    let reaper = REAPER.lock().expect("no holder panics").take();
    // Waiting closes its input.
    reaper.map(|mut reaper| reaper.shell.wait());
}
