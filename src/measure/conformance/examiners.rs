//! The suite's pods: one that asks from each node, and on the first node one for each other way to set up DNS.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures::future::try_join_all;
use k8s_openapi::api::core::v1::{self, HostAlias, PodReadinessGate, PodSpec};
use kube::ResourceExt;
use kube::core::ObjectMeta;
use serde::de::DeserializeOwned;

use super::resolv_conf::{HOST_ALIAS, ResolvConf, dns_config};
use crate::agent::examine::{Files, Request};
use crate::cluster::{AgentImage, Api, NodeState, ObjectId, PodState, agent_command, is_forbidden};
use crate::host::{Pipes, Poll, poll_until};

pub const PART_LABEL: &str = "dnsdrill.io/part";
const START_DEADLINE: Duration = Duration::from_secs(120);
/// Even if every question takes its whole time.
const ANSWER_DEADLINE: Duration = Duration::from_secs(300);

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

    fn spec(self, name: &str, base: PodSpec) -> PodSpec {
        let text = |text: &str| Some(text.to_owned());
        match self {
            Part::Examiner => {
                let (address, alias) = HOST_ALIAS;
                let host_aliases = Some(vec![HostAlias { ip: address.into(), hostnames: Some(vec![alias.into()]) }]);
                PodSpec { hostname: text(name), subdomain: text("pods"), host_aliases, ..base }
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
                subdomain: text("published"),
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

pub struct Examiners {
    pub pods: Vec<Pod>,
    /// The parts that the cluster does not admit, with its reason.
    pub refused: Vec<(Part, String)>,
}

impl Pod {
    pub async fn call<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T> {
        self.pipes.call(request, ANSWER_DEADLINE).await.with_context(|| format!("cannot ask from {}", self.node))
    }

    async fn start(api: &Api, image: &AgentImage, id: ObjectId, part: Part, node: &str) -> Result<Self> {
        let base =
            PodSpec { node_name: Some(node.into()), restart_policy: Some("Never".into()), ..image.pod_spec(&["idle"]) };
        let labels = Some([(PART_LABEL.into(), part.name().into())].into());
        let metadata = ObjectMeta { name: Some(id.name.clone()), labels, ..Default::default() };
        let pods = api.of::<v1::Pod>();
        pods.apply(&v1::Pod { metadata, spec: Some(part.spec(&id.name, base)), status: None }, &id.namespace).await?;

        let pod = poll_until(format!("{id} runs"), START_DEADLINE, async || {
            let pod = pods.get(&id.namespace, &id.name).await?;
            let is_settled = pod.is_running() && !addresses(&pod).is_empty() || image.hopeless(&pod).is_some();
            Ok(if is_settled { Poll::Ready(pod) } else { Poll::Pending(pod.trouble().unwrap_or_default()) })
        })
        .await?;
        if let Some(reason) = image.hopeless(&pod) {
            bail!(reason);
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

    pub fn name_servers(&self) -> Vec<IpAddr> {
        self.resolv_conf.servers.iter().filter_map(|server| server.parse().ok()).collect()
    }

    fn zone(&self, namespace: &str) -> Option<String> {
        let prefix = format!("{namespace}.svc.");
        self.resolv_conf.search.iter().find_map(|domain| domain.strip_prefix(&prefix)).map(str::to_lowercase)
    }
}

impl Examiners {
    pub async fn start(api: &Api, image: &AgentImage, namespace: &str, nodes: &[String]) -> Result<Self> {
        let first = nodes.first().context("no node is ready")?.as_str();
        api.await_service_account(namespace).await?;
        let examiners =
            nodes.iter().enumerate().map(|(index, node)| (Part::Examiner, format!("examiner-{index}"), node.as_str()));
        let others = [Part::Default, Part::HostNetwork, Part::WithHostNet, Part::None, Part::Configured];
        let start = async |(part, name, node): (Part, String, &str)| match Pod::start(
            api,
            image,
            ObjectId::new("pod", namespace, &name),
            part,
            node,
        )
        .await
        {
            Err(error) if is_forbidden(&error) && matches!(part, Part::HostNetwork | Part::WithHostNet) => {
                Ok(Err((part, error.root_cause().to_string())))
            }
            started => started.map(Ok),
        };
        let mut all = Self { pods: Vec::new(), refused: Vec::new() };
        for started in
            try_join_all(examiners.chain(others.map(|part| (part, part.name().to_owned(), first))).map(start)).await?
        {
            started.map_or_else(|refusal| all.refused.push(refusal), |pod| all.pods.push(pod));
        }
        Ok(all)
    }

    pub fn of(&self, part: Part) -> impl Iterator<Item = &Pod> {
        self.pods.iter().filter(move |pod| pod.part == part)
    }

    pub fn askers(&mut self) -> impl Iterator<Item = &mut Pod> {
        self.pods.iter_mut().filter(|pod| pod.part == Part::Examiner)
    }

    /// The cluster domain, as kubelet tells it to pods.
    pub fn zone(&self, namespace: &str) -> Option<String> {
        self.of(Part::Examiner).find_map(|pod| pod.zone(namespace))
    }
}

/// Asks one pod for the cluster domain and its name servers, and deletes it again.
pub async fn discover(api: &Api, image: &AgentImage, namespace: &str) -> Result<(String, Vec<IpAddr>)> {
    let nodes = api.linux_nodes().await?;
    let node = nodes.iter().find(|node| node.is_ready()).context("no node is ready")?;
    api.await_service_account(namespace).await?;
    let id = ObjectId::new("pod", namespace, "domain");
    let pod = Pod::start(api, image, id.clone(), Part::Examiner, &node.name_any()).await?;
    api.delete(&id, false).await?;
    Ok((pod.zone(namespace).context("a pod's resolv.conf names no cluster domain")?, pod.name_servers()))
}
