//! The files as the rules see them: their objects, and the workloads among these that serve DNS.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::nearness::{Nearness, keep_namesakes};
use super::options::Options;
use super::report::Place;
use crate::dns::corefile::Version;
use crate::dns::manifest::dns::{self, Program, Server};
use crate::dns::manifest::{self, File, Kind, Object, list_at, text_at};
use crate::model::Diagnostics;
use crate::model::yaml::Node;

/// The kinds that some rule reads.
const KINDS: [&str; 10] = [
    "ClusterRole",
    "ClusterRoleBinding",
    "ConfigMap",
    "DaemonSet",
    "Deployment",
    "HorizontalPodAutoscaler",
    "Pod",
    "PodDisruptionBudget",
    "Service",
    "StatefulSet",
];
/// Those of Flux, Argo CD, k3s and Cluster API that have a chart rendered in the cluster.
const RENDERED_ELSEWHERE: [&str; 6] =
    ["HelmRelease", "Application", "ApplicationSet", "HelmChart", "HelmChartConfig", "HelmChartProxy"];

pub struct Input<'a> {
    pub objects: Vec<Object<'a>>,
    /// Corefiles and fragments that are files of their own, with whether each is a fragment.
    pub bare: Vec<(&'a File, bool)>,
    pub coredns: Option<Version>,
    pub lacks_budgets: bool,
    pub not_looked_into: Vec<String>,
    /// The position of each workload that serves DNS.
    servers: Vec<usize>,
    nearness: Nearness,
    /// The positions of the objects that a rule has found.
    used: RefCell<HashSet<usize>>,
}

pub struct Workload<'a> {
    /// Among the objects.
    pub position: usize,
    pub object: &'a Object<'a>,
    pub server: Server<'a>,
    pub version: Option<Version>,
}

impl Workload<'_> {
    pub fn title(&self) -> String {
        manifest::title(&self.object.value)
    }

    pub fn place(&self, path: &str) -> Place {
        Place::of(self.object, path)
    }

    /// Whether its image is built from CoreDNS's own list of plugins, and as CoreDNS builds it.
    pub fn is_stock(&self) -> bool {
        const NAMES: [&str; 5] =
            ["coredns/coredns", "k8s.gcr.io/coredns", "registry.k8s.io/coredns", "eks/coredns", "coredns-coredns"];
        NAMES.iter().any(|stock| manifest::split_image(self.server.image()).0.ends_with(stock))
    }
}

pub fn mentions_dns(text: &str) -> bool {
    static WORDS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)core-?dns|corefile|kube-dns|local-?dns").expect("the pattern is valid"));
    WORDS.is_match(text)
}

fn is_wanted(kind: &str, object: &Node) -> bool {
    match kind {
        // They are most of a cluster's dump.
        "Pod" => object.get("spec").is_some_and(|spec| {
            list_at(&spec.to_json(), "containers").iter().any(|container| dns::program_of(container).is_some())
        }),
        _ => KINDS.iter().chain(&RENDERED_ELSEWHERE).any(|wanted| wanted.eq_ignore_ascii_case(kind)),
    }
}

impl<'a> Input<'a> {
    /// A file that was only found is passed over if it cannot be read, unless it speaks of DNS.
    pub fn read(files: &'a [File], options: &Options) -> Result<Self, Diagnostics> {
        let (mut objects, mut bare, mut not_looked_into, mut problems) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for file in files {
            let is_named = !options.found.contains(&file.name);
            let problem = match file.kind() {
                Kind::Manifest => match file.objects_of(is_wanted) {
                    Ok(own) => {
                        objects.extend(own);
                        None
                    }
                    Err(problem) => Some(problem).filter(|_| is_named || mentions_dns(&file.text)),
                },
                kind @ (Kind::Corefile | Kind::Fragment) => {
                    bare.push((file, kind == Kind::Fragment));
                    None
                }
                Kind::Other(cause) if !is_named => {
                    // With an `apiVersion`, it is known to be something else.
                    let may_be_values = mentions_dns(&file.text) && !file.text.contains("apiVersion");
                    not_looked_into.extend(may_be_values.then(|| format!("{}, since {}", file.name, cause.message)));
                    None
                }
                Kind::Other(cause) => Some(cause),
            };
            problems.extend(problem.map(|problem| problem.in_file(&file.name, &file.text)));
        }
        if !problems.is_empty() {
            return Err(Diagnostics(problems));
        }
        let elsewhere = objects.iter().filter(|it| RENDERED_ELSEWHERE.contains(&text_at(&it.value, "kind")));
        not_looked_into.extend(elsewhere.filter(|it| mentions_dns(&it.value.to_string())).map(|object| {
            let (title, file, line) = (manifest::title(&object.value), &object.file.name, object.line("kind"));
            format!("the chart and the values of {title} ({file}:{line}); check that chart with --values")
        }));

        let found = dns::servers(objects.iter().map(|object| &object.value));
        let found: HashSet<*const Value> = found.iter().map(|server| std::ptr::from_ref(server.workload)).collect();
        let servers: Vec<usize> =
            (0..objects.len()).filter(|at| found.contains(&(&raw const objects[*at].value))).collect();
        let (nearness, used) = (Nearness::new(&objects, &servers), RefCell::new(servers.iter().copied().collect()));
        Ok(Self {
            objects,
            bare,
            coredns: options.coredns,
            lacks_budgets: options.lacks_budgets,
            not_looked_into,
            servers,
            nearness,
            used,
        })
    }

