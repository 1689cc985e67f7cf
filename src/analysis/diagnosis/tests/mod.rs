//! Histories written by hand, in seconds. Two replicas, `a` on worker-1 and `b` on worker-2, serve a probe on edge-1.

mod witnessed;

use rstest::rstest;

use super::{Diagnosis, Symptom, diagnose, events, ready_endpoints};
use crate::history::journal::{Change, Endpoint, Pod, Said, State, Template};
use crate::history::{Effect, FaultRecord, History, PowerCut, StepRecord, Stream};
use crate::model::{Hop, Outcome, Range, SECOND};

const SERVICE_NAME: &str = "web.shop.svc.cluster.local";

fn seconds(from: i64, to: i64) -> Range {
    Range::new(from * SECOND, to * SECOND)
}

fn template() -> Template {
    Template { labels: [("app".to_owned(), "resolver".to_owned())].into(), ..Template::default() }
}

fn node_of(pod: &str) -> String {
    if pod == "a" { "worker-1" } else { "worker-2" }.to_owned()
}

fn pod(name: &str) -> Pod {
    Pod { template: template(), node: node_of(name), ready: true, ..Pod::default() }
}

fn workload(replicas: u64) -> Option<State> {
    Some(State::Workload { replicas: Some(replicas), template: template(), spec: format!("replicas: {replicas}\n") })
}

fn config(corefile: &str) -> Option<State> {
    Some(State::Config([("Corefile".to_owned(), corefile.to_owned())].into()))
}

struct Past(History);

impl Past {
    fn new() -> Self {
        let service =
            State::Service { ports: Vec::new(), addresses: vec![[10, 96, 0, 10].into()], selector: template().labels };
        Self(History { end: 600 * SECOND, ..History::default() })
            .change(0, "service/names", Some(service))
            .change(0, "deployment/resolver", workload(2))
            .change(0, "configmap/resolver", config("corp.test:53 {\n}\n.:53 {\n    cache 30\n}\n"))
            .change(0, "pod/a", Some(State::Pod(pod("a"))))
            .change(0, "pod/b", Some(State::Pod(pod("b"))))
            .ready(0, &["a", "b"])
    }

    fn change(mut self, at: i64, object: &str, state: Option<State>) -> Self {
        self.0.journal.changes.push(Change { at: at * SECOND, object: object.to_owned(), state });
        self
    }

    fn ready(self, at: i64, pods: &[&str]) -> Self {
        let endpoint = |pod: &&str| Endpoint {
            pod: (*pod).to_owned(),
            address: ([10, 244, 0, pod.as_bytes()[0]], 53).into(),
            node: node_of(pod),
            ready: true,
        };
        let slice =
            State::Slice { service: "service/names".to_owned(), endpoints: pods.iter().map(endpoint).collect() };
        self.change(at, "endpointslice/names", Some(slice))
    }

    fn step(mut self, at: i64, kind: &str) -> Self {
        let (start, kind) = (at * SECOND, kind.to_owned());
        self.0.steps.push(StepRecord {
            id: None,
            description: kind.clone(),
            kind,
            start,
            end: start,
            note: None,
            failed: false,
        });
        self
    }

    fn fault(mut self, during: Range, effect: Effect) -> Self {
        self.0.faults.push(FaultRecord { during, effect });
        self
    }

    fn log(mut self, at: i64, object: &str, text: &str) -> Self {
        self.0.journal.logs.push(Said { at: at * SECOND, object: object.to_owned(), text: text.to_owned() });
        self
    }

    fn event(mut self, at: i64, object: &str, text: &str) -> Self {
        self.0.journal.events.push(Said { at: at * SECOND, object: object.to_owned(), text: text.to_owned() });
        self
    }

    fn explain(&self, name: &str, outcome: Outcome, during: Range) -> Diagnosis {
        self.diagnose(symptom(&Stream::for_tests("edge-1", name), outcome, during))
    }

    fn diagnose(&self, symptom: Symptom<'_>) -> Diagnosis {
        diagnose(&self.0, &events(&self.0), &[symptom]).0.remove(0)
    }
}

