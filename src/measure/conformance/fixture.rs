//! The Services whose records are asked for. Most have endpoints without pods, at addresses that nobody routes.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::try_join_all;
use k8s_openapi::api::core::v1::{self, EndpointAddress, EndpointSubset, Endpoints, Service, ServicePort, ServiceSpec};
use k8s_openapi::api::discovery::v1::{Endpoint, EndpointConditions, EndpointPort, EndpointSlice};
use kube::ResourceExt;
use kube::core::ObjectMeta;

use super::pod::{PART_LABEL, Part, Site};
use crate::cluster::{ObjectId, cluster_ips};
use crate::dns::manifest::SERVICE_LABEL;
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

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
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
    pub site: Site<'a>,
    /// Tells this suite's addresses from those of the last minutes, whose PTR records may still be cached.
    block: u16,
    /// Of the Service `cluster-ip`: one for each family of the cluster, the primary first.
    pub cluster_ips: Vec<IpAddr>,
    /// Of the Services `unnamed`, `letters` and `short`.
    pub single_ips: [IpAddr; 3],
    pub api_ip: IpAddr,
}

/// It has [`PORTS`], unless `spec` has others.
fn service(name: &str, mut spec: ServiceSpec) -> Service {
    let port = |(name, protocol, port): (&str, &str, u16)| ServicePort {
        name: Some(name.into()),
        protocol: Some(protocol.into()),
        port: port.into(),
        ..Default::default()
    };
    spec.ports.get_or_insert_with(|| PORTS.map(port).into());
    Service { metadata: ObjectMeta { name: Some(name.into()), ..Default::default() }, spec: Some(spec), status: None }
}

fn dual_stack() -> ServiceSpec {
    ServiceSpec { ip_family_policy: Some("PreferDualStack".into()), ..Default::default() }
}

impl<'a> Fixture<'a> {
    pub async fn create(site: Site<'a>) -> Result<Self> {
        let (services, namespace) = (site.api.of::<Service>(), site.namespace);
        let service = |name, spec| service(&site.service(name), spec);
        let first = |service: &Service| cluster_ips(service).first().copied().context("a Service got no address");
        let single = async |name, spec| first(&services.apply(&service(name, spec), namespace).await?);
        let unnamed_port = Some(vec![ServicePort { port: 80, ..Default::default() }]);
        let fixture = Self {
            site,
            block: (now() / SECOND % 512) as u16,
            cluster_ips: cluster_ips(&services.apply(&service("cluster-ip", dual_stack()), namespace).await?),
            single_ips: [
                single("unnamed", ServiceSpec { ports: unnamed_port, ..Default::default() }).await?,
                single("letters", ServiceSpec::default()).await?,
                single("short", ServiceSpec::default()).await?,
            ],
            api_ip: first(&services.get("default", "kubernetes").await?)?,
        };

        let of_pods = |name, part: Part, publish: bool| {
            let spec = ServiceSpec {
                cluster_ip: Some("None".into()),
                selector: Some([(PART_LABEL.into(), part.name().into())].into()),
                publish_not_ready_addresses: Some(publish),
                ..dual_stack()
            };
            service(name, spec)
        };
        let selecting = [
            of_pods("pods", Part::Examiner, false),
            of_pods("published", Part::Configured, true),
            of_pods("unpublished", Part::Configured, false),
        ];
        try_join_all(selecting.iter().map(|service| services.apply(service, namespace))).await?;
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
        format!("{}.{}.svc.{zone}.", self.site.service(service), self.site.namespace)
    }

    pub async fn put_alias(&self, name: &str, target: &str) -> Result<()> {
        let (type_, external_name) = (Some("ExternalName".into()), Some(target.trim_end_matches('.').into()));
        let alias = service(&self.site.service(name), ServiceSpec { type_, external_name, ..Default::default() });
        self.site.api.of().apply(&alias, self.site.namespace).await.map(drop)
    }

