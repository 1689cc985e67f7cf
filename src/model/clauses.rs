//! Every conformance check, with where its demand is written down.

use super::Diagnostic;
use super::Level::{self, Customary, Must, Should};

macro_rules! clauses {
    ($($variant:ident $id:literal $level:ident $source:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Clause {
            $($variant,)*
        }

        impl Clause {
            pub const ALL: &[Clause] = &[$(Clause::$variant,)*];

            /// Its id, its level and its source.
            pub fn entry(self) -> (&'static str, Level, &'static str) {
                match self {
                    $(Clause::$variant => ($id, $level, $source),)*
                }
            }
        }
    };
}

clauses! {
    Udp "udp" Must "RFC 1123 6.1.3.2",
    Tcp "tcp" Must "RFC 7766 5",
    SchemaVersion "schema-version" Must "DNS specification 2.2",
    ApiService "api-service" Must "DNS specification 2.3.1",
    ClusterIpA "cluster-ip-a" Must "DNS specification 2.3.1",
    ClusterIpAaaa "cluster-ip-aaaa" Must "DNS specification 2.3.1",
    ClusterIpSrv "cluster-ip-srv" Must "DNS specification 2.3.2",
    ClusterIpPtr "cluster-ip-ptr" Must "DNS specification 2.3.3",
    ClusterIpPtr6 "cluster-ip-ptr6" Must "DNS specification 2.3.3",
    UnnamedPort "unnamed-port" Should "DNS specification 2.3.2",
    HeadlessA "headless-a" Must "DNS specification 2.4.1",
    HeadlessAaaa "headless-aaaa" Must "DNS specification 2.4.1",
    HostnameA "hostname-a" Must "DNS specification 2.4.1",
    HostnameAaaa "hostname-aaaa" Must "DNS specification 2.4.1",
    HeadlessSrv "headless-srv" Must "DNS specification 2.4.2",
    HeadlessPtr "headless-ptr" Must "DNS specification 2.4.3",
    HeadlessPtr6 "headless-ptr6" Must "DNS specification 2.4.3",
    AssignedHostname "assigned-hostname" Must "DNS specification 2.1",
    SeveralSlices "several-slices" Must "DNS specification 2.4.1",
    NotReady "not-ready" Must "DNS specification 2.4.1",
    NoneReady "none-ready" Should "DNS specification 2.4.1",
    PublishNotReady "publish-not-ready" Must "DNS specification 2.1",
    PodSubdomain "pod-subdomain" Must "DNS specification 2.4.1",
    ExternalName "external-name" Must "DNS specification 2.5",
    ExternalNameTarget "external-name-target" Customary "DNS specification 2.5, by example",
    PodRecord "pod-record" Customary "CoreDNS's option `pods`",
    NxDomain "nxdomain" Must "RFC 1035 4.1.1",
    NoData "nodata" Must "RFC 2308 2.2",
    NegativeSoa "negative-soa" Must "RFC 2308 3",
    LetterCase "letter-case" Should "DNS specification 2.1",
    Ttl "ttl" Customary "kubeadm's Corefile",
    Truncation "truncation" Must "RFC 1035 4.2.1",
    LargeOverTcp "large-over-tcp" Must "RFC 7766 4",
    Edns "edns" Should "RFC 6891 6.2.3",
    ClusterFirst "policy-cluster-first" Must "Pod API, dnsPolicy",
    PolicyDefault "policy-default" Must "Pod API, dnsPolicy",
    HostNetwork "policy-host-network" Must "Pod API, dnsPolicy",
    WithHostNet "policy-with-host-net" Must "Pod API, dnsPolicy",
    PolicyNone "policy-none" Must "Pod API, dnsPolicy",
    DnsConfig "dns-config" Must "Pod API, dnsConfig",
    ShortNames "short-names" Must "Pod API, dnsPolicy",
    HostsFile "hosts-file" Must "Pod API, hostname and hostAliases",
    Created "record-created" Customary "Kubernetes' DNS tests",
    Moved "record-moved" Customary "Kubernetes' DNS tests",
    Deleted "record-deleted" Customary "Kubernetes' DNS tests",
}

impl std::fmt::Display for Clause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.entry().0)
    }
}

impl std::str::FromStr for Clause {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let known = Clause::ALL.iter().copied().find(|clause| clause.entry().0 == text);
        known.ok_or_else(|| {
            Diagnostic::new(format!("there is no check {text:?}")).help(super::text::suggest(text, Clause::ALL))
        })
    }
}

super::shape::serde_as_text!(Clause, "enum": (Clause::ALL));
