use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rstest::rstest;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::common::{Ran, dnsdrill, run};
use super::{copy, stored};

/// A rollout in which one query, of one every 20 ms, was lost.
const ROLLOUT: &str = "a/coredns-upgrade/migrated";

/// A folder with that run in `a`, and an outage in `b`.
fn desk() -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    copy(&stored("v1/plain"), &dir.path().join("a"));
    copy(&stored("v1/diagnosed"), &dir.path().join("b"));
    dir
}

fn command(dir: &TempDir, arguments: &str) -> Command {
    let mut command = dnsdrill(&["report", "--format", "json"]);
    command.args(arguments.split(' ')).current_dir(dir).env("PATH", "");
    command
}

fn report(dir: &TempDir, arguments: &str) -> Ran {
    run(&mut command(dir, arguments))
}

fn edit(file: PathBuf, old: &str, new: &str) {
    let text = fs::read_to_string(&file).unwrap();
    assert!(text.contains(old), "{old}");
    fs::write(file, text.replace(old, new)).unwrap();
}

fn write_slos(dir: &TempDir, name: &str, rest: &str) {
    let head = format!("apiVersion: dnsdrill/v1\nkind: Scenario\nname: {name}\nsteps: [{{id: mine, observe: 1s}}]\n");
    fs::write(dir.path().join("slos.yaml"), head + rest).unwrap();
}

fn of_each(result: &Value, key: &str) -> Value {
    result["runs"].as_array().unwrap().iter().map(|run| run[key].clone()).collect()
}

/// The rules of judging may change, but not what was recorded.
#[rstest]
#[case("v1/plain", 0, &["pass"])]
#[case("v1/diagnosed", 0, &["fail"])]
#[case("v1/checked", 0, &["fail"])]
#[case("v1/rebooted", 0, &["pass"])]
// Its release passed this one, though one of two nodes had no probe.
#[case("v1/unprobed", 3, &["inconclusive"])]
// Its release passed the first two, and could not judge the third.
#[case("v1/misjudged", 1, &["fail", "inconclusive", "pass"])]
#[case("v2/surprising", 1, &["fail", "pass"])]
fn a_stored_run_opens_whole_and_is_judged_by_the_present_rules(
    #[case] name: &str,
    #[case] code: i32,
    #[case] verdicts: &[&str],
) {
    let dir = tempfile::tempdir().unwrap();
    let now = run(command(&dir, "--out out").arg(stored(name))).exits(code).json();
    let then: Value = serde_json::from_slice(&fs::read(stored(name).join("result.json")).unwrap()).unwrap();
    assert_eq!(of_each(&now, "verdict"), json!(verdicts));
    for (now, then) in now["runs"].as_array().unwrap().iter().zip(then["runs"].as_array().unwrap()) {
        for key in ["scenario", "variant", "versions", "durationMs", "steps", "checks"] {
            assert!(then[key].is_null() || now[key] == then[key], "{key}: {} was {}", now[key], then[key]);
        }
        for (index, then) in then["streams"].as_array().unwrap().iter().enumerate() {
            let keys = ["probe", "node", "server", "replica", "name", "sent", "outcomes", "latencyMs"];
            let is_same = |now: &Value| keys.iter().all(|key| now[key] == then[key]);
            assert!(now["streams"].as_array().unwrap().iter().any(is_same), "stream {index} of {}", now["streams"]);
        }
    }
    let mut written: Vec<_> =
        fs::read_dir(dir.path().join("out")).unwrap().map(|file| file.unwrap().file_name()).collect();
    written.sort();
    assert_eq!(written, ["junit.xml", "report.html", "result.json", "summary.md"]);
}

#[test]
fn the_reboot_in_a_stored_watch_is_found_anew() {
    let dir = tempfile::tempdir().unwrap();
    let streams = run(command(&dir, "--out out").arg(stored("v1/rebooted"))).json()["runs"][0]["streams"].take();
    assert_eq!((&streams[0]["excused"], &streams[1]["excused"][0]["reason"]), (&json!([]), &json!("off")));
}

#[rstest]
#[case("\"99%\"", "\"0.999%\"", "means 0.999 %, not 99.9 %")]
#[case("\"250ms\"", "\"5ms\"", "queries that leave every 20ms")]
fn a_stored_slo_that_would_now_be_refused_opens_and_is_inconclusive(
    #[case] old: &str,
    #[case] new: &str,
    #[case] said: &str,
) {
    let dir = desk();
    edit(dir.path().join(ROLLOUT).join("history.json"), old, new);
    assert!(report(&dir, "a").exits(3).json()["runs"][0]["reasons"].to_string().contains(said));
}

#[test]
fn stored_slos_meet_the_stored_probes_and_not_those_of_their_file() {
    let dir = desk();
    write_slos(&dir, "stricter", "slo: [{maxGap: 250ms}]\nprobes: [{interval: 1s}]");
    report(&dir, "a --scenario slos.yaml").exits(0);
}

