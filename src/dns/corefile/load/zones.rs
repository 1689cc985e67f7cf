//! The zones of server blocks and of plugins.

use std::collections::HashMap;
use std::net::IpAddr;

use ipnet::IpNet;

use super::loaded::{At, Objection, Reason, Server, Zone};
use super::values::is_name;
use super::words::Word;
use crate::dns::corefile::Version;

/// With the port of a zone that names none, if that is not the usual one for DNS.
const TRANSPORTS: [(&str, Option<u16>); 7] = [
    ("dns", None),
    ("tls", Some(853)),
    ("quic", Some(853)),
    ("grpc", Some(443)),
    ("https", Some(443)),
    ("https3", Some(443)),
    ("unix", None),
];

fn split_transport(key: &str) -> (&'static str, Option<u16>, &str) {
    let named = |(name, port): (&'static str, _)| Some((name, port, key.strip_prefix(name)?.strip_prefix("://")?));
    TRANSPORTS.into_iter().find_map(named).unwrap_or(("dns", None, key))
}

/// The names of a host, and the port after it. A range of addresses stands for its reverse zones.
fn split_port(host: &str) -> Option<(Vec<String>, Option<i64>)> {
    let (name, port) = match host.rsplit_once(':') {
        Some((_, "")) => return None,
        Some((name, port)) => port.parse().map_or((host, None), |port| (name, Some(port))),
        None => (host, None),
    };
    match name.parse::<IpNet>() {
        Ok(range) if name.starts_with([':', '0']) && range.addr().is_ipv6() => None,
        Ok(range) => Some((reverse_zones(range), port)),
        Err(_) => is_name(name).then(|| (vec![format!("{}.", name.strip_suffix('.').unwrap_or(name))], port)),
    }
}

fn reverse_zones(range: IpNet) -> Vec<String> {
    let bits = if range.addr().is_ipv4() { 8 } else { 4 };
    let count = range.prefix_len().div_ceil(bits);
    let zone = |part: IpNet| {
        let (labels, root): (Vec<String>, _) = match part.addr() {
            IpAddr::V4(address) => (address.octets().map(|octet| format!("{octet}.")).into(), "in-addr.arpa."),
            IpAddr::V6(address) => {
                (format!("{:032x}", address.to_bits()).chars().map(|it| format!("{it}.")).collect(), "ip6.arpa.")
            }
        };
        labels[..count.into()].iter().rev().map(String::as_str).chain([root]).collect()
    };
    range.trunc().subnets(count * bits).into_iter().flatten().map(zone).collect()
}

pub(super) fn of(keys: &[Word], usual_port: u16, objections: &mut Vec<Objection>) -> Vec<Zone> {
    let mut zones = Vec::new();
    for key in keys {
        let (at, (transport, own_port, host)) = (key.at, split_transport(&key.text));
        let read = split_port(host).and_then(|(names, port)| {
            Some((names, port.map_or(Ok(own_port.unwrap_or(usual_port)), u16::try_from).ok()?))
        });
        match read {
            _ if key.is_blank() => {
                let name = host.split(':').next().unwrap_or_default().trim_end_matches('.');
                let port = read
                    .map(|(_, port)| port)
                    .filter(|_| host.rsplit_once(':').is_none_or(|it| it.1.parse::<u16>().is_ok()));
                zones.push(Zone { at, transport, name: format!("{name}."), port });
            }
            Some((names, port)) => {
                zones.extend(names.into_iter().map(|name| Zone { at, transport, name, port: Some(port) }))
            }
            None => {
                let remedy = "write ZONE or ZONE:PORT, and a blank before any `{`".to_owned();
                let is_dotted = host
                    .strip_prefix('.')
                    .filter(|rest| rest.starts_with(char::is_alphanumeric))
                    .and_then(split_port)
                    .is_some();
                let from = is_dotted.then_some(Version::FIRST_WITHOUT_LEADING_DOT);
                objections.push(Objection {
                    from,
                    ..Objection::new(at, format!("the zone `{}`", key.text), Reason::Invalid(remedy))
                });
            }
        }
    }
    zones
}

/// The zones of a plugin, in small letters: those among its arguments, or else those of its block.
pub fn origins(arguments: &[String], server: &Server) -> Vec<String> {
    let own = arguments.iter().filter_map(|zone| split_port(split_transport(zone).2)).flat_map(|(names, _)| names);
    let of_block = server.zones.iter().filter(|_| arguments.is_empty()).map(|zone| zone.name.clone());
    own.chain(of_block).map(|name| name.to_lowercase()).collect()
}

/// Both are in small letters, and have their final dot.
pub fn is_within(name: &str, zone: &str) -> bool {
    zone == "." || name.strip_suffix(zone).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// Blocks may share a zone if each listens on addresses of its own. A view may share it with those that follow.
pub(super) fn served_twice(servers: &[Server]) -> Vec<Objection> {
    let (mut served, mut found) = (HashMap::<_, HashMap<&str, At>>::new(), Vec::new());
    for server in servers.iter().filter(|server| !server.is_open) {
        let is_view = server.uses("view").next().is_some();
        let excepted = || server.uses("bind").filter_map(|bind| bind.option("except")).flat_map(|it| &it.arguments);
        let mut addresses: Vec<&str> = server.binds().filter(|address| excepted().all(|it| it != address)).collect();
        addresses.extend(server.uses("bind").next().is_none().then_some(""));
        for zone in server.zones.iter().filter(|zone| zone.port.is_some()) {
            let known = served.entry((zone.transport, &zone.name, zone.port)).or_default();
            for address in &addresses {
                let any = || known.values().min().filter(|_| address.is_empty());
                if let Some(first) = known.get(address).or(known.get("")).or_else(any) {
                    found.push(Objection::new(zone.at, format!("the zone {}", zone.name), Reason::Repeated(*first)));
                    break;
                }
                known.extend((!is_view).then_some((*address, zone.at)));
            }
        }
    }
    found
}
