//! A warm run in the sandbox, less kind's creating the cluster, its deletion, and the scenario's wait.

use std::io::{self, BufRead, BufReader, Read};
use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::tempdir;

use crate::table::{row, row_without_target};
use crate::tools::dnsdrill::command;
use crate::tools::process::{Background, timed};
use crate::tools::procfs;

const SCENARIO: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/performance/parts/idle.yaml");
const SCENARIO_WAIT_SECONDS: f64 = 1.0;
const DEADLINE: Duration = Duration::from_secs(600);

/// Time within a phase that is not the harness's own.
enum LeftOut {
    Nothing,
    Creation,
    Wait,
    Deletion,
}

/// Each phase, by the line of progress with which it begins. The first begins with the process.
const PHASES: [(&str, &str, LeftOut); 9] = [
    ("", "starting the engine", LeftOut::Nothing),
    ("adding the agent", "adding the agent to the node image", LeftOut::Nothing),
    ("creating a kind cluster", "the network and the upstream resolver", LeftOut::Creation),
    ("preparing the nodes", "routes and images, until the nodes are ready", LeftOut::Nothing),
    ("installing the DNS", "until CoreDNS is ready", LeftOut::Nothing),
    ("starting the probes", "until the probe pods have a baseline of 2 s", LeftOut::Nothing),
    ("step 1/1", "the last samples", LeftOut::Wait),
    ("collecting samples", "collecting", LeftOut::Nothing),
    ("deleting the cluster", "judging, reporting and ending the engine", LeftOut::Deletion),
];

pub fn run() -> Result<()> {
    // Builds the sandbox if the cache lacks it.
    timed(command().args(["sandbox", "--", "true"]), &[0])?;

    let out = tempdir()?;
    let mut scenario = command();
    scenario.args(["scenario", SCENARIO, "--engine", "sandbox", "--out"]).arg(out.path());
    let began = Instant::now();
    let mut run = Background::start(scenario.stdout(Stdio::null()).stderr(Stdio::piped()))?;
    let stderr = run.stderr.take().context("the run has no standard error")?;
    let reader = thread::spawn(move || stamp_lines(stderr));
    // The first removal is that of the nodes.
    let (mut creation, mut deletion) = (FirstChild::new("kind create cluster"), FirstChild::new("docker rm --force"));
    while !reader.is_finished() {
        ensure!(began.elapsed() < DEADLINE, "the run did not end in {DEADLINE:?}\nhelp: run `dnsdrill clean`");
        for (pid, command_line) in procfs::children(run.id()) {
            creation.notice(pid, &command_line);
            deletion.notice(pid, &command_line);
        }
        thread::sleep(Duration::from_millis(20));
    }
    let (status, ended) = (run.wait()?, Instant::now());
    let lines = reader.join().map_err(|_| anyhow!("cannot read the run's progress"))??;

    let report = || {
        ensure!(status.success(), "the run ended with {status}");
        print_rows(&phase_bounds(began, &lines, ended)?, creation.seconds()?, deletion.seconds()?);
        Ok(())
    };
    report().with_context(|| {
        let said: Vec<&str> = lines.iter().map(|(_, line)| line.as_str()).collect();
        format!("cannot measure the run, which printed:\n{}", said.join("\n"))
    })
}

fn stamp_lines(output: impl Read) -> io::Result<Vec<(Instant, String)>> {
    BufReader::new(output).lines().map(|line| Ok((Instant::now(), line?))).collect()
}

/// When each phase began, and when the last ended.
fn phase_bounds(began: Instant, lines: &[(Instant, String)], ended: Instant) -> Result<Vec<Instant>> {
    let (mut bounds, mut lines) = (vec![began], lines.iter());
    for (words, ..) in &PHASES[1..] {
        let found = lines.find(|(_, line)| line.contains(words));
        bounds.push(found.with_context(|| format!("no line with {words:?} came in its turn"))?.0);
    }
    bounds.push(ended);
    Ok(bounds)
}

fn print_rows(bounds: &[Instant], creation: f64, deletion: f64) {
    let own_time = |((_, name, left_out), bounds): (&(&str, &'static str, LeftOut), &[Instant])| {
        let left_out = match left_out {
            LeftOut::Nothing => 0.0,
            LeftOut::Creation => creation,
            LeftOut::Wait => SCENARIO_WAIT_SECONDS,
            LeftOut::Deletion => deletion,
        };
        (*name, (bounds[1] - bounds[0]).as_secs_f64() - left_out)
    };
    let phases: Vec<(&str, f64)> = PHASES.iter().zip(bounds.windows(2)).map(own_time).collect();
    let own: f64 = phases.iter().map(|(_, seconds)| seconds).sum();
    let measured = format!("{own:.1} s, beside {creation:.1} s to create two nodes and {deletion:.1} s to delete them");
    row("The harness's own time", &measured, "at most 10 s", own <= 10.0);
    for (name, seconds) in phases {
        row_without_target(&format!("… {name}"), &format!("{seconds:.1} s"));
    }
}

/// The first child process whose command line has some words.
struct FirstChild {
    words: &'static str,
    /// Its id, and when it was first and last seen.
    seen: Option<(u32, Instant, Instant)>,
}

impl FirstChild {
    fn new(words: &'static str) -> Self {
        Self { words, seen: None }
    }

    fn notice(&mut self, pid: u32, command_line: &str) {
        if command_line.contains(self.words) {
            let now = Instant::now();
            let (first_pid, _, last_seen) = self.seen.get_or_insert((pid, now, now));
            if *first_pid == pid {
                *last_seen = now;
            }
        }
    }

    fn seconds(&self) -> Result<f64> {
        let (_, first, last) = self.seen.with_context(|| format!("no child process ran `{}`", self.words))?;
        Ok((last - first).as_secs_f64())
    }
}
