use std::fs;
use std::process::Command;

use super::common::run;
use super::{out, scenario};

#[test]
#[ignore = "makes real clusters"]
fn a_secret_in_any_place_is_in_no_output() {
    let results = out("secrets");
    let arguments = "tests/clusters/secrets/scenario.yaml -v --coredns-stand-in --set apiToken=Canary-by-set";
    let planned = run(scenario("secrets", arguments).arg("--dry-run")).exits(0);
    let ran = run(&mut scenario("secrets", arguments));
    fs::write(results.join("printed.txt"), [&*planned.stdout, &planned.stderr, &ran.stdout, &ran.stderr].concat())
        .unwrap();
    // The last step fails, so that its complaint quotes two secrets.
    let reasons = ran.exits(1).json()["runs"][0]["reasons"].to_string();
    assert!(reasons.contains("step 6") && reasons.contains("(redacted)"), "{reasons}");

    // Also the start of that word in base64.
    let leaks = run(Command::new("grep").args(["-rE", "Canary|Q2FuYXJ5"]).arg(&results));
    assert_eq!((leaks.code, &*leaks.stdout), (Some(1), ""));
    for (kept, file) in [
        ("asked with (redacted)", "history.json"),
        ("CONFIG_KEY=Corefile", "logs"),
        ("CONFIG_KEY: Corefile", "scenario.yaml"),
        ("REGION", "objects.json"),
    ] {
        run(Command::new("grep").args(["-rqF", kept]).arg(results.join("secrets/default").join(file))).exits(0);
    }
}
