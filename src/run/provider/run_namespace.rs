//! A run's namespace in an existing cluster. All that the run makes lies in it, bears its name, or is in the undo log of
//! that name. So whoever finds the namespace can put everything back.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::FutureExt;
use futures::future::{LocalBoxFuture, Shared, join_all, try_join_all};
use k8s_openapi::api::core::v1::{Namespace, Pod};
use kube::ResourceExt;
use kube::core::ObjectMeta;
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use crate::agent::ship::Order;
use crate::cluster::kind::leftovers::Cleaned;
use crate::cluster::kind::users_nodes;
use crate::cluster::undo::{UndoFile, UndoLog};
use crate::cluster::{Api, Cluster, ObjectId, Patch, PodState, agent_command, is_forbidden};
use crate::host::{Cache, Poll, Progress, Screen, machine, poll_until};
use crate::measure::probes::{GROUP_LABEL, Storage};
use crate::model::{Micros, SECOND, now, text};

const RUN_LABEL: &str = "dnsdrill.io/guest";
/// The machine and the process that the namespace belongs to.
const OWNER: &str = "dnsdrill.io/owner";
const HEARTBEAT: &str = "dnsdrill.io/alive-at";
const HEARTBEAT_EVERY: Duration = Duration::from_secs(20);
const ABANDONED_AFTER: Micros = 120 * SECOND;
/// Long enough for a heartbeat that an outage of the API has held up.
const LAST_CHANCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct RunNamespace {
    pub api: Api,
    pub name: String,
}

/// Shows others that the namespace is in use, for as long as it is kept.
pub struct Claim {
    /// It outlasts a wait that is cancelled. Otherwise the namespace might appear just after its removal.
    creation: Shared<LocalBoxFuture<'static, Result<(), Rc<anyhow::Error>>>>,
    _heartbeat: AbortOnDropHandle<()>,
}

impl Claim {
    pub fn created(&self) -> impl Future<Output = Result<()>> + use<> {
        self.creation.clone().map(|created| created.map_err(|error| anyhow!("{error:#}")))
    }

    pub async fn was_refused(&self) -> bool {
        self.creation.clone().await.is_err_and(|error| is_forbidden(&error))
    }
}

impl RunNamespace {
    pub fn claim(&self, purpose: &str) -> Claim {
        let annotations = [(OWNER, machine::signature().unwrap_or_default()), (HEARTBEAT, now().to_string())];
        let metadata = ObjectMeta {
            name: Some(self.name.clone()),
            labels: Some([(RUN_LABEL.to_owned(), purpose.to_owned())].into()),
            annotations: Some(annotations.map(|(key, value)| (key.to_owned(), value)).into()),
            ..Default::default()
        };
        let (api, own) = (self.api.clone(), self.clone());
        let create = async move { api.of().apply(&Namespace { metadata, ..Default::default() }, "").await };
        let beat = async move {
            loop {
                tokio::time::sleep(HEARTBEAT_EVERY).await;
                own.annotate(HEARTBEAT, now().to_string()).await.ok();
            }
        };
        Claim {
            creation: create.map(|created| created.map(drop).map_err(Rc::new)).boxed_local().shared(),
            _heartbeat: AbortOnDropHandle::new(tokio::task::spawn_local(beat)),
        }
    }

    /// It is not on the namespace, or whoever may edit namespaces could have `clean` write any object.
    pub fn undo_file(&self) -> Result<PathBuf> {
        Ok(Cache::locate()?.dir().join("undo").join(&self.name))
    }

    fn id(&self) -> ObjectId {
        ObjectId::new("namespace", "", &self.name)
    }

    async fn annotate(&self, key: &str, value: String) -> Result<()> {
        self.api.patch(&self.id(), Patch::Merge(json!({"metadata": {"annotations": {key: value}}}))).await.map(drop)
    }

