//! Checks a cluster's DNS against its specification, through the API alone. docs/conformance.md lists the checks.

mod cases;
mod change;
mod dns_config;
mod examiners;
mod fixture;
mod pod;
mod pod_files;
mod routes;
mod tally;
mod want;

use anyhow::{Context, Result};
pub use examiners::discover;
use futures::future::try_join;
use kube::ResourceExt;
pub use pod::{PART_LABEL, Part, Pod, Site};

use self::examiners::Examiners;
use self::fixture::Fixture;
use self::routes::Routes;
use self::tally::Tally;
use crate::cluster::{Dns, NodeChoice, NodeState, in_sample_order};
use crate::dns::corefile::Loaded;
use crate::model::{Check, CheckVerdict, text};
use crate::scenario::step::Conformance;

/// Each gets a pod, which is asked through a connection of its own.
const MOST_NODES: usize = 50;

pub struct Suite<'a> {
    pub site: Site<'a>,
    pub nodes: &'a NodeChoice,
    pub options: &'a Conformance,
    /// The position of its step.
    pub step: usize,
}

impl Suite<'_> {
    /// Asks from every ready node that `is_on`, or from a sample. Returns the checks, and a sentence about them.
    pub async fn run(&self, is_on: impl Fn(&str) -> bool) -> Result<(Vec<Check>, String)> {
        let (site, all) = (&self.site, self.nodes.nodes(self.site.api).await?);
        let (mut nodes, left_out): (Vec<_>, Vec<_>) =
            all.iter().partition(|node| node.is_ready() && is_on(&node.name_any()));
        let ready = nodes.len();
        if ready > MOST_NODES && !self.nodes.every_node {
            nodes = in_sample_order(nodes).into_iter().take(MOST_NODES).collect();
        }
        let nodes: Vec<String> = nodes.into_iter().map(ResourceExt::name_any).collect();

        let (mut pods, fixture) = try_join(Examiners::start(site, &nodes), Fixture::create(*site)).await?;
        let askers = pods.of(Part::Examiner).count();
        fixture.await_pod_endpoints(askers).await?;
        let zone = pods.zone(site.namespace).context("no pod's resolv.conf names a cluster domain")?;
        fixture.put_alias("alias", cases::FOREIGN_NAME).await?;
        fixture.put_alias("inner-alias", &fixture.name("unnamed", &zone)).await?;
        let dns = Dns::behind(site.api, &pods.pods[0].resolv_conf.name_servers()).await?;
        let corefile =
            dns.corefile().await.ok().and_then(|(config, key)| config["data"][key].as_str().map(Loaded::alone));
        let world = cases::World { fixture: &fixture, pods: &pods, zone: &zone, corefile };

        let mut tally = Tally::default();
        let cases = world.cases(&mut tally);
        pod_files::check(&pods, site, &zone, &mut tally);
        let mut routes = Routes::find(site.api, &dns, &mut pods).await?;
        routes.keep_answering(&zone, &mut tally).await?;
        // A name that was asked for too early would be denied from a cache. Once the last record shows, all do.
        let mut changes = change::Changes::new(&fixture, &zone, self.options.within.0);
        changes.create(&mut routes, &mut tally).await?;
        routes.check(&cases, &mut tally).await?;
        cases::assigned_hostnames(&fixture, &zone, &mut routes, &mut tally).await?;
        changes.move_and_delete(&mut routes, &mut tally).await?;
        let servers = routes.servers();
        pod_files::short_names(&mut pods, &fixture, &mut tally).await?;

        let checks = tally.finish(self.options, self.step);
        let mut note = format!("{}; domain: {zone}, servers: {servers}, nodes: {askers}", counts(&checks));
        if nodes.len() < ready {
            note += &format!(", a sample of {ready}");
        }
        note.extend(pods.unfit.iter().map(|why| format!("; left out, since {why}")));
        if !left_out.is_empty() {
            note += &format!(
                "; left out as not ready: {}",
                text::list(left_out.into_iter().map(ResourceExt::name_any), "and")
            );
        }
        Ok((checks, note))
    }
}

fn counts(checks: &[Check]) -> String {
    let with = |verdict| checks.iter().filter(move |check| check.verdict == verdict);
    let failed = text::list(with(CheckVerdict::Fail).map(|check| &check.id), "and");
    format!(
        "{} passed, {} skipped, failed: {failed}",
        with(CheckVerdict::Pass).count(),
        with(CheckVerdict::Skipped).count()
    )
}
