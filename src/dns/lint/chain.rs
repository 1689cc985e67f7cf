//! The rules on what the plugins of one server block do with a query.

use super::report::{Report, Rule, Severity};
use super::texts::Corefile;
use crate::dns::corefile::{Loaded, Server, Setting, is_within, origins};
use crate::model::Diagnostic;

/// Those that answer, in the order in which they are asked. That of the text counts only among uses of one plugin.
const ORDER: [&str; 8] = ["template", "hosts", "k8s_external", "kubernetes", "file", "secondary", "etcd", "forward"];

pub fn lint(corefile: &Corefile<'_>, report: &mut Report) {
    unreached_cluster_domain(corefile, report);
    for server in &corefile.loaded.servers {
        swallowed_zones(corefile, server, report);
        for template in server.uses("template") {
            denied_type(corefile, template, report);
        }
        for rewrite in server.uses("rewrite") {
            one_way_rewrite(corefile, rewrite, report);
        }
        for stale in server.uses("cache").filter_map(|cache| cache.option("serve_stale")) {
            everlasting_denial(corefile, stale, report);
        }
    }
}

/// The zones for which a plugin is asked, as far as its block gets their queries.
pub fn zones_of(plugin: &Setting, server: &Server) -> Vec<String> {
    let arguments = match plugin.name.as_str() {
        "template" => plugin.arguments.get(2..),
        "hosts" | "file" => plugin.arguments.get(1..),
        "forward" => plugin.arguments.get(..1),
        _ => Some(&plugin.arguments[..]),
    };
    let (own, of_block) = (origins(arguments.unwrap_or_default(), server), origins(&[], server));
    let narrower =
        |a: &String, b: &String| [(a, b), (b, a)].into_iter().find(|(a, b)| is_within(a, b)).map(|(a, _)| a.clone());
    own.iter().flat_map(|own| of_block.iter().filter_map(|zone| narrower(own, zone))).collect()
}

/// The block that gets a name, among those on a port.
pub fn block_for<'a>(loaded: &'a Loaded, name: &str, port: u16) -> Option<&'a Server> {
    let zones = loaded.servers.iter().flat_map(|server| server.zones.iter().map(move |zone| (server, zone)));
    let fitting = zones.filter(|(_, zone)| zone.port == Some(port) && is_within(name, &zone.name.to_lowercase()));
    fitting.max_by_key(|(_, zone)| zone.name.len()).map(|(server, _)| server)
}

/// Of a zone: it has no variable and no placeholder.
pub fn is_literal(zone: &str) -> bool {
    !zone.contains(['_', '{', '$', '%', '@'])
}

pub fn cluster_domain(kubernetes: &Setting, server: &Server) -> Option<String> {
    origins(&kubernetes.arguments, server)
        .into_iter()
        .find(|zone| !zone.ends_with(".arpa."))
        .filter(|it| is_literal(it))
}

/// A block for another zone may have `kubernetes` for its rewrites or for `k8s_external`.
fn unreached_cluster_domain(corefile: &Corefile<'_>, report: &mut Report) {
    let loaded = &corefile.loaded;
    let has = |server: &Server, plugin| server.uses(plugin).next().is_some();
    let is_plain = |server: &Server| {
        !server.is_open
            && ["rewrite", "k8s_external", "view", "bind"].iter().all(|plugin| !has(server, plugin))
            && server.zones.iter().all(|zone| is_literal(&zone.name))
    };
    let holders: Vec<&Server> = loaded.servers.iter().filter(|server| has(server, "kubernetes")).collect();
    let ([server], false, true) = (&holders[..], corefile.is_import, loaded.servers.iter().all(is_plain)) else {
        return;
    };
    let (Some(plugin), Some(port)) = (server.uses("kubernetes").next(), server.zones.first().and_then(|it| it.port))
    else {
        return;
    };
    let Some(domain) = cluster_domain(plugin, server) else { return };
    let (at, cause) = match block_for(loaded, &format!("svc.{domain}"), port) {
        Some(block) if std::ptr::eq(block, *server) || domain == "." => return,
        Some(block) => (block.zones[0].at, "this server block"),
        None => (plugin.at, "no server block"),
    };
    let problem =
        Diagnostic::new(format!("{cause} gets the names of Services in {domain}, so `kubernetes` is never asked"));
    report.warn(Rule::SwallowedZone, corefile.place(at), problem.help("put `kubernetes` into the block for that zone"));
}

