//! The words of a diagnosis. docs/diagnosis.md explains each.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shape::variant_name;

/// A place on a query's way, from the first to the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Hop {
    /// The pod's own resolver, with its resolv.conf.
    Client,
    NodeCache,
    /// The Service's address, or the network behind it.
    Service,
    Replica,
    Upstream,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    SearchList,
    AaaaFailing,
    AnswerTruncated,
    UpstreamFailing,
    CacheFrozen,
    LocalServerDown,
    ServiceMissing,
    EndpointOutdated,
    NodeLost,
    ReplicaFrozen,
    NoReadyEndpoint,
    ProxyOutdated,
    TrafficDropped,
    NotSynced,
    ReplicaRestarted,
    ProcessKilled,
    ApiUnreachable,
    ConfigChanged,
    FileMissing,
    ReplicaLeft,
    NodeStarting,
    FlowStuck,
    ChangedBefore,
    NotFound,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&variant_name(self))
    }
}
