//! A cluster's own Docker network, and the upstream resolver on it.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};

use anyhow::{Result, bail};
use ipnet::{Ipv4Net, Ipv6Net};
use serde::{Deserialize, Serialize};

use super::engine::Engine;
use super::image::NodeImage;
use crate::cluster::payload::AGENT_ON_NODE;
use crate::model::random;

/// On a network: the id of the handle that has it.
pub const CLUSTER_LABEL: &str = "dnsdrill.io/cluster";
pub const UPSTREAM_LABEL: &str = "dnsdrill.io/upstream-of";
/// The node script dnsdrill-network relies on this place in the subnet.
const UPSTREAM_HOST: u8 = 253;
/// Below the ports that systems hand out at random.
const FIRST_API_PORT: u16 = 21300;
const MTU: &str = "com.docker.network.driver.mtu";

/// Where it has been lowered, as behind a VPN, larger packets vanish and a pull hangs. A new network does not inherit it.
async fn default_mtu(engine: &Engine) -> Option<u32> {
    let format = format!("{{{{index .Options {MTU:?}}}}}");
    engine.docker().args(["network", "inspect", "--format", &format, "bridge"]).run().await.ok()?.parse().ok()
}

fn range_of(subnet: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(10, 213, subnet, 0), 24)
}

/// The subnets that clusters may use: those of 10.213.0.0/16 to which this machine has no route yet.
fn candidates() -> Vec<u8> {
    let table = std::fs::read_to_string("/proc/thread-self/net/route").unwrap_or_default();
    let route = |line: &str| {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let address =
            |index: usize| Some(Ipv4Addr::from(u32::from_str_radix(fields.get(index)?, 16).ok()?.to_ne_bytes()));
        // A VPN's wide routes, such as all of 10.0.0.0/8, yield to a narrower one.
        Ipv4Net::with_netmask(address(1)?, address(7)?).ok().filter(|route| route.prefix_len() >= 16)
    };
    let routes: Vec<Ipv4Net> = table.lines().filter_map(route).collect();
    let is_routed = |range: Ipv4Net| routes.iter().any(|route| route.contains(&range) || range.contains(route));
    (0..=255).filter(|subnet| !is_routed(range_of(*subnet))).collect()
}

pub fn subnet_is_free() -> bool {
    !candidates().is_empty()
}

/// The IPv6 address with the same place in a cluster's network.
fn in_ipv6(address: Ipv4Addr) -> Ipv6Addr {
    let [.., subnet, host] = address.octets();
    Ipv6Addr::new(0xfd00, 0x213, 1 + u16::from(subnet), 0, 0, 0, 0, host.into())
}

pub fn upstream_name(cluster: &str) -> String {
    format!("{cluster}-upstream")
}

/// Only a network with a subnet of its own lets a node keep its address through a power cut. Whoever has the network
/// has its name, its subnet and its port, so it is made before a cluster's containers and removed after them.
#[derive(Serialize, Deserialize)]
pub struct Network {
    /// It is the cluster's name too.
    pub name: String,
    /// The third number of its addresses.
    pub subnet: u8,
    pub with_ipv6: bool,
}

impl Network {
    /// Takes one of the `reserved` subnets only if no other is free.
    pub async fn create(engine: &Engine, id: &str, with_ipv6: bool, reserved: &[u8]) -> Result<Self> {
        let mut subnets = candidates();
        // Two sandboxes do not see each other's, and their snapshots may later be wanted in one.
        random().shuffle(&mut subnets);
        subnets.sort_by_key(|subnet| reserved.contains(subnet));
        for subnet in subnets {
            let network = Self { name: id.to_owned(), subnet, with_ipv6 };
            if network.claim(engine, id).await? {
                return Ok(network);
            }
        }
        bail!(
            "every subnet of 10.213.0.0/16, or its port from {FIRST_API_PORT} up, is in use\n  help: run `dnsdrill clean`, or use --engine sandbox"
        )
    }

    /// Makes it for the handle with this id. False if its name, its subnet or its port is taken.
    pub async fn claim(&self, engine: &Engine, id: &str) -> Result<bool> {
        if !candidates().contains(&self.subnet) {
            return Ok(false);
        }
        let ipv6 = ["--ipv6".to_owned(), format!("--subnet={}/64", in_ipv6(range_of(self.subnet).network()))];
        let create = (engine.docker().args(["network", "create"]))
            .args(["--label", &engine.owner_label(), "--label", &format!("{CLUSTER_LABEL}={id}")])
            .args(default_mtu(engine).await.map(|mtu| format!("--opt={MTU}={mtu}")))
            .args(["--subnet", &range_of(self.subnet).to_string(), &self.name])
            .args(ipv6.into_iter().filter(|_| self.with_ipv6));
        match engine.finish(create).await {
            Ok(_) if TcpListener::bind((Ipv4Addr::LOCALHOST, self.api_port())).is_ok() => Ok(true),
            Ok(made) => engine.finish(engine.docker().args(["network", "rm", &made])).await.map(|_| false),
            Err(error) if ["overlap", "already exists"].iter().any(|sign| error.to_string().contains(sign)) => {
                Ok(false)
            }
            Err(error) => Err(error),
        }
    }

    /// Where this machine reaches the cluster's API. It goes with the subnet, and so stays the cluster's own while its
    /// control plane is off. A port that kind picks is free for anybody then, and until its node has started.
    pub fn api_port(&self) -> u16 {
        FIRST_API_PORT + u16::from(self.subnet)
    }

    pub fn upstream(&self) -> Ipv4Addr {
        let [a, b, c, _] = range_of(self.subnet).network().octets();
        Ipv4Addr::new(a, b, c, UPSTREAM_HOST)
    }

    /// The resolver lives beside the nodes, as a real one would, so that no fault on a node takes it along.
    pub async fn start_upstream(&self, engine: &Engine, image: &NodeImage) -> Result<()> {
        let (cluster, address) = (&self.name, self.upstream());
        let run = (engine.docker().args(["run", "--detach"]))
            .args(["--name", &upstream_name(cluster), "--label", &format!("{UPSTREAM_LABEL}={cluster}")])
            .args(["--network", cluster, "--ip", &address.to_string()])
            .args(self.with_ipv6.then(|| format!("--ip6={}", in_ipv6(address))))
            .args(["--entrypoint", AGENT_ON_NODE, &image.reference, "agent", "upstream"]);
        engine.finish(run).await.map(drop)
    }

    /// The addresses of each running container, by its name.
    pub async fn addresses(&self, engine: &Engine) -> Result<BTreeMap<String, (Ipv4Addr, Option<Ipv6Addr>)>> {
        let inspect = engine.docker().args(["network", "inspect", "--format", "{{json .Containers}}", &self.name]);
        let containers: BTreeMap<String, Attached> = serde_json::from_str(&inspect.run().await?)?;
        let entry = |container: &Attached| {
            let ipv4 = container.ipv4.parse::<Ipv4Net>()?.addr();
            let ipv6 = container.ipv6.parse::<Ipv6Net>().ok().map(|net| net.addr());
            Ok((container.name.clone(), (ipv4, ipv6)))
        };
        containers.values().map(entry).collect()
    }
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
