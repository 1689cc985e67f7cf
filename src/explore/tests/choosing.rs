//! Choosing, confirming, shrinking and grouping.

use proptest::prelude::*;
use rstest::rstest;

use super::*;

const HANG: &[&str] = &["replica-hang"];
const CRASH: &[&str] = &["replica-crash"];

#[test]
fn each_planted_weakness_is_found_in_its_smallest_form_and_ranked() {
    let model = Model::explore(
        90,
        &[
            weakness(HANG, 8, Cause::ReplicaFrozen, 4.0),
            weakness(&["upstream-silent"], 30, Cause::UpstreamFailing, 15.0),
            weakness(&["api-cut/one", "replica-crash"], 0, Cause::NotSynced, 3.0).for_good(),
            weakness(&["proxy-hang", "rollout"], 10, Cause::ProxyOutdated, 9.0),
        ],
    );
    assert_eq!(
        model.found(),
        [
            "stuck-not-synced: a replica's node is cut off from the API, then a replica crashes; healed after 5s",
            "upstream-failing: the upstream resolver is silent, for 45s",
            "proxy-outdated: kube-proxy hangs on every node, then the replicas are rolled out anew; healed after 10s",
            "replica-frozen: a replica hangs, for 10s",
        ]
    );
    let account = model.account(None);
    assert!(account.findings.iter().all(|it| it.is_shrunk && it.attempt.failures == 3 && it.attempt.trials.len() == 3));
    assert!(account.has_new_finding());
}

#[test]
fn a_triple_is_shrunk_to_the_pair_that_was_passed_over() {
    // As a pair, it is tried for 20 s and 45 s. Only beside the API's timers is it held for longer.
    let weak = weakness(&["proxy-hang", "rollout"], 60, Cause::ProxyOutdated, 9.0);
    let mut space = space("kubeadm", 1);
    space.candidates = vec![candidate(&space, &["proxy-hang", "api-cut", "rollout"], 65)];
    let model = Model::run(space, 60, |space, tried, _| match tried.covers(&candidate(space, weak.ids, weak.length)) {
        true => Outcome::Failed(weak.failure.clone()),
        false => Outcome::Held { lost_ms: 0.0 },
    });
    let pair = "kube-proxy hangs on every node, then the replicas are rolled out anew; healed after 1m5s";
    assert_eq!(model.found(), [format!("proxy-outdated: {pair}")]);
}

#[test]
fn singles_go_before_pairs_and_no_superset_of_a_failure_is_tried() {
    let model = Model::explore(120, &[weakness(HANG, 0, Cause::ReplicaFrozen, 4.0)]);
    let hang = candidate(&model.search.space, HANG, 20);
    let tried: Vec<_> = model.log.iter().filter(|(.., purpose)| *purpose == Purpose::Trying).map(|it| &it.1).collect();
    assert_eq!(tried.iter().filter(|it| it.covers(&hang)).count(), 1);
    assert!(
        tried.iter().take(20).all(|it| it.picks.len() <= 1)
            && tried.iter().filter(|it| it.picks.len() == 2).count() > 100
    );
    assert!(model.account(None).not_tried.supersets > 100);
}

#[test]
fn failures_of_one_cause_are_one_finding() {
    let model = Model::explore(
        30,
        &[weakness(&["power-off"], 0, Cause::NodeLost, 30.0), weakness(&["reboot"], 0, Cause::NodeLost, 12.0)],
    );
    assert_eq!(model.found(), ["node-lost: a replica's node reboots"]);
    let others = &model.account(None).findings[0].same_cause;
    assert_eq!(model.account(None).findings[0].most_lost_ms, 30_000.0);
    assert!(others.iter().any(|it| it.description == "a replica's node loses power, for 30s"));
}

#[test]
fn failures_that_no_rule_explains_are_told_apart_by_their_mishaps() {
    let model = Model::explore(
        30,
        &[weakness(CRASH, 0, Cause::NotFound, 3.0), weakness(&["reboot"], 0, Cause::NotFound, 12.0)],
    );
    assert_eq!(model.found(), ["reboot: a replica's node reboots", "replica-crash: a replica crashes"]);
}

#[rstest]
fn a_cause_that_only_one_trial_shows_still_names_the_finding(#[values(1, 2, 3)] telling_run: usize) {
    let model = Model::run(space("kubeadm", 1), 12, |space, tried, run| {
        let cause = if run == telling_run { Cause::ProcessKilled } else { Cause::NotFound };
        match tried.covers(&candidate(space, CRASH, 0)) {
            true => Outcome::Failed(weakness(&[], 0, cause, 5.0).failure),
            false => Outcome::Held { lost_ms: 0.0 },
        }
    });
    assert_eq!(model.found(), ["process-killed: a replica crashes"]);
}

#[rstest]
#[case::clear(5.0, None, 3, true)]
#[case::narrow(1.5, None, 6, true)]
#[case::clear_but_not_always(5.0, Some(3), 3, false)]
#[case::narrow_and_not_always(1.5, Some(5), 6, false)]
fn only_what_fails_every_time_is_a_finding(
    #[case] lost: f64,
    #[case] spares: Option<usize>,
    #[case] most_runs: usize,
    #[case] is_found: bool,
) {
    let weak = Weakness { spares, ..weakness(CRASH, 0, Cause::ProcessKilled, lost) };
    let model = Model::explore(12, &[weak]);
    let account = model.account(None);
    let is_intermittent = account.intermittent.iter().any(|it| it.mishaps == CRASH);
    assert_eq!((account.findings.len(), is_intermittent), (is_found.into(), !is_found));
    assert!((spares.unwrap_or(most_runs)..=most_runs).contains(&model.runs_of(CRASH, 0)));
}

