//! A command of the user's that must never be killed, and must get each signal exactly once.

use std::ffi::OsString;
use std::fs::File;

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{Pid, getpgrp, tcgetpgrp};
use tokio::signal::unix::{SignalKind, signal};

/// Runs it with its output on our standard error, and returns its exit status.
///
/// On a terminal it stays in our process group, so that it can prompt, and Ctrl-C reaches it by itself. Elsewhere it
/// gets a group of its own, since a signal to our group would reach it directly and then again from us.
pub async fn run(program: &OsString, arguments: &[OsString]) -> Result<u8> {
    let (mut interrupts, mut terminations) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let on_terminal = is_in_foreground();
    let mut command = tokio::process::Command::new(program);
    if !on_terminal {
        command.process_group(0);
    }
    let spawned = command.args(arguments).stdout(std::io::stderr()).spawn();
    let mut child = spawned.with_context(|| format!("cannot run {}", program.display()))?;
    let id = Pid::from_raw(child.id().context("the command has no process")? as i32);
    loop {
        let arrived = tokio::select! {
            status = child.wait() => return Ok(super::exit_code(status?)),
            _ = interrupts.recv(), if !on_terminal => Signal::SIGINT,
            _ = terminations.recv() => Signal::SIGTERM,
        };
        if on_terminal { kill(id, arrived) } else { killpg(id, arrived) }.ok();
    }
}

fn is_in_foreground() -> bool {
    File::open("/dev/tty").is_ok_and(|terminal| tcgetpgrp(terminal) == Ok(getpgrp()))
}
