//! Flags, output and exit codes.

mod agent_image;
mod check;
mod clean;
mod completions;
mod conformance;
mod doctor;
mod exit;
mod limits;
mod list;
mod migrate;
mod outputs;
mod probe;
mod report;
mod sandbox;
mod scenario;
mod schema;
#[cfg(test)]
mod tests;
mod topology;
mod watch;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand, ValueEnum};

use self::exit::Exit;
use crate::agent::Agent;
use crate::host::Interrupt;
use crate::model::text::printable;

/// Breaks the DNS of a real Kubernetes cluster, measures every gap in resolution, and judges it against SLOs
#[derive(Parser)]
#[command(version, bin_name = "dnsdrill", after_help = format!("Example:\n  dnsdrill scenario edge-reboot\n\n{}", exit::HELP))]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How to print the result
    #[arg(long, global = true, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Subcommand)]
enum Command {
    /// Run scenarios, each variant on a kind cluster of its own
    #[command(after_help = "Example:\n  dnsdrill scenario my-drill.yaml --variant fixed --set outage=30s")]
    Scenario(scenario::Args),
    /// List the built-in scenarios and topologies
    #[command(after_help = "Example:\n  dnsdrill list --format json")]
    List,
    /// Check a cluster's DNS against the Kubernetes DNS specification
    #[command(after_help = "Example:\n  dnsdrill conformance --ip-family dual --strict")]
    Conformance(conformance::Args),
    /// Measure the DNS of an existing cluster, while a command of yours runs
    #[command(
        after_help = "Example:\n  dnsdrill watch --context staging --agent-image $IMAGE -- ansible-playbook cluster.yml"
    )]
    Watch(watch::Args),
    /// Write the image that probes run in as an archive, for you to push
    #[command(
        after_help = "Example:\n  dnsdrill agent-image --name $IMAGE agent.tar && docker load -i agent.tar && docker push $IMAGE"
    )]
    AgentImage(agent_image::Args),
    /// Ask one DNS server for one name on a fixed schedule, and judge the time that is lost
    #[command(
        after_help = "Example:\n  dnsdrill probe --server 127.0.0.1:53 --name example.org --duration 30s --max-gap 250ms"
    )]
    Probe(probe::Args),
    /// Make reports from stored runs: again, merged, by other SLOs, or against earlier runs
    #[command(after_help = "Example:\n  dnsdrill report shard-1 shard-2 --baseline last-night --out merged")]
    Report(report::Args),
    /// Find the hazards in DNS manifests and Corefiles, without a cluster
    #[command(
        after_help = "Example:\n  kubectl -n kube-system get deploy,cm,svc,pdb -o yaml | dnsdrill check - --strict"
    )]
    Check(check::Args),
    /// Rewrite a Corefile for a newer CoreDNS
    #[command(after_help = "Example:\n  dnsdrill migrate --from 1.6.2 --to v1.8.4 Corefile > Corefile.new")]
    Migrate(migrate::Args),
    /// Run a command inside the sandbox, with docker, kind and kubectl at hand
    #[command(after_help = "Example:\n  dnsdrill sandbox -- docker images")]
    Sandbox(sandbox::Args),
    /// Check that this machine can run scenarios, and say how to mend what is missing
    #[command(after_help = "Example:\n  dnsdrill doctor --engine sandbox")]
    Doctor(doctor::Args),
    /// Remove clusters and sandboxes that were kept, or whose command was killed
    #[command(after_help = "Example:\n  dnsdrill clean --cache")]
    Clean(clean::Args),
    /// Print the JSON schema of scenario files, or of result.json
    #[command(after_help = "Example:\n  dnsdrill schema scenario > scenario.schema.json")]
    Schema(schema::Args),
    /// Print a script that completes dnsdrill's commands and flags in a shell
    #[command(after_help = "Example:\n  source <(dnsdrill completions bash)")]
    Completions(completions::Args),
    #[command(hide = true, subcommand)]
    Agent(Agent),
    #[cfg(target_os = "linux")]
    #[command(hide = true)]
    NamespaceInit(crate::cluster::sandbox::namespace_init::Options),
}

/// Runs dnsdrill with this process's arguments.
pub fn main() -> ExitCode {
    let Cli { command, format } = Cli::parse();
    let ended = match command {
        Command::Scenario(args) => scenario::run(args, format),
        Command::List => list::run(format),
        Command::Conformance(args) => conformance::run(args, format),
        Command::Watch(args) => watch::run(args, format),
        Command::AgentImage(args) => with_runtime(async |_| agent_image::run(args, format).await),
        Command::Probe(args) => probe::run(args, format),
        Command::Check(args) => check::run(&args, format),
        Command::Migrate(args) => migrate::run(&args, format),
        Command::Sandbox(args) => with_runtime(async |interrupt| sandbox::run(args, interrupt).await),
        Command::Doctor(args) => with_runtime(async |interrupt| interrupt.or_cancel(doctor::run(args, format)).await),
        Command::Clean(args) => with_runtime(async |_| clean::run(args, format).await),
        Command::Report(args) => report::run(&args, format),
        Command::Schema(args) => schema::run(&args),
        Command::Completions(args) => completions::run(&args),
        Command::Agent(agent) => agent.run().map(|()| Exit::AsExpected),
        #[cfg(target_os = "linux")]
        Command::NamespaceInit(options) => {
            crate::cluster::sandbox::namespace_init::run(&options).map(|()| Exit::AsExpected)
        }
    };
    crate::host::dismiss_reaper();
    ended.unwrap_or_else(|error| complain(&error)).into()
}

/// All I/O happens on this one thread, which is what lets it enter the sandbox's network.
fn with_runtime(work: impl AsyncFnOnce(&Interrupt) -> Result<Exit>) -> Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    tokio::task::LocalSet::new().block_on(&runtime, async {
        let interrupt = Interrupt::listen()?;
        let exit = work(&interrupt).await.unwrap_or_else(|error| complain(&error));
        Ok(interrupt.signal().map_or(exit, Exit::Interrupted))
    })
}

fn complain(error: &anyhow::Error) -> Exit {
    tell(&format!("error: {error:#}"));
    Exit::of_error(error)
}

/// Writes a line to standard error.
fn tell(line: &str) {
    writeln!(std::io::stderr(), "{}", printable(line)).ok();
}

/// Writes a result to standard output. A reader that has had enough is no error.
fn print(text: &str) -> Result<()> {
    let mut stdout = std::io::stdout();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(anyhow::Error::new(error).context("cannot print the result"))
        }
        _ => Ok(()),
    }
}

/// Prints a result as text, or as a JSON document with its schema's version.
fn print_either(format: Format, text: &str, mut json: serde_json::Value) -> Result<()> {
    json["schemaVersion"] = crate::report::SCHEMA_VERSION.into();
    if format == Format::Text { print(text) } else { print(&format!("{json:#}\n")) }
}
