use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How dnsdrill made a run's cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "origin", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ClusterOrigin {
    /// By `kind create cluster`, for this run alone.
    Created {
        /// Why no snapshot was used.
        reason: String,
    },
    /// As a copy of a cluster that no run had touched.
    Restored {
        saved_at: String,
        /// What was wrong with each snapshot that was tried before.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        discarded: Vec<String>,
    },
}

impl fmt::Display for ClusterOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Created { reason } => write!(f, "new, since {reason}"),
            Self::Restored { saved_at, discarded } => {
                write!(f, "restored from a snapshot of {saved_at}")?;
                discarded.iter().try_for_each(|cause| write!(f, "; another was discarded: {cause}"))
            }
        }
    }
}
