use rstest::rstest;
use serde_json::{Value, json};

use super::adapt::adapt;
use super::images::CoreDns;
use crate::cluster::images::ImageSupply;
use crate::dns::manifest::{self, dns, text_at};
use crate::model::Diagnostic;
use crate::scenario::{Address, Bundle, ClusterSpec, Contents, Installer, IpFamily, Plan};

const DUMP: &str = include_str!("../../../tests/data/dump.json");
const RESOLVER: &str = include_str!("../../../tests/data/kustomization/resolver.yaml");
const CACHE: &str = include_str!("../../../harness/topologies/node-local-cache.yaml");
const OURS: &str = "registry.k8s.io/coredns/coredns:v1.8.4";

fn contents(text: &str) -> Contents {
    let bundle = Bundle { installer: Installer::Files, objects: manifest::parse(text).unwrap() };
    Contents { chosen: Some("theirs".to_owned()), bundles: vec![bundle], ..Contents::default() }
}

fn adapted(text: &str, mut cluster: ClusterSpec) -> (Contents, ClusterSpec) {
    let mut dns = contents(text);
    adapt(&mut dns, &mut cluster).unwrap();
    (dns, cluster)
}

fn of_kind<'a>(dns: &'a Contents, kind: &str) -> &'a Value {
    dns.objects().find(|object| object["kind"] == kind).unwrap()
}

/// With a stand-in allowed.
fn fitted(text: &str, is_offline: bool, swaps: &[(&str, &str)]) -> Result<Contents, Diagnostic> {
    let images = swaps.iter().map(|(old, new)| (old.to_string(), new.to_string())).collect();
    let (plan, version) = (Plan { dns: contents(text), images, ..Plan::new("any") }, "1.8.4".parse().unwrap());
    let mut supply = ImageSupply::default();
    (supply.offline, supply.allows_stand_in) = (is_offline.then_some(version), true);
    CoreDns::new(OURS.to_owned(), version, &plan, &supply).fit(&plan)
}

fn image(dns: &Contents) -> &str {
    dns::Server::of(of_kind(dns, "Deployment")).image()
}

#[test]
fn a_dump_loses_what_its_cluster_wrote_and_what_is_not_dns() {
    let (dns, _) = adapted(DUMP, ClusterSpec::default());
    let titles: Vec<String> = dns.objects().map(manifest::title).collect();
    assert_eq!(titles, ["configmap/corp-dns", "deployment/corp-dns", "service/corp-dns"]);
    let deployment = of_kind(&dns, "Deployment");
    assert_eq!(deployment["metadata"], json!({"name": "corp-dns", "namespace": "kube-system", "annotations": {}}));
    assert_eq!(deployment.get("status"), None);
    let service = &of_kind(&dns, "Service")["spec"];
    assert_eq!(
        json!([service["clusterIPs"], service["ipFamilies"], service["ipFamilyPolicy"]]),
        json!([null, null, "PreferDualStack"])
    );
    assert_eq!(Vec::from_iter(dns.borrowed.clone()), ["clusterrole", "clusterrolebinding", "serviceaccount"]);
    assert!(text_at(of_kind(&dns, "ConfigMap"), "data/Corefile").contains("kubernetes cluster.local in-addr.arpa"));
    assert_eq!(dns.notes.len(), 4, "{:#?}", dns.notes);
}

#[rstest]
#[case("10.96.0.3", true)]
#[case("169.254.20.10", true)]
#[case("10.233.0.3", false)]
fn pods_are_given_no_address_at_which_nothing_can_answer(#[case] address: &str, #[case] is_taken: bool) {
    let mut cluster = ClusterSpec { cluster_dns: Some(Address(address.parse().unwrap())), ..ClusterSpec::default() };
    let outcome = adapt(&mut Contents { keeps_kubeadm: true, ..Contents::default() }, &mut cluster);
    assert_eq!(outcome.map_err(|refusal| refusal.message.contains("10.96.0.0/16")), is_taken.then_some(()).ok_or(true));
}

