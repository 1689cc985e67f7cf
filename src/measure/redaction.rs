//! What may be kept of an object that the API has shown.

use serde_json::{Value, json};

use crate::model::secret::{self, REDACTED};

/// It repeats the whole object.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Secrets are learnt from what users write. In a status or an event, "token: expired" is no setting.
pub fn object(object: &mut Value) {
    drop_copies(object);
    let parts = [("annotations", "/metadata/annotations"), ("spec", "/spec"), ("data", "/data")];
    for (name, path) in parts {
        if let Some(part) = object.pointer_mut(path) {
            let mut named = json!({name: part.take()});
            secret::redact(&mut named);
            *part = named[name].take();
        }
    }
    blank_variables(object);
    secret::hide_in(object);
}

/// A workload has annotations of its own, and those of its pods.
fn drop_copies(object: &mut Value) {
    for path in ["/metadata/annotations", "/spec/template/metadata/annotations"] {
        object.pointer_mut(path).and_then(Value::as_object_mut).map(|annotations| annotations.remove(LAST_APPLIED));
    }
}

/// Any variable may hold a cloud's key, whatever it is called.
fn blank_variables(value: &mut Value) {
    let variables = value.get_mut("env").and_then(Value::as_array_mut).into_iter().flatten();
    variables.filter_map(|variable| variable.get_mut("value")).for_each(|value| *value = REDACTED.into());
    match value {
        Value::Array(items) => items.iter_mut().for_each(blank_variables),
        Value::Object(map) => map.values_mut().for_each(blank_variables),
        _ => {}
    }
}

#[cfg(test)]
#[test]
fn a_pod_is_kept_without_its_variables_secret_flags_and_last_applied_form() {
    let pod = |annotations: Value, token: &str, region: &str| {
        let container = json!({"args": ["--token", token, "-conf"], "env": [{"name": "REGION", "value": region}]});
        let status = json!({"message": format!("token: expired, {token}")});
        json!({"metadata": {"annotations": annotations}, "spec": {"initContainers": [container]}, "status": status})
    };
    let mut kept = pod(json!({LAST_APPLIED: "{}", "team": "dns"}), "Jw41-of-a-pod", "north");
    object(&mut kept);
    assert_eq!(kept, pod(json!({"team": "dns"}), REDACTED, REDACTED));
}
