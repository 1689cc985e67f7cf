//! The rule on whether the kubelet's probes can pass.

use serde_json::Value;

use super::ports::{Subject, is_loopback};
use super::report::{Report, Rule};
use crate::dns::corefile::Loaded;
use crate::dns::manifest::text_at;
use crate::model::Diagnostic;

/// The plugins that serve HTTP, each with its path and the address that it takes by default.
const ENDPOINTS: [(&str, &str, &str); 4] = [
    ("health", "/health", ":8080"),
    ("ready", "/ready", ":8181"),
    ("prometheus", "/metrics", "localhost:9153"),
    ("pprof", "/debug/pprof/", "localhost:6053"),
];

struct Endpoint {
    plugin: &'static str,
    path: &'static str,
    port: u64,
    is_loopback: bool,
}

/// `None` if a port is not known.
fn endpoints(loaded: &Loaded) -> Option<Vec<Endpoint>> {
    let uses = ENDPOINTS.into_iter().flat_map(|known| loaded.uses(known.0).map(move |setting| (known, setting)));
    uses.map(|((plugin, path, usual), setting)| {
        let (host, port) = setting.arguments.first().map_or(usual, String::as_str).rsplit_once(':')?;
        Some(Endpoint { plugin, path, port: port.parse().ok()?, is_loopback: is_loopback(host) })
    })
    .collect()
}

impl Subject<'_> {
    pub fn probes(&self, report: &mut Report) {
        let (server, Some(loaded)) = (&self.workload.server, self.loaded) else { return };
        let Some(served) = endpoints(loaded) else { return };
        for probe in ["startupProbe", "livenessProbe", "readinessProbe"] {
            let Some(asked) = ["httpGet", "tcpSocket"].iter().find_map(|how| server.container()[probe].get(how)) else {
                continue;
            };
            let (port, number) = (&asked["port"], self.number(&asked["port"], "TCP"));
            let is_blank = number.is_none() && !port.as_str().is_some_and(|name| name.starts_with(char::is_lowercase));
            let is_http = server.container()[probe]["httpGet"].is_object();
            let (Some(severity), false) = (self.severity(number), is_blank) else { continue };
            let Some((cause, fix, lacks_ready)) = self.obstacle(asked, is_http, loaded, &served) else { continue };
            let effect =
                if probe == "readinessProbe" { "no pod gets ready" } else { "each pod is killed again and again" };
            let rule = if lacks_ready && probe == "readinessProbe" { Rule::NoReadinessProbe } else { Rule::ProbePort };
            let problem = Diagnostic::new(format!("{} probes {cause}: {effect}", self.title)).help(fix);
            report.add(severity, rule, self.workload.place(&format!("{}/{probe}", server.container_path())), problem);
        }
    }

    /// Why a probe never passes, the remedy, and whether it is a plugin that is lacking.
    fn obstacle(
        &self,
        asked: &Value,
        is_http: bool,
        loaded: &Loaded,
        served: &[Endpoint],
    ) -> Option<(String, String, bool)> {
        let (port, number) = (&asked["port"], self.number(&asked["port"], "TCP"));
        let path = format!("/{}", text_at(asked, "path").split('?').next().unwrap_or_default().trim_start_matches('/'));
        let mut there = served.iter().filter(|it| Some(it.port) == number);
        let there = there.clone().find(|it| it.path == path).or(there.next());
        let meant = ENDPOINTS[..2].iter().find(|(_, own, _)| is_http && *own == path);
        let (cause, fix) = match (there, meant) {
            (_, Some((plugin, ..))) if served.iter().all(|it| it.plugin != *plugin) => {
                let said = (format!("{path}, which nothing serves"), format!("add `{plugin}` to the Corefile"), true);
                return (!loaded.is_open()).then_some(said);
            }
            (_, Some((plugin, ..))) if there.is_none_or(|it| it.plugin != *plugin) => {
                let own = served.iter().find(|it| it.plugin == *plugin)?.port;
                (format!("{path} on port {port}, and `{plugin}` serves it on {own}"), format!("probe port {own}"))
            }
            (Some(Endpoint { plugin, port, is_loopback: true, .. }), _) if asked["host"].is_null() => {
                (format!("the pod's address, and `{plugin}` listens on loopback"), format!("write `{plugin} :{port}`"))
            }
            (Some(Endpoint { plugin, .. }), Some(_)) if asked["scheme"] == "HTTPS" => {
                (format!("over HTTPS, which `{plugin}` does not speak"), "remove `scheme`".to_owned())
            }
            (Some(it), None) if is_http && it.plugin != "pprof" && path != it.path => {
                (format!("{path}, and `{}` serves only {}", it.plugin, it.path), format!("probe {}", it.path))
            }
            (None, None) if !loaded.is_open() && self.workload.is_stock() && asked["host"].is_null() => {
                let mut zones = loaded.servers.iter().flat_map(|server| &server.zones);
                zones.all(|zone| zone.port.is_some_and(|own| Some(own.into()) != number)).then_some(())?;
                (format!("port {port}, on which nothing listens"), "probe the port of `health` or `ready`".to_owned())
            }
            _ => return None,
        };
        Some((cause, fix, false))
    }
}
