//! What the suite adds to the resolv.conf and the hosts file of its pods.

use k8s_openapi::api::core::v1::{PodDNSConfig, PodDNSConfigOption};

use crate::model::ResolvConf;

pub const HOST_ALIAS: (&str, &str) = ("192.0.2.33", "alias.dnsdrill.example");
const OWN_SERVER: &str = "192.0.2.53";
const OWN_DOMAIN: &str = "own.dnsdrill.example";
const MOST_SERVERS: usize = 3;

pub fn dns_config() -> PodDNSConfig {
    let option =
        |name: &str, value: Option<&str>| PodDNSConfigOption { name: Some(name.into()), value: value.map(Into::into) };
    PodDNSConfig {
        nameservers: Some(vec![OWN_SERVER.into()]),
        searches: Some(vec![OWN_DOMAIN.into()]),
        options: Some(vec![option("ndots", Some("2")), option("edns0", None)]),
    }
}

/// As kubelet lays [`dns_config`] over a file.
pub fn configured(mut file: ResolvConf) -> ResolvConf {
    file.servers.push(OWN_SERVER.to_owned());
    file.servers.truncate(MOST_SERVERS);
    file.search.push(OWN_DOMAIN.to_owned());
    ["ndots:2", "edns0"].into_iter().for_each(|option| file.set(option));
    file
}
