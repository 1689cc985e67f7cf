//! `run`: the only step that runs a user's command.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::ExitStatus;

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::TempDir;

use super::{Done, Stage};
use crate::host::{Command, Running, Transcript, archive, scratch_dir};
use crate::model::{Role, Span};
use crate::scenario::step::Run;

const DEFAULT_TIMEOUT: Span = Span::secs(300);

pub struct Background {
    running: Running,
    expected: u8,
    log: PathBuf,
    _files: TempDir,
}

impl Background {
    /// A command that is still running has done nothing wrong.
    pub fn check(&mut self) -> Result<()> {
        self.running.try_finish()?.map_or(Ok(()), |status| self.judge(status))
    }

    fn judge(&self, status: ExitStatus) -> Result<()> {
        let expected = self.expected;
        ensure!(
            status.code() == Some(expected.into()),
            "the command ended with {status}, not {expected}{}",
            self.output()
        );
        Ok(())
    }

    fn output(&self) -> String {
        crate::host::tail(&String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()))
    }
}

pub async fn run(stage: &mut Stage<'_>, args: &Run) -> Result<Done> {
    let name = stage.unique("run");
    stage.store.write(format!("logs/{name}.log"), b"")?;
    let log = stage.store.path(format!("logs/{name}.log"));
    let (transcript, stdout) = Transcript::start(File::options().append(true).open(&log)?)?;
    let stderr = stdout.try_clone()?;
    let files = scratch_dir()?;
    let command = command(stage, args, &name, &files).await?;
    let mut running = command.configure(|command| command.stdout(stdout).stderr(stderr)).spawn()?;
    drop(running.child.stdin.take());

    let mut job = Background { running, expected: args.expect_exit, log, _files: files };
    if args.background {
        stage.background.push(job);
        return Ok(Done::Silently);
    }
    let timeout = args.timeout.unwrap_or(DEFAULT_TIMEOUT);
    let ended = tokio::time::timeout(timeout.0, job.running.finish()).await;
    job.running.kill_group();
    transcript.settle().await;
    job.judge(ended.map_err(|_| anyhow!("the command did not end within {timeout}{}", job.output()))??)?;
    Ok(Done::Noting(format!("its output is in logs/{name}.log")))
}

async fn command(stage: &Stage<'_>, args: &Run, name: &str, local: &TempDir) -> Result<Command> {
    let files = || args.script.iter().chain(&args.files).map(|path| (Run::file_name(path), stage.plan.file(path)));
    let node = match &args.node {
        Some(node) => Some(stage.node(node).await?),
        None => None,
    };
    let dir = if node.is_some() { format!("/var/lib/dnsdrill/{name}") } else { local.path().display().to_string() };
    let words = match &args.script {
        None => args.command.clone(),
        Some(path) => {
            let shell = (!stage.plan.file(path).starts_with("#!")).then(|| "bash".to_owned());
            shell.into_iter().chain([format!("{dir}/{}", Run::file_name(path))]).collect()
        }
    };
    let ours = [("DNSDRILL_FILES", dir.as_str()), ("DNSDRILL_COREDNS_IMAGE", &stage.coredns.image)];
    let env = ours.into_iter().chain(args.env.iter().map(|(name, value)| (name.as_str(), value.as_str())));

    let Some(node) = node else {
        tar::Archive::new(archive::tar(files())?.as_slice()).unpack(local.path())?;
        let (program, arguments) = words.split_first().context("there is no command")?;
        let command = crate::cluster::topology::offer_helm(stage.cluster.local_command(program), stage.plan);
        let command = env.fold(command, |command, (name, value)| command.env(name, value));
        let here = stage.plan.dir.as_deref().filter(|dir| !dir.as_os_str().is_empty());
        return Ok(here.into_iter().fold(command.args(arguments), Command::dir));
    };
    node.run(&["mkdir", "-p", &dir]).await?;
    node.put(files().map(|(name, content)| (format!("{dir}/{name}"), content))).await?;
    let admin = (node.name.role == Role::ControlPlane).then_some(("KUBECONFIG", "/etc/kubernetes/admin.conf"));
    let settings = admin.into_iter().chain(env).map(|(name, value)| format!("{name}={value}"));
    Ok(node.command(&["env", "--chdir", &dir, "--"])?.args(settings).args(words))
}
