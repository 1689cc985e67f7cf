//! Reports of runs whose truth is known because a test wrote their samples.

mod exploration;
mod gate;
mod snapshots;

use std::convert::Infallible;

use quick_junit::{NonSuccessKind, TestCaseStatus};
use rstest::rstest;
use serde_json::{Value, json};

use super::Report;
use super::sentence::sentence;
use crate::analysis::verdict::{self, RunResult};
use crate::history::{History, Recording, Reply, Sample, Samples};
use crate::model::{Answer, Micros};

const MS: Micros = 1000;

/// 30 s of a query every 10 ms, of which those from 10 s on time out for `gap` ms. `patch` is merged into its history.
fn run(gap: i64, patch: Value) -> RunResult {
    judge(30_000, |at| (10_000..10_000 + gap).contains(&at), patch)
}

fn judge(length: i64, fails: impl Fn(i64) -> bool, patch: Value) -> RunResult {
    let step = |kind, description, at: i64| json!({"kind": kind, "description": description, "start": at * MS, "end": at * MS, "failed": false});
    let spec = json!({"key": "k", "name": "a.test.", "type": "A", "unique": false, "client": "udp", "interval": "10ms", "timeout": "1s"});
    let truth = json!({"initial": "any", "changes": []});
    let mut history = serde_json::to_value(History::default()).unwrap();
    let usual = json!({
        "about": {"scenario": "drill", "variant": "one"},
        "versions": {"kubernetes": "v1.34.3"},
        "end": length * MS,
        "slo": [{"id": "short", "maxGap": "1s"}],
        "steps": [step("powerOff", "power off worker-1", 2000), step("observe", "observe", 3000), step("powerOn", "power on worker-1", 20_000)],
        "streams": [{"probe": "service", "node": "worker-2", "severalNames": false, "baseline": true, "spec": spec, "truth": truth}],
    });
    [usual, patch].iter().for_each(|patch| json_patch::merge(&mut history, patch));

    let mut samples = Samples::default();
    samples.server = Some(([10, 96, 0, 10], 53).into());
    let right = Reply::Answer(samples.intern(Answer::Records(vec!["10.0.0.1".to_owned()]), 5));
    let sample = |at| Sample { sent: at * MS, latency: 300, reply: if fails(at) { Reply::Timeout } else { right } };
    samples.list = (0..=length).step_by(10).map(sample).collect();
    let Ok(result) =
        verdict::judge(&serde_json::from_value(history).unwrap(), |_| Ok::<_, Infallible>(Recording::of(&samples)));
    result
}

fn document(report: &Report<'_>) -> Value {
    serde_json::from_str(&report.json()).unwrap()
}

fn expecting(outcome: &str) -> Value {
    json!({"expect": {"fail": [{"slo": "short", "outcome": outcome}]}})
}

fn with_check(verdict: &str, binding: bool, expected_to_fail: bool) -> Value {
    json!({"checks": [{
        "id": "srv", "clause": "2.3.2", "level": "must", "verdict": verdict, "binding": binding, "expectedToFail": expected_to_fail,
        "question": "_http._tcp.a SRV", "expected": "port 80", "got": "port 81", "asked": 2, "failedAt": ["worker-1 over tcp"],
        "reason": (verdict == "skipped").then_some("no IPv6"), "step": 1,
    }]})
}

fn cases(run: RunResult) -> Vec<String> {
    let junit = quick_junit::Report::deserialize_from_str(&Report::of(&[run]).junit().unwrap()).unwrap();
    let said = |case: &quick_junit::TestCase| {
        let status = match case.status {
            TestCaseStatus::Success { .. } => "passes",
            TestCaseStatus::Skipped { .. } => "is skipped",
            TestCaseStatus::NonSuccess { kind: NonSuccessKind::Failure, .. } => "fails",
            TestCaseStatus::NonSuccess { kind: NonSuccessKind::Error, .. } => "errs",
        };
        format!("{} {status}", case.name.as_str())
    };
    junit.test_suites[0].test_cases.iter().map(said).collect()
}

