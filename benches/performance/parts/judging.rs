//! `dnsdrill report` on synthetic runs of one million samples and of ten million.

use std::fs;

use anyhow::{Result, ensure};
use dnsdrill::internal::Store;
use serde_json::json;
use tempfile::tempdir;

use crate::synthetic::{Loss, SyntheticRun};
use crate::table::{median, row, whole};
use crate::tools::dnsdrill::{command, streams_of};
use crate::tools::process::timed;

const SHAPES: [(&str, u32, Loss); 3] = [
    ("one stream with an outage of 10 s every minute", 1, Loss::AllEveryMinute),
    ("50 streams that lose half for 10 s every minute", 50, Loss::HalfEveryMinute),
    ("one stream that does the same", 1, Loss::HalfEveryMinute),
];

struct Cost {
    wall_seconds: f64,
    cpu_seconds: f64,
    megabytes: f64,
    gaps: usize,
    bytes_per_sample: f64,
}

pub fn run() -> Result<()> {
    let mut bytes = 0_f64;
    for (shape, streams, loss) in SHAPES {
        let (small, large) = (measure(1_000_000, streams, loss)?, measure(10_000_000, streams, loss)?);
        let Cost { wall_seconds: wall, cpu_seconds: cpu, megabytes, gaps, bytes_per_sample } = large;
        let what = format!("Judging and reporting 10 million samples: {shape}");
        let measured =
            format!("{wall:.1} s ({cpu:.1} s of CPU) and {} MB, with {} gaps", whole(megabytes), whole(gaps as f64));
        row(&what, &measured, "at most 5 s and 200 MB", wall <= 5.0 && megabytes <= 200.0);

        let (time, memory) = (wall / small.wall_seconds, megabytes / small.megabytes);
        let growth = format!("{time:.1} times the time, {memory:.1} times the memory");
        row("… against a tenth of the samples", &growth, "at most 11 and 2", time <= 11.0 && memory <= 2.0);
        bytes = bytes.max(bytes_per_sample);
    }
    row("A sample on disk", &format!("{bytes:.1} bytes"), "at most 8", bytes <= 8.0);
    Ok(())
}

fn measure(samples: u32, streams: u32, loss: Loss) -> Result<Cost> {
    let slo = json!([
        {"id": "gap", "maxGap": "1s"},
        {"id": "disruption", "maxDisruption": "1s"},
        {"id": "availability", "minAvailability": "99.9"},
        {"id": "latency", "maxLatency": {"percentile": "99", "within": "10ms"}},
        {"id": "truth", "noWrongAnswers": true},
    ]);
    let (dir, seconds) = (tempdir()?, samples / streams / 100);
    SyntheticRun { seconds, streams, interval_ms: 10, jitter_micros: 200, loss, busy_journal: false, slo }
        .write(dir.path())?;

    let (mut runs, mut gaps) = (Vec::new(), 0);
    for _ in 0..3 {
        let out = tempdir()?;
        runs.push(timed(command().arg("report").arg(dir.path()).arg("--out").arg(out.path()), &[1])?);
        let judged = streams_of(&fs::read_to_string(out.path().join("result.json"))?)?;
        ensure!(judged.iter().map(|stream| stream.sent).sum::<f64>() >= samples.into(), "not every sample was judged");
        gaps = judged.iter().map(|stream| stream.gaps.len()).sum();
    }
    let bytes: u64 = Store::at(dir.path().to_owned()).checksums()?.values().map(|file| file.length).sum();
    Ok(Cost {
        wall_seconds: median(runs.iter().map(|run| run.wall_seconds)),
        cpu_seconds: median(runs.iter().map(|run| run.cpu_seconds)),
        megabytes: median(runs.iter().map(|run| run.peak_megabytes)),
        gaps,
        bytes_per_sample: bytes as f64 / f64::from(samples),
    })
}
