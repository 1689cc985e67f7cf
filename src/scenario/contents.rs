//! What a topology's files hold, read before anything starts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::step::Run;
use super::topology::{Helm, KUBEADM, Origin, Part, Values, absolute};
use super::validate::Findings;
use super::{Choice, Layout, Plan, Source, builtin_topologies, read_files};
use crate::dns::corefile::Inspection;
use crate::dns::manifest::{File, Kind, placeholder};
use crate::model::{Diagnostic, text};

#[derive(Clone, Debug, Default)]
pub struct Contents {
    /// What the command line named, if it is not the one that the scenario was written for.
    pub chosen: Option<String>,
    pub keeps_kubeadm: bool,
    /// Known once it has been fitted to its cluster.
    pub has_node_cache: bool,
    /// For kubeadm's Deployment.
    pub corefile: Option<String>,
    pub bundles: Vec<Bundle>,
    /// The kinds of kubeadm's DNS objects that stay, because the topology needs them and has none of its own.
    pub borrowed: BTreeSet<&'static str>,
    /// How what runs differs from what the files say, a sentence each.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Bundle {
    pub installer: Installer,
    /// Empty until a kustomization or a chart has been rendered.
    pub objects: Vec<Value>,
}

#[derive(Clone, Debug)]
pub enum Installer {
    Builtin,
    Files,
    Kustomize { dir: PathBuf, set: BTreeMap<String, String> },
    Helm(Box<Chart>),
}

#[derive(Clone, Debug)]
pub struct Chart {
    pub settings: Helm,
    /// `None` until a remote chart has been pulled.
    pub path: Option<PathBuf>,
    /// Each with its name alone, which helm's complaints then have.
    pub values: Vec<File>,
    /// The helm that rendered it.
    pub program: PathBuf,
}

impl Contents {
    pub fn objects(&self) -> impl Iterator<Item = &Value> + Clone {
        self.bundles.iter().flat_map(|bundle| &bundle.objects)
    }

    pub fn charts(&self) -> impl Iterator<Item = &Chart> {
        self.bundles.iter().filter_map(|bundle| match &bundle.installer {
            Installer::Helm(chart) => Some(&**chart),
            _ => None,
        })
    }

    /// Fills the placeholders of some files, and returns their objects. A Corefile among them is kept here.
    /// Every key of `set` must fill something; those of `offered` that do are added to it.
    pub fn take_in(
        &mut self,
        files: &[File],
        set: &mut BTreeMap<String, String>,
        offered: &[(String, String)],
    ) -> Result<Vec<Value>, Diagnostic> {
        let values: Vec<_> = set.clone().into_iter().chain(offered.iter().cloned()).collect();
        let mut used = BTreeSet::new();
        let filled = placeholder::fill(files, &values, &mut used)?;
        if let Some(key) = set.keys().find(|key| !used.contains(*key)) {
            return Err(placeholder::unknown(key, files));
        }
        set.extend(values.into_iter().filter(|(key, _)| used.contains(key)));
        set.iter().try_for_each(|(key, value)| placeholder::validate_value(key, value))?;

        let (mut objects, mut corefiles) = (Vec::new(), Vec::new());
        for file in &filled {
            match file.kind() {
                Kind::Manifest => objects.extend(file.objects().map_err(|problem| problem.of_named_file(&file.name))?),
                Kind::Corefile => corefiles.push(file),
                Kind::Fragment => {
                    return Err(
                        Diagnostic::new(format!("{} has no server block", file.name)).help("name a whole Corefile")
                    );
                }
                Kind::Other(cause) => return Err(cause.context(&file.name)),
            }
        }
        // The address of a Service and the name of an image are made to fit the cluster anyway.
        let found = placeholder::in_objects(&objects)
            .into_iter()
            .filter(|(_, it)| !["clusterIP", "image"].contains(&&*it.field));
        let in_corefiles =
            corefiles.iter().flat_map(|file| placeholder::in_corefile(&file.text).into_iter().map(|it| (*file, it)));
        if let Some((file, unfilled)) = found.map(|(at, it)| (objects[at].file, it)).chain(in_corefiles).next() {
            return Err(unfilled.explain().context(format!("{}:{}", file.name, unfilled.line)));
        }
        for file in corefiles {
            if let Some(error) = Inspection::of(&file.text).err() {
                return Err(Diagnostic::new(format!("{}: {error}", file.name)).help("mend that file"));
            }
            if self.corefile.replace(file.text.clone()).is_some() {
                return Err(Diagnostic::new(format!("{} is a second Corefile", file.name)).help("name one only"));
            }
        }
        Ok(objects.into_iter().map(|object| object.value).collect())
    }
}

/// `overrides` that are no parameters may fill placeholders, and then count as parameters.
pub(super) fn read(
    plan: &mut Plan,
    source: &Source,
    choice: &Choice,
    overrides: &[(String, String)],
    findings: &mut Findings<'_>,
) {
    let offered: Vec<_> = overrides.iter().filter(|(key, _)| !plan.params.contains_key(key)).cloned().collect();
    plan.dns.chosen = (!choice.topologies.is_empty()).then(|| text::list(&choice.topologies, "and"));
    plan.images.extend(choice.images.iter().cloned());
    for (index, part) in plan.topology.0.iter_mut().enumerate() {
        let mut reader = Reader { contents: &mut plan.dns, source, choice, offered: &offered };
        match reader.read(part) {
            Ok(()) => plan.params.extend(offered.iter().filter(|(key, _)| part.set.contains_key(key)).cloned()),
            Err(error) if plan.dns.chosen.is_some() => findings.add_unplaced(error),
            Err(error) => findings.add(&format!("topology/{index}"), error),
        }
    }
    if !choice.values.is_empty() && !plan.topology.0.iter().any(|part| matches!(part.origin, Origin::Helm(_))) {
        findings.add_unplaced(
            Diagnostic::new("--values is for a Helm chart, and the topology has none").help("name one with --topology"),
        );
    }
}

