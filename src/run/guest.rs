//! A run in a cluster that is not ours: one namespace, which is removed however the run ends.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::{join_all, try_join_all};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::draft::Draft;
use crate::agent::ship::Order;
use crate::analysis::verdict::RunResult;
use crate::cluster::leftovers::Cleaned;
use crate::cluster::{AgentImage, Api, ObjectId, Patch, agent_command, kind_nodes};
use crate::dns::manifest::{self, text_at};
use crate::history::run_list::{self, Listed};
use crate::history::{About, History, StepRecord, Store};
use crate::host::{Interrupt, Poll, Progress, Screen, invocation, machine, poll_until};
use crate::measure::conformance::Suite;
use crate::measure::observer::Observer;
use crate::measure::probes::{GROUP_LABEL, Storage};
use crate::model::{Micros, SECOND, now, text};
use crate::scenario::step::Conformance;

const GUEST_LABEL: &str = "dnsdrill.io/guest";
/// The machine and the process that the namespace belongs to.
const OWNER: &str = "dnsdrill.io/owner";
const HEARTBEAT: &str = "dnsdrill.io/alive-at";
const HEARTBEAT_EVERY: Duration = Duration::from_secs(20);
const ABANDONED_AFTER: Micros = 120 * SECOND;
/// Long enough for a heartbeat that an outage of the API has held up.
const LAST_CHANCE: Duration = Duration::from_secs(30);

pub struct Visit<'a> {
    pub api: Api,
    pub context: &'a str,
    pub agent_image: Option<&'a str>,
    pub out: &'a Path,
    pub interrupt: &'a Interrupt,
}

/// What a run has to work with.
pub struct Guest {
    pub namespace: String,
    pub image: AgentImage,
    pub store: Store,
    pub progress: Progress,
    pub observer: Observer,
    pub(super) draft: Draft,
}

