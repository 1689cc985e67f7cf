//! `record`.

use anyhow::{Result, ensure};

use crate::cluster::ObjectId;
use crate::cluster::undo::Undo;
use crate::model::{Answer, Expected, now};
use crate::scenario::step::Record;
use crate::step::context::{Done, StepContext};

/// A Service's address cannot be changed, so a move deletes it and makes it anew. In between, NXDOMAIN is the truth.
pub async fn change(context: &StepContext<'_>, args: &Record) -> Result<Done> {
    let name = context.namespace.full_name(args.name());
    let before = context.namespace.truths.borrow().get(&name).cloned();
    let id = ObjectId::new("service", &context.namespace.name, args.name());
    if !matches!(args, Record::Create(_)) {
        context.will_restore(&id).await?;
        let begun = now();
        let existed = context.cluster.api.delete(&id, false).await?;
        ensure!(existed, "the Service {} was already gone", args.name());
        context.change_truth(name.clone(), begun, Expected::Exactly(Answer::NxDomain));
    }
    if !matches!(args, Record::Delete(_)) {
        context.will_undo(Undo::RestoreObject { id, before: None }).await?;
        let begun = now();
        let after = context.namespace.create_service(args.name()).await?;
        ensure!(Some(&after) != before.as_ref(), "the Service {} got its old address again", args.name());
        context.change_truth(name, begun, after);
    }
    Ok(Done::Silently)
}
