//! Steps as data. The crate's `step` module carries them out.

mod change;
mod check;
mod corefile;
mod describe;
mod fault;

use std::fmt;

pub use change::*;
pub use check::*;
pub use corefile::*;
pub use fault::*;
use schemars::JsonSchema;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::{NodeRef, Nodes, Pods};
use crate::model::shape::{variant_name, variant_named};
use crate::model::{Diagnostic, Span};

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(transform = crate::model::schema::variants_as_keys)]
pub struct Step {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The step is the cure that the scenario demonstrates, rather than part of the accident.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schemars(default)]
    pub remedy: bool,
    #[serde(flatten)]
    pub action: Action,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    PowerOff(PowerOff),
    PowerOn(OnNode),
    Reboot(PowerOff),
    CutApiserver(CutApiserver),
    StopApiserver(StopApiserver),
    DropTraffic(DropTraffic),
    Signal(Signal),
    Drain(Drain),
    NodeFile(NodeFile),
    Upstream(Upstream),
    Load(Load),
    Heal(String),
    Apply(Apply),
    Delete(Delete),
    Patch(Patch),
    Scale(Scale),
    RolloutRestart(OnObject),
    Corefile(Corefile),
    UpgradeCoreDns(UpgradeCoreDns),
    Record(Record),
    RemoveNode(OnNode),
    JoinNode(OnNode),
    Run(Run),
    Observe(Span),
    WaitFor(WaitFor),
    Assert(Assert),
    Conformance(Conformance),
}

impl Action {
    pub fn kind(&self) -> String {
        variant_name(self)
    }

    /// For a fault that can be undone: its `for`, after which the step itself undoes it.
    pub fn hold(&self) -> Option<Option<Span>> {
        match self {
            Action::Reboot(reboot) => Some(reboot.hold.or(Some(Span::secs(0)))),
            Action::Signal(Signal { signal: SignalName::Stop, hold, .. })
            | Action::PowerOff(PowerOff { hold, .. })
            | Action::CutApiserver(CutApiserver { hold, .. })
            | Action::StopApiserver(StopApiserver { hold })
            | Action::DropTraffic(DropTraffic { hold, .. })
            | Action::Drain(Drain { hold, .. })
            | Action::NodeFile(NodeFile { hold, .. })
            | Action::Upstream(Upstream { hold, .. })
            | Action::Load(Load { hold, .. }) => Some(*hold),
            _ => None,
        }
    }

    /// Every node that the step names, with the key that names it.
    pub(super) fn nodes(&self) -> Vec<(&'static str, &[NodeRef])> {
        match self {
            Action::PowerOff(PowerOff { node, .. })
            | Action::Reboot(PowerOff { node, .. })
            | Action::PowerOn(OnNode { node })
            | Action::RemoveNode(OnNode { node })
            | Action::JoinNode(OnNode { node }) => vec![("node", std::slice::from_ref(node))],
            Action::Drain(Drain { node, nodes, .. }) => {
                vec![("node", node.as_slice()), ("nodes", nodes.as_ref().map_or(&[], Nodes::listed))]
            }
            Action::Run(Run { node, .. })
            | Action::WaitFor(WaitFor { node, .. })
            | Action::Assert(Assert { node, .. }) => {
                vec![("node", node.as_slice())]
            }
            Action::CutApiserver(CutApiserver { nodes, .. })
            | Action::NodeFile(NodeFile { nodes, .. })
            | Action::Load(Load { nodes, .. }) => vec![("nodes", nodes.listed())],
            Action::DropTraffic(drop) => vec![("from", drop.from.listed()), ("to", drop.to.listed())],
            _ => Vec::new(),
        }
    }

    /// The pods that the step reaches on their nodes, for which it needs the API only to find them.
    pub fn pods_on_nodes(&self) -> Option<&Pods> {
        let claim = match self {
            Action::Signal(step) => return Some(&step.pods),
            Action::WaitFor(step) => step.condition(),
            Action::Assert(step) => step.claim(),
            _ => return None,
        };
        if let Ok(Claim::Logged(_, pods)) = claim { Some(pods) } else { None }
    }

    /// Every file that the step needs.
    pub(super) fn files(&self) -> Vec<&String> {
        match self {
            Action::Apply(apply) => apply.file.iter().collect(),
            Action::Run(run) => run.script.iter().chain(&run.files).collect(),
            _ => Vec::new(),
        }
    }

    /// Finds what is wrong with the arguments among themselves.
    pub(super) fn validate(&self) -> Result<(), Diagnostic> {
        match self {
            Action::DropTraffic(step) => step.check(),
            Action::Signal(step) => step.check(),
            Action::Drain(step) => step.targets().map(drop),
            Action::NodeFile(step) => step.check(),
            Action::Upstream(step) => step.check(),
            Action::Load(step) => step.check(),
            Action::Apply(step) => step.check(),
            Action::Delete(step) => step.target().map(drop),
            Action::Patch(step) => step.body().map(drop),
            Action::Corefile(step) => step.edit().map(drop),
            Action::UpgradeCoreDns(step) => step.check(),
            Action::Record(step) => step.check(),
            Action::Run(step) => step.check(),
            Action::WaitFor(step) => step.condition().map(drop),
            Action::Assert(step) => step.claim().map(drop),
            Action::Conformance(step) => step.check(),
            _ => Ok(()),
        }
    }
}

impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_struct("Step", &["id", "remedy"], StepVisitor)
    }
}

struct StepVisitor;

impl<'de> Visitor<'de> for StepVisitor {
    type Value = Step;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a step, such as {observe: 10s}")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Step, A::Error> {
        let (mut id, mut remedy, mut action) = (None, false, None);
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "id" => id = Some(map.next_value()?),
                "remedy" => remedy = map.next_value()?,
                "for" => {
                    return Err(de::Error::custom(
                        Diagnostic::new("`for` stands beside the fault").help("put it among the fault's arguments"),
                    ));
                }
                _ => {
                    if action.replace(variant_named(&key, &mut map)?).is_some() {
                        return Err(de::Error::custom(
                            Diagnostic::new("this step does two things").help(format!("put a `-` before {key}")),
                        ));
                    }
                }
            }
        }
        let action = action.ok_or_else(|| {
            de::Error::custom(Diagnostic::new("this step does nothing").help("add an action, such as observe: 10s"))
        })?;
        Ok(Step { id, remedy, action })
    }
}
