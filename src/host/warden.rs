//! Ends this process's children and removes its temporary files, even if it is killed.
//!
//! Children have process groups of their own, so no signal to dnsdrill reaches them. Left alone, a `kind` would go on
//! creating what `clean` has just removed. The warden is a shell, so that killing every dnsdrill by name spares it.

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

const SCRIPT: &str = include_str!("../../harness/host/warden.sh");

static WARDEN: Mutex<Option<Warden>> = Mutex::new(None);

struct Warden {
    shell: Child,
    groups: BTreeSet<u32>,
    scratch: PathBuf,
    has_scratch: bool,
}

impl Warden {
    fn start() -> Result<Self> {
        let scratch = std::path::absolute(std::env::temp_dir())?.join(format!("dnsdrill-{:016x}", fastrand::u64(..)));
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT, "warden"]).arg(&scratch).process_group(0);
        let shell = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        Ok(Self { shell: shell.context("cannot start /bin/sh")?, groups: BTreeSet::new(), scratch, has_scratch: false })
    }

    fn tell(&mut self) {
        let line: String = self.groups.iter().map(|group| format!("{group} ")).chain(["\n".to_owned()]).collect();
        self.shell.stdin.as_mut().map(|input| input.write_all(line.as_bytes()));
    }
}

fn with_warden<T>(work: impl FnOnce(&mut Warden) -> Result<T>) -> Result<T> {
    match &mut *WARDEN.lock().expect("no holder panics") {
        Some(warden) => work(warden),
        vacant => work(vacant.insert(Warden::start()?)),
    }
}

/// A process group that is killed if this process ends while the value lives.
pub(super) struct Ward(pub u32);

/// Starts a process that leads a group.
pub(super) fn spawn(command: &mut tokio::process::Command) -> Result<(tokio::process::Child, Ward)> {
    with_warden(|warden| {
        let child = command.spawn()?;
        let group = child.id().context("it has no process")?;
        warden.groups.insert(group);
        warden.tell();
        Ok((child, Ward(group)))
    })
}

impl Drop for Ward {
    fn drop(&mut self) {
        if let Some(warden) = &mut *WARDEN.lock().expect("no holder panics") {
            warden.groups.remove(&self.0);
            warden.tell();
        }
    }
}

/// A temporary folder that only the user can read.
pub fn scratch_dir() -> Result<TempDir> {
    with_warden(|warden| {
        let cannot = || format!("cannot create a folder in {}", std::env::temp_dir().display());
        if !warden.has_scratch {
            std::fs::DirBuilder::new().mode(0o700).create(&warden.scratch).with_context(cannot)?;
            warden.has_scratch = true;
        }
        tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(&warden.scratch)
            .with_context(cannot)
    })
}

/// Has the warden do its work now, so that nothing outlasts a command that ends by itself.
pub fn dismiss_warden() {
    let warden = WARDEN.lock().expect("no holder panics").take();
    // Waiting closes its input.
    warden.map(|mut warden| warden.shell.wait());
}
