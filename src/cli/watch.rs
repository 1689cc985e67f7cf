use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::exit::{Exit, bad_input};
use super::limits::LimitArgs;
use super::outputs::{claim_folder, publish, release_folder};
use super::{Format, with_runtime};
use crate::analysis::verdict::RunResult;
use crate::cluster::Api;
use crate::dns::manifest;
use crate::model::{Limits, Slo, Span, text};
use crate::report::Report;
use crate::run::guest::Visit;
use crate::run::watch::{COMMAND, SETTLE, Watch};
use crate::scenario::{Ask, Nodes, Preset, Probe, Scenario, Source};

/// Lameduck delays an outage by 5 s, and a disruption is over only after as long again without a failure.
const DEFAULT_SETTLE: Span = Span::secs(30);

#[derive(clap::Args)]
pub struct Args {
    /// The cluster, as your kubeconfig names it
    #[arg(long, value_name = "CTX")]
    context: String,
    /// A pushed image from `dnsdrill agent-image`. A kind cluster on this machine needs none
    #[arg(long, value_name = "REF")]
    agent_image: Option<String>,
    /// How long to watch without a command [default: until Ctrl-C]
    #[arg(long, value_name = "D", conflicts_with = "command")]
    duration: Option<Span>,
    /// How long to go on after the command [default: 30s]
    #[arg(long, value_name = "D", requires = "command", conflicts_with = "duration")]
    settle: Option<Span>,
    #[command(flatten)]
    limits: LimitArgs,
    /// Take the probes and the SLOs from this scenario's default variant. Its steps are not run
    #[arg(long, value_name = "FILE", conflicts_with_all = ["max_gap", "max_lost", "max_disruption"])]
    scenario: Option<PathBuf>,
    /// Put no probe on this node, and do not judge it; may be repeated
    #[arg(long = "exclude-node", value_name = "NODE")]
    excluded_nodes: Vec<String>,
    /// Keep samples in an emptyDir even where host paths are allowed
    #[arg(long)]
    empty_dir: bool,
    /// A new or empty folder for the results [default: reports/runs/<time>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// What to run once the probes are up. Its output goes to standard error
    #[arg(last = true)]
    command: Vec<OsString>,
}

pub fn run(args: Args, format: Format) -> Result<Exit> {
    let (probes, slo) = match &args.scenario {
        Some(file) => read_scenario(file, !args.command.is_empty()).map_err(bad_input)?,
        None => {
            let slo = args.limits.slo(Probe::default().interval()).map_err(bad_input)?;
            (Probe::of_watch(&slo), slo)
        }
    };
    if let Some(program) = args.command.first().filter(|program| which::which(program).is_err()) {
        return Err(bad_input(format!(
            "cannot run {}: there is no such program, or it is not executable",
            program.display()
        )));
    }
    if args.duration.is_some_and(|duration| duration < Limits::DEFAULT) {
        return Err(bad_input(
            "a duration under 1s measures nothing that could be judged\n  help: write one such as 10m",
        ));
    }
    let linger = if args.command.is_empty() { args.duration } else { Some(args.settle.unwrap_or(DEFAULT_SETTLE)) };
    let watch = Watch {
        probes,
        slo,
        command: args.command,
        linger,
        keeps_off_node_disks: args.empty_dir,
        excluded_nodes: args.excluded_nodes,
    };
    visit(&args.context, args.agent_image.as_deref(), args.out.as_deref(), format, async |visit| {
        visit.interrupt.or_cancel(require_nodes(&visit.api, &watch.excluded_nodes)).await?;
        watch.record(visit).await
    })
}

async fn require_nodes(api: &Api, excluded: &[String]) -> Result<()> {
    if excluded.is_empty() {
        return Ok(());
    }
    api.ping().await?;
    let nodes = api.list("nodes", None, "").await?;
    let names: Vec<&str> = nodes.iter().map(manifest::name).collect();
    if let Some(unknown) = excluded.iter().find(|node| !names.contains(&node.as_str())) {
        return Err(bad_input(format!(
            "the cluster has no node {unknown:?}\n  help: {}",
            text::suggest(unknown, names)
        )));
    }
    if names.iter().all(|name| excluded.iter().any(|node| node == name)) {
        return Err(bad_input("--exclude-node leaves no node to probe from\n  help: keep at least one"));
    }
    Ok(())
}

pub async fn connect(context: &str) -> Result<Api> {
    Api::of_context(context).await.map_err(|error| bad_input(format!("{error:#}")))
}

/// Runs something in an existing cluster, and reports on it.
pub fn visit(
    context: &str,
    agent_image: Option<&str>,
    chosen: Option<&Path>,
    format: Format,
    work: impl AsyncFnOnce(&Visit<'_>) -> Result<(RunResult, Result<()>)>,
) -> Result<Exit> {
    with_runtime(async |interrupt| {
        let (api, out) = (connect(context).await?, claim_folder(chosen)?);
        let recorded = work(&Visit { api, context, agent_image, out: &out, interrupt }).await;
        let (run, outcome) = recorded.inspect_err(|_| release_folder(chosen, &out))?;
        Ok(publish(&Report::of(&[run]), &out, format, outcome))
    })
}

fn read_scenario(file: &Path, has_command: bool) -> Result<(Vec<Probe>, Vec<Slo>), String> {
    let source = Source::find(file).map_err(|problem| problem.to_string())?;
    let plans = Scenario::load(&source, &[]).map_err(|problems| problems.to_string())?.plans;
    let plan = plans.into_iter().find(|plan| plan.is_default).expect("a scenario has a default variant");
    let refuse = |what: String, help: &str| Err(format!("{what}\n  --> {}\n  help: {help}", source.label));
    if plan.probes.is_empty() {
        return refuse("the scenario has no probe".to_owned(), "leave `probes` out for one on every node");
    }
    for probe in &plan.probes {
        let name = &probe.name;
        if probe.nodes != Nodes::All || probe.asker().namespace.is_some() {
            let help = "watch probes from every node, in a namespace of its own: leave these keys out";
            return refuse(format!("probe {name} has `nodes` or `namespace`"), help);
        }
        if matches!(probe.ask, Ask::Record { .. } | Ask::Preset(Preset::Nodes | Preset::External)) {
            let help = "ask for service, headless, unique, or {name, expect}";
            return refuse(format!("probe {name} asks for a name that only a scenario's cluster has"), help);
        }
    }
    for slo in &plan.slo {
        if let Some(step) = slo.steps().find(|step| *step != SETTLE && !(has_command && *step == COMMAND)) {
            let help = format!("watch has the step {COMMAND:?} if it runs one, and then {SETTLE:?}");
            return refuse(format!("SLO {} names the step {step:?}", slo.id), &help);
        }
        if !slo.nodes.is_empty() {
            return refuse(format!("SLO {} names nodes of a scenario's cluster", slo.id), "leave `nodes` out");
        }
    }
    Ok((plan.probes, plan.slo))
}
