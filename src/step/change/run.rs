//! `run`: the only step of a file that runs a user's command.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::ExitStatus;

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::TempDir;

use crate::host::{Command, Running, Transcript, archive, scratch_dir};
use crate::model::{Role, Span};
use crate::scenario::step::Run;
use crate::step::context::{Done, StepContext};

const DEFAULT_TIMEOUT: Span = Span::secs(300);

pub struct Background {
    running: Running,
    expected: u8,
    log: PathBuf,
    _files: TempDir,
}

impl Background {
    /// A command that is still running has done nothing wrong.
    pub fn ensure_well(&mut self) -> Result<()> {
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

pub async fn run(context: &StepContext<'_>, args: &Run, background: &mut Vec<Background>) -> Result<Done> {
    let name = context.unique("run");
    context.recorder.store()?.write(format!("logs/{name}.log"), b"")?;
    let log = context.recorder.store()?.path(format!("logs/{name}.log"));
    let (transcript, stdout) = Transcript::start(File::options().append(true).open(&log)?)?;
    let stderr = stdout.try_clone()?;
    let files = scratch_dir()?;
    let command = command(context, args, &name, &files).await?;
    let mut running = command.configure(|command| command.stdout(stdout).stderr(stderr)).spawn()?;
    drop(running.child.stdin.take());

    let mut job = Background { running, expected: args.expect_exit, log, _files: files };
    if args.background {
        background.push(job);
        return Ok(Done::Silently);
    }
    let timeout = args.timeout.unwrap_or(DEFAULT_TIMEOUT);
    let ended = tokio::time::timeout(timeout.0, job.running.finish()).await;
    job.running.kill_group();
    transcript.settle().await;
    job.judge(ended.map_err(|_| anyhow!("the command did not end within {timeout}{}", job.output()))??)?;
    Ok(Done::Noting(format!("its output is in logs/{name}.log")))
}

async fn command(context: &StepContext<'_>, args: &Run, name: &str, local: &TempDir) -> Result<Command> {
    let files = || args.script.iter().chain(&args.files).map(|path| (Run::file_name(path), context.plan.file(path)));
    let node = match &args.node {
        Some(node) => Some(context.node(node).await?),
        None => None,
    };
    let dir = if node.is_some() { format!("/var/lib/dnsdrill/{name}") } else { local.path().display().to_string() };
    let words = match &args.script {
        None => args.command.clone(),
        Some(path) => {
            let shell = (!context.plan.file(path).starts_with("#!")).then(|| "bash".to_owned());
            shell.into_iter().chain([format!("{dir}/{}", Run::file_name(path))]).collect()
        }
    };
    let ours = context.coredns.iter().map(|coredns| ("DNSDRILL_COREDNS_IMAGE", coredns.image.as_str()));
    let ours = ours.chain([("DNSDRILL_FILES", dir.as_str())]);
    let env = ours.chain(args.env.iter().map(|(name, value)| (name.as_str(), value.as_str())));

    let Some(node) = node else {
        tar::Archive::new(archive::tar(files())?.as_slice()).unpack(local.path())?;
        let (program, arguments) = words.split_first().context("there is no command")?;
        let command =
            crate::cluster::topology::offer_helm(context.cluster.kubeconfig()?.command(program), context.plan);
        let command = env.fold(command, |command, (name, value)| command.env(name, value));
        let here = context.plan.dir.as_deref().filter(|dir| !dir.as_os_str().is_empty());
        return Ok(here.into_iter().fold(command.args(arguments), Command::dir));
    };
    let shell = node.shell()?;
    shell.run(&["mkdir", "-p", &dir]).await?;
    shell.unpack(archive::tar(files().map(|(name, content)| (format!("{dir}/{name}"), content)))?).await?;
    let admin = (node.selector.role == Role::ControlPlane).then_some(("KUBECONFIG", "/etc/kubernetes/admin.conf"));
    let settings = admin.into_iter().chain(env).map(|(name, value)| format!("{name}={value}"));
    Ok(shell.command(&["env", "--chdir", &dir, "--"])?.args(settings).args(words))
}