#[rstest]
#[case::pass(0, json!({}), &["slo short passes"])]
#[case::mismatch(2000, json!({}), &["slo short fails"])]
#[case::expected_failure(2000, expecting("timeout"), &["slo short passes"])]
#[case::failure_for_another_reason(2000, expecting("servfail"), &["slo short fails"])]
#[case::expected_failure_stays_away(0, expecting("timeout"), &["slo short fails"])]
#[case::probe_stops(0, json!({"end": 60_000 * MS}), &["slo short errs", "run errs"])]
#[case::broken_run(2000, json!({"problems": ["no proof"]}), &["slo short errs", "run errs"])]
#[case::broken_run_without_slos(0, json!({"problems": ["no proof"], "slo": []}), &["run errs"])]
#[case::aborted_run(0, json!({"aborted": "silent", "slo": []}), &["run errs"])]
#[case::skipped_run(0, json!({"skipped": "no registry", "streams": []}), &["slo short is skipped", "run is skipped"])]
#[case::failed_command(0, json!({"about": {"commandExit": 7}}), &["slo short passes", "watched command fails"])]
#[case::check(0, with_check("pass", true, false), &["slo short passes", "check srv passes"])]
#[case::failed_check(0, with_check("fail", true, false), &["slo short passes", "check srv fails"])]
#[case::warning(0, with_check("fail", false, false), &["slo short passes", "check srv passes"])]
#[case::expected_check(0, with_check("fail", true, true), &["slo short passes", "check srv passes"])]
#[case::skipped_check(0, with_check("skipped", true, false), &["slo short passes", "check srv is skipped"])]
fn junit_fails_on_a_mismatch_and_errs_on_doubt(#[case] gap: i64, #[case] patch: Value, #[case] expected: &[&str]) {
    assert_eq!(cases(run(gap, patch)), expected);
}

#[test]
fn the_sentence_names_what_came_before_the_outage_and_how_long_it_was() {
    let out = "Lost time: 2 s. Longest gap: 2 s. After “power off worker-1”, DNS was out for 2 s (service on worker-2, mostly timeout).";
    assert!(sentence(&run(2000, json!({}))).starts_with(out));
    let half = judge(30_000, |at| (10_000..14_000).contains(&at) && at % 20 == 0, json!({}));
    assert!(sentence(&half).contains("DNS failed 50 % of queries for 3.99 s"), "{}", sentence(&half));
    let calm = "Lost time: none. Longest gap: none. During and after “power off worker-1” and “power on worker-1”, none of 3001 queries failed.";
    assert_eq!(sentence(&run(0, json!({}))), calm);
    assert!(sentence(&run(0, json!({"end": 60_000 * MS}))).ends_with("but up to 30 s went unobserved."));
    assert!(sentence(&run(30, json!({}))).contains("Lost time: 30 ms. Longest gap: 30.3 ms. During and after"));
    assert!(sentence(&run(30, json!({}))).ends_with("3 of 3001 queries failed. Cause not found."));
    assert_eq!(sentence(&run(0, json!({"streams": []}))), "Nothing was measured.");
}

#[test]
fn a_fault_that_was_healed_before_the_outage_is_not_named() {
    let step = |kind, text, at: i64| json!({"id": text, "kind": kind, "description": format!("{kind} {text}"), "start": at * MS, "end": at * MS + 5, "failed": false});
    let fault = |from: i64, to: i64| json!({"during": {"start": from * MS, "end": to * MS}, "effect": "other"});
    let steps = [
        step("load", "brief", 1000),
        step("drain", "lasting", 2000),
        step("heal", "brief", 3000),
        step("run", "installer", 9000),
    ];
    let said = sentence(&run(4000, json!({"steps": steps, "faults": [fault(1000, 3000), fault(2000, 20_000)]})));
    assert!(said.contains("After “drain lasting” and “installer”, DNS was out"), "{said}");
}

#[test]
fn a_long_output_keeps_the_error_at_its_end() {
    let output = format!("the command ended with 1\n{}error: no such chart", "a long line of progress\n".repeat(200));
    assert!(Report::of(&[run(0, json!({"problems": [output]}))]).markdown().contains("error: no such chart"));
}

#[test]
fn the_terminal_says_what_a_failed_check_asked_and_why_one_was_skipped() {
    let text = Report::of(&[run(0, with_check("fail", false, false))]).text();
    for part in [
        "1 check (1 warning)",
        "warning: srv (MUST, 2.3.2)",
        "_http._tcp.a SRV",
        "port 80",
        "port 81",
        "worker-1 over tcp",
    ] {
        assert!(text.contains(part), "{part}\n{text}");
    }
    assert!(Report::of(&[run(0, with_check("skipped", true, false))]).text().contains("skipped: srv: no IPv6"));
}

#[test]
fn repeats_give_their_spread_and_flag_verdicts_that_differ() {
    let runs = [300, 2000, 100, 500].map(|gap| run(gap, json!({})));
    let repeats = &document(&Report::of(&runs))["repeats"][0];
    let spread =
        json!({"measure": "short", "unit": "ms", "runs": 4, "min": 100.3, "median": 400.3, "max": 2000.3, "open": 0});
    assert_eq!((&repeats["spread"][2], &repeats["verdictsDiffer"]), (&spread, &json!(true)));
    let text = Report::of(&runs).text();
    for part in
        ["3 × pass", "1 × FAIL", "VERDICTS DIFFER", "100 ms to 2 s", "median 400 ms", "one, run 2: SLO short failed"]
    {
        assert!(text.contains(part), "{part}\n{text}");
    }
    assert_eq!(document(&Report::of(&runs[2..]))["repeats"][0]["verdictsDiffer"], false);
}

