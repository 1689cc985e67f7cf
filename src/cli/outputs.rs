//! The folder of a command's results, and the reports in it.

use std::fs::{self, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::exit::{Exit, bad_input};
use super::print::{Format, complain, print, tell};
use crate::explore::Exploration;
use crate::history::Store;
use crate::report::{ExplorationReport, Report};

/// Creates the folder for the results. One that holds anything is never used.
pub fn claim_folder(chosen: Option<&Path>) -> Result<PathBuf> {
    let cannot = |dir: &Path, error: io::Error| {
        bad_input(format!("cannot use {}: {error}\n  help: name another folder with --out", dir.display()))
    };
    if let Some(dir) = chosen {
        return fs::create_dir_all(dir)
            .and_then(|()| occupy(dir))
            .map(|()| dir.to_owned())
            .map_err(|error| cannot(dir, error));
    }
    let runs = Path::new("reports/runs");
    fs::create_dir_all(runs).map_err(|error| cannot(runs, error))?;
    let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace(':', "");
    let names = [time.clone()].into_iter().chain((2..100).map(|number| format!("{time}-{number}")));
    names
        .map(|name| runs.join(name))
        .find(|dir| fs::create_dir(dir).and_then(|()| occupy(dir)).is_ok())
        .ok_or_else(|| cannot(runs, io::Error::other("no folder can be made in it")))
}

/// Locks an empty folder until this process ends, since another command may find it empty too.
fn occupy(dir: &Path) -> io::Result<()> {
    let lock = fs::File::open(dir)?;
    // Some network file systems lock no folders.
    if matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
        return Err(io::Error::other("another dnsdrill is writing there"));
    }
    if fs::read_dir(dir)?.next().is_some() {
        return Err(io::Error::other("it is not empty"));
    }
    std::mem::forget(lock);
    Ok(())
}

/// Gives up the folder of a command that has no result. One that the user named, or that holds anything, stays.
pub fn release_folder(chosen: Option<&Path>, out: &Path) {
    if chosen.is_none() {
        fs::remove_dir(out).ok();
    }
}

/// Prints the result and writes every report. `outcome` is what went wrong outside of the runs.
pub fn publish((report, exit): (Report<'_>, Exit), out: &Path, format: Format, outcome: Result<()>) -> Exit {
    let store = Store::at(out.to_owned());
    let for_programs = [
        store.write_with("result.json", |file| report.write_json(file)),
        report.junit().and_then(|junit| store.write("junit.xml", junit.as_bytes())),
    ];
    let printed = if format == Format::Json { report.json() } else { report.text() };
    let for_people = show(&store, &report.markdown(), &printed, || report.html());
    conclude(exit, for_programs.into_iter().chain(for_people).chain([outcome]))
}

pub fn publish_exploration(report: &ExplorationReport, out: &Path, format: Format, outcome: Result<()>) -> Exit {
    let (store, json) = (Store::at(out.to_owned()), report.exploration.json());
    let for_programs = store.write(Exploration::FILE, json.as_bytes());
    let printed = if format == Format::Json { json } else { report.text() };
    let for_people = show(&store, &report.markdown(), &printed, || report.html());
    conclude(Exit::of_exploration(&report.exploration), for_people.into_iter().chain([for_programs, outcome]))
}

/// One output that fails keeps none of the others back. The page takes longest, and so comes last.
fn show(store: &Store, summary: &str, printed: &str, page: impl FnOnce() -> Result<String>) -> [Result<()>; 4] {
    [
        store.write("summary.md", summary.as_bytes()),
        append_to_step_summary(summary),
        print(printed),
        (page().and_then(|page| store.write("report.html", page.as_bytes())))
            .inspect(|()| tell(&format!("report: {}", store.path("report.html").display()))),
    ]
}

/// A mismatch wins over any trouble with the outputs.
fn conclude(exit: Exit, outcomes: impl Iterator<Item = Result<()>>) -> Exit {
    let troubles: Vec<Exit> = outcomes.filter_map(Result::err).map(|error| complain(&error)).collect();
    troubles.first().copied().filter(|_| exit != Exit::Mismatch).unwrap_or(exit)
}

/// GitHub Actions shows this file on the page of a job.
fn append_to_step_summary(summary: &str) -> Result<()> {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else { return Ok(()) };
    let file = fs::File::options().append(true).create(true).open(&path);
    // The blank line ends whatever an earlier command left open.
    file.and_then(|mut file| write!(file, "\n{summary}"))
        .with_context(|| format!("cannot append to {}, which GITHUB_STEP_SUMMARY names", path.display()))
}
