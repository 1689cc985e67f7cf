//! The probes of a cluster whose nodes come and go, followed through the API.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::Watch;
use crate::agent::ship::Order;
use crate::cluster::{Api, ObjectId, Seen, agent_command, is_forbidden};
use crate::dns::manifest::{self, text_at};
use crate::history::journal::State;
use crate::history::{Clock, EveryNode, History, Stream};
use crate::measure::conformance;
use crate::measure::probes::{Follower, GROUP_LABEL, Group, Placement, ProbeNamespace, SampleCollector, Storage};
use crate::model::conntrack::Table;
use crate::model::{Micros, Span, millis};
use crate::run::guest::Guest;

/// Of all probes together, in queries a second.
const MOST_QUERIES: f64 = 1000.0;
const START_DEADLINE: Duration = Duration::from_secs(90);
const TICK: Duration = Duration::from_millis(200);

pub struct Fleet<'a> {
    guest: &'a Guest,
    home: ProbeNamespace,
    excluded: &'a [String],
    pub live: SampleCollector,
    /// Each group's streams, on no node yet.
    groups: BTreeMap<String, Vec<Stream>>,
    /// By name.
    pods: Rc<RefCell<BTreeMap<String, Value>>>,
    followers: BTreeMap<String, Follower>,
    _watch: AbortOnDropHandle<anyhow::Error>,
}

/// Lengthens the shortest intervals first, if the rate would be too high. Returns the rate.
fn bound_rate<'a>(streams: impl Iterator<Item = &'a mut Stream>, nodes: usize, replicas: usize) -> f64 {
    let mut streams: Vec<&mut Stream> = streams.collect();
    let rate = |stream: &Stream, shortest: Span| {
        let senders = nodes * if stream.spec.each_replica { replicas } else { 1 };
        senders as f64 / stream.spec.interval.max(shortest).0.as_secs_f64()
    };
    let total = |shortest| streams.iter().map(|stream| rate(stream, shortest)).sum::<f64>();
    let fits = |shortest: &Span| total(*shortest) <= MOST_QUERIES + 1e-6;
    let shortest = (0..).map(Span::millis).find(fits).expect("some interval is long enough");
    let total = total(shortest);
    streams.iter_mut().for_each(|stream| stream.spec.interval = stream.spec.interval.max(shortest));
    total
}

impl<'a> Fleet<'a> {
    pub async fn deploy(watch: &'a Watch, api: &Api, guest: &'a Guest, history: &mut History) -> Result<Self> {
        let (namespace, image) = (guest.namespace.clone(), guest.image.clone());
        let storage = if watch.keeps_off_node_disks { Storage::Pod } else { Storage::NodeTemp(namespace.clone()) };
        let (domain, name_servers) = conformance::discover(api, &image, &namespace).await?;
        let mut home =
            ProbeNamespace { api: api.clone(), namespace: namespace.clone(), domain, name_servers, image, storage };
        guest.observer.start(api, &home.dns().await?).await?;
        let truths = home.create_records().await?;
        let mut groups = BTreeMap::new();
        for probe in &watch.probes {
            groups.insert(format!("probe-{}", probe.name), home.streams(probe, &[], &truths).await?);
        }
        let replicas = guest.observer.journal().at(Micros::MAX).ready_endpoints(None).len();
        let nodes = nodes(guest, &watch.excluded_nodes).len();
        let rate = bound_rate(groups.values_mut().flatten(), nodes, replicas);
        for (slo, stream) in watch.slo.iter().flat_map(|slo| groups.values().flatten().map(move |stream| (slo, stream)))
        {
            if let Some(refusal) =
                slo.objective.validate_interval(stream.spec.interval).err().filter(|_| slo.covers(&stream.probe, ""))
            {
                bail!("SLO {} cannot judge {nodes} nodes: {}", slo.id, refusal);
            }
        }
        let mut notes = vec![format!("The probes send {rate:.0} queries a second in all, from {nodes} nodes.")];
        let of_node = |node| groups.values().flatten().map(move |one| (format!("{node}/{}", one.probe), &one.spec));
        notes.extend(Table::OF_KUBE_PROXY.admit((0..nodes).flat_map(of_node), replicas)?);

        for probe in &watch.probes {
            let name = format!("probe-{}", probe.name);
            let specs: Vec<_> = groups[&name].iter().map(|stream| stream.spec.clone()).collect();
            let group = Group {
                name: &name,
                nodes: Placement::AllBut(&watch.excluded_nodes),
                asker: &probe.asker(),
                streams: &specs,
            };
            // A DaemonSet whose pods are refused would only stay empty.
            let rehearse = async |home: &ProbeNamespace| {
                let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": home.pod_spec(&group)?});
                api.dry_run(&pod, &namespace).await
            };
            if rehearse(&home).await.is_err_and(|error| is_forbidden(&error)) {
                home.storage = Storage::Pod;
                rehearse(&home).await?;
            }
            home.deploy(&group).await?;
        }
        if matches!(home.storage, Storage::Pod) {
            let why = if watch.keeps_off_node_disks { "" } else { "The cluster forbids host paths. " };
            notes.push(format!(
                "{why}Samples are kept in an emptyDir: those not yet collected are lost if their pod is deleted."
            ));
        }
        let streams = groups.values().flatten().cloned().collect();
        history.every_node = Some(EveryNode { streams, excluded: watch.excluded_nodes.clone() });
        notes.iter().for_each(|note| guest.progress.note(note));
        history.about.notes.extend(notes);

        let pods: Rc<RefCell<BTreeMap<String, Value>>> = Rc::default();
        let (api, seen_pods) = (api.clone(), pods.clone());
        let note = move |seen| {
            let named = |pod: Value| (manifest::name(&pod).to_owned(), pod);
            match seen {
                Seen::All(all) => drop(seen_pods.replace(all.into_iter().map(named).collect())),
                Seen::Changed(pod) => seen_pods.borrow_mut().extend([named(pod)]),
                Seen::Deleted(pod) => drop(seen_pods.borrow_mut().remove(manifest::name(&pod))),
                Seen::Blind(_) => {}
            }
        };
        let _watch =
            AbortOnDropHandle::new(tokio::task::spawn_local(
                async move { api.follow("pod", Some(&namespace), note).await },
            ));
        let live = SampleCollector::new(guest.store.clone(), guest.progress.clone(), guest.observer.clone());
        Ok(Self {
            guest,
            home,
            excluded: &watch.excluded_nodes,
            live,
            groups,
            pods,
            followers: BTreeMap::new(),
            _watch,
        })
    }

