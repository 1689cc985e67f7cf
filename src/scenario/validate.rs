//! Finds all that is wrong with a plan before anything starts, and reads the files that it names.

use std::collections::HashSet;

use super::step::Record;
use super::{
    Action, Ask, Choice, ClusterSpec, IpFamily, NodeRef, Plan, Source, contents, kind_config, limits, sequence, witness,
};
use crate::dns::manifest;
use crate::model::yaml::{Diagnostic, Node};
use crate::model::{NodeSelector, Role, Slo, text};

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Run,
    JudgeStoredRuns,
}

pub fn complete(
    plan: &mut Plan,
    source: &Source,
    tree: &Node,
    choice: &Choice,
    overrides: &[(String, String)],
    purpose: Purpose,
) -> Vec<Diagnostic> {
    number_unnamed_slos(plan, tree);
    let mut findings = Findings { tree, list: Vec::new() };
    kind_config::read(&mut plan.cluster, source, &mut findings);
    if !limits::check_size(plan, &mut findings) {
        return findings.list;
    }
    limits::check_rate(plan, &mut findings);
    contents::read(plan, source, choice, overrides, &mut findings);
    read_files(plan, source, &mut findings);
    if !text::is_label(&plan.name) {
        findings.list.push(bad_name("scenario", &plan.name).at(tree.locate("name")));
    }
    cluster(&plan.cluster, &mut findings);
    probes(plan, &mut findings);
    sequence::check(plan, &mut findings);
    slos(plan, &mut findings);
    if purpose == Purpose::Run {
        witness::check(plan, &mut findings);
    }
    findings.list
}

pub struct Findings<'a> {
    tree: &'a Node,
    list: Vec<Diagnostic>,
}

impl Findings<'_> {
    /// `path` is the place in the file, such as `steps/2/powerOff`. The text's second line is the remedy.
    pub fn add(&mut self, path: &str, text: impl std::fmt::Display) {
        self.list.push(Diagnostic::new(text).at(self.tree.locate(path)));
    }

    /// For what the command line said.
    pub fn add_unplaced(&mut self, text: impl std::fmt::Display) {
        self.list.push(Diagnostic::new(text));
    }

    pub fn require_node(&mut self, path: &str, who: &str, node: NodeSelector, cluster: &ClusterSpec) {
        let nodes = cluster.nodes();
        if nodes.contains(&node) {
            return;
        }
        let key = match node.role {
            Role::ControlPlane => "controlPlanes",
            Role::Worker => "workers",
            Role::Edge => "edges",
        };
        let raise = if node.number == 0 {
            "count from 1".to_owned()
        } else {
            format!("raise cluster.{key} to {}", node.number)
        };
        let known = text::list(nodes, "and");
        self.add(path, format!("{who} names \"{node}\", but this cluster has {known}\n{raise}, or name one of these"));
    }
}

pub fn bad_name(what: &str, name: &str) -> Diagnostic {
    Diagnostic::new(format!("{name:?} cannot name a {what}")).help("use up to 40 small letters, digits and dashes")
}

/// An SLO without an id is named after its kind, with its position added if it is not the first of that name.
fn number_unnamed_slos(plan: &mut Plan, tree: &Node) {
    let mut seen = HashSet::new();
    for (index, slo) in plan.slo.iter_mut().enumerate() {
        let named = tree.get("slo").and_then(|list| list.get(&index.to_string())?.get("id")).is_some();
        if !seen.insert(slo.id.clone()) && !named {
            slo.id = format!("{}-{}", slo.id, index + 1);
        }
    }
}

fn read_files(plan: &mut Plan, source: &Source, findings: &mut Findings<'_>) {
    let mut wanted = Vec::new();
    for (place, _, step) in sequence::steps(plan) {
        let is_manifest = matches!(step.action, Action::Apply(_));
        wanted.extend(step.action.files().into_iter().map(|path| (place.clone(), path.clone(), is_manifest)));
    }
    for (place, path, is_manifest) in wanted {
        match source.read(&path) {
            Ok(content) => {
                if let Some(problem) = is_manifest.then(|| manifest::parse(&content).err()).flatten() {
                    findings.add(&place, contents::in_file(&path, &problem));
                }
                plan.files.insert(path, content);
            }
            Err(error) => findings.add(&place, error),
        }
    }
}

fn cluster(cluster: &ClusterSpec, findings: &mut Findings<'_>) {
    if cluster.control_planes == 0 {
        findings.add("cluster/controlPlanes", "a cluster needs a control plane\nwrite 1 or more");
    }
    if cluster.edge_hub.is_some() && cluster.edges == 0 {
        findings.add("cluster/edgeHub", "a hub runs on edge nodes, and this cluster has none\nadd `edges: 1`");
    }
    if cluster.edges > 0 && cluster.has_ipv6() {
        findings.add("cluster/ipFamily", "the edge hub speaks only IPv4\nleave this key out");
    }
    if cluster.cluster_dns.is_some() && cluster.ip_family == Some(IpFamily::Ipv6) {
        findings.add("cluster/clusterDns", "pods without IPv4 cannot reach this address\nleave this key out");
    }
    if cluster.node_monitor_grace_period.is_some_and(|grace| grace.0.as_secs() < 10) {
        findings.add("cluster/nodeMonitorGracePeriod", "healthy nodes would be declared dead\nwrite 10s or more");
    }
}

