//! The same cluster, with witnesses. The probe fails from 10 s to 20 s.

use rstest::rstest;

use super::*;
use crate::analysis::diagnosis::Sighting;
use crate::history::journal::Toleration;
use crate::history::{Question, Witness};
use crate::model::{Answer, Client, Expected, StreamSpec};

/// Each word is a witness, such as `a=timeout`: the Service, a replica or the upstream, and what it always got. With
/// `+` it asks for a forwarded name. `!` in front says that it was never answered, and `@` that its replica answers at home.
fn explain(past: &Past, client: Client, outcome: Outcome, seen: &str) -> Diagnosis {
    let witness = |word: &str| {
        let (hop, client) = match word.trim_start_matches(['+', '!', '@']).split('=').next().unwrap() {
            "service" => (Hop::Service, Client::Udp),
            "udp" => (Hop::Upstream, Client::Udp),
            "tcp" => (Hop::Upstream, Client::Tcp),
            _ => (Hop::Replica, Client::Udp),
        };
        let question = if word.contains('+') { Question::Foreign } else { Question::Cluster(Expected::Any) };
        let spec = StreamSpec { client, server: Some(([192, 0, 2, 53], 53).into()), ..StreamSpec::for_tests("own") };
        Witness { probes: vec!["probe".to_owned()], hop, question, spec }
    };
    let witnesses: Vec<Witness> = seen.split(' ').map(witness).collect();
    let sightings = witnesses.iter().zip(seen.split(' ')).map(|(witness, word)| {
        let (name, got) = word.trim_start_matches(['+', '!', '@']).split_once('=').unwrap();
        let got: Outcome = serde_json::from_value(got.into()).unwrap();
        Sighting {
            witness,
            replica: (witness.hop == Hop::Replica).then(|| name.to_owned()),
            points: (40..80).map(|quarter| (quarter * SECOND / 4, got)).collect(),
            answer: None,
            was_ever_well: !word.contains('!'),
            answers_at_home: word.contains('@'),
        }
    });
    let mut stream = Stream::for_tests("edge-1", if seen.contains('+') { "api.corp.test" } else { SERVICE_NAME });
    stream.spec.client = client;
    let answer = (outcome == Outcome::Wrong).then(|| Answer::Records(vec!["192.0.2.9".to_owned()]));
    past.diagnose(Symptom { sightings: sightings.collect(), answer, ..symptom(&stream, outcome, seconds(10, 20)) })
}

fn timed_out(past: &Past, seen: &str) -> Diagnosis {
    explain(past, Client::Udp, Outcome::Timeout, seen)
}

#[rstest]
#[case::one_replica("service=timeout a=timeout b=ok", Some(Hop::Replica))]
#[case::the_service("service=timeout a=ok b=ok", Some(Hop::Service))]
#[case::the_network("service=timeout @a=timeout b=ok", Some(Hop::Service))]
#[case::replicas_behind_a_policy("service=timeout !a=timeout !b=timeout", Some(Hop::Service))]
#[case::the_upstream("service=ok a=ok +service=timeout +a=timeout +udp=ok +tcp=timeout", Some(Hop::Upstream))]
#[case::forwarding("service=ok a=ok +service=timeout +a=timeout +udp=ok +tcp=ok", Some(Hop::Replica))]
#[case::never_got_upstream("service=timeout a=ok +service=timeout +a=ok +udp=timeout", Some(Hop::Service))]
#[case::only_cluster_names("service=servfail a=servfail +service=ok +a=ok +udp=ok", None)]
#[case::a_wrong_answer_is_no_silence("service=nxdomain a=nxdomain", None)]
#[case::nowhere("service=ok a=ok b=ok", None)]
fn the_hop_is_found_without_a_cause(#[case] seen: &str, #[case] hop: Option<Hop>) {
    let found = timed_out(&Past::new(), seen);
    assert_eq!((found.hop, found.cause.to_string().as_str()), (hop, "notFound"), "{}", found.summary);
}

#[rstest]
#[case::seen("service=timeout a=timeout b=ok", "replicaFrozen")]
#[case::elsewhere("service=timeout a=ok b=ok", "notFound")]
#[case::cleared("service=ok a=ok b=ok", "notFound")]
fn a_rule_counts_only_where_the_witnesses_leave_room_for_it(#[case] seen: &str, #[case] cause: &str) {
    let past = Past::new().fault(seconds(10, 20), Effect::Frozen { pods: vec!["a".into()], nodes: Vec::new() });
    let found = timed_out(&past, seen);
    assert_eq!((found.cause.to_string().as_str(), found.inferred), (cause, false));
}

#[rstest]
#[case::silent("service=timeout a=timeout b=ok", true)]
#[case::sending_errors("service=servfail a=servfail b=ok", false)]
fn a_node_that_is_declared_dead_is_lost_only_if_its_replica_is_silent(#[case] seen: &str, #[case] is_lost: bool) {
    let found = explain(&declared_dead(Past::new()).ready(19, &["b"]), Client::Glibc, Outcome::ServFail, seen);
    assert_eq!(found.cause.to_string() == "nodeLost", is_lost, "{}", found.summary);
}

