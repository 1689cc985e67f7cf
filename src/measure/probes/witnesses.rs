//! Chooses the witnesses of a run: for each probe, a question of its kind at each hop of its way.

use std::net::{IpAddr, SocketAddr};

use anyhow::Result;
use hickory_proto::rr::RecordType;

use super::namespace::{ProbeNamespace, WITNESS};
use crate::cluster::{Cluster, cluster_ips};
use crate::history::{Question, Stream, Witness};
use crate::model::{Answer, Client, Expected, Hop, QueryType, ResolvConf, Span, StreamSpec};
use crate::scenario::{Plan, Probe};

const INTERVAL: Span = Span::millis(250);
/// Of all witnesses of a cluster, in queries a second.
const MOST_QUERIES: usize = 200;
/// The witnesses of further search domains would cost more than they tell.
const MOST_SEARCH_DOMAINS: usize = 3;

/// The hops that queries can pass in a cluster.
pub struct Way {
    service: Option<SocketAddr>,
    /// Whether pods ask a server on their node, and not the Service.
    has_cache: bool,
    /// Those that the nodes name. Only dnsdrill's own are known, and nobody else's is sent made-up names.
    upstreams: Vec<SocketAddr>,
    /// The pods' search domains outside of the cluster's.
    search: Vec<String>,
    /// A Service that only witnesses ask for, and its address.
    own: (String, QueryType, Expected),
}

impl Way {
    pub async fn find(plan: &Plan, cluster: &Cluster, namespace: &ProbeNamespace) -> Result<Self> {
        let services = namespace.dns().await?.service().map(cluster_ips).unwrap_or_default();
        let own_server = cluster.upstream.as_ref().and(plan.cluster.cluster_dns).map(|it| IpAddr::from(it.0));
        let name_server = namespace.name_servers.first().copied().or(own_server);
        let (mut upstreams, mut search) = (Vec::new(), namespace.search.clone());
        if let Some((upstream, node)) = cluster.upstream.as_ref().zip(cluster.powered_nodes().next()) {
            let file = node.shell()?.read_file(upstream.resolv_conf()).await?.unwrap_or_default();
            let file = ResolvConf::parse(&String::from_utf8_lossy(&file));
            upstreams.extend(file.name_servers().into_iter().filter(|address| !address.is_loopback()));
            search = file.search;
        }
        search.retain(|domain| !format!(".{domain}").ends_with(&format!(".{}", namespace.domain)));
        search.truncate(MOST_SEARCH_DOMAINS);
        let (name, (_, query_type)) = (namespace.full_name(WITNESS), namespace.service_question());
        let expected = namespace.truths.borrow().get(&name).cloned().unwrap_or(Expected::Any);
        Ok(Self {
            service: services.first().map(|address| SocketAddr::new(*address, 53)),
            has_cache: name_server.is_some_and(|address| !services.contains(&address)),
            upstreams: upstreams.into_iter().map(|address| SocketAddr::new(address, 53)).collect(),
            search,
            own: (name, query_type, expected),
        })
    }

    /// Probes that ask from the same nodes as the same kind of pod share theirs. `streams` are on no node yet.
    pub fn witnesses(&self, probes: &[Probe], streams: &[Stream], nodes: usize, replicas: usize) -> Vec<Witness> {
        let mut all: Vec<(&Probe, Witness)> = Vec::new();
        for probe in probes {
            let Some(stream) = streams.iter().find(|stream| stream.probe == probe.name) else { continue };
            for (hop, question, spec) in self.wanted_by(stream) {
                let is_shared = |(host, known): &&mut (&Probe, Witness)| {
                    (known.hop, &known.question, &known.spec) == (hop, &question, &spec)
                        && (&host.nodes, host.asker()) == (&probe.nodes, probe.asker())
                };
                match all.iter_mut().find(is_shared) {
                    Some((_, known)) => known.probes.push(probe.name.clone()),
                    None => all.push((probe, Witness { probes: vec![probe.name.clone()], hop, question, spec })),
                }
            }
        }
        let senders = nodes * all.iter().map(|(_, it)| if it.spec.each_replica { replicas } else { 1 }).sum::<usize>();
        let interval = INTERVAL.max(Span::millis((1000 * senders / MOST_QUERIES) as u64));
        let complete = |(number, (host, witness)): (usize, (&Probe, Witness))| {
            let key = format!("{}_witness{number}", host.name);
            Witness { spec: StreamSpec { key, interval, witness: true, ..witness.spec }, ..witness }
        };
        all.into_iter().enumerate().map(complete).collect()
    }