#[test]
fn shards_merge_and_a_run_counts_once_however_it_is_reached() {
    let dir = desk();
    copy(&dir.path().join("a"), &dir.path().join("copy"));
    std::os::unix::fs::symlink("..", dir.path().join("a/loop")).unwrap();
    let result = report(&dir, &format!("b a copy {ROLLOUT}")).exits(0).json();
    assert_eq!(of_each(&result, "verdict"), json!(["fail", "pass"]));
    assert_eq!(result.get("repeats"), None);
}

#[rstest]
#[case("coredns-upgrade/guarded", "guarded", json!(null))]
#[case("coredns-upgrade/guarded/2", "guarded", json!(2))]
fn a_run_that_was_killed_is_inconclusive_not_absent(
    #[case] folder: &str,
    #[case] variant: &str,
    #[case] repeat: Value,
) {
    let dir = desk();
    let killed = dir.path().join("a").join(folder);
    copy(&dir.path().join(ROLLOUT), &killed);
    fs::remove_file(killed.join("history.json")).unwrap();
    let run = &report(&dir, "a").exits(3).json()["runs"][1];
    assert_eq!((&run["variant"], &run["repeat"], &run["verdict"]), (&json!(variant), &repeat, &json!("inconclusive")));
}

#[test]
fn a_run_whose_samples_are_lost_does_not_pass() {
    let dir = desk();
    fs::remove_dir_all(dir.path().join(ROLLOUT).join("samples")).unwrap();
    report(&dir, "a").exits(3);
}

#[rstest]
#[case("slo: [{maxFailures: 1}]", "", 0)]
#[case("slo: [{maxFailures: 0}]", "", 1)]
#[case("slo: [{maxFailures: $(most)}]\nparams: {most: 1}", " --set most=0", 1)]
#[case("slo: [{maxFailures: 0}]\nvariants: {other: {}, migrated: {expect: {fail: [{slo: maxFailures}]}}}", "", 0)]
fn another_scenario_judges_the_same_samples(#[case] rest: &str, #[case] flags: &str, #[case] code: i32) {
    let dir = desk();
    write_slos(&dir, "stricter", rest);
    let run = &report(&dir, &format!("a --scenario slos.yaml{flags}")).exits(code).json()["runs"][0];
    assert_eq!((&run["slo"][0]["measured"], &run["judgedBy"]), (&json!(1.0), &json!("slos.yaml")));
}

#[test]
fn another_scenario_names_a_stored_node_by_its_selector() {
    let dir = desk();
    let history = dir.path().join(ROLLOUT).join("history.json");
    let mut stored: Value = serde_json::from_slice(&fs::read(&history).unwrap()).unwrap();
    let node = stored["streams"][0]["node"].as_str().unwrap().to_owned();
    stored["selectors"] = json!({&node: "worker-3"});
    fs::write(history, stored.to_string()).unwrap();
    let judge = |selector: &str| {
        write_slos(&dir, "stricter", &format!("cluster: {{workers: 3}}\nslo: [{{maxGap: 1s, nodes: {selector}}}]"));
        report(&dir, "a --scenario slos.yaml")
    };
    let result = judge("worker-3").exits(0).json();
    assert!(result["runs"][0]["slo"][0]["worstStream"].as_str().unwrap().contains(&node));
    assert!(judge(&node).exits(2).stderr.contains("that run has no probe on"));
}

#[test]
fn the_runs_of_other_scenarios_keep_their_slos() {
    let dir = desk();
    edit(dir.path().join(ROLLOUT).join("history.json"), "\"coredns-upgrade\"", "\"mine\"");
    fs::remove_file(dir.path().join("a/result.json")).unwrap();
    write_slos(&dir, "mine", "slo: [{maxFailures: 1}]");
    assert_eq!(
        of_each(&report(&dir, "a b --scenario slos.yaml").exits(0).json(), "judgedBy"),
        json!([null, "slos.yaml"])
    );
    write_slos(&dir, "neither", "slo: [{maxFailures: 1}]");
    assert!(report(&dir, "a b --scenario slos.yaml").exits(2).stderr.contains("the runs are of"));
}

#[test]
fn the_baseline_shows_what_got_worse_and_leaves_the_exit_code() {
    let dir = desk();
    edit(dir.path().join(ROLLOUT).join("history.json"), "\"migrated\"", "\"unmigrated\"");
    fs::remove_file(dir.path().join("a/result.json")).unwrap();
    let worse = &report(&dir, "b --baseline a").exits(0).json()["baseline"]["worse"];
    assert_eq!([0, 1, 2].map(|row| &worse[row]["what"]), ["lost time", "longest gap", "no-outage"]);
    assert!(
        worse[2]["before"].as_str().unwrap().starts_with("pass")
            && worse[2]["now"].as_str().unwrap().starts_with("fail")
    );
}

