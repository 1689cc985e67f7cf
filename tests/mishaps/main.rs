//! The long sweep of mishaps, on real clusters in the sandbox: `ci/test mishaps`.

#[path = "../common/apart.rs"]
mod apart;
#[path = "../common/mod.rs"]
#[expect(dead_code, reason = "every command here has a cache of its own")]
mod common;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use apart::{Apart, Job, assert_says, doubts, list};
use common::run;
use nix::sys::signal::{Signal, kill};
use rstest::rstest;

fn start(apart: &Apart, variant: &str) -> Job {
    apart.start(&mut apart.scenario(&format!("tests/clusters/bad-luck.yaml --engine sandbox --variant {variant}")))
}

/// `has_samples`: the probes were running by then.
#[rstest]
#[case("using the sandbox", 0, false)]
#[case("using the sandbox", 1000, false)]
#[case("adding the agent", 200, false)]
#[case("creating a kind cluster", 300, false)]
#[case("creating a kind cluster", 10_000, false)]
#[case("preparing the nodes", 500, false)]
#[case("saving a snapshot", 2000, false)]
#[case("restoring a cluster", 3000, false)]
#[case("starting the probes", 500, false)]
#[case("step 2/3", 1000, true)]
#[case("collecting samples", 0, true)]
#[case("deleting the cluster", 200, true)]
#[ignore = "makes real clusters"]
fn after_a_kill_at_any_moment_the_record_opens_and_all_is_removed(
    #[case] moment: &str,
    #[case] delay_ms: u64,
    #[case] has_samples: bool,
) {
    let apart = Apart::with_sandbox();
    let killed = start(&apart, "short").after(moment, delay_ms).signal(Signal::SIGKILL);
    assert_eq!(killed.code, None);
    apart.await_no_process();

    // By then the record is whole.
    let has_ended = killed.stderr.contains("deleting the cluster");
    let result = &apart.report().exits(if has_ended { 0 } else { 3 }).json()["runs"][0];
    if !has_ended {
        assert_says(&doubts(result), "its command was killed");
    }
    assert!(!has_samples || result["streams"][0]["outcomes"]["ok"].as_u64() > Some(100), "{}", result["streams"]);

    let next = if delay_ms == 0 { "sandbox -- true" } else { "clean" };
    apart.start(&mut apart.dnsdrill(next)).end().exits(0);
    apart.assert_nothing_is_left();
}

#[rstest]
#[case("using the sandbox", 300)]
#[case("adding the agent", 200)]
#[case("creating a kind cluster", 6000)]
#[case("restoring a cluster", 300)]
#[ignore = "makes real clusters"]
fn ctrl_c_before_the_cluster_is_up_leaves_nothing_behind(#[case] moment: &str, #[case] delay_ms: u64) {
    let apart = Apart::with_sandbox();
    start(&apart, "short").after(moment, delay_ms).signal(Signal::SIGINT).exits(130);
    apart.assert_nothing_is_left();
}

#[rstest]
#[case("probes-stay-down", &["went unobserved", "The probe frozen on control-plane-1 fell silent", "diskless on control-plane-1 said: error: cannot write samples"])]
#[case("fault-does-nothing", &["does not hold: control-plane-1 still reaches an API server"])]
#[case("api-hangs", &["the API server does not answer"])]
#[ignore = "makes real clusters"]
fn a_mishap_in_the_cluster_is_named_and_is_no_pass(#[case] variant: &str, #[case] said: &[&str]) {
    let apart = Apart::with_sandbox();
    let result = &start(&apart, variant).end().exits(3).json()["runs"][0];
    let reasons = doubts(result) + &result["notes"].to_string();
    said.iter().for_each(|words| assert_says(&reasons, words));
    apart.assert_nothing_is_left();
}

