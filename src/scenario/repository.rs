//! Walks a repository as it is, for `check`: its plain files, and the kustomizations and charts that must be rendered.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::input::{Layout, read_text_up_to};
use crate::dns::manifest::File;
use crate::model::Diagnostic;
use crate::model::yaml::{self, Node, Value};

/// A dump of a whole cluster is large, and little of it is kept.
const LARGEST_DUMP: usize = 256 << 20;
const ENDINGS: [&str; 5] = [".yaml", ".yml", ".json", ".override", ".server"];

#[derive(Default)]
pub struct Repository {
    /// Each with whether it was only found in a folder.
    pub files: Vec<(File, bool)>,
    /// The same for what a tool must render.
    pub sources: Vec<(Layout, PathBuf, bool)>,
    /// The names of all that lies in each folder with a Corefile.
    pub neighbours: HashMap<PathBuf, BTreeSet<String>>,
    /// The files of folders that cannot be read, a sentence each.
    pub unreadable: Vec<String>,
}

impl Repository {
    pub fn read(paths: &[PathBuf]) -> Result<Self, Diagnostic> {
        let (mut found, mut repository) = (Vec::new(), Self::default());
        for path in paths {
            let (layout, path) = Layout::of(path);
            walk(layout, path, false, &mut found)?;
        }
        // A base, a patch or a chart means something only as a part of the kustomization that names it.
        let kustomizations = found.iter().filter(|(layout, ..)| *layout == Layout::Kustomization);
        let parts: HashSet<PathBuf> = kustomizations.flat_map(|(_, dir, _)| parts_of(dir)).collect();
        let mut seen = HashSet::new();
        for (layout, path, is_found) in found {
            let real = path.canonicalize().unwrap_or_else(|_| path.clone());
            if is_found && parts.contains(&real) || !seen.insert(real) {
                continue;
            }
            if layout != Layout::Plain {
                repository.sources.push((layout, path, is_found));
                continue;
            }
            let name = if path == Path::new("-") { "(standard input)".to_owned() } else { path.display().to_string() };
            if let Some(dir) = path.parent().filter(|_| name.contains("Corefile")) {
                repository.neighbours.entry(dir.to_owned()).or_insert_with(|| names_in(dir));
            }
            match read_text_up_to(&path, LARGEST_DUMP) {
                Ok(text) => repository.files.push((File { name, text }, is_found)),
                Err(problem) if is_found => repository.unreadable.push(problem.message),
                Err(problem) => return Err(problem),
            }
        }
        Ok(repository)
    }
}

/// As `Corefile.prod` is, and a page or a script about one is not.
fn is_called_corefile(name: &str) -> bool {
    let is_about_one = [".md", ".rst", ".adoc", ".html", ".sh", ".py", ".go"].iter().any(|end| name.ends_with(end));
    name.contains("Corefile") && !is_about_one || name.ends_with("corefile")
}

fn names_in(dir: &Path) -> BTreeSet<String> {
    let entries = std::fs::read_dir(Path::new(".").join(dir)).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
}

fn walk(
    layout: Layout,
    path: &Path,
    is_found: bool,
    found: &mut Vec<(Layout, PathBuf, bool)>,
) -> Result<(), Diagnostic> {
    if layout != Layout::Plain || !path.is_dir() {
        found.push((layout, path.to_owned(), is_found));
    }
    if layout == Layout::Chart || !path.is_dir() {
        return Ok(());
    }
    let listed = std::fs::read_dir(path).and_then(|entries| entries.collect::<Result<Vec<_>, _>>());
    let mut entries = listed.map_err(|error| Diagnostic::new(format!("cannot read {}: {error}", path.display())))?;
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries {
        let (name, child) = (entry.file_name().to_string_lossy().to_lowercase(), entry.path());
        let child = child.strip_prefix(".").unwrap_or(&child);
        let is_wanted = is_called_corefile(&entry.file_name().to_string_lossy())
            || ENDINGS.iter().any(|ending| name.ends_with(ending));
        // A link to a folder is not followed, since it may lead in a circle.
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        let (own, meant) = Layout::of(child);
        if !name.starts_with('.')
            && name != "node_modules"
            && meant == child
            && (is_folder || is_wanted && child.is_file())
        {
            walk(own, child, true, found)?;
        }
    }
    Ok(())
}

/// Whatever a kustomization names that is a path. A generator's may follow `KEY=`.
fn parts_of(dir: &Path) -> Vec<PathBuf> {
    fn texts<'a>(node: &'a Node, key: &str, found: &mut Vec<&'a str>) {
        match &node.value {
            Value::Scalar { text, .. } if !["name", "namespace"].contains(&key) => {
                found.extend(text.rsplit('=').next())
            }
            Value::Scalar { .. } => {}
            Value::List(items) => items.iter().for_each(|item| texts(item, key, found)),
            Value::Map(entries) => entries.iter().for_each(|entry| texts(&entry.node, &entry.key, found)),
        }
    }
    let text = Layout::Kustomization.marker_in(dir).and_then(|file| super::read_text(&file).ok()).unwrap_or_default();
    let (documents, mut named) = (yaml::parse(&text).unwrap_or_default(), Vec::new());
    documents.iter().for_each(|document| texts(document, "", &mut named));
    named
        .iter()
        .filter(|name| !["", "."].contains(name))
        .filter_map(|name| dir.join(name).canonicalize().ok())
        .collect()
}