    pub async fn put_headless(&self, name: &str, slices: &[Vec<Member>]) -> Result<()> {
        let headless =
            service(&self.site.service(name), ServiceSpec { cluster_ip: Some("None".into()), ..Default::default() });
        self.site.api.of().apply(&headless, self.site.namespace).await?;
        for family in self.families(name) {
            for (index, members) in slices.iter().enumerate() {
                self.site.api.of().apply(&self.slice(name, family, index, members), self.site.namespace).await?;
            }
        }
        self.site.api.of().apply(&self.endpoints(name, slices), self.site.namespace).await.map(drop)
    }

    /// The same in the older API, which is all that kube-dns and CoreDNS before 1.8.1 read. For real pods it
    /// holds the primary family alone, so a server must get no more from it here.
    fn endpoints(&self, service: &str, slices: &[Vec<Member>]) -> Endpoints {
        let members: BTreeSet<&Member> = slices.iter().flatten().collect();
        let addresses = |ready| {
            let address = |member: &&Member| EndpointAddress {
                ip: self.address(self.primary(), member.number).to_string(),
                hostname: member.hostname.clone(),
                ..Default::default()
            };
            Some(members.iter().filter(|member| member.ready == ready).map(address).collect())
        };
        let port = |(name, protocol, port): (&str, &str, u16)| v1::EndpointPort {
            name: Some(name.into()),
            protocol: Some(protocol.into()),
            port: port.into(),
            app_protocol: None,
        };
        let subset = EndpointSubset {
            addresses: addresses(true),
            not_ready_addresses: addresses(false),
            ports: Some(PORTS.map(port).into()),
        };
        // The cluster would otherwise write slices of its own for them.
        let labels = Some([("endpointslice.kubernetes.io/skip-mirror".into(), "true".into())].into());
        Endpoints {
            metadata: ObjectMeta { name: Some(self.site.service(service)), labels, ..Default::default() },
            subsets: Some(vec![subset]),
        }
    }

    fn slice(&self, service: &str, family: Family, index: usize, members: &[Member]) -> EndpointSlice {
        let endpoint = |member: &Member| Endpoint {
            addresses: vec![self.address(family, member.number).to_string()],
            hostname: member.hostname.clone(),
            conditions: Some(EndpointConditions { ready: Some(member.ready), ..Default::default() }),
            ..Default::default()
        };
        let port = |(name, protocol, port): (&str, &str, u16)| EndpointPort {
            name: Some(name.into()),
            protocol: Some(protocol.into()),
            port: Some(port.into()),
            app_protocol: None,
        };
        let service = self.site.service(service);
        let labels = [(SERVICE_LABEL, service.as_str()), ("endpointslice.kubernetes.io/managed-by", "dnsdrill")];
        EndpointSlice {
            metadata: ObjectMeta {
                name: Some(format!("{service}-{}-{index}", family.name().to_lowercase())),
                labels: Some(labels.map(|(key, value)| (key.into(), value.into())).into()),
                ..Default::default()
            },
            address_type: family.name().into(),
            ports: Some(PORTS.map(port).into()),
            endpoints: members.iter().map(endpoint).collect(),
        }
    }

    pub async fn delete(&self, name: &str) -> Result<()> {
        self.site
            .api
            .delete(&ObjectId::new("service", self.site.namespace, &self.site.service(name)), false)
            .await
            .map(drop)
    }

    /// The endpoints of real pods are the cluster's to write, and their delay is not the DNS server's.
    pub async fn await_pod_endpoints(&self, examiners: usize) -> Result<()> {
        poll_until("the suite's pods are endpoints", Duration::from_secs(60), async || {
            let slices = self.site.api.of::<EndpointSlice>().list(Some(self.site.namespace), "").await?;
            let count = |service: &str, ready: bool| {
                let own = slices.iter().filter(|slice| {
                    slice.labels().get(SERVICE_LABEL).is_some_and(|it| *it == self.site.service(service))
                });
                let conditions =
                    own.flat_map(|slice| &slice.endpoints).filter_map(|endpoint| endpoint.conditions.as_ref());
                conditions.filter(|conditions| conditions.ready == Some(ready)).count() / self.cluster_ips.len()
            };
            let counts = [count("pods", true), count("published", true), count("unpublished", false)];
            Ok(Poll::when(counts == [examiners, 1, 1], format!("its three Services have {counts:?}")))
        })
        .await
    }
}
