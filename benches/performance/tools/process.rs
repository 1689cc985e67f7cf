//! Child processes: measured to their end, or kept running beside a measurement.

use std::fs;
use std::ops::{Deref, DerefMut};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use tempfile::NamedTempFile;

pub struct Timed {
    pub stdout: String,
    pub wall_seconds: f64,
    /// User and system time.
    pub cpu_seconds: f64,
    pub peak_megabytes: f64,
}

/// Runs a command's program and arguments under GNU time. It must end with one of `exit_codes`.
pub fn timed(command: &Command, exit_codes: &[i32]) -> Result<Timed> {
    let file = NamedTempFile::new()?;
    let mut time = Command::new("time");
    time.args(["--quiet", "--format=%U %S %M", "--output"]).arg(file.path());
    time.arg(command.get_program()).args(command.get_args());
    // In a workflow, dnsdrill would add each report to the job's summary.
    time.env("GITHUB_STEP_SUMMARY", "");

    let began = Instant::now();
    let output = time.output().context("cannot start GNU time")?;
    let wall_seconds = began.elapsed().as_secs_f64();
    let is_expected = output.status.code().is_some_and(|code| exit_codes.contains(&code));
    ensure!(is_expected, "{command:?} ended with {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));

    let usage = fs::read_to_string(file.path())?;
    let figures: Vec<f64> = usage.split_whitespace().map_while(|figure| figure.parse().ok()).collect();
    let [user, system, kibibytes] = figures[..] else { bail!("GNU time wrote {usage:?}") };
    let stdout = String::from_utf8(output.stdout)?;
    Ok(Timed { stdout, wall_seconds, cpu_seconds: user + system, peak_megabytes: kibibytes * 1024.0 / 1e6 })
}

/// A process that is killed when this is dropped.
pub struct Background(Child);

impl Background {
    pub fn start(command: &mut Command) -> Result<Self> {
        command.stdin(Stdio::null()).spawn().map(Self).with_context(|| format!("cannot start {command:?}"))
    }

    pub fn ensure_running(&mut self) -> Result<()> {
        match self.try_wait()? {
            Some(status) => bail!("the measured process ended early, with {status}"),
            None => Ok(()),
        }
    }
}

impl Deref for Background {
    type Target = Child;

    fn deref(&self) -> &Child {
        &self.0
    }
}

impl DerefMut for Background {
    fn deref_mut(&mut self) -> &mut Child {
        &mut self.0
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.kill().and_then(|()| self.wait()).ok();
    }
}
