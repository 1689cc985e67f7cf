//! What an answer depends on in a topology, and the timers that decide how long a mishap can be ridden out.

use std::net::Ipv4Addr;

use serde_json::Value;

use crate::dns::corefile::{Loaded, Setting, duration};
use crate::dns::manifest::dns::{self, Program, Server};
use crate::dns::manifest::{self, text_at};
use crate::model::{assets, upstream};
use crate::scenario::Plan;

/// Kubernetes' own, in seconds.
pub const NODE_GRACE: u64 = 50;
const TOLERATION: u64 = 300;
/// Of CoreDNS's `kubernetes` and `cache` plugins.
const RECORD_TTL: u64 = 5;
const CACHE_TTL: u64 = 3600;
/// Of the name that the external probe asks for.
const UPSTREAM_TTL: u64 = 30;

/// Every time is in seconds.
pub struct Survey {
    pub replicas: Tier,
    pub cache: Option<Tier>,
    /// kubeadm puts them there, so the API goes with their node.
    pub is_on_control_plane: bool,
    /// Whether pods get external names from the resolvers that dnsdrill can break.
    pub asks_our_upstream: bool,
    pub record_ttl: u64,
    pub external_ttl: u64,
}

/// The replicas behind the Service, or the caches on the nodes.
pub struct Tier {
    pub namespace: String,
    pub pods: u64,
    pub is_daemon_set: bool,
    /// For how long a pod goes on answering once it is told to stop.
    pub lameduck: u64,
    /// Until the readiness probe, and the liveness probe, give up on a pod that hangs.
    pub probes_give_up: Vec<u64>,
    /// For how long a pod stays on a dead node. `None` is for ever.
    pub toleration: Option<u64>,
    /// It takes in an edit of its ConfigMap while it runs.
    pub reloads: bool,
}

struct Surveyed<'a> {
    server: Server<'a>,
    corefile: Loaded,
    is_immutable: bool,
}

impl Survey {
    /// `plan` has been fitted to its cluster. `None` if no workload serves DNS.
    pub fn of(plan: &Plan) -> Option<Self> {
        let objects = running_objects(plan);
        let servers: Vec<Surveyed<'_>> =
            dns::servers(&objects).into_iter().map(|it| Surveyed::of(it, &objects)).collect();
        let service = dns::main_service(&objects);
        let is_behind = |one: &&Surveyed<'_>| service.is_some_and(|it| dns::leads_to(it, one.server.workload));
        let replicas = servers.iter().find(is_behind).or(servers.first())?;
        let cache = servers.iter().find(|one| plan.dns.has_node_cache && one.is_on_every_node() && !is_behind(one));

        let asks_ours = |one: &Surveyed<'_>| one.forwards_to().any(is_our_upstream);
        let is_replica = |target: &str| {
            target.contains("CLUSTER__DNS") || address(target).is_some_and(|it| plan.cluster.services().contains(&it))
        };
        let asks_our_upstream = match cache {
            Some(cache) if !cache.forwards_to().any(is_replica) => asks_ours(cache),
            _ => asks_ours(replicas),
        };
        let nodes = plan.cluster.nodes().len() as u64;
        let caches =
            cache.into_iter().chain([replicas]).flat_map(Surveyed::root_plugins).filter(|it| it.name == "cache");
        let kept = caches.map(|cache| cache.argument(0).parse().unwrap_or(CACHE_TTL)).max().unwrap_or(0);
        let ttl = replicas.corefile.uses("kubernetes").find_map(|it| it.option("ttl")?.argument(0).parse().ok());
        Some(Self {
            replicas: replicas.tier(nodes),
            cache: cache.map(|cache| cache.tier(nodes)),
            is_on_control_plane: plan.dns.keeps_kubeadm,
            asks_our_upstream,
            record_ttl: ttl.unwrap_or(RECORD_TTL),
            external_ttl: kept.min(UPSTREAM_TTL),
        })
    }
}

