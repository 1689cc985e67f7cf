//! Readies the topologies of plans before any engine starts: kustomize and helm may need the network.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::{adapt, helm, images};
use crate::cluster::sandbox::{Program, fetch};
use crate::dns::manifest::{File, text_at};
use crate::host::{Cache, Command, Progress};
use crate::model::{Diagnostic, text, validate_size};
use crate::scenario::{Chart, Contents, Installer, Plan, Requirement};

/// The fault lies with the user's files, and nothing has been started.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unusable(Diagnostic);

pub struct Prepared {
    pub plans: Vec<Plan>,
    /// Holds the charts that were pulled.
    _scratch: TempDir,
}

/// Copies of the plans, with every topology rendered and fitted to its cluster.
pub async fn prepare(plans: &[Plan], progress: &Progress) -> Result<Prepared> {
    let (mut plans, scratch) = (plans.to_vec(), crate::host::scratch_dir()?);
    for plan in plans.iter_mut().filter(|plan| plan.skip.is_none()) {
        plan.learn_secrets();
        for mut bundle in std::mem::take(&mut plan.dns.bundles) {
            match &mut bundle.installer {
                Installer::Kustomize { dir, set } => {
                    let file = File {
                        name: format!("kubectl kustomize {}", dir.display()),
                        text: kustomize(dir, progress).await?,
                    };
                    bundle.objects = plan.dns.take_in(&[file], set, &[]).map_err(Unusable)?;
                }
                Installer::Helm(chart) => {
                    let file = File {
                        name: format!("helm template {}", chart.settings.chart),
                        text: template(chart, scratch.path(), progress).await?,
                    };
                    bundle.objects = plan.dns.take_in(&[file], &mut Default::default(), &[]).map_err(Unusable)?;
                    for object in bundle.objects.iter_mut().filter(|object| object["metadata"]["namespace"].is_null()) {
                        object["metadata"]["namespace"] = chart.settings.namespace.as_str().into();
                    }
                }
                Installer::Builtin | Installer::Files => {}
            }
            plan.dns.bundles.push(bundle);
        }
        plan.learn_secrets();
        adapt::adapt(&mut plan.dns, &mut plan.cluster).map_err(Unusable)?;
        if plan.requires.contains(&Requirement::NodeCache) && !plan.dns.has_node_cache {
            plan.skip = Some("the topology has no node-local cache".to_owned());
        }
    }
    validate_swaps(&plans).map_err(Unusable)?;
    Ok(Prepared { plans, _scratch: scratch })
}

/// An image that no topology has is a slip, unless a step may yet bring it.
fn validate_swaps(plans: &[Plan]) -> Result<(), Diagnostic> {
    let running = || plans.iter().filter(|plan| plan.skip.is_none());
    let may_bring = |plan: &Plan| plan.dns.charts().next().is_some() || plan.applies_files();
    let all = running().map(|plan| &plan.dns).flat_map(Contents::objects).flat_map(images::containers);
    let known: std::collections::BTreeSet<&str> = all.map(|container| text_at(container, "image")).collect();
    let mut olds = running().flat_map(|plan| plan.images.keys()).filter(|_| !running().any(may_bring));
    match olds.find(|old| known.iter().all(|image| !images::names(old, image))) {
        Some(old) => Err(Diagnostic::new(format!("the topology's files have no image {old:?} to replace"))
            .help(text::suggest(old, known))),
        None => Ok(()),
    }
}

async fn find(program: Program, progress: &Progress) -> Result<PathBuf> {
    match which::which(program.name) {
        Ok(path) => Ok(path),
        Err(_) => fetch(program, &Cache::locate()?, progress)
            .await
            .with_context(|| format!("there is no {} on PATH", program.name)),
    }
}

/// What a tool prints. It is kept from the user's own clusters, and its complaint is about their files.
async fn output_of(command: Command, failure: String) -> Result<String> {
    let output = helm::without_plugins(helm::isolated(command)).env("KUBECONFIG", "/dev/null").output().await?;
    if !output.status.success() {
        let said = crate::host::tail(&String::from_utf8_lossy(&output.stderr));
        return Err(Unusable(Diagnostic::new(failure).help(format!("it said:{said}"))).into());
    }
    validate_size(format!("{failure}: the result"), output.stdout.len()).map_err(Unusable)?;
    Ok(String::from_utf8(output.stdout)?)
}

pub async fn kustomize(dir: &Path, progress: &Progress) -> Result<String> {
    let command = match which::which("kustomize") {
        Ok(program) => Command::new(program).arg("build"),
        Err(_) => Command::new(find(Program::KUBECTL, progress).await?).arg("kustomize"),
    };
    output_of(command.arg(dir), format!("kustomize cannot build {}", dir.display())).await
}

/// `scratch` must outlast any use of the chart.
pub async fn template(chart: &mut Chart, scratch: &Path, progress: &Progress) -> Result<String> {
    chart.program = find(Program::HELM, progress).await?;
    let (settings, dir) = (&chart.settings, tempfile::tempdir_in(scratch)?.keep());
    if chart.path.is_none() {
        progress.begin(format!("pulling the chart {}", settings.chart));
        let flags = [("repo", &settings.repo), ("version", &settings.version)];
        let flags = flags.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value.as_ref()?)));
        let pull = Command::new(&chart.program)
            .args(["pull", "--destination"])
            .arg(&dir)
            .args(flags)
            .args(["--", &settings.chart]);
        output_of(pull, format!("helm cannot pull {}", settings.chart)).await?;
        chart.path = Some(std::fs::read_dir(&dir)?.next().context("helm pulled nothing")??.path());
    }
    let command = helm::with_chart(Command::new(&chart.program).args(["template", "--skip-tests"]), chart, &dir)?;
    output_of(command, format!("helm cannot render {}", chart.settings.chart)).await
}