#[test]
fn what_no_rule_knows_is_told_by_what_changed_at_its_hop() {
    let mut past = Past::new().step(5, "corefile").change(5, "configmap/resolver", config(".:53 {\n    novel\n}\n"));
    let mounts = Pod { template: Template { configs: vec!["configmap/resolver".into()], ..template() }, ..pod("a") };
    past.0.journal.changes[3].state = Some(State::Pod(mounts));
    past.0.start = SECOND;
    let past =
        past.log(0, "pod/b", "served 12 zones").log(10, "pod/a", "served 13 zones").log(11, "pod/a", "quota used up");
    let found =
        explain(&past.log(11, "pod/b", "all is well"), Client::Udp, Outcome::Wrong, "service=wrong a=wrong b=ok");
    let summary = "probe on edge-1 got 192.0.2.9 in place of 10.0.0.1 (wrong). \
                   Witnesses got wrong answers from pod a, and answers from pod b. \
                   What changed around then: ConfigMap resolver was changed at 4.0 s by step 1 (it gained \"novel\") \
                   and pod a began to log \
                   \"quota used up\". That this was the cause is inferred.";
    assert_eq!((found.summary.as_str(), found.inferred), (summary, true));
}

#[rstest]
#[case::own_node("edge-1", "proxyOutdated")]
#[case::another_node("worker-1", "notFound")]
fn a_stopped_kube_proxy_is_blamed_only_on_its_own_node(#[case] node: &str, #[case] cause: &str) {
    let stopped = Effect::Frozen { pods: vec!["kube-proxy-x".into()], nodes: vec![node.into()] };
    let past = Past::new().fault(seconds(2, 20), stopped).change(5, "pod/a", None).ready(5, &["b"]);
    assert_eq!(timed_out(&past, "service=timeout b=ok").cause.to_string(), cause);
}

#[rstest]
#[case::still_behind(seconds(1, 11), 9, true)]
#[case::too_short_to_fall_behind(seconds(8, 10), 9, false)]
#[case::left_after_the_cut(seconds(1, 9), 10, false)]
fn kube_proxy_may_lag_after_a_cut_in_which_a_replica_left(#[case] cut: Range, #[case] left: i64, #[case] lags: bool) {
    let past = Past::new().fault(cut, Effect::ApiCut { nodes: vec!["edge-1".into()] });
    let found = timed_out(&past.change(left, "pod/a", None).ready(left, &["b"]), "service=timeout b=ok");
    assert_eq!(found.cause.to_string() == "proxyOutdated", lags, "{}", found.summary);
}

#[rstest]
fn what_coredns_says_at_every_start_is_no_clue(
    #[values(".:53", "cluster.local.:53 on 169.254.20.10", "CoreDNS-1.12.1", "linux/arm64, go1.24.1, 707c7c1")]
    banner: &str,
) {
    let past = unready(Past::new(), |pod| pod).log(11, "pod/a", "nobody to ask").log(12, "pod/a", banner);
    let summary = timed_out(&past, "service=timeout a=timeout b=ok").summary;
    assert!(summary.ends_with("and logged \"nobody to ask\".") && !summary.contains(banner), "{summary}");
}

#[rstest]
#[case::fixed_port(Client::UdpFixedPort, Some(Hop::Service), "flowStuck")]
// One packet, lost at any hop, can hold a resolver up for that long.
#[case::resolver(Client::Glibc, None, "notFound")]
fn what_no_witness_suffers_has_a_hop_only_for_a_fixed_port(
    #[case] client: Client,
    #[case] hop: Option<Hop>,
    #[case] cause: &str,
) {
    let found = explain(&Past::new(), client, Outcome::Timeout, "service=ok a=ok b=ok");
    assert_eq!((found.hop, found.cause.to_string().as_str()), (hop, cause));
}

fn unready(past: Past, change: impl FnOnce(Pod) -> Pod) -> Past {
    past.change(11, "pod/a", Some(State::Pod(change(Pod { ready: false, ..pod("a") }))))
}

fn unschedulable() -> Past {
    let past = unready(Past::new(), |pod| Pod { node: String::new(), ..pod });
    past.event(11, "pod/a", "Warning FailedScheduling: no room")
}

#[rstest]
#[case::pending(unschedulable(), "Pod a was pending, with the event \"Warning FailedScheduling: no room\".")]
#[case::crashing(
    unready(Past::new(), |pod| Pod { trouble: Some("Error".into()), ..pod }).log(12, "pod/a", "nobody to ask"),
    "Pod a kept crashing, and logged \"nobody to ask\"."
)]
#[case::tolerating(
    unready(power_cut("worker-1"), |pod| Pod { toleration: Some(Toleration::ForEver), ..pod }),
    "so it stayed on its dead node and no replacement came."
)]
#[case::held(Past::new().fault(seconds(9, 30), Effect::HeldByBudget { pods: vec!["a".into()] }), "a disruption budget held it.")]
#[case::held_but_well(Past::new().fault(seconds(9, 30), Effect::HeldByBudget { pods: vec!["b".into()] }), "Cause not found.")]
fn it_says_why_the_pods_did_not_heal(#[case] past: Past, #[case] ending: &str) {
    let summary = timed_out(&past, "service=timeout a=timeout b=ok").summary;
    assert!(summary.ends_with(ending), "{summary}");
}
