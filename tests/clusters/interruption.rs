//! Ctrl-C, `kill -9` and other mishaps of the harness, several to a cluster. tests/mishaps has the long sweep.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use nix::sys::signal::{Signal, kill};

use super::apart::{Apart, Job, assert_says, doubts, list};
use super::common::{BINARY, run};
use super::docker::Docker;
use super::find;

const FILE: &str = "tests/clusters/bad-luck.yaml";

fn in_sandbox(apart: &Apart, variant: &str) -> Job {
    apart.start(&mut apart.scenario(&format!("{FILE} --engine sandbox --variant {variant}")))
}

#[test]
#[ignore = "makes real clusters"]
fn a_run_outlives_its_neighbours_names_its_lost_probes_shows_no_key_and_ends_at_ctrl_c() {
    let apart = Apart::with_sandbox();
    let job = in_sandbox(&apart, "probes-and-keys").after("installing the DNS topology", 0);
    let private = list(apart.path("v1/work"))[0].join("kubeconfigs");
    let kubeconfig = &list(&private)[0];
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&private), mode(kubeconfig)), (0o700, 0o600));
    let kubeconfig = fs::read_to_string(kubeconfig).unwrap();
    let key = &kubeconfig.split_once("client-key-data: ").unwrap().1[100..160];

    assert_says(&run(&mut apart.dnsdrill("clean")).exits(0).stdout, "still running, and left alone: 1");
    assert_says(&run(&mut apart.dnsdrill("clean --cache")).exits(3).stderr, "another dnsdrill is using the cache");
    apart.start(&mut apart.dnsdrill("sandbox -- true")).end().exits(0);

    let ran = job.after("step 6/6", 0).signal(Signal::SIGINT).exits(130);
    apart.assert_nothing_is_left();
    let result = &ran.json()["runs"][0];
    assert_says(&result["notes"].to_string(), "The probe killed on control-plane-1 was killed or crashed");
    assert_says(&result["notes"].to_string(), "The probe frozen on control-plane-1 sent nothing for");
    assert_eq!(doubts(result), "interrupted\n");
    assert!(find(&result["streams"], "probe", "spared")["outcomes"]["ok"].as_u64() > Some(500));
    assert!(result["versions"]["containerd"].as_str().unwrap().starts_with("1.7."));

    let stored = apart.out.join("bad-luck/probes-and-keys");
    let log = |name| fs::read_to_string(stored.join("logs").join(name)).unwrap();
    assert_says(&log("run-1.log"), "client-key-data: (redacted)");
    assert_eq!(log("run-2.log"), "(redacted)\n");
    assert!(!(ran.stdout + &ran.stderr).contains(key));
    run(Command::new("grep").args(["-rF", "-e", key, "-e", "PRIVATE KEY"]).arg(&apart.out)).exits(1);

    let samples = fs::File::options().write(true).open(&list(stored.join("samples/control-plane-1"))[0]).unwrap();
    samples.set_len(samples.metadata().unwrap().len() - 1).unwrap();
    assert_says(&doubts(&apart.report().exits(3).json()["runs"][0]), ".samples is torn");
}

#[test]
#[ignore = "makes real clusters"]
fn a_docker_engine_is_left_as_it_was_by_ctrl_c_and_by_the_run_after_a_kill() {
    let (docker, apart) = (Docker::start(), Apart::with_sandbox());
    let state = || run(&mut docker.shell(&apart, "tests/clusters/engine-state.sh")).exits(0).stdout;
    let start = |flags: &str| apart.start(&mut docker.scenario(&apart, FILE, flags));
    let before = state();
    for (moment, delay_ms) in [("adding the agent", 300), ("creating a kind cluster", 2000)] {
        start("--variant short").after(moment, delay_ms).signal(Signal::SIGINT).exits(130);
        assert_eq!(state(), before);
        apart.assert_nothing_is_left();
    }

    start("--variant in-a-fault --variant short --jobs 1 --keep").after("step 2/2", 3000).signal(Signal::SIGKILL);
    apart.await_no_process();
    assert_ne!(state(), before);
    let result = apart.report().exits(3).json();
    let killed = find(&result["runs"], "variant", "in-a-fault");
    assert_says(&doubts(killed), "was killed, ran out of disk, or is still running; the record ends at \"step 2/2");
    assert_eq!(killed["steps"][1]["kind"], "upstream");
    assert!(killed["streams"][0]["outcomes"]["ok"].as_u64() > Some(100));
    assert_says(&doubts(find(&result["runs"], "variant", "short")), "the run had not begun");

    // This command is not told of that engine.
    assert_says(&apart.start(&mut apart.dnsdrill("sandbox -- true")).end().exits(0).stderr, "when it was killed");
    assert_eq!(state(), before);
    apart.assert_nothing_is_left();
    docker.stop();
}

