//! The ordinary things that can go wrong with what an answer depends on.

use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};

use super::survey::{NODE_GRACE, Survey, Tier};

/// For how long conntrack ties a source port to a replica, in seconds.
const CONNTRACK: u64 = 30;

/// Pods of one kind are taken to be alike, so one mishap stands for the same on any of them.
#[derive(Default)]
pub struct Mishap {
    /// Also the id of its step.
    pub id: &'static str,
    /// From the most targets to the fewest.
    pub forms: Vec<Form>,
    /// It holds until it is healed. Otherwise it is over once it has happened.
    pub lasts: bool,
    /// In seconds. The DNS may behave otherwise once it has lasted for one of these.
    pub timers: Vec<u64>,
    /// For how many seconds pods may still be leaving once `aftermath` is done.
    pub lingers: u64,
    /// The step that waits for its end, once all is healed.
    pub aftermath: Option<Value>,
    pub takes_replica: bool,
    /// The least that it needs to happen, and the most that it leaves to those after it.
    pub needs: Access,
    pub leaves: Option<Access>,
}

pub struct Form {
    pub phrase: &'static str,
    /// The first is the mishap itself.
    pub steps: Vec<Value>,
}

/// How much of the API is at hand.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    #[default]
    None,
    /// No API server runs, but it is known where each pod is.
    KnownPods,
    /// The API answers dnsdrill, and perhaps no node.
    Api,
    /// The nodes hear from it too.
    Nodes,
}

/// A mishap that is in no candidate.
#[derive(Clone, Serialize)]
pub struct LeftOut {
    pub mishap: &'static str,
    pub reason: &'static str,
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.mishap, self.reason)
    }
}

impl Mishap {
    fn once(id: &'static str, needs: Access) -> Self {
        Self { id, needs, ..Self::default() }
    }

    fn lasting(id: &'static str, needs: Access, timers: impl IntoIterator<Item = u64>) -> Self {
        Self { lasts: true, timers: timers.into_iter().collect(), ..Self::once(id, needs) }
    }

    fn form(mut self, phrase: &'static str, step: Value) -> Self {
        self.forms.push(Form { phrase, steps: vec![step] });
        self
    }

    fn taking_replica(self) -> Self {
        Self { takes_replica: true, ..self }
    }

    fn leaving(self, leaves: Option<Access>) -> Self {
        Self { leaves, ..self }
    }

    /// It makes pods of this tier leave in good order.
    fn replacing(mut self, tier: &Tier) -> Self {
        self.timers.push(tier.lameduck);
        Self { lingers: tier.lameduck, ..self }
    }
}

/// Those that can happen to this topology, and why the others cannot.
pub fn derive(survey: &Survey) -> (Vec<Mishap>, Vec<LeftOut>) {
    let (replicas, cache) = (&survey.replicas, survey.cache.as_ref());
    let groups = [
        ("Losing every replica at once", "no DNS can ride it out", None),
        (
            "A drain",
            "it leaves the pods of a DaemonSet alone",
            (!replicas.is_daemon_set).then(|| vec![drain(replicas)]),
        ),
        ("A reload", "the replicas take in no edit while they run", replicas.reloads.then(|| vec![reload(survey)])),
        ("The mishaps of a node-local cache", "there is none on the nodes' own network", cache.map(of_cache)),
        (
            "External names, and the mishaps of the upstream",
            "this DNS does not forward to the nodes' resolvers",
            survey.asks_our_upstream.then(|| of_upstream(survey)),
        ),
    ];
    let left_out =
        groups.iter().filter(|group| group.2.is_none()).map(|&(mishap, reason, _)| LeftOut { mishap, reason });
    let left_out = left_out.collect();
    let common = [of_replicas(replicas), of_nodes(survey), of_routing(survey)];
    (common.into_iter().chain(groups.into_iter().filter_map(|group| group.2)).flatten().collect(), left_out)
}

fn signal_one(pods: &str, signal: &str) -> Value {
    json!({"signal": {"pods": pods, "signal": signal, "count": 1}})
}

fn rollout(id: &'static str, phrase: &'static str, object: &str, tier: &Tier) -> Mishap {
    let aftermath = Some(json!({"waitFor": {"rollout": object, "timeout": "5m"}}));
    let restart = Mishap::once(id, Access::Api).form(phrase, json!({"rolloutRestart": {"object": object}}));
    Mishap { aftermath, ..restart.replacing(tier) }
}

fn of_replicas(replicas: &Tier) -> Vec<Mishap> {
    vec![
        Mishap::once("replica-crash", Access::KnownPods)
            .form("a replica crashes", signal_one("dns", "KILL"))
            .taking_replica(),
        Mishap::lasting("replica-hang", Access::KnownPods, replicas.probes_give_up.clone())
            .form("a replica hangs", signal_one("dns", "STOP"))
            .taking_replica(),
        Mishap::once("replica-deleted", Access::Api)
            .form("a replica is deleted", json!({"delete": {"pods": "dns", "count": 1}}))
            .replacing(replicas)
            .taking_replica(),
        rollout("rollout", "the replicas are rolled out anew", "dns/workload", replicas),
    ]
}

