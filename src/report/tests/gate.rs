//! Accepted failures, regressions, and candidates side by side.

use rstest::rstest;
use serde_json::{Value, json};

use super::{document, run, with_check};
use crate::analysis::verdict::RunResult;
use crate::report::Report;

fn fails(before: &[RunResult], now: &[RunResult]) -> bool {
    Report::of(now).against(before).comparison().unwrap().fails()
}

#[rstest]
#[case::as_bad_as_before(&[4000], &[4000], false)]
#[case::barely_over_the_limit(&[700], &[1900], false)]
#[case::nearly_twice_as_long(&[6000], &[11_000], false)]
#[case::a_new_outage(&[0], &[2500], true)]
#[case::a_known_one_grows(&[3000], &[9000], true)]
#[case::within_the_earlier_spread(&[1000, 6000], &[9000], false)]
#[case::in_one_repeat_only(&[0], &[100, 9000], false)]
fn a_regression_is_twice_as_bad_and_two_seconds_more(
    #[case] before: &[i64],
    #[case] now: &[i64],
    #[case] is_one: bool,
) {
    let [before, now] = [before, now].map(|gaps| gaps.iter().map(|gap| run(*gap, json!({}))).collect::<Vec<_>>());
    assert_eq!((fails(&before, &now), fails(&now, &before)), (is_one, false));
}

#[rstest]
#[case(50, false)]
#[case(300, true)]
fn an_slo_that_begins_to_fail_is_one_only_beyond_its_units_margin(#[case] gap: i64, #[case] is_one: bool) {
    let strict = |gap| [run(gap, json!({"slo": [{"id": "none", "maxFailures": 0}]}))];
    assert_eq!(fails(&strict(0), &strict(gap)), is_one);
}

#[test]
fn a_check_that_begins_to_fail_is_one_and_so_is_a_failure_without_a_verdict_before_it() {
    let checked = |verdict| [run(0, with_check(verdict, true, false))];
    assert!(fails(&checked("pass"), &checked("fail")) && !fails(&checked("fail"), &checked("fail")));
    let failing = [run(1500, json!({}))];
    assert!(fails(&[run(1500, json!({"problems": ["no proof"]}))], &failing));
    assert!(fails(&[run(1500, json!({"about": {"scenario": "other"}}))], &failing));
}

#[rstest]
#[case(4000, "much worse", "surprise")]
#[case(900, "somewhat worse", "warning")]
fn what_got_worse_is_in_every_headline(#[case] gap: i64, #[case] words: &str, #[case] class: &str) {
    let [before, now] = [300, gap].map(|gap| [run(gap, json!({"slo": [{"id": "short", "maxGap": "10s"}]}))]);
    let (report, said) = (
        Report::of(&now).against(&before),
        format!("1 run: 1 as expected; {words} than the baseline in 1 of 1 variant"),
    );
    assert!(report.text().contains(&said) && report.markdown().starts_with(&format!("## dnsdrill: {said}")));
    assert!(report.html().unwrap().contains(&format!(r#"<h1 class="{class}">{said}</h1>"#)));
}

fn of_candidate(name: &str, scenario: &str, gap: i64) -> RunResult {
    run(gap, json!({"about": {"scenario": scenario, "variant": name, "topology": name}}))
}

#[test]
fn candidates_share_a_scorecard_and_are_compared_with_the_first() {
    let gaps = [("today", "a", 0), ("next", "a", 5000), ("today", "b", 5000), ("next", "b", 0)];
    let runs = gaps.map(|(name, scenario, gap)| of_candidate(name, scenario, gap));
    let report = Report::of(&runs).against_candidate("today");
    let changed = |direction: &str| document(&report)["baseline"][direction][0]["run"].take();
    assert_eq!([changed("worse"), changed("better")], ["a/next", "b/next"].map(Value::from));
    let markdown = report.markdown();
    assert!(markdown.contains("| Scenario | today | next |"), "{markdown}");
    assert!(markdown.contains("It is much worse than “today” in 1 of 2 comparisons; better in 1"), "{markdown}");
}

#[test]
fn an_accepted_failure_is_shown_in_every_output_and_fails_none() {
    let mut runs =
        [of_candidate("mine", "a", 4000), of_candidate("mine", "b", 0), run(4000, json!({"problems": ["no proof"]}))];
    runs.iter_mut().for_each(RunResult::accept);
    let report = Report::of(&runs);
    for output in [report.text(), report.markdown(), report.html().unwrap()] {
        let parts = [
            "1 inconclusive, 1 failed and accepted, 1 as expected",
            "fails, accepted",
            "its limit is",
            "needed no --accept",
        ];
        assert!(parts.iter().all(|part| output.contains(part)), "{output}");
    }
    let junit = report.junit().unwrap();
    assert!(!junit.contains("<failure") && junit.contains("accepted: SLO short failed") && junit.contains("<error"));
    assert_eq!(
        (&document(&report)["runs"][0]["accepted"], &document(&report)["runs"][0]["verdict"]),
        (&json!(true), &json!("fail"))
    );
}