#[rstest]
#[case::kept_by_moving_the_range("172.20.0.10", None, "172.20.0.10", "172.20.0.0/16", None)]
#[case::kept_and_handed_out("10.233.0.3", None, "10.233.0.3", "10.233.0.0/16", Some("10.233.0.3"))]
#[case::in_the_range_of_pods("10.244.0.10", None, "10.96.0.10", "10.96.0.0/16", None)]
#[case::the_api_servers("10.50.0.1", None, "10.96.0.10", "10.96.0.0/16", None)]
#[case::a_placeholder("DNS_ADDRESS", None, "10.96.0.10", "10.96.0.0/16", None)]
#[case::none("null", None, "10.96.0.10", "10.96.0.0/16", None)]
#[case::outside_the_kind_files("172.20.0.10", Some("10.245.0.0/16"), "10.245.0.10", "10.245.0.0/16", None)]
fn the_service_gets_the_address_that_pods_are_given(
    #[case] written: &str,
    #[case] fixed: Option<&str>,
    #[case] address: &str,
    #[case] range: &str,
    #[case] handed_out: Option<&str>,
) {
    let cluster = ClusterSpec { service_range: fixed.map(|range| range.parse().unwrap()), ..ClusterSpec::default() };
    let (dns, cluster) = adapted(&RESOLVER.replace("172.20.0.10", written), cluster);
    assert_eq!(of_kind(&dns, "Service")["spec"]["clusterIP"], address);
    assert_eq!(cluster.services().to_string(), range);
    assert_eq!(cluster.cluster_dns.map(|address| address.to_string()).as_deref(), handed_out);
    assert_eq!(dns.notes.len(), usize::from(written != address && written != "null"));
}

#[test]
fn without_ipv4_the_service_is_at_kubeadms_ipv6_address() {
    let (dns, cluster) = adapted(RESOLVER, ClusterSpec { ip_family: Some(IpFamily::Ipv6), ..ClusterSpec::default() });
    assert_eq!((text_at(of_kind(&dns, "Service"), "spec/clusterIP"), cluster.cluster_dns), ("fd00:10:96::a", None));
}

#[test]
fn a_cache_alone_stands_in_front_of_kubeadms_service_wherever_that_is() {
    let cluster = ClusterSpec { service_range: "10.245.0.0/16".parse().ok(), ..ClusterSpec::default() };
    let (dns, cluster) = adapted(CACHE, cluster);
    assert!(dns.keeps_kubeadm && dns.corefile.is_none());
    assert_eq!(cluster.cluster_dns, "169.254.20.10".parse().ok());
    assert!(text_at(of_kind(&dns, "ConfigMap"), "data/Corefile").contains("forward . 10.245.0.10 {"));
}

#[test]
fn an_api_version_that_is_gone_gets_its_successor() {
    let old = RESOLVER.replace("k8s.io/v1\n", "k8s.io/v1beta1\n").replace("apps/v1", "extensions/v1beta1");
    let versions = |text| adapted(text, ClusterSpec::default()).0.objects().cloned().collect::<Vec<_>>();
    assert_eq!(versions(&old), versions(RESOLVER));
}

#[test]
fn with_a_registry_only_an_image_that_is_named_or_has_a_placeholder_is_replaced() {
    let swapped = |text, swaps| {
        let dns = fitted(text, false, swaps).unwrap();
        (image(&dns).to_owned(), dns.notes.len())
    };
    assert_eq!(swapped(RESOLVER, &[]), ("mirror.example/coredns/coredns:v1.11.3".to_owned(), 0));
    assert_eq!(swapped(RESOLVER, &[("mirror.example/coredns/coredns", "mine:1")]), ("mine:1".to_owned(), 1));
    assert_eq!(swapped(DUMP, &[]), (OURS.to_owned(), 1));
}

#[test]
fn without_a_registry_the_corefile_is_fitted_to_the_stand_in_and_both_are_noted() {
    let dns = fitted(RESOLVER, true, &[]).unwrap();
    assert_eq!(image(&dns), OURS);
    assert!(text_at(of_kind(&dns, "ConfigMap"), "data/server.conf").ends_with("    cache 30\n}\n"));
    let notes = [
        format!("{OURS} runs in place of mirror.example/coredns/coredns:v1.11.3."),
        "CoreDNS 1.8.4 is too old for `servfail 0` in `cache`, so configmap/settings goes without.".to_owned(),
    ];
    assert_eq!(dns.notes, notes);
}

#[rstest]
#[case::ours_would_accept_it("1.4.0", "servfail 0", "denial 100", "the plugin `ready`")]
#[case::fitting_would_drop_it("1.9.3", "", "", "`servfail 0`")]
fn a_stand_in_does_not_hide_a_corefile_that_the_real_version_refuses(
    #[case] version: &str,
    #[case] old: &str,
    #[case] new: &str,
    #[case] said: &str,
) {
    let error = fitted(&RESOLVER.replace("v1.11.3", version).replace(old, new), true, &[]).unwrap_err();
    assert!(error.message.starts_with(&format!("CoreDNS {version} refuses {said}")), "{error}");
}
