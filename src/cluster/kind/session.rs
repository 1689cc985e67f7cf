//! One command's use of an engine, from choosing it to leaving nothing behind.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use super::engine::{Engine, Settings};
use super::handle::{ClusterHandle, require_room};
use super::image::{self, Additions, NodeImage};
use super::snapshot::SnapshotStore;
use super::{leftovers, release};
use crate::cluster::sandbox::{self, Contents, Sandbox, prerequisites};
use crate::host::{Cache, Progress, Workspace, archive, reap_killed};
use crate::model::assets;
use crate::scenario::KubernetesVersion;

const KIND_TOOLS: &str = "kind-tools";

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum EngineChoice {
    /// Docker if it answers, and otherwise the sandbox
    #[default]
    Auto,
    Docker,
    Sandbox,
}

/// The engine that a command would use. Choosing it starts nothing.
pub struct ChosenEngine {
    choice: EngineChoice,
    /// The user's, if it was looked for.
    docker: Option<Result<Engine>>,
}

impl ChosenEngine {
    pub async fn of(choice: EngineChoice) -> Self {
        Self { choice, docker: if choice == EngineChoice::Sandbox { None } else { Some(Engine::detect().await) } }
    }

    pub fn is_sandbox(&self) -> bool {
        self.choice != EngineChoice::Docker && !matches!(self.docker, Some(Ok(_)))
    }
}

pub struct Session {
    cache: Cache,
    workspace: Workspace,
    engine: Option<Engine>,
    sandbox: Option<Sandbox>,
    packages: BTreeMap<String, String>,
}

impl Session {
    /// From here on, [`Session::close`] or [`Session::keep`] must be called.
    pub fn open() -> Result<Self> {
        let cache = Cache::locate()?;
        Ok(Self {
            workspace: Workspace::create(&cache)?,
            cache,
            engine: None,
            sandbox: None,
            packages: BTreeMap::new(),
        })
    }

    /// Starts the engine if it is the sandbox. This thread then stays in the sandbox's network.
    pub async fn start(
        &mut self,
        chosen: ChosenEngine,
        versions: &[KubernetesVersion],
        progress: &Progress,
    ) -> Result<()> {
        let (choice, is_sandbox) = (chosen.choice, chosen.is_sandbox());
        let docker = chosen.docker.filter(|_| !is_sandbox).transpose();
        let docker = docker.map_err(|error| anyhow!("{error:#}\n  help: start Docker, or use --engine sandbox"))?;
        leftovers::remove_dead(&self.cache, progress).await?;
        let mut settings = Settings { owner: self.workspace.dir().display().to_string(), ..Settings::default() };
        if let Some(docker) = docker {
            progress.begin("using Docker");
            docker.leave_address(&self.workspace).await?;
            settings.kind = release::find(&self.cache, progress).await?;
        } else {
            progress.begin(if choice == EngineChoice::Auto {
                "no Docker engine answers: using the sandbox"
            } else {
                "using the sandbox"
            });
            self.start_sandbox(&mut settings, versions, progress).await?;
        }
        self.engine = Some(Engine::new(settings));
        let tools = archive::tar(assets::harness_tree("host/kind"))?;
        tar::Archive::new(&tools[..]).unpack(self.workspace.private_dir(KIND_TOOLS)?)?;
        Ok(())
    }

    async fn start_sandbox(
        &mut self,
        settings: &mut Settings,
        versions: &[KubernetesVersion],
        progress: &Progress,
    ) -> Result<()> {
        prerequisites::require(prerequisites::to_run())?;
        require_room(self.workspace.dir())?;
        let contents = Contents::provide(&self.cache, &self.workspace, versions, progress).await?;
        let sandbox = self.sandbox.insert(contents.start(&self.cache, &self.workspace).await?);
        #[cfg(target_os = "linux")]
        sandbox.enter_network()?;

        let inherited = env::var_os("PATH").unwrap_or_default();
        let own = [Some(sandbox.client_dir()), contents.kubectl_dir()].into_iter().flatten();
        // A kind of the user's is on PATH already.
        let kind_dir = contents.kind.parent().map(Path::to_owned).filter(|dir| dir.starts_with(self.cache.dir()));
        let path = env::join_paths(own.chain(kind_dir).chain(env::split_paths(&inherited)))?;
        let mut template = std::process::Command::new("");
        let variables = sandbox.point(&mut template).env("PATH", path).get_envs();
        settings.env = variables.map(|(name, value)| (name.to_owned(), value.map(OsStr::to_owned))).collect();
        (settings.kind, self.packages) = (contents.kind, contents.packages);
        Ok(())
    }

