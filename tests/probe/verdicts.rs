//! What the limits of the command line make of real queries.

use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use hickory_proto::op::ResponseCode;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rstest::rstest;

use super::common::{Ran, dnsdrill, run};
use super::server::{Act, OTHER, RIGHT, Server};
use super::{alone, number, outcomes, probe, stream};

/// The server fails the queries for which `fails` holds. It is told their milliseconds.
fn failing(fails: fn(u128) -> bool) -> Server {
    Server::udp(move |at| if fails(at.as_millis()) { Act::Code(ResponseCode::ServFail) } else { Act::Answer(RIGHT) })
}

fn failed_slos(ran: &Ran) -> Vec<String> {
    let slos = ran.json()["runs"][0]["slo"].take();
    let failed = slos.as_array().unwrap().iter().filter(|slo| slo["verdict"] == "fail");
    failed.map(|slo| slo["id"].as_str().unwrap().to_owned()).collect()
}

#[rstest]
#[case::short_blackouts(|at| at % 1500 < 700, "", &["maxLost"])]
#[case::half_lost_under_a_limit_on_gaps(|at| at % 40 < 20 && at < 2700, "--max-gap 1s", &["maxLost"])]
#[case::an_outage_under_a_wider_limit(|at| (500..2000).contains(&at), "--max-gap 10s", &[])]
#[case::an_outage_under_a_limit_on_lost_time(|at| (500..2000).contains(&at), "--max-lost 2s", &[])]
#[case::an_outage_over_that_limit(|at| (500..1000).contains(&at), "--max-lost 200ms", &["maxLost"])]
#[case::two_lost_queries(|at| at % 2000 / 10 == 50, "--max-disruption 1s", &[])]
fn giving_one_limit_keeps_the_other(#[case] fails: fn(u128) -> bool, #[case] flags: &str, #[case] failed: &[&str]) {
    let _alone = alone();
    let server = failing(fails);
    let ran = run(&mut probe(server.address, &format!("--duration 3s {flags}"))).exits(i32::from(!failed.is_empty()));
    assert_eq!(failed_slos(&ran), failed);
    let lost = server.arrivals().iter().filter(|arrival| arrival.act != Act::Answer(RIGHT)).count();
    // Slots that the probe missed between two failures are lost too.
    let more = number(&stream(&ran)["lostMs"]) / 10.0 - lost as f64;
    assert!((0.0..=number(&stream(&ran)["missed"])).contains(&more), "{more} more than {lost}");
}

#[rstest]
fn a_server_that_hangs_and_then_answers_everything_has_a_gap(#[values("1s", "5s")] timeout: &str) {
    let _alone = alone();
    let hang = Duration::from_millis(300)..Duration::from_millis(2200);
    let server = Server::udp(move |at| if hang.contains(&at) { Act::HeldUntil(hang.end) } else { Act::Answer(RIGHT) });
    let ran = run(&mut probe(server.address, &format!("--duration 2500ms --timeout {timeout}"))).exits(1);
    assert!(failed_slos(&ran).contains(&"maxGap".to_owned()));
}

/// Stops the probe for 130 ms in every 800 ms, for 3 s.
fn stalling(server: &Server, flags: &str) -> Ran {
    let mut command = probe(server.address, &format!("--duration 3s {flags}"));
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    for (signal, after) in [(Signal::SIGSTOP, 670), (Signal::SIGCONT, 130)].repeat(3) {
        sleep(Duration::from_millis(after));
        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
    }
    child.wait_with_output().unwrap().into()
}

#[test]
fn a_probe_that_stalls_now_and_then_still_sees_a_dead_server() {
    let _alone = alone();
    let server = Server::udp(|_| Act::Silence);
    let stream = stream(&stalling(&server, "").exits(1));
    assert!(number(&stream["missed"]) >= 30.0, "{stream}");
    assert_eq!(number(&stream["outcomes"]["timeout"]) as usize, server.count());
}

#[test]
fn a_long_stall_does_not_make_a_healthy_server_slow() {
    let _alone = alone();
    let server = Server::udp(|_| Act::Late(Duration::from_millis(300)));
    let mut command = probe(server.address, "--resolver --duration 3s");
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    for (signal, after) in [(Signal::SIGSTOP, 700), (Signal::SIGCONT, 1500)] {
        sleep(Duration::from_millis(after));
        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
    }
    assert_eq!(outcomes(&Ran::from(child.wait_with_output().unwrap()).exits(3)), ["ok"]);
}

#[test]
fn one_query_is_no_pass() {
    let _alone = alone();
    let server = failing(|_| false);
    let ran = run(&mut probe(server.address, "--duration 1ms")).exits(3);
    assert!(ran.json()["runs"][0]["reasons"].to_string().contains("too short"));
}

#[rstest]
#[case::never_comes(10_000, 3)]
#[case::comes(200, 0)]
fn the_new_answer_must_come(#[case] after: u128, #[case] exit: i32) {
    let _alone = alone();
    let server = Server::udp(move |at| Act::Answer(if at.as_millis() < after { OTHER } else { RIGHT }));
    // The old answer's TTL is 1 s, so it does not turn stale.
    let ran = run(&mut probe(server.address, &format!("--expect {RIGHT} --previous {OTHER} --duration 1s")));
    assert_eq!(ran.exits(exit).json()["runs"][0]["slo"][2]["kind"], "maxPropagation");
}

#[rstest]
fn a_name_that_a_resolver_answers_by_itself_is_refused(
    #[values("x.localhost", r"x.\154ocalhost", "LOCALHOST.", "x.invalid", "1.0.0.127.in-addr.arpa", "192.0.2.1")] name: &str,
) {
    let ran = run(&mut dnsdrill(&["probe", "--resolver", "--server", "127.83.0.1:9", "--name", name])).exits(2);
    assert!(ran.stderr.contains("sends no query"), "{}", ran.stderr);
}
