//! Stored runs that no cluster made, for lengths and gaps that no test can wait for.

use std::path::Path;

use anyhow::{Result, ensure};
use dnsdrill::internal::{Answer, History, Reply, SegmentWriter, Store, segment_name};
use serde::Deserialize;
use serde_json::{Value, from_value, json};

/// In microseconds, as all moments of a history are.
const START: i64 = 1_700_000_000_000_000;
const SECOND: i64 = 1_000_000;
const KEY: &str = "key";

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct SyntheticRun {
    pub seconds: u32,
    /// Each is on a node of its own.
    pub streams: u32,
    pub interval_ms: u32,
    /// A query leaves up to this much after its slot.
    pub jitter_micros: u32,
    pub loss: Loss,
    /// The journal has an event and a line of a log in every second.
    pub busy_journal: bool,
    /// As in a scenario file, each with an `id`.
    pub slo: Value,
}

/// Which queries time out.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Loss {
    None,
    /// Without the query at `to_ms`.
    Between {
        from_ms: u32,
        to_ms: u32,
    },
    /// All, for 10 s in every minute.
    AllEveryMinute,
    /// A random half, for 10 s in every minute.
    HalfEveryMinute,
}

impl Loss {
    fn hits(self, at_ms: u32, stream: u32) -> bool {
        let is_bad_time = (20_000..30_000).contains(&(at_ms % 60_000));
        match self {
            Loss::None => false,
            Loss::Between { from_ms, to_ms } => (from_ms..to_ms).contains(&at_ms),
            Loss::AllEveryMinute => is_bad_time,
            Loss::HalfEveryMinute => is_bad_time && scramble(at_ms + stream, 2) == 0,
        }
    }
}

impl Default for SyntheticRun {
    fn default() -> Self {
        let slo = json!([{"id": "no-outage", "maxGap": "1s"}]);
        Self { seconds: 60, streams: 1, interval_ms: 10, jitter_micros: 0, loss: Loss::None, busy_journal: false, slo }
    }
}

impl SyntheticRun {
    pub fn write(&self, dir: &Path) -> Result<()> {
        ensure!(self.seconds <= 30 * 86_400, "a run may last 30 days at most");
        ensure!(self.jitter_micros / 1000 < self.interval_ms, "the interval must be longer than the jitter");
        let store = Store::at(dir.to_owned());
        let mut history = self.history()?;
        for stream in 0..self.streams {
            let file = Path::new("samples").join(node(stream)).join(segment_name(KEY, START));
            store.write(file, &self.segment(stream))?;
        }
        history.sample_files = Some(store.checksums()?);
        store.save(&history)
    }

    fn segment(&self, stream: u32) -> Vec<u8> {
        let mut writer = SegmentWriter::new(([10, 96, 0, 10], 53).into(), START);
        for index in 0..=self.seconds * 1000 / self.interval_ms {
            let at_ms = index * self.interval_ms;
            let sent = START + 1000 * i64::from(at_ms) + i64::from(scramble(index, self.jitter_micros + 1));
            if self.loss.hits(at_ms, stream) {
                writer.sample(sent, SECOND, Reply::Timeout);
            } else {
                let (answer, ttl) = (Answer::Records(vec!["10.0.0.1".to_owned()]), 30);
                writer.sample(sent, (200 + 5 * scramble(index, 1000)).into(), Reply::Answer((answer, ttl)));
            }
        }
        writer.buffer
    }

    fn history(&self) -> Result<History> {
        let end = START + i64::from(self.seconds) * SECOND;
        let description = format!("observe for {}s", self.seconds);
        let step = json!({"kind": "observe", "description": description, "start": START, "end": end, "failed": false});
        let mut history = History {
            slo: from_value(self.slo.clone())?,
            expect: from_value(json!("pass"))?,
            start: START,
            end,
            steps: vec![from_value(step)?],
            streams: from_value((0..self.streams).map(|stream| self.stream(stream)).collect())?,
            ..Default::default()
        };
        history.about.scenario = "synthetic".to_owned();
        history.about.variant = "default".to_owned();
        if self.busy_journal {
            let line = |second| {
                let text = format!("{second} ").repeat(40);
                json!({"at": START + second * SECOND, "object": "pod/coredns", "text": text})
            };
            history.journal.opened = START;
            history.journal.events = from_value((0..i64::from(self.seconds)).map(line).collect())?;
            history.journal.logs = history.journal.events.clone();
        }
        Ok(history)
    }

    fn stream(&self, stream: u32) -> Value {
        json!({
            "probe": "service",
            "node": node(stream),
            "severalNames": false,
            "baseline": false,
            "spec": {
                "key": KEY,
                "name": "a.test.",
                "type": "A",
                "unique": false,
                "client": "udp",
                "interval": format!("{}ms", self.interval_ms),
                "timeout": "1s",
            },
            "truth": {"initial": "any", "changes": []},
        })
    }
}

fn node(stream: u32) -> String {
    format!("worker-{}", stream + 1)
}

/// A number below `limit` that looks random, and is the same in every run.
pub fn scramble(number: u32, limit: u32) -> u32 {
    let mixed = (number ^ (number >> 7)).wrapping_mul(0x9e37_79b1);
    ((mixed ^ (mixed >> 15)).wrapping_mul(0x85eb_ca6b) >> 8) % limit
}
