//! A cluster's addresses, and how they are routed.

use std::fmt;
use std::net::Ipv4Addr;
use std::str::FromStr;

use ipnet::Ipv4Net;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Diagnostic;
use crate::model::shape::serde_as_text;

/// kind's own IPv6 range of Services.
pub(super) const SERVICES_6: &str = "fd00:10:96::/112";
/// Of pods, of nodes, and link-local.
pub(super) const TAKEN_RANGES: [&str; 3] = ["10.244.0.0/16", "10.213.0.0/16", "169.254.0.0/16"];

pub(super) fn may_hold_services(range: Ipv4Net) -> bool {
    let mut taken = TAKEN_RANGES.iter().filter_map(|taken| taken.parse::<Ipv4Net>().ok());
    taken.all(|taken| !taken.contains(&range) && !range.contains(&taken))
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
