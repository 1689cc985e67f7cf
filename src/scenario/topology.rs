//! How a scenario, or the command line, names a topology.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_with::skip_serializing_none;

use super::Namespace;
use super::input::{Layout, absolute};
use crate::model::schema::{OneOrMany, schema_of};
use crate::model::shape::{Shape, one_or_many};
use crate::model::text;
use crate::model::yaml::Json;
use crate::model::{Diagnostic, assets};

/// The DNS that kubeadm installs. Naming it keeps it; its manifest is there to be read and copied.
pub(super) const KUBEADM: &str = "kubeadm";

/// The DNS objects of a cluster.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(with = "OneOrMany<Part>", !transparent)]
pub struct Topology(#[serde(deserialize_with = "one_or_many")] pub(super) Vec<Part>);

#[derive(Clone, Debug, Serialize)]
pub(super) struct Part {
    #[serde(flatten)]
    pub origin: Origin,
    /// The values of placeholders.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub set: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Origin {
    Builtin(String),
    Manifests(String),
    Kustomize(String),
    Helm(Helm),
    /// One of the three before, once it has been looked at.
    Path(String),
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Helm {
    /// A folder, an archive, or a reference that helm pulls.
    pub chart: String,
    pub repo: Option<String>,
    pub version: Option<String>,
    #[serde(default, deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "OneOrMany<Values>")]
    pub(super) values: Vec<Values>,
    #[serde(default = "Helm::default_release")]
    pub release: String,
    #[serde(default)]
    pub namespace: Namespace,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Values {
    File(String),
    Inline(BTreeMap<String, Json>),
}

impl Helm {
    fn default_release() -> String {
        "coredns".to_owned()
    }

    pub(super) fn of(chart: String) -> Self {
        let (release, namespace) = (Self::default_release(), Namespace::default());
        Self { chart, repo: None, version: None, values: Vec::new(), release, namespace }
    }
}

impl<'de> Deserialize<'de> for Values {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match Shape::<BTreeMap<String, Json>>::deserialize(deserializer)? {
            Shape::Text(path) => Values::File(path),
            Shape::Map(values) => Values::Inline(values),
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "PartKeys")]
struct Keys {
    builtin: Option<String>,
    manifests: Option<String>,
    kustomize: Option<String>,
    helm: Option<Helm>,
    #[serde(default)]
    set: BTreeMap<String, String>,
}

schema_of!(Part, |generator| {"anyOf": [{"type": "string"}, generator.subschema_for::<Keys>()]});

impl<'de> Deserialize<'de> for Part {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Keys { builtin, manifests, kustomize, helm, set } = match Shape::<Keys>::deserialize(deserializer)? {
            Shape::Text(name) => return Ok(Part { origin: Origin::Path(name), set: BTreeMap::new() }),
            Shape::Map(keys) => keys,
        };
        let named = [
            builtin.map(Origin::Builtin),
            manifests.map(Origin::Manifests),
            kustomize.map(Origin::Kustomize),
            helm.map(Origin::Helm),
        ];
        let mut named = named.into_iter().flatten();
        match (named.next(), named.next()) {
            (Some(Origin::Helm(_)), None) if !set.is_empty() => Err(de::Error::custom(
                Diagnostic::new("`set` fills placeholders, and a chart has values")
                    .help("write them under `helm.values`"),
            )),
            (Some(origin), None) => Ok(Part { origin, set }),
            _ => Err(de::Error::custom(
                Diagnostic::new("this does not name one topology")
                    .help("write one of `builtin`, `manifests`, `kustomize` and `helm`, or a list"),
            )),
        }
    }
}

impl Origin {
    /// What a bare word or path stands for. A built-in name wins over a folder of that name.
    pub(super) fn recognise(name: &str, dir: Option<&Path>) -> Self {
        let path = dir.map(|dir| dir.join(name)).filter(|path| path.exists());
        let is_builtin = builtin_topologies().iter().any(|(known, _)| known == name);
        match path.as_deref().map(|path| Layout::of(path).0) {
            _ if is_builtin || path.is_none() && text::is_label(name) => Origin::Builtin(name.to_owned()),
            Some(Layout::Kustomization) => Origin::Kustomize(name.to_owned()),
            Some(Layout::Chart) => Origin::Helm(Helm::of(name.to_owned())),
            None if name.starts_with("oci://") => Origin::Helm(Helm::of(name.to_owned())),
            _ => Origin::Manifests(name.to_owned()),
        }
    }
}

impl Default for Topology {
    fn default() -> Self {
        Self(vec![Part { origin: Origin::Builtin(KUBEADM.to_owned()), set: BTreeMap::new() }])
    }
}

/// What the command line says of the topology. Its paths start from the working folder.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// In place of the scenario's own, unless there are none.
    pub topologies: Vec<String>,
    pub values: Vec<PathBuf>,
    pub images: Vec<(String, String)>,
    /// What the runs are called, if they are compared with those of other choices.
    pub candidate: Option<String>,
    /// The context of an existing cluster, whose own DNS is under test.
    pub context: Option<String>,
}

impl Choice {
    /// Whether the DNS is not the one that the scenario was written for.
    pub fn is_custom(&self) -> bool {
        !self.topologies.is_empty() || self.context.is_some()
    }

    pub(super) fn topology(&self) -> Topology {
        let part = |name: &String| {
            let is_path = !matches!(Origin::recognise(name, Some(Path::new("."))), Origin::Builtin(_))
                && !name.starts_with("oci://")
                && !name.starts_with("builtin:");
            let name = if is_path { absolute(Path::new(name)) } else { name.clone() };
            Part { origin: Origin::Path(name), set: BTreeMap::new() }
        };
        Topology(self.topologies.iter().map(part).collect())
    }
}

/// Each built-in topology's name, with the first line of its manifest as a description.
pub fn builtin_topologies() -> Vec<(String, String)> {
    let described = assets::harness_tree("topologies").into_iter().map(|(file, content)| {
        let summary =
            String::from_utf8_lossy(content).lines().next().unwrap_or_default().trim_start_matches("# ").to_owned();
        (file.trim_end_matches(".yaml").to_owned(), summary)
    });
    let mut all: Vec<_> = described.collect();
    all.sort_by_key(|(name, _)| name != KUBEADM);
    all
}
