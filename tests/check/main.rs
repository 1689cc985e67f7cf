//! `dnsdrill check`: each case spoils one thing in a sound installation.

#[path = "../common/mod.rs"]
mod common;
mod pull_request;
mod repository;

use std::fs;

use common::{Ran, dnsdrill, run};
use rstest::rstest;
use serde_json::{Value, json};

const SOUND: &str = include_str!("../data/kustomization/resolver.yaml");
const NAME: &str = "my dns é.yaml";
const SLICES: &str = "  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}\n";
const NO_SPREAD: (&str, &str) = ("DoNotSchedule", "ScheduleAnyway");
const SERVER: &str = "- name: server";
const NO_CAPABILITY: (&str, &str) =
    (SERVER, "- name: server\n          securityContext: {capabilities: {drop: [ALL]}}");
const SIDECAR: (&str, &str) = ("      volumes:", "        - {name: logs, image: shipper}\n      volumes:");
const SCALER: &str = "---\napiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: grow}\n\
                      spec: {minReplicas: 2, scaleTargetRef: {kind: Deployment, name: resolver}}\n";

fn check(content: impl AsRef<[u8]>, flags: &[&str]) -> Ran {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join(NAME), content).unwrap();
    run(dnsdrill(&["check", NAME]).args(flags).current_dir(dir.path()))
}

fn report(content: impl AsRef<[u8]>, flags: &[&str]) -> Value {
    check(content, &[flags, &["--format", "json"]].concat()).json()
}

fn edited(edits: &[(&str, &str)]) -> String {
    edits.iter().fold(SOUND.to_owned(), |text, (old, new)| {
        assert_eq!(text.matches(old).count(), 1, "{old}");
        text.replace(old, new)
    })
}

fn without(kind: &str) -> String {
    let documents = SOUND.split("---\n").filter(|document| !document.contains(&format!("\nkind: {kind}\n")));
    documents.collect::<Vec<_>>().join("---\n")
}

fn column<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|entry| entry[key].as_str().unwrap()).collect()
}

