//! How much of 1,000 queries a second leaves for a server that never answers.

use anyhow::Result;

use super::Scale;
use crate::table::{row, whole};
use crate::tools::dnsdrill::probe;
use crate::tools::network::Network;
use crate::tools::{dnsperf, scripted_server};

pub fn run(network: &Network, scale: Scale) -> Result<()> {
    let seconds = scale.of(10);
    let for_ever = 0..i64::MAX;
    let server = scripted_server::start(network, vec![for_ever])?;
    let (ours, _) = probe(network, &["--interval", "1ms", "--duration", &format!("{seconds}s")])?;
    let theirs = dnsperf::run(network, seconds, &["-Q", "1000"])?;
    server.stop()?;

    let due = f64::from(1000 * seconds);
    let [ours, theirs] = [ours.sent, theirs.sent].map(|sent| 100.0 * sent / due);
    let measured = format!("{ours:.2} % of {}; dnsperf {theirs:.2} %", whole(due));
    row("Queries sent into a black hole at 1,000/s", &measured, "at least 99.9 %", ours >= 99.9);
    Ok(())
}
