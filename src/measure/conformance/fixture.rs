//! The Services whose records are asked for. Most have endpoints without pods, at addresses that nobody routes.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::try_join_all;
use serde_json::{Value, json};

use super::examiners::{PART_LABEL, Part};
use crate::cluster::{Api, ObjectId};
use crate::dns::manifest::{self, SERVICE_LABEL, list_at};
use crate::host::{Poll, poll_until};
use crate::model::{SECOND, now};

/// Each one's name, protocol and number. A pod's port has the same number, since servers differ in which they tell.
pub const PORTS: [(&str, &str, u16); 2] = [("http", "TCP", 80), ("game", "UDP", 7777)];

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    V4,
    V6,
}

impl Family {
    pub fn of(address: &IpAddr) -> Self {
        if address.is_ipv4() { Family::V4 } else { Family::V6 }
    }

    pub fn name(self) -> &'static str {
        if self == Family::V4 { "IPv4" } else { "IPv6" }
    }
}

#[derive(Clone)]
pub struct Member {
    /// The last part of its addresses.
    pub number: u8,
    pub hostname: Option<String>,
    pub ready: bool,
}

impl Member {
    pub fn named(number: u8, hostname: impl ToString) -> Self {
        Self { number, hostname: Some(hostname.to_string()), ready: true }
    }
}

/// The endpoints of a headless Service, slice by slice.
pub fn slices(service: &str) -> Vec<Vec<Member>> {
    let plain = |numbers: std::ops::Range<u8>| -> Vec<Member> {
        numbers.map(|number| Member { number, hostname: None, ready: true }).collect()
    };
    match service {
        "headless" => vec![vec![Member::named(1, "one"), Member::named(2, "two")]],
        "twins" => vec![vec![Member::named(3, "twin"), Member::named(4, "twin")]],
        "mixed" => vec![vec![Member::named(5, "up"), Member { ready: false, ..Member::named(6, "down") }]],
        "anonymous" => vec![plain(7..9)],
        // While slices are rebalanced, an endpoint is in two of them.
        "sliced" => vec![plain(10..12), plain(11..13), plain(13..14)],
        // In either family, too much for 512 bytes and not for 1232.
        "medium" => vec![plain(20..56)],
        "large" => vec![plain(100..200)],
        _ => Vec::new(),
    }
}

pub struct Fixture<'a> {
    api: &'a Api,
    pub namespace: &'a str,
    /// Tells this suite's addresses from those of the last minutes, whose PTR records may still be cached.
    block: u16,
    /// Of the Service `cluster-ip`: one for each family of the cluster, the primary first.
    pub cluster_ips: Vec<IpAddr>,
    /// Of the Services `unnamed`, `letters` and `short`.
    pub single_ips: [IpAddr; 3],
    pub api_ip: IpAddr,
}

fn service(name: &str, more: Value) -> Value {
    let ports = PORTS.map(|(name, protocol, port)| json!({"name": name, "protocol": protocol, "port": port}));
    let mut service =
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": {"ports": ports}});
    json_patch::merge(&mut service["spec"], &more);
    service
}

impl<'a> Fixture<'a> {
    pub async fn create(api: &'a Api, namespace: &'a str) -> Result<Self> {
        let addresses = |service: &Value| manifest::addresses(service, "spec/clusterIPs");
        let first = |service: &Value| addresses(service).first().copied().context("a Service got no address");
        let single = async |name, more| first(&api.apply(&service(name, more), namespace).await?);
        let dual = api.apply(&service("cluster-ip", json!({"ipFamilyPolicy": "PreferDualStack"})), namespace).await?;
        let fixture = Self {
            api,
            namespace,
            block: (now() / SECOND % 512) as u16,
            cluster_ips: addresses(&dual),
            single_ips: [
                single("unnamed", json!({"ports": [{"port": 80}]})).await?,
                single("letters", json!({})).await?,
                single("short", json!({})).await?,
            ],
            api_ip: first(&api.get(&ObjectId::new("service", "default", "kubernetes")).await?)?,
        };

        let of_pods = |name, part: Part, publish: bool| {
            let selector = json!({PART_LABEL: part.name()});
            let spec = json!({
                "clusterIP": "None", "ipFamilyPolicy": "PreferDualStack", "selector": selector, "publishNotReadyAddresses": publish,
            });
            service(name, spec)
        };
        let selecting = [
            of_pods("pods", Part::Examiner, false),
            of_pods("published", Part::Configured, true),
            of_pods("unpublished", Part::Configured, false),
        ];
        try_join_all(selecting.iter().map(|service| api.apply(service, namespace))).await?;
        let headless = ["headless", "twins", "mixed", "anonymous", "sliced", "medium", "large"];
        try_join_all(headless.map(async |name| fixture.put_headless(name, &slices(name)).await)).await?;
        Ok(fixture)
    }

