use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use async_trait::async_trait;

use super::log::UndoStore;

/// Only the user can read or write it: it may hold a Secret's old data, and is applied with the user's rights.
pub struct UndoFile(pub PathBuf);

#[async_trait(?Send)]
impl UndoStore for UndoFile {
    async fn save(&self, log: String) -> Result<()> {
        let write = || {
            let dir = self.0.parent().context("it is in no folder")?;
            std::fs::create_dir_all(dir)?;
            let mut partial = tempfile::NamedTempFile::new_in(dir)?;
            partial.write_all(log.as_bytes())?;
            anyhow::Ok(partial.persist(&self.0).map(drop)?)
        };
        write().with_context(|| format!("cannot write {}", self.0.display()))
    }
}
