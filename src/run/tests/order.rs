//! What happens when, and what does not happen at all.

use std::fs;
use std::time::Duration;

use super::fake::{Mishap, State};
use super::{plan, run, run_all, world};
use crate::model::Verdict;
use crate::run::Batch;
use crate::scenario::step::ObserveUntilSignal;
use crate::scenario::{Action, Plan, Step};

const SCALE: &str = "{scale: {object: deployment/coredns, replicas: 3}}";

#[tokio::test]
async fn each_step_stores_its_undo_and_then_acts_and_the_rest_is_undone_after_the_measurement() {
    let steps = "{id: cut, cutApiserver: {nodes: worker-1}}, {reboot: {node: worker-1, for: 20ms}}, \
        {drain: {node: worker-1}}, {heal: cut}";
    let ran = run(&plan(SCALE, steps), None).await;
    let actions = [
        "provide",
        "store the undo",
        "patch deployments/coredns",
        "start the probes",
        "store the undo",
        "set cut-2 on ip-10-0-0-2",
        "store the undo",
        "power off ip-10-0-0-2",
        "power on ip-10-0-0-2",
        "store the undo",
        "store the undo",
        "patch nodes/ip-10-0-0-2",
        "remove cut-2 on ip-10-0-0-2",
        "store the undo",
        "collect",
        "patch nodes/ip-10-0-0-2",
        "store the undo",
        "patch deployments/coredns",
        "store the undo",
        "release",
    ];
    assert_eq!(ran.world.actions(), actions);
    assert_eq!((ran.results[0].verdict, ran.reasons()), (Verdict::Pass, String::new()));
    assert_eq!(ran.world.get().state, State::initial());
    assert_eq!(ran.world.get().stored_undo, "[]");
}

#[tokio::test]
async fn an_slo_judges_the_node_that_its_selector_stands_for() {
    let mut plan = plan("", "{observe: 50ms}");
    assert_eq!(run(&plan, None).await.results[0].verdict, Verdict::Pass);
    plan.slo[0].nodes = serde_json::from_str(r#"["worker-1"]"#).unwrap();
    assert_eq!(run(&plan, None).await.results[0].verdict, Verdict::Fail);
}

#[tokio::test]
async fn a_run_that_needs_what_the_provider_lacks_is_skipped_before_anything_starts() {
    let ran = run(&plan(SCALE, "{observe: 1s}, {upstream: {mode: drop, for: 1s}}"), None).await;
    let reason = "skipped: step 2 (silence the upstream resolver for 1s) requires upstream, and the fake has none";
    assert_eq!((ran.results[0].verdict, &*ran.reasons()), (Verdict::Skipped, reason));
    assert_eq!(ran.world.actions(), [""; 0]);
}

#[tokio::test]
async fn an_untrue_assertion_fails_the_run_and_does_not_end_it() {
    let assert = "{assert: {object: deployment/coredns, path: .spec.replicas, equals: 3}}";
    let ran = run(&plan("", &format!("{assert}, {SCALE}, {assert}, {{observe: 50ms}}")), None).await;
    let failed: Vec<bool> = ran.results[0].steps.iter().map(|step| step.failed).collect();
    assert_eq!((ran.results[0].verdict, failed), (Verdict::Fail, vec![true, false, false, false]));
}

#[tokio::test]
async fn after_ctrl_c_no_other_run_begins() {
    let plans: Vec<_> = plan("", SCALE).repeated(2).collect();
    let ran = run_all(&plans, world(Some((1, Mishap::CtrlC))), false).await;
    assert_eq!(ran.world.actions(), ["provide", "start the probes", "collect", "release"]);
    assert_eq!(ran.results.len(), 1);
}

#[tokio::test]
async fn a_checkpoint_that_cannot_be_written_ends_even_an_endless_watch() {
    let (out, world) = (tempfile::tempdir().unwrap(), world(None));
    let plans = [Plan {
        steps: vec![Step::new(None, Action::ObserveUntilSignal(ObserveUntilSignal(None)))],
        ..plan("", SCALE)
    }];
    let spoil_the_history = async {
        let file = out.path().join("drill/default/history.json");
        while !fs::read_to_string(&file).is_ok_and(|history| history.contains("step 1/1")) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        fs::remove_file(&file).and_then(|()| fs::create_dir(&file)).unwrap();
    };
    let (batch, mut provider) =
        (Batch { out: Some(out.path()), jobs: 1, keep: false, interrupt: &world.interrupt }, world.clone());
    let both = async { tokio::join!(Box::pin(batch.run(&plans, &mut provider)), spoil_the_history) };
    let ((results, _), ()) = tokio::time::timeout(Duration::from_secs(120), both).await.expect("it never ended");
    assert!(results[0].verdict == Verdict::Inconclusive && results[0].reasons[0].starts_with("cannot write"));
}

#[tokio::test]
async fn a_provider_that_has_broken_down_is_named_first_and_gets_its_lease_back() {
    let world = world(None);
    world.get().has_broken_down = true;
    let ran = run_all(&[plan("", SCALE)], world, false).await;
    assert_eq!(
        (ran.results[0].verdict, &*ran.results[0].reasons[0]),
        (Verdict::Inconclusive, "the fake has broken down")
    );
    assert_eq!(ran.world.actions(), ["release"]);
}
