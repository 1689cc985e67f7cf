//! The rules on the way to the server: the Service, its selector and its ports, the probes, and the right to listen.

use std::net::IpAddr;

use serde_json::Value;

use super::input::{Input, Workload};
use super::report::{Place, Report, Rule, Severity};
use super::texts::Corefile;
use crate::dns::corefile::{Loaded, Version};
use crate::dns::manifest::dns::{self, Program};
use crate::dns::manifest::{self, Object, list_at, text_at};
use crate::model::{Diagnostic, text};

/// The plugins that serve a probe's path, with the port that they take by default.
const ENDPOINTS: [(&str, &str, u64); 2] = [("/health", "health", 8080), ("/ready", "ready", 8181)];

struct Subject<'a> {
    workload: &'a Workload<'a>,
    /// `None` unless CoreDNS is the pod's only program, and all of its Corefile has been read.
    loaded: Option<&'a Loaded>,
    title: String,
}

pub fn lint(input: &Input<'_>, workload: &Workload<'_>, corefile: Option<&Corefile<'_>>, report: &mut Report) {
    if workload.server.program != Program::CoreDns {
        return;
    }
    let is_alone = list_at(workload.server.pod(), "containers").len() == 1;
    let loaded = corefile.map(|corefile| &corefile.loaded).filter(|loaded| is_alone && loaded.is_whole());
    let subject = Subject { workload, loaded, title: workload.title() };
    subject.probes(report);
    subject.capability(report);
    if corefile.is_some_and(Corefile::is_node_local) {
        return;
    }
    let services = input.near(workload, ("Service", ""), |service| dns::leads_to(service, workload.server.workload));
    match services.first() {
        Some(first) => subject.protocols(first, &services, report),
        None => subject.selector(input, report),
    }
    services.iter().for_each(|service| subject.target_ports(service, report));
}

fn protocol(port: &Value) -> &str {
    port["protocol"].as_str().unwrap_or("TCP")
}

fn dns_ports(service: &Value) -> impl Iterator<Item = (usize, &Value)> {
    list_at(service, "spec/ports").iter().enumerate().filter(|(_, port)| port["port"] == 53 || port["port"] == "53")
}

