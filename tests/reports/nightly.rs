//! The scripts of the nightly job, with stand-ins for the clusters and for GitHub.

use std::fs;
use std::path::Path;
use std::process::Command;

use rstest::rstest;
use serde_json::Value;
use tempfile::TempDir;

use super::common::{BINARY, Ran, dnsdrill, run};
use super::stored;

fn script(dir: &TempDir, name: &str, arguments: &[&str]) -> Ran {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for program in ["dnsdrill", "gh"].map(|name| dir.path().join(name)).into_iter().filter(|link| !link.exists()) {
        std::os::unix::fs::symlink(root.join("tests/reports/stand-ins.sh"), program).unwrap();
    }
    let mut command = Command::new(root.join("ci").join(name));
    command.args(arguments).current_dir(dir).env_remove("GITHUB_STEP_SUMMARY");
    command.env("PATH", format!("{}:{}", dir.path().display(), std::env::var("PATH").unwrap()));
    run(command.env("DNSDRILL", dir.path().join("dnsdrill")).env("BINARY", BINARY).env("STORED", stored("v1/plain")))
}

fn index(dir: &TempDir, file: &str) -> String {
    fs::read_to_string(dir.path().join("reports/runs/nightly/index").join(file)).unwrap()
}

#[test]
fn the_matrix_has_every_listed_scenario_on_each_release() {
    let listed = run(&mut dnsdrill(&["list", "--format", "json"])).json();
    let names = listed["scenarios"].as_array().unwrap().iter().map(|scenario| &scenario["name"]);
    let expected: Vec<String> =
        names.flat_map(|name| ["1.33", "1.34"].map(|release| format!("{name} \"{release}\""))).collect();
    // The workflow passes empty options when it runs on its schedule.
    let matrix = script(&tempfile::tempdir().unwrap(), "nightly", &["matrix", "--scenarios", "", "--kubernetes", ""])
        .exits(0)
        .json();
    let shards = matrix.as_array().unwrap();
    assert_eq!(
        shards.iter().map(|shard| format!("{} {}", shard["scenario"], shard["kubernetes"])).collect::<Vec<_>>(),
        expected
    );
    assert!(shards.iter().all(|shard| shard["minutes"].as_u64().unwrap() < 110), "raise the shards' timeout-minutes");
}

#[rstest]
#[case("--scenarios", "edge-rebot")]
#[case("--kubernetes", "1.34;true")]
fn an_unknown_scenario_or_release_starts_nothing(#[case] option: &str, #[case] value: &str) {
    let dir = tempfile::tempdir().unwrap();
    assert!(script(&dir, "nightly", &[option, value]).exits(2).stderr.contains(value));
    assert!(!dir.path().join("reports").exists());
}

#[test]
fn shards_merge_into_one_index_against_the_last_night_that_left_any() {
    let dir = tempfile::tempdir().unwrap();
    script(&dir, "nightly", &["previous"]).exits(0);
    script(&dir, "nightly", &["--scenarios", "coredns-upgrade"]).exits(0);
    let baseline = &serde_json::from_str::<Value>(&index(&dir, "result.json")).unwrap()["baseline"];
    assert_eq!(
        (&baseline["compared"], &baseline["added"][0]),
        (&1.into(), &"coredns-upgrade/migrated on Kubernetes 1.33".into())
    );
    assert!(index(&dir, "summary.md").contains("| Kubernetes 1.33 | Kubernetes 1.34 |"));
}

#[test]
fn a_shard_that_left_nothing_fails_the_merge_and_is_named_in_it() {
    let dir = tempfile::tempdir().unwrap();
    for command in ["shards", "merge"] {
        script(&dir, "nightly", &[command, "--scenarios", "edge-reboot node-hosts", "--kubernetes", "1.34"]).exits(3);
    }
    let summary = index(&dir, "summary.md");
    assert!(
        summary.contains("1 as expected") && summary.contains("The shard edge-reboot-1.34 left no run"),
        "{summary}"
    );
}

#[test]
fn each_night_explores_with_a_new_seed_against_what_is_known() {
    let dir = tempfile::tempdir().unwrap();
    let night = || script(&dir, "nightly", &["explore", "--", "--engine=docker", "--format=json"]).exits(0).json();
    assert_ne!(night()["seed"], night()["seed"]);
}

#[rstest]
#[case("v010 v1.9.4 v1.10.0 v1.99.0-rc1", 0, "v1.10.0")]
#[case("v1.9.4 v1.99.0", 1, "v1.99.0")]
#[case("v010", 3, "no tag of a release")]
fn a_release_of_coredns_that_the_migration_lacks_fails(#[case] tags: &str, #[case] code: i32, #[case] said: &str) {
    let dir = tempfile::tempdir().unwrap();
    let make =
        r#"git init -q . && for tag in $0; do git update-ref "refs/tags/$tag" "$(git hash-object -w /dev/null)"; done"#;
    run(Command::new("sh").args(["-c", make, tags]).current_dir(&dir).env_remove("GIT_DIR")).exits(0);
    let ran = script(&dir, "coredns-releases", &["."]).exits(code);
    assert!((ran.stdout + &ran.stderr).contains(said));
}
