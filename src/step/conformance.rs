//! `conformance`.

use anyhow::Result;

use super::{Done, Stage};
use crate::cluster::ObjectId;
use crate::measure::conformance::Suite;
use crate::scenario::step::Conformance;

pub async fn run(stage: &mut Stage<'_>, options: &Conformance) -> Result<Done> {
    let (api, namespace) = (&stage.cluster.api, stage.unique("dnsdrill"));
    api.create_namespace(&namespace, serde_json::json!({})).await?;
    let suite =
        Suite { api, image: &stage.home.image, namespace: &namespace, options, step: stage.history.steps.len() };
    let (checks, note) = suite.run(|node| stage.history.is_on(node)).await?;
    stage.history.checks.extend(checks);
    api.delete(&ObjectId::new("namespace", "", &namespace), false).await?;
    Ok(Done::Noting(note))
}
