//! `nodeFile`.

use anyhow::{Result, ensure};
use async_trait::async_trait;

use super::contract::{Fault, Injected};
use crate::cluster::Node;
use crate::cluster::undo::Undo;
use crate::history::Effect;
use crate::scenario::step::NodeFile;
use crate::step::context::StepContext;

struct Replaced {
    file: NodeFile,
    nodes: Vec<Node>,
}

impl Fault for NodeFile {
    async fn inject(&self, context: &StepContext<'_>) -> Result<impl Injected + 'static> {
        let nodes = context.nodes(&self.nodes).await?;
        for node in &nodes {
            let content = node.shell()?.read_file(&self.path).await?;
            context.will_undo(Undo::RestoreFile { node: node.name.clone(), path: self.path.clone(), content }).await?;
            node.shell()?.write_file(&self.path, Some(self.content.as_bytes())).await?;
        }
        Ok(Replaced { file: self.clone(), nodes })
    }
}

#[async_trait(?Send)]
impl Injected for Replaced {
    async fn prove(&self, _: &StepContext<'_>) -> Result<String> {
        let NodeFile { path, content, .. } = &self.file;
        for node in self.nodes.iter().filter(|node| node.is_powered()) {
            let found = node.shell()?.read_file(path).await?;
            ensure!(found.as_deref() == Some(content.as_bytes()), "{path} on {} has other content", node.name);
        }
        Ok(format!("{path} reads back as written"))
    }

    fn effect(&self) -> Option<Effect> {
        None
    }
}