#[rustfmt::skip]
#[rstest]
#[case(&[("{name: settings}", "{name: settings, items: [{key: server.conf, path: server.conf}, {key: Hosts, path: h}]}")], "missing-config-key error", "key: Hosts")]
#[case(&[("configMap: {name: settings}", "projected: {sources: [{configMap: {name: settings, items: [{key: server.conf, path: server.conf}, {key: x, path: x}]}}]}")], "missing-config-key error", "key: x")]
#[case(&[("  server.conf:", "  Server.conf:")], "missing-config-key error", "args:")]
#[case(&[("172.20.0.10", "%{CLUSTER_DNS}%")], "placeholder error", "clusterIP")]
#[case(&[("172.20.0.10", "DNS_ADDRESS")], "placeholder error", "clusterIP")]
#[case(&[("mirror.example", "ecr.REGION.example")], "placeholder error", "image:")]
#[case(&[("cluster.local", "__PILLAR__DNS__DOMAIN__")], "placeholder error", "in-addr.arpa")]
#[case(&[("cluster.local", "CLUSTER_DOMAIN")], "placeholder error", "in-addr.arpa")]
#[case(&[("/etc/resolv.conf", "__PILLAR__UPSTREAM__SERVERS__")], "placeholder error", "forward")]
#[case(&[("/etc/resolv.conf", "{{ .Values.upstream }}")], "placeholder error", "forward")]
#[case(&[("v1.11.3", "1.9.3")], "corefile-refused error", "servfail")]
#[case(&[("pods insecure", "upstream")], "corefile-refused error", "upstream")]
#[case(&[("pods insecure", "pod insecure")], "corefile-refused error", "pod insecure")]
#[case(&[("forward .", "proxy .")], "corefile-refused error", "proxy")]
#[case(&[("errors", "erors")], "corefile-refused error", "erors")]
#[case(&[("errors", "erors"), ("coredns/coredns", "own/coredns")], "corefile-refused warning", "erors")]
#[case(&[("errors", "hosts /a a.test\n        hosts /more b.test")], "corefile-refused error", "hosts /more")]
#[case(&[("    .:53 {", "    . {\n    }\n    dns://.:53 {")], "corefile-refused error", "dns://")]
#[case(&[("        }\n    }\n", "        }\n")], "corefile-refused warning", ".:53")]
#[case(&[("errors", "errors:")], "corefile-refused error", "errors")]
#[case(&[("lameduck 5s", "lameduck 5")], "corefile-refused error", "lameduck")]
#[case(&[("selector: {app: resolver}", "selector: {app: resolvers}")], "service-selector error", "resolvers")]
#[case(&[(", {name: tcp, port: 53, protocol: TCP}", "")], "service-port warning", "name: udp")]
#[case(&[("{name: udp, port: 53, protocol: UDP}, ", "")], "service-port error", "name: tcp")]
#[case(&[("protocol: UDP", "protocol: UDP, targetPort: dns")], "service-port error", "name: udp")]
#[case(&[(".:53", ".:5300")], "service-port error", "name: udp")]
#[case(&[("errors", "bind 127.0.0.1")], "service-port error", "name: udp")]
#[case(&[("port: 8181", "port: 8282")], "probe-port error", "readinessProbe")]
#[case(&[(SERVER, "- name: server\n          livenessProbe: {httpGet: {path: /health, port: 80}}")], "probe-port error", "livenessProbe")]
#[case(&[("        ready", "        ready 127.0.0.1:8181")], "probe-port error", "readinessProbe")]
#[case(&[("path: /ready", "path: /readyz")], "probe-port error", "readinessProbe")]
#[case(&[("port: 8181", "port: 8181, scheme: HTTPS")], "probe-port error", "readinessProbe")]
#[case(&[("httpGet: {path: /ready, port: 8181}", "tcpSocket: {port: 8282}")], "probe-port error", "readinessProbe")]
#[case(&[("port: 8181", "port: 8282"), SIDECAR], "probe-port warning", "readinessProbe")]
#[case(&[("protocol: UDP", "protocol: UDP, targetPort: '53'")], "service-port error", "name: udp")]
#[case(&[("{name: udp, port: 53", "{name: udp, port: 5353"), ("name: names", "name: kube-dns")], "service-port error", "name: udp")]
#[case(&[("name: names, namespace: naming", "name: kube-dns, namespace: other")], "service-selector warning", "kube-dns")]
#[case(&[("mountPath: /conf", "mountPath: /elsewhere")], "missing-config-key error", "volumeMounts")]
#[case(&[("          args: [-conf, /conf/server.conf]\n", "")], "missing-config-key error", "volumeMounts")]
#[case(&[("errors", "rewrite name a.test b.test"), ("/etc/resolv.conf", "[::1]:53")], "forwards-to-itself error", "forward")]
#[case(&[("dnsPolicy: Default", "dnsPolicy: None\n      dnsConfig: {nameservers: [172.20.0.10]}")], "forwards-to-itself error", "dnsPolicy")]
#[case(&[("    .:53 {", "    cluster.local {\n      whoami\n    }\n    .:53 {")], "swallowed-zone warning", "cluster.local {")]
#[case(&[(".:53", "a.test:53")], "swallowed-zone warning", "kubernetes cluster")]
#[case(&[(SERVER, "- name: server\n          lifecycle: {preStop: {exec: {command: [sh, -c, sleep 28]}}}"), ("dnsPolicy: Default", "terminationGracePeriodSeconds: 30")], "grace-period warning", "termination")]
#[case(&[("apiVersion: policy/v1", "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {selector: {}}}\n---\napiVersion: policy/v1")], "budget-blocks-drain warning", "minAvailable")]
#[case(&[NO_CAPABILITY], "bind-capability error", "drop:")]
#[case(&[NO_CAPABILITY, ("v1.11.3", "1.10.1")], "bind-capability warning", "drop:")]
#[case(&[("/etc/resolv.conf", "127.0.0.1")], "forwards-to-itself error", "forward")]
#[case(&[("/etc/resolv.conf", "172.20.0.10:53")], "forwards-to-itself error", "forward")]
#[case(&[("dnsPolicy: Default", "dnsPolicy: ClusterFirst"), ("name: names", "name: kube-dns")], "forwards-to-itself error", "dnsPolicy")]
#[case(&[("errors", "hosts")], "swallowed-zone error", "hosts")]
#[case(&[("errors", "template ANY ANY local")], "swallowed-zone error", "ANY ANY")]
#[case(&[("/etc/resolv.conf", "/etc/resolv.conf\n        forward corp.test 192.0.2.1")], "swallowed-zone warning", "forward")]
#[case(&[("errors", "template IN AAAA {\n          rcode NXDOMAIN\n        }")], "nxdomain-for-type warning", "rcode")]
#[case(&[("errors", "rewrite name suffix .a.test .b.test")], "one-way-rewrite warning", "rewrite")]
#[case(&[("servfail 0", "serve_stale"), ("v1.11.3", "1.6.7")], "stale-denial warning", "serve_stale")]
#[case(&[("minAvailable: 1", "minAvailable: 2")], "budget-blocks-drain warning", "minAvailable")]
#[case(&[("minAvailable: 1", "maxUnavailable: 0")], "budget-blocks-drain warning", "maxUnavailable: 0")]
#[case(&[("dnsPolicy: Default", "terminationGracePeriodSeconds: 4")], "grace-period warning", "termination")]
#[case(&[("dnsPolicy: Default", "tolerations: [{operator: Exists}]")], "tolerates-dead-node warning", "tolerations")]
#[case(&[("replicas: 2", "replicas: 2\n  replicas: 1"), ("maxUnavailable: 1", "maxUnavailable: 25%")], "single-replica warning", "replicas: 1")]
#[case(&[(SLICES, "")], "endpointslice-permission error", "rules:")]
#[case(&[("[endpointslices], verbs: [list, watch]", "[endpointslices], verbs: [list]")], "endpointslice-permission error", "rules:")]
#[case(&[("replicas: 2", "replicas: 1"), ("maxUnavailable: 1", "maxUnavailable: 25%")], "single-replica warning", "replicas")]
#[case(&[NO_SPREAD], "replicas-share-node warning", "topologySpreadConstraints")]
#[case(&[("maxSkew: 1", "maxSkew: 2")], "replicas-share-node warning", "topologySpreadConstraints")]
#[case(&[NO_SPREAD, ("dnsPolicy: Default", "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: other}}}]}}")], "replicas-share-node warning", "affinity")]
#[case(&[("values: [resolver]", "values: [other]"), ("Deployment\nmetadata: {", "Deployment\nmetadata: { ")], "no-disruption-budget warning", "{ name")]
#[case(&[("minAvailable: 1", "maxUnavailable: 51%")], "no-disruption-budget warning", "51%")]
#[case(&[("lameduck 5s", "lameduck 0s")], "no-lameduck warning", "health")]
#[case(&[("lameduck 5s", "# lameduck 5s")], "no-lameduck warning", "health")]
#[case(&[("readinessProbe", "livenessProbe")], "no-readiness-probe warning", "name: server")]
#[case(&[("/ready, port: 8181", "/health, port: 8080")], "no-readiness-probe warning", "readinessProbe")]
#[case(&[("        ready\n", "")], "no-readiness-probe error", "readinessProbe")]
#[case(&[("maxUnavailable: 1", "maxUnavailable: 2")], "rollout-to-zero warning", "strategy")]
#[case(&[("maxUnavailable: 1", "maxUnavailable: 100%")], "rollout-to-zero warning", "strategy")]
#[case(&[("rollingUpdate: {maxUnavailable: 1}", "type: Recreate")], "rollout-to-zero warning", "strategy")]
#[case(&[("kind: Deployment", "kind: DaemonSet"), ("strategy", "updateStrategy"), ("errors", "bind 169.254.20.10")], "rollout-to-zero warning", "updateStrategy")]
fn a_hazard_is_the_only_finding_and_has_its_line(#[case] edits: &[(&str, &str)], #[case] found: &str, #[case] on_line: &str) {
    let content = edited(edits);
    let (rule, severity) = found.split_once(' ').unwrap();
    let line = content.lines().position(|line| line.contains(on_line)).unwrap() + 1;
    let report = check(&content, &["--format", "json"]).exits(i32::from(severity == "error")).json();
    assert_eq!(column(&report["findings"], "rule"), [rule], "{report:#}");
    let finding = &report["findings"][0];
    assert_eq!(json!([finding["severity"], finding["file"], finding["line"]]), json!([severity, NAME, line]));
    assert_ne!(finding["fix"], "");
    check(&content, &["--strict"]).exits(1);
}

