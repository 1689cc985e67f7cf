//! The plan of `dnsdrill conformance`.

use super::step::Conformance;
use super::{Action, ClusterSpec, IpFamily, Plan, ProxyMode, Step};
use crate::model::shape::variant_name;

const SUMMARY: &str = "The cluster's DNS is checked against its specification, from every node and on every replica.";

impl Plan {
    /// The conformance checks, on a control plane and one worker. [`Plan::resolve`] gives it another topology.
    pub fn conformance(options: Conformance, ip_family: Option<IpFamily>, proxy_mode: Option<ProxyMode>) -> Plan {
        let params = [
            ("strict", Some(options.strict.to_string())),
            ("within", Some(options.within.to_string())),
            ("ipFamily", ip_family.as_ref().map(variant_name)),
            ("proxyMode", proxy_mode.as_ref().map(variant_name)),
        ];
        Plan {
            summary: Some(SUMMARY.to_owned()),
            params: params.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect(),
            cluster: ClusterSpec { workers: 1, ip_family, proxy_mode, ..ClusterSpec::default() },
            probes: Vec::new(),
            steps: vec![Step::new(None, Action::Conformance(options))],
            ..Plan::new("conformance")
        }
    }
}
