//! How pods run the agent.

use k8s_openapi::api::core::v1::{
    Capabilities, Container, Pod, PodSecurityContext, PodSpec, SeccompProfile, SecurityContext, Toleration,
};
use kube::ResourceExt;

use super::api::PodState;
use super::payload::{Payload, agent_command};

const NOBODY: i64 = 65534;

#[derive(Clone)]
pub struct AgentImage {
    pub name: String,
    /// It is in a registry. Otherwise it must be on the nodes already.
    pub is_pushed: bool,
}

impl AgentImage {
    /// The image of a payload that has been put on the nodes.
    pub fn loaded(payload: &Payload) -> Self {
        Self { name: payload.image_name.clone(), is_pushed: false }
    }

    /// A pod that tolerates every taint, has no token, and meets Pod Security's level `restricted`.
    pub fn pod_spec(&self, arguments: &[&str]) -> PodSpec {
        let agent = Container {
            name: "agent".into(),
            image: Some(self.name.clone()),
            image_pull_policy: Some(if self.is_pushed { "IfNotPresent" } else { "Never" }.into()),
            command: Some(agent_command(arguments).into_iter().map(String::from).collect()),
            security_context: Some(SecurityContext {
                allow_privilege_escalation: Some(false),
                capabilities: Some(Capabilities { drop: Some(vec!["ALL".into()]), add: None }),
                ..Default::default()
            }),
            ..Default::default()
        };
        PodSpec {
            containers: vec![agent],
            tolerations: Some(vec![Toleration { operator: Some("Exists".into()), ..Default::default() }]),
            node_selector: Some([("kubernetes.io/os".into(), "linux".into())].into()),
            automount_service_account_token: Some(false),
            enable_service_links: Some(false),
            termination_grace_period_seconds: Some(1),
            security_context: Some(PodSecurityContext {
                run_as_non_root: Some(true),
                run_as_user: Some(NOBODY),
                seccomp_profile: Some(SeccompProfile { type_: "RuntimeDefault".into(), localhost_profile: None }),
                ..Default::default()
            }),
            ..Default::default()
        }
    }

    /// Why waiting for one of these pods is of no use, if that is so.
    pub fn hopeless(&self, pod: &Pod) -> Option<String> {
        let (node, status) = (pod.node()?, pod.status.as_ref()?);
        let state = pod.containers().first().and_then(|container| container.state.clone()).unwrap_or_default();
        let waiting = state.waiting.unwrap_or_default();
        match waiting.reason.as_deref() {
            Some("ErrImageNeverPull" | "ImagePullBackOff" | "InvalidImageName") => Some(format!(
                "{node} cannot get the agent's image {}: {}\n  help: write it with `dnsdrill agent-image`, push it, and name it with --agent-image",
                self.name,
                waiting.message.unwrap_or_default()
            )),
            Some("CrashLoopBackOff") => Some(format!("the agent keeps crashing on {node}")),
            _ if status.phase.as_deref() == Some("Failed") => {
                let said = [status.message.clone(), state.terminated.and_then(|ended| ended.message)];
                let said: String = said.into_iter().flatten().collect();
                Some(format!("the pod {} has failed on {node}: {said}", pod.name_any()))
            }
            _ => None,
        }
    }
}
