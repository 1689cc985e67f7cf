//! Removes what dnsdrill made. Things are found by their labels, so this works as well for a command that was killed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::engine::{Engine, OWNER_LABEL};
use super::network::{CLUSTER_LABEL, UPSTREAM_LABEL};
use crate::cluster::sandbox;
use crate::host::{Cache, Owner, Poll, Progress, Workspace, poll_until};

const KIND_LABEL: &str = "io.x-k8s.kind.cluster";
const DEADLINE: Duration = Duration::from_secs(180);

async fn list(engine: &Engine, what: &[&str], filter: &str) -> Result<Vec<String>> {
    let listed = engine.docker().args(what).args(["--filter", filter]).run().await?;
    Ok(listed.lines().map(str::to_owned).collect::<BTreeSet<_>>().into_iter().collect())
}

/// Returns whether there was anything to remove.
async fn remove_listed(engine: &Engine, what: &[&str], filter: &str, removal: &[&str]) -> Result<bool> {
    let found = list(engine, what, filter).await?;
    if !found.is_empty() {
        engine.docker().args(removal).args(&found).run().await?;
    }
    Ok(!found.is_empty())
}

async fn remove_containers(engine: &Engine, label: &str) -> Result<bool> {
    remove_listed(engine, &["ps", "--all", "--quiet"], &format!("label={label}"), &["rm", "--force", "--volumes"]).await
}

/// Removes a cluster's containers. Its network must be ours, or they could be another copy's.
pub(super) async fn remove_members(engine: &Engine, cluster: &str) -> Result<()> {
    let labels = [KIND_LABEL, UPSTREAM_LABEL].map(|label| format!("{label}={cluster}"));
    tokio::try_join!(remove_containers(engine, &labels[0]), remove_containers(engine, &labels[1])).map(drop)
}

pub(super) async fn remove_cluster(engine: &Engine, id: &str) -> Result<()> {
    remove_clusters(engine, &format!("{CLUSTER_LABEL}={id}")).await
}

/// Those whose networks have this label. A kind that is still at work fails once its nodes are gone, and the last look
/// comes after that.
async fn remove_clusters(engine: &Engine, label: &str) -> Result<()> {
    poll_until("the cluster is gone", DEADLINE, async || {
        let was_idle = engine.is_idle();
        for name in list(engine, &["network", "ls", "--format", "{{.Name}}"], &format!("label={label}")).await? {
            remove_members(engine, &name).await?;
            if was_idle {
                engine.finish(engine.docker().args(["network", "rm", &name])).await?;
            }
        }
        Ok(Poll::when(was_idle, "kind is still running"))
    })
    .await
}

/// Removes the clusters, containers and images of one workspace.
async fn remove_owned(engine: &Engine, workspace: &Path) -> Result<()> {
    let label = format!("{OWNER_LABEL}={}", workspace.display());
    poll_until("Docker has finished", DEADLINE, async || {
        Ok(Poll::when(engine.is_idle(), "a command is still running"))
    })
    .await?;
    remove_clusters(engine, &label).await?;
    remove_containers(engine, &label).await?;
    remove_listed(engine, &["images", "--quiet"], &format!("label={label}"), &["rmi", "--force", "--no-prune"])
        .await
        .map(drop)
}

/// Removes all that a workspace stands for, and only then the workspace: until that moment it is the record of what to undo.
pub(super) async fn remove_workspace(workspace: &Workspace, docker: Option<&Engine>) -> Result<()> {
    if let Some(docker) = docker {
        docker.answers().await.map_err(|error| {
            anyhow!(
                "cannot remove the clusters of {}, since their Docker does not answer: {error:#}\n  \
                 help: start it, and run `dnsdrill clean`; if it is gone for good, delete {}",
                workspace.name(),
                workspace.dir().display()
            )
        })?;
        remove_owned(docker, workspace.dir()).await?;
    }
    sandbox::remove(workspace).await?;
    workspace.remove()
}

/// Removes what commands that were killed have left. What cannot be removed is told of, and stays for `clean`.
pub(super) async fn remove_dead(cache: &Cache, progress: &Progress) -> Result<()> {
    for owner in Workspace::survey(cache)? {
        if let Owner::Dead(workspace) = owner {
            progress.note(format!("removing what {} left when it was killed", workspace.name()));
            if let Err(error) = remove_workspace(&workspace, Engine::used_by(&workspace).as_ref()).await {
                progress.note(format!("{error:#}"));
            }
        }
    }
    Ok(())
}

pub struct Cleaned {
    pub removed: usize,
    pub alive: usize,
}

/// Removes all that no running command owns, kept clusters included. `docker` is searched for what has lost its workspace.
pub async fn remove_all(cache: &Cache, docker: Option<&Engine>) -> Result<Cleaned> {
    let (mut cleaned, mut outcome) = (Cleaned { removed: 0, alive: 0 }, Ok(()));
    for owner in Workspace::survey(cache)? {
        match owner {
            Owner::Alive => cleaned.alive += 1,
            Owner::Kept(workspace) | Owner::Dead(workspace) => {
                outcome = outcome.and(remove_workspace(&workspace, Engine::used_by(&workspace).as_ref()).await);
                cleaned.removed += 1;
            }
        }
    }
    if let Some(docker) = docker {
        for orphan in
            owners(docker).await?.iter().filter(|dir| dir.starts_with(Workspace::root(cache)) && !dir.exists())
        {
            remove_owned(docker, orphan).await?;
            cleaned.removed += 1;
        }
    }
    outcome.and(cache.remove_partial_entries()).map(|()| cleaned)
}

/// The workspaces that anything in an engine belongs to. A cluster's containers keep their image in use.
async fn owners(docker: &Engine) -> Result<BTreeSet<PathBuf>> {
    let images = list(docker, &["images", "--quiet"], &format!("label={OWNER_LABEL}")).await?;
    if images.is_empty() {
        return Ok(BTreeSet::new());
    }
    let format = format!("{{{{index .Config.Labels \"{OWNER_LABEL}\"}}}}");
    let labels = docker.docker().args(["image", "inspect", "--format", &format]).args(images).run().await?;
    Ok(labels.lines().map(PathBuf::from).collect())
}
