//! The diagnoses of real runs: every built-in variant, and other outages, whose names begin with `field-`.
//!
//! tests/data/catalogue.tar.gz holds their histories and samples. tests/data/catalogue.tsv says what broke each: those
//! labels are model-labelled, from each scenario's steps. A line is a run, a probe or `*`, and the right hops and causes.

use std::fs::{self, File};

use flate2::read::GzDecoder;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::common::{Ran, dnsdrill, run};

fn unpacked() -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    let archive = GzDecoder::new(File::open("tests/data/catalogue.tar.gz").unwrap());
    tar::Archive::new(archive).unpack(dir.path().join("runs")).unwrap();
    dir
}

fn report(dir: &TempDir, runs: &str) -> Ran {
    run(dnsdrill(&["report", "--format", "json", "--out", "out", runs]).current_dir(dir))
}

/// One run, judged once its history has been changed.
fn changed(name: &str, change: impl FnOnce(&mut Value)) -> (Ran, TempDir) {
    let (dir, name) = (unpacked(), format!("runs/{name}"));
    let file = dir.path().join(&name).join("history.json");
    let mut history: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    change(&mut history);
    fs::write(file, history.to_string()).unwrap();
    (report(&dir, &name), dir)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("none")
}

fn title(run: &Value) -> String {
    format!("{}/{}", text(&run["scenario"]), text(&run["variant"]))
}

/// What the sentences must say of outages that were once not explained.
const SENTENCES: [(&str, &str); 11] = [
    ("field-mistakes/dead-forward", "(it gained \"forward . 192.0.2.250 {\")"),
    (
        "field-mistakes/target-port",
        "Service kube-dns was changed at 2.0 s by step 1 (it gained \"ports: UDP 53 to 5353",
    ),
    ("field-mistakes/flushed", "step 1 (run [\"iptables\""),
    ("field-wildcard-search/default", "app-full-name on control-plane-1 got 192.0.2.80 in place of 10.96.0.1 (wrong)"),
    ("field-no-nameservers/default", "was deleted by step 3. Pod coredns-"),
    ("field-no-nameservers/default", "kept crashing, and logged \"plugin/forward: no nameservers found\""),
    ("field-scale-down-stuck-flow/default", "by step “shrink”, because kube-proxy was stopped by step “frozen”"),
    ("field-tolerates-for-ever/default", "tolerates NoExecute without a limit"),
    ("field-upstream-without-tcp/default", "over TCP, which logged \"[ERROR] plugin/errors"),
    (
        "node-cache-hang/liveness-probe",
        "was stopped by step “hang”, between 2.0 s and 10.6 s, when its restart was reported",
    ),
    ("drain-without-budget/no-budget", "was pending, with the event \"Warning FailedScheduling"),
];

#[test]
fn nine_disruptions_in_ten_get_their_hop_and_cause_and_none_gets_a_wrong_one() {
    let labels: Vec<Vec<&str>> =
        include_str!("../data/catalogue.tsv").lines().map(|it| it.split('\t').collect()).collect();
    let result = report(&unpacked(), "runs").json();
    let (runs, mut right, mut all) = (result["runs"].as_array().unwrap(), 0, 0);
    for run in runs {
        assert!(run["asExpected"] == true || title(run).starts_with("field-"), "{}: {}", title(run), run["reasons"]);
        let diagnoses = run["diagnoses"].as_array().unwrap();
        let allowed = |probe: &str| {
            let label = labels.iter().find(|label| label[0] == title(run) && [probe, "*"].contains(&label[1]));
            label.map_or(&[][..], |label| &label[2..])
        };
        for diagnosis in diagnoses {
            let probe = text(&diagnosis["streams"][0]).split(' ').next().unwrap();
            let (hop, cause) = (text(&diagnosis["hop"]), text(&diagnosis["cause"]));
            let fits = |label: &&str| {
                label
                    .split_once(' ')
                    .is_some_and(|it| ["none", it.0].contains(&hop) && ["notFound", it.1].contains(&cause))
            };
            assert!(allowed(probe).iter().any(fits), "{}: {hop} {cause}: {}", title(run), diagnosis["summary"]);
        }
        for stream in run["streams"].as_array().unwrap() {
            for disruption in stream["disruptions"].as_array().unwrap() {
                let diagnosis = &diagnoses[disruption["diagnosis"].as_u64().unwrap() as usize];
                right += usize::from(diagnosis["hop"].is_string() && diagnosis["cause"] != "notFound");
                all += 1;
            }
        }
    }
    println!("{right} of {all} disruptions, in {} runs", runs.len());
    assert!(all > 50 && 10 * right >= 9 * all, "{right} of {all}");

    for (name, words) in SENTENCES {
        let diagnoses = runs.iter().find(|run| title(run) == name).unwrap()["diagnoses"].as_array().unwrap();
        let said: String = diagnoses.iter().map(|diagnosis| text(&diagnosis["summary"])).collect();
        assert!(said.contains(words), "{name}: {said}");
    }
    assert!(!result.to_string().contains("was not ready, with the event \\\"Warning FailedScheduling"));
}

#[test]
fn a_failure_for_another_cause_than_the_stated_one_is_not_expected() {
    let (ran, _) = changed("reload-unready/slow-reload", |it| it["expect"]["fail"][0]["cause"] = json!("nodeLost"));
    let run = ran.exits(1).json()["runs"][0].take();
    assert_eq!(run["verdict"], "fail");
    assert!(
        text(&run["reasons"][0]).contains("for nodeLost, but the diagnosis is noReadyEndpoint"),
        "{}",
        run["reasons"]
    );
}

#[test]
fn a_client_that_is_not_judged_is_in_the_table_of_clients_and_in_no_verdict() {
    let (ran, dir) = changed("long-answer/old-musl", |history| {
        history["streams"][0]["unjudged"] = true.into();
        (history["expect"], history["slo"]) = (json!("pass"), json!([{"id": "all", "maxLost": "1s"}]));
    });
    ran.exits(0);
    let summary = fs::read_to_string(dir.path().join("out/summary.md")).unwrap();
    for words in ["Lost time: none.", "| musl1.2.3 | 51 | 51 | 0 |", "| glibc | 51 | 0 | 0 |"] {
        assert!(summary.contains(words), "{summary}");
    }
}