#[test]
#[ignore = "makes real clusters"]
fn an_engine_that_hangs_ends_a_long_step() {
    let apart = Apart::with_sandbox();
    let job = start(&apart, "in-a-fault").after("step 2/2", 4000);
    kill(apart.dockerd(), Signal::SIGSTOP).unwrap();
    let result = &job.end().exits(3).json()["runs"][0];
    assert_says(&doubts(result), "the Docker engine has died or hangs: `docker version");
    assert!(result["steps"][1]["endMs"].as_f64() < Some(600_000.0));
    apart.assert_nothing_is_left();
}

#[test]
#[ignore = "makes real clusters"]
fn clean_spares_another_machines_watch_whose_heartbeat_was_only_held_up() {
    let apart = Apart::with_sandbox();
    let mut command = apart.scenario("tests/clusters/bad-luck.yaml --engine sandbox --variant visitors-from-elsewhere");
    apart.start(command.env("DNSDRILL", common::BINARY)).end().exits(0);
}

#[test]
#[ignore = "loads every core"]
fn a_healthy_cluster_on_a_starved_machine_does_not_fail() {
    let apart = Apart::with_sandbox();
    let result = &start(&apart, "starved").end().json()["runs"][0];
    assert!(result["steps"][0]["endMs"].as_f64() > Some(30_000.0) && result["steps"][1].is_object(), "{result}");
    for judged in result["slo"].as_array().unwrap().iter().chain([result]) {
        assert_ne!(judged["verdict"], "fail", "{}", result["slo"]);
    }
}

#[test]
#[ignore = "fetches packages"]
fn a_first_build_that_is_interrupted_or_killed_is_redone_once_for_all_who_wait() {
    let apart = Apart::bare();
    let build = || apart.start(&mut apart.dnsdrill("sandbox -- docker images"));
    build().after("fetching Docker", 6000).signal(Signal::SIGINT).exits(130);
    apart.assert_nothing_is_left();

    let killed = build().after("fetching Docker", 6000);
    let waiting = [build(), build()].map(|job| job.after("waiting for another dnsdrill to build engine", 0));
    killed.signal(Signal::SIGKILL);
    let ran = waiting.map(|job| job.end().exits(0));
    ran.iter().for_each(|ran| assert_says(&ran.stdout, "dnsdrill/node"));
    for work in ["fetching Docker", "fetching Kubernetes", "making the node image"] {
        assert_eq!(ran.iter().filter(|ran| ran.stderr.contains(work)).count(), 1, "{work}");
    }
    run(&mut apart.dnsdrill("clean --cache")).exits(0);
    assert!(list(apart.path("v1/entries")).is_empty());
    apart.assert_nothing_is_left();
}

/// Scripts stand in for both. They wait side by side.
#[test]
#[ignore = "waits for deadlines"]
fn a_tool_or_a_credential_plugin_that_hangs_is_given_up() {
    let apart = Apart::bare();
    let write = |name, content: &str| fs::write(apart.path(name), content).unwrap();
    write("kustomization.yaml", "resources: []");
    write("kustomize", "#!/bin/sh\n/bin/sleep 130 2>&-\n");
    fs::set_permissions(apart.path("kustomize"), fs::Permissions::from_mode(0o755)).unwrap();
    write(
        "kubeconfig",
        "contexts: [{name: c, context: {cluster: c, user: u}}]\n\
         clusters: [{name: c, cluster: {server: 'http://127.0.0.1:1'}}]\n\
         users: [{name: u, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: ./kustomize, interactiveMode: Never}}}]",
    );
    let [tool, plugin] = ["conformance --topology .", "watch --context c"].map(|arguments| {
        let mut command = apart.dnsdrill(arguments);
        apart.start(command.current_dir(&apart.dir).env("PATH", apart.dir.path()).env("KUBECONFIG", "kubeconfig"))
    });
    assert_says(&tool.end().exits(3).stderr, "did not end within 2m");
    assert_says(&plugin.end().exits(2).stderr, "credential plugin did not end within 120 s");
    apart.await_no_process();
}
