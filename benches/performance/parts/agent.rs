//! The process of a probe pod: its CPU time beside a loop that only sends, and its memory over an hour's samples.

use std::fs;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use dnsdrill::internal::{Samples, SegmentReader};
use serde_json::json;
use tempfile::tempdir;

use super::Scale;
use crate::table::{median, row, whole};
use crate::tools::network::{NAME, Network};
use crate::tools::process::Background;
use crate::tools::{bare_sender, coredns, dnsdrill::binary, procfs};

const SAMPLES_IN_AN_HOUR: u32 = 360_000;

pub fn run(network: &Network, scale: Scale) -> Result<()> {
    let _server = coredns::start(network)?;
    cpu(network, Duration::from_millis(scale.of(6000).into()))?;
    memory(network, scale.of(SAMPLES_IN_AN_HOUR))
}

fn start_agent(network: &Network, interval: &str, dir: &Path) -> Result<Background> {
    let streams = json!([{
        "key": "key",
        "server": network.server,
        "name": NAME,
        "type": "A",
        "unique": false,
        "client": "udp",
        "interval": interval,
        "timeout": "1s",
    }]);
    Background::start(network.client_core.command(binary()).args(["agent", "record"]).arg(dir).arg(streams.to_string()))
}

fn cpu(network: &Network, length: Duration) -> Result<()> {
    let (mut ours, mut least) = (Vec::new(), Vec::new());
    for _ in 0..3 {
        let dir = tempdir()?;
        let mut agent = start_agent(network, "10ms", dir.path())?;
        ours.push(percent_of_a_core(length, || procfs::process_cpu(agent.id()))?);
        agent.ensure_running()?;
        drop(agent);

        let sender = bare_sender::start(network)?;
        least.push(percent_of_a_core(length, || sender.cpu())?);
        sender.stop()?;
    }

    let (ours, least) = (median(ours), median(least));
    let measured = format!("{:.2} times a loop that only sends: {ours:.2} and {least:.2} % of a core", ours / least);
    row("CPU of an agent with the default probe", &measured, "at most 1.5", ours <= 1.5 * least);
    Ok(())
}

/// Leaves out the time of starting up.
fn percent_of_a_core(length: Duration, cpu: impl Fn() -> Result<Duration>) -> Result<f64> {
    sleep(Duration::from_millis(500));
    let (before, began) = (cpu()?, Instant::now());
    sleep(length);
    Ok(100.0 * cpu()?.saturating_sub(before).div_duration_f64(began.elapsed()))
}

/// The samples are taken a hundred times as fast as by default.
fn memory(network: &Network, samples: u32) -> Result<()> {
    let dir = tempdir()?;
    let mut agent = start_agent(network, "100us", dir.path())?;
    let mut peak_after = |samples: u32| {
        for _ in 0..120 {
            agent.ensure_running()?;
            if recorded(dir.path())? >= samples as usize {
                return procfs::peak_megabytes(agent.id());
            }
            sleep(Duration::from_secs(1));
        }
        bail!("the agent did not record {samples} samples in two minutes")
    };
    let (early, late) = (peak_after(samples / 10)?, peak_after(samples)?);

    let [tenth, all] = [samples / 10, samples].map(|count| whole(count.into()));
    let measured = format!("{early:.1} MB after {tenth} samples, {late:.1} MB after {all}");
    row("Its memory", &measured, "at most 20 MB, and flat (within 5 %)", late <= 20.0 && late <= 1.05 * early);
    Ok(())
}

fn recorded(dir: &Path) -> Result<usize> {
    let mut samples = Samples::default();
    for segment in fs::read_dir(dir)? {
        SegmentReader::default().feed(&fs::read(segment?.path())?, &mut samples)?;
    }
    Ok(samples.list.len())
}
