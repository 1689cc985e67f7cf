//! Tells whether the samples of a stored run are those that it recorded.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use anyhow::{Context, Result};

use super::SampleFile;
use crate::model::digest;

/// Measures each of the files at these paths below `dir`.
pub fn of_each(dir: &Path, paths: Vec<String>) -> Result<BTreeMap<String, SampleFile>> {
    let entry = |path: String| {
        let file = measure(&dir.join(&path)).with_context(|| format!("cannot read samples/{path}"))?;
        Ok((path, file))
    };
    paths.into_iter().map(entry).collect()
}

fn measure(path: &Path) -> io::Result<SampleFile> {
    let file = File::open(path)?;
    Ok(SampleFile { length: file.metadata()?.len(), sha256: Some(digest::hex_of_stream(BufReader::new(file))?) })
}

/// A sentence for each file that was lost, changed or added. `present` are the paths that `dir` holds now.
pub fn verify(dir: &Path, present: Vec<String>, recorded: &BTreeMap<String, SampleFile>) -> Vec<String> {
    let changed = recorded.iter().filter_map(|(path, then)| {
        let fate = match measure(&dir.join(path)) {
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
    let added = present.into_iter().filter(|path| !recorded.contains_key(path));
    changed.chain(added.map(|path| format!("samples/{path} was not there when the run ended"))).collect()
}
