//! The most answers a second that each program gets out of CoreDNS.

use anyhow::{Result, ensure};

use super::Scale;
use crate::table::{median, row, whole};
use crate::tools::dnsdrill::probe;
use crate::tools::network::Network;
use crate::tools::{coredns, dnsperf};

const SHORTEST_INTERVAL_MICROS: u64 = 10;

pub fn run(network: &Network, scale: Scale) -> Result<()> {
    let seconds = scale.of(3);
    let duration = format!("{seconds}s");
    let _server = coredns::start(network)?;
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..5 {
        let rate = dnsperf::run(network, seconds, &[])?.rate;
        ensure!(rate > 0.0, "CoreDNS answered no query");
        theirs.push(rate);
        // dnsperf sends as fast as it is answered. A probe keeps its schedule, so it gets one that CoreDNS cannot keep.
        let interval = format!("{}us", SHORTEST_INTERVAL_MICROS.max((1e6 / (1.2 * rate)) as u64));
        let flags = ["--socket", "fixed", "--interval", &interval, "--timeout", "200ms", "--duration", &duration];
        let (stream, _) = probe(network, &flags)?;
        ours.push(stream.outcomes.ok / f64::from(seconds));
    }

    let (ours, theirs) = (median(ours), median(theirs));
    let measured = format!("{:.2} of dnsperf's: {} and {}/s", ours / theirs, whole(ours), whole(theirs));
    row("Highest rate answered, fixed port", &measured, "at least 0.9", ours >= 0.9 * theirs);
    Ok(())
}
