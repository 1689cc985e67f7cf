//! Finds the stored runs below some folders.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::store::HISTORY_FILE;
use super::{About, History, Store, UNFINISHED};

/// Each run once, however many copies of it there are, and in the order that its command gave it.
pub fn find(dirs: &[PathBuf]) -> Result<Vec<(Store, History)>> {
    let mut search = Search::default();
    for dir in dirs {
        let (before, visited) = (search.runs.len(), &mut HashSet::new());
        search.visit(dir, visited)?;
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
    /// The runs of every `result.json` on the way.
    order: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    scenario: String,
    variant: String,
}

impl Search {
    fn visit(&mut self, dir: &Path, visited: &mut HashSet<PathBuf>) -> Result<()> {
        let cannot = || format!("cannot list {}", dir.display());
        let real = dir.canonicalize().with_context(cannot)?;
        if !visited.insert(real.clone()) {
            return Ok(());
        }
        self.order.extend(listed(dir).unwrap_or_default());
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

fn listed(dir: &Path) -> Option<Vec<Listed>> {
    #[derive(Deserialize)]
    struct Document {
        runs: Vec<Listed>,
    }

    Some(serde_json::from_slice::<Document>(&fs::read(dir.join("result.json")).ok()?).ok()?.runs)
}

/// A run that has its scenario in `SCENARIO/VARIANT[/REPEAT]` and has lost its history must not go unnoticed.
fn unfinished(store: &Store, dir: &Path) -> Option<History> {
    let text = store.scenario()?;
    let file = crate::yaml::parse(&text).ok()?.pop()?;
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
