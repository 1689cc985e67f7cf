//! A chaos and conformance harness for Kubernetes cluster DNS.
//!
//! The command line is the interface; this library exports only its entry point.

// Elsewhere, what only the sandbox and the raw probes call has no caller.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

mod agent;
mod analysis;
mod cli;
mod cluster;
mod dns;
mod explore;
#[cfg(test)]
mod fuzzing;
mod history;
mod host;
mod measure;
mod model;
mod report;
mod run;
mod scenario;
mod step;

pub use cli::main;

/// What `benches/` and `examples/` need to write and read stored runs. It is no public API.
#[doc(hidden)]
pub mod internal {
    pub use crate::history::{History, Reply, Samples, SegmentReader, SegmentWriter, Store, segment_name};
    pub use crate::model::Answer;
}

/// Property tests draw the same cases in every run.
#[cfg(test)]
fn seeded_cases(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(53);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
