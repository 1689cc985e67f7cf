//! Searches for the smallest set of mishaps that breaks a DNS. Pure: docs/explore.md states the rules.
//!
//! `survey` reads a topology, `mishap` says what can go wrong in it, and `space` combines that into candidates. `search`
//! chooses the next one by how its `trial`s went. `plans` makes a scenario of it, and `account` sums all of it up.

mod account;
mod baseline;
mod candidate;
mod mishap;
mod plans;
mod search;
mod space;
mod survey;
#[cfg(test)]
pub mod tests;
mod trial;

pub use account::{Attempt, Exploration, Finding, Setting, TRIALS_FOLDER};
pub use baseline::Baseline;
pub use plans::{INTERVAL, Plans};
pub use search::{Search, Started};
pub use space::Space;
pub use trial::Outcome;
