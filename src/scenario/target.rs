//! The ways in which a step names nodes, pods and objects.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::model::schema::{OneOrMany, schema_of};
use crate::model::shape::{Shape, serde_as_text};
use crate::model::{Diagnostic, NodeSelector, text};

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(deny_unknown_fields)]
pub enum NodeRef {
    Named(NodeSelector),
    /// The node of the first of these pods, found when the step runs.
    Hosting {
        hosting: Pods,
    },
}

impl NodeRef {
    pub fn selector(&self) -> Option<NodeSelector> {
        if let NodeRef::Named(selector) = self { Some(*selector) } else { None }
    }
}

impl<'de> Deserialize<'de> for NodeRef {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Hosting {
            hosting: Pods,
        }

        match Shape::<Hosting>::deserialize(deserializer)? {
            Shape::Text(name) => name.parse().map(NodeRef::Named).map_err(de::Error::custom),
            Shape::Map(Hosting { hosting }) => Ok(NodeRef::Hosting { hosting }),
        }
    }
}

impl fmt::Display for NodeRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            NodeRef::Named(name) => name.fmt(f),
            NodeRef::Hosting { hosting } => write!(f, "the node hosting {hosting}"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Nodes {
    #[default]
    All,
    These(Vec<NodeRef>),
}

impl Nodes {
    pub fn listed(&self) -> &[NodeRef] {
        match self {
            Nodes::All => &[],
            Nodes::These(nodes) => nodes,
        }
    }
}

impl<'de> Deserialize<'de> for Nodes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Shape::<NodeRef, Vec<NodeRef>>::deserialize(deserializer)? {
            Shape::Text(name) if name == "all" => Ok(Nodes::All),
            Shape::Text(name) => Ok(Nodes::These(vec![NodeRef::Named(name.parse().map_err(de::Error::custom)?)])),
            Shape::Map(node) => Ok(Nodes::These(vec![node])),
            Shape::List(nodes) if nodes.is_empty() => {
                Err(de::Error::custom(Diagnostic::new("no node is listed").help("name one, or write `all`")))
            }
            Shape::List(nodes) => Ok(Nodes::These(nodes)),
        }
    }
}

schema_of!(Nodes, |generator| {"anyOf": [{"const": "all"}, generator.subschema_for::<OneOrMany<NodeRef>>()]});

impl Serialize for Nodes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Nodes::All => serializer.serialize_str("all"),
            Nodes::These(nodes) => nodes.serialize(serializer),
        }
    }
}

impl fmt::Display for Nodes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Nodes::All => f.write_str("all nodes"),
            Nodes::These(nodes) => f.write_str(&text::list(nodes, "and")),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Pods {
    Dns,
    /// Those of [`ObjectRef::DnsCache`].
    DnsCache,
    /// A label selector, in any namespace.
    Labelled(String),
}

impl FromStr for Pods {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let allowed = |character: char| character.is_ascii_alphanumeric() || "-_./=!,() ".contains(character);
        match text {
            "dns" => Ok(Pods::Dns),
            "dns/cache" => Ok(Pods::DnsCache),
            _ if !text.trim().is_empty() && text.chars().all(allowed) => Ok(Pods::Labelled(text.to_owned())),
            _ => Err(Diagnostic::new(format!("{text:?} does not select pods"))
                .help("write `dns`, or a label selector such as k8s-app=kube-proxy")),
        }
    }
}

impl fmt::Display for Pods {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Pods::Dns => "dns",
            Pods::DnsCache => "dns/cache",
            Pods::Labelled(selector) => selector,
        })
    }
}

serde_as_text!(Pods, "examples": ["dns", "dns/cache", "k8s-app=kube-proxy"]);

/// `KIND/NAME`, or a DNS object by its role.
#[derive(Clone, Debug, PartialEq)]
pub enum ObjectRef {
    Named {
        kind: String,
        name: String,
    },
    DnsWorkload,
    DnsConfig,
    DnsService,
    /// The DaemonSet of the node-local cache.
    DnsCache,
}

impl ObjectRef {
    const ROLES: [ObjectRef; 4] =
        [ObjectRef::DnsWorkload, ObjectRef::DnsConfig, ObjectRef::DnsService, ObjectRef::DnsCache];
}

impl FromStr for ObjectRef {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let is_name = |name: &str| {
            name.starts_with(|first: char| first.is_ascii_alphanumeric())
                && name.chars().all(|character| character.is_ascii_alphanumeric() || "-.:_".contains(character))
        };
        match text.split_once('/') {
            Some(("dns", _)) => (Self::ROLES.into_iter().find(|role| role.to_string() == text)).ok_or_else(|| {
                Diagnostic::new(format!("{text:?} is not a role of a DNS object"))
                    .help(text::suggest(text, Self::ROLES))
            }),
            Some((kind, name)) if is_name(kind) && is_name(name) => {
                Ok(ObjectRef::Named { kind: kind.to_lowercase(), name: name.to_owned() })
            }
            _ => Err(Diagnostic::new(format!("{text:?} does not name an object"))
                .help("write KIND/NAME, such as deployment/coredns")),
        }
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ObjectRef::Named { kind, name } => write!(f, "{kind}/{name}"),
            ObjectRef::DnsWorkload => f.write_str("dns/workload"),
            ObjectRef::DnsConfig => f.write_str("dns/config"),
            ObjectRef::DnsService => f.write_str("dns/service"),
            ObjectRef::DnsCache => f.write_str("dns/cache"),
        }
    }
}

serde_as_text!(ObjectRef, "pattern": "^[^/]+/[^/]+$", "examples": ["dns/workload", "dns/config", "dns/service", "dns/cache"]);

#[derive(Clone, Debug, PartialEq)]
pub struct Namespace(Cow<'static, str>);

impl Namespace {
    pub fn system() -> &'static Namespace {
        static SYSTEM: Namespace = Namespace(Cow::Borrowed("kube-system"));
        &SYSTEM
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for Namespace {
    fn default() -> Self {
        Self::system().clone()
    }
}

impl FromStr for Namespace {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        if text.is_empty() || !text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-')) {
            return Err(Diagnostic::new(format!("{text:?} cannot name a namespace"))
                .help("use small letters, digits and dashes"));
        }
        Ok(Self(text.to_owned().into()))
    }
}

impl fmt::Display for Namespace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

serde_as_text!(Namespace);
