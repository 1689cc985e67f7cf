//! The tables that the terminal, the Markdown and the page all show.

use serde::Serialize;

use super::group::{Group, Section};
use super::list::distinct;
use super::severity::Badge;
use super::spread::{Measure, NONE, Spread, figure, longest_disruption};
use super::{Report, checks, words};
use crate::model::Verdict;

#[derive(Serialize)]
pub struct Grid {
    pub corner: String,
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
}

#[derive(Serialize)]
pub struct Row {
    pub label: String,
    /// An SLO's limit, if it is the same in every column.
    pub limit: Option<String>,
    pub cells: Vec<Option<Cell>>,
}

#[derive(Default, Serialize)]
pub struct Cell {
    pub badges: Vec<Badge>,
    pub figure: Option<String>,
    /// For the outputs that have room.
    pub bounds: Option<String>,
    pub details: Vec<String>,
    /// The title of the group that the cell stands for, in an index.
    pub target: Option<String>,
}

/// A section's variants side by side.
pub fn variants(section: &Section<'_>) -> Grid {
    let row = |label: &str, limit, cell: &dyn Fn(&Group<'_>) -> Option<Cell>| Row {
        label: label.to_owned(),
        limit,
        cells: section.groups.iter().map(cell).collect(),
    };
    let mut rows = vec![row("verdict", None, &|group| Some(verdict(group)))];
    let runs: Vec<_> = section.runs().collect();
    for measure in Measure::all(runs.iter().copied()) {
        let limits = distinct(runs.iter().filter_map(|run| measure.slo(run)).map(words::limit));
        let shared = limits.first().filter(|_| limits.len() == 1);
        rows.push(row(measure.name(), shared.cloned(), &|group| measured(measure, group, shared.is_none())));
    }
    if runs.iter().any(|run| !run.checks.is_empty()) {
        rows.push(row("conformance", None, &|group| {
            let badges = checks::badges(group.runs.iter().flat_map(|run| &run.checks));
            (!badges.is_empty()).then(|| Cell { badges, ..Cell::default() })
        }));
    }
    Grid {
        corner: section.title.clone(),
        columns: section.groups.iter().map(|group| group.label.clone()).collect(),
        rows,
    }
}

/// Every variant by every release of Kubernetes, if there is more than one section to find one's way in.
pub fn index(report: &Report<'_>) -> Option<Grid> {
    let name = |group: &Group<'_>| format!("{}/{}", group.runs[0].about.scenario, group.label);
    let mut releases = distinct(report.groups().map(|group| group.kubernetes));
    releases.sort_by_key(|release| release.map(|release| (release.len(), release)));
    let cell = |label: &String, release| {
        let group = report.groups().find(|group| name(group) == *label && group.kubernetes == release)?;
        let probed = group.runs.iter().any(|run| !run.streams.is_empty());
        let [lost, gap] = [Measure::LostTime, Measure::LongestGap].map(|measure| figure(measure, group));
        let figure = match lost.as_str() {
            _ if !probed => None,
            NONE => Some(format!("no time lost, longest gap {gap}")),
            _ => Some(format!("{lost} lost, longest gap {gap}")),
        };
        Some(Cell { figure, target: Some(group.title.clone()), ..verdict(group) })
    };
    let row =
        |label| Row { cells: releases.iter().map(|release| cell(&label, *release)).collect(), label, limit: None };
    (report.sections.len() > 1).then(|| Grid {
        corner: "Verdict and lost time".to_owned(),
        columns: releases.iter().map(|release| format!("Kubernetes {}", release.unwrap_or("unknown"))).collect(),
        rows: distinct(report.groups().map(name)).into_iter().map(row).collect(),
    })
}

pub fn verdicts(group: &Group<'_>) -> Vec<Badge> {
    Badge::tally(group.runs.iter().map(|run| Badge::of_run(run)))
}

fn verdict(group: &Group<'_>) -> Cell {
    let details = group.verdicts_differ().then(|| "VERDICTS DIFFER".to_owned());
    Cell { badges: verdicts(group), details: details.into_iter().collect(), ..Cell::default() }
}

fn disruption(group: &Group<'_>) -> String {
    let length = figure(Measure::LongestDisruption, group);
    match longest_disruption(group.runs[0]).filter(|_| group.runs.len() == 1) {
        Some(only) => format!("{length}, {} failed", words::loss(only)),
        None => length,
    }
}

fn measured(measure: Measure<'_>, group: &Group<'_>, with_limit: bool) -> Option<Cell> {
    let slos: Vec<_> = group.runs.iter().filter_map(|run| measure.slo(run)).collect();
    if matches!(measure, Measure::Slo(..)) && slos.is_empty() {
        return None;
    }
    let spread = Spread::of(measure, group).filter(|_| group.runs.len() > 1);
    let median = spread.as_ref().filter(|spread| spread.runs > 2 && spread.min < spread.max);
    let partial = spread.as_ref().filter(|spread| spread.runs < group.runs.len());
    let failures = slos.iter().filter(|slo| slo.verdict == Verdict::Fail).filter_map(|slo| slo.commonest_failure);
    let details = (median.map(|spread| format!("median {}", spread.unit.show(spread.median))).into_iter())
        .chain(partial.map(|spread| format!("measured in {} of {} runs", spread.runs, group.runs.len())))
        .chain(failures.map(|outcome| format!("mostly {outcome}")))
        .chain(slos.iter().filter(|_| with_limit).map(|slo| words::limit(slo)));
    let only = slos.first().filter(|_| slos.len() == 1).and_then(|slo| slo.bounds);
    Some(Cell {
        badges: Badge::tally(slos.iter().map(|slo| Badge::of_slo(slo))),
        figure: Some(if measure == Measure::LongestDisruption { disruption(group) } else { figure(measure, group) }),
        bounds: only.and_then(|bounds| words::bounds(measure.unit(), bounds)),
        details: distinct(details),
        target: None,
    })
}