/// Every query failed, and there were no witnesses.
fn symptom(stream: &Stream, outcome: Outcome, during: Range) -> Symptom<'_> {
    let (server, sightings) = (Some(([10, 96, 0, 10], 53).into()), Vec::new());
    Symptom { stream, server, during, outcome, answer: None, loss: 1.0, from_boot: false, is_stray: false, sightings }
}

fn deleted_and_recreated() -> Past {
    (Past::new().step(1, "observe").step(8, "delete"))
        .change(8, "deployment/resolver", None)
        .ready(8, &[])
        .change(18, "deployment/resolver", workload(2))
        .ready(20, &["a"])
}

fn traffic(from: &str, to: &str, tcp: Option<bool>, port: Option<u16>) -> Past {
    Past::new().fault(seconds(10, 20), Effect::Traffic { links: vec![(from.to_owned(), to.to_owned())], tcp, port })
}

fn cut(node: &str) -> Past {
    Past::new().fault(seconds(5, 15), Effect::ApiCut { nodes: vec![node.to_owned()] })
}

fn declared_dead(past: Past) -> Past {
    let node = |ready| Some(State::Node { ready, boot_id: String::new(), windows: false, is_virtual: false });
    past.change(18, "node/worker-1", node(true)).change(19, "node/worker-1", node(false))
}

fn power_cut(node: &str) -> Past {
    let mut past = Past::new().step(10, "powerOff");
    past.0.power_cuts.push(PowerCut { node: node.to_owned(), off: 10 * SECOND, on: None });
    past
}

#[test]
fn a_deleted_deployment_is_named_with_its_step_and_the_time_without_endpoints() {
    let found = deleted_and_recreated().explain(SERVICE_NAME, Outcome::Timeout, seconds(13, 20));
    assert_eq!(
        found.explanation,
        "Inferred: No ready endpoint from 8.0 s to 20.0 s: Deployment resolver was deleted by step 2."
    );
    assert_eq!(found.hop, Some(Hop::Service));
    assert!(found.evidence.iter().any(|one| one.subject == "pod/a" && one.text == "on worker-1, ready"));
}

#[test]
fn a_scale_down_is_blamed_though_it_took_effect_late_unless_it_was_undone() {
    let scaled = || Past::new().change(5, "deployment/resolver", workload(0));
    let summary = |past: Past| past.ready(30, &[]).explain(SERVICE_NAME, Outcome::Timeout, seconds(35, 50)).explanation;
    assert_eq!(
        summary(scaled()),
        "Inferred: No ready endpoint from 30.0 s to the end: Deployment resolver was scaled to 0."
    );
    assert_eq!(
        summary(scaled().change(6, "deployment/resolver", workload(2))),
        "Inferred: No ready endpoint from 30.0 s to the end."
    );
}

#[test]
fn a_dead_node_is_told_with_its_share_of_the_replicas() {
    let found = power_cut("worker-1").ready(60, &["b"]).explain(SERVICE_NAME, Outcome::Timeout, seconds(10, 60));
    let summary = "Inferred: 1 of 2 replicas was on worker-1, which lost power at 10.0 s by step 1; it still counted as ready until 60.0 s.";
    assert_eq!(found.explanation, summary);
}

#[test]
fn a_late_burst_is_put_down_to_a_dead_node_only_while_its_replica_is_an_endpoint() {
    let cause = |during| {
        power_cut("worker-1").ready(60, &["b"]).explain(SERVICE_NAME, Outcome::Timeout, during).cause.to_string()
    };
    assert_eq!([cause(seconds(30, 32)), cause(seconds(70, 72))], ["nodeLost", "notFound"]);
}

#[test]
fn a_stray_is_not_put_down_to_endpoints_that_went_after_it() {
    let cause = |at| deleted_and_recreated().explain(SERVICE_NAME, Outcome::Timeout, seconds(at, at)).cause.to_string();
    assert_eq!([cause(7), cause(8)], ["notFound", "noReadyEndpoint"]);
}

