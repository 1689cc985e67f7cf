//! Tells whether the samples of a stored run are those that it recorded.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Store;
use crate::model::digest;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SampleFile {
    pub length: u64,
    /// Format 1 has none.
    pub sha256: Option<String>,
}

impl Store {
    /// Each segment, by its path below `samples/`.
    pub fn checksums(&self) -> Result<BTreeMap<String, SampleFile>> {
        let entry = |path: String| {
            let file = measure(self, &path).with_context(|| format!("cannot read samples/{path}"))?;
            Ok((path, file))
        };
        self.segments()?.into_iter().map(entry).collect()
    }
}

fn measure(store: &Store, path: &str) -> io::Result<SampleFile> {
    let file = File::open(store.path("samples").join(path))?;
    Ok(SampleFile { length: file.metadata()?.len(), sha256: Some(digest::hex_of_stream(BufReader::new(file))?) })
}

/// A sentence for each file that was lost, changed or added.
pub fn verify(store: &Store, recorded: &BTreeMap<String, SampleFile>) -> Result<Vec<String>> {
    let changed = recorded.iter().filter_map(|(path, then)| {
        let fate = match measure(store, path) {
            Err(error) => format!("is lost: {error}"),
            Ok(now) if now.length < then.length => {
                format!("is torn: it has {} of its {} bytes", now.length, then.length)
            }
            Ok(now) if now.length > then.length => format!("has grown from {} to {} bytes", then.length, now.length),
            Ok(now) if then.sha256.is_some() && now.sha256 != then.sha256 => {
                "has been changed: its checksum differs".to_owned()
            }
            Ok(_) => return None,
        };
        Some(format!("samples/{path} {fate}"))
    });
    let added = store.segments()?.into_iter().filter(|path| !recorded.contains_key(path));
    Ok(changed.chain(added.map(|path| format!("samples/{path} was not there when the run ended"))).collect())
}
