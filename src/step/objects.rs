//! Steps that change objects through the API.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use serde_json::json;

use super::{Done, Stage};
use crate::cluster::topology;
use crate::cluster::{ObjectId, Patch};
use crate::dns::manifest::{self, dns};
use crate::host::{Poll, poll_until};
use crate::model::text;
use crate::scenario::step::{self, Apply, Delete, DeleteTarget, OnObject, PatchBody, Scale};

const ROLLOUT: Duration = Duration::from_secs(600);

pub async fn apply(stage: &Stage<'_>, args: &Apply) -> Result<Done> {
    let namespace = args.namespace.as_str();
    let mut applied = match &args.file {
        Some(path) => topology::apply_file(stage.cluster, stage.plan, &stage.coredns, path, namespace).await?,
        None => Vec::new(),
    };
    for object in &args.objects {
        applied.push(stage.cluster.api.apply(&object.0, namespace).await?);
    }
    Ok(Done::Noting(format!("applied {}", text::list(applied.iter().map(ObjectId::of), "and"))))
}

pub async fn delete(stage: &Stage<'_>, args: &Delete) -> Result<Done> {
    let ids = match args.target().map_err(anyhow::Error::msg)? {
        DeleteTarget::Object(object) => vec![stage.object(object, &args.namespace.clone().unwrap_or_default()).await?],
        DeleteTarget::Pods(pods, count) => {
            stage.some_pods(pods, args.namespace.as_ref(), count).await?.iter().map(ObjectId::of).collect()
        }
    };
    let delete = async |id| {
        ensure!(stage.cluster.api.delete(id, args.force).await?, "there is no {id} to delete");
        Ok(id)
    };
    Ok(Done::Noting(format!("deleted {}", text::list(try_join_all(ids.iter().map(delete)).await?, "and"))))
}

/// With `wait`, returns once the workload is rolled out and its old pods are gone: lameduck keeps those answering.
pub async fn send(stage: &Stage<'_>, id: ObjectId, patch: Patch, wait: bool) -> Result<Done> {
    let api = &stage.cluster.api;
    let patched = api.patch(&id, patch).await?;
    if wait {
        ensure!(dns::is_workload(&patched), "{id} has no rollout to wait for");
        poll_until(format!("{id} is rolled out"), ROLLOUT, async || {
            if let pending @ Poll::Pending(_) = api.rollout(&id).await? {
                return Ok(pending);
            }
            let pods = api.pods_of(&patched).await?;
            Ok(Poll::when(!pods.iter().any(manifest::is_terminating), "old pods are still leaving"))
        })
        .await?;
    }
    Ok(Done::Silently)
}

pub async fn patch(stage: &Stage<'_>, args: &step::Patch) -> Result<Done> {
    let patch = match args.body().map_err(anyhow::Error::msg)? {
        PatchBody::Merge(body) => Patch::Merge(body.clone()),
        PatchBody::Strategic(body) => Patch::Strategic(body.clone()),
        PatchBody::Json(operations) => Patch::Json(operations),
    };
    send(stage, stage.object(&args.object, &args.namespace).await?, patch, args.wait).await
}

pub async fn scale(stage: &Stage<'_>, args: &Scale) -> Result<Done> {
    let patch = json!({"spec": {"replicas": args.replicas}});
    send(stage, stage.object(&args.object, &args.namespace).await?, Patch::Merge(patch), args.wait).await
}

pub async fn rollout_restart(stage: &Stage<'_>, args: &OnObject) -> Result<Done> {
    restart(stage, stage.object(&args.object, &args.namespace).await?, args.wait).await
}

pub async fn restart(stage: &Stage<'_>, workload: ObjectId, wait: bool) -> Result<Done> {
    let stamp = humantime::format_rfc3339_micros(std::time::SystemTime::now()).to_string();
    let patch =
        json!({"spec": {"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": stamp}}}}});
    send(stage, workload, Patch::Merge(patch), wait).await
}
