//! A cluster's own Docker network, and the upstream resolver on it.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};

use anyhow::{Result, bail};
use ipnet::{Ipv4Net, Ipv6Net};
use serde::Deserialize;

use super::engine::Engine;
use super::image::NodeImage;
use crate::cluster::payload::AGENT_ON_NODE;

pub const UPSTREAM_LABEL: &str = "dnsdrill.io/upstream-of";
/// The node script dnsdrill-network relies on this place in the subnet.
const UPSTREAM_HOST: u8 = 253;
/// Below the ports that systems hand out at random.
const FIRST_API_PORT: u16 = 21300;

/// The subnets that clusters may use: those of 10.213.0.0/16 to which this machine has no route yet.
fn candidates() -> Vec<Ipv4Net> {
    let table = std::fs::read_to_string("/proc/thread-self/net/route").unwrap_or_default();
    let route = |line: &str| {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let address =
            |index: usize| Some(Ipv4Addr::from(u32::from_str_radix(fields.get(index)?, 16).ok()?.to_ne_bytes()));
        // A VPN's wide routes, such as all of 10.0.0.0/8, yield to a narrower one.
        Ipv4Net::with_netmask(address(1)?, address(7)?).ok().filter(|route| route.prefix_len() >= 16)
    };
    let routes: Vec<Ipv4Net> = table.lines().filter_map(route).collect();
    let all = (0..=255).map(|third| Ipv4Net::new_assert(Ipv4Addr::new(10, 213, third, 0), 24));
    all.filter(|subnet| !routes.iter().any(|route| route.contains(subnet) || subnet.contains(route))).collect()
}

pub fn subnet_is_free() -> bool {
    !candidates().is_empty()
}

/// The IPv6 address with the same place in a cluster's network.
fn in_ipv6(address: Ipv4Addr) -> Ipv6Addr {
    let [.., subnet, host] = address.octets();
    Ipv6Addr::new(0xfd00, 0x213, 1 + u16::from(subnet), 0, 0, 0, 0, host.into())
}

/// Where this machine reaches a cluster's API. It goes with the subnet, and so stays the cluster's own while its
/// control plane is off. A port that kind picks is free for anybody then, and until its node has started.
pub fn api_port(subnet: Ipv4Net) -> u16 {
    FIRST_API_PORT + u16::from(subnet.network().octets()[2])
}

/// Only a network with a subnet of its own lets a node keep its address through a power cut.
pub async fn create(engine: &Engine, name: &str, with_ipv6: bool) -> Result<Ipv4Net> {
    for subnet in candidates() {
        let ipv6 = with_ipv6.then(|| ["--ipv6".to_owned(), format!("--subnet={}/64", in_ipv6(subnet.network()))]);
        let create = engine.docker().args([
            "network",
            "create",
            "--label",
            &engine.owner_label(),
            "--subnet",
            &subnet.to_string(),
            name,
        ]);
        match engine.finish(create.args(ipv6.into_iter().flatten())).await {
            Ok(_) if TcpListener::bind((Ipv4Addr::LOCALHOST, api_port(subnet))).is_ok() => return Ok(subnet),
            Ok(_) => drop(engine.finish(engine.docker().args(["network", "rm", name])).await?),
            Err(error) if error.to_string().contains("overlap") => {}
            Err(error) => return Err(error),
        }
    }
    bail!(
        "every subnet of 10.213.0.0/16, or its port from {FIRST_API_PORT} up, is in use\n  help: run `dnsdrill clean`, or use --engine sandbox"
    )
}

pub fn upstream_name(cluster: &str) -> String {
    format!("{cluster}-upstream")
}

/// The resolver lives beside the nodes, as a real one would, so that no fault on a node takes it along.
pub async fn start_upstream(
    engine: &Engine,
    cluster: &str,
    subnet: Ipv4Net,
    with_ipv6: bool,
    image: &NodeImage,
) -> Result<Ipv4Addr> {
    let [a, b, c, _] = subnet.network().octets();
    let address = Ipv4Addr::new(a, b, c, UPSTREAM_HOST);
    let run = (engine.docker())
        .args(["run", "--detach", "--name", &upstream_name(cluster), "--label", &format!("{UPSTREAM_LABEL}={cluster}")])
        .args(["--network", cluster, "--ip", &address.to_string()])
        .args(with_ipv6.then(|| format!("--ip6={}", in_ipv6(address))))
        .args(["--entrypoint", AGENT_ON_NODE, &image.reference, "agent", "upstream"]);
    engine.finish(run).await.map(|_| address)
}

#[derive(Deserialize)]
struct Attached {
    #[serde(rename = "Name")]
    name: String,
    #[serde(rename = "IPv4Address")]
    ipv4: String,
    /// Empty without one.
    #[serde(rename = "IPv6Address")]
    ipv6: String,
}

/// The addresses of each container on a network, by its name.
pub async fn addresses(engine: &Engine, network: &str) -> Result<BTreeMap<String, (Ipv4Addr, Option<Ipv6Addr>)>> {
    let json = engine.docker().args(["network", "inspect", "--format", "{{json .Containers}}", network]).run().await?;
    let containers: BTreeMap<String, Attached> = serde_json::from_str(&json)?;
    let entry = |container: &Attached| {
        let ipv4 = container.ipv4.parse::<Ipv4Net>()?.addr();
        let ipv6 = container.ipv6.parse::<Ipv6Net>().ok().map(|net| net.addr());
        Ok((container.name.clone(), (ipv4, ipv6)))
    };
    containers.values().map(entry).collect()
}
