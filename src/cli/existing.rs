//! The flags for a cluster that dnsdrill has not made.

use anyhow::Result;

use super::exit::bad_input;
use crate::cluster::{Api, NodeChoice};
use crate::model::Diagnostic;
use crate::run::provider::{Existing, ExistingOptions};

#[derive(clap::Args)]
pub struct ExistingArgs {
    /// Work in this namespace, in which nothing else runs [default: a new one, which takes wider permissions]
    #[arg(long, value_name = "NS", requires = "context", value_parser = namespace)]
    namespace: Option<String>,
    /// A Secret in that namespace with which nodes pull the agent's image; may be repeated
    #[arg(long = "image-pull-secret", value_name = "NAME", requires = "namespace", requires = "agent_image")]
    pull_secrets: Vec<String>,
    /// Ask only from the nodes with these labels, written as for `kubectl --selector`
    #[arg(long, value_name = "SELECTOR", requires = "context", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    node_selector: Option<String>,
    /// Do not ask from this node, and do not judge it; may be repeated
    #[arg(long = "exclude-node", value_name = "NODE", requires = "context")]
    excluded_nodes: Vec<String>,
    /// Ask from every node of a large cluster, and not from a sample. Probes then ask less often
    #[arg(long, requires = "context")]
    every_node: bool,
}

pub fn namespace(text: &str) -> Result<String, Diagnostic> {
    let is_name = !text.is_empty() && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    is_name.then(|| text.to_owned()).ok_or_else(|| Diagnostic::new("a namespace has small letters, digits and hyphens"))
}

impl ExistingArgs {
    pub async fn provider(self, context: String, agent_image: Option<String>, host_path: bool) -> Result<Existing> {
        let Self { namespace, pull_secrets, node_selector: selector, excluded_nodes: excluded, every_node } = self;
        let (api, nodes) = (connect(&context).await?, NodeChoice { selector, excluded, every_node });
        Ok(Existing::new(api, ExistingOptions { context, namespace, agent_image, pull_secrets, nodes, host_path }))
    }
}

pub async fn connect(context: &str) -> Result<Api> {
    Api::of_context(context).await.map_err(|error| bad_input(format!("{error:#}")))
}
