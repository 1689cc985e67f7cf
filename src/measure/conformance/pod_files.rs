//! What kubelet gives to pods: resolv.conf, the search list at work, and the hosts file.

use std::net::IpAddr;

use anyhow::Result;
use futures::future::try_join_all;

use super::dns_config::{HOST_ALIAS, configured};
use super::examiners::Examiners;
use super::fixture::Fixture;
use super::pod::{Part, Pod, Site};
use super::tally::{Seen, Tally};
use crate::agent::examine::Request;
use crate::model::{Clause, ResolvConf};

pub fn check(pods: &Examiners, site: &Site<'_>, zone: &str, tally: &mut Tally) {
    let of = |part| pods.of(part).next().map(|pod| pod.resolv_conf.clone()).unwrap_or_default();
    let (cluster_first, node) = (of(Part::Examiner), of(Part::Default));
    let cluster_domains = [format!("{}.svc.{zone}", site.namespace), format!("svc.{zone}"), zone.to_owned()];
    let clause = |part| match part {
        Part::Examiner => Clause::ClusterFirst,
        Part::Default => Clause::PolicyDefault,
        Part::HostNetwork => Clause::HostNetwork,
        Part::WithHostNet => Clause::WithHostNet,
        Part::None => Clause::PolicyNone,
        Part::Configured => Clause::DnsConfig,
    };
    for (part, reason) in &pods.refused {
        tally.skip(clause(*part), format!("the cluster admits no pod on the host's network: {reason}"));
    }

    for (index, pod) in pods.pods.iter().enumerate() {
        let own = &pod.resolv_conf;
        let expected = match pod.part {
            // Its servers are judged by their answers. Only the first node's own search list is known.
            Part::Examiner => {
                let inherited = if index == 0 { &node.search[..] } else { own.search.get(3..).unwrap_or_default() };
                let inherited = inherited.iter().filter(|domain| !cluster_domains.contains(domain));
                let search = cluster_domains.iter().chain(inherited).cloned().collect();
                ResolvConf { servers: own.servers.clone(), search, ..ResolvConf::parse("options ndots:5") }
            }
            // The node's file cannot be read, but nothing of the cluster's namespaces belongs in it.
            Part::Default => {
                let search = own.search.iter().filter(|domain| **domain != cluster_domains[0]).cloned().collect();
                ResolvConf { search, ..own.clone() }
            }
            Part::HostNetwork => node.clone(),
            Part::WithHostNet => cluster_first.clone(),
            Part::None => configured(ResolvConf::default()),
            Part::Configured => configured(cluster_first.clone()),
        };
        let expected = if own.servers.is_empty() { "a name server".to_owned() } else { expected.to_string() };
        tally.compare(clause(pod.part), &pod.node, "/etc/resolv.conf", expected, own.to_string());
        if pod.part == Part::Examiner {
            hosts_file(pod, &format!("{}.{}.{}", pod.name, site.service("pods"), cluster_domains[0]), tally);
        }
    }
}

fn hosts_file(pod: &Pod, full_name: &str, tally: &mut Tally) {
    let own =
        pod.addresses.iter().flat_map(|address| [(address.to_string(), full_name), (address.to_string(), &pod.name)]);
    let others = [("127.0.0.1", "localhost"), HOST_ALIAS].map(|(address, name)| (address.to_owned(), name));
    for (address, name) in own.chain(others) {
        let lines = pod.hosts.lines().map(|line| line.split('#').next().unwrap_or_default().split_whitespace());
        let found: Vec<&str> =
            lines.filter_map(|mut words| words.next().filter(|_| words.any(|word| word == name))).collect();
        let got = if found.is_empty() { "no entry".to_owned() } else { found.join(", ") };
        let is_right = found.contains(&address.as_str());
        tally.note(
            Clause::HostsFile,
            &pod.node,
            is_right,
            Seen { question: format!("{name} in /etc/hosts"), expected: address, got },
        );
    }
}

/// By the C library, as an application would ask.
pub async fn short_names(pods: &mut Examiners, fixture: &Fixture<'_>, tally: &mut Tally) -> Result<()> {
    let (short, namespace, address) = (fixture.site.service("short"), fixture.site.namespace, fixture.single_ips[2]);
    let names = [short.clone(), format!("{short}.{namespace}"), format!("{short}.{namespace}.svc")];
    let request = Request::LookUp(names.to_vec());
    let look_up = async |pod: &mut Pod| {
        let found: Vec<Result<Vec<IpAddr>, String>> = pod.call(&request).await?;
        anyhow::Ok((pod.node.clone(), found))
    };
    for (node, found) in try_join_all(pods.askers().map(look_up)).await? {
        for (name, found) in names.iter().zip(found) {
            let got = found.map_or_else(|error| error, |found| crate::model::text::list(found, "and"));
            tally.compare(Clause::ShortNames, &node, &format!("getaddrinfo {name}"), address.to_string(), got);
        }
    }
    Ok(())
}