impl Visit<'_> {
    /// Returns the judged run, and what went wrong outside of it.
    pub async fn record(
        &self,
        name: &str,
        work: impl AsyncFnOnce(&Guest, &mut History) -> Result<()>,
    ) -> Result<(RunResult, Result<()>)> {
        let (progress, observer) = (Screen::new().job(name), Observer::default());
        let store = Store::at(self.out.join(name).join("default"));
        let about = About {
            scenario: name.to_owned(),
            variant: "default".to_owned(),
            summary: Some(format!("The existing cluster {}.", self.context)),
            command: invocation(),
            ..About::default()
        };
        let mut history = History { about, ..History::default() };
        let draft = Draft::new(&store, &observer, &progress);
        let namespace = format!("dnsdrill-{:08x}", fastrand::u32(..));
        progress.begin(format!("connecting to {}", self.context));
        draft.note(&history);
        let entered = async {
            draft.save()?;
            self.enter(name, &namespace, &progress).await
        };
        let version = entered.await.inspect_err(|_| store.forget(self.out))?;
        history.versions = [("dnsdrill", env!("CARGO_PKG_VERSION")), ("kubernetes", &version)]
            .map(|(part, version)| (part.to_owned(), version.to_owned()))
            .into();
        draft.note(&history);

        let _heartbeat =
            AbortOnDropHandle::new(tokio::task::spawn_local(keep_alive(self.api.clone(), namespace.clone())));
        let outcome = async {
            let image = self.image(&namespace).await?;
            history.versions.insert("agentImage".to_owned(), image.name.clone());
            let (namespace, store, progress) = (namespace.clone(), store.clone(), progress.clone());
            let guest = Guest { namespace, image, store, progress, observer: observer.clone(), draft: draft.clone() };
            work(&guest, &mut history).await
        };
        // The user's command may be running, so a full disk breaks nothing off.
        let mut disk = None;
        let outcome = tokio::select! {
            outcome = outcome => outcome,
            never = async {
                disk = Some(draft.keep_saving().await);
                std::future::pending().await
            } => never,
        };
        history.problems.extend(disk.map(|error| format!("{error:#}")));
        let unsaved = draft.finish(history, outcome);
        let listed = run_list::seal(self.out, vec![Listed::new(name, "default", None)]);

        progress.begin(format!("removing the namespace {namespace}"));
        let removed = remove(&self.api, &namespace, &progress).await.map_err(|error| {
            anyhow::anyhow!(
                "{error:#}\n  help: run `dnsdrill clean --context` later, to remove the namespace {namespace}"
            )
        });
        Ok((super::judge(store, unsaved).await?, super::both(removed, listed)))
    }

    /// Returns the cluster's version. All that the run makes lies in the namespace or bears its name, so that is the
    /// record of what to undo.
    async fn enter(&self, name: &str, namespace: &str, progress: &Progress) -> Result<String> {
        let version = self.interrupt.or_cancel(self.api.ping()).await?;
        self.interrupt.or_cancel(self.remove_dead(progress)).await?;
        let annotations = json!({OWNER: machine::signature().unwrap_or_default(), HEARTBEAT: now().to_string()});
        self.api
            .create_namespace(namespace, json!({"labels": {GUEST_LABEL: name}, "annotations": annotations}))
            .await?;
        Ok(version)
    }

    /// Removes what killed commands of this machine have left. What cannot be removed stays for `clean`.
    async fn remove_dead(&self, progress: &Progress) -> Result<()> {
        let namespaces = self.api.list("namespaces", None, GUEST_LABEL).await?;
        for dead in namespaces.iter().filter(|namespace| runs_here(namespace) == Some(false)).map(manifest::name) {
            progress.note(format!("removing the namespace {dead}, whose command was killed"));
            if let Err(error) = remove(&self.api, dead, progress).await {
                progress.note(format!("{error:#}"));
            }
        }
        Ok(())
    }

    async fn image(&self, namespace: &str) -> Result<AgentImage> {
        match self.agent_image {
            Some(name) => Ok(AgentImage { name: name.to_owned(), is_pushed: true }),
            None => kind_nodes::load(&self.api, namespace).await?.context(
                "the nodes have no image of the agent\n  \
                 help: write it with `dnsdrill agent-image`, push it, and name it with --agent-image",
            ),
        }
    }

    pub async fn conformance(&self, options: &Conformance) -> Result<(RunResult, Result<()>)> {
        self.record("conformance", async |guest, history| {
            guest.progress.begin("checking conformance");
            let mut step = StepRecord::begin(None, "conformance".to_owned(), "check conformance".to_owned());
            let suite = Suite { api: &self.api, image: &guest.image, namespace: &guest.namespace, options, step: 1 };
            let (checks, note) = self.interrupt.or_cancel(suite.run(|_| true)).await?;
            guest.progress.note(&note);
            (step.end, step.note) = (now(), Some(note));
            (history.start, history.checks, history.steps) = (step.start, checks, vec![step]);
            Ok(())
        })
        .await
    }
}

async fn keep_alive(api: Api, namespace: String) {
    loop {
        tokio::time::sleep(HEARTBEAT_EVERY).await;
        let beat = json!({"metadata": {"annotations": {HEARTBEAT: now().to_string()}}});
        api.patch(&ObjectId::new("namespace", "", &namespace), Patch::Merge(beat)).await.ok();
    }
}

fn annotation<'a>(namespace: &'a Value, key: &str) -> &'a str {
    namespace["metadata"]["annotations"][key].as_str().unwrap_or_default()
}

/// Whether a namespace's command still runs. `None` if it is not one of this machine.
fn runs_here(namespace: &Value) -> Option<bool> {
    machine::is_running(annotation(namespace, OWNER))
}