#[rstest]
#[case(json!({"versions": {"kubernetes": "v1.33.4"}}), ["drill/one on Kubernetes 1.33", "drill/one on Kubernetes 1.34"])]
#[case(json!({"about": {"params": {"wait": "9s"}}}), ["drill/one wait=5s", "drill/one wait=9s"])]
#[case(json!({"versions": {"nodeImage": "mine"}}), ["drill/one", "drill/one (2)"])]
fn runs_that_were_set_up_otherwise_are_no_repeats(#[case] mut other: Value, #[case] titles: [&str; 2]) {
    let usual = json!({"about": {"params": {"wait": "5s"}}});
    if other.get("about").is_none() {
        json_patch::merge(&mut other, &usual);
    }
    let runs = [run(0, usual), run(0, other)];
    let report = Report::of(&runs);
    assert_eq!(report.groups().map(|group| group.title.as_str()).collect::<Vec<_>>(), titles);
}

fn changes(before: &[RunResult], now: &[RunResult], direction: &str) -> Vec<String> {
    let changes = document(&Report::of(now).against(before))["baseline"][direction].take();
    changes.as_array().unwrap().iter().map(|change| change["what"].as_str().unwrap().to_owned()).collect()
}

#[rstest]
#[case::alike(&[500], &[500], &[])]
#[case::within_a_quarter(&[5000], &[6000], &[])]
#[case::far_below_the_limit(&[10], &[80], &[])]
#[case::longer_but_still_passing(&[300], &[500], &["short"])]
#[case::much_longer(&[2000], &[4000], &["lost time", "longest gap", "short", "longest disruption"])]
#[case::within_the_earlier_spread(&[2000, 5000], &[4000], &[])]
#[case::now_failing(&[900], &[1100], &["verdict", "short"])]
#[case::one_repeat_fails(&[900], &[900, 1100], &["verdict", "short"])]
fn worse_is_a_worse_verdict_or_a_measure_beyond_noise(
    #[case] before: &[i64],
    #[case] now: &[i64],
    #[case] worse: &[&str],
) {
    let [before, now] = [before, now].map(|gaps| gaps.iter().map(|gap| run(*gap, json!({}))).collect::<Vec<_>>());
    assert_eq!(changes(&before, &now, "worse"), worse);
    assert_eq!(changes(&now, &before, "better"), worse);
    assert!(changes(&before, &now, "better").is_empty());
}

#[test]
fn less_availability_is_worse_and_so_is_a_check_that_stops_passing() {
    let available = |gap| [run(gap, json!({"slo": [{"id": "most", "minAvailability": "99"}]}))];
    assert_eq!(changes(&available(20), &available(200), "worse"), ["most"]);
    let checked = |verdict| [run(0, with_check(verdict, false, false))];
    assert_eq!(changes(&checked("pass"), &checked("skipped"), "worse"), ["check srv"]);
}

#[test]
fn an_inconclusive_run_is_no_improvement_on_a_failure() {
    assert!(changes(&[run(1100, json!({}))], &[run(1000, json!({"problems": ["no proof"]}))], "better").is_empty());
}

#[test]
fn each_release_is_compared_with_itself_and_what_is_gone_is_named() {
    let on = |release: &str, gap| run(gap, json!({"versions": {"kubernetes": release}}));
    let (before, now) = ([on("v1.33.4", 0), on("v1.34.3", 2000)], [on("v1.34.4", 2000), on("v1.35.0", 2000)]);
    let expected = json!({
        "compared": 1, "worse": [], "better": [],
        "added": ["drill/one on Kubernetes 1.35"], "missing": ["drill/one on Kubernetes 1.33"],
    });
    assert_eq!(document(&Report::of(&now).against(&before))["baseline"], expected);
    assert!(changes(&before[..1], &now[1..], "worse").contains(&"verdict".to_owned()));
}

#[test]
fn a_lane_holds_every_query_once_and_those_at_an_edge_singly() {
    let run = judge(600_000, |at| (300_000..300_020).contains(&at), json!({}));
    let cells = &run.streams[0].lane.cells;
    assert_eq!(cells.iter().map(|cell| cell.count).sum::<usize>(), 60_001);
    assert!(cells.len() < 1200, "{}", cells.len());
    let near = cells.iter().filter(|cell| (299_990 * MS..=300_020 * MS).contains(&cell.sent.start));
    assert_eq!(near.map(|cell| (cell.count, cell.failed)).collect::<Vec<_>>(), [(1, 0), (1, 1), (1, 1), (1, 0)]);
}

