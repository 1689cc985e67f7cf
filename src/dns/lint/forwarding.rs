//! The rules on where queries are sent on to.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use super::chain::{block_for, cluster_domain, is_literal, zones_of};
use super::input::{Input, Workload};
use super::report::{Report, Rule};
use super::texts::Corefile;
use crate::dns::corefile::{Loaded, Setting, is_within, origins};
use crate::dns::manifest::dns::POD;
use crate::dns::manifest::{self, text_at};
use crate::model::Diagnostic;

const RESOLV_CONF: &str = "/etc/resolv.conf";
/// What node-cache replaces with the node's own resolvers.
const UPSTREAM_SERVERS: &str = "__PILLAR__UPSTREAM__SERVERS__";

fn targets(forward: &Setting) -> impl Iterator<Item = &str> {
    forward.arguments.iter().skip(1).map(|target| target.trim_start_matches("dns://"))
}

pub fn to_itself(input: &Input<'_>, corefile: &Corefile<'_>, report: &mut Report) {
    let services = corefile.reader.map(|reader| input.services(reader)).unwrap_or_default();
    let mut own_addresses: Vec<IpAddr> =
        services.iter().filter_map(|it| text_at(&it.value, "spec/clusterIP").parse().ok()).collect();
    own_addresses.extend(services.iter().flat_map(|it| manifest::addresses(&it.value, "spec/clusterIPs")));
    // The Service leads to port 53, if that is among them.
    let mut served: Vec<u16> =
        corefile.loaded.servers.iter().flat_map(|it| &it.zones).filter_map(|it| it.port).collect();
    if served.contains(&53) {
        served = vec![53];
    }
    let is_on_host = corefile.reader.is_some_and(|reader| reader.server.pod()["hostNetwork"] == true);
    // The block of a fragment is not known.
    for server in corefile.loaded.servers.iter().filter(|_| !corefile.is_import) {
        let binds: Vec<IpAddr> = server.binds().filter_map(|address| address.parse().ok()).collect();
        let is_everywhere =
            server.binds().next().is_none() && !server.is_open || binds.iter().any(IpAddr::is_unspecified);
        // A rewritten name may be meant to come round again, to another block.
        let may_leave =
            |forward: &&Setting| server.uses("rewrite").next().is_some() && zones_of(forward, server) != ["."];
        for forward in server.uses("forward").filter(|forward| !may_leave(forward)) {
            let gets_it = |port| {
                let mut zones = zones_of(forward, server).into_iter();
                zones.any(|zone| {
                    block_for(&corefile.loaded, &zone, port).is_some_and(|block| std::ptr::eq(block, server))
                })
            };
            let comes_back = |target: &&str| {
                let Ok(target) = target.parse().or_else(|_| target.parse().map(|ip| SocketAddr::new(ip, 53))) else {
                    return false;
                };
                // A node's own resolver may have another address of the loopback to itself.
                let is_local =
                    is_everywhere && target.ip().is_loopback() && (!is_on_host || target.ip() == Ipv4Addr::LOCALHOST);
                let is_service = own_addresses.contains(&target.ip()) && target.port() == 53;
                is_service && served.iter().copied().any(gets_it)
                    || (is_local || binds.contains(&target.ip())) && gets_it(target.port())
            };
            if let Some(target) = targets(forward).find(comes_back) {
                let problem = Diagnostic::new(format!(
                    "{target} is this very server, so each query that it forwards goes round in a loop"
                ));
                report.error(
                    Rule::ForwardsToItself,
                    corefile.place(forward.at),
                    problem.help("forward to a resolver outside the cluster"),
                );
            }
        }
    }
    let is_the_clusters = services.iter().any(|service| {
        let labels = &service.value["metadata"]["labels"];
        manifest::name(&service.value) == "kube-dns"
            || labels["k8s-app"] == "kube-dns"
            || labels["kubernetes.io/cluster-service"] == "true"
    });
    let asks_the_pods = corefile.loaded.uses("forward").flat_map(targets).any(|target| target == RESOLV_CONF);
    let is_given_itself = |workload: &Workload<'_>| {
        let named = manifest::addresses(workload.server.pod(), "dnsConfig/nameservers");
        is_the_clusters && is_given_cluster_dns(workload) || named.iter().any(|it| own_addresses.contains(it))
    };
    if let Some(reader) = corefile.reader.filter(|it| asks_the_pods && is_given_itself(it)) {
        let problem = Diagnostic::new(format!(
            "{} forwards to its {RESOLV_CONF}, which by its dnsPolicy or dnsConfig names the cluster's DNS: itself",
            reader.title()
        ));
        report.error(
            Rule::ForwardsToItself,
            reader.place(&format!("{POD}/dnsPolicy")),
            problem.help("write `dnsPolicy: Default`"),
        );
    }
}