    pub fn engine(&self) -> Result<&Engine> {
        self.engine.as_ref().context("the engine has not been started")
    }

    pub fn can_pull(&self) -> bool {
        self.sandbox.is_none()
    }

    /// The node image that this engine has for a Kubernetes version.
    pub fn default_image(&self, version: KubernetesVersion) -> Result<String> {
        if self.sandbox.is_some() { sandbox::node_image(version) } else { image::kindest_node(version) }
    }

    pub async fn node_image(&self, base: &str, additions: &Additions<'_>, progress: &Progress) -> Result<NodeImage> {
        NodeImage::derive(self.engine()?, base, &self.workspace.name(), additions, progress).await
    }

    pub async fn versions(&self) -> Result<BTreeMap<String, String>> {
        let engine = self.engine()?;
        let docker = engine.version().run().await?;
        let kind = engine.kind().arg("version").run().await?;
        let mut versions = self.packages.clone();
        versions.extend([
            (
                "engine".to_owned(),
                format!("{} {docker}", if self.sandbox.is_some() { "sandbox, Docker" } else { "Docker" }),
            ),
            ("kind".to_owned(), kind.split(' ').nth(1).unwrap_or(&kind).to_owned()),
        ]);
        Ok(versions)
    }

    /// What kind goes by when it sets up a node, and its own version.
    pub async fn describe_engine(&self) -> Result<String> {
        let engine = self.engine()?;
        let format = "{{.ServerVersion}} {{.Driver}} {{.CgroupVersion}} {{.SecurityOptions}}";
        let (docker, kind) = (engine.docker().args(["info", "--format", format]), engine.kind().arg("version"));
        tokio::try_join!(docker.run(), kind.run()).map(|(docker, kind)| format!("{docker} {kind}"))
    }

    /// The place for this command's cluster of this number.
    pub fn handle(&self, number: usize) -> Result<ClusterHandle> {
        let id = format!("{}-{number}", self.workspace.name());
        Ok(ClusterHandle {
            kubeconfig: self.kubeconfig(&id)?,
            undo_file: self.workspace.private_dir("undo")?.join(&id),
            engine: self.engine()?.scoped(),
            kind_tools: self.workspace.private_dir(KIND_TOOLS)?,
            scratch: self.workspace.private_dir(&id)?,
            disk: self.sandbox.as_ref().map(|_| self.workspace.dir().to_owned()),
            id,
        })
    }

    pub fn snapshots(&self) -> Result<SnapshotStore> {
        Ok(SnapshotStore::new(self.cache.clone(), self.workspace.private_dir("snapshots")?))
    }

    /// A place for a kubeconfig, away from the user's own.
    pub fn kubeconfig(&self, name: &str) -> Result<PathBuf> {
        Ok(self.workspace.private_dir("kubeconfigs")?.join(name))
    }

    /// How the user can run a command against a cluster that was kept.
    pub fn access(&self, cluster: &ClusterHandle) -> String {
        let quoted = shlex::try_quote(&cluster.kubeconfig.to_string_lossy()).map(String::from).unwrap_or_default();
        match &self.sandbox {
            Some(sandbox) => {
                format!(
                    "nsenter --net={} env DOCKER_HOST={} KUBECONFIG={quoted}",
                    sandbox.network_namespace(),
                    sandbox.docker_host()
                )
            }
            None => format!("env KUBECONFIG={quoted}"),
        }
    }

    /// Leaves everything running until `dnsdrill clean`.
    pub async fn keep(mut self) -> Result<()> {
        self.workspace.keep()?;
        match &mut self.sandbox {
            Some(sandbox) => sandbox.keep().await,
            None => Ok(()),
        }
    }

    pub async fn close(self) -> Result<()> {
        reap_killed().await;
        let docker = self.engine.as_ref().filter(|_| self.sandbox.is_none());
        leftovers::remove_workspace(&self.workspace, docker).await?;
        if let Some(sandbox) = self.sandbox {
            sandbox.wait().await;
        }
        // They may be another command's, and are no reason for this one to fail.
        self.cache.remove_partial_entries().ok();
        Ok(())
    }
}
