use std::num::{NonZeroU16, NonZeroUsize};
use std::path::PathBuf;

use anyhow::Result;

use super::candidates::CandidateArgs;
use super::clients::ClientArgs;
use super::clusters::{Clusters, FOR_NEW_CLUSTERS, Keep};
use super::drill::{self, DrillArgs};
use super::existing::ExistingArgs;
use super::exit::{Exit, bad_input};
use super::gate::{GateArgs, Reference, judged, stored_runs};
use super::params::{key_and_value, require_declared};
use super::print::Format;
use super::repeat::Flags;
use super::topology::TopologyArgs;
use super::{batch, dry_run};
use crate::model::text;
use crate::run::default_jobs;
use crate::run::provider::Drill;
use crate::scenario::{Choice, Plan, Scenario, Source};

#[derive(clap::Args)]
pub struct Args {
    /// Built-in scenarios, or files
    #[arg(value_name = "NAME|FILE", required_unless_present = "all")]
    scenarios: Vec<PathBuf>,
    /// Run every built-in scenario
    #[arg(long, conflicts_with = "scenarios")]
    all: bool,
    /// Run only this variant; may be repeated [default: all]
    #[arg(long = "variant", value_name = "VARIANT")]
    variants: Vec<String>,
    #[command(flatten)]
    topology: TopologyArgs,
    #[command(flatten)]
    candidates: CandidateArgs,
    #[command(flatten)]
    gate: GateArgs,
    /// Override a parameter, or fill a placeholder of the topology; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = key_and_value)]
    overrides: Vec<(String, String)>,
    #[command(flatten)]
    clients: ClientArgs,
    /// How many variants run side by side [default: from cores and memory]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Run each variant N times, and report the spread of each measure
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroU16,
    /// Validate, and print the plan with every command that it would run, or all that it would touch; start nothing
    #[arg(long)]
    dry_run: bool,
    /// A new or empty folder for the results [default: reports/runs/<time>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    keep: Keep,
    #[command(flatten)]
    clusters: Clusters,
    /// Drill this cluster of your kubeconfig and the DNS that it has, instead of new kind clusters
    #[arg(long, value_name = "CTX", conflicts_with_all = FOR_NEW_CLUSTERS, conflicts_with_all = ["fresh", "jobs"])]
    #[arg(help_heading = "An existing cluster")]
    context: Option<String>,
    #[command(flatten, next_help_heading = "An existing cluster")]
    drill: DrillArgs,
    #[command(flatten)]
    existing: ExistingArgs,
}

pub fn run(args: Args, flags: &Flags, format: Format) -> Result<Exit> {
    let plans = plans(&args, flags)?;
    let repeated: Vec<Plan> = plans.iter().flat_map(|plan| plan.repeated(args.repeat.get())).collect();
    let scenarios: Vec<&str> = plans.iter().map(|plan| plan.name.as_str()).collect();
    let reference = reference(&args)?;
    let gate = args.gate.gate(&scenarios, reference)?;
    if let Some(context) = args.context {
        let cluster = args.existing.provider(context, args.clusters.agent_image, false);
        let drill = async { Ok(Drill::new(cluster.await?, args.drill.options())) };
        if args.dry_run {
            return drill::dry_run(&plans, drill, format);
        }
        return batch::run(
            &repeated,
            drill,
            batch::Options { gate, ..batch::Options::one_at_a_time(args.out, format) },
        );
    }
    if args.dry_run {
        return dry_run::run(&plans, &args.clusters.options(), format);
    }
    let jobs = args.jobs.map_or_else(default_jobs, usize::from);
    let options = batch::Options { out: args.out, jobs, keep: args.keep.keep, format, gate };
    batch::run(&repeated, async { Ok(args.clusters.options().provider()) }, options)
}

fn reference(args: &Args) -> Result<Reference> {
    let Some(dir) = &args.gate.baseline else {
        return Ok(args.candidates.first().map_or(Reference::None, Reference::Candidate));
    };
    let earlier = stored_runs(std::slice::from_ref(dir))?;
    earlier.iter().map(|(store, history)| judged(store, history)).collect::<Result<_>>().map(Reference::Baseline)
}

fn plans(args: &Args, flags: &Flags) -> Result<Vec<Plan>> {
    let sources =
        if args.all { Ok(Source::builtins()) } else { args.scenarios.iter().map(|name| Source::find(name)).collect() };
    let (mut plans, choice) = (Vec::<Plan>::new(), Choice { context: args.context.clone(), ..args.topology.choice() });
    let choices = args.candidates.choices(choice.clone())?;
    for source in sources.map_err(bad_input)? {
        let mut own = Vec::new();
        for choice in &choices {
            let variants = Scenario::load_on(&source, &args.overrides, choice).map_err(bad_input)?.plans;
            let command = |plan: &Plan| flags.command(source.name(), plan, choice, variants.len() > 1);
            own.extend(variants.iter().map(|plan| Plan { command: command(plan), ..plan.clone() }));
        }
        let name = &own[0].name;
        if plans.iter().any(|plan| plan.name == *name) {
            return Err(bad_input(format!(
                "two scenarios are named {name:?}\n  --> {}\n  help: run it once, or rename one",
                source.label
            )));
        }
        plans.extend(own);
    }
    if let Some(unknown) = args.variants.iter().find(|variant| !plans.iter().any(|plan| plan.variant == **variant)) {
        let mut help = text::suggest(unknown, plans.iter().map(|plan| &plan.variant));
        if choice.is_custom() {
            let flag = if args.context.is_some() { "--context" } else { "--topology" };
            help = format!("with {flag} only the default variant runs: leave --variant out");
        }
        return Err(bad_input(format!("there is no variant {unknown:?}\n  help: {help}")));
    }
    plans.retain(|plan| args.variants.is_empty() || args.variants.contains(&plan.variant));

    require_declared(&args.overrides, &plans)?;
    plans.iter_mut().try_for_each(|plan| args.clients.add_to(plan))?;
    Ok(plans)
}
