//! Finds the stored runs below some folders.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::run_list::{self, Listed};
use super::store::HISTORY_FILE;
use super::{About, History, Store, UNFINISHED};

/// Each run once, however many copies of it there are, and in the order that its command gave it.
pub fn find(dirs: &[PathBuf]) -> Result<Vec<(Store, History)>> {
    let mut search = Search::default();
    for dir in dirs {
        let (before, visited) = (search.runs.len(), &mut HashSet::new());
        search.visit(dir, visited)?;
        search.check_lists(dir, before)?;
        ensure!(
            search.runs.len() > before,
            "there is no stored run in {}\n  help: name a folder that --out has filled, or one above it; \
             a report alone does not do, since runs are judged from their {HISTORY_FILE} and samples",
            dir.display()
        );
    }
    let mut runs: Vec<(Store, History)> = Vec::new();
    for (store, history) in search.runs {
        // Runs that never began have nothing that tells one from another but their place.
        let is_copy = |(place, known): &(Store, History)| {
            *known == history
                && (history.start != 0 || place.path("").canonicalize().ok() == store.path("").canonicalize().ok())
        };
        if !runs.iter().any(is_copy) {
            runs.push((store, history));
        }
    }
    runs.sort_by_cached_key(|(_, History { about, start, .. })| {
        let listed = search.order.iter().position(|run| run.scenario == about.scenario && run.variant == about.variant);
        (listed.unwrap_or(usize::MAX), about.scenario.clone(), about.variant.clone(), about.repeat, *start)
    });
    Ok(runs)
}

#[derive(Default)]
struct Search {
    runs: Vec<(Store, History)>,
    /// The runs of every list on the way.
    order: Vec<Listed>,
    /// Those that are still to be checked, by the real path of their folders.
    unchecked: BTreeMap<PathBuf, Listed>,
}

impl Search {
    /// Takes in those runs of a folder's list that lie below another folder.
    fn read_list(&mut self, dir: &Path, below: &Path) -> Result<()> {
        for listed in run_list::read(dir)? {
            let folder = dir.join(listed.folder());
            if folder.starts_with(below) {
                self.order.push(listed.clone());
                self.unchecked.insert(folder.canonicalize().unwrap_or(folder), listed);
            }
        }
        Ok(())
    }

    /// Holds the runs from `first` on, which were found below `dir`, against the lists in and above it.
    fn check_lists(&mut self, dir: &Path, first: usize) -> Result<()> {
        let real = dir.canonicalize()?;
        // What lies up there was not asked for, and need not be readable.
        real.ancestors().skip(1).take(Listed::DEPTH).for_each(|above| drop(self.read_list(above, &real)));
        for (store, history) in &mut self.runs[first..] {
            if let Some(listed) = self.unchecked.remove(&store.path("").canonicalize()?) {
                history.problems.extend(listed.mismatch(store, history));
            }
        }
        let lost = std::mem::take(&mut self.unchecked).into_iter();
        self.runs.extend(lost.map(|(folder, listed)| (Store::at(folder), listed.lost())));
        Ok(())
    }

    fn visit(&mut self, dir: &Path, visited: &mut HashSet<PathBuf>) -> Result<()> {
        let cannot = || format!("cannot list {}", dir.display());
        let real = dir.canonicalize().with_context(cannot)?;
        if !visited.insert(real.clone()) {
            return Ok(());
        }
        self.read_list(&real, &real)?;
        let store = Store::at(dir.to_owned());
        let history = if store.exists() { Some(store.load()?) } else { unfinished(&store, &real) };
        if let Some(history) = history {
            self.runs.push((store, history));
            return Ok(());
        }
        let entries = fs::read_dir(dir).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut entries: Vec<PathBuf> = entries.with_context(cannot)?;
        entries.sort();
        entries.iter().filter(|path| path.is_dir()).try_for_each(|path| self.visit(path, visited))
    }
}

/// A run that has its scenario in `SCENARIO/VARIANT[/REPEAT]` and has lost its history must not go unnoticed.
fn unfinished(store: &Store, dir: &Path) -> Option<History> {
    let text = store.scenario()?;
    let file = crate::model::yaml::parse(&text).ok()?.pop()?;
    let scenario = file.get("name")?.text()?;
    let folders: Vec<&str> = dir.iter().filter_map(|name| name.to_str()).collect();
    let (variant, repeat) = match folders.as_slice() {
        [.., name, variant, repeat] if *name == scenario && repeat.parse::<u16>().is_ok() => {
            (variant, repeat.parse().ok())
        }
        [.., name, variant] if *name == scenario => (variant, None),
        _ => return None,
    };
    let about = About { scenario: scenario.to_owned(), variant: (*variant).to_owned(), repeat, ..About::default() };
    let problem = format!("it has no {HISTORY_FILE}: {UNFINISHED}");
    Some(History { about, problems: vec![problem], ..History::default() })
}
