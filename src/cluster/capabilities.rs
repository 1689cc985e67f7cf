//! What a cluster may offer beyond its API. Each trait is one [`Capability`](crate::model::Capability).

use std::net::IpAddr;
use std::path::Path;

use anyhow::Result;
use async_trait::async_trait;
use bytes::Bytes;
use ipnet::IpNet;

use crate::agent::upstream::Behaviour;
use crate::host::Command;

pub const API_PORT: u16 = 6443;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProcessState {
    Running,
    Frozen,
    Gone,
}

/// Commands as root on one node. They need no API.
#[async_trait(?Send)]
pub trait Shell {
    /// Arguments reach the program as they are: no shell reads them. It has no input.
    fn command(&self, arguments: &[&str]) -> Result<Command>;

    /// The same with standard input, to which something must be written.
    fn interactive(&self, arguments: &[&str]) -> Result<Command>;

    /// The same for dnsdrill itself.
    fn dnsdrill(&self, arguments: &[&str]) -> Result<Command>;

    /// Copies a folder's files to this machine. That works without power too.
    async fn fetch_dir(&self, dir: &str, into: &Path) -> Result<()>;

    /// The process of each running container that has this label.
    async fn processes(&self, label: &str, value: &str) -> Result<Vec<String>>;

    async fn run(&self, arguments: &[&str]) -> Result<String> {
        self.command(arguments)?.run().await
    }

    /// On a busy machine `docker exec --interactive` loses the end of an empty input, about once in 500 times, and the
    /// program then waits for ever.
    fn fed(&self, arguments: &[&str], input: Bytes) -> Result<Command> {
        if input.is_empty() { self.command(arguments) } else { Ok(self.interactive(arguments)?.input(input)) }
    }

    /// A script of ours. Anything that a user wrote goes into its arguments.
    fn script(&self, script: &'static str, arguments: &[&str]) -> Result<Command> {
        self.command(&[&["bash", "-euc", script, "dnsdrill"], arguments].concat())
    }

    /// Unpacks a tar archive at the root.
    async fn unpack(&self, archive: Vec<u8>) -> Result<()> {
        self.fed(&["tar", "-x", "-C", "/"], archive.into())?.run().await.map(drop)
    }

    /// `None` if there is no such file.
    async fn read_file(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let marked = self.script(r#"if [[ -e $1 ]]; then printf +; cat "$1"; fi"#, &[path])?.bytes().await?;
        Ok(marked.split_first().map(|(_, content)| content.to_vec()))
    }

    /// In place, because a file such as resolv.conf is a mount of its own. `None` removes it.
    async fn write_file(&self, path: &str, content: Option<&[u8]>) -> Result<()> {
        let command = match content {
            Some(content) => {
                self.fed(&["bash", "-euc", r#"mkdir -p "${0%/*}/"; cat >"$0""#, path], content.to_vec().into())?
            }
            None => self.command(&["rm", "-f", path])?,
        };
        command.run().await.map(drop)
    }

    async fn process_state(&self, id: &str) -> Result<ProcessState> {
        let script = r#"sed -n 's/^State:\t//p' "/proc/$1/status" 2>/dev/null || true"#;
        Ok(match self.script(script, &[id])?.run().await?.chars().next() {
            None | Some('Z' | 'X') => ProcessState::Gone,
            Some('T') => ProcessState::Frozen,
            Some(_) => ProcessState::Running,
        })
    }
}

#[async_trait(?Send)]
pub trait Power {
    /// No orderly shutdown: the disk survives, and memory does not.
    async fn off(&self) -> Result<()>;

    /// Returns once the node has booted, and has restored its routes and any faults.
    async fn on(&self) -> Result<()>;

    /// Whether it takes commands: false from the start of `off` until the end of `on`.
    fn is_on(&self) -> bool;

    /// Asks the machine itself.
    async fn is_running(&self) -> Result<bool>;
}

#[async_trait(?Send)]
pub trait Firewall {
    /// Sets the rules of one name, for now and for every boot, also on a node without power. No rules remove them.
    async fn set_rules(&self, name: &str, rules: &[String]) -> Result<()>;

    /// How many packets the rules of a name have matched, or `None` if the kernel has no such rule.
    async fn matched_packets(&self, name: &str) -> Result<Option<u64>>;

    /// Whether a TCP connection from this node is accepted within a second.
    async fn reaches(&self, address: IpAddr, port: u16) -> Result<bool>;

    /// The IPv4 range of the node's pods. It is known while the API is down.
    fn pod_range(&self) -> Option<IpNet>;
}

/// Nodes go by their names.
#[async_trait(?Send)]
pub trait ControlPlane {
    /// Kills it, and keeps it down, also across a boot.
    async fn stop_api_server(&self, node: &str) -> Result<()>;

    /// Fails if it accepts connections, or is about to start.
    async fn prove_api_server_stopped(&self, node: &str) -> Result<()>;

    /// Returns once it accepts connections. It may never have been stopped.
    async fn start_api_server(&self, node: &str) -> Result<()>;

    /// Has a worker forget its cluster. The API is not told.
    async fn reset(&self, node: &str) -> Result<()>;

    /// Returns once the node has asked to join.
    async fn join(&self, node: &str) -> Result<()>;

    /// Returns once a node that has joined is ready, and its pods can be reached.
    async fn await_joined(&self, node: &str) -> Result<()>;
}

/// The resolver to which the cluster's DNS forwards.
#[async_trait(?Send)]
pub trait Upstream {
    fn address(&self) -> IpAddr;

    async fn behave(&self, behaviour: Behaviour) -> Result<()>;
}

pub trait Kubeconfig {
    /// A command on this machine that reaches this cluster and no other.
    fn command(&self, program: &str) -> Command;
}