fn probes(plan: &Plan, findings: &mut Findings<'_>) {
    if plan.probes.is_empty() && !(plan.slo.is_empty() && plan.checks_conformance()) {
        findings.add("probes", "nothing would be measured\nadd a probe, or leave the key out for one on every node");
    }
    for (index, probe) in plan.probes.iter().enumerate() {
        let place = |key: &str| format!("probes/{index}/{key}");
        if !text::is_label(&probe.name) {
            findings.list.push(bad_name("probe", &probe.name).at(findings.tree.locate(&place("name"))));
        }
        if plan.probes[..index].iter().any(|earlier| earlier.name == probe.name) {
            findings.add(&place("name"), format!("two probes are named {:?}\ngive each a name of its own", probe.name));
        }
        for (key, problem) in probe.problems() {
            findings.add(&place(key), problem);
        }
        if let Ask::Record { record } = &probe.ask
            && let Err(error) = Record::check_name(record)
        {
            findings.add(&place("ask/record"), error);
        }
        for (position, node) in probe.nodes.listed().iter().enumerate() {
            let place = place(&format!("nodes/{position}"));
            match node {
                NodeRef::Named(name) => {
                    findings.require_node(&place, &format!("probe {}", probe.name), *name, &plan.cluster)
                }
                NodeRef::Hosting { .. } => {
                    findings.add(&place, "only a step can use `hosting`\nname the probe's nodes")
                }
            }
        }
    }
}

fn slos(plan: &Plan, findings: &mut Findings<'_>) {
    if plan.slo.is_empty() && !plan.checks_conformance() {
        findings.add("slo", "with no SLO there is nothing to judge\nadd one, such as {maxGap: 1s}");
    }
    for (index, slo) in plan.slo.iter().enumerate() {
        let place = format!("slo/{index}");
        if plan.slo[..index].iter().any(|earlier| earlier.id == slo.id) {
            findings.add(&format!("{place}/id"), format!("two SLOs have the id {:?}\ngive each its own", slo.id));
        }
        if let Err(refusal) = slo.objective.check() {
            findings.add(&format!("{place}/{}", slo.kind()), refusal);
        }
        scope(plan, slo, &place, findings);
        window(plan, slo, &place, findings);
    }
    let ids = || plan.slo.iter().map(|slo| &slo.id);
    for (index, failure) in plan.expect.0.iter().enumerate() {
        if !ids().any(|id| *id == failure.slo) {
            let help = text::suggest(&failure.slo, ids());
            findings.add(&format!("expect/fail/{index}/slo"), format!("no SLO has the id {:?}\n{help}", failure.slo));
        }
    }
}

fn scope(plan: &Plan, slo: &Slo, place: &str, findings: &mut Findings<'_>) {
    let before = findings.list.len();
    let names = || plan.probes.iter().map(|probe| &probe.name);
    for name in slo.probes.iter().filter(|name| !names().any(|known| known == *name)) {
        findings
            .add(&format!("{place}/probes"), format!("no probe is named {name:?}\n{}", text::suggest(name, names())));
    }
    for node in &slo.nodes {
        findings.require_node(&format!("{place}/nodes"), &format!("SLO {}", slo.id), *node, &plan.cluster);
    }
    let watched = |node: &NodeSelector| {
        plan.probes
            .iter()
            .any(|probe| probe.nodes_in(&plan.cluster).contains(node) && slo.covers(&probe.name, &node.to_string()))
    };
    if let Some(node) = slo.nodes.iter().find(|node| !watched(node)).filter(|_| findings.list.len() == before) {
        let text = format!(
            "none of the probes of SLO {} runs on {node}\nadd the node to a probe, or leave it out here",
            slo.id
        );
        findings.add(&format!("{place}/nodes"), text);
    }
}

fn window(plan: &Plan, slo: &Slo, place: &str, findings: &mut Findings<'_>) {
    let mut position = |key: &str, id: Option<&str>| {
        let id = id?;
        let found = plan.steps.iter().position(|step| step.id.as_deref() == Some(id));
        if found.is_none() {
            let help = text::suggest(id, plan.steps.iter().filter_map(|step| step.id.as_ref()));
            findings.add(&format!("{place}/{key}"), format!("no step under `steps` has the id {id:?}\n{help}"));
        }
        found
    };
    let after = position(&format!("{}/after", slo.kind()), slo.after());
    let start = position("from", slo.from.as_deref()).max(after).unwrap_or(0);
    if position("until", slo.until.as_deref()).is_some_and(|end| end <= start) {
        let text = format!(
            "the window of SLO {} is empty\na window runs between the starts of steps: name a later one",
            slo.id
        );
        findings.add(&format!("{place}/until"), text);
    }
}
