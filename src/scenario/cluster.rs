use std::fmt;
use std::net::Ipv4Addr;
use std::str::FromStr;

use ipnet::Ipv4Net;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::kind_config::KindConfig;
use crate::dns::corefile::Version;
use crate::model::shape::serde_as_text;
use crate::model::{Diagnostic, NodeSelector, Role, Span};

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ClusterSpec {
    pub control_planes: u16,
    pub workers: u16,
    pub edges: u16,
    pub edge_hub: Option<EdgeHub>,
    pub kubernetes: Option<KubernetesVersion>,
    pub coredns: Option<CoreDnsVersion>,
    /// Runs under the name of `coredns` where that version cannot be had.
    pub coredns_stand_in: Option<CoreDnsVersion>,
    /// How long a silent node counts as alive. Kubernetes' own time if left out.
    pub node_monitor_grace_period: Option<Span>,
    /// How long pods stay on a dead node unless they say otherwise. Kubernetes' own time if left out.
    pub default_toleration: Option<Span>,
    /// The address that kubelet gives to pods.
    pub cluster_dns: Option<Address>,
    pub ip_family: Option<IpFamily>,
    pub proxy_mode: Option<ProxyMode>,
    /// The path of the user's own configuration for kind.
    pub kind_config: Option<String>,
    #[serde(skip)]
    pub kind: Option<Box<KindConfig>>,
    /// Set by that file, or by the address of a topology's Service.
    #[serde(skip)]
    pub service_range: Option<Ipv4Net>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum IpFamily {
    #[serde(alias = "IPv4")]
    Ipv4,
    #[serde(alias = "IPv6")]
    Ipv6,
    Dual,
}

/// How kube-proxy leads a Service's address to its pods.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum ProxyMode {
    Iptables,
    Nftables,
}

impl Default for ClusterSpec {
    fn default() -> Self {
        Self {
            control_planes: 1,
            workers: 0,
            edges: 0,
            edge_hub: None,
            kubernetes: None,
            coredns: None,
            coredns_stand_in: None,
            node_monitor_grace_period: None,
            default_toleration: None,
            cluster_dns: None,
            ip_family: None,
            proxy_mode: None,
            kind_config: None,
            kind: None,
            service_range: None,
        }
    }
}

impl ClusterSpec {
    pub const MOST_NODES: usize = 32;
    /// kind's own IPv6 range of Services.
    pub const SERVICES_6: &str = "fd00:10:96::/112";
    /// Of pods, of nodes, and link-local.
    pub(super) const TAKEN_RANGES: [&str; 3] = ["10.244.0.0/16", "10.213.0.0/16", "169.254.0.0/16"];

    pub fn count(&self, role: Role) -> u16 {
        match role {
            Role::ControlPlane => self.control_planes,
            Role::Worker => self.workers,
            Role::Edge => self.edges,
        }
    }

    pub fn nodes(&self) -> Vec<NodeSelector> {
        Role::ALL
            .into_iter()
            .flat_map(|role| (1..=self.count(role)).map(move |number| NodeSelector { role, number }))
            .collect()
    }

    pub fn has_ipv6(&self) -> bool {
        matches!(self.ip_family, Some(IpFamily::Ipv6 | IpFamily::Dual))
    }

    /// The IPv4 range of Services.
    pub fn services(&self) -> Ipv4Net {
        self.service_range.unwrap_or(Ipv4Net::new_assert(Ipv4Addr::new(10, 96, 0, 0), 16))
    }

    pub fn may_hold_services(range: Ipv4Net) -> bool {
        let taken = Self::TAKEN_RANGES.iter().filter_map(|taken| taken.parse::<Ipv4Net>().ok());
        taken.into_iter().all(|taken| !taken.contains(&range) && !range.contains(&taken))
    }

    pub fn hub_caches_discovery(&self) -> bool {
        self.edge_hub.as_ref().is_none_or(|hub| hub.cache_discovery)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct EdgeHub {
    pub cache_discovery: bool,
}

/// A minor release, such as 1.34. Its patch level is that of the node image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct KubernetesVersion {
    pub minor: u16,
}

impl FromStr for KubernetesVersion {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let minor = text.trim_start_matches('v').strip_prefix("1.").and_then(|minor| minor.parse().ok());
        minor.map(|minor| Self { minor }).ok_or_else(|| {
            Diagnostic::new(format!("{text:?} is not a minor release of Kubernetes")).help("write one such as 1.34")
        })
    }
}

impl fmt::Display for KubernetesVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.minor)
    }
}

serde_as_text!(KubernetesVersion);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CoreDnsVersion(pub Version);

impl FromStr for CoreDnsVersion {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        text.parse().map(Self).map_err(|_| {
            Diagnostic::new(format!("{text:?} is not a version of CoreDNS")).help("write one such as 1.8.4")
        })
    }
}

impl fmt::Display for CoreDnsVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

serde_as_text!(CoreDnsVersion);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address(pub Ipv4Addr);

impl FromStr for Address {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        text.parse().map(Self).map_err(|_| {
            Diagnostic::new(format!("{text:?} is not an IPv4 address")).help("write one such as 169.254.2.1")
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

serde_as_text!(Address);