#[test]
fn a_line_of_a_log_cannot_pass_for_a_line_of_the_terminal() {
    let text = Report::of(&[run(0, json!({"problems": ["a\u{1b}[2J\u{202e}\n1 run: 1 as expected"]}))]).text();
    assert!(text.contains("a\\u{1b}[2J\\u{202e}\n      1 run: 1 as expected\n"), "{text}");
}

#[test]
fn a_summary_stays_within_what_github_takes() {
    let problems = vec!["é".repeat(999); 600];
    let summary = Report::of(&[run(0, json!({"problems": problems}))]).markdown();
    assert!(summary.len() < 1 << 20 && summary.ends_with("The rest is in report.html.\n"));
}

fn on(topology: &str, scenario: &str, gap: i64, mut patch: Value) -> RunResult {
    patch["about"] = json!({"scenario": scenario, "topology": topology, "advice": format!("Mend {scenario}."),
        "standIns": ["An older CoreDNS ran.", format!("Only in {scenario}.")]});
    run(gap, patch)
}

#[test]
fn a_scorecard_advises_only_where_an_slo_failed_and_counts_no_doubt_as_survival() {
    let runs = [
        on("mine", "calm", 0, json!({})),
        on("mine", "outage", 4000, json!({})),
        on("mine", "clause", 0, with_check("fail", true, false)),
        on("mine", "doubtful", 4000, json!({"problems": ["the engine died"]})),
        on("mine", "elsewhere", 0, json!({"skipped": "it needs a hub"})),
    ];
    let report = Report::of(&runs);
    let scores = document(&report)["scorecards"][0]["scenarios"].take();
    let said = |key: &str| scores.as_array().unwrap().iter().map(|score| score[key].clone()).collect::<Value>();
    assert_eq!(said("verdict"), json!(["pass", "fail", "fail", "inconclusive", "skipped"]));
    assert_eq!(said("change"), json!([null, "Mend outage.", null, null, null]));
    assert_eq!(scores[1]["finding"], "4 s lost; short 4 s");
    assert!(report.text().ends_with("mine survives 1, recovers from 0 and fails 2; 1 inconclusive; 1 skipped\n"));
    assert!(report.text().contains("Stand-ins:\n  mine: An older CoreDNS ran.\nmine survives"));
    assert!(report.markdown().contains("- **on mine** (") && !report.markdown().contains("**one**"));
    for output in [report.text(), report.markdown(), report.html().unwrap()] {
        let changes = output.split_once("What to change").unwrap().1;
        assert!(["Mend outage.", "the engine died", "it needs a hub"].iter().all(|words| changes.contains(words)));
    }
}

#[test]
fn a_rating_is_the_same_word_with_its_lost_time_in_every_output() {
    let lenient = || json!({"slo": [{"id": "short", "maxGap": "10s"}]});
    let runs = [("brief", 500), ("long", 9100), ("longer", 12_000)].map(|(name, gap)| on("mine", name, gap, lenient()));
    let report = Report::of(&runs);
    let scores = document(&report)["scorecards"][0]["scenarios"].take();
    let rated =
        [("survives", 500.0, "500 ms lost"), ("recovers", 9100.0, "9.1 s lost"), ("fails", 12_000.0, "12 s lost")];
    let markup = regex::Regex::new(r"<[^>]*>|\*\*|:").unwrap();
    for (index, (rating, lost_ms, said)) in rated.into_iter().enumerate() {
        assert_eq!((&scores[index]["rating"], &scores[index]["lostMs"]), (&json!(rating), &json!(lost_ms)));
        for output in [report.text(), report.markdown(), report.html().unwrap()] {
            let words = markup.replace_all(&output, " ").split_whitespace().collect::<Vec<_>>().join(" ");
            assert!(words.contains(&format!("{rating} {said}")), "{rating} {said}\n{words}");
        }
    }
}

#[test]
fn topologies_stand_side_by_side_and_the_worst_repeat_decides() {
    let runs = [on("a", "drill", 0, json!({})), on("a", "drill", 4000, json!({})), on("b", "drill", 0, json!({}))];
    let markdown = Report::of(&runs).markdown();
    assert!(
        markdown.contains("| drill | ❌ **fails**: 4 s lost; short 4 s | ✅ survives: no time lost |"),
        "{markdown}"
    );
    assert!(markdown.contains("- **drill on a**: Mend drill."), "{markdown}");
}

#[test]
fn scenarios_on_their_own_topologies_get_no_scorecard() {
    let runs = [run(0, json!({})), run(0, json!({"about": {"scenario": "other"}}))];
    assert!(document(&Report::of(&runs))["scorecards"].is_null());
}
