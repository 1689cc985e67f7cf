//! The ends of the logs that were kept with a run.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};

use super::Store;

const LAST_LINES: usize = 100;

#[derive(Clone, Debug)]
pub struct Log {
    /// Within the run's folder.
    pub path: String,
    pub lines: usize,
    pub last_lines: VecDeque<String>,
}

impl Store {
    /// Why not all evidence could be collected.
    pub const INCOMPLETE: &str = "logs/incomplete.txt";

    /// By name. No verdict rests on them, so one that cannot be read is left out. So is a link, which may lead anywhere.
    pub fn logs(&self) -> Vec<Log> {
        let entries = fs::read_dir(self.path("logs")).into_iter().flatten().flatten();
        let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
        let read = |entry: fs::DirEntry| {
            let path = format!("logs/{}", entry.file_name().display());
            let mut log = Log { path, lines: 0, last_lines: VecDeque::new() };
            for line in BufReader::new(File::open(entry.path()).ok()?).split(b'\n') {
                log.lines += 1;
                log.last_lines.push_back(String::from_utf8_lossy(&line.ok()?).into_owned());
                log.last_lines.drain(..log.last_lines.len().saturating_sub(LAST_LINES));
            }
            Some(log)
        };
        let mut logs: Vec<Log> = files.filter_map(read).collect();
        logs.sort_by(|a, b| a.path.cmp(&b.path));
        logs
    }
}
