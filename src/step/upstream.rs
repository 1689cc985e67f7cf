//! `upstream`. Its proof is a query from a node, sent by `dnsdrill probe`.

use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use serde_json::Value;

use super::{Fault, Stage};
use crate::agent::upstream::{BEHAVIOUR_FILE, BEHAVIOUR_POLL, Behaviour, ZONE};
use crate::cluster::AGENT_ON_NODE;
use crate::history::Effect;
use crate::host::{Poll, poll_until};
use crate::model::{Outcome, Span};
use crate::scenario::step::{Upstream, UpstreamMode};

pub struct Misbehaving(Behaviour);

pub async fn inject(stage: &Stage<'_>, args: &Upstream) -> Result<Misbehaving> {
    let behaviour = match args.mode {
        UpstreamMode::Drop => Behaviour::Drop,
        UpstreamMode::ServFail => Behaviour::ServFail,
        UpstreamMode::Slow => Behaviour::Slow(args.delay.context("no delay is given")?),
    };
    order(stage, behaviour).await.map(|()| Misbehaving(behaviour))
}

async fn order(stage: &Stage<'_>, behaviour: Behaviour) -> Result<()> {
    stage.cluster.write_to_upstream(BEHAVIOUR_FILE, &serde_json::to_vec(&behaviour)?).await?;
    tokio::time::sleep(BEHAVIOUR_POLL).await;
    Ok(())
}

async fn observe(stage: &Stage<'_>, behaviour: Behaviour) -> Result<String> {
    let (outcome, delay) = match behaviour {
        Behaviour::Answer => (Outcome::Ok, Duration::ZERO),
        Behaviour::Slow(delay) => (Outcome::Slow, delay.0),
        Behaviour::Drop => (Outcome::Timeout, Duration::ZERO),
        Behaviour::ServFail => (Outcome::ServFail, Duration::ZERO),
    };
    let timeout = Span(delay + Duration::from_secs(1));
    let node = stage.cluster.powered_nodes().next().context("no node has power")?;
    poll_until(format!("the upstream resolver gives {outcome}"), timeout.0 * 3 + Duration::from_secs(10), async || {
        let probe =
            (node.command(&[AGENT_ON_NODE, "probe", "--format", "json", "--duration", "10ms", "--name", ZONE])?)
                .args(["--server", &stage.cluster.upstream.to_string(), "--timeout", &timeout.to_string()]);
        let result: Value = serde_json::from_slice(&probe.output().await?.stdout)?;
        let stream = &result["runs"][0]["streams"][0];
        let latency = stream["latencyMs"]["max"].as_f64();
        let got = |outcome: Outcome| !stream["outcomes"][outcome.to_string()].is_null();
        // A short delay is not yet slow.
        let outcome = if outcome == Outcome::Slow && got(Outcome::Ok) { Outcome::Ok } else { outcome };
        if !got(outcome) || latency.unwrap_or(0.0) < delay.as_secs_f64() * 1000.0 {
            return Ok(Poll::Pending(format!("a query got {}", stream["outcomes"])));
        }
        let after = latency.map(|latency| format!(" after {latency:.0} ms")).unwrap_or_default();
        Ok(Poll::Ready(format!("a query from {} got {outcome}{after}", node.name)))
    })
    .await
}

#[async_trait(?Send)]
impl Fault for Misbehaving {
    fn effect(&self) -> Option<Effect> {
        Some(Effect::Upstream)
    }

    async fn prove(&self, stage: &Stage<'_>) -> Result<String> {
        observe(stage, self.0).await
    }

    async fn undo(&self, stage: &mut Stage<'_>) -> Result<()> {
        order(stage, Behaviour::Answer).await?;
        observe(stage, Behaviour::Answer).await.map(drop)
    }
}
