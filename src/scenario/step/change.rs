//! The arguments of steps that change a cluster for the rest of the run.

use std::num::NonZeroU16;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use super::arguments::{Arguments, NamedNodes, one_node, some_of};
use crate::dns::{corefile, manifest};
use crate::model::yaml::Json;
use crate::model::{Capability, Diagnostic, text};
use crate::scenario::target::{Namespace, NodeRef, ObjectRef, Pods};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RolloutRestart {
    pub object: ObjectRef,
    #[serde(default)]
    pub namespace: Namespace,
    /// Until the workload is rolled out, and its old pods are gone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub wait: bool,
}

impl Arguments for RolloutRestart {
    fn describe(&self) -> String {
        format!("restart the rollout of {}", self.object)
    }

    fn validate(&self) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn nodes(&self) -> NamedNodes<'_> {
        Vec::new()
    }

    fn needs(&self) -> &'static [Capability] {
        &[Capability::Api]
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Apply {
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub objects: Vec<Json>,
    #[serde(default)]
    pub namespace: Namespace,
}

impl Arguments for Apply {
    fn describe(&self) -> String {
        match (&self.file, self.objects.as_slice()) {
            (Some(file), _) => format!("apply {file}"),
            (None, [_]) => "apply an object".to_owned(),
            (None, objects) => format!("apply {} objects", objects.len()),
        }
    }

    fn validate(&self) -> Result<(), Diagnostic> {
        if self.file.is_some() != self.objects.is_empty() {
            return Err(Diagnostic::new("this does not say what to apply").help("write either `file` or `objects`"));
        }
        self.objects.iter().try_for_each(|object| manifest::validate_object(&object.0))
    }

    fn nodes(&self) -> NamedNodes<'_> {
        Vec::new()
    }

    fn needs(&self) -> &'static [Capability] {
        &[Capability::Api]
    }

    fn files(&self) -> Vec<&String> {
        self.file.iter().collect()
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Delete {
    pub object: Option<ObjectRef>,
    pub pods: Option<Pods>,
    pub count: Option<NonZeroU16>,
    #[serde(default)]
    pub force: bool,
    /// Without it, pods are looked for in every namespace.
    pub namespace: Option<Namespace>,
}

impl Arguments for Delete {
    fn describe(&self) -> String {
        match self.target() {
            Ok(DeleteTarget::Object(object)) => format!("delete {object}"),
            Ok(DeleteTarget::Pods(pods, count)) => format!("delete {}", some_of(pods, count)),
            Err(_) => "delete".to_owned(),
        }
    }

    fn validate(&self) -> Result<(), Diagnostic> {
        self.target().map(drop)
    }

    fn nodes(&self) -> NamedNodes<'_> {
        Vec::new()
    }

    fn needs(&self) -> &'static [Capability] {
        &[Capability::Api]
    }
}

pub enum DeleteTarget<'a> {
    Object(&'a ObjectRef),
    Pods(&'a Pods, Option<NonZeroU16>),
}

impl Delete {
    pub fn target(&self) -> Result<DeleteTarget<'_>, Diagnostic> {
        match (&self.object, &self.pods, self.count) {
            (Some(object), None, None) => Ok(DeleteTarget::Object(object)),
            (None, Some(pods), count) => Ok(DeleteTarget::Pods(pods, count)),
            _ => {
                Err(Diagnostic::new("this does not say what to delete").help("write {object}, or {pods, count, force}"))
            }
        }
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Patch {
    pub object: ObjectRef,
    #[serde(default)]
    pub namespace: Namespace,
    pub merge: Option<Json>,
    pub strategic: Option<Json>,
    pub json: Option<Json>,
    /// Until the workload is rolled out, and its old pods are gone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub wait: bool,
}

impl Arguments for Patch {
    fn describe(&self) -> String {
        format!("patch {}", self.object)
    }

    fn validate(&self) -> Result<(), Diagnostic> {
        self.body().map(drop)
    }

    fn nodes(&self) -> NamedNodes<'_> {
        Vec::new()
    }

    fn needs(&self) -> &'static [Capability] {
        &[Capability::Api]
    }
}

