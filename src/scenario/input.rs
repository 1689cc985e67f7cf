//! Reads a user's files and folders.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::dns::manifest::{File, Kind};
use crate::model::{Diagnostic, LARGEST_FILE, assets, text};

/// Reads a file that a scenario in the folder `dir` names. A built-in scenario has no folder.
pub(super) fn read_named(dir: Option<&Path>, path: &str) -> Result<String, Diagnostic> {
    match (path.strip_prefix("builtin:"), dir) {
        (Some(builtin), _) => assets::harness_text(builtin).map(str::to_owned).ok_or_else(|| {
            let known = assets::files(&assets::HARNESS).into_iter().map(|file| file.path().display());
            Diagnostic::new(format!("there is no built-in file {builtin:?}")).help(text::suggest(builtin, known))
        }),
        (None, Some(dir)) => {
            read_text(&dir.join(path)).map_err(|error| error.help("paths start from the scenario file's folder"))
        }
        (None, None) => {
            Err(Diagnostic::new(format!("a built-in scenario cannot read {path:?}"))
                .help("name a file as builtin:PATH"))
        }
    }
}

pub(super) fn absolute(path: &Path) -> String {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).display().to_string()
}

/// Reads a text file in any of the encodings that editors save. `-` is standard input.
pub fn read_text(path: &Path) -> Result<String, Diagnostic> {
    read_text_up_to(path, LARGEST_FILE)
}

pub(super) fn read_text_up_to(path: &Path, limit: usize) -> Result<String, Diagnostic> {
    let read = || -> Result<String, Box<dyn std::error::Error>> {
        let file: Box<dyn Read> =
            if path == Path::new("-") { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(path)?) };
        let mut bytes = Vec::new();
        if file.take(limit as u64 + 1).read_to_end(&mut bytes)? > limit {
            return Err(format!("it is larger than {} MiB", limit >> 20).into());
        }
        Ok(text::decode(&bytes)?)
    };
    read().map_err(|error| Diagnostic::new(format!("cannot read {}: {error}", path.display())))
}

/// What a path holds, as far as names tell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Plain,
    Kustomization,
    Chart,
}

impl Layout {
    const MARKERS: [(&str, Layout); 4] = [
        ("kustomization.yaml", Layout::Kustomization),
        ("kustomization.yml", Layout::Kustomization),
        ("Kustomization", Layout::Kustomization),
        ("Chart.yaml", Layout::Chart),
    ];

    /// The file that makes a folder one of this layout.
    pub fn marker_in(self, dir: &Path) -> Option<PathBuf> {
        Self::MARKERS
            .iter()
            .filter(|(_, layout)| *layout == self)
            .map(|(name, _)| dir.join(name))
            .find(|it| it.is_file())
    }

    /// With the path that its tool takes, which for the file that marks a folder is the folder.
    pub fn of(path: &Path) -> (Layout, &Path) {
        for (marker, layout) in Self::MARKERS {
            if path.join(marker).is_file() {
                return (layout, path);
            } else if path.ends_with(marker) && path.is_file() {
                return (layout, path.parent().filter(|dir| *dir != Path::new("")).unwrap_or(Path::new(".")));
            }
        }
        (if path.extension().is_some_and(|ending| ending == "tgz") { Layout::Chart } else { Layout::Plain }, path)
    }
}

/// A file, or the manifests and Corefiles in and below a folder.
pub(super) fn read_files(path: &Path) -> Result<Vec<File>, Diagnostic> {
    // Their files, without the patches or the values, would say something else than what is installed.
    let tool = match Layout::of(path) {
        (Layout::Plain, _) => None,
        (Layout::Kustomization, dir) => Some(("a kustomization", "kubectl kustomize", dir)),
        (Layout::Chart, dir) => Some(("a Helm chart", "helm template", dir)),
    };
    if let Some((what, command, dir)) = tool {
        let dir = dir.to_string_lossy();
        let quoted = shlex::try_quote(&dir).unwrap_or_default();
        return Err(Diagnostic::new(format!("{dir} is {what}, not plain manifests"))
            .help(format!("use what `{command} {quoted}` prints")));
    }
    if !path.is_dir() {
        let name = if path == Path::new("-") { "(standard input)".to_owned() } else { path.display().to_string() };
        return Ok(vec![File { name, text: read_text(path)? }]);
    }
    let listed = std::fs::read_dir(path).and_then(|entries| entries.collect::<Result<Vec<_>, _>>());
    let mut entries = listed.map_err(|error| Diagnostic::new(format!("cannot read {}: {error}", path.display())))?;
    entries.sort_by_key(std::fs::DirEntry::file_name);
    let mut files = Vec::new();
    for entry in entries {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let is_wanted = name.contains("corefile") || [".yaml", ".yml", ".json"].iter().any(|end| name.ends_with(end));
        // A link to a folder is not followed, since it may lead in a circle.
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        if !name.starts_with('.') && (is_folder || is_wanted && !entry.path().is_dir()) {
            files.extend(read_files(&entry.path())?.into_iter().filter(|file| !matches!(file.kind(), Kind::Other(_))));
        }
    }
    Ok(files)
}