#[rustfmt::skip]
#[rstest]
#[case::as_it_is(&[])]
#[case::optional_key(&[("{name: settings}", "{name: settings, optional: true, items: [{key: server.conf, path: server.conf}, {key: x, path: x}]}")])]
#[case::renamed_key(&[("{name: settings}", "{name: settings, items: [{key: main, path: server.conf}]}"), ("  server.conf:", "  main:")])]
#[case::sub_path(&[("mountPath: /conf}", "mountPath: /c, subPath: server.conf}"), ("-conf, /conf/server.conf", "-conf=/c")])]
#[case::variable(&[("/etc/resolv.conf", "{$UPSTREAM_SERVER}")])]
#[case::template_plugin(&[("errors", "template IN A x {\n          answer \"{{ .Name }} 60 IN A 192.0.2.1\"\n          rcode NXDOMAIN\n        }")])]
#[case::comment(&[("errors", "errors # {{ managed }} __OLD__")])]
#[case::vendor_tag(&[("v1.11.3", "v1.11.3-FIPS.2")])]
#[case::zone_on_two_addresses(&[("    .:53 {", "    . {\n      bind 192.0.2.1\n    }\n    .:53 {\n        bind 192.0.2.2")])]
#[case::unused_snippet(&[("    .:53 {", "    (old) {\n      proxy . 192.0.2.1\n    }\n    .:53 {")])]
#[case::before_endpoint_slices(&[(SLICES, ""), ("v1.11.3", "1.8.0"), ("servfail 0", "denial 100")])]
#[case::no_endpoints(&[(SLICES, ""), ("pods insecure", "noendpoints")])]
#[case::wildcards(&[(SLICES, "  - {apiGroups: ['*'], resources: ['*'], verbs: ['*']}\n")])]
#[case::autoscaled(&[("  replicas: 2\n", ""), ("[resolver]}]}}\n", &format!("[resolver]}}]}}}}\n{SCALER}"))])]
#[case::anti_affinity(&[NO_SPREAD, ("dnsPolicy: Default", "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: resolver}}}]}}")])]
#[case::host_port(&[NO_SPREAD, ("- name: server", "- name: server\n          ports: [{containerPort: 53, hostPort: 53}]")])]
#[case::pre_stop(&[("lameduck 5s", ""), ("- name: server", "- name: server\n          lifecycle: {preStop: {sleep: {seconds: 5}}}")])]
#[case::letters_in_an_address(&[("/etc/resolv.conf", "[2001:DB8::BEEF:1]:53 FACE::1")])]
#[case::other_port(&[(".:53", ".:5300"), ("UDP}", "UDP, targetPort: 5300}"), ("TCP}", "TCP, targetPort: dns}"), (SERVER, "- name: server\n          ports: [{name: dns, containerPort: 5300}]")])]
#[case::capability_given_back(&[NO_CAPABILITY, ("drop: [ALL]", "drop: [ALL], add: [NET_BIND_SERVICE]")])]
#[case::hosts_for_a_zone(&[("errors", "hosts /etc/hosts wiki.test")])]
#[case::hosts_that_pass_on(&[("errors", "hosts {\n          fallthrough\n        }")])]
#[case::forward_to_another_block(&[("/etc/resolv.conf", "127.0.0.1:5301"), ("    .:53 {", "    .:5301 {\n      whoami\n    }\n    .:53 {")])]
#[case::rewrite_undone(&[("errors", "rewrite name suffix .a.test .b.test answer auto")])]
#[case::brief_toleration(&[("dnsPolicy: Default", "tolerations: [{operator: Exists, effect: NoExecute, tolerationSeconds: 5}]")])]
#[case::port_of_a_sidecar(&[("port: 8181", "port: 8282"), SIDECAR, ("shipper", "shipper, ports: [{containerPort: 8282}]")])]
#[case::as_go_writes_defaults(&[("protocol: UDP", "protocol: UDP, targetPort: 0"), ("protocol: TCP", "protocol: ''")])]
#[case::probe_of_the_dns_port(&[(SERVER, "- name: server\n          livenessProbe: {tcpSocket: {port: 53}}")])]
#[case::second_port_asks_the_first(&[("    .:53 {", "    .:5300 {\n      forward . 172.20.0.10\n    }\n    .:53 {")])]
#[case::rounded_down(&[("maxUnavailable: 1", "maxUnavailable: 99%")])]
#[case::daemon_set(&[("kind: Deployment", "kind: DaemonSet"), NO_SPREAD, ("values: [resolver]", "values: [other]")])]
fn what_only_resembles_a_hazard_is_none(#[case] edits: &[(&str, &str)]) {
    let report = check(edited(edits), &["--strict", "--format", "json"]).exits(0).json();
    assert_eq!(report, json!({"schemaVersion": 1, "findings": [], "couldNotTell": [], "waived": [], "notLookedInto": [], "skippedFiles": 0}));
}

