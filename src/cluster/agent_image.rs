//! How pods run the agent.

use serde_json::{Value, json};

use super::agent_command;
use crate::dns::manifest::{self, list_at, text_at};

const NOBODY: u32 = 65534;

#[derive(Clone)]
pub struct AgentImage {
    pub name: String,
    /// It is in a registry. Otherwise it must be on the nodes already.
    pub is_pushed: bool,
}

impl AgentImage {
    /// The `spec` of a pod that tolerates every taint, has no token, and meets Pod Security's level `restricted`.
    pub fn pod_spec(&self, arguments: &[&str]) -> Value {
        json!({
            "tolerations": [{"operator": "Exists"}],
            "nodeSelector": {"kubernetes.io/os": "linux"},
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "terminationGracePeriodSeconds": 1,
            "securityContext": {"runAsNonRoot": true, "runAsUser": NOBODY, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [{
                "name": "agent",
                "image": self.name,
                "imagePullPolicy": if self.is_pushed { "IfNotPresent" } else { "Never" },
                "command": agent_command(arguments),
                "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
            }],
        })
    }

    /// Why waiting for one of these pods is of no use, if that is so.
    pub fn hopeless(&self, pod: &Value) -> Option<String> {
        let node = text_at(pod, "spec/nodeName");
        let state = list_at(pod, "status/containerStatuses").first().map_or(&Value::Null, |status| &status["state"]);
        match text_at(state, "waiting/reason") {
            "ErrImageNeverPull" | "ImagePullBackOff" | "InvalidImageName" => Some(format!(
                "{node} cannot get the agent's image {}: {}\n  help: write it with `dnsdrill agent-image`, push it, and name it with --agent-image",
                self.name,
                text_at(state, "waiting/message")
            )),
            "CrashLoopBackOff" => Some(format!("the agent keeps crashing on {node}")),
            _ if pod["status"]["phase"] == "Failed" => {
                let said = [text_at(pod, "status/message"), text_at(state, "terminated/message")].concat();
                Some(format!("the pod {} has failed on {node}: {said}", manifest::name(pod)))
            }
            _ => None,
        }
    }
}
