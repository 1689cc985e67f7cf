//! The arguments of steps that change a cluster and are not undone.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use crate::dns::{corefile, manifest};
use crate::model::yaml::Json;
use crate::model::{Diagnostic, Span, text};
use crate::scenario::{Namespace, NodeRef, ObjectRef, Pods};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OnNode {
    pub node: NodeRef,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OnObject {
    pub object: ObjectRef,
    #[serde(default)]
    pub namespace: Namespace,
    /// Until the workload is rolled out, and its old pods are gone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub wait: bool,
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

impl Apply {
    pub(super) fn check(&self) -> Result<(), Diagnostic> {
        if self.file.is_some() != self.objects.is_empty() {
            return Err(Diagnostic::new("this does not say what to apply").help("write either `file` or `objects`"));
        }
        self.objects.iter().try_for_each(|object| manifest::validate_object(&object.0))
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Delete {
    object: Option<ObjectRef>,
    pods: Option<Pods>,
    count: Option<NonZeroU16>,
    #[serde(default)]
    pub force: bool,
    /// Without it, pods are looked for in every namespace.
    pub namespace: Option<Namespace>,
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
    merge: Option<Json>,
    strategic: Option<Json>,
    json: Option<Json>,
    /// Until the workload is rolled out, and its old pods are gone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub wait: bool,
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

impl UpgradeCoreDns {
    pub(super) fn check(&self) -> Result<(), Diagnostic> {
        let Some(from) = &self.from else { return Ok(()) };
        match (corefile::validate_upgrade(from, &self.to), self.expect) {
            (Err(refusal), UpgradeOutcome::Accepted) => {
                Err(Diagnostic::new(refusal).help("change the versions, or add `expect: refused`"))
            }
            _ => Ok(()),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Record {
    Create(String),
    Move(String),
    Delete(String),
}

impl Record {
    pub fn name(&self) -> &str {
        let (Record::Create(name) | Record::Move(name) | Record::Delete(name)) = self;
        name
    }

    pub(super) fn check(&self) -> Result<(), Diagnostic> {
        Self::validate_name(self.name())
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

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Run {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    pub script: Option<String>,
    pub node: Option<NodeRef>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    pub timeout: Option<Span>,
    #[serde(default)]
    pub expect_exit: u8,
    #[serde(default)]
    pub background: bool,
}

impl Run {
    /// The name under which a script or a file is handed to the command.
    pub fn file_name(path: &str) -> &str {
        path.rsplit(['/', ':']).next().unwrap_or(path)
    }

    pub(super) fn check(&self) -> Result<(), Diagnostic> {
        if self.script.is_some() != self.command.is_empty() {
            return Err(
                Diagnostic::new("this does not say what to run").help("write either command: [ARGS] or script: PATH")
            );
        }
        if let Some(name) = self.env.keys().find(|name| name.is_empty() || name.contains('=')) {
            return Err(Diagnostic::new(format!("{name:?} cannot name an environment variable"))
                .help("write env: {NAME: VALUE}"));
        }
        if self.background && self.timeout.is_some() {
            return Err(Diagnostic::new("a command in the background runs until the end").help("remove `timeout`"));
        }
        let mut names: Vec<&str> = self.script.iter().chain(&self.files).map(|path| Self::file_name(path)).collect();
        if let Some(name) = names.iter().find(|name| ["", ".", ".."].contains(name)) {
            return Err(
                Diagnostic::new(format!("a file cannot be handed over under the name {name:?}")).help("rename it")
            );
        }
        // On a node the command follows the variables of `env`, which would take it for one more.
        let program = self.command.first().map(String::as_str).or(names.first().copied());
        if let Some(program) = program.filter(|program| self.node.is_some() && program.contains('=')) {
            return Err(Diagnostic::new(format!("{program:?} cannot name a program")).help("set variables under `env`"));
        }
        names.sort_unstable();
        match names.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(Diagnostic::new(format!("two files are named {:?}", pair[0]))
                .help("rename one: they are put into one folder")),
            None => Ok(()),
        }
    }
}