#[rstest]
#[case::it_never_started(&[], "Pod c was not ready, with the event \"Warning FailedMount")]
#[case::it_started_at_last(&[(38, "Normal Started: x")], "Pod c was not ready, with the event \"Warning FailedMount")]
#[case::it_started_soon(&[(13, "Normal Started: x")], "Pod c ran without being ready from 13.0 s to 40.0 s")]
#[case::its_probe_failed(&[(13, "Normal Started: x"), (15, "Warning Unhealthy: x")], "with the event \"Warning Unhealthy")]
fn a_warning_explains_an_unready_pod_only_until_it_has_started(#[case] later: &[(i64, &str)], #[case] said: &str) {
    let past = (Past::new().change(10, "pod/a", None).change(10, "pod/b", None).ready(10, &[]))
        .change(10, "pod/c", Some(State::Pod(Pod { ready: false, ..pod("c") })))
        .event(11, "pod/c", "Warning FailedMount: x")
        .change(40, "pod/c", Some(State::Pod(pod("c"))))
        .ready(40, &["c"]);
    let past = later.iter().fold(past, |past, (at, text)| past.event(*at, "pod/c", text));
    let found = past.explain(SERVICE_NAME, Outcome::Timeout, seconds(10, 40));
    assert!(found.explanation.contains(said), "{}", found.explanation);
}

#[test]
fn a_lost_zone_comes_with_the_diff_however_long_the_reload_took() {
    let past = Past::new().change(5, "configmap/resolver", config(".:53 {\n    cache 30\n}\n"));
    let found = past.explain("db.corp.test", Outcome::NxDomain, seconds(95, 110));
    assert_eq!(found.explanation, "Inferred: ConfigMap resolver lost the line \"corp.test:53 {\" at 5.0 s.");
    assert!(found.evidence[0].diff.as_ref().unwrap().contains("\n-corp.test:53 {\n"));
}

#[rstest]
#[case::service_deleted("serviceMissing", Past::new().change(10, "service/names", None), Outcome::Timeout)]
#[case::queries_dropped("trafficDropped", traffic("edge-1", "worker-1", Some(false), Some(53)), Outcome::Timeout)]
#[case::replies_dropped("trafficDropped", traffic("worker-2", "edge-1", None, None), Outcome::Timeout)]
#[case::frozen("replicaFrozen", Past::new().fault(seconds(10, 20), Effect::Frozen { pods: vec!["b".into()], nodes: Vec::new() }), Outcome::Timeout)]
#[case::stale("apiUnreachable", cut("worker-1"), Outcome::Stale)]
#[case::unsynced("notSynced", Past::new().log(10, "pod/a", "starting server with unsynced Kubernetes API"), Outcome::ServFail)]
#[case::crashed("replicaRestarted", Past::new().change(19, "pod/a", Some(State::Pod(Pod { restarts: 1, ..pod("a") }))), Outcome::Rejected)]
#[case::left("replicaLeft", Past::new().change(9, "pod/a", Some(State::Pod(Pod { terminating: true, ..pod("a") }))).change(19, "pod/a", None), Outcome::Timeout)]
#[case::declared_dead("nodeLost", declared_dead(Past::new()).ready(19, &["b"]), Outcome::Timeout)]
#[case::declared_dead_when_empty("noReadyEndpoint", declared_dead(Past::new().ready(10, &[])), Outcome::Timeout)]
// What merely happened at the same time is no cause.
#[case::nothing_happened("notFound", Past::new(), Outcome::Timeout)]
#[case::another_port("notFound", traffic("edge-1", "worker-1", None, Some(80)), Outcome::Timeout)]
#[case::another_protocol("notFound", traffic("edge-1", "worker-1", Some(true), Some(53)), Outcome::Timeout)]
#[case::other_nodes("notFound", traffic("worker-1", "worker-2", None, None), Outcome::Timeout)]
#[case::a_node_without_replicas_died("notFound", power_cut("worker-3"), Outcome::Timeout)]
#[case::the_asker_was_cut("notFound", cut("edge-1"), Outcome::Stale)]
#[case::a_cut_silences_nobody("notFound", cut("worker-1"), Outcome::Timeout)]
#[case::nor_does_being_declared_dead_for_it("notFound", declared_dead(cut("worker-1")).ready(19, &["b"]), Outcome::Timeout)]
#[case::no_endpoint_gives_no_answer("notFound", deleted_and_recreated(), Outcome::Wrong)]
#[case::endpoints_came_back_early("notFound", Past::new().ready(8, &[]).ready(11, &["a"]), Outcome::Timeout)]
#[case::upstream_has_no_cluster_names("notFound", Past::new().fault(seconds(10, 20), Effect::Upstream), Outcome::ServFail)]
#[case::an_unrelated_edit("notFound", Past::new().change(5, "configmap/resolver", config("")), Outcome::NxDomain)]
fn the_cause_follows_from_the_evidence(#[case] cause: &str, #[case] past: Past, #[case] outcome: Outcome) {
    let found = past.explain(SERVICE_NAME, outcome, seconds(10, 20));
    assert_eq!(found.cause.to_string(), cause, "{}", found.explanation);
}

