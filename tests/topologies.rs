//! A user's own topology, as far as it goes without an engine, helm or kubectl.

mod common;

use std::fs;

use common::{Ran, dnsdrill, run};
use rstest::rstest;
use serde_json::{Value, json};

const RESOLVER: &str = include_str!("data/kustomization/resolver.yaml");
const COREFILE: &str = ". {\n\thealth\n\tready\n\tkubernetes cluster.local\n}";
const KIND: &str = "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n";
const SCENARIO: &str =
    "apiVersion: dnsdrill/v1\nkind: Scenario\nname: mine\nsteps: [{observe: 1s}]\nslo: [{maxGap: 1s}]\n";

/// In a folder with these files, on a machine that has no program at all.
fn scenario(files: &[(&str, &str)], arguments: &[&str]) -> Ran {
    let dir = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    let mut command = dnsdrill(&["scenario", "--coredns-stand-in"]);
    run(command.args(arguments).current_dir(&dir).env("PATH", "").env("DNSDRILL_CACHE", dir.path().join("cache")))
}

fn plans(files: &[(&str, &str)], arguments: &[&str]) -> Vec<Value> {
    let mut shown = scenario(files, &[arguments, &["--dry-run", "--format", "json"]].concat()).exits(0).json();
    serde_json::from_value(shown["plans"].take()).unwrap()
}

#[test]
fn each_candidate_gets_every_scenario_under_its_own_name() {
    let candidates = ["--candidate", "today=kubeadm", "--candidate", "next=a.yaml"];
    let plans = plans(&[("a.yaml", RESOLVER)], &[&["bad-corefile", "negative-cache"][..], &candidates].concat());
    let said = |plan: &Value| (plan["variant"].clone(), plan["plan"]["topology"].to_string().contains("a.yaml"));
    let pair = [(json!("today"), false), (json!("next"), true)];
    assert_eq!(plans.iter().map(said).collect::<Vec<_>>(), [pair.clone(), pair].concat());
}

#[rstest]
#[case(&["--topology", "kubeadm"], "control-plane-loss, expected to pass")]
#[case(&["--candidate", "x=kubeadm", "--candidate", "y=spread"], "control-plane-loss/y, expected to pass")]
fn a_run_on_the_users_dns_is_not_named_after_a_remedy(#[case] flags: &[&str], #[case] heading: &str) {
    let shown = scenario(&[], &[&["control-plane-loss", "--dry-run"], flags].concat()).exits(0).stdout;
    assert!(shown.contains(heading), "{shown}");
}

#[test]
fn each_built_in_scenario_is_skipped_with_a_reason_or_has_no_remedy_and_names_no_object() {
    let plans = plans(&[("my dns é/all.yaml", RESOLVER)], &["--all", "--topology", "my dns é"]);
    let listed = run(&mut dnsdrill(&["list", "--format", "json"])).json();
    assert_eq!(plans.len(), listed["scenarios"].as_array().unwrap().len());
    let running: Vec<&Value> = plans.iter().filter(|plan| !plan["plan"]["skip"].is_string()).collect();
    assert!(running.iter().any(|plan| plan["scenario"] == "control-plane-loss" && plan["variant"] == "rebalanced"));
    for plan in running.iter().map(|plan| &plan["plan"]) {
        assert_eq!(plan["expect"], "pass");
        let steps = format!("{}{}", plan["setup"], plan["steps"]);
        for word in
            ["remedy", "coredns", "kube-dns", "\"patch\"", "\"replace\"", "\"set\"", "\"apply\"", "upgradeCoreDns"]
        {
            assert!(!steps.contains(word), "{} has {word}", plan["name"]);
        }
    }
}

#[test]
fn on_another_topology_the_default_variant_runs_alone_without_its_remedies() {
    let file = "apiVersion: dnsdrill/v1\nkind: Scenario\nname: mine\ntopology: edge\nparams: {a: 1s, b: 1s}\n\
        otherTopologies: {params: {b: 3s}}\n\
        setup: [{remedy: true, scale: {object: dns/workload, replicas: 3}}, {observe: $(a)}]\n\
        steps: [{id: more, remedy: true, load: {qps: 9}}, {id: cure, remedy: true, rolloutRestart: {object: dns/workload}},\n  \
        {observe: $(b)}, {heal: more}]\n\
        slo: [{id: gap, maxRecovery: {after: cure, within: 1s}}]\n\
        variants: {other: {}, usual: {default: true, params: {a: 2s}, expect: {fail: [{slo: gap}]}}}";
    let plans = plans(&[("s.yaml", file)], &["s.yaml", "--topology", "spread"]);
    let plan = &plans[0]["plan"];
    assert_eq!(json!([plans.len(), plans[0]["variant"], plan["expect"]]), json!([1, "usual", "pass"]));
    assert_eq!(plan["topology"], json!([{"builtin": "spread"}]));
    assert_eq!(plan["setup"], json!([{"observe": "2s"}]));
    assert_eq!(plan["steps"], json!([{"id": "cure", "observe": "1ms"}, {"observe": "3s"}]));
}

