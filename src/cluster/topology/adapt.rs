//! Fits a topology and its cluster to each other, before that cluster exists. Pure.
//!
//! The cluster gives way where it can, since the topology is what is being tested.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Net};
use regex::Regex;
use serde_json::Value;

use super::dump;
use crate::cluster::SYSTEM_NAMESPACE;
use crate::cluster::kind::DOMAIN;
use crate::dns::corefile::{self, Loaded};
use crate::dns::manifest::dns::{self, Program, Server};
use crate::dns::manifest::{self, rbac, text_at};
use crate::model::{Diagnostic, text};
use crate::scenario::{Address, ClusterSpec, Contents, Installer, IpFamily};

/// Errors are a message and its remedy.
pub fn adapt(dns: &mut Contents, cluster: &mut ClusterSpec) -> Result<(), Diagnostic> {
    for bundle in dns.bundles.iter_mut().filter(|bundle| !matches!(bundle.installer, Installer::Helm(_))) {
        dns.notes.extend(dump::tidy(&mut bundle.objects));
    }
    let survey = Survey::of(dns);
    dns.has_node_cache = survey.has_cache;
    keep_what_is_lacking(dns, &survey)?;
    move_to_our_domain(dns)?;
    let address = place_service(dns, cluster)?;
    let IpAddr::V4(address) = address else {
        return match survey.bound.first() {
            Some(bound) => Err(Diagnostic::new(format!("the topology listens at {bound}, and pods have no IPv4"))
                .help("use another `ipFamily`")),
            None => Ok(()),
        };
    };
    validate_cluster_dns(dns, cluster, &survey)?;
    // A cache that also takes the Service's address needs no other.
    let local = survey.bound.iter().find(|bound| bound.is_link_local()).filter(|_| !survey.bound.contains(&address));
    let handed_out = local.copied().or((nth(cluster.services().into(), 10) != address).then_some(address));
    cluster.cluster_dns = cluster.cluster_dns.or(handed_out.map(Address));
    Ok(())
}

/// A node has a link-local address itself. Any other must be a Service's, or one that a server listens at.
fn validate_cluster_dns(dns: &Contents, cluster: &ClusterSpec, survey: &Survey) -> Result<(), Diagnostic> {
    let (Some(Address(address)), range) = (cluster.cluster_dns, cluster.services()) else { return Ok(()) };
    let mut external = dns.objects().flat_map(|object| manifest::list_at(object, "spec/externalIPs"));
    let is_served = survey.bound.contains(&address) || external.any(|own| *own == address.to_string());
    if address.is_link_local() || range.contains(&address) || is_served {
        return Ok(());
    }
    Err(Diagnostic::new(format!("`clusterDns` is {address}, where nothing can answer: Services are in {range}"))
        .help("choose an address in that range, or a link-local one that a node-local cache listens at"))
}

/// What the topology's own servers are.
struct Survey {
    has_cache: bool,
    /// One that does not merely cache another.
    has_server: bool,
    /// The addresses at which servers on the nodes' own network listen.
    bound: Vec<Ipv4Addr>,
}

impl Survey {
    fn of(dns: &Contents) -> Self {
        let objects: Vec<Value> = dns.objects().cloned().collect();
        let mut survey = Survey { has_cache: false, has_server: false, bound: Vec::new() };
        for server in dns::servers(&objects) {
            let corefile = server
                .corefile_in(&objects)
                .and_then(|(at, key)| objects[at]["data"][key].as_str())
                .map(Loaded::alone)
                .filter(Loaded::is_whole);
            let binds = corefile.iter().flat_map(|corefile| corefile.uses("bind")).flat_map(|bind| &bind.arguments);
            let bound: Vec<Ipv4Addr> =
                binds.filter_map(|word| word.parse().ok()).filter(|_| server.pod()["hostNetwork"] == true).collect();
            let only_forwards = corefile.is_some_and(|corefile| corefile.uses("kubernetes").next().is_none());
            let is_cache = server.program == Program::NodeCache || only_forwards && !bound.is_empty();
            survey.has_cache |= is_cache;
            survey.has_server |= !is_cache;
            survey.bound.extend(bound);
        }
        survey
    }
}

