//! Tests on real kind clusters, always in the sandbox. They need root and minutes, so `cargo test` skips them and
//! `ci/test` runs them.

#[path = "../common/apart.rs"]
mod apart;
mod clients;
#[path = "../common/mod.rs"]
mod common;
mod conformance;
mod docker;
mod drills;
mod edge_reboot;
mod explore;
mod field;
mod images;
mod interruption;
mod own_cluster;
mod secrets;
mod snapshots;
mod steps;
mod topologies;
mod unwinding;
mod visits;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use common::{Ran, dnsdrill};
use serde_json::Value;

fn out_of(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("runs").join(name)
}

/// An empty folder for a test's results, which stay for whoever must find out why it failed.
fn out(name: &str) -> PathBuf {
    let dir = out_of(name);
    fs::remove_dir_all(&dir).ok();
    dir
}

fn scenario(name: &str, arguments: &str) -> Command {
    let mut command = dnsdrill(&["scenario", "--engine", "sandbox", "--format", "json"]);
    command.args(arguments.split_whitespace()).arg("--out").arg(out(name));
    command
}

/// Lets the progress through, so that a long test shows where it is.
fn run_aloud(command: &mut Command) -> Ran {
    common::run(command.stderr(Stdio::inherit()))
}

/// The entry of a list that has this value under this key.
#[track_caller]
fn find<'a>(list: &'a Value, key: &str, value: &str) -> &'a Value {
    list.as_array()
        .unwrap()
        .iter()
        .find(|entry| entry[key] == value)
        .unwrap_or_else(|| panic!("no {key} {value} in {list}"))
}

/// Each run's variant and verdict.
fn verdicts(result: &Value) -> Vec<String> {
    let verdict = |run: &Value| format!("{} {}", run["variant"].as_str().unwrap(), run["verdict"].as_str().unwrap());
    result["runs"].as_array().unwrap().iter().map(verdict).collect()
}

/// The rule behind each of a run's diagnoses, the longest first.
fn causes(run: &Value) -> Vec<&str> {
    let mut diagnoses: Vec<&Value> = run["diagnoses"].as_array().unwrap().iter().collect();
    diagnoses.sort_by_key(|one| (one["startMs"].as_f64().unwrap() - one["endMs"].as_f64().unwrap()) as i64);
    diagnoses.iter().map(|one| one["cause"].as_str().unwrap()).collect()
}

/// Fails with the reasons alone: a whole result is too long to read.
#[track_caller]
fn as_expected(ran: Ran) -> Value {
    let result = ran.json();
    let reasons: Vec<_> =
        result["runs"].as_array().unwrap().iter().map(|run| (&run["variant"], &run["reasons"])).collect();
    assert_eq!(ran.code, Some(0), "{reasons:#?}");
    result
}

#[test]
#[ignore = "makes real clusters"]
fn each_other_incident_fails_when_broken_and_passes_when_fixed() {
    let expected = [
        "default pass",
        "unchanged pass",
        "running fail",
        "stock fail",
        "rebalanced fail",
        "unmigrated fail",
        "migrated pass",
        "delete-recreate fail",
        "guarded pass",
        "missing-key fail",
        "reconciled pass",
    ];
    let variants: String =
        expected.iter().map(|run| format!(" --variant {}", run.split(' ').next().unwrap())).collect();
    let shortened = "--set nodeGrace=20s --set toleration=10s --set outageLimit=20s --set outage=12s";
    let names = "anti-affinity-price apiserver-cut control-plane-loss coredns-upgrade installer-rerun node-hosts";
    let result = as_expected(run_aloud(&mut scenario("incidents", &format!("{names} {shortened}{variants}"))));
    assert_eq!(verdicts(&result), expected);

    let diagnosed = [
        ("running", "apiUnreachable", "worker-1 was cut off from the API"),
        ("stock", "nodeLost", "All 2 replicas were on control-plane-1, which lost power"),
        ("rebalanced", "nodeLost", "1 of 2 replicas was on control-plane-1"),
        ("unmigrated", "noReadyEndpoint", "unknown property 'upstream'"),
        ("delete-recreate", "noReadyEndpoint", "Deployment coredns was deleted by step “second”"),
        ("missing-key", "noReadyEndpoint", "non-existent config key: NodeHosts"),
    ];
    for (variant, cause, words) in diagnosed {
        let run = find(&result["runs"], "variant", variant);
        let said: Vec<_> =
            run["diagnoses"].as_array().unwrap().iter().map(|one| one["summary"].as_str().unwrap()).collect();
        assert!(causes(run)[0] == cause && said.concat().contains(words), "{variant}: {said:?}");
    }

    let rebalanced = find(&result["runs"], "variant", "rebalanced");
    assert_eq!(rebalanced["changedTimings"].as_array().unwrap().len(), 2);
    let disruption = &rebalanced["streams"][0]["disruptions"][0];
    assert!((30.0..70.0).contains(&disruption["lossPercent"].as_f64().unwrap()), "{disruption}");
    assert!(disruption["lengthMs"].as_f64().unwrap() > 10_000.0, "{disruption}");
    assert!(find(&result["runs"], "variant", "migrated")["standIns"].to_string().contains("declared, not run"));
}

#[test]
#[ignore = "needs the sandbox"]
fn the_real_coredns_starts_on_a_corefile_only_once_it_is_migrated() {
    let start = |corefile: &str| {
        let script = r#"printf %s "$0" >/Corefile; timeout 8 /opt/kubernetes/coredns -conf /Corefile"#;
        let docker = r#"exec docker run --rm --network none --entrypoint sh "$DNSDRILL_NODE_IMAGE" -c "$0" "$1""#;
        common::run(&mut dnsdrill(&["sandbox", "--", "sh", "-c", docker, script, corefile]))
    };
    let old = include_str!("../data/Corefile.1.2.6");
    assert!(start(old).exits(1).stderr.contains("Unknown directive 'proxy'"));

    let migrated =
        common::run(&mut dnsdrill(&["migrate", "--from", "1.2.6", "--to", "v1.8.4", "tests/data/Corefile.1.2.6"]))
            .exits(0);
    // It is still serving when `timeout` ends it.
    assert!(start(&migrated.stdout).exits(124).stdout.contains("CoreDNS-1.8.4"));
}