#[test]
#[ignore = "makes real clusters"]
fn after_a_kill_the_sandbox_ends_by_itself_and_clean_removes_the_rest() {
    let apart = Apart::with_sandbox();
    in_sandbox(&apart, "short").after("adding the agent", 200).signal(Signal::SIGKILL);
    apart.await_no_process();
    assert_says(&doubts(&apart.report().exits(3).json()["runs"][0]), "its command was killed");
    assert_says(&run(&mut apart.dnsdrill("clean")).exits(0).stdout, "removed what 1 command left");
    apart.assert_nothing_is_left();
}

#[test]
#[ignore = "makes real clusters"]
fn an_engine_that_dies_is_named_first() {
    let apart = Apart::with_sandbox();
    let job = in_sandbox(&apart, "short").after("creating a kind cluster", 500);
    kill(apart.dockerd(), Signal::SIGKILL).unwrap();
    let reasons = doubts(&job.end().exits(3).json()["runs"][0]);
    assert!(reasons.starts_with("the Docker engine has died or hangs"), "{reasons}");
    apart.assert_nothing_is_left();
}

#[test]
#[ignore = "makes real clusters"]
fn a_disk_that_fills_up_ends_the_run_with_a_result() {
    let apart = Apart::with_sandbox();
    fs::create_dir_all(&apart.out).unwrap();
    let script = r#"mount -t tmpfs -o size=1m small "$1"; exec "$0" scenario --format json --out "$@""#;
    let mut command = apart.command("unshare");
    command.args(["--mount", "sh", "-ec", script, BINARY]).arg(&apart.out);
    let job = apart.start(command.args([FILE, "--engine=sandbox", "--variant=short"])).after("creating a kind", 0);
    let filler = format!("/proc/{}/root{}/filler", job.id(), apart.out.display());
    fs::write(filler, vec![0; 2 << 20]).unwrap_err();
    assert_says(&doubts(&job.end().exits(3).json()["runs"][0]), "history.json: No space left on device");
    apart.assert_nothing_is_left();
}

/// A socket that nobody reads stands in for both. They wait side by side.
#[test]
#[ignore = "waits for deadlines"]
fn an_api_or_an_engine_that_accepts_and_never_answers_is_given_up() {
    let (apart, mute) = (Apart::with_sandbox(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = mute.local_addr().unwrap();
    let kubeconfig = format!(
        "contexts: [{{name: c, context: {{cluster: c}}}}]\nclusters: [{{name: c, cluster: {{server: 'http://{address}'}}}}]"
    );
    fs::write(apart.path("kubeconfig"), kubeconfig).unwrap();
    let of_api = ["watch", "conformance", "clean"].map(|verb| {
        let mut command = apart.dnsdrill(&format!("{verb} --context c"));
        apart.start(command.env("KUBECONFIG", apart.path("kubeconfig")).current_dir(&apart.dir))
    });
    let engine = list(apart.path("v1/entries")).into_iter().find(|entry| entry.join("bin/docker").exists()).unwrap();
    let mut command = apart.scenario(&format!("{FILE} --engine docker"));
    let of_engine = apart.start(command.env("PATH", engine.join("bin")).env("DOCKER_HOST", format!("tcp://{address}")));

    of_api.into_iter().for_each(|job| assert_says(&job.end().exits(3).stderr, "the API server does not answer"));
    assert_says(&of_engine.end().exits(3).stderr, "no Docker engine answers: `docker version");
    assert!(list(apart.path("reports/runs")).is_empty() && list(&apart.out).is_empty());
    apart.assert_nothing_is_left();
}