/// People hand in the part that they changed. The rest is then kubeadm's.
fn keep_what_is_lacking(dns: &mut Contents, survey: &Survey) -> Result<(), Diagnostic> {
    if survey.has_server && dns.corefile.is_some() {
        return Err(Diagnostic::new(
            "a bare Corefile goes into kubeadm's Deployment, and the topology has a server of its own",
        )
        .help("put the Corefile into that server's ConfigMap"));
    }
    if survey.has_server {
        return if dns.keeps_kubeadm { Ok(()) } else { borrow(dns, survey) };
    }
    if !dns.keeps_kubeadm && !survey.has_cache && dns.corefile.is_none() {
        let config_maps = dns.objects().filter(|object| object["kind"] == "ConfigMap");
        dns.corefile = config_maps.filter_map(|object| object["data"]["Corefile"].as_str()).last().map(str::to_owned);
    }
    if let Some(corefile) = &dns.corefile {
        corefile::validate(corefile)
            .map_err(|error| Diagnostic::new(format!("the Corefile, {error}")).help("mend it"))?;
        let loaded = Loaded::alone(corefile);
        let lacks = |plugin: &&str| loaded.uses(plugin).next().is_none() && !loaded.is_open();
        if let Some(plugin) = ["ready", "health"].into_iter().find(lacks) {
            return Err(Diagnostic::new(format!(
                "kubeadm's Deployment probes the `{plugin}` plugin, and the Corefile has none"
            ))
            .help("add it, or name manifests with a Deployment of your own"));
        }
    }
    if !dns.keeps_kubeadm && (survey.has_cache || dns.corefile.is_some()) {
        dns.keeps_kubeadm = true;
        let is_builtin =
            dns.corefile.is_none() && dns.bundles.iter().all(|it| matches!(it.installer, Installer::Builtin));
        dns.notes
            .extend((!is_builtin).then(|| "The CoreDNS Deployment, its Service and its rights are kubeadm's.".into()));
    }
    if dns.chosen.is_some() && !dns.keeps_kubeadm {
        return Err(Diagnostic::new("the topology has neither a workload that serves DNS nor a Corefile")
            .help("name the files that have"));
    }
    Ok(())
}

fn borrow(dns: &mut Contents, survey: &Survey) -> Result<(), Diagnostic> {
    let has = |kind: &str| dns.objects().any(|object| object["kind"] == kind && manifest::name(object) == "coredns");
    let servers = dns::servers(dns.objects());
    let beside_kubeadms =
        |server: &&Server<'_>| ["", SYSTEM_NAMESPACE].contains(&text_at(server.workload, "metadata/namespace"));
    let needs_service = dns::main_service(dns.objects()).is_none() && survey.bound.is_empty();
    let mut borrowed = std::collections::BTreeSet::new();
    for server in servers.iter().filter(beside_kubeadms) {
        let uses_account = server.account() == "coredns";
        let lacks_rights = uses_account && !dns.objects().any(|object| rbac::binds(object, server));
        let wants = [
            ("serviceaccount", uses_account && !has("ServiceAccount")),
            ("clusterrole", lacks_rights),
            ("clusterrolebinding", lacks_rights),
            ("configmap", server.mounts().iter().any(|mount| mount.source["name"] == "coredns") && !has("ConfigMap")),
            ("service", needs_service && dns::pod_labels(server.workload)["k8s-app"] == "kube-dns"),
        ];
        borrowed.extend(wants.into_iter().filter(|(_, wanted)| *wanted).map(|(kind, _)| kind));
    }
    if dns.chosen.is_some() && needs_service && !borrowed.contains("service") {
        return Err(Diagnostic::new("the topology has no Service on UDP port 53, so pods cannot reach its server")
            .help("add the Service"));
    }
    if !borrowed.is_empty() {
        dns.notes.push(format!("The topology lacks these, so they are kubeadm's: {}.", text::list(&borrowed, "and")));
    }
    dns.borrowed = borrowed;
    Ok(())
}

/// Replaces a name or an address wherever it stands whole in the settings of a server. It is an error in a chart,
/// whose objects helm makes itself.
fn replace(dns: &mut Contents, old: &str, new: &str) -> Result<(), Diagnostic> {
    fn within(value: &mut Value, change: &impl Fn(&str) -> String) {
        match value {
            Value::String(text) => *text = change(text),
            Value::Array(items) => items.iter_mut().for_each(|item| within(item, change)),
            Value::Object(map) => map.values_mut().for_each(|child| within(child, change)),
            _ => {}
        }
    }
    let whole = Regex::new(&format!(r"\b{}\b", regex::escape(old))).map_err(Diagnostic::new)?;
    let change = |text: &str| whole.replace_all(text, new).into_owned();
    dns.corefile = dns.corefile.as_deref().map(change);
    for bundle in &mut dns.bundles {
        let before = bundle.objects.clone();
        for object in &mut bundle.objects {
            let path = if object["kind"] == "ConfigMap" { "/data" } else { "/spec/template/spec/containers/0/args" };
            object.pointer_mut(path).into_iter().for_each(|settings| within(settings, &change));
        }
        if matches!(bundle.installer, Installer::Helm(_)) && bundle.objects != before {
            return Err(Diagnostic::new(format!("the chart uses {old}, and this cluster {new}"))
                .help("set that in the chart's values"));
        }
    }
    Ok(())
}

