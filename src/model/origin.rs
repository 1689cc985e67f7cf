use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::time::{Micros, rfc3339};

/// How dnsdrill made a run's cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClusterOrigin {
    #[serde(flatten)]
    pub made: Made,
    /// What was wrong with each snapshot that was tried first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub discarded: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "origin", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Made {
    /// By `kind create cluster`, for this run alone.
    Created {
        /// Why it is no copy of a snapshot.
        reason: String,
    },
    /// As a copy of a cluster that no run had touched.
    Restored { saved_at: String },
}

impl ClusterOrigin {
    pub fn created(reason: &str) -> Self {
        Self { made: Made::Created { reason: reason.to_owned() }, discarded: Vec::new() }
    }

    pub fn restored(saved_at: Micros) -> Self {
        Self { made: Made::Restored { saved_at: rfc3339(saved_at).unwrap_or_default() }, discarded: Vec::new() }
    }
}

impl fmt::Display for ClusterOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.made {
            Made::Created { reason } => write!(f, "new, since {reason}")?,
            Made::Restored { saved_at } => write!(f, "restored from a snapshot of {saved_at}")?,
        }
        self.discarded.iter().try_for_each(|cause| write!(f, "; a snapshot was discarded: {cause}"))
    }
}
