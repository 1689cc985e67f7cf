//! What changed at a hop just before a disruption, whatever it was.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::case::{Case, Explanation, SLACK, quote, title};
use super::finding::{Evidence, EvidenceKind};
use super::symptom::Symptom;
use super::timeline::{LEAD, describe, said};
use crate::history::journal::{Said, State};
use crate::model::{Client, Hop, Micros, Outcome, Range, SECOND, text};

/// kubelet's sync, CoreDNS's reload and its cache, one after the other.
pub const CONFIG_SERVED_WITHIN: Micros = 180 * SECOND;
/// For this long, a resolver may suffer from a few lost packets that no witness has lost.
const LONGEST_RETRY: Micros = 15 * SECOND;

/// A log line without the words that differ from one time to the next.
fn shape(line: &str) -> Vec<&str> {
    line.split_whitespace().filter(|word| !word.contains(|it: char| it.is_ascii_digit())).collect()
}

/// What CoreDNS prints at every start: its zones, its version and its platform.
fn is_banner(line: &str) -> bool {
    static BANNER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(\S*\.:\d+( on \S+)?$|CoreDNS-\d|\w+/\w+, go\d)").expect("the pattern is valid")
    });
    BANNER.is_match(line)
}

/// The lines of some pods in this time that are like none which any pod logged before the measurement.
pub fn new_lines<'a>(case: &Case<'a>, pods: &[String], during: Range) -> Vec<&'a Said> {
    let usual = case.journal.logs.iter().take_while(|line| line.at < case.history.start);
    let usual: BTreeSet<Vec<&str>> = usual.map(|line| shape(&line.text)).collect();
    let is_new =
        |line: &&Said| during.contains(line.at) && pods.contains(&line.object) && !usual.contains(&shape(&line.text));
    case.journal.logs.iter().filter(is_new).filter(|line| !is_banner(&line.text)).collect()
}

/// The last change to each object on which some pods run, as a clause.
pub fn of_objects(case: &Case<'_>, pods: &[String], services: bool) -> Vec<(String, Option<Evidence>)> {
    let (start, then) = (case.during.start, case.journal.at(case.during.start - SLACK));
    let templates =
        Vec::from_iter(then.pods().filter(|(name, _)| pods.iter().any(|it| it == name)).map(|it| &it.1.template));
    let mut last = std::collections::BTreeMap::new();
    for (change, before) in case.journal.transitions().take_while(|(change, _)| change.at <= start + SLACK / 2) {
        let lead = match change.state.as_ref().or(before) {
            Some(State::Config(_)) if templates.iter().any(|it| it.configs.contains(&change.object)) => {
                CONFIG_SERVED_WITHIN
            }
            Some(State::Workload { template, .. })
                if templates.iter().any(|it| it.containers == template.containers) =>
            {
                LEAD
            }
            Some(State::Service { .. }) if services => LEAD,
            _ => continue,
        };
        if change.at >= start - lead {
            last.insert(&change.object, (change, before));
        }
    }
    let clause = |(change, before)| {
        let evidence = describe(case.history, change, before)?;
        let (what, when) = (title(&change.object), case.time(change.at));
        let line = |sign: char| {
            let mut lines = evidence.diff.iter().flat_map(|diff| diff.lines().skip(2));
            lines.find_map(|line| line.strip_prefix(sign)).map(|line| quote(line.trim()))
        };
        let how = line('+').map(|it| format!(" (it gained {it})")).or(line('-').map(|it| format!(" (it lost {it})")));
        let (fate, by) = (&evidence.text, case.by_step(change.at));
        Some((format!("{what} was {fate} at {when}{by}{}", how.unwrap_or_default()), Some(evidence)))
    };
    last.into_values().filter_map(clause).collect()
}

/// The last step that acted shortly before, as a clause.
pub fn last_step(case: &Case<'_>) -> Option<String> {
    let lately = Range::new(case.during.start - LEAD, case.during.start);
    let steps = case.history.steps.iter().enumerate();
    let (index, step) =
        steps.rev().find(|(_, it)| !it.only_looks() && lately.intersect(Range::new(it.start, it.end)).is_some())?;
    Some(format!("step {} ({}) began at {}", step.name(index), step.description, case.time(step.start)))
}

fn has_moved_port(case: &Case<'_>) -> bool {
    let [before, during] = [case.during.start - LEAD, case.during.start.midpoint(case.during.end)];
    let [before, during] = [before, during].map(|moment| case.journal.at(moment).endpoints(None));
    during.iter().any(|new| before.iter().any(|old| old.pod == new.pod && old.address.port() != new.address.port()))
}

/// Where only the probe's own name fails, a server on its way treats that name otherwise: one that was changed, if any.
fn singles_out_name(case: &Case<'_>) -> Option<Hop> {
    let Symptom { stream, outcome, .. } = case.symptom;
    let is_own = matches!(stream.spec.client, Client::Udp | Client::Tcp)
        || outcome.is_wrong_answer()
        || case.during.len() > LONGEST_RETRY;
    let was_changed = |hop: &Hop| {
        (*hop == Hop::Replica || case.has_cache()) && !of_objects(case, &case.pods_at(*hop), false).is_empty()
    };
    let hops = [Hop::NodeCache, Hop::Replica].into_iter();
    hops.filter(|_| case.place.is_clear && is_own && *outcome != Outcome::Stale).find(was_changed)
}

/// Needs no rule, only the hop.
pub fn changed_before(case: &Case<'_>) -> Option<Explanation> {
    let hop = case.place.hops.first().copied().or_else(|| singles_out_name(case))?;
    // Witnesses ask a replica at the port that the Service names.
    let hop = if hop == Hop::Replica && has_moved_port(case) { Hop::Service } else { hop };
    let pods = case.pods_at(hop);
    let mut clauses = of_objects(case, &pods, hop == Hop::Service);
    let around = Range::new(case.during.start - LEAD, case.during.end.min(case.during.start + LEAD) + 3 * SLACK);
    let line = new_lines(case, &pods, around)
        .into_iter()
        .min_by_key(|line| (!line.text.contains(&case.name()), (line.at - case.during.start).abs()));
    let step = last_step(case).filter(|_| clauses.is_empty());
    clauses.extend(step.map(|step| (step, None)));
    clauses.extend(line.map(|line| {
        let clause = format!("{} began to log {}", title(&line.object), quote(&line.text));
        (clause, Some(said(case.history, EvidenceKind::Log, line)))
    }));
    let (clauses, evidence): (Vec<String>, Vec<_>) = clauses.into_iter().unzip();
    let text = format!("What changed around then: {}.", text::list(&clauses, "and"));
    (!clauses.is_empty()).then(|| Explanation::at(hop, text).resting_on(evidence.into_iter().flatten()))
}
