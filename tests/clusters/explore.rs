//! The search itself is tested against a model, in src/explore/tests.

use std::fs;

use nix::sys::signal::Signal;

use super::apart::{Apart, assert_says};
use super::common::run;

#[test]
#[ignore = "makes real clusters"]
fn an_outage_is_found_and_kept_at_ctrl_c_and_its_file_fails_again() {
    let apart = Apart::with_sandbox();
    let explore =
        |seed: &u32| apart.dnsdrill(&format!("explore --topology k3s --workers 1 --format json --seed {seed}"));
    let first = |seed: &u32| run(explore(seed).arg("--dry-run")).json()["singles"][0].take();
    let seed = (0..200).find(|seed| first(seed).as_str().unwrap().starts_with("a replica hangs")).unwrap();

    let job = apart.start(explore(&seed).args(["--engine", "sandbox", "--out"]).arg(&apart.out));
    let ran = job.after("confirming: a replica hangs", 0).after("replica-frozen.yaml", 0).signal(Signal::SIGINT);
    let exploration = ran.exits(130).json();
    apart.assert_nothing_is_left();
    let finding = super::find(&exploration["findings"], "name", "replica-frozen");
    assert_eq!((&finding["failures"], &finding["isNew"]), (&3.into(), &true.into()));
    assert_says(&fs::read_to_string(apart.out.join("report.html")).unwrap(), "was stopped by step “replica-hang”");

    let file = apart.out.join(finding["file"].as_str().unwrap());
    let again =
        run(apart.dnsdrill("scenario --engine sandbox --format json").arg(file).arg("--out").arg(apart.path("again")));
    assert_eq!(super::causes(&again.exits(1).json()["runs"][0])[0], "replicaFrozen");
}
