//! The reports of explorations of a model.

use std::path::Path;

use rstest::rstest;
use serde_json::json;

use super::run;
use crate::explore::Exploration;
use crate::explore::tests::{Model, weakness};
use crate::model::Cause;
use crate::report::ExplorationReport;

/// Each finding gets the same made-up run.
fn report(exploration: Exploration, out: &str) -> ExplorationReport {
    let runs = exploration.findings.iter().map(|finding| (finding.trial, run(4000, json!({})))).collect();
    ExplorationReport::new(exploration, runs, Path::new(out))
}

fn with_findings() -> Exploration {
    let hang = weakness(&["replica-hang"], 8, Cause::ReplicaFrozen, 4.0);
    let weaknesses = [
        hang.clone(),
        weakness(&["reboot"], 0, Cause::NodeLost, 3.0).for_good(),
        weakness(&["replica-crash"], 0, Cause::ProcessKilled, 1.2).sparing_run(2),
    ];
    Model::explore(16, &weaknesses).account(Some(&Model::explore(16, &[hang]).account(None)))
}

#[rstest]
#[case("findings", with_findings())]
#[case("no_findings", Model::explore(4, &[]).account(None))]
fn the_output_is_as_its_snapshot(
    #[case] name: &str,
    #[case] exploration: Exploration,
    #[values("terminal", "markdown")] format: &str,
) {
    let report = report(exploration, "out");
    let output = if format == "terminal" { report.text() } else { report.markdown() };
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(format!("{name}_{format}"), output);
    });
}

#[test]
fn a_page_without_findings_does_not_look_like_a_pass() {
    let page = report(Model::explore(4, &[]).account(None), "out").html().unwrap();
    assert!(page.contains(r#"<h1 class="skipped">"#) && page.contains("does not show that the DNS is safe"));
}

#[test]
fn each_finding_links_to_its_trial_and_the_users_text_stays_text() {
    let mut exploration = with_findings();
    exploration.setting.topology = "<img src=x>".to_owned();
    exploration.setting.cluster_flags = vec!["--coredns-binary".to_owned(), "my $build".to_owned()];
    let report = report(exploration, "a b");
    let page = report.html().unwrap();
    for name in ["stuck-node-lost", "replica-frozen"] {
        assert!(page.contains(&format!(r##"href="#{name}.one""##)) && page.contains(&format!(r#"id="{name}.one""#)));
    }
    assert!(!page.contains("<img") && !report.markdown().contains(" <img"));
    assert!(
        report.text().contains("dnsdrill scenario 'a b/findings/replica-frozen.yaml' --coredns-binary 'my $build'")
    );
}
