use std::fs;
use std::process::Command;

use nix::sys::signal::Signal;

use super::apart::{Apart, Job};
use super::common::BINARY;

/// A sandbox, as a stand-in for the user's Docker.
pub struct Docker {
    job: Job,
    _apart: Apart,
}

impl Docker {
    pub fn start() -> Self {
        let apart = Apart::with_sandbox();
        let script = r#"docker create --label io.x-k8s.kind.cluster=the-users-own "$DNSDRILL_NODE_IMAGE"
            echo "the user's own" >"$KUBECONFIG"; echo "it is $$" >&2; exec sleep 1800"#;
        let job = apart.start(apart.dnsdrill("sandbox -- sh -ec").arg(script));
        Self { job: job.after("it is ", 0), _apart: apart }
    }

    /// Runs a line of shell with this engine, in its network.
    pub fn shell(&self, apart: &Apart, line: &str) -> Command {
        let process = format!("/proc/{}", self.job.said().rsplit_once("it is ").unwrap().1.trim());
        let environment = fs::read_to_string(format!("{process}/environ")).unwrap();
        let variables = environment.split('\0').filter_map(|variable| variable.split_once('='));
        let mut command = apart.command("nsenter");
        command.envs(variables.filter(|(name, _)| !["DNSDRILL_CACHE", "TMPDIR"].contains(name)));
        command.arg(format!("--net={process}/ns/net")).args(["sh", "-c", line, BINARY]).arg(&apart.out);
        command
    }

    /// Its results take the place of the last command's.
    pub fn scenario(&self, apart: &Apart, file: &str, flags: &str) -> Command {
        let engine = r#"--engine docker --node-image "$DNSDRILL_NODE_IMAGE" --format json --out "$1""#;
        fs::remove_dir_all(&apart.out).ok();
        self.shell(apart, &format!(r#"exec "$0" scenario {file} {engine} {flags}"#))
    }

    pub fn stop(self) {
        self.job.signal(Signal::SIGINT);
    }
}