struct Reader<'a> {
    contents: &'a mut Contents,
    source: &'a Source,
    choice: &'a Choice,
    offered: &'a [(String, String)],
}

impl Reader<'_> {
    fn read(&mut self, part: &mut Part) -> Result<(), Diagnostic> {
        // A built-in scenario has no folder, but the paths of the command line are absolute.
        let dir = self.source.dir.as_deref().unwrap_or(Path::new("/"));
        let (installer, files) = match &mut part.origin {
            Origin::Path(name) => {
                part.origin = Origin::recognise(name, Some(dir));
                return self.read(part);
            }
            Origin::Builtin(name) => {
                let known: Vec<String> = builtin_topologies().into_iter().map(|(name, _)| name).collect();
                if !known.contains(name) {
                    let help = text::suggest(name, known);
                    return Err(
                        Diagnostic::new(format!("{name:?} is neither a built-in topology nor a file")).help(help)
                    );
                }
                self.contents.keeps_kubeadm |= name == KUBEADM;
                let path = (name != KUBEADM).then(|| format!("builtin:topologies/{name}.yaml"));
                (Installer::Builtin, path.map(|path| self.builtin(path)).transpose()?.into_iter().collect())
            }
            Origin::Manifests(path) if path.starts_with("builtin:") => {
                (Installer::Builtin, vec![self.builtin(path.clone())?])
            }
            Origin::Manifests(path) => {
                let mut files = read_files(&dir.join(&path))
                    .map_err(|error| error.or_help("paths in a scenario start from its folder"))?;
                if files.is_empty() {
                    return Err(Diagnostic::new(format!("{path} holds no manifest and no Corefile"))
                        .help("name the files themselves"));
                }
                // Beside manifests, a Corefile is the source of their ConfigMap, and fragments are imported by it.
                if files.iter().any(|file| file.kind() == Kind::Manifest) {
                    files.retain(|file| file.kind() == Kind::Manifest);
                }
                (Installer::Files, files)
            }
            Origin::Kustomize(path) => {
                let full = dir.join(&path);
                let (Layout::Kustomization, folder) = Layout::of(&full) else {
                    return Err(
                        Diagnostic::new(format!("{path} has no kustomization.yaml")).help("name the folder that has")
                    );
                };
                // What they fill shows only once it is rendered. Parameters are not written in capitals.
                part.set.extend(self.offered.iter().filter(|(key, _)| *key == key.to_uppercase()).cloned());
                let installer = Installer::Kustomize { dir: absolute(folder).into(), set: part.set.clone() };
                self.contents.bundles.push(Bundle { installer, objects: Vec::new() });
                return Ok(());
            }
            Origin::Helm(helm) => (Installer::Helm(Box::new(self.chart(helm, dir)?)), Vec::new()),
        };
        let objects = self.contents.take_in(&files, &mut part.set, self.offered)?;
        self.contents.bundles.push(Bundle { installer, objects });
        Ok(())
    }

    /// A built-in manifest says in a comment what in it is not the real thing.
    fn builtin(&mut self, path: String) -> Result<File, Diagnostic> {
        let text = self.source.read(&path)?;
        self.contents.notes.extend(text.lines().filter_map(|line| line.strip_prefix("# Stand-in: ")).map(String::from));
        Ok(File { text, name: path })
    }

    fn chart(&self, helm: &mut Helm, dir: &Path) -> Result<Chart, Diagnostic> {
        helm.values.extend(self.choice.values.iter().map(|path| Values::File(absolute(path))));
        let local = dir.join(&helm.chart);
        let path = match Layout::of(&local) {
            _ if helm.repo.is_some() => None,
            (Layout::Chart, path) if path.exists() => Some(absolute(path).into()),
            _ if local.exists() || helm.chart.starts_with(['.', '/', '-']) || !helm.chart.contains('/') => {
                return Err(Diagnostic::new(format!("{} is no Helm chart", helm.chart))
                    .help("name a folder with a Chart.yaml, an archive, or REPO/NAME"));
            }
            _ => None,
        };
        if path.is_some() && helm.version.is_some() {
            return Err(Diagnostic::new(format!("{} is a local chart, and has one version", helm.chart))
                .help("remove `version`"));
        }
        if !text::is_label(&helm.release) {
            return Err(Diagnostic::new(format!("{:?} cannot name a release", helm.release))
                .help("use up to 40 small letters, digits and dashes"));
        }
        let file = |values: &Values| match values {
            Values::File(path) => {
                let text = super::read_text(&dir.join(path))?;
                crate::model::yaml::validate_limits(&text).map_err(|problem| problem.of_named_file(path))?;
                Ok(File { name: Run::file_name(path).to_owned(), text })
            }
            Values::Inline(values) => {
                Ok(File { name: "values".to_owned(), text: serde_json::json!(values).to_string() })
            }
        };
        let values = helm.values.iter().map(file).collect::<Result<_, Diagnostic>>()?;
        Ok(Chart { settings: helm.clone(), path, values, program: PathBuf::new() })
    }
}
