//! One `dnsdrill scenario` in the sandbox, with the time of each line of its progress.

use std::io::{self, BufRead, BufReader, Read};
use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;
use tempfile::tempdir;

use super::dnsdrill::command;
use super::process::{Background, timed};
use super::procfs;

pub const IDLE_SCENARIO: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/performance/parts/idle.yaml");
const DEADLINE: Duration = Duration::from_secs(3600);

pub struct ScenarioRun {
    pub seconds: f64,
    pub result: Value,
    /// Each with the seconds since the start.
    lines: Vec<(f64, String)>,
    /// The command line of each child process, and for how long it was seen. The oldest comes first.
    children: Vec<(String, f64)>,
}

impl ScenarioRun {
    /// It must end with one of `exit_codes`.
    pub fn of(arguments: &[&str], exit_codes: &[i32]) -> Result<Self> {
        // Builds the sandbox if the cache lacks it.
        timed(command().args(["sandbox", "--", "true"]), &[0])?;

        let out = tempdir()?;
        let mut scenario = command();
        scenario.arg("scenario").args(arguments).args(["--engine", "sandbox", "--out"]).arg(out.path());
        let began = Instant::now();
        let mut run = Background::start(scenario.stdout(Stdio::null()).stderr(Stdio::piped()))?;
        let stderr = run.stderr.take().context("the run has no standard error")?;
        let reader = thread::spawn(move || stamp_lines(stderr, began));
        let mut seen: Vec<((u32, String), Instant, Instant)> = Vec::new();
        while !reader.is_finished() {
            ensure!(began.elapsed() < DEADLINE, "the run did not end in {DEADLINE:?}\nhelp: run `dnsdrill clean`");
            for child in procfs::children(run.id()) {
                match seen.iter_mut().rfind(|(known, ..)| *known == child) {
                    Some((.., last)) => *last = Instant::now(),
                    None => seen.push((child, Instant::now(), Instant::now())),
                }
            }
            thread::sleep(Duration::from_millis(20));
        }
        let (status, seconds) = (run.wait()?, began.elapsed().as_secs_f64());
        let lines = reader.join().map_err(|_| anyhow!("cannot read the run's progress"))??;
        let said: Vec<&str> = lines.iter().map(|(_, line)| line.as_str()).collect();
        let is_expected = status.code().is_some_and(|code| exit_codes.contains(&code));
        ensure!(is_expected, "the run ended with {status}, and printed:\n{}", said.join("\n"));

        let result = serde_json::from_slice(&std::fs::read(out.path().join("result.json"))?)?;
        let children = seen.into_iter().map(|((_, line), first, last)| (line, (last - first).as_secs_f64())).collect();
        Ok(Self { seconds, result, lines, children })
    }

    /// The seconds until the first line of progress with these words.
    pub fn until(&self, words: &str) -> Result<f64> {
        let found = self.lines.iter().find(|(_, line)| line.contains(words));
        Ok(found.with_context(|| format!("the run printed no line with {words:?}"))?.0)
    }

    /// For how long the first child process with these words ran.
    pub fn child_seconds(&self, words: &str) -> Result<f64> {
        let found = self.children.iter().find(|(line, _)| line.contains(words));
        Ok(found.with_context(|| format!("no child process ran `{words}`"))?.1)
    }

    pub fn clusters_created(&self) -> usize {
        self.lines.iter().filter(|(_, line)| line.contains("creating a kind cluster")).count()
    }
}

fn stamp_lines(output: impl Read, began: Instant) -> io::Result<Vec<(f64, String)>> {
    BufReader::new(output).lines().map(|line| Ok((began.elapsed().as_secs_f64(), line?))).collect()
}