    /// Waits until each ready node has its probes, or is known not to get them.
    pub async fn await_probes(&mut self, history: &mut History) -> Result<()> {
        let start = Instant::now();
        loop {
            self.follow_new_pods(history);
            let pods = self.pods.borrow().clone();
            let probes = || pods.values().filter(|pod| pod["metadata"]["labels"][GROUP_LABEL].is_string());
            let is_settled =
                |pod: &&Value| pod["status"]["phase"] == "Running" || self.home.image.hopeless(pod).is_some();
            let has_all = |node: &String| {
                probes().filter(|pod| pod["spec"]["nodeName"] == *node).filter(is_settled).count() >= self.groups.len()
            };
            if nodes(self.guest, self.excluded).iter().all(|(node, ready)| !ready || has_all(node))
                || start.elapsed() > START_DEADLINE
            {
                let why = probes().find_map(|pod| self.home.image.hopeless(pod).or_else(|| manifest::trouble(pod)));
                ensure!(
                    !history.streams.is_empty(),
                    "no probe has started: {}",
                    why.unwrap_or("there is no pod".to_owned())
                );
                for lack in self.lacking(history) {
                    self.guest.progress.note(format!(
                        "warning: {lack}\n  help: this run cannot pass; --exclude-node leaves a node out"
                    ));
                }
                return Ok(());
            }
            tokio::time::sleep(TICK).await;
        }
    }

    pub async fn while_following<T>(&mut self, history: &mut History, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        loop {
            match tokio::time::timeout(TICK, &mut work).await {
                Ok(done) => return done,
                Err(_) => self.follow_new_pods(history),
            }
        }
    }

