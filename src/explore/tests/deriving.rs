//! From a topology to its candidates, and from those to scenarios.

use rstest::rstest;

use super::*;
use crate::scenario::{Scenario, Source, builtin_topologies};

fn lengths(space: &Space, id: &str) -> Vec<u64> {
    let picks = candidate(space, &[id], 0).picks;
    let mut lengths: Vec<u64> = space.candidates.iter().filter(|it| it.picks == picks).map(|it| it.length).collect();
    lengths.sort();
    lengths
}

fn has(space: &Space, ids: &[&str]) -> bool {
    let picks = candidate(space, ids, 0).picks;
    space.candidates.iter().any(|it| it.picks == picks)
}

/// The space of a built-in topology, with some text of its file replaced.
fn edited(topology: &str, old: &str, new: &str) -> Space {
    let text = crate::model::assets::harness_text(&format!("topologies/{topology}.yaml")).unwrap();
    assert!(text.contains(old));
    let file = tempfile::NamedTempFile::with_suffix(".yaml").unwrap();
    std::fs::write(&file, text.replace(old, new)).unwrap();
    space(file.path().to_str().unwrap(), 1)
}

#[rstest]
#[case::readiness("kubeadm", "replica-hang", &[20, 45])]
#[case::node_grace_and_toleration("kubeadm", "power-off", &[30, 65, 365])]
#[case::a_shorter_toleration("hardened", "power-off", &[30, 65, 70])]
#[case::a_daemon_set_is_not_evicted("daemonset", "power-off", &[30, 65])]
#[case::ttl_and_node_grace("kubeadm", "api-down", &[20, 45, 65])]
#[case::a_shorter_ttl("kubespray", "api-down", &[20, 65])]
#[case::lameduck("hardened", "drain", &[20, 50])]
#[case::the_caches_own_probe("hardened", "cache-hang", &[25])]
fn lengths_lie_on_either_side_of_the_topologys_timers(
    #[case] topology: &str,
    #[case] id: &str,
    #[case] wanted: &[u64],
) {
    assert_eq!(lengths(&space(topology, 1), id), wanted);
}

#[rstest]
#[case("kubeadm", &["Losing every", "The mishaps of a node-local cache"])]
#[case("node-local-cache", &["Losing every"])]
#[case("hardened", &["Losing every", "A reload"])]
#[case("daemonset", &["Losing every", "A drain", "The mishaps of a node-local cache"])]
fn what_a_topology_lacks_is_left_out_with_its_reason(#[case] topology: &str, #[case] wanted: &[&str]) {
    let left_out: Vec<&str> = space(topology, 1).left_out.iter().map(|it| it.mishap).collect();
    assert!(
        left_out.len() == wanted.len() && left_out.iter().zip(wanted).all(|(a, b)| a.starts_with(b)),
        "{left_out:?}"
    );
}

#[rstest]
#[case("spread", "forward . 8.8.8.8", false)]
#[case("spread", "forward . 198.51.100.54:53", true)]
#[case("hardened", "forward . 8.8.8.8", false)]
fn external_names_are_asked_for_only_if_our_resolver_gets_them(
    #[case] topology: &str,
    #[case] new: &str,
    #[case] asks: bool,
) {
    let space = edited(topology, "forward . /etc/resolv.conf", new);
    let plan = plans(topology).of(&space, &Candidate::default(), "control".to_owned());
    assert_eq!(plan.probes.iter().any(|probe| probe.name == "external"), asks);
    assert_eq!(space.mishaps.iter().any(|mishap| mishap.id == "upstream-silent"), asks);
}

#[test]
fn taking_every_replica_is_no_candidate() {
    let both = ["replica-hang", "replica-deleted"];
    assert!(!has(&space("spread", 1), &both) && has(&edited("spread", "replicas: 2", "replicas: 3"), &both));
    assert!(has(&space("k3s", 1), &["replica-crash"]));
}

#[test]
fn no_mishap_follows_one_that_takes_away_the_api_which_it_needs() {
    let (kubeadm, spread) = (space("kubeadm", 1), space("spread", 1));
    assert!(!has(&kubeadm, &["api-down", "rollout"]) && has(&kubeadm, &["rollout", "api-down"]));
    assert!(has(&kubeadm, &["api-down", "replica-crash"]));
    assert!(!has(&kubeadm, &["api-cut", "reload"]) && has(&kubeadm, &["api-cut", "rollout"]));
    assert!(!has(&kubeadm, &["power-off", "rollout"]) && has(&spread, &["power-off", "rollout"]));
}

#[test]
fn a_seed_fixes_the_order_and_not_the_candidates() {
    let [first, again, other] = [1, 1, 2].map(|seed| space("kubeadm", seed).candidates);
    assert!(first == again && first != other && first.is_sorted_by_key(|it| it.picks.len()));
    assert_eq!(std::collections::BTreeSet::from_iter(first), other.into_iter().collect());
}

#[test]
fn the_candidates_of_every_built_in_topology_are_valid_scenario_files() {
    let file = tempfile::NamedTempFile::with_suffix(".yaml").unwrap();
    for (topology, _) in builtin_topologies() {
        let (space, plans) = (space(&topology, 1), plans(&topology));
        let (singles, others) = space.candidates.split_at(space.descriptions(1).len());
        for candidate in singles.iter().chain(others.iter().step_by(97)) {
            let written = plans.of(&space, candidate, "found".to_owned()).redacted_yaml();
            std::fs::write(&file, &written).unwrap();
            let read = Scenario::load(&Source::find(file.path()).unwrap(), &[]).unwrap_or_else(|it| panic!("{it}"));
            assert_eq!(read.plans[0].redacted_yaml(), written);
        }
    }
}