    fn wanted_by(&self, stream: &Stream) -> Vec<(Hop, Question, StreamSpec)> {
        let probe = &stream.spec;
        let is_link_local = |server: SocketAddr| matches!(server.ip(), IpAddr::V4(address) if address.is_link_local());
        let has_cache = match probe.server {
            // Its own streams tell the replicas apart.
            None if probe.each_replica => return Vec::new(),
            None => self.has_cache,
            Some(server) if Some(server) == self.service => false,
            Some(server) if is_link_local(server) => true,
            Some(_) => return Vec::new(),
        };
        let client = if probe.client == Client::Tcp { Client::Tcp } else { Client::Udp };
        let asking = |name: &str, query_type| StreamSpec { client, ..StreamSpec::new("", name, query_type) };
        let mut wanted = Vec::new();
        let mut along_the_way = |question: Question, spec: StreamSpec| {
            let cache = has_cache.then(|| (Hop::NodeCache, StreamSpec { server: probe.server, ..spec.clone() }));
            let service = self.service.map(|_| (Hop::Service, StreamSpec { server: self.service, ..spec.clone() }));
            let replicas = self.service.map(|_| (Hop::Replica, StreamSpec { each_replica: true, ..spec }));
            wanted
                .extend([cache, service, replicas].into_iter().flatten().map(|(hop, it)| (hop, question.clone(), it)));
        };

        let (name, query_type, expected) = &self.own;
        let expected = if probe.unique { Expected::Exactly(Answer::NxDomain) } else { expected.clone() };
        along_the_way(Question::Cluster(expected), StreamSpec { unique: probe.unique, ..asking(name, *query_type) });
        let own_question = asking(&probe.name, probe.query_type);
        if !probe.asks_for_cluster_name() && !stream.several_names && !self.upstreams.is_empty() {
            along_the_way(Question::Foreign, StreamSpec { unique: true, ..own_question.clone() });
            wanted.extend(self.at_upstreams(Question::Foreign, &own_question, &[Client::Udp, Client::Tcp]));
            if probe.client.is_resolver() && probe.query_type.0 == RecordType::A {
                let other = StreamSpec { query_type: QueryType(RecordType::AAAA), ..own_question.clone() };
                wanted.extend(self.at_upstreams(Question::OtherFamily, &other, &[Client::Udp]));
            }
            if probe.client.is_system_resolver() {
                wanted.extend(self.at_upstreams(
                    Question::Small,
                    &StreamSpec { small: true, ..own_question },
                    &[Client::Udp],
                ));
            }
        }
        let is_searched = probe.client.is_resolver() && probe.server.is_none() && !probe.name.ends_with('.');
        for domain in self.search.iter().filter(|_| is_searched) {
            let spec = asking(&format!("dnsdrill-witness.{domain}"), probe.query_type);
            wanted.extend(self.at_upstreams(Question::Search(domain.clone()), &spec, &[Client::Udp]));
            wanted.push((Hop::Client, Question::Search(domain.clone()), spec));
        }
        wanted
    }

    fn at_upstreams(
        &self,
        question: Question,
        spec: &StreamSpec,
        clients: &[Client],
    ) -> Vec<(Hop, Question, StreamSpec)> {
        let ways = self.upstreams.iter().flat_map(|server| clients.iter().map(move |client| (Some(*server), *client)));
        ways.map(|(server, client)| (Hop::Upstream, question.clone(), StreamSpec { server, client, ..spec.clone() }))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn witnesses(probes: Value, names: &[&str], nodes: usize) -> Vec<Witness> {
        let way = Way {
            service: Some(([10, 96, 0, 10], 53).into()),
            has_cache: true,
            upstreams: vec![([10, 213, 0, 253], 53).into()],
            search: vec!["corp.test".to_owned()],
            own: ("own.dnsdrill.svc.cluster.local".to_owned(), QueryType::default(), Expected::Any),
        };
        let probes: Vec<Probe> = from_value(probes).unwrap();
        let stream = |(probe, name): (&Probe, &&str)| {
            let spec = StreamSpec { client: probe.client(), ..StreamSpec::for_tests(name) };
            Stream::new(&probe.name, "", spec, Expected::Any.into())
        };
        way.witnesses(&probes, &Vec::from_iter(probes.iter().zip(names).map(stream)), nodes, 2)
    }

    #[test]
    fn only_the_upstream_is_asked_for_a_name_that_a_probe_asks_for() {
        let names = ["web.shop.svc.cluster.local", "api.example"];
        let all = witnesses(json!([{"name": "a"}, {"name": "b", "client": "glibc"}]), &names, 1);
        let (same, own): (Vec<_>, Vec<_>) =
            all.iter().partition(|it| names.contains(&&*it.spec.name) && !it.spec.unique);
        assert!(!same.is_empty() && same.iter().all(|it| it.hop == Hop::Upstream));
        for hop in [Hop::Client, Hop::NodeCache, Hop::Service, Hop::Replica] {
            assert!(own.iter().any(|it| it.hop == hop && it.probes.contains(&"b".to_owned())), "{hop:?}");
        }
    }

    #[test]
    fn a_pod_that_a_policy_may_treat_otherwise_has_witnesses_of_its_own() {
        let probes = json!([{"name": "a"}, {"name": "b"}, {"name": "c", "labels": {"app": "shop"}}]);
        let all = witnesses(probes, &["web.shop.svc.cluster.local"; 3], 1);
        let at_service: Vec<String> =
            all.iter().filter(|it| it.hop == Hop::Service).map(|it| it.probes.concat()).collect();
        assert_eq!(at_service, ["ab", "c"]);
    }

    #[test]
    fn in_a_large_cluster_they_ask_less_often() {
        // The cache, the Service and two replicas, from each of 100 nodes, at 200 queries a second.
        let all = witnesses(json!([{}]), &["web.shop.svc.cluster.local"], 100);
        assert!(all.iter().all(|it| it.spec.interval == Span::secs(2)));
    }
}
