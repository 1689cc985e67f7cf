//! The whole output for the terminal, in Markdown and as JUnit, against the files in `snapshots/`.
//!
//! After a change that is meant, run these tests with `INSTA_UPDATE=always`, and read the difference.

use rstest::rstest;
use serde_json::{Value, json};

use super::{MS, Report, RunResult, expecting, on, run, with_check};

/// The only replica is not ready from 10 s to 14 s.
fn without_endpoints(mut patch: Value) -> Value {
    let slice = |at: i64, ready| {
        let endpoint = json!({"pod": "coredns-a", "address": "10.244.1.2:53", "node": "worker-1", "ready": ready});
        let state = json!({"slice": {"service": "service/kube-dns", "endpoints": [endpoint]}});
        json!({"at": at * MS, "object": "endpointslice/kube-dns", "state": state})
    };
    let state = json!({"service": {"addresses": ["10.96.0.10"], "selector": {"k8s-app": "kube-dns"}}});
    let service = json!({"at": 0, "object": "service/kube-dns", "state": state});
    patch["journal"] = json!({"changes": [service, slice(0, true), slice(10_000, false), slice(14_000, true)]});
    patch
}

fn skipped() -> Value {
    json!({"skipped": "it needs a registry", "slo": [], "streams": [], "steps": [], "end": 0})
}

fn pass() -> Vec<RunResult> {
    let about = json!({"command": "dnsdrill scenario drill", "standIns": ["CoreDNS 1.8.4 ran in place of 1.12.1."]});
    vec![run(0, json!({"about": about}))]
}

fn scorecard() -> Vec<RunResult> {
    let lenient = || json!({"slo": [{"id": "short", "maxGap": "10s"}]});
    vec![
        on("mine", "reboot", 4000, without_endpoints(json!({}))),
        on("theirs", "reboot", 0, json!({})),
        on("mine", "rollout", 4000, without_endpoints(lenient())),
        on("theirs", "rollout", 0, json!({"problems": ["the engine stopped"]})),
        on("mine", "upgrade", 0, skipped()),
        on("theirs", "upgrade", 0, skipped()),
    ]
}

#[rstest]
#[case("pass", pass())]
#[case("expected_failure", vec![run(4000, without_endpoints(expecting("timeout")))])]
#[case("unexpected_failure", vec![run(2000, with_check("fail", true, false))])]
// Its probe stops halfway.
#[case("inconclusive", vec![run(0, json!({"end": 60_000 * MS}))])]
#[case("skipped", vec![run(0, skipped())])]
#[case("scorecard", scorecard())]
fn the_output_is_as_its_snapshot(
    #[case] name: &str,
    #[case] runs: Vec<RunResult>,
    #[values("terminal", "markdown", "junit")] format: &str,
) {
    let report = Report::of(&runs);
    let output = match format {
        "terminal" => report.text(),
        "markdown" => report.markdown(),
        _ => report.junit().unwrap(),
    };
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(format!("{name}_{format}"), output);
    });
}
