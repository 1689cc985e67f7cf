//! What `/proc` tells of a running process.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

/// Of the threads that it has now.
pub fn process_cpu(pid: u32) -> Result<Duration> {
    fs::read_dir(format!("/proc/{pid}/task"))?.map(|thread| thread_cpu(&thread?.path())).sum()
}

pub fn thread_cpu(thread: &Path) -> Result<Duration> {
    number_after("", &thread.join("schedstat")).map(Duration::from_nanos)
}

/// Of resident memory.
pub fn peak_megabytes(pid: u32) -> Result<f64> {
    let kibibytes = number_after("VmHWM:", format!("/proc/{pid}/status").as_ref())?;
    Ok(kibibytes as f64 * 1024.0 / 1e6)
}

/// The id and command line of each child of the main thread. A process that has ended has none.
pub fn children(pid: u32) -> Vec<(u32, String)> {
    let read = |path: String| fs::read_to_string(path).unwrap_or_default();
    let listed = read(format!("/proc/{pid}/task/{pid}/children"));
    let ids = listed.split_whitespace().filter_map(|child| child.parse().ok());
    ids.map(|child| (child, read(format!("/proc/{child}/cmdline")).replace('\0', " "))).collect()
}

fn number_after(label: &str, file: &Path) -> Result<u64> {
    let text = fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    let number = text.split_once(label).and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
    number.with_context(|| format!("{} lacks a figure", file.display()))
}