#[test]
fn a_skipped_run_starts_nothing_and_is_shown_with_its_reason_but_never_as_a_pass() {
    let arguments = ["node-hosts", "--topology", "spread"];
    let run = scenario(&[], &[&arguments[..], &["--format", "json"]].concat()).exits(3).json()["runs"][0].take();
    assert_eq!(json!([run["verdict"], run["asExpected"]]), json!(["skipped", false]));
    let table = scenario(&[], &arguments).exits(3).stdout;
    assert!(table.contains("skipped: its k3s server installs its own DNS") && !table.contains("pass"), "{table}");
}

#[rstest]
#[case("spread", json!("the topology has no node-local cache"))]
#[case("node-local-cache", Value::Null)]
#[case("hardened", Value::Null)]
fn a_scenario_for_a_node_cache_is_skipped_without_one(#[case] topology: &str, #[case] skip: Value) {
    assert_eq!(plans(&[], &["node-cache-update", "--topology", topology])[0]["plan"]["skip"], skip);
}

#[test]
fn every_built_in_topology_can_be_planned_and_has_the_hazards_of_its_model_and_no_error() {
    let listed = run(&mut dnsdrill(&["list", "--format", "json"])).json();
    let mut warnings = serde_json::Map::new();
    for name in listed["topologies"].as_array().unwrap().iter().map(|topology| topology["name"].as_str().unwrap()) {
        assert!(
            !scenario(&[], &["apiserver-cut", "--dry-run", "--topology", name]).exits(0).stdout.contains("in place of")
        );
        let file = format!("harness/topologies/{name}.yaml");
        let report = run(&mut dnsdrill(&["check", &file, "--format", "json"])).exits(0).json();
        warnings.insert(name.to_owned(), report["findings"].as_array().unwrap().len().into());
    }
    let expected = json!({"kubeadm": 2, "spread": 0, "daemonset": 0, "node-local-cache": 1, "k3s": 4, "kubespray": 2, "edge": 2, "hardened": 0});
    assert_eq!(Value::Object(warnings), expected);
}

#[rstest]
#[case::file("dns/all.yaml", "service/names")]
#[case::folder("dns", "service/names")]
#[case::list("[kubeadm, {manifests: dns}]", "service/names")]
#[case::placeholders("{manifests: blank.yaml, set: {NAME: filled}}", "service/filled")]
#[case::corefile("Corefile", "its rights are kubeadm's")]
#[case::config_map("config.json", "its rights are kubeadm's")]
fn a_topology_has_many_forms(#[case] form: &str, #[case] shown: &str) {
    let config =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"Corefile": COREFILE}});
    let files = [
        ("in/s.yaml", &*format!("{SCENARIO}topology: {form}")),
        ("in/dns/all.yaml", RESOLVER),
        ("in/blank.yaml", &RESOLVER.replace("name: names", "name: %{NAME}%")),
        ("in/Corefile", COREFILE),
        ("in/config.json", &config.to_string()),
    ];
    let plan = scenario(&files, &["in/s.yaml", "--dry-run"]).exits(0).stdout;
    assert!(plan.contains(shown), "{plan}");
}

#[test]
fn set_fills_the_placeholders_of_a_topology_beside_parameters_and_hides_secret_ones() {
    let blank = RESOLVER.replace("cluster.local", "%{DOMAIN}%").replace("pods insecure", "endpoint __TOKEN__");
    let flags = ["--set", "DOMAIN=cluster.local", "--set", "outage=7s", "--set", "TOKEN=hunter2"];
    let plan =
        plans(&[("a.yaml", &blank)], &[&["apiserver-cut", "--topology", "a.yaml"][..], &flags].concat()).remove(0);
    assert_eq!(plan["plan"]["topology"][0]["set"]["DOMAIN"], "cluster.local");
    assert!(plan["params"]["outage"] == "7s" && !plan.to_string().contains("hunter2"), "{plan}");
}

