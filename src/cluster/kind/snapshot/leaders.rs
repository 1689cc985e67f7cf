//! `kubeadm init` leaves the first control plane leading in everything, and serving the DNS pods. Losing it is therefore
//! not like losing another, and a copy must be the same in this.

use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use k8s_openapi::api::coordination::v1::Lease;
use serde_json::{Value, json};

use super::DEADLINE;
use crate::cluster::api::SYSTEM_NAMESPACE;
use crate::cluster::capabilities::{API_PORT, Firewall, Shell};
use crate::cluster::kind::config;
use crate::cluster::kind::node::KindNode;
use crate::cluster::kind::running::KindCluster;
use crate::host::{Poll, poll_until};

const RULES: &str = "first-api-server-only";

impl KindCluster {
    /// The others' candidates start only once the first's have been elected.
    pub(super) async fn elect_first_control_plane(&self) -> Result<()> {
        let first = config::container_name(&self.name, &self.spec, self.nodes[0].name);
        for component in ["kube-controller-manager", "kube-scheduler"] {
            let holder = poll_until(format!("a {component} leads"), DEADLINE, async || {
                let lease = self.api.of::<Lease>().find(SYSTEM_NAMESPACE, component).await?;
                let holder = lease.and_then(|lease| lease.spec?.holder_identity);
                Ok(holder.map_or(Poll::Pending("none does".to_owned()), Poll::Ready))
            });
            let holder = holder.await?;
            ensure!(holder.starts_with(&format!("{first}_")), "the {component} that leads is {holder}");
        }
        let stand_by = async |node: &Rc<KindNode>| {
            let started = async || node.run(&["dnsdrill-snapshot", "stand-by"]).await.map(Poll::Ready);
            poll_until(format!("the control plane of {} runs", node.name), DEADLINE, started).await
        };
        try_join_all(self.control_planes().skip(1).map(stand_by)).await.map(drop)
    }

    pub(super) async fn hand_etcd_to_first_control_plane(&self) -> Result<()> {
        poll_until("the first member of etcd leads", DEADLINE, async || {
            let status = ask_etcd(&self.nodes[0], "status", json!({})).await?;
            let first = status["header"]["member_id"].as_str().context("etcd does not name its member")?;
            if status["leader"] == first {
                return Ok(Poll::Ready(()));
            }
            for node in self.control_planes().skip(1) {
                // All but the leader refuse.
                ask_etcd(node, "transfer-leadership", json!({"targetID": first})).await.ok();
            }
            Ok(Poll::Pending("another does".to_owned()))
        })
        .await
    }

    /// While this is on, the first node's pods can open their watches on its own API server alone.
    pub(super) async fn shun_other_api_servers(&self, is_on: bool) -> Result<()> {
        let reject = |node: &Rc<KindNode>| {
            let target = format!("-d {} -p tcp --dport {API_PORT}", node.address);
            format!("filter -A DNSDRILL-REJECT {target} -j REJECT --reject-with tcp-reset")
        };
        let rules: Vec<String> = self.control_planes().skip(1).filter(|_| is_on).map(reject).collect();
        self.nodes[0].set_rules(RULES, &rules).await
    }
}

async fn ask_etcd(node: &KindNode, call: &str, request: Value) -> Result<Value> {
    let ask = node.fed(&["dnsdrill-snapshot", "etcd", call], request.to_string().into())?;
    Ok(serde_json::from_slice(&ask.bytes().await?)?)
}
