//! `dnsdrill probe` against a scripted server. Expected values come from the script and from the server's own log.

#[path = "../common/mod.rs"]
mod common;
mod server;
mod verdicts;

use std::collections::HashSet;
use std::net::SocketAddr;
use std::process::{Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::sleep;
use std::time::Duration;

use common::{Ran, dnsdrill, run};
use hickory_proto::op::ResponseCode;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rstest::rstest;
use serde_json::Value;
use server::{Act, OTHER, RIGHT, Server};

/// Tests that judge a schedule must not starve each other.
fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn probe(server: SocketAddr, flags: &str) -> Command {
    let mut command = dnsdrill(&["probe", "--format", "json", "--name", "db.example", "--server", &server.to_string()]);
    command.args(flags.split_whitespace());
    command
}

fn stream(ran: &Ran) -> Value {
    ran.json()["runs"][0]["streams"][0].take()
}

fn outcomes(ran: &Ran) -> Vec<String> {
    stream(ran)["outcomes"].as_object().unwrap().keys().cloned().collect()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

#[rstest]
fn an_outage_is_bracketed_within_one_interval_at_either_end(
    #[values(50, 500, 5000)] length: u64,
    #[values(Act::Silence, Act::Code(ResponseCode::ServFail))] failure: Act,
) {
    const INTERVAL: f64 = 10.0;
    let _alone = alone();
    // It starts and ends midway between two queries, so the probe's and the server's idea of time may differ by 5 ms.
    let outage = Duration::from_millis(305)..Duration::from_millis(305 + length);
    let server = Server::udp(move |at| if outage.contains(&at) { failure } else { Act::Answer(RIGHT) });
    let ran = run(&mut probe(server.address, &format!("--duration {}ms --max-gap 10s", length + 1000))).exits(0);

    let (stream, arrivals) = (stream(&ran), server.arrivals());
    let [gap] = &stream["gaps"].as_array().unwrap()[..] else { panic!("not one gap: {stream}") };
    assert_eq!(number(&stream["sent"]) as usize, arrivals.len());
    let failed: Vec<usize> = (0..arrivals.len()).filter(|index| arrivals[*index].act == failure).collect();
    assert_eq!(number(&stream["outcomes"]["ok"]) as usize, arrivals.len() - failed.len());

    let (at_least, at_most) = (number(&gap["atLeastMs"]), number(&gap["atMostMs"]));
    assert!((at_least..=at_most).contains(&(length as f64)), "{gap}");
    // A query that this machine delayed widens the bracket by as much, and the server's log shows by how much.
    let arrived = |index: usize| arrivals[index].at.as_secs_f64() * 1000.0;
    let (first, last) = (failed[0], failed[failed.len() - 1]);
    let edges = [arrived(first) - arrived(first - 1), arrived(last + 1) - arrived(last)].map(|step| step.max(INTERVAL));
    assert!((number(&gap["startMs"]) - 305.0).abs() <= edges[0], "{gap}");
    assert!((number(&gap["startMs"]) + at_least - (305 + length) as f64).abs() <= edges[1], "{gap}");
    assert!((number(&gap["lengthMs"]) - length as f64).abs() <= edges[0].max(edges[1]), "{gap}");
}

#[rstest]
fn the_full_rate_goes_into_a_black_hole(#[values("", "--socket fixed", "--tcp")] client: &str) {
    let _alone = alone();
    let server = if client == "--tcp" { Server::tcp(|_| Act::Silence) } else { Server::udp(|_| Act::Silence) };
    let ran = run(&mut probe(server.address, &format!("{client} --interval 20ms --duration 2s --timeout 3s"))).exits(1);

    // Every query leaves before the first has timed out. A sender that waits for answers would send one.
    let stream = stream(&ran);
    assert_eq!(number(&stream["sent"]) + number(&stream["missed"]), 100.0);
    assert_eq!(number(&stream["sent"]) as usize, server.count());
    assert!(server.count() >= 95, "{stream}");
    assert_eq!((outcomes(&ran), &stream["gaps"][0]["open"]), (vec!["timeout".to_owned()], &Value::Bool(true)));
}

#[rstest]
#[case(Act::Answer(RIGHT), "ok")]
#[case(Act::Alias, "ok")]
#[case(Act::NoiseFirst, "ok")]
#[case(Act::Answer(OTHER), "wrong")]
#[case(Act::Unrelated, "wrong")]
#[case(Act::Code(ResponseCode::NXDomain), "nxdomain")]
#[case(Act::Code(ResponseCode::NoError), "nodata")]
#[case(Act::Code(ResponseCode::ServFail), "servfail")]
#[case(Act::Code(ResponseCode::Refused), "refused")]
#[case(Act::Garbage, "malformed")]
#[case(Act::NeedsEdns, "ok")]
#[case(Act::Code(ResponseCode::NotImp), "notimp")]
#[case(Act::BareCode(ResponseCode::FormErr), "formerr")]
#[case(Act::Referral, "referral")]
#[case(Act::WrongId, "timeout")]
#[case(Act::WrongQuestion, "timeout")]
#[case(Act::Silence, "timeout")]
fn every_reply_has_its_own_outcome(
    #[case] act: Act,
    #[case] outcome: &str,
    #[values("", "--socket fixed", "--tcp")] client: &str,
) {
    let _alone = alone();
    let server = if client == "--tcp" { Server::tcp(move |_| act) } else { Server::udp(move |_| act) };
    let ran = run(&mut probe(server.address, &format!("{client} --expect {RIGHT} --duration 50ms --timeout 400ms")));
    assert_eq!(outcomes(&ran), [outcome]);
}

#[rstest]
#[case(Some(Act::Answer(RIGHT)), "ok")]
#[case(Some(Act::Answer(OTHER)), "wrong")]
#[case(Some(Act::Truncated), "malformed")]
#[case(Some(Act::Silence), "timeout")]
#[case(None, "rejected")]
fn a_truncated_reply_is_followed_over_tcp(
    #[case] over_tcp: Option<Act>,
    #[case] outcome: &str,
    #[values("--socket fresh", "--socket fixed")] socket: &str,
) {
    let _alone = alone();
    let tcp = over_tcp.map(|act| Server::tcp(move |_| act));
    let address = tcp.as_ref().map_or("127.83.0.3:0".parse().unwrap(), |tcp| tcp.address);
    let udp = Server::udp_at(address, |_| Act::Truncated);
    let ran = run(&mut probe(udp.address, &format!("{socket} --expect {RIGHT} --duration 50ms --timeout 400ms")));
    assert_eq!(outcomes(&ran), [outcome]);
    assert!(tcp.is_none_or(|tcp| tcp.count() == udp.count()));
}

#[test]
fn the_first_wrong_answer_is_shown() {
    let _alone = alone();
    let server = Server::udp(|at| Act::Answer(if at < Duration::from_millis(100) { RIGHT } else { OTHER }));
    let address = server.address.to_string();
    let ran = run(&mut dnsdrill(&[
        "probe",
        "--name=db.example",
        "--server",
        &address,
        "--expect",
        RIGHT,
        "--duration=300ms",
    ]));
    assert!(ran.stdout.contains(&format!(" s: got {OTHER}, expected {RIGHT}.\n")), "{}", ran.stdout);
}

#[rstest]
fn a_closed_port_is_rejected(#[values("", "--socket fixed", "--tcp")] client: &str) {
    let _alone = alone();
    // Below the ports that the kernel hands out, so that the probe cannot end up talking to itself.
    let ran = run(&mut probe("127.83.0.1:9".parse().unwrap(), &format!("{client} --duration 100ms")));
    assert_eq!(outcomes(&ran), ["rejected"]);
}

#[test]
fn a_truthful_nxdomain_is_ok() {
    let _alone = alone();
    let server = Server::udp(|_| Act::Code(ResponseCode::NXDomain));
    assert_eq!(outcomes(&run(&mut probe(server.address, "--expect nxdomain --duration 1s")).exits(0)), ["ok"]);
}

#[test]
fn the_previous_answer_is_ok_for_its_ttl_and_then_stale() {
    let _alone = alone();
    let server = Server::udp(|_| Act::Answer(OTHER));
    let ran = run(&mut probe(server.address, &format!("--expect {RIGHT} --previous {OTHER} --duration 1500ms")));
    assert_eq!(outcomes(&ran), ["ok", "stale"]);
    assert!(number(&stream(&ran)["gaps"][0]["startMs"]) > 1000.0);
}

#[rstest]
#[case("--resolver", Act::Late(Duration::from_millis(1200)), "slow")]
#[case("--resolver", Act::Answer(RIGHT), "ok")]
#[case("--resolver", Act::Code(ResponseCode::ServFail), "servfail")]
#[case("--resolver", Act::Code(ResponseCode::NXDomain), "nxdomain")]
#[case("--resolver --timeout 200ms", Act::Silence, "timeout")]
#[case("--resolver", Act::Referral, "referral")]
#[case("--resolver", Act::Code(ResponseCode::NotImp), "notimp")]
#[case("--timeout 5s", Act::Late(Duration::from_millis(1200)), "slow")]
#[case("--timeout 200ms", Act::Late(Duration::from_millis(1200)), "timeout")]
fn a_right_answer_after_a_second_is_slow_for_every_client(
    #[case] flags: &str,
    #[case] act: Act,
    #[case] outcome: &str,
) {
    let _alone = alone();
    let server = Server::udp(move |_| act);
    assert_eq!(
        outcomes(&run(&mut probe(server.address, &format!("{flags} --expect {RIGHT} --duration 300ms")))),
        [outcome]
    );
}

#[rstest]
fn a_reply_that_waits_to_be_collected_keeps_its_own_time(#[values("--socket fresh", "--socket fixed")] socket: &str) {
    let _alone = alone();
    // The probe next looks 100 ms after each query, when the reply has come and the time is up.
    let ask = |delay, timeout| {
        let server = Server::udp(move |_| Act::Late(Duration::from_millis(delay)));
        run(&mut probe(server.address, &format!("{socket} --interval 100ms --duration 500ms --timeout {timeout}ms")))
    };
    assert!((10.0..90.0).contains(&number(&stream(&ask(10, 90))["latencyMs"]["p50"])));
    assert_eq!(outcomes(&ask(30, 20)), ["timeout"]);
}

#[rstest]
#[case("--socket fixed", true)]
#[case("--socket fresh", false)]
fn only_a_fixed_socket_keeps_its_port(#[case] flags: &str, #[case] one_port: bool) {
    let _alone = alone();
    let server = Server::udp(|_| Act::Answer(RIGHT));
    run(&mut probe(server.address, &format!("{flags} --duration 200ms")));
    let count = server.count();
    let ports = server.arrivals().iter().map(|arrival| arrival.port).collect::<HashSet<_>>().len();
    // The kernel draws ports at random, so one may come twice.
    assert!(if one_port { ports == 1 } else { ports > 1 && ports + 2 >= count }, "{ports} ports for {count} queries");
}

/// Starts a probe, and lets `meddle` signal it once it has begun to ask.
fn signalled(flags: &str, meddle: impl FnOnce(Pid)) -> Ran {
    let server = Server::udp(|_| Act::Answer(RIGHT));
    let child = probe(server.address, flags).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let asking = (0..1000).any(|_| {
        sleep(Duration::from_millis(10));
        server.count() >= 5
    });
    meddle(Pid::from_raw(child.id() as i32));
    assert!(asking);
    child.wait_with_output().unwrap().into()
}

#[rstest]
fn a_frozen_probe_is_inconclusive_and_makes_up_no_samples(#[values(1, 3)] seconds: u64) {
    let _alone = alone();
    let freeze = |probe| {
        kill(probe, Signal::SIGSTOP).unwrap();
        sleep(Duration::from_millis(1500));
        kill(probe, Signal::SIGCONT).unwrap();
    };
    let stream = stream(&signalled(&format!("--duration {seconds}s"), freeze).exits(3));
    assert_eq!(stream["gaps"], serde_json::json!([]));
    assert!(number(&stream["missed"]) >= 50.0 && number(&stream["unobservedMs"]) >= 500.0, "{stream}");
}

#[rstest]
#[case(Signal::SIGINT, 130)]
#[case(Signal::SIGTERM, 143)]
fn an_interrupted_probe_reports_what_it_saw(#[case] signal: Signal, #[case] code: i32) {
    let _alone = alone();
    assert_eq!(outcomes(&signalled("--duration 30s", |probe| kill(probe, signal).unwrap()).exits(code)), ["ok"]);
}

#[test]
fn a_second_ctrl_c_does_not_wait_for_the_queries_in_flight() {
    let _alone = alone();
    let server = Server::udp(|_| Act::Silence);
    let mut command = probe(server.address, "--duration 60s --timeout 60s");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let pid = Pid::from_raw(child.id() as i32);
    for _ in 0..600 {
        sleep(Duration::from_millis(100));
        if child.try_wait().unwrap().is_some() {
            break;
        }
        if server.count() >= 5 {
            kill(pid, Signal::SIGINT).unwrap();
        }
    }
    assert_eq!(Ran::from(child.wait_with_output().unwrap()).exits(130).stdout, "");
}

#[rstest]
#[case("--interval 0s", "too short")]
#[case("--interval 10us --timeout 10s", "in flight")]
#[case("--duration 0s", "measures nothing")]
#[case("--duration 10", "not a duration")]
#[case("--interval 2s", "queries that leave every 2s cannot show that a limit of 1s is kept")]
#[case("--max-lost 5ms", "maxLost: queries that leave every 10ms")]
#[case("--max-lost 5s/5s", "could never fail")]
#[case("--max-lost 5s/often", "not a duration")]
#[case("--expect banana", "cannot be the data")]
fn a_bad_flag_is_refused_with_its_cause(#[case] flags: &str, #[case] cause: &str) {
    let _alone = alone();
    let ran = run(&mut probe("127.83.0.1:9".parse().unwrap(), flags)).exits(2);
    assert!(ran.stderr.contains(cause), "{}", ran.stderr);
}
