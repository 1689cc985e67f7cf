//! The binary that is measured, and what the parts read of its results.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::network::{ADDRESS, NAME, Network};
use super::process::timed;

#[derive(Deserialize)]
pub struct Stream {
    pub sent: f64,
    pub outcomes: Outcomes,
    pub gaps: Vec<Gap>,
}

#[derive(Deserialize)]
pub struct Outcomes {
    #[serde(default)]
    pub ok: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Gap {
    pub start_ms: f64,
    pub length_ms: f64,
    pub at_least_ms: f64,
    pub at_most_ms: Option<f64>,
}

pub fn binary() -> OsString {
    env::var_os("DNSDRILL").filter(|named| !named.is_empty()).unwrap_or_else(|| env!("CARGO_BIN_EXE_dnsdrill").into())
}

pub fn command() -> Command {
    Command::new(binary())
}

/// The stream of one `dnsdrill probe`, whatever its verdict, and the CPU seconds of sending, recording and judging it.
pub fn probe(network: &Network, flags: &[&str]) -> Result<(Stream, f64)> {
    let mut command = network.client_core.command(binary());
    command.args(["probe", "--format", "json", "--server", &network.server.to_string()]);
    command.args(["--name", NAME, "--expect", &ADDRESS.to_string()]).args(flags);
    let ran = timed(&command, &[0, 1, 3])?;
    Ok((streams_of(&ran.stdout)?.pop().context("the probe's result has no stream")?, ran.cpu_seconds))
}

/// Those of a result with one run.
pub fn streams_of(result: &str) -> Result<Vec<Stream>> {
    #[derive(Deserialize)]
    struct Report {
        runs: [Run; 1],
    }
    #[derive(Deserialize)]
    struct Run {
        streams: Vec<Stream>,
    }
    let Report { runs: [run] } = serde_json::from_str(result).context("cannot read dnsdrill's result")?;
    Ok(run.streams)
}
