//! The arguments of faults.

use std::num::{NonZeroU16, NonZeroU32};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::model::{Diagnostic, Percent, Span};
use crate::scenario::{NodeRef, Nodes, Pods};

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PowerOff {
    pub node: NodeRef,
    #[serde(rename = "for")]
    pub hold: Option<Span>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CutApiserver {
    pub nodes: Nodes,
    #[serde(rename = "for")]
    pub hold: Option<Span>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StopApiserver {
    #[serde(rename = "for")]
    pub hold: Option<Span>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DropTraffic {
    #[serde(default)]
    pub from: Nodes,
    #[serde(default)]
    pub to: Nodes,
    pub protocol: Option<Protocol>,
    pub port: Option<NonZeroU16>,
    pub percent: Option<Percent>,
    #[serde(default)]
    pub reject: bool,
    #[serde(rename = "for")]
    pub hold: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(extend("enum" = ["udp", "tcp", "UDP", "TCP"]))]
pub enum Protocol {
    #[serde(alias = "UDP")]
    Udp,
    #[serde(alias = "TCP")]
    Tcp,
}

impl DropTraffic {
    pub(super) fn check(&self) -> Result<(), Diagnostic> {
        if self.percent == Some(Percent(0.0)) {
            return Err(
                Diagnostic::new("dropping 0 % of the traffic is no fault").help("raise `percent`, or remove the step")
            );
        }
        Ok(())
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Signal {
    pub pods: Pods,
    pub signal: SignalName,
    pub count: Option<NonZeroU16>,
    #[serde(rename = "for")]
    pub hold: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum SignalName {
    Stop,
    Kill,
    Term,
}

impl Signal {
    pub(super) fn check(&self) -> Result<(), Diagnostic> {
        if self.hold.is_some() && self.signal != SignalName::Stop {
            return Err(Diagnostic::new("only STOP can be undone").help("remove `for`"));
        }
        Ok(())
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Drain {
    pub(super) node: Option<NodeRef>,
    /// One after the other.
    pub(super) nodes: Option<Nodes>,
    /// For each node.
    pub timeout: Option<Span>,
    /// After `timeout`, go on though a disruption budget still protects some pods.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_be_blocked: bool,
    #[serde(rename = "for")]
    pub hold: Option<Span>,
}

impl Drain {
    pub fn targets(&self) -> Result<Nodes, Diagnostic> {
        match (&self.node, &self.nodes) {
            (Some(node), None) => Ok(Nodes::These(vec![node.clone()])),
            (None, Some(nodes)) => Ok(nodes.clone()),
            _ => Err(Diagnostic::new("this does not say what to drain").help("write either `node` or `nodes`")),
        }
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NodeFile {
    pub nodes: Nodes,
    pub path: String,
    pub content: String,
    #[serde(rename = "for")]
    pub hold: Option<Span>,
}

impl NodeFile {
    pub(super) fn check(&self) -> Result<(), Diagnostic> {
        if !self.path.starts_with('/') || self.path.ends_with('/') {
            return Err(Diagnostic::new(format!("{:?} is not the absolute path of a file", self.path))
                .help("write one such as /etc/resolv.conf"));
        }
        Ok(())
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Upstream {
    pub mode: UpstreamMode,
    pub delay: Option<Span>,
    #[serde(rename = "for")]
    pub hold: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum UpstreamMode {
    Drop,
    ServFail,
    Slow,
}

impl Upstream {
    pub(super) fn check(&self) -> Result<(), Diagnostic> {
        match (self.mode, self.delay) {
            (UpstreamMode::Slow, Some(delay)) if (Span::millis(1)..=Span::secs(30)).contains(&delay) => Ok(()),
            (UpstreamMode::Slow, _) => {
                Err(Diagnostic::new("a slow upstream needs a delay of 1ms to 30s").help("add one, such as delay: 2s"))
            }
            (_, Some(_)) => {
                Err(Diagnostic::new("only a slow upstream has a delay").help("remove `delay`, or write mode: slow"))
            }
            (_, None) => Ok(()),
        }
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Load {
    /// From each node.
    pub qps: NonZeroU32,
    #[serde(default)]
    pub nodes: Nodes,
    #[serde(rename = "for")]
    pub hold: Option<Span>,
}

impl Load {
    const MOST_QPS: u32 = 20_000;

    pub(super) fn check(&self) -> Result<(), Diagnostic> {
        if self.qps.get() > Self::MOST_QPS {
            return Err(Diagnostic::new(format!("a node can send at most {} queries a second", Self::MOST_QPS))
                .help("lower `qps`, and add nodes"));
        }
        Ok(())
    }
}
