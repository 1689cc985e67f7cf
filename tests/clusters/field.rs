//! The catalogue. Between them, these variants use every step and rule that only it has. The nightly job runs the rest.

use super::{as_expected, causes, find, run_aloud, scenario, verdicts};

#[test]
#[ignore = "makes real clusters"]
fn outages_from_the_field_fail_for_their_reason_and_their_remedies_hold() {
    let expected = ["behind-dns-cache fail", "budget pass", "pod-network fail", "surge fail", "no-lameduck fail"];
    let variants: String =
        expected.iter().map(|run| format!(" --variant {}", run.split(' ').next().unwrap())).collect();
    let result = as_expected(run_aloud(&mut scenario("field", &format!("--all --jobs 2{variants}"))));
    assert_eq!(verdicts(&result), expected);

    let run = |variant| find(&result["runs"], "variant", variant);
    assert_eq!(causes(run("behind-dns-cache"))[0], "notSynced");
    assert_eq!(causes(run("pod-network"))[0], "endpointOutdated");
    assert!(run("budget")["steps"][0]["note"].as_str().unwrap().contains("kept by a disruption budget: coredns-"));
}

#[test]
#[ignore = "makes real clusters"]
fn the_hardened_topology_gets_a_scorecard() {
    let arguments = "bad-corefile negative-cache edge-reboot --topology hardened --set workers=0";
    let result = as_expected(run_aloud(&mut scenario("scorecard", arguments)));
    let scores = result["scorecards"][0]["scenarios"].as_array().unwrap();
    assert_eq!(scores.iter().map(|score| &score["verdict"]).collect::<Vec<_>>(), ["pass", "pass", "skipped"]);
    assert!(result["runs"][0]["steps"][0]["note"].as_str().unwrap().contains("immutable"));
}
