//! A pod that asks what it is told to.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::{self, HostAlias, PodReadinessGate, PodSpec};
use kube::core::ObjectMeta;
use serde::de::DeserializeOwned;

use super::dns_config::{HOST_ALIAS, dns_config};
use crate::agent::examine::{Files, Request};
use crate::cluster::{AgentImage, Api, ObjectId, PodState, agent_command};
use crate::host::{Pipes, Poll, poll_until};
use crate::model::ResolvConf;

pub const PART_LABEL: &str = "dnsdrill.io/part";
const START_DEADLINE: Duration = Duration::from_secs(120);
/// Even if every question takes its whole time.
const ANSWER_DEADLINE: Duration = Duration::from_secs(300);

/// Where pods and Services are made.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub api: &'a Api,
    pub image: &'a AgentImage,
    pub namespace: &'a str,
    /// Ends the name of each Service, so that no server has anything of it in its cache.
    pub suffix: &'a str,
}

impl<'a> Site<'a> {
    /// In a namespace that has never been used.
    pub fn new(api: &'a Api, image: &'a AgentImage, namespace: &'a str) -> Self {
        Self { api, image, namespace, suffix: "" }
    }

    /// A Service's real name. It may follow other labels.
    pub fn service(&self, name: &str) -> String {
        format!("{name}{}", self.suffix)
    }
}

/// The cluster has admitted a pod, and its node cannot run it. The pod is gone again.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unfit(String);

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Examiner,
    Default,
    HostNetwork,
    WithHostNet,
    None,
    /// It has a `dnsConfig`, and is never ready.
    Configured,
}

impl Part {
    pub fn name(self) -> &'static str {
        match self {
            Part::Examiner => "examiner",
            Part::Default => "default",
            Part::HostNetwork => "host-network",
            Part::WithHostNet => "with-host-net",
            Part::None => "none",
            Part::Configured => "configured",
        }
    }

    fn spec(self, site: &Site<'_>, name: &str, base: PodSpec) -> PodSpec {
        let text = |text: &str| Some(text.to_owned());
        match self {
            Part::Examiner => {
                let (address, alias) = HOST_ALIAS;
                let host_aliases = Some(vec![HostAlias { ip: address.into(), hostnames: Some(vec![alias.into()]) }]);
                PodSpec { hostname: text(name), subdomain: Some(site.service("pods")), host_aliases, ..base }
            }
            Part::Default => PodSpec { dns_policy: text("Default"), ..base },
            Part::HostNetwork => PodSpec { host_network: Some(true), ..base },
            Part::WithHostNet => {
                PodSpec { host_network: Some(true), dns_policy: text("ClusterFirstWithHostNet"), ..base }
            }
            Part::None => PodSpec { dns_policy: text("None"), dns_config: Some(dns_config()), ..base },
            Part::Configured => PodSpec {
                dns_config: Some(dns_config()),
                hostname: text(name),
                subdomain: Some(site.service("published")),
                readiness_gates: Some(vec![PodReadinessGate { condition_type: "dnsdrill.io/never".into() }]),
                ..base
            },
        }
    }
}

fn addresses(pod: &v1::Pod) -> Vec<IpAddr> {
    let listed = pod.status.iter().flat_map(|status| status.pod_ips.iter().flatten());
    listed.filter_map(|own| own.ip.parse().ok()).collect()
}

pub struct Pod {
    pub part: Part,
    pub name: String,
    pub node: String,
    pub addresses: Vec<IpAddr>,
    pub resolv_conf: ResolvConf,
    pub hosts: String,
    pipes: Pipes,
}

impl Pod {
    pub async fn call<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T> {
        self.pipes.call(request, ANSWER_DEADLINE).await.with_context(|| format!("cannot ask from {}", self.node))
    }

    pub async fn start(site: &Site<'_>, name: &str, part: Part, node: &str) -> Result<Self> {
        let (Site { api, image, .. }, id) = (site, ObjectId::new("pod", site.namespace, name));
        let base =
            PodSpec { node_name: Some(node.into()), restart_policy: Some("Never".into()), ..image.pod_spec(&["idle"]) };
        let labels = Some([(PART_LABEL.into(), part.name().into())].into());
        let metadata = ObjectMeta { name: Some(id.name.clone()), labels, ..Default::default() };
        api.of()
            .apply(&v1::Pod { metadata, spec: Some(part.spec(site, name, base)), status: None }, &id.namespace)
            .await?;
        match Self::connect(site, id.clone(), part, node).await {
            Ok(pod) => Ok(pod),
            Err(error) => api.delete(&id, true).await.and(Err(Unfit(format!("{error:#}")).into())),
        }
    }

    async fn connect(Site { api, image, .. }: &Site<'_>, id: ObjectId, part: Part, node: &str) -> Result<Self> {
        let pods = api.of::<v1::Pod>();
        let pod = poll_until(format!("{id} runs"), START_DEADLINE, async || {
            let pod = pods.get(&id.namespace, &id.name).await?;
            let is_settled = pod.is_running() && !addresses(&pod).is_empty() || image.hopeless(&pod).is_some();
            Ok(if is_settled { Poll::Ready(pod) } else { Poll::Pending(pod.trouble().unwrap_or_default()) })
        })
        .await?;
        if let Some(reason) = image.hopeless(&pod) {
            anyhow::bail!(reason);
        }
        let mut pipes = api.exec(&id, &agent_command(&["examine"])).await?;
        let files: Files =
            pipes.call(&Request::Files, START_DEADLINE).await.with_context(|| format!("cannot ask {id}"))?;
        Ok(Self {
            part,
            name: id.name,
            node: node.to_owned(),
            addresses: addresses(&pod),
            resolv_conf: ResolvConf::parse(&files.resolv_conf),
            hosts: files.hosts,
            pipes,
        })
    }

    pub fn zone(&self, namespace: &str) -> Option<String> {
        let prefix = format!("{namespace}.svc.");
        self.resolv_conf.search.iter().find_map(|domain| domain.strip_prefix(&prefix)).map(str::to_lowercase)
    }
}