#[rstest]
#[case(&["--topology", "spred"], "did you mean \"spread\"?")]
#[case(&["--topology", "gone.yaml"], "cannot read")]
#[case(&["--topology", "blank.yaml"], "blank.yaml:30: the placeholder %{DOMAIN}% was never replaced")]
#[case(&["--topology", "a.yaml", "--set", "DOMAIN=x"], "there is no parameter \"DOMAIN\"")]
#[case(&["--topology", "rights.yaml"], "neither a workload that serves DNS nor a Corefile")]
#[case(&["--topology", "unreachable.yaml"], "no Service on UDP port 53")]
#[case(&["--topology", "Corefile"], "probes the `ready` plugin")]
#[case(&["--topology", "a.yaml", "--topology", "Corefile"], "has a server of its own")]
#[case(&["--topology", "a.yaml", "--values", "a.yaml"], "--values is for a Helm chart")]
#[case(&["--topology", "chart", "--values", "gone.yaml"], "cannot read")]
#[case(&["--topology", "a.yaml", "--image", "mirror.example/coredns/cordns=b"], "did you mean")]
#[case(&["--topology", "chart", "--values", "a.yaml", "--topology", "chart"], "--candidate old=FILE")]
#[case(&["--topology", "a.yaml", "--candidate", "x=a.yaml", "--candidate", "y=a.yaml"], "leave --topology out")]
#[case(&["--topology", "chart", "--candidate", "x=a.yaml", "--candidate", "y=gone.yaml"], "gone.yaml")]
#[case(&["--candidate", "x=a.yaml", "--candidate", "x=spread"], "one candidate has nothing to be compared with")]
#[case(&["--candidate", "../x=a.yaml", "--candidate", "y=spread"], "small letters, digits and dashes")]
#[case(&["--accept", "apiserver-cu"], "did you mean \"apiserver-cut\"?")]
#[case(&["--baseline", "chart"], "there is no stored run in chart")]
#[case(&["--topology", "a.yaml", "--variant", "running"], "only the default variant")]
fn a_topology_that_cannot_run_is_refused_before_anything_starts(#[case] flags: &[&str], #[case] said: &str) {
    let files = [
        ("a.yaml", RESOLVER),
        ("blank.yaml", &RESOLVER.replace("cluster.local", "%{DOMAIN}%")),
        ("rights.yaml", RESOLVER.split("---\n").next().unwrap()),
        ("unreachable.yaml", &RESOLVER.replace("port: 53", "port: 54")),
        ("Corefile", &COREFILE.replace("ready", "log")),
        ("chart/Chart.yaml", ""),
    ];
    let ran = scenario(&files, &[&["apiserver-cut"], flags].concat()).exits(2);
    assert!(ran.stderr.contains(said) && ran.stdout.is_empty(), "{}", ran.stderr);
}

#[rstest]
#[case(&["--topology", "spred"], "did you mean \"spread\"?")]
#[case(&["--topology", "spread", "--set", "DOMAIN=a"], "there is no parameter")]
#[case(&["--topology", "spread", "--context", "a"], "cannot be used with")]
fn conformance_takes_a_topology_for_a_cluster_of_its_own(#[case] flags: &[&str], #[case] said: &str) {
    let ran = run(dnsdrill(&["conformance"]).args(flags).env("PATH", "").env("KUBECONFIG", "/dev/null")).exits(2);
    assert!(ran.stderr.contains(said), "{}", ran.stderr);
}

fn with_kind_file(rest: &str) -> Ran {
    let file = format!("{SCENARIO}cluster: {{kindConfig: kind.yaml}}");
    scenario(
        &[("s.yaml", &file), ("kind.yaml", &format!("{KIND}{rest}"))],
        &["s.yaml", "--dry-run", "--format", "json"],
    )
}

#[test]
fn a_kind_file_gives_the_cluster_its_nodes_and_its_network() {
    let rest = "nodes: [{}, {role: worker}, {role: worker}]\nnetworking: {ipFamily: dual, kubeProxyMode: nftables}";
    let cluster = with_kind_file(rest).exits(0).json()["plans"][0]["plan"]["cluster"].take();
    let seen = json!([cluster["controlPlanes"], cluster["workers"], cluster["ipFamily"], cluster["proxyMode"]]);
    assert_eq!(seen, json!([1, 2, "dual", "nftables"]));
}

#[rstest]
#[case("networking: {disableDefaultCNI: true}", "installs no other pod network")]
#[case("networking: {kubeProxyMode: none}", "iptables or nftables")]
#[case("networking: {serviceSubnet: 10.0.0.0/8}", "overlaps")]
#[case("networking: {podsubnet: 10.1.0.0/16}", "did you mean \"podSubnet\"?")]
#[case("nodes: [{image: a}, {image: b}]", "different images")]
#[case("kubeadmConfigPatches: ['networking: {dnsDomain: corp}']", "cluster.local")]
#[case("nodes: [{kubeadmConfigPatches: ['skipPhases: [addon/coredns]']}]", "add-ons")]
fn what_cannot_work_in_a_kind_file_is_refused_with_its_line(#[case] rest: &str, #[case] said: &str) {
    let ran = with_kind_file(rest).exits(2);
    assert!(ran.stderr.contains(said) && ran.stderr.contains("kind.yaml:3: "), "{}", ran.stderr);
}