#[rstest]
#[case(without("ConfigMap"), &["missing-config-key", "corefile-refused", "no-lameduck"])]
#[case(without("ClusterRole"), &["endpointslice-permission"])]
#[case(without("ClusterRoleBinding"), &["endpointslice-permission"])]
#[case(without("Service").split("apiVersion: policy").next().unwrap().to_owned(), &["no-disruption-budget"])]
#[case(edited(&[("v1.11.3", "latest"), (SLICES, "")]), &["corefile-refused", "endpointslice-permission"])]
#[case(edited(&[("errors", "import /elsewhere/more")]), &["corefile-refused"])]
fn a_rule_that_lacks_its_object_says_so(#[case] content: String, #[case] rules: &[&str]) {
    let report = report(&content, &[]);
    assert_eq!((column(&report["findings"], "rule"), column(&report["couldNotTell"], "rule")), (vec![], rules.into()));
    assert!(check(&content, &["--strict"]).exits(0).stdout.contains("could not tell: "));
}

#[test]
fn a_bare_corefile_is_judged_by_the_version_given_and_else_names_its_range() {
    let corefile = ".:53 {\n\thealth {\n\t\tlameduck 5s\n\t}\n\tkubernetes {\n\t\tupstream\n\t}\n}";
    assert!(check(corefile, &[]).exits(0).stdout.contains("`upstream` in `kubernetes` is refused from 1.7.0"));
    check(corefile, &["--coredns", "1.6.9"]).exits(0);
    assert!(check(corefile, &["--coredns", "v1.7.0"]).exits(1).stdout.starts_with(&format!("{NAME}:6: error")));
}

