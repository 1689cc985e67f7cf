//! What earlier explorations have found.

use serde::{Deserialize, Serialize};

/// The part of an `exploration.json` that a later exploration reads.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Baseline {
    findings: Vec<Known>,
    #[serde(default)]
    known_from_earlier: Vec<Known>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Known {
    pub name: String,
    pub description: String,
}

impl Baseline {
    pub(super) fn all(&self) -> impl Iterator<Item = &Known> {
        self.findings.iter().chain(&self.known_from_earlier)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.all().any(|known| known.name == name)
    }
}