/// An old heartbeat alone proves nothing: the API may have been down, or the other machine's clock may be behind.
async fn is_alive(api: &Api, namespace: &Value) -> Result<bool> {
    let beat = annotation(namespace, HEARTBEAT);
    match runs_here(namespace) {
        Some(runs) => Ok(runs),
        None if beat.parse().is_ok_and(|beat: Micros| now() - beat < ABANDONED_AFTER) => Ok(true),
        None => {
            tokio::time::sleep(LAST_CHANCE).await;
            Ok(api.find(&ObjectId::of(namespace)).await?.is_some_and(|later| annotation(&later, HEARTBEAT) != beat))
        }
    }
}

/// Removes the namespaces whose commands no longer run.
pub async fn clean(api: &Api) -> Result<Cleaned> {
    api.ping().await?;
    let namespaces = api.list("namespaces", None, GUEST_LABEL).await?;
    let alive = try_join_all(namespaces.iter().map(|namespace| is_alive(api, namespace))).await?;
    let dead: Vec<&Value> = namespaces.iter().zip(alive).filter(|(_, alive)| !alive).map(|(dead, _)| dead).collect();
    for namespace in &dead {
        remove(api, manifest::name(namespace), &Screen::new().job("clean")).await?;
    }
    Ok(Cleaned { removed: dead.len(), alive: namespaces.len() - dead.len() })
}

async fn remove(api: &Api, namespace: &str, progress: &Progress) -> Result<()> {
    let probes =
        patiently("the probes are listed", async || api.list("pods", Some(namespace), GROUP_LABEL).await).await?;
    let on_disk = probes.iter().filter(|pod| pod["spec"]["volumes"][0]["hostPath"].is_object());
    let wiped = join_all(on_disk.map(async |pod| (text_at(pod, "spec/nodeName"), wipe(api, pod).await))).await;
    let kept: BTreeSet<&str> =
        wiped.iter().filter(|(node, wiped)| !node.is_empty() && wiped.is_err()).map(|(node, _)| *node).collect();
    if !kept.is_empty() {
        progress.note(format!("the folder /var/tmp/{namespace} may remain on {}", text::list(kept, "and")));
    }

    // The namespace goes last, since it is how the rest is found if this command is killed.
    let unloaded = kind_nodes::unload(api, namespace).await;
    let id = ObjectId::new("namespace", "", namespace);
    patiently(format!("{id} is deleted"), async || api.delete(&id, false).await).await?;
    // The namespace's controller first looks after 5 s, and if pods are left then, again only much later.
    let groups: BTreeSet<&str> =
        probes.iter().filter_map(|pod| pod["metadata"]["labels"][GROUP_LABEL].as_str()).collect();
    join_all(groups.iter().map(async |group| api.delete(&ObjectId::new("daemonset", namespace, group), false).await))
        .await;
    let pods = api.list("pods", Some(namespace), "").await.unwrap_or_default();
    join_all(pods.iter().map(async |pod| api.delete(&ObjectId::of(pod), true).await)).await;
    let gone = async || Ok(Poll::when(api.find(&id).await?.is_none(), "it is still terminating"));
    poll_until(format!("{id} is gone"), Duration::from_secs(120), gone).await?;
    unloaded
}

/// An API server that has just started forbids everything for a moment.
async fn patiently<T>(goal: impl std::fmt::Display, call: impl AsyncFn() -> Result<T>) -> Result<T> {
    poll_until(goal, Duration::from_secs(30), async || call().await.map(Poll::Ready)).await
}

/// Only a probe itself can reach its samples on the node. One that is still starting is waited for.
async fn wipe(api: &Api, pod: &Value) -> Result<()> {
    let id = ObjectId::of(pod);
    let dir = Storage::NodeTemp(id.namespace.clone()).dir();
    poll_until("the samples are removed", Duration::from_secs(15), async || {
        let mut shipper = api.exec(&id, &agent_command(&["ship", &dir])).await?;
        Ok(Poll::when(shipper.call(&Order::Wipe, Duration::from_secs(10)).await?, "some remain"))
    })
    .await
}
