use std::collections::BTreeSet;

use serde_json::Value;

use super::{as_expected, run_aloud, scenario};

fn with_verdict<'a>(checks: impl IntoIterator<Item = &'a Value>, verdict: &str) -> BTreeSet<&'a str> {
    checks.into_iter().filter(|check| check["verdict"] == verdict).map(|check| check["id"].as_str().unwrap()).collect()
}

#[test]
#[ignore = "makes real clusters"]
fn stock_coredns_passes_every_check_and_every_check_can_fail() {
    let result = as_expected(run_aloud(&mut scenario("conformance", "tests/clusters/conformance.yaml")));
    let checks = result["runs"][0]["checks"].as_array().unwrap();
    let stock: Vec<&Value> = checks.iter().filter(|check| check["step"] == 1).collect();
    assert_eq!(with_verdict(stock.clone(), "pass").len(), stock.len());
    assert_eq!(with_verdict(checks, "fail"), with_verdict(stock, "pass"));

    let lie = checks.iter().find(|check| check["id"] == "cluster-ip-a" && check["verdict"] == "fail").unwrap();
    assert_eq!(lie["got"], "192.0.2.66");
    let places = lie["failedAt"].to_string();
    assert!(places.contains("the replica liar-") && !places.contains("the replica coredns-"), "{places}");
}

#[test]
#[ignore = "makes real clusters"]
fn a_server_that_reads_only_the_endpoints_api_lacks_nothing_but_a_second_family() {
    let result = as_expected(run_aloud(&mut scenario("endpoints-api", "tests/clusters/endpoints-api.yaml")));
    let checks = |run: usize| result["runs"][run]["checks"].as_array().unwrap();
    assert!(with_verdict(checks(0), "fail").is_empty() && with_verdict(checks(0), "pass").contains("headless-a"));
    assert!(with_verdict(checks(1), "fail").contains("headless-aaaa"));
}

#[test]
#[ignore = "makes real clusters"]
fn a_replica_is_probed_by_its_own_address_for_as_long_as_it_is_an_endpoint() {
    let result = as_expected(run_aloud(&mut scenario("probes", "tests/clusters/probes.yaml")));
    let run = &result["runs"][0];
    let replicas: Vec<&Value> =
        run["streams"].as_array().unwrap().iter().filter(|one| one["probe"] == "replicas").collect();
    assert_eq!(replicas.iter().map(|stream| stream["replica"].as_str()).collect::<BTreeSet<_>>().len(), 4);
    let frozen: Vec<_> = replicas.iter().filter(|stream| stream["longestGapMs"].as_f64() > Some(2000.0)).collect();
    assert_eq!(frozen.len(), 1);
    let diagnosis = frozen[0]["disruptions"][0]["diagnosis"].as_u64().unwrap() as usize;
    assert_eq!(run["diagnoses"][diagnosis]["cause"], "replicaFrozen");

    let skipped = with_verdict(run["checks"].as_array().unwrap(), "skipped");
    assert_eq!(skipped, ["cluster-ip-a", "cluster-ip-ptr", "headless-a", "headless-ptr", "hostname-a"].into());
}
