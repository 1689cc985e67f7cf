//! Keeps the journal of a run: watches the DNS objects, and saves a pod's log before the pod is gone.

mod states;

use std::cell::{Ref, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use futures::future::join_all;
use k8s_openapi::api::apps::v1::{DaemonSet, Deployment};
use k8s_openapi::api::core::v1::{self, ConfigMap, Event, Node, Service};
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::{Resource, ResourceExt};
use serde::de::DeserializeOwned;
use states::Journalled;
pub use states::endpoints;
use tokio_util::task::AbortOnDropHandle;

use crate::cluster::{Api, Dns, ObjectId, Seen};
use crate::history::journal::{Change, Journal, Pod, Said, State};
use crate::host::{Poll, poll_until};
use crate::model::{Micros, SECOND, now, parse_moment};

/// Of a pod's log lines that differ only in their numbers, one is kept for each period of this length.
const LOG_PERIOD: Micros = 5 * SECOND;

#[derive(Default)]
struct Notes {
    place: Option<Place>,
    journal: Journal,
    present: BTreeMap<String, State>,
    /// The kinds that have not been listed yet.
    unlisted: HashSet<String>,
    /// Why one of them cannot be.
    refusal: Option<anyhow::Error>,
    logged: HashSet<(String, String, Micros)>,
    tasks: Vec<AbortOnDropHandle<()>>,
}

/// It watches from [`Observer::start`] until [`Observer::take`].
#[derive(Clone, Default)]
pub struct Observer(Rc<RefCell<Notes>>);

/// Where the DNS objects are.
#[derive(Clone)]
struct Place {
    api: Api,
    namespace: String,
}

impl Place {
    fn pod(&self, object: &str) -> ObjectId {
        ObjectId::new("pod", &self.namespace, object.trim_start_matches("pod/"))
    }
}

impl Observer {
    /// Returns once the state of every object is known.
    pub async fn start(&self, api: &Api, dns: &Dns<'_>) -> Result<()> {
        let place = Place { api: api.clone(), namespace: dns.namespace().to_owned() };
        let namespace = Some(dns.namespace());
        self.follow::<Service>(&place, namespace, Self::note);
        self.follow::<EndpointSlice>(&place, namespace, Self::note_slices);
        self.follow::<v1::Pod>(&place, namespace, Self::note);
        self.follow::<Deployment>(&place, namespace, Self::note);
        self.follow::<DaemonSet>(&place, namespace, Self::note);
        self.follow::<ConfigMap>(&place, namespace, Self::note);
        self.follow::<Event>(&place, namespace, Self::note_events);
        self.follow::<Node>(&place, None, Self::note);
        let all_listed = async || Ok(Poll::when(self.0.borrow().unlisted.is_empty(), "the API is slow"));
        poll_until("the DNS objects are listed", Duration::from_secs(60), all_listed).await?;
        let mut notes = self.0.borrow_mut();
        if let Some(refusal) = notes.refusal.take() {
            return Err(refusal.context("cannot watch the DNS objects"));
        }
        notes.journal.opened = now();
        notes.place = Some(place);
        Ok(())
    }

    /// What has been seen so far, of the DNS and of its neighbours in the namespace.
    pub fn journal(&self) -> Ref<'_, Journal> {
        Ref::map(self.0.borrow(), |notes| &notes.journal)
    }

    /// The DNS pods that are there now, each with its node.
    pub fn dns_pods(&self) -> Vec<(ObjectId, Pod)> {
        let Some(place) = &self.0.borrow().place else { return Vec::new() };
        let journal = self.journal();
        let present = journal.at(Micros::MAX);
        let dns = present.pods().filter(|(_, pod)| journal.is_dns(&pod.template));
        dns.map(|(object, pod)| (place.pod(object), pod.clone())).collect()
    }

    /// Reads their logs through the API.
    pub async fn read_logs(&self) {
        let Some(place) = &self.0.borrow().place.clone() else { return };
        join_all(self.dns_pods().iter().map(|(id, pod)| self.read_log(place, id, pod))).await;
    }

    /// Takes in the lines of a pod's log, each with its time.
    pub fn note_log<'a>(&self, pod: &ObjectId, lines: impl Iterator<Item = (&'a str, &'a str)>) {
        let mut notes = self.0.borrow_mut();
        for (stamp, text) in lines {
            let Some(at) = parse_moment(stamp) else { continue };
            let shape = text.replace(|character: char| character.is_ascii_digit(), "");
            if notes.logged.insert((pod.to_string(), shape, at / LOG_PERIOD)) {
                notes.journal.logs.push(Said { at, object: pod.to_string(), text: text.to_owned() });
            }
        }
    }

    /// The journal as a history keeps it.
    pub fn so_far(&self) -> Journal {
        let mut journal = self.journal().clone().only_dns();
        journal.events.sort();
        journal.events.dedup();
        journal.logs.sort();
        journal
    }

    /// The same, and the end of watching.
    pub fn take(&self) -> Journal {
        let journal = self.so_far();
        self.0.take();
        journal
    }

    fn spawn(&self, work: impl Future<Output = ()> + 'static) {
        let tasks = &mut self.0.borrow_mut().tasks;
        tasks.retain(|task| !task.is_finished());
        tasks.push(AbortOnDropHandle::new(tokio::task::spawn_local(work)));
    }

    fn follow<K>(&self, place: &Place, namespace: Option<&str>, note: fn(&Self, &Place, Seen<K>))
    where
        K: Resource<DynamicType = ()> + Clone + DeserializeOwned + 'static,
    {
        let (observer, place, namespace) = (self.clone(), place.clone(), namespace.map(str::to_owned));
        let kind = K::kind(&()).into_owned();
        self.0.borrow_mut().unlisted.insert(kind.clone());
        self.spawn(async move {
            let tell = |seen| {
                if matches!(seen, Seen::All(_)) {
                    observer.0.borrow_mut().unlisted.remove(&kind);
                }
                note(&observer, &place, seen);
            };
            let refusal = place.api.follow(namespace.as_deref(), tell).await;
            let mut notes = observer.0.borrow_mut();
            notes.unlisted.remove(&kind);
            notes.refusal = Some(refusal);
        });
    }

    fn note<K: Resource<DynamicType = ()> + Journalled>(&self, place: &Place, seen: Seen<K>) {
        let (at, prefix) = (now(), format!("{}/", K::kind(&()).to_lowercase()));
        let named = |object: &K| format!("{prefix}{}", object.name_any());
        match seen {
            Seen::All(objects) => {
                let mut states: BTreeMap<String, Option<State>> =
                    (self.0.borrow().present.keys().filter(|name| name.starts_with(&prefix)))
                        .map(|name| (name.clone(), None))
                        .collect();
                states.extend(objects.iter().map(|object| (named(object), object.state())));
                states.into_iter().for_each(|(object, state)| self.change(place, Change { at, object, state }));
            }
            Seen::Changed(object) => self.change(place, Change { at, object: named(&object), state: object.state() }),
            Seen::Deleted(object) => self.change(place, Change { at, object: named(&object), state: None }),
            Seen::Blind(_) => {}
        }
    }

    fn note_slices(&self, place: &Place, seen: Seen<EndpointSlice>) {
        let Seen::Blind(range) = seen else { return self.note(place, seen) };
        let blind = &mut self.0.borrow_mut().journal.blind;
        blind.pop_if(|open| open.end == Micros::MAX);
        blind.push(range);
    }

    fn note_events(&self, _: &Place, seen: Seen<Event>) {
        let events = &mut self.0.borrow_mut().journal.events;
        match seen {
            Seen::All(all) => events.extend(all.into_iter().filter_map(|event| states::event(event, None))),
            Seen::Changed(event) => events.extend(states::event(event, Some(now()))),
            Seen::Deleted(_) | Seen::Blind(_) => {}
        }
    }

    fn change(&self, place: &Place, change: Change) {
        let mut notes = self.0.borrow_mut();
        let before = match &change.state {
            Some(state) => notes.present.insert(change.object.clone(), state.clone()),
            None => notes.present.remove(&change.object),
        };
        if before == change.state {
            return;
        }
        notes.journal.changes.push(change.clone());
        if let (Some(State::Pod(before)), Some(State::Pod(pod))) = (before, change.state)
            && (pod.restarts > before.restarts || pod.terminating && !before.terminating)
            && notes.journal.is_dns(&pod.template)
        {
            drop(notes);
            let (observer, place) = (self.clone(), place.clone());
            self.spawn(async move { observer.read_log(&place, &place.pod(&change.object), &pod).await });
        }
    }

    /// A log is only evidence, so one that cannot be had is done without.
    async fn read_log(&self, place: &Place, id: &ObjectId, pod: &Pod) {
        for container in &pod.template.containers {
            for previous in (pod.restarts > 0).then_some(true).into_iter().chain([false]) {
                let log = place.api.log(id, container, previous).await.unwrap_or_default();
                self.note_log(id, log.lines().filter_map(|line| line.split_once(' ')));
            }
        }
    }
}
