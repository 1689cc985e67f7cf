//! What asks and watches in a cluster while a run goes on.

pub mod conformance;
pub mod observer;
pub mod probes;
