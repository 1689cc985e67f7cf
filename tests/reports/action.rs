//! The script behind action.yml, with a stand-in for GitHub. Its drills are dry runs.

use std::fs;
use std::path::Path;
use std::process::Command;

use rstest::rstest;
use tempfile::TempDir;

use super::common::{BINARY, Ran, run};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn step(dir: &TempDir, name: &str, inputs: &[(&str, &str)]) -> Ran {
    let links = [("gh", Path::new(ROOT).join("tests/reports/stand-ins.sh")), ("dnsdrill", BINARY.into())];
    links.iter().for_each(|(name, program)| std::os::unix::fs::symlink(program, dir.path().join(name)).unwrap());
    let mut command = Command::new(Path::new(ROOT).join("ci/action"));
    command.arg(name).current_dir(dir).env_remove("GITHUB_STEP_SUMMARY").env_remove("RUNNER_ENVIRONMENT");
    command.env("PATH", format!("{}:{}", dir.path().display(), std::env::var("PATH").unwrap()));
    command.envs(["CHECK", "SCENARIOS", "TOPOLOGY", "VALUES", "ACCEPT"].map(|input| (input, "")));
    command.envs([("FLAGS", "--dry-run\n--format=json"), ("OUT", "results"), ("BINARY", BINARY)]);
    run(command
        .env("RUNNER_TEMP", dir.path().join("temp"))
        .env("GITHUB_PATH", dir.path().join("path"))
        .envs(inputs.iter().copied()))
}

#[rstest]
#[case::whole("v1.2.3", 0)]
#[case::damaged("v1.2.3-damaged", 1)]
fn a_release_is_installed_only_if_its_checksum_is_right(#[case] release: &str, #[case] code: i32) {
    let dir = tempfile::tempdir().unwrap();
    step(&dir, "install", &[("ACTION_REF", release), ("ACTION_REPOSITORY", "a/b")]).exits(code);
    let added = fs::read_to_string(dir.path().join("path")).ok();
    assert_eq!(added.is_some_and(|folder| Path::new(folder.trim_end()).join("dnsdrill").exists()), code == 0);
}

#[test]
fn each_line_of_an_input_is_one_argument_and_no_shell_code() {
    let (dir, topology) = (tempfile::tempdir().unwrap(), "my $(touch ran) dns.yaml");
    fs::copy(Path::new(ROOT).join("harness/topologies/hardened.yaml"), dir.path().join(topology)).unwrap();
    let inputs =
        [("SCENARIOS", "bad-corefile \r\n\n negative-cache\n"), ("TOPOLOGY", topology), ("ACCEPT", "bad-corefile\n")];
    let plans = step(&dir, "drill", &inputs).exits(0).json()["plans"].take();
    assert_eq!((&plans[0]["scenario"], &plans[1]["scenario"]), (&"bad-corefile".into(), &"negative-cache".into()));
    assert!(plans[0]["plan"]["topology"].to_string().contains(topology) && !dir.path().join("ran").exists());
}

#[test]
fn an_error_of_check_fails_the_job_and_the_drill_runs_all_the_same() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("Corefile"), ".:53 {\n  forward\n}\n").unwrap();
    let ran = step(&dir, "drill", &[("CHECK", "Corefile"), ("SCENARIOS", "all\n"), ("TOPOLOGY", "hardened")]).exits(1);
    assert!(ran.stdout.contains("::error file=Corefile") && ran.stdout.contains("rollout-lameduck"), "{}", ran.stdout);
}

#[test]
fn with_nothing_to_do_it_does_not_pass() {
    step(&tempfile::tempdir().unwrap(), "drill", &[]).exits(2);
}