pub enum PatchBody<'a> {
    Merge(&'a Value),
    Strategic(&'a Value),
    Json(json_patch::Patch),
}

impl Patch {
    pub fn body(&self) -> Result<PatchBody<'_>, Diagnostic> {
        match (&self.merge, &self.strategic, &self.json) {
            (Some(Json(body)), None, None) if body.is_object() => Ok(PatchBody::Merge(body)),
            (None, Some(Json(body)), None) if body.is_object() => Ok(PatchBody::Strategic(body)),
            (None, None, Some(Json(body))) => {
                serde_json::from_value(body.clone()).map(PatchBody::Json).map_err(|error| {
                    Diagnostic::new(format!("this is not a JSON patch: {error}"))
                        .help("write a list of {op, path, value}")
                })
            }
            _ => Err(Diagnostic::new("this does not say how to patch")
                .help("write one of `merge` or `strategic` with a map, or `json` with a list")),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scale {
    pub object: ObjectRef,
    #[serde(default)]
    pub namespace: Namespace,
    pub replicas: u16,
    /// Until the workload is rolled out, and its old pods are gone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub wait: bool,
}

impl Arguments for Scale {
    fn describe(&self) -> String {
        format!("scale {} to {}", self.object, self.replicas)
    }

    fn validate(&self) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn nodes(&self) -> NamedNodes<'_> {
        Vec::new()
    }

    fn needs(&self) -> &'static [Capability] {
        &[Capability::Api]
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpgradeCoreDns {
    /// The running image's tag if left out.
    pub from: Option<String>,
    pub to: String,
    #[serde(default = "yes")]
    pub migrate: bool,
    #[serde(default = "yes")]
    pub rbac: bool,
    #[serde(default)]
    pub expect: UpgradeOutcome,
}

fn yes() -> bool {
    true
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum UpgradeOutcome {
    #[default]
    Accepted,
    Refused,
}

impl Arguments for UpgradeCoreDns {
    fn describe(&self) -> String {
        format!("upgrade CoreDNS to {}", self.to)
    }

    fn validate(&self) -> Result<(), Diagnostic> {
        let Some(from) = &self.from else { return Ok(()) };
        match (corefile::validate_upgrade(from, &self.to), self.expect) {
            (Err(refusal), UpgradeOutcome::Accepted) => {
                Err(Diagnostic::new(refusal).help("change the versions, or add `expect: refused`"))
            }
            _ => Ok(()),
        }
    }

    fn nodes(&self) -> NamedNodes<'_> {
        Vec::new()
    }

    fn needs(&self) -> &'static [Capability] {
        &[Capability::Api]
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Record {
    Create(String),
    Move(String),
    Delete(String),
}

impl Arguments for Record {
    fn describe(&self) -> String {
        let verb = match self {
            Record::Create(_) => "create",
            Record::Move(_) => "move",
            Record::Delete(_) => "delete",
        };
        format!("{verb} the record {}", self.name())
    }

    fn validate(&self) -> Result<(), Diagnostic> {
        Self::validate_name(self.name())
    }

    fn nodes(&self) -> NamedNodes<'_> {
        Vec::new()
    }

    fn needs(&self) -> &'static [Capability] {
        &[Capability::Api]
    }
}

impl Record {
    pub fn name(&self) -> &str {
        let (Record::Create(name) | Record::Move(name) | Record::Delete(name)) = self;
        name
    }

    pub fn validate_name(name: &str) -> Result<(), Diagnostic> {
        if !text::is_label(name) || !name.starts_with(char::is_alphabetic) {
            return Err(Diagnostic::new(format!("{name:?} cannot name a Service"))
                .help("use up to 40 small letters, digits and dashes, a letter first"));
        }
        if name.starts_with("probe-") {
            return Err(Diagnostic::new(format!("{name:?} may be taken by the harness"))
                .help("use a name that does not start with probe-"));
        }
        Ok(())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RemoveNode {
    pub node: NodeRef,
}

impl Arguments for RemoveNode {
    fn describe(&self) -> String {
        format!("remove {} from the cluster", self.node)
    }

    fn validate(&self) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn nodes(&self) -> NamedNodes<'_> {
        one_node(&self.node)
    }

    fn needs(&self) -> &'static [Capability] {
        &[Capability::Api, Capability::ControlPlane]
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JoinNode {
    pub node: NodeRef,
}

impl Arguments for JoinNode {
    fn describe(&self) -> String {
        format!("join {} to the cluster", self.node)
    }

    fn validate(&self) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn nodes(&self) -> NamedNodes<'_> {
        one_node(&self.node)
    }

    fn needs(&self) -> &'static [Capability] {
        &[Capability::Api, Capability::ControlPlane]
    }
}