fn move_to_our_domain(dns: &mut Contents) -> Result<(), Diagnostic> {
    let config_maps = dns.objects().filter(|object| object["kind"] == "ConfigMap");
    let texts = config_maps
        .filter_map(|object| object["data"].as_object())
        .flat_map(|data| data.values())
        .filter_map(Value::as_str);
    let corefiles: Vec<_> = texts.chain(dns.corefile.as_deref()).map(Loaded::alone).collect();
    let zones: Vec<String> = (corefiles.iter().flat_map(|corefile| corefile.uses("kubernetes")))
        .flat_map(|plugin| &plugin.arguments)
        .map(|zone| zone.trim_end_matches('.').to_owned())
        .filter(|zone| !zone.ends_with(".arpa") && !zone.contains(['/', '{']))
        .collect();
    let Some(theirs) = zones.first().filter(|_| zones.iter().all(|zone| zone != DOMAIN && !zone.is_empty())) else {
        return Ok(());
    };
    dns.notes.push(format!("The cluster's domain is {DOMAIN} in place of {theirs}."));
    replace(dns, theirs, DOMAIN)
}

/// The first address of a range of Services is the API server's, and kubeadm hands out the tenth for DNS.
fn nth(range: IpNet, number: u8) -> IpAddr {
    match range.network() {
        IpAddr::V4(start) => Ipv4Addr::from_bits(start.to_bits().saturating_add(number.into())).into(),
        IpAddr::V6(start) => Ipv6Addr::from_bits(start.to_bits().saturating_add(number.into())).into(),
    }
}

/// Gives the DNS Service an address that the cluster has, and returns it. Its own is kept by moving the cluster's
/// range there, so that whatever else names that address stays right.
fn place_service(dns: &mut Contents, cluster: &mut ClusterSpec) -> Result<IpAddr, Diagnostic> {
    let is_usable = |range: IpNet, address: IpAddr| range.contains(&address) && address > nth(range, 1);
    let main = dns::main_service(dns.objects()).filter(|_| !dns.keeps_kubeadm).cloned();
    let written = main.as_ref().map_or("", |service| text_at(service, "spec/clusterIP"));
    let theirs: Option<Ipv4Addr> = written.parse().ok();
    let demanded = cluster.cluster_dns.map(|address| address.0).filter(|address| !address.is_link_local());
    if let Some(wanted) = demanded.or(theirs).filter(|_| main.is_some() && cluster.service_range.is_none()) {
        let around = Ipv4Net::new_assert(wanted, 16).trunc();
        cluster.service_range =
            (ClusterSpec::may_hold_services(around) && is_usable(around.into(), wanted.into())).then_some(around);
    }
    let range: IpNet = match cluster.ip_family {
        Some(IpFamily::Ipv6) => ClusterSpec::SERVICES_6.parse().expect("the range is valid"),
        _ => cluster.services().into(),
    };
    let mut wishes = theirs.into_iter().chain(demanded).map(IpAddr::V4).filter(|_| main.is_some());
    let address = wishes.find(|address| is_usable(range, *address)).unwrap_or(nth(range, 10));

    for bundle in &mut dns.bundles {
        let is_chart = matches!(bundle.installer, Installer::Helm(_));
        for service in
            bundle.objects.iter_mut().filter(|object| object["kind"] == "Service" && object["spec"].is_object())
        {
            let (is_main, own) = (main.as_ref() == Some(service), text_at(service, "spec/clusterIP"));
            let fits = own.parse().is_ok_and(|own| is_usable(range, own)) || own == "None" || own.is_empty();
            if is_chart && !fits {
                return Err(Diagnostic::new(format!("the chart gives a Service the address {own}"))
                    .help(format!("in its values, set one in {range}, or none")));
            } else if is_main {
                service["spec"]["clusterIP"] = address.to_string().into();
            } else if !fits {
                service["spec"].as_object_mut().map(|spec| spec.remove("clusterIP"));
            }
        }
    }
    if !written.is_empty() && written != address.to_string() {
        dns.notes.push(format!("The DNS Service has the address {address} in place of {written}."));
    }
    // A cache in front of kubeadm's Service was written for that Service's usual address.
    let usual = dns.keeps_kubeadm.then(|| nth(ClusterSpec::default().services().into(), 10));
    if let Some(old) = theirs.map(IpAddr::V4).or(usual).filter(|old| *old != address) {
        replace(dns, &old.to_string(), &address.to_string())?;
    }
    Ok(address)
}
