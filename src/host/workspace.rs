//! A command's own folder in the cache. The lock on it shows other commands that its owner is alive.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Cache;
use crate::model::random;

const LOCK: &str = "lock";
const KEPT: &str = "kept";
/// Whoever adds or removes a workspace, or looks for their owners, holds this lock of the cache.
const REGISTRY: &str = "workspaces";

pub struct Workspace {
    cache: Cache,
    dir: PathBuf,
    _lock: File,
}

pub enum Owner {
    Alive,
    /// It ended, and was told to keep its clusters.
    Kept(Workspace),
    Dead(Workspace),
}

impl Workspace {
    pub fn root(cache: &Cache) -> PathBuf {
        cache.dir().join("work")
    }

    pub fn create(cache: &Cache) -> Result<Self> {
        let registry = cache.lock_file(REGISTRY)?;
        registry.lock()?;
        let dir = Self::root(cache).join(format!("{:08x}", random().u32(..)));
        cache.make_dir(&dir)?;
        let lock = File::create_new(dir.join(LOCK)).with_context(|| format!("cannot write in {}", dir.display()))?;
        lock.lock()?;
        Ok(Self { cache: cache.clone(), dir, _lock: lock })
    }

    /// Every workspace there is. Those without an owner are taken over until the result is dropped.
    pub fn survey(cache: &Cache) -> Result<Vec<Owner>> {
        let Ok(entries) = fs::read_dir(Self::root(cache)) else { return Ok(Vec::new()) };
        let registry = cache.lock_file(REGISTRY)?;
        registry.lock()?;
        let owner = |dir: PathBuf| {
            let lock = File::create(dir.join(LOCK)).ok()?;
            Some(match (lock.try_lock(), dir.join(KEPT).exists()) {
                (Err(_), _) => Owner::Alive,
                (Ok(()), true) => Owner::Kept(Self { cache: cache.clone(), dir, _lock: lock }),
                (Ok(()), false) => Owner::Dead(Self { cache: cache.clone(), dir, _lock: lock }),
            })
        };
        Ok(entries.flatten().filter_map(|entry| owner(entry.path())).collect())
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// What everything that belongs to this workspace is named after.
    pub fn name(&self) -> String {
        format!("dnsdrill-{}", self.dir.file_name().unwrap_or_default().display())
    }

    /// A folder that only the user can read, for credentials.
    pub fn private_dir(&self, name: &str) -> Result<PathBuf> {
        let dir = self.dir.join(name);
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&dir)
            .with_context(|| format!("cannot create {}", dir.display()))?;
        Ok(dir)
    }

    pub fn keep(&self) -> Result<()> {
        Ok(fs::write(self.dir.join(KEPT), "")?)
    }

    pub fn remove(&self) -> Result<()> {
        let remove = || {
            // The lock goes last, or another command would take over what is left.
            for entry in fs::read_dir(&self.dir)?.flatten().filter(|entry| entry.path().is_dir()) {
                fs::remove_dir_all(entry.path())?;
            }
            let registry = self.cache.lock_file(REGISTRY)?;
            registry.lock()?;
            anyhow::Ok(fs::remove_dir_all(&self.dir)?)
        };
        let gone = |error| if self.dir.exists() { Err(error) } else { Ok(()) };
        remove().or_else(gone).with_context(|| format!("cannot remove {}", self.dir.display()))
    }
}