    fn follow_new_pods(&mut self, history: &mut History) {
        let pods = self.pods.borrow();
        self.followers.retain(|name, _| pods.contains_key(name));
        for (name, pod) in pods.iter().filter(|(_, pod)| pod["status"]["phase"] == "Running") {
            let group = pod["metadata"]["labels"][GROUP_LABEL].as_str().and_then(|group| self.groups.get(group));
            let Some(streams) = group.filter(|_| !self.followers.contains_key(name)) else { continue };
            let node = text_at(pod, "spec/nodeName").to_owned();
            for stream in streams {
                if !history.streams.iter().any(|known| known.node == node && known.spec.key == stream.spec.key) {
                    history
                        .streams
                        .push(Stream { baseline: stream.baseline && history.start == 0, ..stream.on(&node) });
                }
            }
            let (home, live, id) =
                (self.home.clone(), self.live.clone(), ObjectId::new("pod", &self.home.namespace, name));
            let follower = self.live.follow(node.clone(), async move || {
                let mut shipper = home.api.exec(&id, &agent_command(&["ship", &home.storage.dir()])).await?;
                live.set_clock(
                    &node,
                    Clock::measure(async || shipper.call(&Order::Clock, Duration::from_secs(10)).await).await?,
                );
                Ok(shipper)
            });
            self.followers.insert(name.clone(), follower);
        }
        self.guest.draft.amend(|draft| (draft.streams, draft.clocks) = (history.streams.clone(), self.live.clocks()));
        let members = nodes(self.guest, self.excluded);
        self.live.track(
            &history.streams.iter().filter(|stream| members.contains_key(&stream.node)).cloned().collect::<Vec<_>>(),
        );
    }

    /// Stops following, and notes what kept samples from coming.
    pub fn conclude(self, history: &mut History) {
        history.clocks = self.live.clocks();
        let lacking = self.lacking(history);
        drop(self.followers);
        let is_cut_short =
            |stream: &&Stream| self.live.health(&stream.node, &stream.spec.key).latest < Some(history.end);
        let running = self.live.running(history);
        let silent: BTreeSet<_> = running.iter().filter(is_cut_short).map(|stream| &stream.node).collect();
        let notes = &mut history.about.notes;
        notes.extend(silent.iter().map(|node| {
            let why = self.live.trouble(node).unwrap_or("its probe is frozen, or has died".to_owned());
            format!("The last samples of {node} never came: {why}.")
        }));
        notes.extend(lacking);
        let most = |of: fn(&Clock) -> Micros| millis(history.clocks.values().map(of).max().unwrap_or(0));
        notes.push(format!(
            "The nodes' clocks were up to {:.1} ms from this machine's, give or take {:.1} ms. Times are corrected for that.",
            most(|clock| clock.offset.abs()),
            most(|clock| clock.error)
        ));
    }

    /// A sentence for each present node on which a probe has not started, with the reason if its pod gives one.
    fn lacking(&self, history: &History) -> Vec<String> {
        let (pods, wanted) = (self.pods.borrow(), self.groups.values().flatten().count());
        let lacks = |node: &String| history.streams.iter().filter(|stream| stream.node == *node).count() < wanted;
        let sentence = |node: String| {
            let why = pods.values().filter(|pod| pod["spec"]["nodeName"] == node).find_map(manifest::trouble);
            format!("No probe has started on {node}{}", why.map_or(".".to_owned(), |why| format!(": {why}")))
        };
        nodes(self.guest, self.excluded).into_keys().filter(lacks).map(sentence).collect()
    }
}

/// The present nodes that should have probes, with whether each is ready.
fn nodes(guest: &Guest, excluded: &[String]) -> BTreeMap<String, bool> {
    let journal = guest.observer.journal();
    let node = |(name, state): (&str, &State)| match state {
        State::Node { ready, windows: false, .. } => Some((name.trim_start_matches("node/").to_owned(), *ready)),
        _ => None,
    };
    journal.at(Micros::MAX).0.into_iter().filter_map(node).filter(|(name, _)| !excluded.contains(name)).collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(3, 10, 300.0)]
    #[case(10, 10, 1000.0)]
    #[case(250, 250, 1000.0)]
    fn the_interval_grows_with_the_cluster(#[case] nodes: usize, #[case] interval: u64, #[case] rate: f64) {
        let mut stream = Stream::for_tests("worker-1", "name");
        assert_eq!(bound_rate([&mut stream].into_iter(), nodes, 2).round(), rate);
        assert_eq!(stream.spec.interval, Span::millis(interval));
    }

    #[rstest]
    #[case(8, [10, 50])]
    #[case(20, [34, 50])]
    #[case(500, [1000, 1000])]
    fn the_shorter_of_two_intervals_grows_first(#[case] nodes: usize, #[case] intervals: [u64; 2]) {
        let mut streams = [(); 2].map(|()| Stream::for_tests("worker-1", "name"));
        streams[1].spec.interval = Span::millis(50);
        bound_rate(streams.iter_mut(), nodes, 2);
        assert_eq!(streams.map(|stream| stream.spec.interval), intervals.map(Span::millis));
    }
}