/// Whether a plugin takes every query for an address in a zone, and passes none on.
fn swallows(plugin: &Setting, zone: &str, server: &Server) -> bool {
    let names = |option| {
        plugin
            .option(option)
            .map(|it| if it.arguments.is_empty() { vec![".".to_owned()] } else { origins(&it.arguments, server) })
    };
    let spares = |option| {
        names(option).is_some_and(|names| names.iter().any(|name| is_within(zone, name) || is_within(name, zone)))
    };
    let takes_addresses =
        plugin.name != "template" || ["ANY", "A"].contains(&plugin.argument(1)) && plugin.argument(0) != "CH";
    let asks_the_next = plugin.option("next").or(plugin.option("next_on_nodata")).is_some();
    takes_addresses
        && !asks_the_next
        && !spares("fallthrough")
        && !spares("except")
        && zones_of(plugin, server).iter().any(|own| is_within(zone, own))
}

fn swallowed_zones(corefile: &Corefile<'_>, server: &Server, report: &mut Report) {
    let chain: Vec<&Setting> = ORDER.iter().flat_map(|plugin| server.uses(plugin)).collect();
    let is_known = |plugin: &Setting| plugin.options.iter().all(|option| !option.name.contains(['{', '$']));
    let mut blamed = Vec::new();
    for (index, later) in
        chain.iter().enumerate().filter(|(_, it)| ["kubernetes", "forward"].contains(&it.name.as_str()))
    {
        let Some(zone) = zones_of(later, server).into_iter().find(|zone| !zone.ends_with(".arpa.")) else { continue };
        let Some(first) = chain[..index].iter().find(|it| is_known(it) && swallows(it, &zone, server)) else {
            continue;
        };
        if blamed.contains(&first.at) {
            continue;
        }
        blamed.push(first.at);
        let remedy = match first.name.as_str() {
            "forward" => "put the `forward` for the narrower zone first".to_owned(),
            "file" | "secondary" | "k8s_external" => format!("name the zones of `{}` on its line", first.name),
            name => format!("give `{name}` a block that ends with `fallthrough`, or name its zones on its line"),
        };
        let problem = Diagnostic::new(format!(
            "`{}` takes every name in {zone} and passes none on, so `{}` is never asked",
            first.name, later.name
        ));
        let severity = if zone == "." || later.name == "kubernetes" { Severity::Error } else { Severity::Warning };
        report.add(severity, Rule::SwallowedZone, corefile.place(first.at), problem.help(remedy));
    }
}

fn denied_type(corefile: &Corefile<'_>, template: &Setting, report: &mut Report) {
    let (kind, code) = (template.argument(1), template.option("rcode"));
    let Some(code) = code.filter(|code| code.argument(0) == "NXDOMAIN") else { return };
    let is_for_all = |names: &Setting| names.arguments.iter().any(|it| it.trim_matches(['^', '$', '(', ')']) == ".*");
    if !["ANY", "A", "PTR"].contains(&kind) && template.option("match").is_none_or(is_for_all) {
        let problem = Diagnostic::new(format!(
            "NXDOMAIN for {kind} says that the name has no record of any type, and strict resolvers believe it"
        ));
        report.warn(Rule::NxdomainForType, corefile.place(code.at), problem.help("write `rcode NOERROR`"));
    }
}

/// An exact rewrite is undone in the reply without being asked.
fn one_way_rewrite(corefile: &Corefile<'_>, rewrite: &Setting, report: &mut Report) {
    let words: Vec<String> = rewrite.arguments.iter().map(|word| word.to_lowercase()).collect();
    let words: Vec<&str> =
        words.iter().map(String::as_str).skip_while(|word| ["stop", "continue"].contains(word)).collect();
    if let ["name", how @ ("regex" | "prefix" | "suffix" | "substring"), _, _] = words[..] {
        let problem = Diagnostic::new(format!(
            "this {how} rewrite is not undone in the reply, whose records glibc then discards"
        ))
        .help("add `answer auto`, or before CoreDNS 1.8.4 `answer name REGEX NAME`");
        report.warn(Rule::OneWayRewrite, corefile.place(rewrite.at), problem);
    }
}

fn everlasting_denial(corefile: &Corefile<'_>, stale: &Setting, report: &mut Report) {
    let [first, fixed] = ["1.6.6", "1.6.9"].map(|version| version.parse().ok());
    if let Some(version) = corefile.version.filter(|version| (first..fixed).contains(&Some(*version))) {
        let problem = Diagnostic::new(format!(
            "with `serve_stale`, CoreDNS {version} denies a name for as long as it is asked for, even once it exists"
        ));
        report.warn(Rule::StaleDenial, corefile.place(stale.at), problem.help("run 1.6.9 or later, or remove it"));
    }
}
