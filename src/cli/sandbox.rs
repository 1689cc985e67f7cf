use std::ffi::OsString;
use std::time::Duration;

use anyhow::Result;
use nix::sys::signal::kill;
use nix::unistd::Pid;

use super::exit::{Exit, bad_input};
use crate::cluster::kind::{ChosenEngine, EngineChoice, Session};
use crate::host::{Interrupt, Screen, exit_code};
use crate::run::provider::DEFAULT_KUBERNETES;
use crate::scenario::KubernetesVersion;

/// How long an interrupted command may take to clean up.
const GRACE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// The release of the node image, which $DNSDRILL_NODE_IMAGE then names
    #[arg(long, value_name = "X.Y", default_value_t = DEFAULT_KUBERNETES)]
    kubernetes: KubernetesVersion,
    /// What to run
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub async fn run(args: Args, interrupt: &Interrupt) -> Result<Exit> {
    let mut session = Session::open()?;
    let ended = inside(&mut session, args, interrupt).await;
    session.close().await.and(ended)
}

async fn inside(session: &mut Session, args: Args, interrupt: &Interrupt) -> Result<Exit> {
    interrupt
        .or_cancel(session.start(
            ChosenEngine::of(EngineChoice::Sandbox).await,
            &[args.kubernetes],
            &Screen::new().job("dnsdrill"),
        ))
        .await?;

    // Unlike the harness's own children it stays in our process group, where it can use the terminal.
    let mut command = tokio::process::Command::new(&args.command[0]);
    session.engine()?.point(command.as_std_mut()).args(&args.command[1..]);
    command
        .env("DNSDRILL_NODE_IMAGE", session.default_image(args.kubernetes)?)
        .env("KUBECONFIG", session.kubeconfig("config")?);
    let spawned = command.kill_on_drop(true).spawn();
    let mut child = spawned.map_err(|error| bad_input(format!("cannot run {}: {error}", args.command[0].display())))?;

    let status = tokio::select! {
        status = child.wait() => status?,
        () = interrupt.arrived() => {
            // The signal may have been sent to this process alone.
            child.id().map(|id| kill(Pid::from_raw(id as i32), interrupt.signal()));
            if tokio::time::timeout(GRACE, child.wait()).await.is_err() {
                child.kill().await?;
            }
            child.wait().await?
        }
    };
    Ok(Exit::Relayed(exit_code(status)))
}