/// The topology's own, after those of kubeadm's that stay.
fn running_objects(plan: &Plan) -> Vec<Value> {
    let likeness = assets::harness_text("topologies/kubeadm.yaml").and_then(|text| manifest::parse(text).ok());
    let mut objects = likeness.expect("kubeadm's likeness is built in");
    objects.retain(|it| plan.dns.keeps_kubeadm || plan.dns.borrowed.contains(&*text_at(it, "kind").to_lowercase()));
    for (config, corefile) in objects.iter_mut().filter(|it| it["kind"] == "ConfigMap").zip(&plan.dns.corefile) {
        config["data"]["Corefile"] = corefile.as_str().into();
    }
    objects.into_iter().chain(plan.dns.objects().cloned()).collect()
}

fn address(target: &str) -> Option<Ipv4Addr> {
    target.trim_start_matches("dns://").trim_end_matches(":53").parse().ok()
}

fn is_our_upstream(target: &str) -> bool {
    target == "/etc/resolv.conf"
        || target.contains("UPSTREAM__SERVERS")
        || upstream::RESOLVERS.iter().any(|(ours, _)| address(target) == Some(*ours))
}

impl<'a> Surveyed<'a> {
    fn of(server: Server<'a>, objects: &[Value]) -> Self {
        let (config, key) =
            server.corefile_in(objects).map_or((&Value::Null, String::new()), |it| (&objects[it.0], it.1));
        let corefile = Loaded::alone(config["data"][key].as_str().unwrap_or_default());
        Self { server, corefile, is_immutable: config["immutable"] == true }
    }

    fn is_on_every_node(&self) -> bool {
        self.server.workload["kind"] == "DaemonSet"
            && self.server.pod()["hostNetwork"] == true
            && self.server.program != Program::Other
    }

    /// Those that see a query for an external name.
    fn root_plugins(&self) -> impl Iterator<Item = &Setting> {
        let roots = self.corefile.servers.iter().filter(|block| block.zones.iter().any(|zone| zone.name == "."));
        roots.flat_map(|block| &block.plugins)
    }

    fn forwards_to(&self) -> impl Iterator<Item = &str> {
        let forwards = self.root_plugins().filter(|it| it.name == "forward" && it.argument(0) == ".");
        forwards.flat_map(|forward| &forward.arguments[1..]).map(String::as_str)
    }

    fn tier(&self, nodes: u64) -> Tier {
        let workload = self.server.workload;
        let is_daemon_set = workload["kind"] == "DaemonSet";
        let lameducks = self.corefile.uses("health").filter_map(|it| duration(it.option("lameduck")?.argument(0)));
        let wait = lameducks.fold(0.0, f64::max) + self.server.pre_stop_sleep().unwrap_or(0.0);
        let gives_up = |key: &str| {
            let probe = self.server.container().get(key)?;
            let number = |key: &str, usual| probe[key].as_u64().unwrap_or(usual);
            Some(number("periodSeconds", 10).saturating_mul(number("failureThreshold", 3)))
        };
        let toleration = self.server.toleration_of_dead_node().map(|(_, it)| it["tolerationSeconds"].as_u64());
        Tier {
            namespace: workload["metadata"]["namespace"].as_str().unwrap_or("kube-system").to_owned(),
            pods: if is_daemon_set { nodes } else { workload["spec"]["replicas"].as_u64().unwrap_or(1) },
            is_daemon_set,
            lameduck: wait.min(self.server.termination_grace()).ceil() as u64,
            probes_give_up: ["readinessProbe", "livenessProbe"].into_iter().filter_map(gives_up).collect(),
            toleration: toleration.unwrap_or(Some(TOLERATION)).filter(|_| !is_daemon_set),
            reloads: !self.is_immutable
                && ["reload", "kubernetes"].iter().all(|it| self.corefile.uses(it).next().is_some()),
        }
    }
}
