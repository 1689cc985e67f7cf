//! What one run does cannot reach the next, and a snapshot that is not right is not used.

use std::fs;
use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::Value;

use super::apart::{Apart, assert_says, list};
use super::common::run;
use super::docker::Docker;
use super::{as_expected, run_aloud, scenario, verdicts};

const FILE: &str = "tests/clusters/snapshots/scenario.yaml";

/// On an engine that outlives its commands, since a sandbox takes all with it.
#[test]
#[ignore = "makes real clusters"]
fn what_a_run_did_is_gone_for_the_next_also_after_a_kill() {
    let (docker, apart) = (Docker::start(), Apart::with_sandbox());
    let start = |flags: &str| apart.start(docker.scenario(&apart, FILE, flags).env("LOOT", apart.path("loot")));

    let killed = start("--variant spoils --set linger=10m").after("step 7/7", 0).signal(Signal::SIGKILL);
    assert!(killed.stderr.contains("creating a kind cluster") && !killed.stderr.contains("failed"));
    apart.await_no_process();
    let saved = list(apart.path("v1/snapshots"));
    let content = fs::read(&saved[0]).unwrap();
    let origin = apart.report().json()["runs"][0]["cluster"].take();
    assert_eq!(origin["origin"], "restored");

    // `spoils` first looks for the marks of the run that was killed.
    let ran = start("--variant spoils --variant inspects --jobs 1").end();
    assert!(!ran.stderr.contains("creating a kind cluster"));
    assert!(ran.stderr.find("spoils: deleting the cluster").unwrap() < ran.stderr.find("inspects: restoring").unwrap());
    let result = as_expected(ran);
    assert_eq!(verdicts(&result), ["spoils pass", "inspects pass"]);
    assert_eq!([&result["runs"][0]["cluster"], &result["runs"][1]["cluster"]], [&origin, &origin]);
    // The old kubeconfig does reach the new copy.
    let read = |file: &str| fs::read_to_string(apart.out.join(file)).unwrap();
    assert_says(&read("snapshots/inspects/logs/run-1.log"), "secrets is forbidden");
    let said = format!("restored from a snapshot of {}", origin["savedAt"].as_str().unwrap());
    ["report.html", "junit.xml"].into_iter().for_each(|file| assert_says(&read(file), &said));
    assert_says(&read("summary.md"), &said.replace(':', "\\:"));

    assert!(list(apart.path("v1/snapshots")) == saved && fs::read(&saved[0]).unwrap() == content);
    apart.assert_nothing_is_left();
    docker.stop();
}

#[test]
#[ignore = "makes real clusters"]
fn the_first_control_plane_has_the_same_part_in_a_copy_as_in_a_new_cluster() {
    for (flag, origin) in [("--fresh", "created"), ("", "restored")] {
        let arguments = format!("{FILE} --variant several-control-planes {flag}");
        let result = as_expected(run_aloud(&mut scenario(&format!("leaders-{origin}"), &arguments)));
        assert_eq!(result["runs"][0]["cluster"]["origin"], origin);
    }
}

#[test]
#[ignore = "makes real clusters"]
fn a_copy_that_is_not_as_it_was_saved_is_discarded() {
    let apart = Apart::with_sandbox();
    let origin = |flags: &str| {
        fs::remove_dir_all(&apart.out).ok();
        let mut command = apart.scenario(&format!("{FILE} --engine sandbox {flags}"));
        as_expected(apart.start(command.env("LOOT", apart.path("loot"))).end())["runs"][0]["cluster"].take()
    };
    let snapshots = || list(apart.path("v1/snapshots"));
    assert_eq!(origin("--variant asks-for-a-new-one")["reason"], "the scenario asks for one");
    assert!(snapshots().is_empty());
    let first = origin("--variant inspects");

    let file = &snapshots()[0];
    let text = fs::read_to_string(file).unwrap();
    let mut snapshot: Value = serde_json::from_str(text.split_once('\n').unwrap().1).unwrap();
    snapshot["inventory"].as_array_mut().unwrap().push("Namespace vanished".into());
    fs::write(file, snapshot.to_string()).unwrap();
    let checksum = run(Command::new("sha256sum").arg(file)).exits(0).stdout;
    fs::write(file, format!("{}\n{snapshot}", &checksum[..64])).unwrap();

    let second = origin("--variant inspects");
    assert_says(&second["discarded"].to_string(), "it lacks Namespace vanished");
    assert!(second["savedAt"] != first["savedAt"] && snapshots().len() == 1);
    apart.assert_nothing_is_left();
    run(&mut apart.dnsdrill("clean --cache")).exits(0);
    assert!(snapshots().is_empty());
}
