//! Keeps installations apart. A workload looks in its own file, then in its folder, and then in each folder above. It
//! never gets an object that lies nearer to another server of its kind: that is the other environment's.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::dns::manifest::dns::{self, POD, Program, Server};
use crate::dns::manifest::{self, Object, dns_ports, list_at, text_at};

/// A file or a folder, a kind, a key and a namespace.
type Shelf = (PathBuf, String, String, String);

pub struct Nearness {
    shelves: BTreeMap<Shelf, Vec<usize>>,
    /// For each [`Program`], the same by the folder where its workloads look.
    homes: [BTreeMap<Shelf, Vec<usize>>; 3],
    /// By the title of a workload, the files that have one. Each is an installation of its own.
    copies: HashMap<String, HashSet<String>>,
}

pub fn folder(file: &str) -> &Path {
    Path::new(file).parent().unwrap_or(Path::new(""))
}

/// Of objects with one name, keeps those whose files' names are most like the workload's, as `cm-prod.yaml` is like `prod.yaml`.
pub fn keep_namesakes(objects: &[Object<'_>], workload: usize, found: &mut Vec<usize>) {
    let words = |at: usize| objects[at].file.name.split(|it: char| !it.is_alphanumeric()).collect::<HashSet<_>>();
    let (own, mut best) = (words(workload), HashMap::new());
    let likeness = |at: usize| words(at).intersection(&own).count();
    for at in found.iter().copied() {
        let best = best.entry(manifest::name(&objects[at].value)).or_insert(0);
        *best = likeness(at).max(*best);
    }
    found.retain(|at| likeness(*at) == best[manifest::name(&objects[*at].value)]);
}

/// The kinds under which an object is found, each with a key and a namespace, which is empty if any will do.
fn entries(object: &Value, is_server: bool) -> Vec<(&'static str, String, &str)> {
    let (name, namespace) = (manifest::name(object).to_owned(), text_at(object, "metadata/namespace"));
    match text_at(object, "kind") {
        "ConfigMap" => vec![("ConfigMap", name, namespace)],
        "ClusterRole" => vec![("ClusterRole", name, "")],
        "PodDisruptionBudget" => vec![("PodDisruptionBudget", String::new(), namespace)],
        "Service" if name == "kube-dns" || dns_ports(object).next().is_some() => {
            vec![("Service", String::new(), namespace)]
        }
        "HorizontalPodAutoscaler" => {
            vec![("HorizontalPodAutoscaler", text_at(object, "spec/scaleTargetRef/name").to_owned(), namespace)]
        }
        "ClusterRoleBinding" => {
            let subjects = list_at(object, "subjects").iter();
            subjects.map(|subject| ("ClusterRoleBinding", String::new(), text_at(subject, "namespace"))).collect()
        }
        _ if dns::is_workload(object) => {
            let containers = list_at(object, &format!("{POD}/containers"));
            let words = containers.iter().flat_map(|it| list_at(it, "command").iter().chain(list_at(it, "args")));
            let targets = words.filter_map(|word| Some(word.as_str()?.strip_prefix("--target=")?.to_lowercase()));
            let scalers = targets.map(|target| ("scaler", target, ""));
            scalers.chain(is_server.then(|| ("server", String::new(), namespace))).collect()
        }
        _ => Vec::new(),
    }
}

impl Nearness {
    /// `servers` are the positions of the workloads that serve DNS, in order.
    pub fn new(objects: &[Object<'_>], servers: &[usize]) -> Self {
        let (mut inhabited, mut copies): ([HashSet<&Path>; 3], _) =
            (Default::default(), HashMap::<_, HashSet<_>>::new());
        for server in servers.iter().map(|at| &objects[*at]) {
            inhabited[Server::of(&server.value).program as usize].extend(folder(&server.file.name).ancestors());
            copies.entry(manifest::title(&server.value)).or_default().insert(server.file.name.clone());
        }
        let mut nearness = Self { shelves: BTreeMap::new(), homes: Default::default(), copies };
        for (at, object) in objects.iter().enumerate() {
            for (kind, key, namespace) in entries(&object.value, servers.binary_search(&at).is_ok()) {
                let shelf = |place: &Path| (place.to_owned(), kind.to_owned(), key.clone(), namespace.to_owned());
                nearness.shelves.entry(shelf(Path::new(&object.file.name))).or_default().push(at);
                for program in [Program::CoreDns, Program::NodeCache, Program::Other].map(|it| it as usize) {
                    let home = folder(&object.file.name).ancestors().find(|above| inhabited[program].contains(above));
                    // Paths that are given side by side may have no folder in common.
                    nearness.homes[program].entry(shelf(home.unwrap_or(Path::new("")))).or_default().push(at);
                }
            }
        }
        nearness
    }

    /// The positions of the objects of a kind and a key, ring by ring around a workload.
    pub fn rings(
        &self,
        objects: &[Object<'_>],
        workload: usize,
        (kind, key): (&str, &str),
    ) -> impl Iterator<Item = Vec<usize>> {
        let own = &objects[workload];
        let (namespace, title) = (text_at(&own.value, "metadata/namespace"), manifest::title(&own.value));
        let homes = &self.homes[Server::of(&own.value).program as usize];
        let places = folder(&own.file.name).ancestors().chain([Path::new("")]).map(move |above| (homes, above));
        [(&self.shelves, Path::new(&own.file.name))].into_iter().chain(places).map(move |(shelves, place)| {
            let bound = |namespace: &str| (place.to_owned(), kind.to_owned(), key.to_owned(), namespace.to_owned());
            let here: Vec<&Vec<usize>> = match namespace {
                "" => shelves.range(bound("")..bound("\u{10ffff}")).map(|(_, here)| here).collect(),
                _ => [namespace, ""].into_iter().filter_map(|it| shelves.get(&bound(it))).collect(),
            };
            let copies = self.copies.get(&title);
            let is_of_a_copy =
                |file: &String| *file != own.file.name && copies.is_some_and(|files| files.contains(file));
            let ring: BTreeSet<usize> =
                here.into_iter().flatten().copied().filter(|at| !is_of_a_copy(&objects[*at].file.name)).collect();
            ring.into_iter().collect()
        })
    }
}
