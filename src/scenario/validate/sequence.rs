//! Validates steps in their order: each against the state that those before it leave.

use std::collections::{BTreeMap, HashSet};

use super::findings::Findings;
use crate::model::{Diagnostic, NodeSelector, Role, text};
use crate::scenario::step::{Claim, Heal, Hold, PowerOff, Reboot, Record};
use crate::scenario::{Action, NodeRef, Plan, Step};

pub fn validate(plan: &Plan, findings: &mut Findings) {
    if plan.steps.is_empty() {
        findings.add("steps", Diagnostic::new("there are no steps").help("add one, such as {observe: 10s}"));
    }
    let mut ids = HashSet::new();
    let mut state = State::default();
    for (place, who, step) in plan.placed_steps() {
        if let Some(id) = step.id.as_ref().filter(|id| !ids.insert(*id)) {
            findings.add(
                &format!("{place}/id"),
                Diagnostic::new(format!("two steps have the id {id:?}")).help("give each its own"),
            );
        }
        let arguments = format!("{place}/{}", step.action.kind());
        for (key, nodes) in step.action.arguments().nodes() {
            for (index, node) in nodes.iter().enumerate() {
                if let NodeRef::Named(name) = node {
                    findings.require_node(&format!("{arguments}/{key}/{index}"), &who, *name, &plan.cluster);
                }
            }
        }
        for name in step.action.arguments().files().into_iter().filter(|name| !plan.files.contains_key(*name)) {
            let problem = Diagnostic::new(format!("the file {name:?} has not been read"));
            findings.add(&place, problem.help("resolve the plan, or put the content into its `files`"));
        }
        if plan.cluster.has_ipv6() && matches!(step.action, Action::CutApiserver(_) | Action::DropTraffic(_)) {
            findings.add(
                &arguments,
                Diagnostic::new("this fault stops only IPv4 traffic").help("leave `cluster.ipFamily` out"),
            );
        }
        if let Err(error) =
            step.action.arguments().validate().and_then(|()| state.advance(step, place.starts_with("setup")))
        {
            findings.add(&arguments, error);
        }
    }
}

#[derive(Default)]
struct State<'a> {
    /// The faults that `heal` can name, and the node that each keeps without power.
    held: BTreeMap<&'a str, Option<NodeSelector>>,
    off: HashSet<NodeSelector>,
    /// A node that is only known at run time is off.
    unknown_off: bool,
    removed: HashSet<NodeSelector>,
    records: HashSet<&'a str>,
}

impl<'a> State<'a> {
    fn advance(&mut self, step: &'a Step, in_setup: bool) -> Result<(), Diagnostic> {
        let mut powered_off = None;
        match &step.action {
            Action::PowerOff(PowerOff { node, .. }) | Action::Reboot(Reboot { node, .. }) => {
                match (node, step.action.hold()) {
                    (NodeRef::Named(node), _) if self.off.contains(node) => {
                        return Err(Diagnostic::new(format!("{node} is already off")).help("power it on first"));
                    }
                    (NodeRef::Named(node), Some(Hold::UntilHealed)) => {
                        self.off.insert(*node);
                        powered_off = Some(*node);
                    }
                    (_, hold) => self.unknown_off |= hold == Some(Hold::UntilHealed),
                }
            }
            Action::PowerOn(on) => self.power_on(&on.node)?,
            Action::Heal(Heal(id)) => {
                let Some(node) = self.held.remove(id.as_str()) else {
                    let help = if self.held.is_empty() {
                        "give an earlier fault this `id`, and no `for`".to_owned()
                    } else {
                        text::suggest(id, self.held.keys())
                    };
                    return Err(Diagnostic::new(format!("no fault with the id {id:?} holds at this point")).help(help));
                };
                self.off.retain(|off| Some(*off) != node);
            }
            Action::RemoveNode(step) if !self.removed.insert(worker(&step.node)?) => {
                return Err(Diagnostic::new(format!("{} has already left", step.node)).help("join it first"));
            }
            Action::JoinNode(step) if !self.removed.remove(&worker(&step.node)?) => {
                return Err(Diagnostic::new(format!("{} has not left the cluster", step.node))
                    .help("put a removeNode step before this one"));
            }
            Action::Record(record) => self.record(record)?,
            Action::Conformance(_) if in_setup => {
                return Err(Diagnostic::new("nothing in the setup is judged").help("move this step to `steps`"));
            }
            Action::WaitFor(wait) if in_setup && matches!(wait.condition(), Ok(Claim::Dns(_))) => {
                return Err(Diagnostic::new("probes start after the setup, so it cannot wait for DNS")
                    .help("wait for a rollout instead"));
            }
            _ => {}
        }
        if let (Some(id), Some(Hold::UntilHealed)) = (&step.id, step.action.hold()) {
            self.held.insert(id, powered_off);
        }
        Ok(())
    }

    fn power_on(&mut self, node: &NodeRef) -> Result<(), Diagnostic> {
        match node {
            NodeRef::Named(name) if self.off.remove(name) => self.held.retain(|_, off| *off != Some(*name)),
            NodeRef::Hosting { .. } if !self.off.is_empty() => self.off.clear(),
            _ if self.unknown_off => {}
            _ => {
                return Err(Diagnostic::new(format!("{node} is not off at this point"))
                    .help("put a powerOff step without `for` before this one"));
            }
        }
        Ok(())
    }

    fn record(&mut self, record: &'a Record) -> Result<(), Diagnostic> {
        let name = record.name();
        match record {
            Record::Create(_) if !self.records.insert(name) => {
                Err(Diagnostic::new(format!("the record {name} exists")).help("move it, or delete it first"))
            }
            Record::Create(_) => Ok(()),
            Record::Move(_) if self.records.contains(name) => Ok(()),
            Record::Delete(_) if self.records.remove(name) => Ok(()),
            _ => {
                Err(Diagnostic::new(format!("the record {name} does not exist at this point")).help("create it first"))
            }
        }
    }
}

fn worker(node: &NodeRef) -> Result<NodeSelector, Diagnostic> {
    match node {
        NodeRef::Named(name) if name.role == Role::Worker => Ok(*name),
        _ => Err(Diagnostic::new("only workers can leave and join").help("name one, such as worker-1")),
    }
}
