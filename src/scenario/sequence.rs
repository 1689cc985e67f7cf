//! Checks steps in their order: each against the state that those before it leave.

use std::collections::{BTreeMap, HashSet};

use super::step::{Claim, Record};
use super::validate::Findings;
use super::{Action, NodeRef, Plan, Step};
use crate::model::{NodeSelector, Role, text};

/// Every step with its place in the file and its name in messages, setup first.
pub fn steps(plan: &Plan) -> impl Iterator<Item = (String, String, &Step)> {
    [("setup", "setup step", &plan.setup), ("steps", "step", &plan.steps)].into_iter().flat_map(|(key, word, steps)| {
        steps
            .iter()
            .enumerate()
            .map(move |(index, step)| (format!("{key}/{index}"), format!("{word} {}", index + 1), step))
    })
}

pub fn check(plan: &Plan, findings: &mut Findings<'_>) {
    if plan.steps.is_empty() {
        findings.add("steps", "there are no steps\nadd one, such as {observe: 10s}");
    }
    let mut ids = HashSet::new();
    let mut state = State::default();
    for (place, who, step) in steps(plan) {
        if let Some(id) = step.id.as_ref().filter(|id| !ids.insert(*id)) {
            findings.add(&format!("{place}/id"), format!("two steps have the id {id:?}\ngive each its own"));
        }
        let arguments = format!("{place}/{}", step.action.kind());
        for (key, nodes) in step.action.nodes() {
            for (index, node) in nodes.iter().enumerate() {
                if let NodeRef::Named(name) = node {
                    findings.require_node(&format!("{arguments}/{key}/{index}"), &who, *name, &plan.cluster);
                }
            }
        }
        if plan.cluster.has_ipv6() && matches!(step.action, Action::CutApiserver(_) | Action::DropTraffic(_)) {
            findings.add(&arguments, "this fault stops only IPv4 traffic\nleave `cluster.ipFamily` out");
        }
        if let Err(error) = step.action.check().and_then(|()| state.advance(step, place.starts_with("setup"))) {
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
    fn advance(&mut self, step: &'a Step, in_setup: bool) -> Result<(), String> {
        let mut powered_off = None;
        match &step.action {
            Action::PowerOff(cut) | Action::Reboot(cut) => match (&cut.node, step.action.hold()) {
                (NodeRef::Named(node), _) if self.off.contains(node) => {
                    return Err(format!("{node} is already off\npower it on first"));
                }
                (NodeRef::Named(node), Some(None)) => {
                    self.off.insert(*node);
                    powered_off = Some(*node);
                }
                (_, hold) => self.unknown_off |= hold == Some(None),
            },
            Action::PowerOn(on) => self.power_on(&on.node)?,
            Action::Heal(id) => {
                let Some(node) = self.held.remove(id.as_str()) else {
                    let help = if self.held.is_empty() {
                        "give an earlier fault this `id`, and no `for`".to_owned()
                    } else {
                        text::suggest(id, self.held.keys())
                    };
                    return Err(format!("no fault with the id {id:?} holds at this point\n{help}"));
                };
                self.off.retain(|off| Some(*off) != node);
            }
            Action::RemoveNode(step) if !self.removed.insert(worker(&step.node)?) => {
                return Err(format!("{} has already left\njoin it first", step.node));
            }
            Action::JoinNode(step) if !self.removed.remove(&worker(&step.node)?) => {
                return Err(format!("{} has not left the cluster\nput a removeNode step before this one", step.node));
            }
            Action::Record(record) => self.record(record)?,
            Action::Conformance(_) if in_setup => {
                return Err("nothing in the setup is judged\nmove this step to `steps`".to_owned());
            }
            Action::WaitFor(wait) if in_setup && matches!(wait.condition(), Ok(Claim::Dns(_))) => {
                return Err(
                    "probes start after the setup, so it cannot wait for DNS\nwait for a rollout instead".to_owned()
                );
            }
            _ => {}
        }
        if let (Some(id), Some(None)) = (&step.id, step.action.hold()) {
            self.held.insert(id, powered_off);
        }
        Ok(())
    }

    fn power_on(&mut self, node: &NodeRef) -> Result<(), String> {
        match node {
            NodeRef::Named(name) if self.off.remove(name) => self.held.retain(|_, off| *off != Some(*name)),
            NodeRef::Hosting { .. } if !self.off.is_empty() => self.off.clear(),
            _ if self.unknown_off => {}
            _ => {
                return Err(format!(
                    "{node} is not off at this point\nput a powerOff step without `for` before this one"
                ));
            }
        }
        Ok(())
    }

    fn record(&mut self, record: &'a Record) -> Result<(), String> {
        let name = record.name();
        match record {
            Record::Create(_) if !self.records.insert(name) => {
                Err(format!("the record {name} exists\nmove it, or delete it first"))
            }
            Record::Create(_) => Ok(()),
            Record::Move(_) if self.records.contains(name) => Ok(()),
            Record::Delete(_) if self.records.remove(name) => Ok(()),
            _ => Err(format!("the record {name} does not exist at this point\ncreate it first")),
        }
    }
}

fn worker(node: &NodeRef) -> Result<NodeSelector, String> {
    match node {
        NodeRef::Named(name) if name.role == Role::Worker => Ok(*name),
        _ => Err("only workers can leave and join\nname one, such as worker-1".to_owned()),
    }
}