#[test]
fn an_imported_key_is_judged_by_the_version_of_its_reader() {
    let imported = ("data:\n  server", "data:\n  a.more: |\n    log\n    proxy . 192.0.2.1\n  server");
    let content = edited(&[("errors", "import *.more"), imported]);
    let line = content.lines().position(|line| line.contains("proxy")).unwrap() + 1;
    assert_eq!(report(&content, &[])["findings"][0]["line"], line);
}

#[test]
fn node_cache_fills_its_own_placeholders_but_not_those_in_its_arguments() {
    let content = edited(&[
        ("kind: Deployment", "kind: DaemonSet"),
        ("strategy: {rollingUpdate: {maxUnavailable: 1}}", "updateStrategy: {type: OnDelete}"),
        ("coredns/coredns:v1.11.3", "k8s-dns-node-cache:1.26.4"),
        ("/etc/resolv.conf", "__PILLAR__CLUSTER__DNS__"),
        ("-conf, /conf/server.conf", "-localip, __PILLAR__LOCAL__DNS__"),
    ]);
    let report = report(&content, &[]);
    assert_eq!(column(&report["findings"], "message"), ["the placeholder __PILLAR__LOCAL__DNS__ was never replaced"]);
}

#[rstest]
#[case("%{DOMAIN}%", "DOMAIN")]
#[case("%{DOMAIN}%", "%{DOMAIN}%")]
#[case("__PILLAR__DNS__DOMAIN__", "__PILLAR__DNS__DOMAIN__")]
#[case("__PILLAR__DNS__DOMAIN__", "PILLAR__DNS__DOMAIN")]
#[case("__PILLAR__DNS__DOMAIN__", "DNS__DOMAIN")]
#[case("${DOMAIN}", "DOMAIN")]
#[case("CLUSTER_DOMAIN", "CLUSTER_DOMAIN")]
fn set_fills_a_placeholder(#[case] placeholder: &str, #[case] key: &str) {
    let content = edited(&[("cluster.local", placeholder)]);
    check(&content, &[]).exits(1);
    check(&content, &["--strict", "--set", &format!("{key}=cluster.local")]).exits(0);
}