    pub fn primary(&self) -> Family {
        Family::of(&self.single_ips[0])
    }

    /// The families in which a headless Service has endpoints.
    pub fn families(&self, service: &str) -> Vec<Family> {
        match service {
            "headless" | "twins" => self.cluster_ips.iter().map(Family::of).collect(),
            _ => vec![self.primary()],
        }
    }

    /// From the ranges for benchmarks and for documentation.
    pub fn address(&self, family: Family, number: u8) -> IpAddr {
        let [high, low] = self.block.to_be_bytes();
        match family {
            Family::V4 => Ipv4Addr::new(198, 18 + high, low, number).into(),
            Family::V6 => Ipv6Addr::new(0x2001, 0xdb8, self.block + 1, 0, 0, 0, 0, number.into()).into(),
        }
    }

    pub fn name(&self, service: &str, zone: &str) -> String {
        format!("{service}.{}.svc.{zone}.", self.namespace)
    }

    pub async fn put_alias(&self, name: &str, target: &str) -> Result<()> {
        let alias = service(name, json!({"type": "ExternalName", "externalName": target.trim_end_matches('.')}));
        self.api.apply(&alias, self.namespace).await.map(drop)
    }

    pub async fn put_headless(&self, name: &str, slices: &[Vec<Member>]) -> Result<()> {
        let headless = service(name, json!({"clusterIP": "None"}));
        let ports = &headless["spec"]["ports"];
        self.api.apply(&headless, self.namespace).await?;
        for family in self.families(name) {
            for (index, members) in slices.iter().enumerate() {
                let endpoint = |member: &Member| {
                    let addresses = [self.address(family, member.number)];
                    json!({"addresses": addresses, "hostname": member.hostname, "conditions": {"ready": member.ready}})
                };
                let slice = json!({
                    "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": family.name(),
                    "metadata": {
                        "name": format!("{name}-{}-{index}", family.name().to_lowercase()),
                        "labels": {SERVICE_LABEL: name, "endpointslice.kubernetes.io/managed-by": "dnsdrill"},
                    },
                    "ports": ports, "endpoints": members.iter().map(endpoint).collect::<Vec<_>>(),
                });
                self.api.apply(&slice, self.namespace).await?;
            }
        }
        Ok(())
    }

    pub async fn delete(&self, name: &str) -> Result<()> {
        self.api.delete(&ObjectId::new("service", self.namespace, name), false).await.map(drop)
    }

    /// The endpoints of real pods are the cluster's to write, and their delay is not the DNS server's.
    pub async fn await_pod_endpoints(&self, examiners: usize) -> Result<()> {
        poll_until("the suite's pods are endpoints", Duration::from_secs(60), async || {
            let slices = self.api.list("endpointslices", Some(self.namespace), "").await?;
            let count = |service: &str, ready: bool| {
                let own = slices.iter().filter(|slice| slice["metadata"]["labels"][SERVICE_LABEL] == service);
                let endpoints = own.flat_map(|slice| list_at(slice, "endpoints"));
                endpoints.filter(|endpoint| endpoint["conditions"]["ready"] == ready).count() / self.cluster_ips.len()
            };
            let counts = [count("pods", true), count("published", true), count("unpublished", false)];
            Ok(Poll::when(counts == [examiners, 1, 1], format!("its three Services have {counts:?}")))
        })
        .await
    }
}
