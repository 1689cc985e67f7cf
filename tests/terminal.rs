//! How output behaves on a terminal, in a pipe, and when nobody reads it.

mod common;

use std::fs::{self, File};
use std::net::UdpSocket;
use std::process::Command;

use common::{BINARY, dnsdrill, run};
use rstest::rstest;

const ESCAPE: char = '\u{1b}';
const CHECK: &str = "check harness/topologies/kubeadm.yaml --strict";

fn command(line: &str) -> Command {
    let mut command = dnsdrill(&line.split(' ').collect::<Vec<_>>());
    command.env_remove("CLICOLOR_FORCE");
    command
}

/// A probe that shows its progress and then fails, and the server that keeps silent for it.
fn failing_probe() -> (String, UdpSocket) {
    let server = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    (format!("probe --server {address} --name a.test --duration 400ms --timeout 20ms --max-gap 50ms"), server)
}

fn on_terminal(line: &str, no_color: &str) -> String {
    let mut script = Command::new("script");
    script.args(["--quiet", "--command", &format!("\"$DNSDRILL\" {line}"), "/dev/null"]).env_clear();
    run(script.envs([("DNSDRILL", BINARY), ("SHELL", "/bin/sh"), ("TERM", "xterm"), ("NO_COLOR", no_color)])).stdout
}

fn has_style(output: &str) -> bool {
    output.split(ESCAPE).skip(1).any(|code| code.trim_start_matches(|c| "[;0123456789".contains(c)).starts_with('m'))
}

#[rstest]
fn a_terminal_gets_styles_unless_no_color_is_set(#[values("--help", "scenario --no-such-flag")] line: &str) {
    assert!(has_style(&on_terminal(line, "")));
    assert!(!on_terminal(line, "1").contains(ESCAPE));
}

#[test]
fn progress_and_verdicts_have_no_style_with_no_color() {
    let (probe, _server) = failing_probe();
    let shown = on_terminal(&probe, "1");
    assert!(shown.contains("asking") && shown.contains("maxGap") && !has_style(&shown), "{shown:?}");
}

#[rstest]
#[case::finding("check f", "data: {Corefile: \". {\\n \\\"x\\n::error::mine ##[error]mine\\\"\\n}\"}")]
#[case::finding_in_json("check f --format json", "data: {Corefile: \". {\\n \\\"x ##[error]mine\\\"\\n}\"}")]
#[case::excerpt("check f", "data: ]##[error]mine")]
#[case::dry_run("scenario f --dry-run", "steps: [{run: {command: [echo, \"x\\n::error::mine\\n##[error]mine\\n\"]}}]")]
fn no_text_of_a_file_becomes_a_command_of_github_actions(#[case] line: &str, #[case] content: &str) {
    let dir = tempfile::tempdir().unwrap();
    let head = match line.starts_with("check") {
        true => "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: coredns}",
        false => "apiVersion: dnsdrill/v1\nkind: Scenario\nname: s\nslo: [{maxGap: 1s}]",
    };
    fs::write(dir.path().join("f"), format!("{head}\n{content}\n")).unwrap();
    let ran = run(command(line).current_dir(&dir));
    let all = format!("{}\n{}", ran.stdout, ran.stderr);
    assert!(all.contains("mine") && !all.contains("##["), "{all}");
    assert!(!all.lines().any(|line| line.trim_start().starts_with("::")), "{all}");
}

#[test]
fn a_pipe_gets_plain_lines_with_progress_apart_from_the_result() {
    let (probe, _server) = failing_probe();
    for line in ["--help", "scenario --no-such-flag", "list", CHECK, &probe] {
        let ran = run(command(line).env("TERM", "xterm").env_remove("NO_COLOR"));
        let all = ran.stdout + &ran.stderr;
        assert!(!all.is_empty() && !all.contains([ESCAPE, '\r']), "{line}: {all:?}");
    }
    let ran = run(&mut command(&format!("{probe} --format json")));
    assert!(ran.json()["runs"].is_array() && ran.stderr.contains("asking") && ran.stderr.contains("it gets timeout"));
}

#[rstest]
#[case("--help", 0)]
#[case("list", 0)]
#[case("schema", 0)]
#[case("completions zsh", 0)]
#[case("scenario edge-reboot --dry-run", 0)]
#[case("migrate --from 1.2.6 --to v1.8.4 tests/data/Corefile.1.2.6", 0)]
#[case(CHECK, 1)]
#[case("check no-such-file", 2)]
fn a_closed_pipe_changes_no_exit_code(#[case] line: &str, #[case] code: i32) {
    let (_, closed) = std::io::pipe().unwrap();
    let ran = run(command(line).stdout(closed.try_clone().unwrap())).exits(code);
    assert_eq!(ran.stderr, run(&mut command(line)).exits(code).stderr);
    run(command(line).stdout(closed.try_clone().unwrap()).stderr(closed)).exits(code);
}

#[test]
fn reports_are_written_though_nobody_reads_the_result() {
    let ((_, closed), dir) = (std::io::pipe().unwrap(), tempfile::tempdir().unwrap());
    let report = |out| {
        let mut report = command("report tests/data/runs/v1 --out");
        report.arg(dir.path().join(out));
        report
    };
    let code = run(&mut report("read")).code.unwrap();
    run(report("unread").stdout(closed.try_clone().unwrap()).stderr(closed)).exits(code);
    assert!(dir.path().join("unread/report.html").exists());
}

#[test]
fn a_result_that_cannot_be_written_is_an_error() {
    let ran = run(command("list").stdout(File::options().write(true).open("/dev/full").unwrap())).exits(3);
    assert!(ran.stderr.contains("cannot print the result"), "{}", ran.stderr);
}

#[rstest]
fn each_shell_is_offered_the_commands_and_no_hidden_one(
    #[values("bash", "zsh", "fish", "elvish", "powershell")] shell: &str,
) {
    let script = run(&mut dnsdrill(&["completions", shell])).exits(0).stdout;
    assert!(script.contains("conformance") && script.contains("dry-run") && !script.contains("namespace-init"));
}

#[rstest]
#[case("conf", "conformance")]
#[case("scenario --dry", "--dry-run")]
#[case("doctor --engine s", "sandbox")]
fn bash_completes_commands_flags_and_their_values(#[case] typed: &str, #[case] offered: &str) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, run(&mut dnsdrill(&["completions", "bash"])).stdout).unwrap();
    let press_tab = r#"source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _dnsdrill dnsdrill "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
    let ran = run(Command::new("bash").args(["-c", press_tab]).arg(file.path()).arg("dnsdrill").args(typed.split(' ')));
    assert_eq!(ran.stdout.trim(), offered, "{}", ran.stderr);
}
