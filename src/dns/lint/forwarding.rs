//! The rules on where queries are sent on to.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};

use super::chain::zones_of;
use super::input::{Input, Workload};
use super::report::{Report, Rule};
use super::texts::Corefile;
use crate::dns::corefile::{Loaded, Server, Setting, is_within, origins};
use crate::dns::manifest::dns::POD;
use crate::dns::manifest::{self, text_at};
use crate::model::Diagnostic;

const RESOLV_CONF: &str = "/etc/resolv.conf";
/// What node-cache replaces with the node's own resolvers.
const UPSTREAM_SERVERS: &str = "__PILLAR__UPSTREAM__SERVERS__";

fn targets(forward: &Setting) -> impl Iterator<Item = &str> {
    forward.arguments.iter().skip(1).map(|target| target.trim_start_matches("dns://"))
}

/// The block that gets a name, among those on a port.
fn block_for<'a>(loaded: &'a Loaded, name: &str, port: u16) -> Option<&'a Server> {
    let zones = loaded.servers.iter().flat_map(|server| server.zones.iter().map(move |zone| (server, zone)));
    let fitting = zones.filter(|(_, zone)| zone.port == Some(port) && is_within(name, &zone.name.to_lowercase()));
    fitting.max_by_key(|(_, zone)| zone.name.len()).map(|(server, _)| server)
}

pub fn to_itself(input: &Input<'_>, corefile: &Corefile<'_>, report: &mut Report) {
    let services = corefile.reader.map(|reader| input.services(reader)).unwrap_or_default();
    let own_addresses: Vec<IpAddr> =
        services.iter().filter_map(|it| text_at(&it.value, "spec/clusterIP").parse().ok()).collect();
    let is_on_host = corefile.reader.is_some_and(|reader| reader.server.pod()["hostNetwork"] == true);
    // A rewritten name may be meant to come round again, and the block of a fragment is not known.
    for server in corefile.loaded.servers.iter().filter(|it| !corefile.is_import && it.uses("rewrite").next().is_none())
    {
        let binds: Vec<IpAddr> = server.binds().filter_map(|address| address.parse().ok()).collect();
        for forward in server.uses("forward") {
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
                let is_local =
                    target.ip().is_loopback() && !is_on_host && server.binds().next().is_none() && !server.is_open;
                let is_service = own_addresses.contains(&target.ip()) && target.port() == 53;
                is_service && server.zones.iter().filter_map(|zone| zone.port).any(gets_it)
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
            || !labels["kubernetes.io/cluster-service"].is_null()
    });
    let asks_the_pods = corefile.loaded.uses("forward").flat_map(targets).any(|target| target == RESOLV_CONF);
    if let Some(reader) = corefile.reader.filter(|it| is_the_clusters && asks_the_pods && is_given_cluster_dns(it)) {
        let problem = Diagnostic::new(format!(
            "{} forwards to its {RESOLV_CONF}, which by its dnsPolicy names the cluster's DNS: itself",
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
        let bypasses = |(name, plugin): (String, &str)| {
            let block = block_for(&cache.loaded, &name, 53)
                .filter(|it| !it.is_open && (plugin == "forward" || it.uses(plugin).next().is_none()))?;
            let forward =
                block.uses("forward").find(|it| zones_of(it, block).iter().any(|zone| is_within(&name, zone)))?;
            let is_upstream = targets(forward).all(|target| [RESOLV_CONF, UPSTREAM_SERVERS].contains(&target));
            is_upstream.then(|| (format!("{name} upstream, past the `{plugin}` of {}", central.title()), forward.at))
        };
        if let Some((how, at)) = own_names(&central.loaded).into_iter().find_map(bypasses) {
            let problem = Diagnostic::new(format!("the node's cache sends {how}: no pod gets that answer")).help(
                "give the cache a server block for that zone, which forwards to the cluster's DNS with `force_tcp`",
            );
            report.warn(Rule::CacheBypass, cache.place(at), problem);
        }
    }
}
