//! How the caller of a probe ends it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::model::Span;

/// When to stop sending. Queries in flight are still awaited.
#[derive(Default)]
pub struct Control {
    pub duration: Option<Span>,
    pub stop: Arc<AtomicBool>,
}
