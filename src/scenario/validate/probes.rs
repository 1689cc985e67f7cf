//! Refuses probes that cannot run in their cluster.

use super::findings::{Findings, bad_name};
use crate::model::{Diagnostic, text};
use crate::scenario::step::Record;
use crate::scenario::{Ask, NodeRef, Plan};

pub fn validate(plan: &Plan, findings: &mut Findings) {
    if plan.probes.is_empty() && !(plan.slo.is_empty() && plan.checks_conformance()) {
        findings.add(
            "probes",
            Diagnostic::new("nothing would be measured")
                .help("add a probe, or leave the key out for one on every node"),
        );
    }
    for (index, probe) in plan.probes.iter().enumerate() {
        let place = |key: &str| format!("probes/{index}/{key}");
        if !text::is_label(&probe.name) {
            findings.add(&place("name"), bad_name("probe", &probe.name));
        }
        if plan.probes[..index].iter().any(|earlier| earlier.name == probe.name) {
            findings.add(
                &place("name"),
                Diagnostic::new(format!("two probes are named {:?}", probe.name)).help("give each a name of its own"),
            );
        }
        for (key, problem) in probe.problems() {
            findings.add(&place(key), problem);
        }
        if let Ask::Record { record } = &probe.ask
            && let Err(error) = Record::validate_name(record)
        {
            findings.add(&place("ask/record"), error);
        }
        for (position, node) in probe.nodes.listed().iter().enumerate() {
            let place = place(&format!("nodes/{position}"));
            match node {
                NodeRef::Named(name) => {
                    findings.require_node(&place, &format!("probe {}", probe.name), *name, &plan.cluster)
                }
                NodeRef::Hosting { .. } => findings
                    .add(&place, Diagnostic::new("only a step can use `hosting`").help("name the probe's nodes")),
            }
        }
    }
}
