//! Where queries are sent. No packet leaves it, every port is free, and no firewall of the machine has a say.

use std::fs;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::process::Command;

use anyhow::{Context, Result};
use nix::sched::{CloneFlags, unshare};
use nix::unistd::{getegid, geteuid};

use super::cpu_core::Core;
use super::process::timed;

/// Every client asks for this name, and every server answers with this address.
pub const NAME: &str = "db.example";
pub const ADDRESS: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 1);

/// Whatever sends or serves takes one of these, so it cannot run in the machine's own network.
pub struct Network {
    pub server: SocketAddrV4,
    pub server_core: Core,
    pub client_core: Core,
}

impl Network {
    /// Moves this process, which must still have only one thread, into a new network namespace.
    pub fn isolate() -> Result<Self> {
        let (user, group) = (geteuid(), getegid());
        unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNET).context("cannot make a network namespace")?;
        // As root of the user namespace, `ip` may configure the network.
        let maps =
            [("setgroups", "deny".into()), ("uid_map", format!("0 {user} 1")), ("gid_map", format!("0 {group} 1"))];
        for (file, content) in maps {
            fs::write(format!("/proc/self/{file}"), content).with_context(|| format!("cannot write {file}"))?;
        }
        timed(Command::new("ip").args(["link", "set", "lo", "up"]), &[0])?;
        let (server_core, client_core) = Core::first_and_last()?;
        Ok(Self { server: SocketAddrV4::new(Ipv4Addr::LOCALHOST, 5353), server_core, client_core })
    }
}
