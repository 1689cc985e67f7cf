//! Renders a DNS topology, fits it to a new cluster, and installs it.

mod adapt;
mod dump;
mod helm;
mod images;
mod install;
mod render;
mod rollout;
mod swaps;
#[cfg(test)]
mod tests;

pub use helm::offer_helm;
pub use images::CoreDns;
pub use install::{Installed, install, objects_of_file};
pub use render::{Prepared, Unusable, kustomize, prepare, template};
pub use swaps::{rehearse, validate_use};
