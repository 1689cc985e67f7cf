//! The suite's pods: one that asks from each node, and on one node one for each other way to set up DNS.

use anyhow::{Context, Result, anyhow};
use futures::future::{join, join_all};
use kube::ResourceExt;

use super::pod::{Part, Pod, Site, Unfit};
use crate::cluster::{AgentImage, NodeChoice, NodeState, ObjectId, in_sample_order, is_forbidden};
use crate::model::ResolvConf;

const OTHER_PARTS: [Part; 5] = [Part::Default, Part::HostNetwork, Part::WithHostNet, Part::None, Part::Configured];
/// How many more nodes are tried for what one node is enough for.
const SPARE_NODES: usize = 8;

#[derive(Default)]
pub struct Examiners {
    /// The first is on the node that has the other parts.
    pub pods: Vec<Pod>,
    /// The parts that the cluster does not admit, with its reason.
    pub refused: Vec<(Part, String)>,
    /// Why each node that cannot run an examiner is left out.
    pub unfit: Vec<String>,
}

/// A node of dnsdrill's own must be able to run any pod.
fn is_excused(site: &Site<'_>, error: &anyhow::Error) -> bool {
    error.is::<Unfit>() && !matches!(site.image, AgentImage::OnNode)
}

impl Examiners {
    pub async fn start(site: &Site<'_>, nodes: &[String]) -> Result<Self> {
        let first = nodes.first().context("no node is ready")?;
        site.api.await_service_account(site.namespace).await?;
        let examine = async |(index, node): (usize, &String)| {
            Pod::start(site, &format!("examiner-{index}"), Part::Examiner, node).await
        };
        let (examiners, mut others) =
            join(join_all(nodes.iter().enumerate().map(examine)), Self::other_parts(site, first)).await;
        let mut all = Self::default();
        for examiner in examiners {
            match examiner {
                Err(error) if is_excused(site, &error) => all.unfit.push(error.to_string()),
                started => all.pods.push(started?),
            }
        }
        // The first node may have had room for an examiner alone, or for all but it.
        let mut host = all.pods.iter().position(|pod| pod.node == *first);
        let spare = all.pods.iter().enumerate().filter(|(_, pod)| pod.node != *first).take(SPARE_NODES);
        for (index, pod) in spare {
            if others.as_ref().map_or_else(|error| !is_excused(site, error), |_| host.is_some()) {
                break;
            }
            for part in OTHER_PARTS {
                site.api.delete(&ObjectId::new("pod", site.namespace, part.name()), true).await?;
            }
            (others, host) = (Self::other_parts(site, &pod.node).await, Some(index));
        }
        let host = host.with_context(|| format!("no node can run the agent: {}", all.unfit.join("; ")))?;
        let others = others?;
        all.pods.swap(0, host);
        all.pods.extend(others.pods);
        Ok(Self { refused: others.refused, ..all })
    }

    async fn other_parts(site: &Site<'_>, node: &str) -> Result<Self> {
        let (mut all, started) = (Self::default(), OTHER_PARTS.map(|part| Pod::start(site, part.name(), part, node)));
        for (part, started) in OTHER_PARTS.into_iter().zip(join_all(started).await) {
            match started {
                Err(error) if is_forbidden(&error) && matches!(part, Part::HostNetwork | Part::WithHostNet) => {
                    all.refused.push((part, error.root_cause().to_string()));
                }
                started => all.pods.push(started?),
            }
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

/// Asks a pod for the cluster domain and its name servers, and deletes it again.
pub async fn discover(site: &Site<'_>, choice: &NodeChoice) -> Result<(String, ResolvConf)> {
    let nodes = choice.nodes(site.api).await?;
    let nodes = in_sample_order(nodes.iter().filter(|node| node.is_ready()));
    let nodes: Vec<_> = nodes.iter().map(|node| node.name_any()).enumerate().take(1 + SPARE_NODES).collect();
    site.api.await_service_account(site.namespace).await?;
    let ask = async |(index, node): &(usize, String)| {
        let pod = Pod::start(site, &format!("domain-{index}"), Part::Examiner, node).await?;
        site.api.delete(&ObjectId::new("pod", site.namespace, &pod.name), true).await?;
        Ok((pod.zone(site.namespace).context("a pod's resolv.conf names no cluster domain")?, pod.resolv_conf))
    };
    let (first, spare) = nodes.split_first().ok_or_else(|| anyhow!("no node is ready"))?;
    match ask(first).await {
        Err(error) if is_excused(site, &error) => {
            join_all(spare.iter().map(ask)).await.into_iter().flatten().next().ok_or(error)
        }
        answer => answer,
    }
}
