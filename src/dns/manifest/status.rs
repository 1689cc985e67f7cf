//! What objects say of their own state.

use serde_json::Value;

use super::{list_at, name, text_at};

/// Whether a pod or a node says that it is ready.
pub fn is_ready(object: &Value) -> bool {
    list_at(object, "status/conditions")
        .iter()
        .any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
}

pub fn is_terminating(object: &Value) -> bool {
    !text_at(object, "metadata/deletionTimestamp").is_empty()
}

/// Why a pod is not ready, if it is not.
pub fn trouble(pod: &Value) -> Option<String> {
    let waiting = list_at(pod, "status/containerStatuses").iter().map(|status| &status["state"]["waiting"]);
    let unmet = list_at(pod, "status/conditions").iter().filter(|condition| condition["status"] == "False");
    let cause = waiting.chain(unmet).find(|cause| cause["reason"].is_string()).unwrap_or(&Value::Null);
    let text = format!("{} is not ready: {} {}", name(pod), text_at(cause, "reason"), text_at(cause, "message"));
    (!is_ready(pod)).then(|| text.trim_end_matches([' ', ':']).to_owned())
}

/// Whether a Deployment, DaemonSet or StatefulSet runs its current template, and nothing else, on every replica.
/// Its status lags behind the deletion of a pod, so the pods that are really there count too.
pub fn is_rolled_out(workload: &Value, pods: usize) -> bool {
    let status = |field: &str| workload["status"][field].as_i64().unwrap_or(0);
    let (wanted, counts) = if workload["kind"] == "DaemonSet" {
        (status("desiredNumberScheduled"), ["currentNumberScheduled", "updatedNumberScheduled", "numberAvailable"])
    } else {
        (workload["spec"]["replicas"].as_i64().unwrap_or(1), ["replicas", "updatedReplicas", "availableReplicas"])
    };
    status("observedGeneration") >= workload["metadata"]["generation"].as_i64().unwrap_or(1)
        && pods as i64 >= wanted
        && counts.into_iter().all(|count| status(count) == wanted)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_rollout_is_not_done_while_an_old_replica_remains_or_the_change_is_unseen() {
        let deployment = |seen, replicas| {
            json!({"kind": "Deployment", "metadata": {"generation": 2}, "spec": {"replicas": 2}, "status":
                {"observedGeneration": seen, "replicas": replicas, "updatedReplicas": 2, "availableReplicas": 2}})
        };
        assert!(is_rolled_out(&deployment(2, 2), 2));
        assert!(!is_rolled_out(&deployment(2, 3), 3));
        assert!(!is_rolled_out(&deployment(1, 2), 2));
        assert!(!is_rolled_out(&deployment(2, 2), 1));
    }
}
