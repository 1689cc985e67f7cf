//! Renders a DNS topology, fits it to a new cluster, and installs it.

mod adapt;
mod dump;
mod helm;
mod images;
mod install;
mod render;
mod rollout;
#[cfg(test)]
mod tests;

pub use helm::offer_helm;
pub use images::CoreDns;
pub use install::{install, objects_of_file};
pub use render::{Prepared, Unusable, prepare};
