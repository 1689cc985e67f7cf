//! `corefile`.

use anyhow::{Result, anyhow};
use serde_json::json;

use super::{Done, Stage, objects};
use crate::cluster::{ObjectId, Patch};
use crate::corefile;
use crate::scenario::step::{Corefile, CorefileEdit};
use crate::topology::Dns;

pub async fn edit(stage: &Stage<'_>, args: &Corefile) -> Result<Done> {
    let dns = Dns::find(&stage.cluster.api).await?;
    let (config, key) = dns.corefile().await?;
    let (id, current) = (ObjectId::of(&config), config["data"][&key].as_str().unwrap_or_default());
    if args.may_be_blocked && config["immutable"] == true {
        return Ok(Done::Noting(format!("{id} is immutable, and stays as it is")));
    }
    let edited = match args.edit().map_err(anyhow::Error::msg)? {
        CorefileEdit::Text(text) => Ok(text.to_owned()),
        CorefileEdit::Replace { old, new } if current.contains(old) => Ok(current.replace(old, new)),
        CorefileEdit::Replace { old, .. } => Err(format!("{old:?} does not occur in the Corefile")),
        CorefileEdit::Add(line) => corefile::add_line(current, line),
        CorefileEdit::Options { plugin, set, unset } => corefile::set_options(current, plugin, set, unset),
    };
    let edited = edited.map_err(|error| anyhow!("{error}:\n{current}"))?;
    stage.cluster.api.patch(&id, Patch::Merge(json!({"data": {key: edited}}))).await?;
    if args.restart {
        return objects::restart(stage, ObjectId::of(&dns.workload().await?), true).await;
    }
    Ok(Done::Silently)
}
