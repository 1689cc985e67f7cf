//! The rule for queries that the upstream resolver left unanswered.

use std::net::SocketAddr;

use super::case::{Case, Explanation, SLACK, quote, title};
use super::changes;
use super::finding::EvidenceKind;
use super::timeline::said;
use crate::history::Effect;
use crate::history::journal::State;
use crate::model::{Hop, Outcome, Range, upstream};

pub fn upstream_failing(case: &Case<'_>) -> Option<Explanation> {
    let name = case.name();
    let is_seen = case.place.hops.contains(&Hop::Upstream);
    if case.asks_for_cluster_name() || !(is_seen || case.went_unanswered() || case.symptom.outcome == Outcome::ServFail)
    {
        return None;
    }
    let is_forwarded = is_seen || name.ends_with(upstream::ZONE.trim_end_matches('.'));
    if let Some((during, _)) = case.faults().find(|(_, effect)| is_forwarded && **effect == Effect::Upstream) {
        let summary = format!("The upstream resolver was made to fail{}.", case.by_fault(during));
        return Some(Explanation::at(Hop::Upstream, summary));
    }
    // A cache may forward every name to the Service.
    let then = case.journal.at(case.during.start);
    let services =
        then.0.values().filter_map(|it| if let State::Service { addresses, .. } = it { Some(addresses) } else { None });
    let services = Vec::from_iter(services.flatten().map(|address| format!("{}: ", SocketAddr::new(*address, 53))));
    let is_complaint = |line: &str| {
        let is_about_name = line.contains("plugin/errors") && line.contains(&format!("{name}. "));
        is_about_name && line.contains(":53: ") && !services.iter().any(|service| line.contains(service))
    };
    let line = case.logged(Range::new(case.during.start, case.during.end + 3 * SLACK), is_complaint)?;
    // A server whose configuration has just changed may be asking the wrong resolver.
    if !is_seen && !changes::of_objects(case, std::slice::from_ref(&line.object), false).is_empty() {
        return None;
    }
    let over = if line.text.contains(" tcp ") { " over TCP" } else { "" };
    let step = changes::last_step(case).map(|step| format!(" Just before, {step}.")).unwrap_or_default();
    let summary = format!(
        "The upstream resolver did not answer {}{over}, which logged {}.{step}",
        title(&line.object),
        quote(&line.text)
    );
    Some(Explanation::at(Hop::Upstream, summary).resting_on([said(case.history, EvidenceKind::Log, line)]))
}