#[rstest]
#[case(r#"[INFO] plugin/ready: Still waiting on: "kubernetes""#)]
#[case(r#"[INFO] plugin/ready: Plugins not ready: "kubernetes""#)]
#[case(r#"[INFO] plugin/ready: Plugins not ready: "erratic,kubernetes""#)]
fn a_start_without_the_api_is_blamed_much_later_only_if_that_replica_is_still_waiting(#[case] line: &str) {
    let summary = |waiting, line: &str| {
        let past = (Past::new().fault(seconds(2, 46), Effect::ApiDown))
            .log(10, "pod/a", "starting server with unsynced Kubernetes API")
            .log(26, waiting, line);
        past.explain(SERVICE_NAME, Outcome::ServFail, seconds(30, 70)).explanation
    };
    let blamed = "Inferred: CoreDNS in pod a started at 10.0 s without having synced with the API, and answered SERVFAIL: \
                  every API server was stopped, between 2.0 s and 46.0 s.";
    assert_eq!([summary("pod/a", line), summary("pod/b", line)], [blamed, "Cause not found."]);
    assert_eq!(summary("pod/a", &line.replace("kubernetes", "multicluster")), "Cause not found.");
}

#[test]
fn endpoints_that_could_not_be_watched_prove_nothing() {
    let mut past = deleted_and_recreated();
    past.0.journal.blind.push(seconds(9, 20));
    assert_eq!(past.explain(SERVICE_NAME, Outcome::Timeout, seconds(13, 20)).explanation, "Cause not found.");
    let ready: Vec<_> = ready_endpoints(&past.0).iter().map(|point| (point.at_ms, point.ready)).collect();
    assert_eq!(ready, [(0.0, Some(2)), (8000.0, Some(0)), (9000.0, None), (20_000.0, Some(1))]);
}

#[rstest]
#[case::new_address(9, "endpointOutdated")]
#[case::same_address(b'a', "notFound")]
fn an_offline_boot_is_blamed_on_the_endpoint_only_if_the_address_changed(#[case] host: u8, #[case] cause: &str) {
    let address = ([10, 244, 0, host], 53).into();
    let endpoints = vec![Endpoint { pod: "a".to_owned(), address, node: node_of("a"), ready: true }];
    let mut past = (Past::new().fault(seconds(5, 60), Effect::ApiCut { nodes: vec![node_of("a")] })).change(
        62,
        "endpointslice/names",
        Some(State::Slice { service: "service/names".to_owned(), endpoints }),
    );
    past.0.power_cuts.push(PowerCut { node: node_of("a"), off: 10 * SECOND, on: Some(12 * SECOND) });
    assert_eq!(past.explain(SERVICE_NAME, Outcome::Timeout, seconds(20, 63)).cause.to_string(), cause);
}

#[rstest]
#[case::brief("a", seconds(10, 12), "processKilled")]
#[case::another_pod("kube-proxy", seconds(10, 12), "notFound")]
#[case::too_long("a", seconds(10, 60), "notFound")]
#[case::later("a", seconds(20, 22), "notFound")]
fn a_kill_explains_only_a_brief_loss_at_that_moment(#[case] pod: &str, #[case] during: Range, #[case] cause: &str) {
    let past = Past::new().fault(seconds(10, 11), Effect::Killed { pods: vec![pod.to_owned()] });
    assert_eq!(past.explain(SERVICE_NAME, Outcome::Timeout, during).cause.to_string(), cause);
}
