//! `upstream`. Its proof is a query from a node, sent by `dnsdrill probe`.

use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use serde_json::Value;

use super::contract::{Fault, Injected};
use crate::agent::upstream::{Behaviour, ZONE};
use crate::cluster::undo::Undo;
use crate::history::Effect;
use crate::host::{Poll, poll_until};
use crate::model::{Outcome, Span};
use crate::scenario::step::{Upstream, UpstreamMode};
use crate::step::context::StepContext;

struct Misbehaving(Behaviour);

impl Fault for Upstream {
    async fn inject(&self, context: &StepContext<'_>) -> Result<impl Injected + 'static> {
        let behaviour = match self.mode {
            UpstreamMode::Drop => Behaviour::Drop,
            UpstreamMode::ServFail => Behaviour::ServFail,
            UpstreamMode::Slow => Behaviour::Slow(self.delay.context("no delay is given")?),
        };
        context.will_undo(Undo::RestoreUpstream).await?;
        context.cluster.upstream()?.behave(behaviour).await?;
        Ok(Misbehaving(behaviour))
    }
}

async fn observe(context: &StepContext<'_>, behaviour: Behaviour) -> Result<String> {
    let (outcome, delay) = match behaviour {
        Behaviour::Answer => (Outcome::Ok, Duration::ZERO),
        Behaviour::Slow(delay) => (Outcome::Slow, delay.0),
        Behaviour::Drop => (Outcome::Timeout, Duration::ZERO),
        Behaviour::ServFail => (Outcome::ServFail, Duration::ZERO),
    };
    let timeout = Span(delay + Duration::from_secs(1));
    let node = context.cluster.powered_nodes().next().context("no node has power")?;
    poll_until(format!("the upstream resolver gives {outcome}"), timeout.0 * 3 + Duration::from_secs(10), async || {
        let probe = (node.shell()?.dnsdrill(&["probe", "--format", "json", "--duration", "10ms", "--name", ZONE])?)
            .args(["--server", &context.cluster.upstream()?.address().to_string(), "--timeout", &timeout.to_string()]);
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
impl Injected for Misbehaving {
    fn effect(&self) -> Option<Effect> {
        Some(Effect::Upstream)
    }

    async fn prove(&self, context: &StepContext<'_>) -> Result<String> {
        observe(context, self.0).await
    }

    async fn await_healed(&self, context: &StepContext<'_>, _: bool) -> Result<()> {
        observe(context, Behaviour::Answer).await.map(drop)
    }
}