fn is_given_cluster_dns(workload: &Workload<'_>) -> bool {
    let mounts = manifest::list_at(workload.server.container(), "volumeMounts");
    mounts.iter().all(|mount| mount["mountPath"] != RESOLV_CONF)
        && match text_at(workload.server.pod(), "dnsPolicy") {
            "" | "ClusterFirst" => workload.server.pod()["hostNetwork"] != true,
            policy => policy == "ClusterFirstWithHostNet",
        }
}

/// The names that a server answers otherwise than an upstream resolver would, each with the plugin that does.
fn own_names(loaded: &Loaded) -> Vec<(String, &str)> {
    let mut names = Vec::new();
    for server in &loaded.servers {
        for plugin in &server.plugins {
            let arguments: Vec<&str> = plugin
                .arguments
                .iter()
                .map(String::as_str)
                .skip_while(|it| ["stop", "continue"].contains(it))
                .collect();
            let own = match (plugin.name.as_str(), &arguments[..]) {
                ("hosts", _) => {
                    let entries = plugin
                        .options
                        .iter()
                        .filter(|line| line.name.parse::<IpAddr>().is_ok() && !line.arguments.is_empty());
                    entries.flat_map(|entry| origins(&entry.arguments, server)).collect()
                }
                ("rewrite", ["name", name, _] | ["name", "exact" | "suffix", name, ..]) => {
                    origins(&[name.trim_start_matches('.').to_owned()], server)
                }
                ("forward", [_, RESOLV_CONF]) => Vec::new(),
                ("kubernetes", _) => cluster_domain(plugin, server).into_iter().collect(),
                ("forward" | "template" | "file" | "k8s_external", _) => zones_of(plugin, server),
                _ => Vec::new(),
            };
            names.extend(own.into_iter().filter(|name| name != ".").map(|name| (name, plugin.name.as_str())));
        }
    }
    names
}

/// `read` has the Corefile of each workload, by its position.
pub fn past_the_central_server(
    input: &Input<'_>,
    cache: &Corefile<'_>,
    read: &HashMap<usize, &Corefile<'_>>,
    report: &mut Report,
) {
    let Some(reader) =
        cache.reader.filter(|_| cache.is_node_local() && cache.loaded.uses("kubernetes").next().is_none())
    else {
        return;
    };
    let is_central = |corefile: &&&Corefile<'_>| !corefile.is_node_local();
    let others = input.positions_near(reader, ("server", ""), |other| other["kind"] != "DaemonSet");
    for central in others.iter().filter_map(|position| read.get(position)).filter(is_central) {
        let to_all = central.loaded.uses("forward").filter(|forward| forward.argument(0) == ".");
        let upstreams: Vec<&str> = to_all.flat_map(targets).chain([RESOLV_CONF, UPSTREAM_SERVERS]).collect();
        let bypasses = |(name, plugin): (String, &str)| {
            let block = block_for(&cache.loaded, &name, 53)
                .filter(|it| !it.is_open && (plugin == "forward" || it.uses(plugin).next().is_none()))?;
            let forward =
                block.uses("forward").find(|it| zones_of(it, block).iter().any(|zone| is_within(&name, zone)))?;
            let is_upstream = targets(forward).all(|target| upstreams.contains(&target));
            is_upstream.then(|| (format!("{name} upstream, past the `{plugin}` of {}", central.title()), forward.at))
        };
        let is_open = cache.loaded.servers.iter().flat_map(|it| &it.zones).any(|zone| !is_literal(&zone.name));
        let mut names =
            own_names(&central.loaded).into_iter().filter(|(_, plugin)| !is_open || *plugin != "kubernetes");
        if let Some((how, at)) = names.find_map(bypasses) {
            let problem = Diagnostic::new(format!("the node's cache sends {how}: no pod gets that answer")).help(
                "give the cache a server block for that zone, which forwards to the cluster's DNS with `force_tcp`",
            );
            report.warn(Rule::CacheBypass, cache.place(at), problem);
        }
    }
}
