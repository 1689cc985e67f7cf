//! What a diagnosis has to explain.

use std::net::SocketAddr;

use crate::history::Stream;
use crate::model::{Outcome, Range};

/// One disruption of one stream, or some of its strays that lie close together.
pub struct Symptom<'a> {
    pub stream: &'a Stream,
    pub server: Option<SocketAddr>,
    /// From its first to its last failed sample.
    pub during: Range,
    /// Its commonest failure.
    pub outcome: Outcome,
    /// It begins with the first sample after a power cut.
    pub from_boot: bool,
}
