//! One symptom with the facts that every rule needs, and the phrases that they share.

use std::sync::LazyLock;

use regex::Regex;

use super::finding::Evidence;
use super::place::{Entry, Place};
use super::symptom::Symptom;
use crate::history::journal::{Change, Journal, Pod, Said, Snapshot, State};
use crate::history::{Effect, History};
use crate::model::{Hop, Micros, Outcome, Range, SECOND, text};

/// How long a change may take to reach kube-proxy, or to be seen by the harness.
pub const SLACK: Micros = 2 * SECOND;
/// The kinds of step that change no DNS object in the API.
const WRITE_NOTHING: [&str; 9] = [
    "cutApiserver",
    "dropTraffic",
    "load",
    "nodeFile",
    "nodeResolver",
    "record",
    "signal",
    "stopApiserver",
    "upstream",
];
const LONGEST_QUOTE: usize = 240;

pub struct Explanation {
    pub hop: Option<Hop>,
    pub text: String,
    /// What the rule rests on, however old.
    pub evidence: Vec<Evidence>,
    /// The rule has witnesses of its own.
    pub is_witnessed: bool,
}

impl Explanation {
    pub fn at(hop: Hop, text: String) -> Self {
        Self { hop: Some(hop), text, evidence: Vec::new(), is_witnessed: false }
    }

    pub fn witnessed(self) -> Self {
        Self { is_witnessed: true, ..self }
    }

    pub fn resting_on(self, evidence: impl IntoIterator<Item = Evidence>) -> Self {
        Self { evidence: evidence.into_iter().collect(), ..self }
    }
}

/// A pod that answers for the cluster's names.
pub struct Server<'a> {
    /// Such as `pod/coredns-abc`.
    pub object: String,
    pub node: &'a str,
}

pub struct Case<'a> {
    pub history: &'a History,
    pub journal: &'a Journal,
    pub symptom: &'a Symptom<'a>,
    pub during: Range,
    pub entry: Entry<'a>,
    /// Those that the stream's queries could reach when the disruption began.
    pub servers: Vec<Server<'a>>,
    pub place: Place,
}

impl<'a> Case<'a> {
    pub fn new(history: &'a History, symptom: &'a Symptom<'a>) -> Self {
        let (journal, during) = (&history.journal, symptom.during);
        let mut case = Self {
            history,
            journal,
            symptom,
            during,
            entry: Entry::Unknown,
            servers: Vec::new(),
            place: Place::default(),
        };
        case.entry = case.find_entry();
        case.place =
            Place::of(symptom, case.entry, during.start <= history.start + SLACK && during.end >= history.end - SLACK);
        let (before, then) = (journal.at(during.start - SLACK), journal.at(during.start));
        for snapshot in [before, then] {
            for server in case.servers_in(&snapshot) {
                case.servers.extend(case.servers.iter().all(|known| known.object != server.object).then_some(server));
            }
        }
        case
    }

