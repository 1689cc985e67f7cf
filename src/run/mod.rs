//! The one way in which a plan is run, whoever provides its cluster.

mod batch;
mod explorer;
mod needs;
mod pipeline;
pub mod provider;
mod stop;
#[cfg(test)]
mod tests;

pub use batch::{Batch, default_jobs, judge_stored};
pub use explorer::Explorer;