#[test]
fn what_fails_narrowly_now_and_then_is_not_pursued_in_pairs_unless_they_fail_clearly() {
    let model = Model::run(space("kubeadm", 1), 90, |space, tried, run| {
        let has = |ids| tried.covers(&candidate(space, ids, 0));
        match () {
            () if has(&["api-down", "replica-crash"]) => {
                Outcome::Failed(weakness(&[], 0, Cause::NotSynced, 9.0).failure)
            }
            () if has(CRASH) && (tried.picks.len() > 1 || run == 1) => {
                Outcome::Failed(weakness(&[], 0, Cause::ProcessKilled, 1.1).failure)
            }
            () => Outcome::Held { lost_ms: 0.0 },
        }
    });
    assert_eq!(model.found(), ["not-synced: the API server is down, then a replica crashes; healed after 5s"]);
}

#[test]
fn a_finding_is_not_shrunk_to_what_fails_only_narrowly_or_only_at_times() {
    let model = Model::explore(
        40,
        &[
            weakness(HANG, 20, Cause::ReplicaFrozen, 10.0),
            weakness(HANG, 10, Cause::ReplicaFrozen, 1.2),
            weakness(&["packet-loss"], 20, Cause::TrafficDropped, 4.0),
            weakness(&["packet-loss"], 0, Cause::TrafficDropped, 3.0).sparing_run(2),
        ],
    );
    let loss = "traffic-dropped: a fifth of the UDP queries between nodes are lost, for 20s";
    assert_eq!(model.found(), ["replica-frozen: a replica hangs, for 20s", loss]);
}

#[test]
fn the_budget_is_kept_with_the_confirmations() {
    for minutes in 3..12 {
        let model = Model::explore(minutes, &[weakness(HANG, 0, Cause::ReplicaFrozen, 4.0)]);
        assert!(model.clock <= minutes * 60, "{minutes} minutes took {} s", model.clock);
        assert!(model.account(None).unconfirmed.is_empty(), "in {minutes} minutes");
    }
}

#[test]
fn a_failure_that_could_not_be_confirmed_is_neither_a_finding_nor_nothing() {
    let model = Model::run(space("kubeadm", 1), 20, |space, tried, run| match run {
        _ if *tried != candidate(space, CRASH, 0) => Outcome::Held { lost_ms: 0.0 },
        1 => Outcome::Failed(weakness(CRASH, 0, Cause::ProcessKilled, 5.0).failure),
        _ => Outcome::Undecided("the probe was stalled".to_owned()),
    });
    let account = model.account(None);
    assert_eq!((account.findings.len(), account.unconfirmed.len(), account.is_conclusive()), (0, 1, false));
    assert!(model.runs_of(CRASH, 0) <= 4);
}

#[rstest]
#[case::fails_by_itself(Outcome::Failed(weakness(&[], 0, Cause::NotFound, 9.0).failure), "in which nothing went wrong")]
#[case::does_not_come_up(Outcome::Undecided("the topology did not come up".to_owned()), "did not come up")]
fn a_dns_that_is_unwell_by_itself_ends_the_search(#[case] outcome: Outcome, #[case] said: &str) {
    let model = Model::run(space("kubeadm", 1), 60, |_, _, _| outcome.clone());
    let account = model.account(None);
    assert!(account.obstacle.as_ref().unwrap().contains(said));
    assert!(account.findings.is_empty() && !account.is_conclusive() && model.log.len() < 3 * JOBS);
}

#[test]
fn a_machine_that_breaks_down_ends_the_search() {
    let model = Model::run(space("kubeadm", 1), 600, |_, tried, _| match tried.picks.len() {
        0 | 1 => Outcome::Held { lost_ms: 0.0 },
        _ => Outcome::Undecided("the disk is full".to_owned()),
    });
    let account = model.account(None);
    assert!(account.obstacle.as_ref().unwrap().ends_with("the disk is full"));
    assert!(!account.is_conclusive() && account.inconclusive.len() < 20);
}

#[test]
fn a_baseline_excuses_only_what_it_has_and_is_handed_on_until_it_is_seen_to_hold() {
    let (hang, crash) = (weakness(HANG, 0, Cause::ReplicaFrozen, 4.0), weakness(CRASH, 0, Cause::ProcessKilled, 3.0));
    let after =
        |earlier: &Exploration, minutes, weak: &[Weakness]| Model::explore(minutes, weak).account(Some(earlier));
    let first = Model::explore(30, std::slice::from_ref(&crash)).account(None);
    assert!(!after(&first, 30, std::slice::from_ref(&crash)).has_new_finding());
    assert!(after(&first, 30, &[hang, crash.clone()]).has_new_finding());
    assert!(after(&first, 30, &[crash.clone().for_good()]).has_new_finding());

    let too_short = after(&first, 0, &[]);
    assert!(!after(&too_short, 30, std::slice::from_ref(&crash)).has_new_finding());
    let mended = after(&first, 30, &[]);
    assert!(after(&mended, 30, &[crash]).has_new_finding());
}

proptest! {
    #![proptest_config(crate::seeded_cases(12))]

    #[test]
    fn any_candidate_that_is_planted_is_found_again(seed: u64, place in 0..120_usize) {
        let space = space("hardened", seed);
        let planted = space.candidates[place].clone();
        let failure = weakness(&[], 0, Cause::NodeLost, 5.0).failure;
        let model = Model::run(space, 120, |_, tried, _| match tried.covers(&planted) {
            true => Outcome::Failed(failure.clone()),
            false => Outcome::Held { lost_ms: 0.0 },
        });
        let findings = model.account(None).findings;
        prop_assert_eq!(findings.len(), 1);
        let found = &findings[0].candidate;
        prop_assert_eq!(&found.picks, &planted.picks);
        prop_assert!(found.length <= planted.length * 2 + 5);
    }
}
