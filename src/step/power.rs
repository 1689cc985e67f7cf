//! `powerOff`, `powerOn` and `reboot`.

use anyhow::{Result, ensure};
use async_trait::async_trait;

use super::{Fault, Stage};
use crate::cluster::Node;
use crate::model::NodeSelector;
use crate::scenario::step::PowerOff;

pub struct Off(Node);

pub async fn inject(stage: &mut Stage<'_>, args: &PowerOff) -> Result<Off> {
    let node = stage.node(&args.node).await?;
    stage.note_off(node.name)?;
    node.power_off().await?;
    Ok(Off(node.clone()))
}

#[async_trait(?Send)]
impl Fault for Off {
    async fn prove(&self, _: &Stage<'_>) -> Result<String> {
        ensure!(!self.0.is_running().await?, "{} is running", self.0.name);
        Ok(format!("{} has stopped", self.0.name))
    }

    async fn undo(&self, stage: &mut Stage<'_>) -> Result<()> {
        stage.note_on(self.0.name);
        self.0.power_on().await?;
        stage.prove_held().await
    }

    fn keeps_off(&self, node: NodeSelector) -> bool {
        self.0.name == node
    }
}
