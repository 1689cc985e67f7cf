//! The snapshots in the cache. Each is one file that appears whole and never changes, so commands need no lock to share
//! them.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};

use super::{Key, Snapshot};
use crate::host::Cache;
use crate::model::{Span, digest, now};

/// Well below the 256 subnets, so that a new snapshot can have one to itself.
const MOST_FILES: usize = 128;
const MOST_BYTES: u64 = 512 << 20;
/// Far from the year after which kubeadm's certificates expire.
const LONGEST_AGE: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// For how long a key whose snapshot did not come back gets no other.
const FAILURE_AGE: Duration = Duration::from_secs(60 * 60);
const SNAPSHOT: &str = ".snapshot";
const FAILURE: &str = ".failure";

pub struct SnapshotStore {
    cache: Cache,
    /// On the cache's file system. What a killed command leaves there goes with its workspace.
    scratch: PathBuf,
}

/// A file of the store, which may be gone or damaged by the time it is read.
pub struct Stored(PathBuf);

impl SnapshotStore {
    pub fn new(cache: Cache, scratch: PathBuf) -> Self {
        let store = Self { cache, scratch };
        store.prune();
        store
    }

    /// The last used comes first.
    fn files(&self) -> Vec<(PathBuf, fs::Metadata)> {
        let entries = fs::read_dir(self.cache.snapshots_dir()).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))).collect();
        files.sort_by_key(|(_, metadata)| std::cmp::Reverse(metadata.modified().ok()));
        files
    }

    fn snapshots(&self) -> impl Iterator<Item = (String, u8, Stored)> {
        self.files().into_iter().filter_map(|(path, _)| {
            let (key, subnet) = path.file_name()?.to_str()?.strip_suffix(SNAPSHOT)?.split_once('-')?;
            Some((key.to_owned(), subnet.parse().ok()?, Stored(path)))
        })
    }

    pub fn find(&self, key: &Key) -> Vec<Stored> {
        self.snapshots().filter(|(its, ..)| *its == key.0).map(|(.., stored)| stored).collect()
    }

    /// A new cluster in one of these would keep a snapshot from being restored beside it.
    pub fn subnets(&self) -> Vec<u8> {
        self.snapshots().map(|(_, subnet, _)| subnet).collect()
    }

    pub fn put(&self, key: &Key, snapshot: &Snapshot) -> Result<()> {
        let json = serde_json::to_string(snapshot)?;
        let name = format!("{key}-{}{SNAPSHOT}", snapshot.network.subnet);
        self.write(&name, &format!("{}\n{json}", digest::hex(json.as_bytes())))
    }

    /// Spares the next runs an attempt that would fail in the same way.
    pub fn put_failure(&self, key: &Key, cause: &str) -> Result<()> {
        self.write(&format!("{key}{FAILURE}"), cause)
    }

    pub fn recent_failure(&self, key: &Key) -> Option<String> {
        let file = self.cache.snapshots_dir().join(format!("{key}{FAILURE}"));
        fs::read_to_string(&file).ok().filter(|_| is_newer(&file, FAILURE_AGE))
    }

    fn write(&self, name: &str, content: &str) -> Result<()> {
        let path = self.cache.make_snapshots_dir()?.join(name);
        let write = || {
            // It is readable by its owner alone.
            let mut file = tempfile::NamedTempFile::new_in(&self.scratch)?;
            file.write_all(content.as_bytes())?;
            anyhow::Ok(file.persist(&path)?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
        self.prune();
        Ok(())
    }

    fn prune(&self) {
        let mut bytes = 0;
        for (index, (path, metadata)) in self.files().into_iter().enumerate() {
            bytes += metadata.len();
            if index >= MOST_FILES || bytes > MOST_BYTES || !is_newer(&path, LONGEST_AGE) {
                fs::remove_file(path).ok();
            }
        }
    }
}

fn is_newer(file: &Path, age: Duration) -> bool {
    let modified = fs::metadata(file).and_then(|metadata| metadata.modified());
    modified.is_ok_and(|modified| modified + age > SystemTime::now())
}

impl Stored {
    /// `None` if another command has just removed it.
    pub fn load(&self) -> Result<Option<Snapshot>> {
        let bytes = match fs::read(&self.0) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            read => read?,
        };
        let (checksum, json) = bytes.split_at(bytes.iter().position(|byte| *byte == b'\n').map_or(0, |end| end + 1));
        ensure!(checksum.trim_ascii_end() == digest::hex(json).as_bytes(), "its file is damaged");
        let snapshot: Snapshot = serde_json::from_slice(json)?;
        let age = now() - snapshot.saved_at;
        ensure!(age >= 0, "it was saved at a time that this machine's clock has not reached");
        ensure!(age < Span(LONGEST_AGE).micros(), "it is over a week old");
        Ok(Some(snapshot))
    }

    /// Puts it last in line for being pruned.
    pub fn mark_used(&self) {
        File::open(&self.0).and_then(|file| file.set_modified(SystemTime::now())).ok();
    }

    pub fn discard(&self) {
        fs::remove_file(&self.0).ok();
    }
}

#[cfg(test)]
#[path = "store_tests.rs"]
mod tests;
