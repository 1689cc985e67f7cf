//! The folder of one run's history.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{FORMAT_VERSION, History, Recording, SampleFile, Source, Stream, checksum, format1};
use crate::model::{Micros, text};

pub(super) const HISTORY_FILE: &str = "history.json";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Versioned<T> {
    format_version: u32,
    #[serde(flatten)]
    content: T,
}

/// Each start of a probe begins a new segment, so that none appends to a torn record.
pub fn segment_name(key: &str, start: Micros) -> String {
    format!("{key}.{start:020}.samples")
}

/// The stream that a file belongs to, if its name is a segment's.
pub fn segment_key(file_name: &str) -> Option<&str> {
    let (key, _) = file_name.strip_suffix(".samples")?.rsplit_once('.')?;
    (!file_name.contains('/')).then_some(key)
}

/// Sorted. A folder that does not exist has none.
fn names_in(dir: &Path) -> Result<Vec<String>> {
    if !dir.is_dir() {
        return Ok(Vec::new());
    }
    let name = |entry: std::io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into_owned());
    let names = fs::read_dir(dir).and_then(|entries| entries.map(name).collect());
    let mut names: Vec<String> = names.with_context(|| format!("cannot list {}", dir.display()))?;
    names.sort();
    Ok(names)
}

#[derive(Clone)]
pub struct Store {
    dir: PathBuf,
}

impl Store {
    pub fn at(dir: PathBuf) -> Self {
        Self { dir }
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.dir.join(name)
    }

    pub fn samples_dir(&self, node: &str) -> PathBuf {
        self.dir.join("samples").join(node)
    }

    /// Replaces a file as a whole, so that a reader never finds half of it.
    pub fn write(&self, name: impl AsRef<Path>, content: &[u8]) -> Result<()> {
        self.write_with(name, |file| file.write_all(content))
    }

    pub fn write_with(
        &self,
        name: impl AsRef<Path>,
        fill: impl FnOnce(&mut BufWriter<fs::File>) -> io::Result<()>,
    ) -> Result<()> {
        let path = self.path(name);
        let dir = path.parent().unwrap_or(&self.dir);
        let write = || {
            fs::create_dir_all(dir)?;
            // The umask decides, as for any new file. A temporary file would be its owner's alone.
            let permissions = fs::Permissions::from_mode(0o666);
            let (file, partial) =
                tempfile::Builder::new().suffix(".partial").permissions(permissions).tempfile_in(dir)?.into_parts();
            let mut file = BufWriter::new(file);
            fill(&mut file)?;
            file.flush()?;
            partial.persist(&path).map_err(io::Error::from)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    /// Writes a JSON object with the format's version added.
    pub fn write_json(&self, name: &str, content: &impl Serialize) -> Result<()> {
        self.write(name, &serde_json::to_vec_pretty(&Versioned { format_version: FORMAT_VERSION, content })?)
    }

    pub fn save(&self, history: &History) -> Result<()> {
        self.write_json(HISTORY_FILE, history)
    }

    pub fn exists(&self) -> bool {
        self.path(HISTORY_FILE).exists()
    }

    /// Removes the history of a run that never began, and the folders below `out` that held only that.
    pub fn forget(&self, out: &Path) {
        fs::remove_file(self.path(HISTORY_FILE)).ok();
        for level in self.dir.ancestors().take_while(|level| *level != out) {
            fs::remove_dir(level).ok();
        }
    }

    /// Reads what [`Store::write_json`] wrote. `parse` is told the version of its format.
    pub(super) fn read_json<T>(&self, name: &str, parse: impl FnOnce(u32, &[u8]) -> Result<T>) -> Result<T> {
        let path = self.path(name);
        let read = || {
            let bytes = fs::read(&path)?;
            let version = serde_json::from_slice::<Versioned<()>>(&bytes)?.format_version;
            ensure!(
                version <= FORMAT_VERSION,
                "it is in format {version}, and this dnsdrill reads up to {FORMAT_VERSION}"
            );
            parse(version, &bytes)
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    /// Samples that are not as they were when the run ended become problems of the history.
    pub fn load(&self) -> Result<History> {
        let mut history = self.read_json(HISTORY_FILE, |version, bytes| match version {
            1 => format1::history(bytes, self.scenario().as_deref()),
            _ => Ok(serde_json::from_slice(bytes)?),
        })?;
        if let Some(files) = &history.sample_files {
            history.problems.extend(checksum::verify(&self.path("samples"), self.segments()?, files));
        }
        Ok(history)
    }

    /// Each segment, by its path below `samples/`.
    pub fn checksums(&self) -> Result<BTreeMap<String, SampleFile>> {
        checksum::of_each(&self.path("samples"), self.segments()?)
    }

    /// The path of each segment below `samples/`.
    fn segments(&self) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        for node in names_in(&self.path("samples"))? {
            let files = names_in(&self.samples_dir(&node))?;
            paths.extend(files.iter().filter(|file| segment_key(file).is_some()).map(|file| format!("{node}/{file}")));
        }
        Ok(paths)
    }

    /// The resolved scenario, if the run had one.
    pub fn scenario(&self) -> Option<String> {
        text::decode(&fs::read(self.path("scenario.yaml")).ok()?).ok()
    }

    pub fn samples(&self, stream: &Stream) -> Result<Recording> {
        let dir = self.samples_dir(&stream.node);
        let mut samples = Recording::default();
        if !dir.exists() {
            return Ok(samples);
        }
        for entry in fs::read_dir(&dir).with_context(|| format!("cannot list {}", dir.display()))? {
            let entry = entry?;
            if segment_key(&entry.file_name().to_string_lossy()) == Some(&stream.spec.key) {
                let start = entry.file_name().to_string_lossy().rsplit('.').nth(1).and_then(|start| start.parse().ok());
                let mut read = || samples.add(Source::File(fs::File::open(entry.path())?), start.unwrap_or(0));
                read().with_context(|| format!("cannot read {}", entry.path().display()))?;
            }
        }
        samples.migrate(&stream.spec);
        Ok(samples)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_has_the_usual_mode_and_outlasts_a_write_that_fails() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::at(dir.path().to_owned());
        store.write("stored", b"whole").unwrap();
        store.write_with("stored", |file| file.write_all(b"half").and(Err(io::Error::other("no room")))).unwrap_err();
        assert_eq!(fs::read(store.path("stored")).unwrap(), b"whole");
        assert_eq!(names_in(dir.path()).unwrap(), ["stored"]);

        fs::write(store.path("usual"), "").unwrap();
        let mode = |name| fs::metadata(store.path(name)).unwrap().permissions().mode();
        assert_eq!(mode("stored"), mode("usual"));
    }
}
