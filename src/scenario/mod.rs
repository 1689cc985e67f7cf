//! The scenario format: docs/scenarios.md is its reference. It reads files, and runs nothing.

mod cluster;
mod contents;
mod document;
mod kind_config;
mod limits;
mod other_topologies;
mod params;
mod plan;
mod probe;
mod schema;
mod sequence;
mod source;
pub mod step;
mod target;
mod topology;
mod validate;
mod witness;

pub use cluster::{Address, ClusterSpec, IpFamily, KubernetesVersion, ProxyMode};
#[cfg(test)]
pub use contents::Bundle;
pub use contents::{Chart, Contents, Installer};
pub use document::Scenario;
pub use plan::{Plan, Requirement};
pub use probe::{Ask, Asker, Preset, Probe, Server};
pub use schema::schema;
pub use source::{Layout, Source, read_files, read_text};
pub use step::{Action, Step};
pub use target::{Namespace, NodeRef, Nodes, ObjectRef, Pods};
pub use topology::{Choice, Topology, builtin_topologies};
