use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio_util::task::TaskTracker;

use crate::host::{Command, Workspace};

/// Marks all that dnsdrill creates. Its value is the folder of the workspace that owns it.
pub const OWNER_LABEL: &str = "dnsdrill.io/workspace";

const ANSWER_DEADLINE: Duration = Duration::from_secs(15);
/// In a workspace: how to reach the engine that holds its clusters, if that is the user's.
const ADDRESS_FILE: &str = "engine.json";
const ADDRESS: [&str; 6] =
    ["DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_TLS", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"];

/// A way to run `docker` and `kind`.
#[derive(Clone)]
pub struct Engine {
    settings: Arc<Settings>,
    unfinished: TaskTracker,
}

#[derive(Default)]
pub(super) struct Settings {
    pub kind: PathBuf,
    /// `None` removes a variable.
    pub env: Vec<(OsString, Option<OsString>)>,
    pub owner: String,
    /// Why the engine has been given up.
    pub lost: OnceLock<String>,
}

impl Engine {
    pub(super) fn new(settings: Settings) -> Self {
        Self { settings: Arc::new(settings), unfinished: TaskTracker::new() }
    }

    /// The user's Docker, if it answers. Good for looking and removing: it has no kind and owns nothing.
    pub async fn detect() -> Result<Self> {
        which::which("docker").ok().context("there is no docker on PATH")?;
        let engine = Self::new(Settings::default());
        engine.answers().await.context("no Docker engine answers")?;
        Ok(engine)
    }

    pub(super) async fn answers(&self) -> Result<()> {
        let output = self.version().deadline(ANSWER_DEADLINE).output().await?;
        ensure!(output.status.success(), "docker says:{}", output.tail());
        Ok(())
    }

    /// An engine that fails twice to answer is given up, for every run of this command.
    pub(super) async fn ensure_alive(&self) -> Result<()> {
        let lost = &self.settings.lost;
        if lost.get().is_none()
            && self.answers().await.is_err()
            && let Err(error) = self.answers().await
        {
            lost.get_or_init(|| format!("{error:#}"));
        }
        match lost.get() {
            Some(why) => bail!("the Docker engine has died or hangs: {why}"),
            None => Ok(()),
        }
    }

    /// Writes down where the user's Docker is. Whoever cleans up after a kill may be pointed at another, or at none.
    pub(super) async fn leave_address(&self, workspace: &Workspace) -> Result<()> {
        let mut address: BTreeMap<&str, String> =
            ADDRESS.into_iter().filter_map(|name| Some((name, std::env::var(name).ok()?))).collect();
        if !address.contains_key("DOCKER_HOST") {
            let context = self.docker().args(["context", "show"]).deadline(ANSWER_DEADLINE).run().await;
            address.extend(context.ok().map(|context| ("DOCKER_CONTEXT", context)));
        }
        let file = workspace.dir().join(ADDRESS_FILE);
        std::fs::write(&file, serde_json::to_vec(&address)?).with_context(|| format!("cannot write {}", file.display()))
    }

    /// The engine that may still hold something of a workspace. An address that was cut short was never used.
    pub(super) fn used_by(workspace: &Workspace) -> Option<Self> {
        let address: BTreeMap<String, String> =
            serde_json::from_slice(&std::fs::read(workspace.dir().join(ADDRESS_FILE)).ok()?).ok()?;
        let env = ADDRESS.into_iter().map(|name| (name.into(), address.get(name).map(Into::into))).collect();
        let is_gone = address.get("DOCKER_HOST").is_some_and(|host| crate::cluster::sandbox::has_ended(host));
        (!is_gone).then(|| Self::new(Settings { env, ..Settings::default() }))
    }

    /// The same engine, with a count of unfinished commands of its own.
    pub(super) fn scoped(&self) -> Self {
        Self { settings: self.settings.clone(), unfinished: TaskTracker::new() }
    }

    pub fn point<'a>(&self, command: &'a mut std::process::Command) -> &'a mut std::process::Command {
        for (name, value) in &self.settings.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    pub(super) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        Command::new(program).configure(|command| self.point(command))
    }

    pub(super) fn docker(&self) -> Command {
        self.command("docker")
    }

    pub(super) fn version(&self) -> Command {
        self.docker().args(["version", "--format", "{{.Server.Version}}"])
    }

    /// Unpacks a tar archive at the root of a container, which need not be running.
    pub(super) fn unpack_in(&self, container: &str, archive: impl Into<bytes::Bytes>) -> Command {
        self.docker().args(["cp", "-", &format!("{container}:/")]).input(archive)
    }

    pub(super) fn kind(&self) -> Command {
        self.command(&self.settings.kind).env("KIND_EXPERIMENTAL_PROVIDER", "docker")
    }

    /// The PATH of its commands, with a folder put first.
    pub(super) fn path_after(&self, first: &Path) -> Result<OsString> {
        let own = self.settings.env.iter().find(|(name, _)| name == "PATH").and_then(|(_, path)| path.clone());
        let path = own.or_else(|| std::env::var_os("PATH")).unwrap_or_default();
        let joined = std::env::join_paths([first.to_owned()].into_iter().chain(std::env::split_paths(&path)));
        joined.with_context(|| format!("cannot put {} on PATH", first.display()))
    }

    /// `KEY=VALUE`, for `--label`.
    pub(super) fn owner_label(&self) -> String {
        format!("{OWNER_LABEL}={}", self.settings.owner)
    }

    /// Runs a command that creates something to its end, even if nobody waits any longer. Were it killed, the engine
    /// might still finish the job after the clean-up had looked.
    pub(super) async fn finish(&self, command: Command) -> Result<String> {
        self.unfinished.spawn(command.run()).await?
    }

    pub(super) fn is_idle(&self) -> bool {
        self.unfinished.is_empty()
    }
}
