use std::path::PathBuf;

use anyhow::Result;

use super::Format;
use super::exit::{Exit, bad_input};
use super::scenario::{Clusters, key_and_value, require_declared, run_plans};
use super::topology::TopologyArgs;
use crate::model::Span;
use crate::scenario::step::Conformance;
use crate::scenario::{IpFamily, Plan, ProxyMode};

const FOR_NEW_CLUSTERS: [&str; 7] =
    ["keep", "kubernetes", "node_image", "engine", "TopologyArgs", "ip_family", "proxy_mode"];

#[derive(clap::Args)]
pub struct Args {
    /// Check this cluster of your kubeconfig, instead of a new kind cluster
    #[arg(long, value_name = "CTX", conflicts_with_all = FOR_NEW_CLUSTERS)]
    context: Option<String>,
    /// Fail on any check, not only on a MUST
    #[arg(long)]
    strict: bool,
    /// How long a change to a record may take to show
    #[arg(long, value_name = "D", default_value_t = Conformance::default().within)]
    within: Span,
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
    clusters: Clusters,
}

pub fn run(args: Args, format: Format) -> Result<Exit> {
    let options = Conformance { strict: args.strict, within: args.within, ..Conformance::default() };
    options.check().map_err(bad_input)?;
    if let Some(context) = &args.context {
        let (image, out) = (args.clusters.agent_image.as_deref(), args.out.as_deref());
        return super::watch::visit(context, image, out, format, async |visit| visit.conformance(&options).await);
    }
    let plan = Plan::conformance(options, args.ip_family, args.proxy_mode);
    let plans = [plan.resolve(&args.topology.choice(), &args.overrides).map_err(bad_input)?];
    require_declared(&args.overrides, &plans)?;
    run_plans(&plans, args.clusters, 1, args.out, format)
}
