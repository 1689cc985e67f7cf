//! `conformance`.

use anyhow::Result;

use super::context::{Done, StepContext};
use crate::cluster::ObjectId;
use crate::measure::conformance::{Site, Suite};
use crate::scenario::step::Conformance;

pub async fn run(context: &StepContext<'_>, options: &Conformance) -> Result<Done> {
    let (api, own) = (&context.cluster.api, &context.namespace);
    // The suite needs a namespace of which no server has anything in its cache, and no later step may meet its pods.
    let plan = context.plan;
    let is_unused = plan.probes.is_empty() && plan.setup.len() + plan.steps.len() == 1;
    let namespace = if is_unused { own.name.clone() } else { context.unique(&own.name) };
    if !is_unused {
        context.will_restore(&ObjectId::new("namespace", "", &namespace)).await?;
        api.create_namespace(&namespace).await?;
    }
    let step = context.recorder.history().steps.len();
    let suite = Suite {
        site: Site { api, image: &own.image, namespace: &namespace, suffix: &own.suffix },
        nodes: &own.nodes,
        options,
        step,
    };
    let (checks, note) = suite.run(|node| context.is_on(node)).await?;
    context.recorder.amend(|history| history.checks.extend(checks));
    context.undo.undo_step(&context.cluster, context.number.get()).await?;
    Ok(Done::Noting(note))
}
