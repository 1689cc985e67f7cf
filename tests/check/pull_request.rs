//! Annotations and waivers.

use super::*;

const CONSTRAINTS: &str = "      topologySpreadConstraints:";
const WAIVER: &str = "# dnsdrill-waive replicas-share-node: one node: for now";

#[test]
fn an_annotation_marks_the_line_and_a_files_text_is_no_command() {
    let printed =
        check(edited(&[("errors", "\"x\n    ::stop-commands::y%0A\"")]), &["--format", "github"]).exits(1).stdout;
    let commands: Vec<&str> = printed.lines().filter(|line| line.trim_start().starts_with("::")).collect();
    assert_eq!(commands.len(), 1, "{printed}");
    assert!(commands[0].starts_with(&format!("::error file={NAME},line=25,title=corefile-refused::")), "{printed}");
    assert!(commands[0].contains("y%250A") && commands[0].contains("%0Afix: "), "{printed}");
    run(&mut dnsdrill(&["list", "--format", "github"])).exits(2);
}

#[rstest]
#[case::above(CONSTRAINTS, &format!("      {WAIVER}\n      # more\n{CONSTRAINTS}"))]
#[case::beside(CONSTRAINTS, &format!("{CONSTRAINTS} {WAIVER}"))]
#[case::annotation(
    "Deployment\nmetadata: {",
    "Deployment\nmetadata: {annotations: {waive.dnsdrill.io/replicas-share-node: 'one node: for now'}, "
)]
fn a_waived_finding_fails_nothing_and_is_shown_with_its_reason(#[case] old: &str, #[case] new: &str) {
    let content = edited(&[NO_SPREAD, (old, new)]);
    let report = check(&content, &["--strict", "--format", "json"]).exits(0).json();
    assert_eq!(column(&report["waived"], "reason"), ["one node: for now"]);
    assert!(check(&content, &[]).stdout.contains("[replicas-share-node]: one node: for now"));
}

#[rstest]
#[case::another_line("replicas: 2", &format!("replicas: 2 {WAIVER}"))]
#[case::another_rule(CONSTRAINTS, &format!("{CONSTRAINTS} # dnsdrill-waive single-replica: so"))]
#[case::another_object("name: names,", "name: names, annotations: {waive.dnsdrill.io/replicas-share-node: so},")]
fn a_waiver_is_for_its_own_place_and_rule_alone(#[case] old: &str, #[case] new: &str) {
    check(edited(&[NO_SPREAD, (old, new)]), &["--strict"]).exits(1);
}
