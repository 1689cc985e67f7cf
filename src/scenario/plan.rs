use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Action, ClusterSpec, Contents, Probe, Step, Topology};
use crate::model::secret::{REDACTED, is_secret};
use crate::model::{Expect, Slo, Span};

/// One variant of a scenario, with its parameters filled in. Written out, it is a scenario file again.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Plan {
    api_version: String,
    kind: String,
    pub name: String,
    #[serde(skip)]
    pub variant: String,
    #[serde(skip)]
    pub variant_summary: Option<String>,
    #[serde(skip)]
    pub is_default: bool,
    /// Which of several runs of the variant this is, counted from 1.
    #[serde(skip)]
    pub repeat: Option<u16>,
    pub summary: Option<String>,
    pub link: Option<String>,
    #[serde(default, deserialize_with = "crate::model::shape::one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "crate::model::schema::OneOrMany<String>")]
    pub stand_ins: Vec<String>,
    pub advice: Option<String>,
    pub usual_duration: Option<Span>,
    #[serde(default, skip_serializing)]
    pub params: BTreeMap<String, String>,
    #[serde(default)]
    pub cluster: ClusterSpec,
    #[serde(default)]
    pub topology: Topology,
    /// What runs in place of an image of the topology.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub images: BTreeMap<String, String>,
    /// What the topology's files hold.
    #[serde(skip)]
    pub dns: Contents,
    /// Keys that replace those of the default variant under `--topology`.
    #[serde(default, skip_serializing, rename = "otherTopologies")]
    _other_topologies: BTreeMap<String, String>,
    /// Without these the run is skipped.
    #[serde(default, deserialize_with = "crate::model::shape::one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "crate::model::schema::OneOrMany<Requirement>")]
    pub requires: Vec<Requirement>,
    /// Why the run does not take place.
    pub skip: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub setup: Vec<Step>,
    #[serde(default = "Probe::implied")]
    pub probes: Vec<Probe>,
    pub steps: Vec<Step>,
    pub slo: Vec<Slo>,
    #[serde(default)]
    pub expect: Expect,
    /// The content of every file that the plan names, read before anything starts.
    #[serde(skip)]
    pub(super) files: BTreeMap<String, String>,
    /// The folder of the scenario's file.
    #[serde(skip)]
    pub dir: Option<std::path::PathBuf>,
}

impl Plan {
    /// Also the folder of its history.
    pub fn title(&self) -> String {
        let repeat = self.repeat.map(|number| format!("/{number}")).unwrap_or_default();
        format!("{}/{}{repeat}", self.name, self.variant)
    }

    pub fn repeated(&self, times: u16) -> impl Iterator<Item = Plan> {
        (1..=times).map(move |number| Plan { repeat: (times > 1).then_some(number), ..self.clone() })
    }

    pub(super) fn checks_conformance(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.action, Action::Conformance(_)))
    }

    /// The content of a file that the plan names.
    pub fn file(&self, path: &str) -> &str {
        &self.files[path]
    }

    pub fn applies_files(&self) -> bool {
        self.setup
            .iter()
            .chain(&self.steps)
            .any(|step| matches!(&step.action, Action::Apply(apply) if apply.file.is_some()))
    }

    /// A copy that may be stored or printed: without the data of Secrets, and without values whose names say that they
    /// are secret.
    pub fn redacted(&self) -> Plan {
        let hide = |values: &mut BTreeMap<String, String>| {
            values.iter_mut().filter(|(name, _)| is_secret(name)).for_each(|(_, value)| *value = REDACTED.to_owned());
        };
        let mut plan = self.clone();
        hide(&mut plan.params);
        plan.topology.redact();
        for step in plan.setup.iter_mut().chain(&mut plan.steps) {
            match &mut step.action {
                Action::Run(run) => hide(&mut run.env),
                Action::Apply(apply) => {
                    let secrets = apply.objects.iter_mut().filter(|object| object.0["kind"] == "Secret");
                    let fields = secrets.filter_map(|secret| secret.0.as_object_mut()).flatten();
                    let data = fields.filter(|(key, _)| *key == "data" || *key == "stringData");
                    data.filter_map(|(_, data)| data.as_object_mut())
                        .flatten()
                        .for_each(|(_, value)| *value = REDACTED.into());
                }
                _ => {}
            }
        }
        plan
    }

    pub fn to_yaml(&self) -> String {
        crate::model::yaml::to_string(self)
    }
}

/// Something that not every cluster can do.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Requirement {
    NetworkPolicy,
    MemoryLimits,
    Registry,
    /// In the topology.
    NodeCache,
}
