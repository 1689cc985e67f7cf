//! Reads the files of a plan's topology.

use std::path::{Path, PathBuf};

use crate::dns::manifest::{File, Kind};
use crate::model::{Diagnostic, text};
use crate::scenario::contents::{Bundle, Chart, Contents, Installer};
use crate::scenario::input::{Layout, absolute, read_files, read_named};
use crate::scenario::topology::{Helm, KUBEADM, Origin, Part, Values};
use crate::scenario::{Choice, Plan, builtin_topologies};

/// `overrides` that are no parameters may fill placeholders, and then count as parameters.
/// A problem of what the command line chose has no path.
pub fn read(plan: &mut Plan, choice: &Choice, overrides: &[(String, String)]) -> Vec<Diagnostic> {
    let offered: Vec<_> = overrides.iter().filter(|(key, _)| !plan.params.contains_key(key)).cloned().collect();
    plan.dns = Contents::default();
    if choice.is_custom() {
        let (what, names) = match &choice.context {
            Some(context) => ("existing cluster", context.clone()),
            None => ("topology", text::list(&choice.topologies, "and")),
        };
        let own = plan.variant_summary.take().unwrap_or_default();
        plan.topology = choice.topology();
        let values = choice.values.iter().map(|path| path.display());
        let with =
            if choice.values.is_empty() { String::new() } else { format!(" with {}", text::list(values, "and")) };
        plan.variant_summary =
            Some(format!("On the {what} {names}{with}, without any remedy. {own}").trim_end().to_owned());
        plan.variant = choice.candidate.clone().unwrap_or(plan.variant.clone());
        plan.dns.chosen = choice.candidate.clone().or(Some(names));
    }
    plan.images.extend(choice.images.iter().cloned());
    let mut problems = Vec::new();
    for (index, part) in plan.topology.0.iter_mut().enumerate() {
        let mut reader = Reader { contents: &mut plan.dns, dir: plan.dir.as_deref(), choice, offered: &offered };
        match reader.read(part) {
            Ok(()) => plan.params.extend(offered.iter().filter(|(key, _)| part.set.contains_key(key)).cloned()),
            Err(problem) if plan.dns.chosen.is_some() => problems.push(problem),
            Err(problem) => problems.push(problem.at_path(format!("topology/{index}"))),
        }
    }
    if !choice.values.is_empty() && !plan.topology.0.iter().any(|part| matches!(part.origin, Origin::Helm(_))) {
        problems.push(match choice.candidate {
            Some(_) => Diagnostic::new("values are for a Helm chart, and the topology has none")
                .help("to compare whole topologies, name each in its --candidate, and leave --topology out"),
            None => Diagnostic::new("--values is for a Helm chart, and the topology has none")
                .help("name one with --topology"),
        });
    }
    let releases: Vec<_> =
        plan.dns.charts().map(|chart| (&chart.settings.release, &chart.settings.namespace)).collect();
    if let Some((_, (name, _))) = releases.iter().enumerate().find(|(place, it)| releases[..*place].contains(it)) {
        let problem = Diagnostic::new(format!("two charts would be installed in one cluster as the release {name}"));
        problems.push(match plan.dns.chosen {
            Some(_) => {
                problem.help("to compare values, write --topology CHART --candidate old=FILE --candidate new=FILE")
            }
            None => problem.help("give each its own `release`").at_path("topology"),
        });
    }
    problems
}

struct Reader<'a> {
    contents: &'a mut Contents,
    dir: Option<&'a Path>,
    choice: &'a Choice,
    offered: &'a [(String, String)],
}

impl Reader<'_> {
    fn read(&mut self, part: &mut Part) -> Result<(), Diagnostic> {
        // A built-in scenario has no folder, but the paths of the command line are absolute.
        let dir = self.dir.unwrap_or(Path::new("/"));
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
        let text = read_named(self.dir, &path)?;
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
            Values::File(path) => Chart::read_values(&dir.join(path), path),
            Values::Inline(values) => {
                Ok(File { name: "values".to_owned(), text: serde_json::json!(values).to_string() })
            }
        };
        let values = helm.values.iter().map(file).collect::<Result<_, Diagnostic>>()?;
        Ok(Chart { settings: helm.clone(), path, values, program: PathBuf::new() })
    }
}
