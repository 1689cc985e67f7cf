//! `load`: a stream like a probe's that no SLO judges.

use std::time::{Duration, Instant};

use anyhow::Result;
use async_trait::async_trait;
use futures::future::try_join_all;

use super::{Fault, Stage};
use crate::host::{Poll, poll_until};
use crate::measure::probes::{Group, Placement};
use crate::model::{Client, NodeSelector, Span, StreamSpec};
use crate::scenario::Asker;
use crate::scenario::step::Load;

/// The share of the rate that must really leave.
const ENOUGH: f64 = 0.8;

pub struct Loaded {
    name: String,
    nodes: Vec<NodeSelector>,
    qps: u32,
}

pub async fn inject(stage: &Stage<'_>, args: &Load) -> Result<Loaded> {
    let nodes = stage.nodes(&args.nodes).await?.iter().map(|node| node.name).collect();
    let loaded = Loaded { name: stage.unique("load"), nodes, qps: args.qps.get() };
    let (name, query_type) = stage.home.service_question(&stage.truths);
    let stream = StreamSpec {
        key: loaded.name.clone(),
        server: None,
        each_replica: false,
        name,
        query_type,
        unique: false,
        // Fresh ports would fill the conntrack table, and so be a fault of another kind.
        client: Client::UdpFixedPort,
        interval: Span(Duration::from_secs(1) / loaded.qps),
        timeout: Span::secs(1),
    };
    stage
        .home
        .deploy(&Group {
            name: &loaded.name,
            nodes: Placement::On(&loaded.nodes),
            asker: &Asker::default(),
            streams: &[stream],
        })
        .await?;
    Ok(loaded)
}

#[async_trait(?Send)]
impl Fault for Loaded {
    async fn prove(&self, stage: &Stage<'_>) -> Result<String> {
        let sent = |node: &NodeSelector| stage.live.health(&node.to_string(), &self.name).samples;
        let prove = async |node| {
            poll_until(format!("{node} sends {} queries a second", self.qps), Duration::from_secs(60), async || {
                let (start, before) = (Instant::now(), sent(node));
                tokio::time::sleep(Duration::from_secs(2)).await;
                let rate = (sent(node) - before) as f64 / start.elapsed().as_secs_f64();
                let seen = format!("{node} sends {rate:.0} queries a second");
                Ok(if before > 0 && rate >= ENOUGH * f64::from(self.qps) {
                    Poll::Ready(seen)
                } else {
                    Poll::Pending(seen)
                })
            })
            .await
        };
        Ok(try_join_all(self.nodes.iter().filter(|node| stage.history.is_on(&node.to_string())).map(prove))
            .await?
            .join("; "))
    }

    async fn undo(&self, stage: &mut Stage<'_>) -> Result<()> {
        stage.home.remove(&self.name).await
    }
}
