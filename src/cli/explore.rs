use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::clusters::Clusters;
use super::exit::{Exit, bad_input};
use super::limits::LimitArgs;
use super::outputs::{claim_folder, publish_exploration, release_folder};
use super::params::{key_and_value, require_declared};
use super::print::{Format, print_either};
use super::runtime::with_runtime;
use super::topology::TopologyArgs;
use crate::explore::{Baseline, Exploration, INTERVAL, Plans, Setting, Space};
use crate::host::{Screen, invocation};
use crate::model::{Span, random};
use crate::run::provider::KindOptions;
use crate::run::{Explorer, default_jobs};
use crate::scenario::read_text;

/// Less would not even be enough to confirm a failure.
const LEAST_BUDGET: Span = Span::secs(180);
const TRIPLES_SHOWN: usize = 20;

#[derive(clap::Args)]
#[command(mut_arg("topologies", |topology| topology.required(true)))]
pub struct Args {
    #[command(flatten)]
    topology: TopologyArgs,
    /// Fill a placeholder of the topology; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = key_and_value)]
    overrides: Vec<(String, String)>,
    /// For how long to search, confirm and shrink
    #[arg(long, value_name = "D", default_value = "15m")]
    budget: Span,
    /// Fixes the order of the candidates [default: a new one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// An earlier exploration: exit with 1 only for a finding that it does not have
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    limits: LimitArgs,
    /// How many workers each cluster has, beside its control plane
    #[arg(long, value_name = "N", default_value = "2", value_parser = clap::value_parser!(u16).range(1..32))]
    workers: u16,
    /// How many trials run side by side [default: from cores and memory]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// List the candidates in their order; start nothing
    #[arg(long)]
    dry_run: bool,
    /// A new or empty folder for the results [default: reports/runs/<time>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    clusters: Clusters,
}

pub fn run(args: Args, format: Format) -> Result<Exit> {
    if args.budget < LEAST_BUDGET {
        let budget = args.budget;
        return Err(bad_input(format!(
            "a budget of {budget} is too short for a trial\n  help: give at least {LEAST_BUDGET}"
        )));
    }
    let (choice, slo) = (args.topology.choice(), args.limits.slo(INTERVAL)?);
    let plans = Plans::new(&choice, &args.overrides, args.workers, slo).map_err(bad_input)?;
    require_declared(&args.overrides, std::slice::from_ref(&plans.0))?;
    let baseline = args.baseline.as_deref().map(read_baseline).transpose()?.unwrap_or_default();
    let seed = args.seed.unwrap_or_else(|| random().u32(..).into());
    let clusters = args.clusters.options();
    if args.dry_run {
        return dry_run(&plans, &clusters, seed, format);
    }
    let setting = Setting {
        topology: plans.0.dns.chosen.clone().unwrap_or_default(),
        budget: args.budget,
        slo: plans.0.slo.clone(),
        has_baseline: args.baseline.is_some(),
        command: invocation(),
        cluster_flags: clusters.flags(),
        versions: Default::default(),
        stand_ins: Vec::new(),
    };
    let jobs = args.jobs.map_or_else(default_jobs, usize::from);
    with_runtime(async |interrupt| {
        let out = claim_folder(args.out.as_deref())?;
        let explorer =
            Explorer { plans: &plans, setting: &setting, baseline: &baseline, seed, out: &out, jobs, interrupt };
        match explorer.run(&mut clusters.provider()).await {
            (Some(report), outcome) => Ok(publish_exploration(&report, &out, format, outcome)),
            (None, outcome) => {
                release_folder(args.out.as_deref(), &out);
                outcome.map(|()| Exit::Inconclusive)
            }
        }
    })
}

fn read_baseline(dir: &Path) -> Result<Baseline> {
    let (path, help) = (dir.join(Exploration::FILE), "name the folder that an earlier `explore --out` has filled");
    let text = read_text(&path).map_err(|problem| problem.help(help))?;
    serde_json::from_str(&text)
        .map_err(|error| bad_input(format!("cannot read {}: {error}\n  help: {help}", path.display())))
}

fn dry_run(plans: &Plans, clusters: &KindOptions, seed: u64, format: Format) -> Result<Exit> {
    with_runtime(async |interrupt| {
        let progress = Screen::new().job("explore");
        let fitted = interrupt.or_cancel(clusters.dry_run(std::slice::from_ref(&plans.0), &progress)).await?;
        let space = Space::of(&fitted[0], seed)?;
        let [singles, pairs, triples] = [1, 2, 3].map(|mishaps| space.descriptions(mishaps));

        let mut lines =
            vec![format!("The candidates of seed {seed}. One that holds all of an earlier failure is skipped.")];
        let lists =
            [("One mishap", &singles, usize::MAX), ("Two", &pairs, usize::MAX), ("Three", &triples, TRIPLES_SHOWN)];
        for (heading, list, most) in lists {
            lines.push(format!("{heading} ({}):", list.len()));
            lines.extend(list.iter().take(most).map(|description| format!("  {description}")));
            lines.extend(
                (list.len() > most).then(|| format!("  and {} more; --format json lists all", list.len() - most)),
            );
        }
        lines.push("Left out:".to_owned());
        lines.extend(space.left_out().iter().map(|left_out| format!("  {left_out}")));
        let json =
            json!({"seed": seed, "singles": singles, "pairs": pairs, "triples": triples, "leftOut": space.left_out()});
        print_either(format, &(lines.join("\n") + "\n"), json).map(|()| Exit::AsExpected)
    })
}