#[rstest]
#[case(edited(&[("cluster.local", "%{DOMAIN}%")]), &["--set", "DOMIAN=a"], "did you mean \"DOMAIN\"?")]
#[case(edited(&[("cluster.local", "%{DOMAIN}%")]), &["--set", "DOMAIN=a\nb: c"], "line break")]
#[case(edited(&[("replicas: 2", "replicas: {{ .Values.count }}")]), &[], "never rendered\n  --> my dns é.yaml:43:13")]
#[case(format!("{{{{- if .Values.on }}}}\n{SOUND}"), &[], "never rendered")]
#[case("apiVersion: v1\nkind: List\nitems: []\n".into(), &[], "holds no DNS")]
#[case("apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: coredns}".into(), &[], "not looked into: the chart and the values of helmrelease/coredns")]
#[case(edited(&[("errors", "errors # dnsdrill-waive no-lameduk: later")]), &[], "did you mean \"no-lameduck\"?")]
#[case(edited(&[("errors", "errors # dnsdrill-waive no-lameduck")]), &[], "gives no reason")]
#[case(edited(&[("  replicas: 2", "\treplicas: 2")]), &[], "not valid YAML")]
#[case("kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n".into(), &[], "cluster.kindConfig")]
#[case("nameserver 192.0.2.1\nsearch example.org\n".into(), &[], "resolv.conf")]
#[case("replicaCount: 2\ncache: true\n".into(), &[], "neither a manifest nor a Corefile")]
#[case(edited(&[("kind: ConfigMap", "kind: Configmap")]), &[], "did you mean \"ConfigMap\"?")]
#[case("# nothing\n".into(), &[], "it is empty")]
fn what_cannot_be_checked_is_refused_with_its_cause(
    #[case] content: String,
    #[case] flags: &[&str],
    #[case] said: &str,
) {
    let ran = check(content, flags).exits(2);
    assert!(ran.stderr.contains(said) && ran.stderr.contains("help: ") && ran.stdout.is_empty(), "{}", ran.stderr);
}

fn spoilt() -> String {
    edited(&[(SLICES, ""), ("pods insecure", "upstream"), NO_SPREAD, ("172.20.0.10", "DNS_ADDRESS")])
}

fn objects() -> Value {
    serde_saphyr::from_multiple::<Value>(&spoilt()).unwrap().into()
}

fn typed_list(object: &Value) -> String {
    let mut item = object.as_object().unwrap().clone();
    let kind = format!("{}List", item.remove("kind").unwrap().as_str().unwrap());
    json!({"apiVersion": item.remove("apiVersion"), "kind": kind, "items": [item]}).to_string()
}

