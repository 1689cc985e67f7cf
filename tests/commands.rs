//! Commands on a machine that has no engine: an empty PATH and a cache of the test's own.

mod common;

use std::fs;
use std::path::Path;

use common::{Ran, dnsdrill, run};
use rstest::rstest;
use serde_json::json;

fn on_bare_machine(dir: &Path, arguments: &[&str]) -> Ran {
    run(dnsdrill(arguments).current_dir(dir).env("PATH", "").env("DNSDRILL_CACHE", dir.join("cache")))
}

#[rstest]
#[case("docker", "a Docker engine that answers")]
#[case("sandbox", "micromamba")]
fn doctor_gives_each_missing_prerequisite_its_remedy(#[case] engine: &str, #[case] missing: &str) {
    let dir = tempfile::tempdir().unwrap();
    let report = on_bare_machine(dir.path(), &["doctor", "--engine", engine, "--format", "json"]).exits(3).json();
    let check = report["checks"].as_array().unwrap().iter().find(|check| check["what"] == missing).unwrap();
    assert_eq!(check["ok"], false);
    assert!(check["remedy"].is_string());
    assert!(!dir.path().join("cache").exists());
}

#[rstest]
fn without_an_engine_a_run_is_inconclusive_and_says_what_to_do(#[values("docker", "sandbox")] engine: &str) {
    let dir = tempfile::tempdir().unwrap();
    let ran = on_bare_machine(dir.path(), &["scenario", "edge-reboot", "--engine", engine]).exits(3);
    assert!(ran.stderr.contains("help: "), "{}", ran.stderr);
    assert_eq!(fs::read_dir(dir.path().join("cache/v1/work")).unwrap().count(), 0);
    assert_eq!(fs::read_dir(dir.path().join("reports/runs")).unwrap().count(), 0);
}

#[rstest]
#[case(&[], "--topology")]
#[case(&["--topology", "kubadm"], "did you mean \"kubeadm\"?")]
#[case(&["--topology", "kubeadm", "--budget", "15s"], "give at least 3m")]
#[case(&["--topology", "kubeadm", "--max-gap", "10ms"], "every 50ms")]
#[case(&["--topology", "kubeadm", "--set", "workers=3"], "no parameter")]
#[case(&["--topology", "kubeadm", "--keep"], "--keep")]
#[case(&["--topology", "kubeadm", "--baseline", "gone"], "gone/exploration.json")]
#[case(&["--topology", "kubeadm", "--baseline", "."], "missing field `findings`")]
fn explore_refuses_bad_input_before_it_starts_anything(#[case] flags: &[&str], #[case] said: &str) {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("exploration.json"), "{}").unwrap();
    let ran = on_bare_machine(dir.path(), &[&["explore"], flags].concat()).exits(2);
    assert!(ran.stderr.contains(said), "{}", ran.stderr);
    assert!(!dir.path().join("reports").exists());
}

#[test]
fn explore_without_an_engine_is_inconclusive_and_its_dry_run_needs_none() {
    let dir = tempfile::tempdir().unwrap();
    let explore = |flags: &[&str]| on_bare_machine(dir.path(), &[&["explore", "--topology", "k3s"], flags].concat());
    assert_eq!(explore(&[]).exits(3).stdout, "");
    assert_eq!(fs::read_dir(dir.path().join("reports/runs")).unwrap().count(), 0);
    let [first, again] = [(); 2].map(|()| explore(&["--dry-run", "--seed", "7"]).exits(0).stdout);
    assert!(
        first == again && first.contains("\n  kube-proxy hangs on every node, then a replica is deleted;"),
        "{first}"
    );
}

#[test]
fn verbose_logs_the_programs_that_are_run_and_leaves_the_result_alone() {
    let dir = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("/bin/false", dir.path().join("docker")).unwrap();
    let doctor = |flags: &[&str]| {
        let mut command = dnsdrill(&["doctor", "--engine", "docker"]);
        run(command.args(flags).env("PATH", dir.path()).env("DNSDRILL_CACHE", dir.path().join("cache"))).exits(3)
    };
    let (quiet, verbose) = (doctor(&[]), doctor(&["-v"]));
    assert!(verbose.stderr.contains("running docker version"), "{}", verbose.stderr);
    assert_eq!((&*quiet.stderr, quiet.stdout), ("", verbose.stdout));
}

