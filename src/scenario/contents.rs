//! What a topology's files hold, read before anything starts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::input::{absolute, read_text};
use super::step::Run;
use super::topology::Helm;
use crate::dns::corefile;
use crate::dns::manifest::{File, Kind, placeholder};
use crate::model::{Diagnostic, yaml};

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

impl Chart {
    /// A folder or an archive, with files of values.
    pub fn local(path: &Path, values: &[PathBuf]) -> Result<Self, Diagnostic> {
        let values =
            values.iter().map(|path| Self::read_values(path, &path.to_string_lossy())).collect::<Result<_, _>>()?;
        let chart = absolute(path);
        Ok(Self { path: Some(chart.clone().into()), settings: Helm::of(chart), values, program: PathBuf::new() })
    }

    pub(super) fn read_values(path: &Path, name: &str) -> Result<File, Diagnostic> {
        let text = read_text(path)?;
        yaml::validate_limits(&text).map_err(|problem| problem.of_named_file(name))?;
        Ok(File { name: Run::file_name(name).to_owned(), text })
    }
}

impl Contents {
    /// Those of the default topology, which has no files.
    pub(super) fn kubeadm() -> Self {
        let bundles = vec![Bundle { installer: Installer::Builtin, objects: Vec::new() }];
        Self { keeps_kubeadm: true, bundles, ..Self::default() }
    }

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
            if let Err(error) = corefile::validate(&file.text) {
                return Err(Diagnostic::new(format!("{}: {error}", file.name)).help("mend that file"));
            }
            if self.corefile.replace(file.text.clone()).is_some() {
                return Err(Diagnostic::new(format!("{} is a second Corefile", file.name)).help("name one only"));
            }
        }
        Ok(objects.into_iter().map(|object| object.value).collect())
    }
}
