//! Saves a cluster that no run has touched, and gives each run a copy of it.
//!
//! A snapshot holds what kubeadm and dnsdrill wrote to each node: certificates, configuration and etcd's data. It has no
//! image and no pod's files, so it is small and outlasts a change of the agent. A copy has the same names and addresses,
//! since the certificates hold them. One engine therefore runs one copy at a time, and clusters that run side by side
//! come from snapshots of their own.

mod credentials;
mod inventory;
mod key;
mod leaders;
mod restore;
mod save;
mod store;

use std::net::{Ipv4Addr, Ipv6Addr};
use std::time::Duration;

pub use key::Key;
use serde::{Deserialize, Serialize};
pub use store::SnapshotStore;

use self::inventory::Inventory;
use super::network::Network;
use crate::model::Micros;

/// For each thing that saving or restoring waits for.
const DEADLINE: Duration = Duration::from_secs(120);

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    pub saved_at: Micros,
    pub network: Network,
    kubeconfig: String,
    /// The nodes, and then the load balancer if there is one.
    containers: Vec<Container>,
    inventory: Inventory,
}

#[derive(Serialize, Deserialize)]
struct Container {
    name: String,
    address: (Ipv4Addr, Option<Ipv6Addr>),
    /// Of `docker create`, up to the image.
    options: Vec<String>,
    /// `None` for a node, which gets the node image of the command that restores it.
    image: Option<String>,
    /// A tar archive to unpack at the root, in Base64.
    files: String,
}
