//! From a history to a verdict and its causes. Pure.

pub mod diagnosis;
mod slo_override;
pub mod verdict;

pub use slo_override::SloOverride;
