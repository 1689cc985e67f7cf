//! Kills, neighbours and credentials, without a cluster. Scripts stand in for kustomize, micromamba and docker.

#[path = "common/apart.rs"]
mod apart;
#[expect(dead_code, reason = "every command here has a cache of its own")]
mod common;

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::Command;
use std::time::Duration;

use apart::{Apart, Job, assert_says, doubts, eventually, list};
use common::{BINARY, run};
use nix::sys::signal::Signal;
use rstest::rstest;

/// A child writes it: a file that this process had open for writing could be busy in another test's fork.
fn stand_in(apart: &Apart, name: &str, script: &str) {
    let script = format!("#!/bin/sh\nPATH=/usr/bin:/bin\ncd \"$DNSDRILL_CACHE\"\n{script}\n");
    let write = r#"printf %s "$1" >"$0"; chmod +x "$0""#;
    run(Command::new("sh").args(["-ec", write]).arg(apart.path(name)).arg(script)).exits(0);
}

fn among_stand_ins(apart: &Apart, mut command: Command) -> Job {
    fs::write(apart.path("kustomization.yaml"), "resources: []").unwrap();
    apart.start(command.env("PATH", apart.dir.path()).current_dir(&apart.dir))
}

fn await_file(apart: &Apart, name: &str) {
    eventually(|| format!("there is no {name}"), Duration::from_secs(60), || apart.path(name).exists());
}

#[test]
fn a_kill_takes_children_and_temporary_files_along_and_leaves_every_run_on_record() {
    let apart = Apart::bare();
    stand_in(&apart, "kustomize", "sleep 600 & sleep 1; touch started; wait");
    let job = among_stand_ins(&apart, apart.scenario("apiserver-cut --topology . --repeat 2"));
    await_file(&apart, "started");
    let scratch = fs::metadata(&list(apart.path("tmp"))[0]).unwrap();
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&scratch) & 0o777, 0o700);

    job.signal(Signal::SIGKILL);
    apart.await_no_process();
    apart.assert_nothing_is_left();
    let result = apart.report().exits(3).json();
    [0, 1].into_iter().for_each(|index| assert_says(&doubts(&result["runs"][index]), "its command was killed"));
}

#[test]
fn an_empty_folder_that_another_command_has_claimed_is_not_used() {
    let apart = Apart::bare();
    fs::create_dir_all(&apart.out).unwrap();
    let theirs = fs::File::open(&apart.out).unwrap();
    theirs.lock().unwrap();
    let ran = among_stand_ins(&apart, apart.scenario("edge-reboot")).end().exits(2);
    assert_says(&ran.stderr, "another dnsdrill is writing there");
}

#[test]
fn a_command_that_cannot_write_its_record_starts_nothing() {
    let apart = Apart::bare();
    let mut command = apart.command("/bin/sh");
    command.args(["-c", r#"ulimit -f 0; exec "$0" scenario edge-reboot --out "$1""#, BINARY]).arg(&apart.out);
    assert_says(&among_stand_ins(&apart, command).end().exits(3).stderr, "history.json: File too large");
    assert!(list(&apart.out).is_empty() && !apart.path("v1").exists());
}

#[test]
fn a_fetch_that_is_killed_is_redone_once_for_all_who_wait_and_the_cache_is_not_emptied_meanwhile() {
    let apart = Apart::bare();
    // Its kubectl only tells which fetch has made it.
    let fetch = r#"while [ "$1" != --prefix ]; do shift; done
        echo >>fetches; number=$(wc -l <fetches); mkdir -p "$2/bin"
        printf '#!/bin/sh\necho made by fetch %s >&2; exit 1' "$number" >"$2/bin/kubectl"
        [ "$number" != 1 ] || { sleep 1; touch started; sleep 600; }"#;
    stand_in(&apart, "micromamba", fetch);
    let start = || among_stand_ins(&apart, apart.dnsdrill("scenario apiserver-cut --topology . --dry-run"));
    let first = start();
    await_file(&apart, "started");
    let waiting = [start(), start()].map(|job| job.after("waiting for another dnsdrill", 0));

    fs::create_dir_all(apart.path("v1/entries/other")).unwrap();
    let clean = || among_stand_ins(&apart, apart.dnsdrill("clean --cache")).end();
    assert_says(&clean().exits(3).stderr, "another dnsdrill is using the cache");
    assert_eq!((list(apart.path("v1/entries")).len(), list(apart.path("v1/partial")).len()), (1, 1));

    first.signal(Signal::SIGKILL);
    waiting.into_iter().for_each(|job| assert_says(&job.end().stderr, "made by fetch 2"));
    apart.await_no_process();
    assert_says(&clean().exits(0).stdout, "emptied");
    assert!(list(apart.path("v1/entries")).is_empty());
    apart.assert_nothing_is_left();
}

#[test]
fn what_a_killed_command_left_in_docker_stays_on_record_until_that_engine_answers() {
    let apart = Apart::bare();
    let docker = r#"echo "$DOCKER_HOST $*" >>calls
        [ "$DOCKER_HOST" = theirs ] && [ ! -e down ] || { echo cannot connect >&2; exit 1; }
        case $* in "image inspect"*) sleep 1; touch started; sleep 600 ;; "images "*) echo left-over ;; esac"#;
    stand_in(&apart, "docker", docker);
    stand_in(&apart, "kind", "");
    let mut command = apart.scenario("edge-reboot --engine docker");
    command.env("DOCKER_HOST", "theirs");
    let job = among_stand_ins(&apart, command);
    await_file(&apart, "started");
    job.signal(Signal::SIGKILL);

    let clean = || among_stand_ins(&apart, apart.dnsdrill("clean")).end();
    fs::write(apart.path("down"), "").unwrap();
    assert_says(&clean().exits(3).stderr, "their Docker does not answer");
    fs::remove_file(apart.path("down")).unwrap();
    assert_says(&clean().exits(0).stdout, "removed what 1 command left");
    assert_says(&fs::read_to_string(apart.path("calls")).unwrap(), "theirs rmi --force --no-prune left-over");
    apart.await_no_process();
    apart.assert_nothing_is_left();
}

