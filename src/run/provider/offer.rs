//! What an existing cluster offers a drill, and with which flag.

use anyhow::Result;

use crate::cluster::existing::PowerCommands;
use crate::cluster::{Dns, cluster_ips};
use crate::model::{Capability, Span};
use crate::run::needs::needs;
use crate::scenario::{Plan, Requirement};
use crate::step::{Flag, Objection};

/// What the user has allowed.
pub struct DrillOptions {
    pub node_access: bool,
    pub outage: bool,
    /// Those on which a step may harm more than DNS.
    pub nodes: Vec<String>,
    pub power: PowerCommands,
    pub abort_after: Span,
}

impl DrillOptions {
    /// To what a plan needs and is not offered.
    pub async fn objections(&self, plan: &Plan, dns: &Dns<'_>) -> Result<Vec<Objection>> {
        let has_ipv6 = dns.service().is_ok_and(|service| cluster_ips(service).iter().any(|address| address.is_ipv6()));
        let made_by_dnsdrill = |what: &str| (format!("{what}, and so needs a cluster that dnsdrill has made"), None);
        let objection = |(who, capability): (String, Capability)| {
            let (why, flag) = match capability {
                Capability::Api | Capability::Kubeconfig | Capability::Registry => return None,
                Capability::Firewall if has_ipv6 => ("stops only IPv4 traffic, and this DNS has IPv6".to_owned(), None),
                Capability::NodeShell | Capability::Firewall if self.node_access => return None,
                Capability::NodeShell | Capability::Firewall => {
                    ("needs a privileged pod".to_owned(), Some(Flag::NodeAccess))
                }
                Capability::Power if self.power.off.is_some() => return None,
                Capability::Power => ("needs a way to switch a node's power".to_owned(), Some(Flag::Power)),
                Capability::NetworkPolicy | Capability::MemoryLimits => {
                    (format!("requires {capability}, which dnsdrill can prove only on a cluster of its own"), None)
                }
                Capability::NodeFiles => made_by_dnsdrill("changes the files of nodes"),
                Capability::ControlPlane => made_by_dnsdrill("stops API servers, or has nodes leave and join"),
                Capability::Upstream => made_by_dnsdrill("uses dnsdrill's upstream resolver"),
            };
            Some(Objection::new(why, flag).of(&who))
        };
        let mut all: Vec<Objection> = needs(plan).filter_map(objection).collect();
        let visitors = plan.probes.iter().filter(|probe| probe.asker().namespace.is_some());
        all.extend(visitors.map(|probe| {
            Objection::new(
                format!("probe {} has a `namespace`, and a drill has pods only in its own", probe.name),
                None,
            )
        }));
        if plan.requires.contains(&Requirement::NodeCache) && dns.find_cache().await?.is_none() {
            all.insert(0, Objection::new("the cluster has no node-local cache", None));
        }
        Ok(all)
    }
}
