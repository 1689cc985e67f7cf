//! Brings an object of any kind back to an earlier state.

use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use crate::cluster::api::{Api, ObjectId, Patch, is_invalid};
use crate::host::{Poll, poll_until};

/// The rest of an object's metadata is the API server's.
const WRITTEN_METADATA: [&str; 6] = ["name", "namespace", "labels", "annotations", "ownerReferences", "finalizers"];

/// An object without what the cluster adds to it.
pub fn as_written(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.remove("status");
    }
    if let Some(metadata) = object["metadata"].as_object_mut() {
        metadata.retain(|key, _| WRITTEN_METADATA.contains(&key.as_str()));
    }
    object
}

pub async fn restore(api: &Api, id: &ObjectId, before: Option<&Value>) -> Result<()> {
    let Some(before) = before else { return api.delete(id, false).await.map(drop) };
    let mut found = api.find(id).await?;
    if found.as_ref().is_some_and(|found| !found["metadata"]["deletionTimestamp"].is_null()) {
        let gone = async || Ok(Poll::when(api.find(id).await?.is_none(), "it is still terminating"));
        poll_until(format!("{id} is gone"), Duration::from_secs(120), gone).await?;
        found = None;
    }
    if let Some(present) = found.map(as_written) {
        if present == *before {
            return Ok(());
        }
        let is_immutable = present["immutable"] == true;
        match api.patch(id, Patch::Merge(merge_patch(&present, before))).await {
            // Such an object can only be made anew.
            Err(error) if is_invalid(&error) && is_immutable => drop(api.delete(id, false).await?),
            patched => return patched.map(drop),
        }
    }
    api.apply(before, &id.namespace).await.map(drop)
}

/// The JSON merge patch that turns `from` into `to`. Unlike a list of operations, it can be sent twice.
fn merge_patch(from: &Value, to: &Value) -> Value {
    let (Some(from), Some(to)) = (from.as_object(), to.as_object()) else { return to.clone() };
    let removed = from.keys().filter(|key| !to.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let changed = to.iter().filter(|(key, value)| from.get(*key) != Some(value));
    let patch =
        |(key, value): (&String, &Value)| (key.clone(), merge_patch(from.get(key).unwrap_or(&Value::Null), value));
    removed.chain(changed.map(patch)).collect()
}

#[cfg(test)]
#[test]
fn the_patch_names_only_what_differs() {
    use serde_json::json;

    let from = json!({"spec": {"replicas": 0, "paused": true, "ports": [1, 2], "same": {"a": 1}}});
    let to = json!({"spec": {"replicas": 2, "ports": [1], "same": {"a": 1}}, "data": {"key": "text"}});
    let patch = json!({"spec": {"replicas": 2, "paused": null, "ports": [1]}, "data": {"key": "text"}});
    assert_eq!(merge_patch(&from, &to), patch);
}
