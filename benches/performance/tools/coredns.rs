//! A CoreDNS that answers from its `hosts` plugin.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use super::network::{ADDRESS, NAME, Network};
use super::process::Background;

/// Returns once it listens.
pub fn start(network: &Network) -> Result<Background> {
    let (ip, port, corefile) = (network.server.ip(), network.server.port(), NamedTempFile::new()?);
    fs::write(&corefile, format!(include_str!("Corefile.in"), ip = ip, port = port, address = ADDRESS, name = NAME))?;
    let mut command = network.server_core.command("coredns");
    let mut server = Background::start(command.arg("-conf").arg(corefile.path()).stdout(Stdio::piped()))?;
    // It prints its zones when it listens.
    let stdout = server.stdout.as_mut().context("CoreDNS has no standard output")?;
    ensure!(BufReader::new(stdout).read_line(&mut String::new())? > 0, "CoreDNS did not start");
    Ok(server)
}
