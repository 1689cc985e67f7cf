//! The harness's side of probing: what to ask, the pods that ask it, and their samples as they come.

mod admission;
mod alarm;
mod collector;
mod commentary;
mod drill;
mod fleet;
mod health;
mod local;
mod namespace;
mod pod_follower;
mod pods;
mod prober;
mod questions;
mod roster;
mod witnesses;

pub use collector::SampleCollector;
pub use drill::DrillProbes;
pub use fleet::{Fleet, Reach};
pub use local::LocalProbe;
pub use namespace::{ProbeNamespace, Storage, node_name};
pub use pods::{GROUP_LABEL, Group, Placement};
pub use prober::Prober;
