//! Flags, output and exit codes.

mod agent_image;
mod batch;
mod build_clients;
mod candidates;
mod check;
mod clean;
mod clients;
mod clusters;
mod completions;
mod conformance;
mod doctor;
mod drill;
mod dry_run;
mod existing;
mod exit;
mod explore;
mod gate;
mod limits;
mod list;
mod migrate;
mod outputs;
mod params;
mod print;
mod probe;
mod question;
mod repeat;
mod report;
mod runtime;
mod sandbox;
mod scenario;
mod schema;
#[cfg(test)]
mod tests;
mod topology;
mod watch;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::exit::Exit;
use self::print::{Format, complain};
use self::runtime::with_runtime;
use crate::agent::Agent;

/// Breaks the DNS of a real Kubernetes cluster, measures every gap in resolution, and judges it against SLOs
#[derive(Parser)]
#[command(version, bin_name = "dnsdrill", after_help = format!("Example:\n  dnsdrill scenario edge-reboot\n\n{}", exit::HELP))]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How to print the result
    #[arg(long, global = true, help_heading = "Output", value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Log each command, API request and undo to standard error
    #[arg(short, long, global = true, help_heading = "Output")]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run scenarios, each variant on a kind cluster of its own, or on an existing cluster
    #[command(
        after_help = "Example:\n  dnsdrill scenario my-drill.yaml --variant fixed --set outage=30s\n  dnsdrill scenario --all --topology ./chart --candidate today=old.yaml --candidate next=new.yaml\n  dnsdrill scenario --all --context staging --agent-image $IMAGE --dry-run"
    )]
    Scenario(Box<scenario::Args>),
    /// Search for the smallest sets of mishaps that break a DNS, and write each as a scenario
    #[command(after_help = "Example:\n  dnsdrill explore --topology deploy/coredns --budget 1h --baseline last-week")]
    Explore(explore::Args),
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
    /// Build the programs with which probes ask as musl, Go and c-ares do
    #[command(after_help = "Example:\n  dnsdrill build-clients musl go")]
    BuildClients(build_clients::Args),
    /// Ask one DNS server for one name on a fixed schedule, and judge the time that is lost
    #[command(after_help = "Example:\n  dnsdrill probe @127.0.0.1 example.org --duration 30s --max-gap 250ms")]
    Probe(probe::Args),
    /// Make reports from stored runs: again, merged, by other SLOs, or against earlier runs
    #[command(after_help = "Example:\n  dnsdrill report shard-1 shard-2 --baseline last-night --out merged")]
    Report(report::Args),
    /// Find the hazards in DNS manifests and Corefiles, without a cluster
    #[command(after_help = "Example:\n  dnsdrill check . --strict")]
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
    let given = Cli::command().get_matches();
    let Cli { command, format, verbose } = Cli::from_arg_matches(&given).unwrap_or_else(|error| error.exit());
    if verbose {
        print::log_verbosely();
    }
    let ended = match command {
        ref other if format == Format::Github && !matches!(other, Command::Check(_)) => Err(exit::bad_input(
            "--format github is for `check`\n  help: other commands write the job's summary by themselves",
        )),
        Command::Scenario(args) => scenario::run(*args, &repeat::Flags::of(&Cli::command(), &given), format),
        Command::Explore(args) => explore::run(args, format),
        Command::List => list::run(format),
        Command::Conformance(args) => conformance::run(args, format),
        Command::Watch(args) => watch::run(args, format),
        Command::AgentImage(args) => with_runtime(async |_| agent_image::run(args, format).await),
        Command::BuildClients(args) => {
            with_runtime(async |interrupt| interrupt.or_cancel(build_clients::run(args, format)).await)
        }
        Command::Probe(args) => probe::run(args, format),
        Command::Check(args) => check::run(&args, format),
        Command::Migrate(args) => migrate::run(&args, format),
        Command::Sandbox(args) => with_runtime(async |interrupt| sandbox::run(args, interrupt).await),
        Command::Doctor(args) => with_runtime(async |interrupt| interrupt.or_cancel(doctor::run(args, format)).await),
        Command::Clean(args) => with_runtime(async |_| clean::run(args, format).await),
        Command::Report(args) => report::run(args, format),
        Command::Schema(args) => schema::run(&args),
        Command::Completions(args) => completions::run(&args, &Cli::command()),
        Command::Agent(agent) => agent.run().map(|()| Exit::AsExpected),
        #[cfg(target_os = "linux")]
        Command::NamespaceInit(options) => {
            crate::cluster::sandbox::namespace_init::run(&options).map(|()| Exit::AsExpected)
        }
    };
    crate::host::dismiss_reaper();
    ended.unwrap_or_else(|error| complain(&error)).into()
}