impl Subject<'_> {
    /// Nothing leads to the workload. That is a mistake if a Service beside it leads nowhere.
    fn selector(&self, input: &Input<'_>, report: &mut Report) {
        let labels = dns::pod_labels(self.workload.server.workload);
        for service in input.near(self.workload, ("Service", ""), dns::is_service) {
            if input.near(self.workload, ("server", ""), |other| dns::leads_to(&service.value, other)).is_empty() {
                let (selector, title) = (&service.value["spec"]["selector"], manifest::title(&service.value));
                let problem = Diagnostic::new(format!(
                    "{title} selects {selector}, and the pods of {} have {labels}: it has no endpoints",
                    self.title
                ));
                report.error(
                    Rule::ServiceSelector,
                    Place::of(service, "spec/selector"),
                    problem.help("select labels that the pods have"),
                );
            }
        }
    }

    /// A load balancer often has a Service for each protocol.
    fn protocols(&self, first: &Object<'_>, services: &[&Object<'_>], report: &mut Report) {
        let effects = [
            ("UDP", Severity::Error, "and that is how every resolver asks first"),
            ("TCP", Severity::Warning, "so a client cannot get an answer that is too large for UDP"),
        ];
        for (wanted, severity, effect) in effects {
            if services.iter().flat_map(|service| dns_ports(&service.value)).all(|(_, port)| protocol(port) != wanted) {
                let problem =
                    Diagnostic::new(format!("{} has no {wanted} port 53, {effect}", manifest::title(&first.value)))
                        .help(format!("add the port with `protocol: {wanted}`"));
                report.add(severity, Rule::ServicePort, Place::of(first, "spec/ports"), problem);
            }
        }
    }

    /// A port's number, which a pod may give for its name.
    fn number(&self, port: &Value, wanted: &str) -> Option<u64> {
        let mut declared = list_at(self.workload.server.pod(), "containers").iter().flat_map(|it| list_at(it, "ports"));
        port.as_u64()
            .or_else(|| declared.find(|it| it["name"] == *port && protocol(it) == wanted)?["containerPort"].as_u64())
    }

    /// The ports at which the pod's own address answers DNS, if they are known.
    fn listeners(&self) -> Option<Vec<u64>> {
        let loaded = self.loaded.filter(|loaded| loaded.unread.iter().all(|(_, pattern)| pattern.contains('*')))?;
        let is_loopback = |address: &str| address == "lo" || address.parse().is_ok_and(|it: IpAddr| it.is_loopback());
        let reachable = loaded.servers.iter().filter(|it| it.binds().next().is_none() || !it.binds().all(is_loopback));
        let zones = reachable.flat_map(|server| &server.zones).filter(|zone| zone.transport == "dns");
        let ports: Option<std::collections::BTreeSet<u64>> = zones.map(|zone| zone.port.map(u64::from)).collect();
        // Without a server block of its own it may import all of them, and a zone that is refused has no port.
        ports
            .filter(|_| !loaded.servers.is_empty() && loaded.servers.iter().all(|it| !it.zones.is_empty()))
            .map(Vec::from_iter)
    }

    fn target_ports(&self, service: &Object<'_>, report: &mut Report) {
        let (name, title) = (manifest::title(&service.value), &self.title);
        for (index, port) in dns_ports(&service.value) {
            let (target, protocol) = (port.get("targetPort").unwrap_or(&port["port"]), protocol(port));
            let problem = match (self.number(target, protocol), self.listeners()) {
                (None, _) if target.as_str().is_some_and(|name| name.starts_with(char::is_lowercase)) => {
                    Diagnostic::new(format!(
                        "{name} sends {protocol} to the port {target}, and {title} has no {protocol} port of that name"
                    ))
                    .help("name a port of the container, or write its number")
                }
                (Some(number), Some(listeners)) if !listeners.contains(&number) => {
                    let known =
                        if listeners.is_empty() { "loopback alone".to_owned() } else { text::list(listeners, "and") };
                    Diagnostic::new(format!(
                        "{name} sends {protocol} to port {number} of {title}, whose Corefile listens on {known}"
                    ))
                    .help("give the server block and `targetPort` the same port")
                }
                _ => continue,
            };
            report.error(Rule::ServicePort, Place::of(service, &format!("spec/ports/{index}/targetPort")), problem);
            return;
        }
    }

    fn probes(&self, report: &mut Report) {
        let (server, Some(loaded)) = (&self.workload.server, self.loaded) else { return };
        for probe in ["startupProbe", "livenessProbe", "readinessProbe"] {
            let asked = &server.container()[probe]["httpGet"];
            let Some((path, plugin, usual)) = ENDPOINTS.into_iter().find(|(path, ..)| asked["path"] == *path) else {
                continue;
            };
            let port_of = |listener: &str| {
                if listener.is_empty() { Some(usual) } else { listener.rsplit(':').next()?.parse().ok() }
            };
            let Some(served) = loaded.uses(plugin).map(|it| port_of(it.argument(0))).collect::<Option<Vec<u64>>>()
            else {
                continue;
            };
            let (port, title) = (&asked["port"], &self.title);
            let effect =
                if probe == "readinessProbe" { "no pod gets ready" } else { "each pod is killed again and again" };
            let (rule, problem) = match served.first() {
                None if loaded.is_open() => continue,
                None => (
                    if probe == "readinessProbe" { Rule::NoReadinessProbe } else { Rule::ProbePort },
                    Diagnostic::new(format!("{title} probes {path}, which nothing serves: {effect}"))
                        .help(format!("add `{plugin}` to the Corefile")),
                ),
                Some(_) if self.number(port, "TCP").is_some_and(|number| served.contains(&number)) => continue,
                Some(_) if port.as_str().is_some_and(|name| !name.starts_with(char::is_lowercase)) => continue,
                Some(own) => (
                    Rule::ProbePort,
                    Diagnostic::new(format!(
                        "{title} probes {path} on port {port}, and `{plugin}` serves it on {own}: {effect}"
                    ))
                    .help(format!("probe port {own}")),
                ),
            };
            report.error(rule, self.workload.place(&format!("{}/{probe}", server.container_path())), problem);
        }
    }

    fn capability(&self, report: &mut Report) {
        let (server, title) = (&self.workload.server, &self.title);
        let context = &server.container()["securityContext"];
        let names = |list| {
            let mut listed = list_at(context, list).iter().filter_map(Value::as_str).map(str::to_uppercase);
            listed.any(|name| ["ALL", "NET_BIND_SERVICE"].contains(&name.trim_start_matches("CAP_")))
        };
        if !names("capabilities/drop") || names("capabilities/add") || context["privileged"] == true {
            return;
        }
        let mut sysctls = list_at(server.pod(), "securityContext/sysctls").iter();
        let is_allowed = sysctls.any(|it| text_at(it, "name") == "net.ipv4.ip_unprivileged_port_start");
        let (severity, effect) =
            if self.workload.is_stock() && self.workload.version >= Some(Version::FIRST_WITH_FILE_CAPABILITY) {
                (Severity::Error, "the stock image's program demands it, and cannot be started at all")
            } else if !is_allowed && self.listeners().is_some_and(|ports| ports.iter().any(|port| *port < 1024)) {
                (Severity::Warning, "CoreDNS gets its port only where the container runtime opens low ports to all")
            } else {
                return;
            };
        let problem = Diagnostic::new(format!("{title} drops NET_BIND_SERVICE: {effect}"))
            .help("write `add: [NET_BIND_SERVICE]` beside `drop`");
        report.add(
            severity,
            Rule::BindCapability,
            self.workload.place(&format!("{}/securityContext/capabilities", server.container_path())),
            problem,
        );
    }
}