fn powershell(text: &str) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[rstest]
#[case::crlf(spoilt().replace('\n', "\r\n").into_bytes(), true)]
#[case::byte_order_mark(format!("\u{feff}{}", spoilt()).into_bytes(), true)]
#[case::powershell(powershell(&spoilt()), true)]
#[case::tabs_in_the_corefile(spoilt().replace("        errors", "    \terrors\t").into_bytes(), true)]
#[case::no_final_newline(spoilt().trim_end().into(), true)]
#[case::comments(spoilt().replace("---\n", "--- # {{ next }}\n").into_bytes(), true)]
#[case::empty_documents(format!("---\n{}---\n", spoilt().replace("---\n", "---\n# none\n---\n")).into_bytes(), false)]
#[case::list(serde_saphyr::to_string(&json!({"apiVersion": "v1", "kind": "List", "items": objects()})).unwrap().into_bytes(), false)]
#[case::json(json!({"kind": "List", "items": objects()}).to_string().into_bytes(), false)]
#[case::typed_lists(objects().as_array().unwrap().iter().map(typed_list).collect::<String>().into_bytes(), false)]
#[case::json_with_tabs(format!("{:#}", json!({"kind": "List", "items": objects()})).replace("\n  ", "\n\t").into_bytes(), false)]
#[case::json_with_escapes(objects().to_string().replace("errors", r"errors # \ud83d\udd27 \\ud83d").into_bytes(), false)]
#[case::json_with_points(objects().to_string().replace(":2,", ":2.0,").into_bytes(), false)]
#[case::json_array(format!("{:#}", objects()).into_bytes(), false)]
#[case::json_stream(objects().as_array().unwrap().iter().map(|it| format!("{it:#}\n")).collect::<String>().into_bytes(), false)]
fn a_manifest_as_people_save_it_means_the_same(#[case] content: Vec<u8>, #[case] keeps_lines: bool) {
    let (clean, saved) = (report(spoilt(), &[]), report(content, &[]));
    let messages = |report| column(report, "message").into_iter().collect::<std::collections::BTreeSet<_>>();
    assert_eq!(messages(&clean["findings"]).len(), 4);
    assert_eq!(messages(&saved["findings"]), messages(&clean["findings"]));
    assert!(!keeps_lines || saved == clean);
}

#[test]
fn every_scenario_that_a_finding_names_is_built_in() {
    let named: std::collections::BTreeMap<String, String> =
        serde_saphyr::from_str(include_str!("../../src/dns/lint/scenarios.yaml")).unwrap();
    let listed = run(&mut dnsdrill(&["list", "--format", "json"])).json();
    assert!(named.values().all(|name| column(&listed["scenarios"], "name").contains(&name.as_str())));
    assert_eq!(report(edited(&[NO_SPREAD]), &[])["findings"][0]["scenario"], "control-plane-loss");
    assert_eq!(
        report(edited(&[("/ready, port: 8181", "/health, port: 8080")]), &[])["findings"][0]["scenario"],
        Value::Null
    );
}

#[rstest]
#[case(&[("lameduck 5s", "")], &["lameduck 35s", "terminationGracePeriodSeconds: 45"])]
#[case(&[NO_SPREAD], &["whenUnsatisfiable: DoNotSchedule", "force_tcp"])]
#[case(&[("minAvailable: 1", "minAvailable: 2")], &["maxUnavailable: 1"])]
#[case(&[("dnsPolicy: Default", "tolerations: [{operator: Exists}]")], &["tolerationSeconds: 5"])]
#[case(&[("kind: Deployment", "kind: DaemonSet"), ("errors", "bind 169.254.20.10")], &["maxSurge: 1"])]
fn a_fix_is_what_the_topology_that_passes_the_scenario_has(#[case] edits: &[(&str, &str)], #[case] settings: &[&str]) {
    let report = report(edited(edits), &[]);
    let advised: Vec<&str> = report["findings"][0]["fix"].as_str().unwrap().split('`').skip(1).step_by(2).collect();
    assert_eq!(advised, settings);
    for setting in advised {
        assert!(include_str!("../../harness/topologies/hardened.yaml").contains(setting), "{setting}");
    }
}

#[test]
fn a_cache_that_sends_a_name_of_the_central_server_upstream_is_found() {
    let central = edited(&[("errors", "hosts {\n          192.0.2.1 wiki.test\n          fallthrough\n        }")]);
    let with_cache = |upstream: &str| {
        let cache = include_str!("../data/node-cache.yaml").replace("UPSTREAM", upstream);
        column(&report(format!("{central}---\n{cache}"), &[])["findings"], "rule").join(" ")
    };
    assert_eq!([with_cache("/etc/resolv.conf"), with_cache("172.20.0.10")], ["cache-bypass", ""]);

    let cache = include_str!("../data/node-cache.yaml").replace("UPSTREAM", "192.0.2.1");
    let central = edited(&[("cluster.local", "shop.internal"), ("/etc/resolv.conf", "192.0.2.1")]);
    assert!(
        report(format!("{central}---\n{cache}"), &[])["findings"].to_string().contains("sends shop.internal. upstream")
    );
}