#[test]
fn without_kind_and_micromamba_the_pinned_kind_is_asked_of_its_own_releases() {
    let (apart, proxy) = (Apart::bare(), TcpListener::bind("127.0.0.1:0").unwrap());
    stand_in(&apart, "docker", "");
    let mut command = apart.scenario("edge-reboot --engine docker");
    // The proxy passes nothing on.
    command
        .env("HTTPS_PROXY", format!("http://{}", proxy.local_addr().unwrap()))
        .env("NO_PROXY", "")
        .env("no_proxy", "");
    let asked = std::thread::spawn(move || BufReader::new(proxy.accept().unwrap().0).lines().next().unwrap().unwrap());
    let error = among_stand_ins(&apart, command).end().exits(3).stderr;
    assert_says(
        &error,
        "cannot download https://github.com/kubernetes-sigs/kind/releases/download/v0.31.0/kind-linux-",
    );
    assert_eq!(asked.join().unwrap(), "CONNECT github.com:443 HTTP/1.1");
    assert!(list(apart.path("v1/entries")).is_empty());
}

#[test]
fn a_clusters_network_has_the_mtu_of_dockers_own() {
    let apart = Apart::bare();
    let architecture = if cfg!(target_arch = "x86_64") { "amd64" } else { "arm64" };
    let docker = format!(
        r#"case $* in
        "image inspect"*) echo '{{"Id": "a", "Architecture": "{architecture}", "Config": {{}}}}' ;;
        "network inspect"*mtu*bridge) echo 1280 ;;
        "network create"*) echo "$*" >created; exit 1 ;;
        esac"#
    );
    stand_in(&apart, "docker", &docker);
    stand_in(&apart, "kind", "");
    among_stand_ins(&apart, apart.scenario("apiserver-cut --variant running --engine docker")).end().exits(3);
    assert_says(&fs::read_to_string(apart.path("created")).unwrap(), "--opt=com.docker.network.driver.mtu=1280");
}

#[rstest]
#[case("{token: hunter2, username: [}", "", "it is not valid at line 3")]
#[case("{exec: PLUGIN}", "echo hunter2; echo log in first >&2; exit 1", "log in first")]
#[case("{exec: PLUGIN}", "echo '{\"status\": {\"token\": \"hunter2\"'", "printed no valid credential")]
fn an_error_about_a_kubeconfig_quotes_no_credential(#[case] user: &str, #[case] plugin: &str, #[case] said: &str) {
    let apart = Apart::bare();
    stand_in(&apart, "plugin", plugin);
    let exec = "{apiVersion: client.authentication.k8s.io/v1, command: ./plugin, interactiveMode: Never, \
                env: [{name: KEY, value: hunter2}]}";
    let kubeconfig = format!(
        "contexts: [{{name: c, context: {{cluster: c, user: u}}}}]\n\
         clusters: [{{name: c, cluster: {{server: 'http://127.0.0.1:1'}}}}]\n\
         users: [{{name: u, user: {}}}]\n",
        user.replace("PLUGIN", exec)
    );
    fs::write(apart.path("kubeconfig"), kubeconfig).unwrap();
    let mut command = apart.dnsdrill("watch --context c");
    command.env("KUBECONFIG", "kubeconfig");
    let ran = among_stand_ins(&apart, command).end().exits(2);
    assert_says(&ran.stderr, said);
    assert!(!ran.stderr.contains("hunter2"), "{}", ran.stderr);
}

#[test]
fn of_the_api_ports_that_kind_wants_only_the_clusters_own_is_published() {
    let apart = Apart::bare();
    stand_in(&apart, "docker", r#"printf '%s|' "$@""#);
    let published =
        ["--publish=127.0.0.1:21300:6443/TCP", "--publish=127.0.0.1:41563:6443/TCP", "--publish=[::1]:213:6443/TCP"];
    let mut docker = apart.command("harness/host/kind/docker");
    docker.env("PATH", format!("/itself:{}", apart.dir.path().display())).env("DNSDRILL_API_PORT", "21300");
    let passed_on = run(docker.args(["run", "a b"]).args(published).args(["", "*"])).exits(0).stdout;
    assert_eq!(passed_on, "run|a b|--publish=127.0.0.1:21300:6443/TCP||*|");
}
