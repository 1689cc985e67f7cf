use std::path::PathBuf;

use anyhow::Result;

use super::clusters::{Clusters, FOR_NEW_CLUSTERS, Keep};
use super::existing::ExistingArgs;
use super::exit::{Exit, bad_input};
use super::params::{key_and_value, require_declared};
use super::print::Format;
use super::topology::TopologyArgs;
use super::{batch, dry_run};
use crate::model::Span;
use crate::scenario::step::{Arguments, Conformance};
use crate::scenario::{IpFamily, Plan, ProxyMode};

#[derive(clap::Args)]
pub struct Args {
    /// Check this cluster of your kubeconfig, instead of a new kind cluster
    #[arg(long, value_name = "CTX", conflicts_with_all = FOR_NEW_CLUSTERS)]
    #[arg(conflicts_with_all = ["ip_family", "proxy_mode", "dry_run"])]
    context: Option<String>,
    #[command(flatten)]
    existing: ExistingArgs,
    /// Fail on any check, not only on a MUST
    #[arg(long)]
    strict: bool,
    /// How long a change to a record may take to show
    #[arg(long, value_name = "D", default_value_t = Conformance::default().within)]
    within: Span,
    /// Validate, and print the plan for a new cluster; start nothing
    #[arg(long)]
    dry_run: bool,
    /// A new or empty folder for the results [default: reports/runs/<time>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The new cluster's addresses [default: ipv4]
    #[arg(long, value_enum)]
    ip_family: Option<IpFamily>,
    /// kube-proxy's [default: iptables]
    #[arg(long, value_enum)]
    proxy_mode: Option<ProxyMode>,
    #[command(flatten)]
    topology: TopologyArgs,
    /// Fill a placeholder of the topology; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = key_and_value, requires = "topologies")]
    overrides: Vec<(String, String)>,
    #[command(flatten)]
    keep: Keep,
    #[command(flatten)]
    clusters: Clusters,
}

pub fn run(args: Args, format: Format) -> Result<Exit> {
    let options = Conformance { strict: args.strict, within: args.within, ..Conformance::default() };
    options.validate().map_err(bad_input)?;
    let plan = Plan::conformance(options, args.ip_family, args.proxy_mode);
    let one_run = batch::Options { keep: args.keep.keep, ..batch::Options::one_at_a_time(args.out, format) };
    if let Some(context) = args.context {
        return batch::run(&[plan], args.existing.provider(context, args.clusters.agent_image, false), one_run);
    }
    let plans = [plan.resolve(&args.topology.choice(), &args.overrides).map_err(bad_input)?];
    require_declared(&args.overrides, &plans)?;
    if args.dry_run {
        return dry_run::run(&plans, &args.clusters.options(), format);
    }
    batch::run(&plans, async { Ok(args.clusters.options().provider()) }, one_run)
}