    pub fn has_dns_pod(&self) -> bool {
        self.objects.iter().any(|object| object.value["kind"] == "Pod")
    }

    pub fn workloads(&self) -> Vec<Workload<'_>> {
        let workload = |position: &usize| {
            let (object, server) = (&self.objects[*position], Server::of(&self.objects[*position].value));
            let version = self.coredns.filter(|_| server.program == Program::CoreDns).or(server.version());
            Workload { position: *position, object, server, version }
        };
        self.servers.iter().map(workload).collect()
    }

    /// The nearest objects of a kind that meet a condition, among those of the workload's installation and namespace.
    /// `nearness.rs` says which kinds there are, and what their key is.
    pub fn near(
        &self,
        workload: &Workload<'_>,
        (kind, key): (&str, &str),
        wanted: impl Fn(&Value) -> bool,
    ) -> Vec<&Object<'a>> {
        self.positions_near(workload, (kind, key), wanted).into_iter().map(|at| &self.objects[at]).collect()
    }

    pub fn positions_near(
        &self,
        workload: &Workload<'_>,
        key: (&str, &str),
        wanted: impl Fn(&Value) -> bool,
    ) -> Vec<usize> {
        self.rings(workload, key, wanted).find(|found| !found.is_empty()).unwrap_or_default()
    }

    /// The same with those that lie farther away, for what adds up.
    pub fn all_near(
        &self,
        workload: &Workload<'_>,
        key: (&str, &str),
        wanted: impl Fn(&Value) -> bool,
    ) -> Vec<&Object<'a>> {
        let found: BTreeSet<usize> = self.rings(workload, key, wanted).flatten().collect();
        found.into_iter().map(|at| &self.objects[at]).collect()
    }

    fn rings(
        &self,
        workload: &Workload<'_>,
        key: (&str, &str),
        wanted: impl Fn(&Value) -> bool,
    ) -> impl Iterator<Item = Vec<usize>> {
        let position = workload.position;
        self.nearness.rings(&self.objects, position, key).map(move |mut ring| {
            ring.retain(|at| wanted(&self.objects[*at].value));
            keep_namesakes(&self.objects, position, &mut ring);
            self.used.borrow_mut().extend(&ring);
            ring
        })
    }

    /// The objects of the workload's own file, whatever their namespace.
    pub fn beside(&self, workload: &Workload<'_>) -> impl Iterator<Item = &Object<'a>> {
        let (before, after) = self.objects.split_at(workload.position);
        let file = after[0].file;
        let is_there = move |object: &&Object<'a>| std::ptr::eq(object.file, file);
        before.iter().rev().take_while(is_there).chain(after.iter().take_while(is_there))
    }

    /// Of several with one name, the last would be applied last.
    pub fn config_map(&self, workload: &Workload<'_>, name: &str) -> Option<&Object<'a>> {
        self.near(workload, ("ConfigMap", name), |_| true).pop()
    }

    /// Those on UDP port 53 that lead to a workload.
    pub fn services(&self, workload: &Workload<'_>) -> Vec<&Object<'a>> {
        self.near(workload, ("Service", ""), |it| dns::is_service(it) && dns::leads_to(it, workload.server.workload))
    }

    pub fn used_files(&self) -> Vec<&'a File> {
        self.used.borrow().iter().map(|at| self.objects[*at].file).collect()
    }
}