#[test]
fn a_folder_that_holds_anything_is_never_used_for_results() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("result.json"), "mine").unwrap();
    on_bare_machine(dir.path(), &["scenario", "edge-reboot", "--out", "."]).exits(2);
    assert_eq!(fs::read_to_string(dir.path().join("result.json")).unwrap(), "mine");
}

#[test]
fn clean_removes_the_workspace_of_a_dead_command_and_spares_a_living_one() {
    let dir = tempfile::tempdir().unwrap();
    let [dead, living] = ["0000dead", "0000a11e"].map(|name| dir.path().join("cache/v1/work").join(name));
    [&dead, &living].into_iter().for_each(|workspace| fs::create_dir_all(workspace).unwrap());
    let lock = fs::File::create(living.join("lock")).unwrap();
    lock.lock().unwrap();
    on_bare_machine(dir.path(), &["clean"]).exits(0);
    assert_eq!((dead.exists(), living.exists()), (false, true));
}

fn migrate(corefile: &str, from: &str, to: &str) -> Ran {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("Corefile"), corefile).unwrap();
    on_bare_machine(dir.path(), &["migrate", "--from", from, "--to", to, "Corefile"])
}

#[test]
fn migrate_prints_the_corefile_and_tells_each_change_apart_from_it() {
    let ran = migrate(
        ". {\n    # mine\n    kubernetes {\n        upstream\n        pods insecure\n    }\n}\n",
        "1.6.7",
        "v1.8.4",
    )
    .exits(0);
    assert_eq!(ran.stdout, ". {\n    # mine\n    kubernetes {\n        pods insecure\n    }\n}\n");
    assert!(ran.stderr.starts_with("Corefile: line 4: ") && ran.stderr.lines().count() == 1, "{}", ran.stderr);
}

#[test]
fn migrate_changes_the_corefile_of_a_config_map_and_nothing_else() {
    let old = "# ours\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  Corefile: |\n    . {\n      kubernetes {\n        \
               upstream\n        ttl 5\n      }\n    }\n  other: 'upstream'\n";
    let ran = migrate(old, "1.6.7", "v1.8.4").exits(0);
    assert_eq!(ran.stdout, old.replace("        upstream\n", ""));
    assert!(ran.stderr.starts_with("Corefile: line 9: "), "{}", ran.stderr);

    let json =
        |text| json!({"kind": "ConfigMap", "apiVersion": "v1", "metadata": {"name": "a"}, "data": {"Corefile": text}});
    let ran = migrate(&json(". {\n kubernetes {\n  upstream\n  ttl 5\n }\n}").to_string(), "1.6.7", "v1.8.4");
    assert_eq!(ran.exits(0).json(), json(". {\n kubernetes {\n  ttl 5\n }\n}"));
}

#[rstest]
#[case(". {\n}\n", "1.8.4", "1.8.0", 1, "downgrade")]
#[case(". {\n}\n", "1.8.4", "1.99.0", 1, "the newest version known is")]
#[case(". {\n    log\n", "1.8.0", "v1.8.4", 2, "--> Corefile:")]
#[case(". {\n    federation\n}\n", "1.6.2", "v1.13.1", 1, "`federation`, which went with 1.7.0")]
#[case(". {\n    log\n    own\n}\n", "1.6.2", "v1.13.1", 1, "name it with --plugin")]
#[case(". {\n file db {\n  transfer to *\n }\n}\n", "1.6.2", "v1.13.1", 1, "`transfer to *` in `file`")]
#[case(
    ". {\n bind ::1\n proxy . ::2\n proxy a ::3\n}\n",
    "1.3.1",
    "v1.13.1",
    1,
    "would lack the `acl`, `bind` or `view`"
)]
#[case(
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: dns}, data: {a.override: proxy . ::1}}",
    "1.3.1",
    "v1.13.1",
    1,
    "key a.override"
)]
#[case("Dear reader,\n", "1.6.2", "v1.13.1", 2, "neither a manifest nor a Corefile")]
#[case("", "1.6.2", "v1.13.1", 2, "it is empty")]
#[case(
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}",
    "1.6.2",
    "v1.13.1",
    2,
    "no ConfigMap in it has a key Corefile"
)]
fn migrate_prints_nothing_when_it_refuses(
    #[case] text: &str,
    #[case] from: &str,
    #[case] to: &str,
    #[case] code: i32,
    #[case] said: &str,
) {
    let ran = migrate(text, from, to).exits(code);
    assert!(ran.stdout.is_empty() && ran.stderr.contains(said), "{}", ran.stderr);
}
