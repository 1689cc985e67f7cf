use super::{as_expected, find, run_aloud, scenario, verdicts};

#[test]
#[ignore = "makes real clusters"]
fn every_fault_has_its_effect_and_is_undone() {
    let result = as_expected(run_aloud(&mut scenario("faults", "tests/clusters/faults.yaml")));

    let traffic = find(&result["runs"], "variant", "traffic");
    assert!(find(&traffic["streams"], "probe", "service")["outcomes"]["rejected"].as_u64() > Some(0));
    assert!(find(&traffic["streams"], "probe", "application")["outcomes"]["slow"].as_u64() > Some(0));
    let nodes = find(&result["runs"], "variant", "nodes");
    let off = |node| find(&nodes["streams"], "node", node)["offMs"].as_f64().unwrap();
    assert!(off("control-plane-1") == 0.0 && off("worker-1") > 1000.0);
}

#[test]
#[ignore = "makes real clusters"]
fn a_node_that_is_off_abstains_old_logs_are_kept_and_no_replica_is_an_outage() {
    let result = as_expected(run_aloud(&mut scenario("verdicts", "tests/clusters/verdicts.yaml")));
    assert_eq!(verdicts(&result), ["first-step-powers-off pass", "no-replica-left fail"]);
    assert_eq!(find(&result["runs"][0]["streams"], "node", "worker-1")["excused"][0]["reason"], "off");
}

#[test]
#[ignore = "makes real clusters"]
fn a_fault_that_vanishes_is_inconclusive_and_an_untrue_assertion_fails() {
    let ran = run_aloud(&mut scenario("mishaps", "tests/clusters/mishaps.yaml"));
    let result = ran.json();
    assert_eq!(verdicts(&result), ["fault-vanishes inconclusive", "untrue-assertion fail"]);
    assert!(result["runs"][0]["reasons"].to_string().contains("still reaches an API server"));
    assert!(result["runs"][1]["reasons"].to_string().contains("they number 2"));
    ran.exits(1);
}

#[test]
#[ignore = "makes real clusters"]
fn a_rollout_that_sticks_on_its_corefile_fails_unless_only_the_stand_in_refuses_it() {
    let result = run_aloud(&mut scenario("stuck", "tests/clusters/stuck.yaml")).exits(1).json();
    assert_eq!(verdicts(&result), ["misspelt fail", "too-new-for-the-stand-in inconclusive"]);
    let first_reason = |index: usize| result["runs"][index]["reasons"][0].as_str().unwrap();
    assert!(first_reason(0).ends_with("Error during parsing: Unknown directive 'cahce'"), "{}", first_reason(0));
    assert!(first_reason(1).contains("CoreDNS 1.8.4 is a stand-in, and lacks `serve_stale"), "{}", first_reason(1));
}

#[test]
#[ignore = "makes real clusters"]
fn a_requirement_is_proved_by_trying_it() {
    let result = as_expected(run_aloud(&mut scenario("trials", "tests/clusters/trials/scenario.yaml")));
    assert_eq!(verdicts(&result), ["no-policies skipped", "no-limits skipped", "policies pass"]);
    assert!(result["runs"][0]["reasons"].to_string().contains("was still answered under a policy"));
    assert!(result["runs"][1]["reasons"].to_string().contains("the kernel knows nothing of the limit"));
}
