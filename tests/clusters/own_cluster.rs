use std::fs;

use serde_json::Value;

use super::common::{BINARY, dnsdrill};
use super::{causes, find, out, run_aloud};

#[test]
#[ignore = "makes real clusters"]
fn a_cluster_made_by_hand_is_measured_with_the_least_permissions_and_left_as_it_was() {
    let out = out("own-cluster");
    run_aloud(dnsdrill(&["sandbox", "--", "tests/clusters/own-cluster/visits.sh", BINARY]).arg(&out)).exits(0);
    let read = |name: &str| fs::read_to_string(out.join(name)).unwrap();
    let visit = |name: &str, exit: &str, verdict: &str| {
        let run = serde_json::from_str::<Value>(&read(&format!("{name}/result.json"))).unwrap()["runs"][0].take();
        let ended = (read(&format!("{name}.exit")), &run["verdict"]);
        assert_eq!(ended, (format!("{exit}\n"), &verdict.into()), "{name}: {}", run["reasons"]);
        run
    };

    let conformance = visit("conformance", "0", "pass");
    assert_eq!(find(&conformance["checks"], "id", "schema-version")["question"], "TXT dns-version.shop.internal.");

    visit("without-role", "0", "pass");

    let reinstall = visit("reinstall", "1", "fail");
    assert_eq!(reinstall["commandExit"], 7);
    assert!(read("reinstall.out").contains("the watched command failed"));
    assert!(!read("reinstall.out").contains("successfully rolled out"));
    // Deleted for 9 s, of which lameduck hides 5.
    for node in ["own-control-plane", "own-worker"] {
        assert!(find(&reinstall["streams"], "node", node)["longestGapMs"].as_f64() > Some(3000.0));
    }
    assert_eq!(causes(&reinstall)[0], "noReadyEndpoint");
    assert!(
        reinstall["diagnoses"][0]["summary"]
            .to_string()
            .contains("Deployment coredns was deleted while the command ran")
    );

    let upgrade = visit("upgrade", "0", "pass");
    assert!(find(&upgrade["streams"], "node", "own-worker")["offMs"].as_f64() > Some(1000.0));
    assert!(upgrade["readyEndpoints"].as_array().unwrap().iter().any(|point| point["ready"].is_null()));
    assert!(upgrade["commandExit"] == 0 && !upgrade["notes"].to_string().contains("emptyDir"));

    let unprobed = visit("unprobed", "3", "inconclusive");
    assert!(unprobed["reasons"].to_string().contains("its probe never sent a query"));
    assert!(unprobed["notes"].to_string().contains("No probe has started on own-worker"));
    let excluded = visit("excluded", "0", "pass")["streams"].take();
    let asked = |stream: &Value| format!("{} {}", stream["probe"], stream["node"]).replace('"', "");
    let asked: Vec<String> = excluded.as_array().unwrap().iter().map(asked).collect();
    assert_eq!(asked, ["service own-control-plane", "uncached own-control-plane"]);
    assert!(read("misspelt.exit") == "2\n" && read("misspelt.err").contains("did you mean \"own-worker\"?"));

    let interrupted = visit("interrupted", "130", "inconclusive");
    assert_eq!(interrupted["commandExit"], 130);
    assert!(interrupted["notes"].to_string().contains("The cluster forbids host paths"));
    assert!(read("clean-while-alive.out").contains("still running, and left alone: 1"));
    let killed = visit("killed-report", "3", "inconclusive");
    assert!(killed["reasons"][0].to_string().contains("its command was killed"));
    assert!(find(&killed["streams"], "node", "own-worker")["sent"].as_u64() > Some(100));
    assert_eq!(read("clean.out"), "removed what 1 command left\n");
}
