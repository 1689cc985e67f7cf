//! A node is a thing to run commands on, and to power.

use std::cell::Cell;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Engine;
use crate::dns::manifest::text_at;
use crate::history::Clock;
use crate::host::{Command, Poll, archive, machine, poll_until};
use crate::model::NodeSelector;

const RULES_DIR: &str = "/etc/dnsdrill/rules";
/// On the same file system as kubelet's logs.
const KEPT_LOGS_DIR: &str = "/var/log/dnsdrill";

#[derive(Clone)]
pub struct Node {
    pub name: NodeSelector,
    pub address: Ipv4Addr,
    pub(super) ipv6: Option<Ipv6Addr>,
    engine: Engine,
    container: String,
    network: String,
    powered: Rc<Cell<bool>>,
}

impl Node {
    pub(super) fn new(
        engine: Engine,
        name: NodeSelector,
        container: String,
        network: String,
        (address, ipv6): (Ipv4Addr, Option<Ipv6Addr>),
    ) -> Self {
        Self { name, address, ipv6, engine, container, network, powered: Rc::new(Cell::new(true)) }
    }

    pub fn is_powered(&self) -> bool {
        self.powered.get()
    }

    /// Arguments reach the program as they are: no shell is involved.
    pub fn command(&self, arguments: &[&str]) -> Result<Command> {
        ensure!(self.is_powered(), "{} has no power", self.name);
        Ok(self.engine.docker().args(["exec", "--interactive", &self.container]).args(arguments))
    }

    pub async fn run(&self, arguments: &[&str]) -> Result<String> {
        self.command(arguments)?.run().await
    }

    /// A script of ours. Anything that a user wrote goes into its arguments.
    pub fn shell(&self, script: &'static str, arguments: &[&str]) -> Result<Command> {
        self.command(&[&["bash", "-euc", script, "dnsdrill"], arguments].concat())
    }

    pub async fn put(&self, files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>) -> Result<()> {
        self.command(&["tar", "-x", "-C", "/"])?.input(archive::tar(files)?).run().await.map(drop)
    }

    /// Copies a folder's files to this machine. That works without power too.
    pub async fn fetch_dir(&self, dir: &str, into: &Path) -> Result<()> {
        std::fs::create_dir_all(into)?;
        let source = format!("{}:{dir}/.", self.container);
        self.engine.docker().args(["cp", &source]).arg(std::path::absolute(into)?).run().await.map(drop)
    }

    /// Makes the present log files of one of this node's pods outlast it.
    pub async fn keep_log(&self, pod: &Value) -> Result<()> {
        let script = r#"mkdir -p "$2"; cp --archive --link --force /var/log/pods/*_"$1" "$2""#;
        self.shell(script, &[text_at(pod, "metadata/uid"), KEPT_LOGS_DIR])?.run().await.map(drop)
    }

    /// All that such a pod's containers have logged, earlier starts included. A line may come twice. It needs no API.
    pub async fn pod_log(&self, pod: &Value) -> Result<String> {
        let script = r#"cat {"$2",/var/log/pods}/*_"$1"/*/*.log 2>/dev/null || true"#;
        self.shell(script, &[text_at(pod, "metadata/uid"), KEPT_LOGS_DIR])?.run().await
    }

    /// The logs of the present pods that match a shell's pattern. A pod's folder is named `NAMESPACE_NAME_UID`.
    pub async fn logs(&self, pattern: &str) -> Result<String> {
        self.shell("cat /var/log/pods/$1/*/*.log 2>/dev/null || true", &[pattern])?.run().await
    }

    /// The process of each running container that has this label.
    pub async fn processes(&self, label: &str, value: &str) -> Result<Vec<String>> {
        Ok(self.run(&["dnsdrill-pids", label, value]).await?.lines().map(str::to_owned).collect())
    }

    /// Sets the firewall rules of one name, for now and for every boot. No rules remove them.
    pub async fn set_rules(&self, name: &str, rules: &[String]) -> Result<()> {
        let lines: String = rules.iter().map(|rule| format!("{rule} -m comment --comment {name}\n")).collect();
        if !self.is_powered() {
            let file = archive::tar([(format!("{RULES_DIR}/{name}"), lines)])?;
            return self.engine.unpack_in(&self.container, file).run().await.map(drop);
        }
        let script = r#"cat >"$1"; dnsdrill-network"#;
        self.shell(script, &[&format!("{RULES_DIR}/{name}")])?.input(lines).run().await.map(drop)
    }

    /// How many packets the rules of a name have matched, or `None` if the kernel has no such rule.
    pub async fn matched_packets(&self, name: &str) -> Result<Option<u64>> {
        let saved = self.run(&["iptables-save", "--counters"]).await?;
        let ours = saved.lines().filter(|line| line.split(' ').any(|word| word.trim_matches('"') == name));
        Ok(ours.filter_map(|line| line.strip_prefix('[')?.split(':').next()?.parse::<u64>().ok()).reduce(|a, b| a + b))
    }

    /// Whether a TCP connection from this node is accepted within a second.
    pub async fn reaches(&self, address: Ipv4Addr, port: u16) -> Result<bool> {
        let script = r#"if timeout 1 bash -c ': <"/dev/tcp/$0/$1"' "$1" "$2" 2>/dev/null; then echo reached; fi"#;
        Ok(self.shell(script, &[&address.to_string(), &port.to_string()])?.run().await? == "reached")
    }

    /// On this machine's kernel a node has this machine's clock.
    pub async fn clock(&self) -> Result<Clock> {
        if machine::boot_id() == Some(self.run(&["cat", machine::BOOT_ID]).await?) {
            return Ok(Clock::default());
        }
        Clock::measure(async || Ok(self.run(&["date", "+%s%6N"]).await?.parse()?)).await
    }

    pub async fn is_running(&self) -> Result<bool> {
        Ok(self.engine.docker().args(["inspect", "--format", "{{.State.Running}}", &self.container]).run().await?
            == "true")
    }

    /// No orderly shutdown: the disk survives, and memory does not.
    pub async fn power_off(&self) -> Result<()> {
        self.powered.set(false);
        self.engine.docker().args(["kill", &self.container]).run().await?;
        let stopped = async || Ok(Poll::when(!self.is_running().await?, "it is still running"));
        poll_until(format!("{} has stopped", self.name), Duration::from_secs(30), stopped).await?;
        // Docker would give it the lowest free address at its next start, which may be another stopped node's.
        self.engine.docker().args(["network", "disconnect", &self.network, &self.container]).run().await?;
        let address = self.address.to_string();
        self.engine
            .docker()
            .args(["network", "connect", "--ip", &address, &self.network, &self.container])
            .args(self.ipv6.map(|address| format!("--ip6={address}")))
            .run()
            .await
            .map(drop)
    }

    /// Returns once the node has restored its routes and any faults. Until it has booted, it takes no command.
    pub async fn power_on(&self) -> Result<()> {
        self.engine.finish(self.engine.docker().args(["start", &self.container])).await?;
        let booted = async || Ok(Poll::when(self.engine.has_booted(&self.container).await?, "systemd is starting"));
        poll_until(format!("{} has booted", self.name), Duration::from_secs(60), booted).await?;
        self.powered.set(true);
        let restored = self.run(&["systemctl", "is-active", "dnsdrill-network"]).await;
        restored.with_context(|| format!("{} has not restored its routes and faults", self.name))?;
        let addresses = self.run(&["ip", "-brief", "-4", "address"]).await?;
        ensure!(
            addresses.contains(&format!(" {}/", self.address)),
            "{} came back without its address {}",
            self.name,
            self.address
        );
        Ok(())
    }
}
