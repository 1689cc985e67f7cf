//! CPU time for each query at 10,000 a second against CoreDNS. The programs take turns, so that all meet the same noise.

use anyhow::{Result, ensure};

use super::Scale;
use crate::table::{median, row};
use crate::tools::dnsdrill::probe;
use crate::tools::network::Network;
use crate::tools::{coredns, dnsperf};

pub fn run(network: &Network, scale: Scale) -> Result<()> {
    let seconds = scale.of(4);
    let _server = coredns::start(network)?;
    let ours = |socket| {
        let flags = ["--socket", socket, "--interval", "100us", "--duration", &format!("{seconds}s")];
        let (stream, cpu_seconds) = probe(network, &flags)?;
        micros_per_answer(cpu_seconds, stream.outcomes.ok)
    };
    let (mut theirs, mut fixed, mut fresh) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..3 {
        let load = dnsperf::run(network, seconds, &["-Q", "10000"])?;
        theirs.push(micros_per_answer(load.cpu_seconds, load.answered)?);
        fixed.push(ours("fixed")?);
        fresh.push(ours("fresh")?);
    }

    let theirs = median(theirs);
    for (ports, ours, most) in [("fixed port", median(fixed), 0.6), ("fresh ports", median(fresh), 1.0)] {
        let ratio = ours / theirs;
        let measured = format!("{ratio:.2} of dnsperf's: {ours:.1} and {theirs:.1} µs");
        row(&format!("CPU for a query at 10,000/s, {ports}"), &measured, &format!("at most {most:.1}"), ratio <= most);
    }
    Ok(())
}

fn micros_per_answer(cpu_seconds: f64, answers: f64) -> Result<f64> {
    ensure!(answers > 0.0, "CoreDNS answered no query");
    Ok(1e6 * cpu_seconds / answers)
}
