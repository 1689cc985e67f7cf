//! Scripted outages of 5 ms to 2 s, against the gaps that a probe reports at an interval of 1 ms.

use std::ops::Range;

use anyhow::Result;

use super::Scale;
use crate::synthetic::scramble;
use crate::table::{median, row};
use crate::tools::dnsdrill::{Gap, probe};
use crate::tools::network::Network;
use crate::tools::scripted_server;

/// Before the first outage and after the last, in microseconds.
const MARGIN: i64 = 200_000;

pub fn run(network: &Network, scale: Scale) -> Result<()> {
    let outages = script(scale.of(200));
    let duration = format!("{}us", outages.last().map_or(0, |last| last.end) + MARGIN);
    let server = scripted_server::start(network, outages.clone())?;
    let (stream, _) = probe(network, &["--interval", "1ms", "--duration", &duration])?;
    server.stop()?;

    let found: Vec<Comparison> = outages.iter().map(|outage| compare(outage, &stream.gaps)).collect();
    let (within, count) = (found.iter().filter(|one| one.is_within_bounds).count(), outages.len());
    let what = "Outages whose true length lies within the reported bounds";
    row(what, &format!("{within} of {count}"), "at least 99 %", 100 * within >= 99 * count);
    let error = median(found.iter().map(|one| one.error_ms));
    row("Median error of their reported length", &format!("{error:.2} ms"), "at most the interval, 1 ms", error <= 1.0);
    Ok(())
}

/// In microseconds. The lengths are evenly spread on a logarithmic scale, and each outage begins anywhere in an interval.
fn script(count: u32) -> Vec<Range<i64>> {
    let mut end = MARGIN;
    let outage = |index| {
        let start = end + 50_000 + i64::from(scramble(index + 1, 1000));
        end = start + (5000.0 * 400_f64.powf(f64::from(index) / f64::from(count - 1))).round() as i64;
        start..end
    };
    (0..count).map(outage).collect()
}

struct Comparison {
    is_within_bounds: bool,
    error_ms: f64,
}

/// An outage that shows as no gap, or as several, counts as outside the bounds, and as wrong by its whole length.
fn compare(outage: &Range<i64>, gaps: &[Gap]) -> Comparison {
    let [start, end, length] = [outage.start, outage.end, outage.end - outage.start].map(|micros| micros as f64 / 1e3);
    let near: Vec<&Gap> = gaps.iter().filter(|gap| gap.start_ms > start - 25.0 && gap.start_ms < end + 25.0).collect();
    match near[..] {
        [gap] => Comparison {
            is_within_bounds: gap.at_least_ms <= length && gap.at_most_ms.is_some_and(|most| length <= most),
            error_ms: (gap.length_ms - length).abs(),
        },
        _ => Comparison { is_within_bounds: false, error_ms: length },
    }
}
