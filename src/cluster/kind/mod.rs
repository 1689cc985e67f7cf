//! Real kind clusters, on the user's Docker or in the sandbox.

mod authority;
mod blueprint;
mod boot;
mod config;
mod create;
mod doctor;
mod edge;
mod engine;
mod handle;
mod head_start;
mod image;
mod kubeadm;
pub mod leftovers;
mod network;
mod node;
mod obtain;
mod policies;
mod prebuilt;
mod provision;
mod release;
mod running;
mod session;
mod snapshot;
pub mod users_nodes;

pub use blueprint::{Blueprint, KubeadmDns};
pub use config::DOMAIN;
pub use doctor::diagnose;
pub use engine::Engine;
pub use handle::ClusterHandle;
pub use head_start::UNFITTED_COREFILE;
pub use image::{Additions, NodeImage};
pub use obtain::Order;
pub use policies::enable_network_policies;
pub use session::{ChosenEngine, EngineChoice, Session};
