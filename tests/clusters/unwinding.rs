//! Real clusters end early and are unwound as the fake provider of src/run/tests is.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::apart::{Apart, assert_says, doubts, list};
use super::common::BINARY;
use super::find;

#[test]
#[ignore = "makes real clusters"]
fn a_drain_that_times_out_and_a_fault_that_ctrl_c_cuts_short_are_undone_with_all_before_them() {
    let apart = Apart::with_sandbox();
    let states = apart.out.join("states");
    fs::create_dir_all(&states).unwrap();
    let script = r#"PATH=$PWD/tests/clusters/unwinding:$PATH exec "$0" scenario tests/data/unwinding.yaml --jobs 2 --fresh \
        --engine docker --node-image "$DNSDRILL_NODE_IMAGE" --format json --out "$1/results""#;
    let job =
        apart.start(apart.dnsdrill("sandbox -- sh -c").args([script, BINARY]).arg(&apart.out).env("STATES", &states));
    let job = job.after("drain-times-out: deleting the cluster", 0).after("interrupted: step 9/9", 3000);
    let ran = job.signal(Signal::SIGINT).exits(130);

    let expected: Value = serde_json::from_str(include_str!("../data/unwinding.json")).unwrap();
    for (variant, own) in expected["variants"].as_object().unwrap() {
        let reasons = doubts(find(&ran.json()["runs"], "variant", variant));
        assert!(reasons.starts_with(own["reason"].as_str().unwrap()), "{reasons}");
        let mark = format!("{variant}: undoing: ");
        let undone: Vec<&str> = ran.stderr.lines().filter_map(|line| Some(line.split_once(&mark)?.1)).collect();
        assert_eq!((&undone[0].into(), &undone[1..].into()), (&own["undoesFirst"], &expected["undoesThen"]));
    }

    assert_eq!(ran.json()["runs"][0]["cluster"], json!({"origin": "created", "reason": "--fresh was given"}));
    assert!(list(apart.path("v1/snapshots")).is_empty());
    assert!(!ran.stderr.contains(": cannot "), "{}", ran.stderr);
    let before: Vec<_> = list(&states).into_iter().filter(|file| file.extension().unwrap() == "before").collect();
    assert_eq!(before.len(), 2);
    for file in before {
        let state = fs::read_to_string(&file).unwrap();
        assert_says(&state, "ClusterConfiguration");
        assert_says(&state, "6443/tcp -> 127.0.0.1:21");
        assert_eq!(fs::read_to_string(file.with_extension("after")).unwrap(), state);
    }
    apart.assert_nothing_is_left();
}
