//! The rules on the way to the server: the Service, its selector and its ports, and the right to listen.

use std::net::IpAddr;

use serde_json::Value;

use super::input::{Input, Workload};
use super::report::{Place, Report, Rule, Severity};
use super::texts::Corefile;
use crate::dns::corefile::{Loaded, Version};
use crate::dns::manifest::dns::{self, Program};
use crate::dns::manifest::{self, Object, dns_ports, list_at, text_at};
use crate::model::{Diagnostic, text};

/// A workload that runs CoreDNS.
pub struct Subject<'a> {
    pub workload: &'a Workload<'a>,
    /// `None` unless all of its Corefile has been read.
    pub loaded: Option<&'a Loaded>,
    pub title: String,
}

pub fn lint(input: &Input<'_>, subject: &Subject<'_>, corefile: Option<&Corefile<'_>>, report: &mut Report) {
    let workload = subject.workload;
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
    port["protocol"].as_str().filter(|name| !name.is_empty()).unwrap_or("TCP")
}

pub fn is_loopback(address: &str) -> bool {
    ["lo", "localhost"].contains(&address)
        || address.trim_matches(['[', ']']).parse().is_ok_and(|it: IpAddr| it.is_loopback())
}

impl<'a> Subject<'a> {
    pub fn of(workload: &'a Workload<'a>, corefile: Option<&'a Corefile<'_>>) -> Option<Self> {
        let loaded = corefile.map(|corefile| &corefile.loaded).filter(|loaded| loaded.is_whole());
        (workload.server.program == Program::CoreDns).then(|| Self { workload, loaded, title: workload.title() })
    }

    /// Nothing leads to the workload. That is a mistake if a Service beside it leads nowhere.
    fn selector(&self, input: &Input<'_>, report: &mut Report) {
        let labels = dns::pod_labels(self.workload.server.workload);
        let is_named = |service: &Value| service["kind"] == "Service" && manifest::name(service) == "kube-dns";
        let is_sure = |service: &Value| service["spec"]["selector"].as_object().is_some_and(|it| !it.is_empty());
        for service in input.near(self.workload, ("Service", ""), |service| is_named(service) && !is_sure(service)) {
            let problem =
                Diagnostic::new("service/kube-dns has no selector, and so no endpoints unless something writes them");
            report.warn(
                Rule::ServiceSelector,
                Place::of(service, "spec"),
                problem.help("select the labels of the pods"),
            );
        }
        let own = self.workload.server.workload;
        for service in input.beside(self.workload).filter(|it| is_named(&it.value)) {
            if dns::selects_pods_of(&service.value, own) && !manifest::share_namespace(&service.value, own) {
                let problem = Diagnostic::new(format!(
                    "service/kube-dns is in another namespace than {}, and does not reach it",
                    self.title
                ));
                report.warn(Rule::ServiceSelector, Place::of(service, "metadata"), problem.help("put both into one"));
            }
        }
        // That of a node's cache may well lead to the provider's servers.
        let is_own = |service: &Value| dns::is_service(service) && !manifest::name(service).contains("upstream");
        for service in input.near(self.workload, ("Service", ""), is_own) {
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
    pub fn number(&self, port: &Value, wanted: &str) -> Option<u64> {
        let mut declared = list_at(self.workload.server.pod(), "containers").iter().flat_map(|it| list_at(it, "ports"));
        port.as_u64()
            .or_else(|| declared.find(|it| it["name"] == *port && protocol(it) == wanted)?["containerPort"].as_u64())
    }

    /// The ports at which the pod's own address answers DNS, if they are known.
    fn listeners(&self) -> Option<Vec<u64>> {
        let loaded = self.loaded.filter(|loaded| loaded.missing_files().next().is_none())?;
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
            let (target, protocol) = (
                port.get("targetPort").filter(|it| **it != 0 && **it != "" && !it.is_null()).unwrap_or(&port["port"]),
                protocol(port),
            );
            let problem = match (self.number(target, protocol), self.listeners()) {
                (None, _)
                    if target
                        .as_str()
                        .is_some_and(|name| name.starts_with(char::is_lowercase) || name.parse::<u16>().is_ok()) =>
                {
                    Diagnostic::new(format!(
                        "{name} sends {protocol} to the port {target}, and {title} has no {protocol} port of that name"
                    ))
                    .help("name a port of the container, or write its number without quotes")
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
            let Some(severity) = self.severity(self.number(target, protocol)) else { continue };
            report.add(
                severity,
                Rule::ServicePort,
                Place::of(service, &format!("spec/ports/{index}/targetPort")),
                problem,
            );
            return;
        }
    }

    /// Of a port at which CoreDNS does not listen. Another container may, and it need not declare that.
    pub fn severity(&self, port: Option<u64>) -> Option<Severity> {
        let server = &self.workload.server;
        let beside = list_at(server.pod(), "initContainers").iter().filter(|it| it["restartPolicy"] == "Always");
        let others: Vec<&Value> = list_at(server.pod(), "containers")
            .iter()
            .chain(beside)
            .filter(|it| !std::ptr::eq(*it, server.container()))
            .collect();
        match port {
            Some(port) if others.iter().flat_map(|it| list_at(it, "ports")).any(|it| it["containerPort"] == port) => {
                None
            }
            Some(_) if !others.is_empty() => Some(Severity::Warning),
            _ => Some(Severity::Error),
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