    pub async fn remove(&self, progress: &Progress) -> Result<()> {
        let (api, name, id) = (&self.api, self.name.as_str(), self.id());
        let probes =
            patiently("the probes are listed", async || api.of::<Pod>().list(Some(name), GROUP_LABEL).await).await?;
        let volumes = |pod: &Pod| pod.spec.clone().and_then(|spec| spec.volumes).unwrap_or_default();
        let on_disk = probes.iter().filter(|pod| volumes(pod).iter().any(|volume| volume.host_path.is_some()));
        let kept = join_all(on_disk.map(async |pod| self.wipe(pod).await.err().and(pod.node()))).await;
        let kept: BTreeSet<&str> = kept.into_iter().flatten().collect();
        if !kept.is_empty() {
            progress.note(format!("the folder /var/tmp/{name} may remain on {}", text::list(kept, "and")));
        }

        self.undo_file().map(std::fs::remove_file).ok();
        // The namespace goes last, since it is how the rest is found if this command is killed.
        let unloaded = users_nodes::unload(api, name).await;
        patiently(format!("{id} is deleted"), async || api.delete(&id, false).await).await?;
        // The namespace's controller first looks after 5 s, and if pods are left then, again only much later.
        let groups: BTreeSet<&String> = probes.iter().filter_map(|pod| pod.labels().get(GROUP_LABEL)).collect();
        join_all(groups.iter().map(async |group| api.delete(&ObjectId::new("daemonset", name, group), false).await))
            .await;
        let pods = api.of::<Pod>().list(Some(name), "").await.unwrap_or_default();
        join_all(pods.iter().map(async |pod| api.delete(&ObjectId::of_typed(pod), true).await)).await;
        let gone = async || Ok(Poll::when(api.find(&id).await?.is_none(), "it is still terminating"));
        poll_until(format!("{id} is gone"), Duration::from_secs(120), gone).await?;
        unloaded
    }

    /// Only a probe itself can reach its samples on the node. One that is still starting is waited for.
    async fn wipe(&self, pod: &Pod) -> Result<()> {
        let dir = Storage::NodeTemp(self.name.clone()).dir();
        poll_until("the samples are removed", Duration::from_secs(15), async || {
            let mut shipper = self.api.exec(&ObjectId::of_typed(pod), &agent_command(&["ship", &dir])).await?;
            Ok(Poll::when(shipper.call(&Order::Wipe, Duration::from_secs(10)).await?, "some remain"))
        })
        .await
    }
}

/// An API server that has just started forbids everything for a moment.
async fn patiently<T>(goal: impl std::fmt::Display, call: impl AsyncFn() -> Result<T>) -> Result<T> {
    poll_until(goal, Duration::from_secs(30), async || call().await.map(Poll::Ready)).await
}

/// Whether a namespace's command still runs. `None` if it is not one of this machine.
fn runs_here(namespace: &Namespace) -> Option<bool> {
    machine::is_running(namespace.annotations().get(OWNER)?)
}

/// An old heartbeat alone proves nothing: the API may have been down, or the other machine's clock may be behind.
async fn is_alive(api: &Api, namespace: &Namespace) -> Result<bool> {
    let beat = |namespace: &Namespace| namespace.annotations().get(HEARTBEAT)?.parse::<Micros>().ok();
    match runs_here(namespace) {
        Some(runs) => Ok(runs),
        None if beat(namespace).is_some_and(|beat| now() - beat < ABANDONED_AFTER) => Ok(true),
        None => {
            tokio::time::sleep(LAST_CHANCE).await;
            Ok(api.of().find("", &namespace.name_any()).await?.is_some_and(|later| beat(&later) != beat(namespace)))
        }
    }
}

/// Undoes what a killed command did, and then removes its namespace.
async fn take_over(api: &Api, dead: &Namespace, progress: &Progress) -> Result<()> {
    let namespace = RunNamespace { api: api.clone(), name: dead.name_any() };
    if let Some(file) = namespace.undo_file().ok().filter(|file| file.exists()) {
        let log = std::fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))?;
        UndoLog::resume(&log, UndoFile(file))?.unwind(&Cluster::of_api(api.clone()).await?, progress).await?;
    }
    namespace.remove(progress).await
}

/// For the killed commands of this machine. What cannot be removed stays for `clean`.
pub async fn remove_dead(api: &Api, progress: &Progress) -> Result<()> {
    for dead in api.of().list(None, RUN_LABEL).await?.iter().filter(|namespace| runs_here(namespace) == Some(false)) {
        progress.note(format!("removing the namespace {}, whose command was killed", dead.name_any()));
        take_over(api, dead, progress).await.unwrap_or_else(|error| progress.note(format!("{error:#}")));
    }
    Ok(())
}

/// For all commands that no longer run, wherever they did.
pub async fn clean(api: &Api) -> Result<Cleaned> {
    api.ping().await?;
    let namespaces = api.of().list(None, RUN_LABEL).await?;
    let alive = try_join_all(namespaces.iter().map(|namespace| is_alive(api, namespace))).await?;
    let dead: Vec<_> = namespaces.iter().zip(alive).filter(|(_, alive)| !alive).map(|(dead, _)| dead).collect();
    for namespace in &dead {
        take_over(api, namespace, &Screen::new().job("clean")).await?;
    }
    Ok(Cleaned { removed: dead.len(), alive: namespaces.len() - dead.len() })
}