#[rstest]
#[case("", 1)]
#[case("--accept coredns-upgrade", 0)]
#[case("--baseline b", 1)]
#[case("--baseline b --fail-on regression", 0)]
#[case("--baseline a --fail-on regression", 1)]
#[case("--baseline a --fail-on regression --accept coredns-upgrade", 1)]
fn a_job_fails_on_a_failure_that_is_not_accepted_or_else_only_on_a_regression(#[case] flags: &str, #[case] code: i32) {
    let dir = desk();
    edit(dir.path().join(ROLLOUT).join("history.json"), "\"migrated\"", "\"unmigrated\"");
    fs::remove_file(dir.path().join("a/result.json")).unwrap();
    write_slos(&dir, "coredns-upgrade", "slo: [{maxGap: 1s}]");
    report(&dir, format!("b --scenario slos.yaml {flags}").trim_end()).exits(code);
}

#[rstest]
#[case("today", 1, "")]
#[case("next", 0, "")]
#[case("todai", 2, "did you mean \"today\"?")]
fn stored_runs_on_two_topologies_are_held_against_either(#[case] name: &str, #[case] code: i32, #[case] said: &str) {
    let dir = desk();
    for (folder, topology) in [(ROLLOUT, "today"), ("b/coredns-upgrade/unmigrated", "next")] {
        let about = format!("\"about\": {{\"topology\": \"{topology}\",");
        edit(dir.path().join(folder).join("history.json"), "\"about\": {", &about);
    }
    write_slos(&dir, "coredns-upgrade", "slo: [{maxGap: 1s}]");
    let ran = report(&dir, &format!("a b --scenario slos.yaml --fail-on regression --against {name}")).exits(code);
    assert!(ran.stderr.contains(said), "{}", ran.stderr);
}

#[test]
fn a_baseline_that_has_none_of_the_variants_does_not_show_that_nothing_regressed() {
    report(&desk(), "a --baseline b --fail-on regression").exits(3);
}

#[rstest]
#[case("a --accept coredns-upgrad", "", "did you mean \"coredns-upgrade\"?")]
#[case("a --fail-on regression", "", "nothing to compare with")]
#[case("a b --against today", "", "at least two candidates")]
#[case("missing", "", "cannot list missing")]
#[case("a empty", "", "there is no stored run in empty")]
#[case("a --baseline empty", "", "there is no stored run in empty")]
#[case("a --out b", "", "it is not empty")]
#[case("a --scenario slos.yaml", "slo: [{maxGap: 1s, from: mine}]", "that run has no step \"mine\"")]
#[case("a --scenario slos.yaml", "slo: [{maxGap: 1s, probes: x}]\nprobes: [{name: x}]", "that run has no probe \"x\"")]
#[case("a --scenario slos.yaml", "slo: [{maxGap: 1s}]\nvariants: {x: {}, y: {}}", "has no variant \"migrated\"")]
#[case("a --scenario slos.yaml", "slo: [{maxGap: 10ms}]", "queries that leave every 20ms")]
#[case("a --scenario slos.yaml", "slo: [{minAvailability: 0.999}]", "write 99.9")]
#[case("a --scenario slos.yaml --set x=1", "slo: [{maxGap: 1s}]", "there is no parameter \"x\"")]
fn bad_input_is_named_and_nothing_is_written(#[case] arguments: &str, #[case] slos: &str, #[case] said: &str) {
    let dir = desk();
    fs::create_dir(dir.path().join("empty")).unwrap();
    write_slos(&dir, "stricter", slos);
    let ran = report(&dir, arguments).exits(2);
    assert!(ran.stderr.contains(said), "{}", ran.stderr);
    assert!(!dir.path().join("reports").exists() && !dir.path().join("b/report.html").exists());
}

#[rstest]
#[case("\"formatVersion\": 1", "\"formatVersion\": 3", "it is in format 3")]
#[case("\"steps\": [", "\"steps\": ", "line ")]
fn a_history_that_cannot_be_read_is_named(#[case] old: &str, #[case] new: &str, #[case] said: &str) {
    let dir = desk();
    let history = Path::new(ROLLOUT).join("history.json");
    edit(dir.path().join(&history), old, new);
    let stderr = report(&dir, "a").exits(2).stderr;
    assert!(stderr.contains(history.to_str().unwrap()) && stderr.contains(said), "{stderr}");
}

#[test]
fn the_summary_is_appended_to_githubs_and_no_report_is_lost_if_that_fails() {
    let dir = desk();
    let read = |name| fs::read_to_string(dir.path().join(name)).unwrap();
    fs::write(dir.path().join("step.md"), "earlier\n").unwrap();
    run(command(&dir, "a --out one").env("GITHUB_STEP_SUMMARY", "step.md")).exits(0);
    assert_eq!(read("step.md"), format!("earlier\n\n{}", read("one/summary.md")));

    let ran = run(command(&dir, "a --out two").env("GITHUB_STEP_SUMMARY", "no/such/file")).exits(3);
    assert!(ran.stderr.contains("GITHUB_STEP_SUMMARY"));
    assert_eq!(read("two/report.html"), read("one/report.html"));
}
