//! Steps that change objects through the API.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use serde_json::json;

use crate::cluster::topology;
use crate::cluster::{ObjectId, Patch, PodState};
use crate::dns::manifest::dns;
use crate::host::Poll;
use crate::model::{now, text};
use crate::scenario::step::{self, Apply, Delete, DeleteTarget, PatchBody, RolloutRestart, Scale};
use crate::step::context::{Done, StepContext};
use crate::step::crash;

const ROLLOUT: Duration = Duration::from_secs(600);

pub async fn apply(context: &StepContext<'_>, args: &Apply) -> Result<Done> {
    let namespace = args.namespace.as_str();
    let mut objects: Vec<_> = args.objects.iter().map(|object| object.0.clone()).collect();
    if let Some(path) = &args.file {
        objects = topology::objects_of_file(context.plan, context.coredns.as_ref(), path)?;
    }
    let mut applied = Vec::new();
    for object in &objects {
        let apply = async {
            context.will_restore(&ObjectId::of_manifest(object, namespace)).await?;
            context.cluster.api.apply(object, namespace).await
        };
        applied.push(match &args.file {
            Some(path) => apply.await.with_context(|| format!("in {path}"))?,
            None => apply.await?,
        });
    }
    Ok(Done::Noting(format!("applied {}", text::list(applied.iter().map(ObjectId::of), "and"))))
}

pub async fn delete(context: &StepContext<'_>, args: &Delete) -> Result<Done> {
    let ids = match args.target()? {
        DeleteTarget::Object(object) => {
            vec![context.object(object, &args.namespace.clone().unwrap_or_default()).await?]
        }
        DeleteTarget::Pods(pods, count) => {
            context.some_pods(pods, args.namespace.as_ref(), count).await?.iter().map(ObjectId::of_typed).collect()
        }
    };
    // A pod's workload replaces it, and one that has none cannot be had back.
    for id in ids.iter().filter(|id| !["pod", "pods"].contains(&id.kind.as_str())) {
        context.will_restore(id).await?;
    }
    let delete = async |id| {
        ensure!(context.cluster.api.delete(id, args.force).await?, "there is no {id} to delete");
        Ok(id)
    };
    Ok(Done::Noting(format!("deleted {}", text::list(try_join_all(ids.iter().map(delete)).await?, "and"))))
}

/// With `wait`, returns once the workload is rolled out and its old pods are gone: lameduck keeps those answering.
pub async fn send(context: &StepContext<'_>, id: ObjectId, patch: Patch, wait: bool) -> Result<Done> {
    let api = &context.cluster.api;
    context.will_restore(&id).await?;
    let (changed, patched) = (now(), api.patch(&id, patch).await?);
    if !wait {
        return Ok(Done::Silently);
    }
    ensure!(dns::is_workload(&patched), "{id} has no rollout to wait for");
    let check = async || {
        if let pending @ Poll::Pending(_) = api.rollout(&id).await? {
            return Ok(pending);
        }
        let pods = api.pods_of(&patched).await?;
        Ok(Poll::when(!pods.iter().any(PodState::is_terminating), "old pods are still leaving"))
    };
    crash::await_rollout(context, (&id, changed), ROLLOUT, check).await
}

pub async fn patch(context: &StepContext<'_>, args: &step::Patch) -> Result<Done> {
    let patch = match args.body()? {
        PatchBody::Merge(body) => Patch::Merge(body.clone()),
        PatchBody::Strategic(body) => Patch::Strategic(body.clone()),
        PatchBody::Json(operations) => Patch::Json(operations),
    };
    send(context, context.object(&args.object, &args.namespace).await?, patch, args.wait).await
}

pub async fn scale(context: &StepContext<'_>, args: &Scale) -> Result<Done> {
    let patch = json!({"spec": {"replicas": args.replicas}});
    send(context, context.object(&args.object, &args.namespace).await?, Patch::Merge(patch), args.wait).await
}

pub async fn rollout_restart(context: &StepContext<'_>, args: &RolloutRestart) -> Result<Done> {
    restart(context, context.object(&args.object, &args.namespace).await?, args.wait).await
}

pub async fn restart(context: &StepContext<'_>, workload: ObjectId, wait: bool) -> Result<Done> {
    let stamp = humantime::format_rfc3339_micros(std::time::SystemTime::now()).to_string();
    let patch =
        json!({"spec": {"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": stamp}}}}});
    send(context, workload, Patch::Merge(patch), wait).await
}
