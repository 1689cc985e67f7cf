use super::{as_expected, find, run_aloud, scenario, verdicts};

#[test]
#[ignore = "makes real clusters"]
fn a_dump_a_kustomization_a_chart_and_a_corefile_each_serve_dns() {
    let result = as_expected(run_aloud(&mut scenario(
        "topologies",
        "tests/clusters/topologies.yaml --jobs 4 --coredns-stand-in",
    )));
    let expected = ["dump fail", "kustomization pass", "chart pass", "corefile pass", "needs-registry skipped"];
    assert_eq!(verdicts(&result), expected);

    let run = |variant| find(&result["runs"], "variant", variant);
    for (variant, theirs) in [("dump", "v1.12.1-corp.3"), ("chart", "vendor/coredns"), ("corefile", "node:v1.30.2")] {
        let notes = run(variant)["standIns"].as_array().unwrap().iter().map(|note| note.as_str().unwrap());
        assert_eq!(notes.filter(|note| note.contains("in place of") && note.contains(theirs)).count(), 1, "{variant}");
    }
    assert_eq!(run("kustomization")["streams"][0]["server"], "172.20.0.10:53");
    assert_eq!(find(&run("corefile")["streams"], "probe", "cached")["server"], "169.254.20.10:53");
}