    fn find_entry(&self) -> Entry<'a> {
        let (stream, address) = (self.symptom.stream, self.symptom.server.map(|server| server.ip()));
        let has_address = |change: &&Change| matches!(&change.state, Some(State::Service { addresses, .. }) if address.is_some_and(|own| addresses.contains(&own)));
        let is_link_local = matches!(address, Some(std::net::IpAddr::V4(address)) if address.is_link_local());
        let local = self.journal.changes.iter().find_map(|change| match &change.state {
            Some(State::Pod(pod)) if self.is_local(pod) => Some(pod),
            _ => None,
        });
        match (self.journal.changes.iter().find(has_address), local) {
            _ if stream.replica.is_some() => Entry::Replica,
            _ if stream.spec.each_replica => Entry::NoReplica,
            (Some(service), _) => Entry::Service(&service.object),
            (None, Some(pod)) if is_link_local || stream.spec.server.is_none() => {
                if self.journal.is_server(&pod.template) { Entry::LocalServer } else { Entry::NodeCache }
            }
            _ => Entry::Unknown,
        }
    }

    pub fn is_local(&self, pod: &Pod) -> bool {
        pod.template.host_network && pod.node == self.symptom.stream.node
    }

    /// The Service on the way: `Some(None)` for whichever a node's cache forwards to.
    pub fn service(&self) -> Option<Option<&'a str>> {
        match self.entry {
            Entry::Service(service) => Some(Some(service)),
            Entry::NoReplica => Some(None),
            Entry::NodeCache if self.asks_for_cluster_name() => Some(None),
            _ => None,
        }
    }

    fn servers_in(&self, snapshot: &Snapshot<'a>) -> Vec<Server<'a>> {
        if self.entry == Entry::LocalServer {
            let local = snapshot.pods().filter(|(_, pod)| self.is_local(pod));
            return local.map(|(name, pod)| Server { object: name.to_owned(), node: &pod.node }).collect();
        }
        let endpoints = match (&self.symptom.stream.replica, self.service()) {
            (Some(replica), _) => {
                snapshot.ready_endpoints(None).into_iter().filter(|one| one.pod == replica.pod).collect()
            }
            (None, Some(service)) => snapshot.ready_endpoints(service),
            (None, None) => Vec::new(),
        };
        endpoints.into_iter().map(|one| Server { object: format!("pod/{}", one.pod), node: &one.node }).collect()
    }

    pub fn name(&self) -> String {
        self.symptom.stream.spec.name.trim_end_matches('.').to_lowercase()
    }

    pub fn asks_for_cluster_name(&self) -> bool {
        self.symptom.stream.spec.asks_for_cluster_name()
    }

    pub fn has_cache(&self) -> bool {
        self.entry == Entry::NodeCache
    }

    /// Those that answer at a hop. Of replicas, those whose witnesses failed, if any did.
    pub fn pods_at(&self, hop: Hop) -> Vec<String> {
        let failed =
            self.symptom.sightings.iter().filter(|it| it.points.iter().any(|(_, outcome)| outcome.is_failure()));
        let failed = Vec::from_iter(failed.filter_map(|sighting| Some(format!("pod/{}", sighting.replica.as_ref()?))));
        match hop {
            Hop::NodeCache => {
                let then = self.journal.at(self.during.start);
                then.pods().filter(|(_, pod)| self.is_local(pod)).map(|(name, _)| name.to_owned()).collect()
            }
            Hop::Replica if !failed.is_empty() && self.entry != Entry::LocalServer => failed,
            Hop::Replica => self.servers.iter().map(|server| server.object.clone()).collect(),
            Hop::Client | Hop::Service | Hop::Upstream => Vec::new(),
        }
    }

    /// Whether the queries seem to have reached no server. A cache or a C library reports that as a server failure.
    pub fn went_unanswered(&self) -> bool {
        let is_masked = self.has_cache() || self.symptom.stream.spec.client.is_system_resolver();
        match self.symptom.outcome {
            Outcome::Timeout | Outcome::Rejected | Outcome::Slow | Outcome::NoReplica => true,
            Outcome::ServFail => is_masked,
            _ => false,
        }
    }

    /// Whether something lasted for at least half of the disruption.
    pub fn is_covered_by(&self, period: Range) -> bool {
        widened(period).intersect(self.during).is_some_and(|common| 2 * common.len() >= self.during.len())
    }

    pub fn faults(&self) -> impl Iterator<Item = (Range, &'a Effect)> {
        self.history
            .faults
            .iter()
            .filter(|fault| self.is_covered_by(fault.during))
            .map(|fault| (fault.during, &fault.effect))
    }

    /// The first of the servers' and the cache's log lines in this time that matches.
    pub fn logged(&self, during: Range, wanted: impl Fn(&str) -> bool) -> Option<&'a Said> {
        let caches = if self.has_cache() { self.pods_at(Hop::NodeCache) } else { Vec::new() };
        let is_servers =
            |line: &Said| self.servers.iter().map(|it| &it.object).chain(&caches).any(|it| *it == line.object);
        self.journal.logs.iter().find(|line| during.contains(line.at) && is_servers(line) && wanted(&line.text))
    }

    pub fn time(&self, moment: Micros) -> String {
        match moment {
            _ if moment <= self.history.start => "the start".to_owned(),
            _ if moment >= self.history.end => "the end".to_owned(),
            _ => format!("{:.1} s", (moment - self.history.start) as f64 / SECOND as f64),
        }
    }

    pub fn span(&self, period: Range) -> String {
        format!("from {} to {}", self.time(period.start), self.time(period.end))
    }

    /// " by step 2, between 1.0 s and 5.0 s". A fault takes hold, and is undone, at some moment within its steps.
    pub fn by_fault(&self, during: Range) -> String {
        format!(
            "{}, between {} and {}",
            self.steps_in(Range::new(during.start, during.start), &[]),
            self.time(during.start),
            self.time(during.end)
        )
    }

    /// " by step 2", if a step was acting at that moment. A change is seen a little after it is made.
    pub fn by_step(&self, seen: Micros) -> String {
        self.steps_in(Range::new(seen - SLACK / 2, seen), &WRITE_NOTHING)
    }

    fn steps_in(&self, period: Range, left_out: &[&str]) -> String {
        let steps = self.history.steps.iter().zip(0..);
        let acting: Vec<_> = steps
            .filter(|(step, _)| !step.only_looks() && !left_out.contains(&step.kind.as_str()))
            .filter(|(step, _)| period.intersect(Range::new(step.start, step.end)).is_some())
            .collect();
        match acting[..] {
            [] => String::new(),
            [(step, _)] if step.kind == "command" => " while the command ran".to_owned(),
            _ => format!(" by step {}", text::list(acting.iter().map(|(step, index)| step.name(*index)), "or")),
        }
    }
}

pub fn widened(period: Range) -> Range {
    Range::new(period.start - SLACK / 2, period.end.saturating_add(SLACK / 2))
}

/// `deployment/coredns` as "Deployment coredns".
pub fn title(object: &str) -> String {
    let (kind, name) = object.split_once('/').unwrap_or(("", object));
    let kind = match kind {
        "deployment" => "Deployment",
        "daemonset" => "DaemonSet",
        "configmap" => "ConfigMap",
        "service" => "Service",
        other => other,
    };
    format!("{kind} {name}")
}

/// A log line or an event, without the places in Go's source that lead up to it.
pub fn quote(text: &str) -> String {
    static PLACES: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^.*\.go:\d+[:\]] ").expect("the pattern is valid"));
    let text = PLACES.replace(text, "");
    let short: String = text.chars().take(LONGEST_QUOTE).collect();
    format!("\"{short}{}\"", if short.len() < text.len() { "..." } else { "" })
}
