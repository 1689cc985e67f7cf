//! Finds all that is wrong with a plan before anything starts, and reads the files that it names.

use std::collections::HashSet;

use super::step::Record;
use super::{
    Action, Ask, Choice, ClusterSpec, IpFamily, NodeRef, Plan, Source, contents, kind_config, limits, sequence, witness,
};
use crate::dns::manifest;
use crate::model::yaml::Node;
use crate::model::{Diagnostic, NodeSelector, Role, Slo, text};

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
    if !limits::validate_size(plan, &mut findings) {
        return findings.list;
    }
    limits::validate_rate(plan, &mut findings);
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
    /// `path` is the place in the file, such as `steps/2/powerOff`.
    pub fn add(&mut self, path: &str, problem: Diagnostic) {
        self.list.push(problem.at(self.tree.locate(path)));
    }

    /// For what the command line said.
    pub fn add_unplaced(&mut self, problem: Diagnostic) {
        self.list.push(problem);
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
        self.add(
            path,
            Diagnostic::new(format!("{who} names \"{node}\", but this cluster has {known}"))
                .help(format!("{raise}, or name one of these")),
        );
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
                    findings.add(&place, problem.of_named_file(&path));
                }
                plan.files.insert(path, content);
            }
            Err(error) => findings.add(&place, error),
        }
    }
}

fn cluster(cluster: &ClusterSpec, findings: &mut Findings<'_>) {
    if cluster.control_planes == 0 {
        findings
            .add("cluster/controlPlanes", Diagnostic::new("a cluster needs a control plane").help("write 1 or more"));
    }
    if cluster.edge_hub.is_some() && cluster.edges == 0 {
        findings.add(
            "cluster/edgeHub",
            Diagnostic::new("a hub runs on edge nodes, and this cluster has none").help("add `edges: 1`"),
        );
    }
    if cluster.edges > 0 && cluster.has_ipv6() {
        findings.add("cluster/ipFamily", Diagnostic::new("the edge hub speaks only IPv4").help("leave this key out"));
    }
    if cluster.cluster_dns.is_some() && cluster.ip_family == Some(IpFamily::Ipv6) {
        findings.add(
            "cluster/clusterDns",
            Diagnostic::new("pods without IPv4 cannot reach this address").help("leave this key out"),
        );
    }
    if cluster.node_monitor_grace_period.is_some_and(|grace| grace.0.as_secs() < 10) {
        findings.add(
            "cluster/nodeMonitorGracePeriod",
            Diagnostic::new("healthy nodes would be declared dead").help("write 10s or more"),
        );
    }
}

fn probes(plan: &Plan, findings: &mut Findings<'_>) {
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
            findings.list.push(bad_name("probe", &probe.name).at(findings.tree.locate(&place("name"))));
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

fn slos(plan: &Plan, findings: &mut Findings<'_>) {
    if plan.slo.is_empty() && !plan.checks_conformance() {
        findings
            .add("slo", Diagnostic::new("with no SLO there is nothing to judge").help("add one, such as {maxGap: 1s}"));
    }
    for (index, slo) in plan.slo.iter().enumerate() {
        let place = format!("slo/{index}");
        if plan.slo[..index].iter().any(|earlier| earlier.id == slo.id) {
            findings.add(
                &format!("{place}/id"),
                Diagnostic::new(format!("two SLOs have the id {:?}", slo.id)).help("give each its own"),
            );
        }
        if let Err(refusal) = slo.objective.validate() {
            findings.add(&format!("{place}/{}", slo.kind()), refusal);
        }
        scope(plan, slo, &place, findings);
        window(plan, slo, &place, findings);
    }
    let ids = || plan.slo.iter().map(|slo| &slo.id);
    for (index, failure) in plan.expect.0.iter().enumerate() {
        if !ids().any(|id| *id == failure.slo) {
            let help = text::suggest(&failure.slo, ids());
            findings.add(
                &format!("expect/fail/{index}/slo"),
                Diagnostic::new(format!("no SLO has the id {:?}", failure.slo)).help(help),
            );
        }
    }
}

fn scope(plan: &Plan, slo: &Slo, place: &str, findings: &mut Findings<'_>) {
    let before = findings.list.len();
    let names = || plan.probes.iter().map(|probe| &probe.name);
    for name in slo.probes.iter().filter(|name| !names().any(|known| known == *name)) {
        findings.add(
            &format!("{place}/probes"),
            Diagnostic::new(format!("no probe is named {name:?}")).help(text::suggest(name, names())),
        );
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
        let problem = Diagnostic::new(format!("none of the probes of SLO {} runs on {node}", slo.id))
            .help("add the node to a probe, or leave it out here");
        findings.add(&format!("{place}/nodes"), problem);
    }
}

fn window(plan: &Plan, slo: &Slo, place: &str, findings: &mut Findings<'_>) {
    let mut position = |key: &str, id: Option<&str>| {
        let id = id?;
        let found = plan.steps.iter().position(|step| step.id.as_deref() == Some(id));
        if found.is_none() {
            let help = text::suggest(id, plan.steps.iter().filter_map(|step| step.id.as_ref()));
            findings.add(
                &format!("{place}/{key}"),
                Diagnostic::new(format!("no step under `steps` has the id {id:?}")).help(help),
            );
        }
        found
    };
    let after = position(&format!("{}/after", slo.kind()), slo.after());
    let start = position("from", slo.from.as_deref()).max(after).unwrap_or(0);
    if position("until", slo.until.as_deref()).is_some_and(|end| end <= start) {
        let problem = Diagnostic::new(format!("the window of SLO {} is empty", slo.id))
            .help("a window runs between the starts of steps: name a later one");
        findings.add(&format!("{place}/until"), problem);
    }
}
