//! Carries out steps: faults, changes, waits and assertions.

mod change;
mod conformance;
mod context;
mod crash;
mod executor;
mod fault;
mod kept_logs;
mod targets;
mod wait;

pub use context::{Done, StepContext};
pub use executor::Executor;
