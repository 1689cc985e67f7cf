//! Finds the claims that killed commands have left in an existing cluster, and clears them away.

use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::try_join_all;
use serde_json::Value;

use super::run_namespace::{CLAIM_LABEL, HEARTBEAT, OWNER, RunNamespace};
use crate::cluster::kind::leftovers::Cleaned;
use crate::cluster::undo::{UndoFile, UndoLog};
use crate::cluster::{Api, Cluster, ObjectId};
use crate::host::{Progress, Screen, machine};
use crate::model::{Micros, SECOND, now};

const ABANDONED_AFTER: Micros = 120 * SECOND;
/// Long enough for a heartbeat that an outage of the API has held up.
const LAST_CHANCE: Duration = Duration::from_secs(30);

/// The namespaces of runs, or the claim on the one that is lent.
async fn claims(api: &Api, lent: Option<&str>) -> Result<Vec<Value>> {
    api.list(if lent.is_some() { "configmaps" } else { "namespaces" }, lent, CLAIM_LABEL).await
}

fn annotation<'a>(claim: &'a Value, key: &str) -> Option<&'a str> {
    claim["metadata"]["annotations"][key].as_str()
}

/// Whether a claim's command still runs. `None` if it is not one of this machine.
fn runs_here(claim: &Value) -> Option<bool> {
    machine::is_running(annotation(claim, OWNER)?)
}

/// An old heartbeat alone proves nothing: the API may have been down, or the other machine's clock may be behind.
async fn is_alive(api: &Api, claim: &Value) -> Result<bool> {
    let beat = |claim: &Value| annotation(claim, HEARTBEAT)?.parse::<Micros>().ok();
    match runs_here(claim) {
        Some(runs) => Ok(runs),
        None if beat(claim).is_some_and(|beat| now() - beat < ABANDONED_AFTER) => Ok(true),
        None => {
            tokio::time::sleep(LAST_CHANCE).await;
            Ok(api.find(&ObjectId::of(claim)).await?.is_some_and(|later| beat(&later) != beat(claim)))
        }
    }
}

/// Undoes what a killed command did, and then removes what it made.
async fn take_over(api: &Api, lent: Option<&str>, dead: &Value, progress: &Progress) -> Result<()> {
    let namespace = RunNamespace::of_claim(api, lent, dead)?;
    if let Some(file) = namespace.undo_file().ok().filter(|file| file.exists()) {
        let log = std::fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))?;
        UndoLog::resume(&log, UndoFile(file))?.unwind(&Cluster::of_api(api.clone()).await?, progress).await?;
    }
    namespace.remove(progress).await
}

/// For the killed commands of this machine. What cannot be removed stays for `clean`.
pub async fn remove_dead(api: &Api, lent: Option<&str>, progress: &Progress) -> Result<()> {
    for dead in claims(api, lent).await?.iter().filter(|claim| runs_here(claim) == Some(false)) {
        progress.note(format!("removing {}, whose command was killed", ObjectId::of(dead)));
        take_over(api, lent, dead, progress).await.unwrap_or_else(|error| progress.note(format!("{error:#}")));
    }
    Ok(())
}

/// For all commands that no longer run, wherever they did.
pub async fn clean(api: &Api, lent: Option<&str>) -> Result<Cleaned> {
    api.ping().await?;
    let claims = claims(api, lent).await?;
    let alive = try_join_all(claims.iter().map(|claim| is_alive(api, claim))).await?;
    let dead: Vec<_> = claims.iter().zip(alive).filter(|(_, alive)| !alive).map(|(dead, _)| dead).collect();
    for claim in &dead {
        take_over(api, lent, claim, &Screen::new().job("clean")).await?;
    }
    Ok(Cleaned { removed: dead.len(), alive: claims.len() - dead.len() })
}
