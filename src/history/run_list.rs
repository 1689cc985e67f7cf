//! `runs.json`: the runs that a command's folder must hold. Without it, removing a failed run would leave only passes.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::store::HISTORY_FILE;
use super::{About, History, Store};
use crate::model::digest;

const LIST_FILE: &str = "runs.json";

#[derive(Serialize, Deserialize)]
struct List {
    runs: Vec<Listed>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Listed {
    pub scenario: String,
    pub variant: String,
    pub repeat: Option<u16>,
    /// Of its history, once the command has ended.
    pub sha256: Option<String>,
}

impl Listed {
    /// How many levels a run's folder may lie below its list.
    pub(super) const DEPTH: usize = 3;

    pub fn new(scenario: &str, variant: &str, repeat: Option<u16>) -> Self {
        Self { scenario: scenario.to_owned(), variant: variant.to_owned(), repeat, sha256: None }
    }

    pub fn folder(&self) -> PathBuf {
        let mut folder = Path::new(&self.scenario).join(&self.variant);
        folder.extend(self.repeat.map(|number| number.to_string()));
        folder
    }

    /// What is wrong with the run that was found in this one's place, if anything.
    pub(super) fn mismatch(&self, store: &Store, found: &History) -> Option<String> {
        let About { scenario, variant, repeat, .. } = &found.about;
        let is_same = (scenario, variant, repeat) == (&self.scenario, &self.variant, &self.repeat)
            && (self.sha256.is_none() || !store.exists() || checksum(store) == self.sha256);
        (!is_same)
            .then(|| format!("the {HISTORY_FILE} in {} is not the one that its command wrote", self.folder().display()))
    }

    /// What stands for the run if it is not there.
    pub(super) fn lost(self) -> History {
        let problems = vec![format!("its command made the folder {}, and the run is gone", self.folder().display())];
        let about = About { scenario: self.scenario, variant: self.variant, repeat: self.repeat, ..About::default() };
        History { about, problems, ..History::default() }
    }
}

/// Of the content alone, so that other line endings or indentation change nothing.
fn checksum(store: &Store) -> Option<String> {
    let mut history: Value = serde_json::from_slice(&fs::read(store.path(HISTORY_FILE)).ok()?).ok()?;
    history.sort_all_objects();
    Some(digest::hex(history.to_string().as_bytes()))
}

/// Lists runs that are about to begin.
pub fn write(out: &Path, runs: Vec<Listed>) -> Result<()> {
    Store::at(out.to_owned()).write_json(LIST_FILE, &List { runs })
}

/// Lists those of the runs that have left a history, each with its checksum. If none has, there is no list.
pub fn seal(out: &Path, runs: Vec<Listed>) -> Result<()> {
    let sealed = |run: Listed| Some(Listed { sha256: Some(checksum(&Store::at(out.join(run.folder())))?), ..run });
    let runs: Vec<Listed> = runs.into_iter().filter_map(sealed).collect();
    if runs.is_empty() {
        fs::remove_file(out.join(LIST_FILE)).ok();
        return Ok(());
    }
    write(out, runs)
}

/// Empty if the folder has no list. A file of that name may be another program's.
pub(super) fn read(dir: &Path) -> Result<Vec<Listed>> {
    let is_foreign =
        |bytes: Vec<u8>| serde_json::from_slice(&bytes).is_ok_and(|it: Value| it["formatVersion"].is_null());
    if !dir.join(LIST_FILE).exists() || fs::read(dir.join(LIST_FILE)).is_ok_and(is_foreign) {
        return Ok(read_format1(dir).unwrap_or_default());
    }
    Store::at(dir.to_owned()).read_json(LIST_FILE, |_, bytes| Ok(serde_json::from_slice::<List>(bytes)?.runs))
}

/// In format 1, only `result.json` lists the runs. `dnsdrill report` writes one too, but has no run beside it.
fn read_format1(dir: &Path) -> Option<Vec<Listed>> {
    let runs = serde_json::from_slice::<List>(&fs::read(dir.join("result.json")).ok()?).ok()?.runs;
    runs.iter().any(|run| dir.join(&run.scenario).is_dir()).then_some(runs)
}
