//! Sends one stream of queries on a fixed schedule, whether or not earlier ones were answered.

pub mod glibc;
mod ledger;
#[cfg_attr(not(target_os = "linux"), path = "raw_elsewhere.rs")]
mod raw;
mod resolver;
#[cfg(target_os = "linux")]
mod socket;
pub mod wire;

use std::net::SocketAddr;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, mpsc};

use anyhow::{Context, Result};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use self::ledger::Ledger;
use self::wire::Questions;
use crate::model::{Span, StreamSpec};

/// When to stop sending. Queries in flight are still awaited.
#[derive(Default)]
pub struct Control {
    pub duration: Option<Span>,
    pub stop: Arc<AtomicBool>,
}

/// Runs a stream on this thread, and sends its segment to `output` piece by piece.
pub fn run(spec: &StreamSpec, control: Control, output: mpsc::Sender<Vec<u8>>) -> Result<()> {
    // Into a black hole, every query holds a socket for its whole timeout.
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files).ok();

    let server = spec.server.map_or_else(first_name_server, Ok)?;
    let questions = Questions::new(spec)?;
    if spec.client.is_resolver() {
        resolver::run(spec, questions, Ledger::new(spec, server, control, output))
    } else {
        raw::run(spec, server, questions, Ledger::new(spec, server, control, output))
    }
}

fn first_name_server() -> Result<SocketAddr> {
    let (config, _) = hickory_resolver::system_conf::read_system_conf().context("cannot read resolv.conf")?;
    let first = config.name_servers().first().context("resolv.conf names no server")?;
    Ok(SocketAddr::new(first.ip, 53))
}
