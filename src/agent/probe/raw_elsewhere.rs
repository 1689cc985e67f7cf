//! Takes the place of `raw` on other systems than Linux.

use std::net::SocketAddr;

use anyhow::{Result, bail};

use super::ledger::Ledger;
use super::wire::Questions;
use crate::model::StreamSpec;

pub fn run(_: &StreamSpec, _: SocketAddr, _: Questions, _: Ledger<()>) -> Result<()> {
    bail!("this probe needs Linux's timers and its queue of ICMP errors\n  help: use --resolver, or run it on Linux")
}
