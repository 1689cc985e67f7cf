//! The load generator that the probe is compared with.

use std::fs;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::network::{NAME, Network};
use super::process::timed;

pub struct Load {
    pub sent: f64,
    pub answered: f64,
    /// Answers a second.
    pub rate: f64,
    pub cpu_seconds: f64,
}

pub fn run(network: &Network, seconds: u32, flags: &[&str]) -> Result<Load> {
    let queries = NamedTempFile::new()?;
    fs::write(&queries, format!("{NAME} A\n"))?;
    let mut command = network.client_core.command("dnsperf");
    command.args(["-s", &network.server.ip().to_string(), "-p", &network.server.port().to_string()]);
    command.arg("-d").arg(queries.path()).args(["-l", &seconds.to_string()]).args(flags);
    let ran = timed(&command, &[0])?;

    let figure = |label: &str| {
        let found = ran.stdout.split_once(label).and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
        found.with_context(|| format!("dnsperf printed no figure after {label:?}"))
    };
    Ok(Load {
        sent: figure("Queries sent:")?,
        answered: figure("Queries completed:")?,
        rate: figure("Queries per second:")?,
        cpu_seconds: ran.cpu_seconds,
    })
}
