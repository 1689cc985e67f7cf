//! Holds what `check` says of generated Corefiles against a real CoreDNS, which needs user namespaces or root.
//!
//! `COREDNS` names the program, `COREFILES` their number, and `SEED` other ones.

#[path = "../common/mod.rs"]
mod common;
mod generate;

use std::collections::HashMap;
use std::path::Path;
use std::{env, fs, process};

use common::{dnsdrill, run};
use serde_json::Value;

fn check(dir: &Path, flags: [&str; 2]) -> Value {
    run(dnsdrill(&["check", ".", "--format", "json"]).args(flags).current_dir(dir)).exits(1).json()
}

/// What is said of each file that is refused.
fn refusals(report: &Value) -> HashMap<&str, &str> {
    let findings = report["findings"].as_array().unwrap().iter();
    let refusals = findings.filter(|it| it["rule"] == "corefile-refused" && it["severity"] == "error");
    refusals.map(|it| (it["file"].as_str().unwrap(), it["message"].as_str().unwrap())).collect()
}

#[test]
#[ignore = "needs a CoreDNS"]
fn check_refuses_what_coredns_refuses_and_nothing_that_it_loads() {
    let program = which::which(env::var("COREDNS").unwrap_or("coredns".into())).unwrap();
    let number = |name, usual| env::var(name).map_or(usual, |text| text.parse().unwrap());
    let (count, mut random) = (number("COREFILES", 500), fastrand::Rng::with_seed(number("SEED", 1) as u64));
    let said = String::from_utf8(process::Command::new(&program).arg("-version").output().unwrap().stdout).unwrap();
    let version = said.lines().find_map(|line| line.strip_prefix("CoreDNS-")).unwrap();

    let (mut loads, mut unjudged, mut missed, mut wronged) = (0, 0, 0, 0);
    let files: Vec<_> =
        (0..count).map(|number| (format!("{number}/Corefile"), generate::corefile(&mut random))).collect();
    let dir = tempfile::tempdir().unwrap();
    // Each has a folder of its own, since it may import all that lies beside it.
    for (path, text) in files.iter().map(|(name, text)| (dir.path().join(name), text)) {
        fs::create_dir(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let ours = check(dir.path(), ["--coredns", version]);
    let theirs = check(dir.path(), ["--coredns-binary", program.to_str().unwrap()]);
    let (ours, doubts, theirs) = (refusals(&ours), theirs["couldNotTell"].to_string(), refusals(&theirs));
    for (name, text) in &files {
        let (counter, what) = match (ours.get(&**name), theirs.get(&**name)) {
            _ if doubts.contains(&format!("has not judged {name}")) => (&mut unjudged, Some("unjudged".into())),
            (None, None) => (&mut loads, None),
            (None, Some(said)) => (&mut missed, Some(format!("missed: {said}"))),
            (Some(said), None) => (&mut wronged, Some(format!("wronged: {said}"))),
            (Some(_), Some(_)) => continue,
        };
        *counter += 1;
        what.inspect(|what| println!("=== {name} {what}\n{text}"));
    }
    println!("CoreDNS {version}, {count} files: {loads} load, {wronged} wronged, {missed} missed, {unjudged} unjudged");
    assert_eq!(wronged, 0);
    assert!((count / 5..count * 4 / 5).contains(&loads) && (missed + unjudged) * 100 <= count);
}