fn of_nodes(survey: &Survey) -> Vec<Mishap> {
    let node = json!({"node": {"hosting": "dns"}});
    let evicted = survey.replicas.toleration.map(|seconds| seconds.saturating_add(NODE_GRACE));
    let without_api = survey.is_on_control_plane.then_some(Access::None);
    vec![
        Mishap::lasting("power-off", Access::Api, [NODE_GRACE].into_iter().chain(evicted))
            .form("a replica's node loses power", json!({"powerOff": node}))
            .leaving(without_api)
            .taking_replica(),
        Mishap::once("reboot", Access::Api)
            .form("a replica's node reboots", json!({"reboot": node}))
            .leaving(without_api)
            .taking_replica(),
    ]
}

fn drain(replicas: &Tier) -> Mishap {
    let of = |nodes: Value| json!({"drain": {"nodes": nodes, "timeout": "10s", "mayBeBlocked": true}});
    Mishap::lasting("drain", Access::Api, [])
        .form("every node is drained, one after the other", of(json!("all")))
        .form("a replica's node is drained", of(json!({"hosting": "dns"})))
        .replacing(replicas)
}

/// The API, kube-proxy and the network, which together lead a query to a replica.
fn of_routing(survey: &Survey) -> Vec<Mishap> {
    const PROXY: &str = "k8s-app=kube-proxy";
    let (api_timers, cut) = ([survey.record_ttl, NODE_GRACE], |nodes| json!({"cutApiserver": {"nodes": nodes}}));
    vec![
        Mishap::lasting("api-down", Access::Api, api_timers)
            .form("the API server is down", json!({"stopApiserver": {}}))
            .leaving(Some(Access::KnownPods)),
        Mishap::lasting("api-cut", Access::Api, api_timers)
            .form("every node is cut off from the API", cut(json!("all")))
            .form("a replica's node is cut off from the API", cut(json!({"hosting": "dns"})))
            .leaving(Some(Access::Api)),
        Mishap::lasting("proxy-hang", Access::KnownPods, [CONNTRACK])
            .form("kube-proxy hangs on every node", json!({"signal": {"pods": PROXY, "signal": "STOP"}}))
            .form("kube-proxy hangs on one node", signal_one(PROXY, "STOP")),
        Mishap::once("proxy-crash", Access::KnownPods)
            .form("kube-proxy crashes on every node", json!({"signal": {"pods": PROXY, "signal": "KILL"}}))
            .form("kube-proxy crashes on one node", signal_one(PROXY, "KILL")),
        Mishap::lasting("packet-loss", Access::None, [CONNTRACK]).form(
            "a fifth of the UDP queries between nodes are lost",
            json!({"dropTraffic": {"protocol": "udp", "port": 53, "percent": "20%"}}),
        ),
    ]
}

fn reload(survey: &Survey) -> Mishap {
    let Survey { replicas, record_ttl, .. } = survey;
    // A change to a pod makes kubelet renew its files at once.
    let touch = ["kubectl", "annotate", "pods", "--all", "--namespace", &replicas.namespace, "dnsdrill.io/touched=1"];
    let steps = vec![
        json!({"corefile": {"plugin": "kubernetes", "set": format!("ttl {}", record_ttl.abs_diff(1))}}),
        json!({"run": {"node": "control-plane-1", "command": touch}}),
        json!({"waitFor": {"log": "Reloading", "pods": "dns", "timeout": "3m"}}),
    ];
    let forms = vec![Form { phrase: "the replicas reload a harmless edit", steps }];
    // The others follow within the 30 s for which `reload` waits by default, and its jitter.
    Mishap { forms, lingers: replicas.lameduck + 45, ..Mishap::once("reload", Access::Nodes).replacing(replicas) }
}

fn of_cache(cache: &Tier) -> Vec<Mishap> {
    vec![
        Mishap::once("cache-crash", Access::KnownPods).form("a node's cache crashes", signal_one("dns/cache", "KILL")),
        Mishap::lasting("cache-hang", Access::KnownPods, cache.probes_give_up.clone())
            .form("a node's cache hangs", signal_one("dns/cache", "STOP")),
        rollout("cache-rollout", "the caches are rolled out anew", "dns/cache", cache),
    ]
}

fn of_upstream(survey: &Survey) -> Vec<Mishap> {
    let broken = |id, phrase, mode| {
        Mishap::lasting(id, Access::None, [survey.external_ttl]).form(phrase, json!({"upstream": {"mode": mode}}))
    };
    vec![
        broken("upstream-silent", "the upstream resolver is silent", "drop"),
        broken("upstream-failing", "the upstream resolver answers SERVFAIL", "servfail"),
    ]
}
