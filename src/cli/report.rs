use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::exit::{Exit, bad_input};
use super::gate::{GateArgs, Reference, judged, stored_runs};
use super::outputs::{claim_folder, publish};
use super::params::{key_and_value, require_declared};
use super::print::Format;
use crate::analysis::SloOverride;
use crate::analysis::verdict::RunResult;
use crate::history::{History, Store};
use crate::model::text;
use crate::scenario::{Scenario, Source};

#[derive(clap::Args)]
pub struct Args {
    /// Folders that hold stored runs, at any depth
    #[arg(value_name = "RUN_DIR", required = true)]
    dirs: Vec<PathBuf>,
    /// A new or empty folder for the reports [default: reports/runs/<time>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Judge by the SLOs and the expectation of this scenario, instead of the stored ones
    #[arg(long, value_name = "NAME|FILE")]
    scenario: Option<PathBuf>,
    /// Override a parameter of that scenario; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = key_and_value, requires = "scenario")]
    overrides: Vec<(String, String)>,
    /// Compare the runs on every other candidate or topology with those on this one
    #[arg(long, value_name = "NAME", conflicts_with = "baseline")]
    against: Option<String>,
    #[command(flatten)]
    gate: GateArgs,
}

pub fn run(args: Args, format: Format) -> Result<Exit> {
    let (stored, earlier) = (stored_runs(&args.dirs)?, stored_runs(args.gate.baseline.as_slice())?);
    let slo_override = slo_override(&args, &stored)?;
    let judge = |stored: Vec<_>| -> Result<Vec<_>> {
        stored.into_iter().map(|run| judge(run, slo_override.as_ref())).collect()
    };
    let (mut runs, baseline) = (judge(stored)?, judge(earlier)?);

    let reference = match &args.against {
        Some(name) => candidate(name, &runs)?,
        None if args.gate.baseline.is_some() => Reference::Baseline(baseline),
        None => Reference::None,
    };
    let scenarios: Vec<&str> = runs.iter().map(|run| run.about.scenario.as_str()).collect();
    let gate = args.gate.gate(&scenarios, reference)?;
    Ok(publish(gate.judge(&mut runs), &claim_folder(args.out.as_deref())?, format, Ok(())))
}

fn candidate(name: &str, runs: &[RunResult]) -> Result<Reference> {
    let names: BTreeSet<&str> = runs.iter().filter_map(|run| run.about.topology.as_deref()).collect();
    if names.len() < 2 {
        let help = "give it runs on at least two candidates or topologies";
        return Err(bad_input(format!("--against has nothing to compare\n  help: {help}")));
    }
    if !names.contains(name) {
        let help = text::suggest(name, names);
        return Err(bad_input(format!("no run is on a candidate or topology named {name:?}\n  help: {help}")));
    }
    Ok(Reference::Candidate(name.to_owned()))
}

fn slo_override(args: &Args, stored: &[(Store, History)]) -> Result<Option<SloOverride>> {
    let Some(name) = &args.scenario else { return Ok(None) };
    let source = Source::find(name).map_err(bad_input)?;
    let plans = Scenario::load_for_stored_runs(&source, &args.overrides).map_err(bad_input)?.plans;
    require_declared(&args.overrides, &plans)?;
    let slo_override = SloOverride::new(source.label, plans, stored.iter().map(|(_, history)| history));
    slo_override.map(Some).map_err(bad_input)
}

fn judge((store, mut history): (Store, History), slo_override: Option<&SloOverride>) -> Result<RunResult> {
    let imposed = slo_override.map_or(Ok(None), |slo_override| slo_override.impose(&mut history));
    let judged_by = imposed.map_err(bad_input)?;
    Ok(RunResult { judged_by, ..judged(&store, &history)? })
}
