//! The tables that the terminal, the Markdown and the page all show.

use std::collections::BTreeMap;

use serde::Serialize;

use super::group::{Group, Section};
use super::list::distinct;
use super::severity::Badge;
use super::spread::{Measure, NONE, Spread, figure, longest_disruption};
use super::{Report, checks, words};
use crate::analysis::verdict::{SloResult, Unit};
use crate::model::Verdict;

const LONGEST_SETTING: usize = 60;

#[derive(Serialize)]
pub struct Grid {
    pub corner: String,
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
}

#[derive(Default, Serialize)]
pub struct Row {
    pub label: String,
    /// An SLO's limit, if it is the same in every column.
    pub limit: Option<String>,
    /// The same for its window, unless that is the whole run.
    pub window: Option<String>,
    pub cells: Vec<Option<Cell>>,
}

#[derive(Default, Serialize)]
pub struct Cell {
    pub badges: Vec<Badge>,
    pub figure: Option<String>,
    /// For the outputs that have room.
    pub fine_print: Vec<String>,
    pub details: Vec<String>,
    /// The title of the group that the cell stands for, in an index.
    pub target: Option<String>,
}

/// A section's variants side by side.
pub fn variants(section: &Section<'_>) -> Grid {
    let row = |label: &str, cell: &dyn Fn(&Group<'_>) -> Option<Cell>| Row {
        label: label.to_owned(),
        cells: section.groups.iter().map(cell).collect(),
        ..Row::default()
    };
    let mut rows = differences(section);
    rows.push(row("verdict", &|group| Some(verdict(group))));
    let runs: Vec<_> = section.runs().collect();
    for measure in Measure::all(runs.iter().copied()) {
        let terms =
            distinct(runs.iter().filter_map(|run| measure.slo(run)).map(|slo| (words::limit(slo), words::window(slo))));
        let (limit, window) = terms.first().filter(|_| terms.len() == 1).cloned().unzip();
        let cells = row(measure.name(), &|group| measured(measure, group, terms.len() > 1));
        rows.push(Row { limit, window: window.flatten(), ..cells });
    }
    if runs.iter().any(|run| !run.checks.is_empty()) {
        rows.push(row("conformance", &|group| {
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

/// A row for each parameter and version in which the variants differ.
fn differences(section: &Section<'_>) -> Vec<Row> {
    let settings = |group: &Group<'_>| {
        let run = group.worst();
        let versions = run.versions.iter().filter(|(part, _)| *part == "coredns");
        let params = run.about.params.iter().map(|(name, value)| (format!("$({name})"), value.clone()));
        params.chain(versions.map(|(_, version)| ("CoreDNS".to_owned(), version.clone()))).collect::<BTreeMap<_, _>>()
    };
    let columns: Vec<_> = section.groups.iter().map(settings).collect();
    let row = |label: &String| {
        let values = || columns.iter().map(|column| column.get(label));
        let cell = |value: &String| Cell { details: vec![words::shortened(value, LONGEST_SETTING)], ..Cell::default() };
        let differs = distinct(values().flatten()).len() > 1;
        differs.then(|| Row {
            label: label.clone(),
            cells: values().map(|it| it.map(cell)).collect(),
            ..Row::default()
        })
    };
    distinct(columns.iter().flat_map(BTreeMap::keys)).into_iter().filter_map(row).collect()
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
        |label| Row { cells: releases.iter().map(|release| cell(&label, *release)).collect(), label, ..Row::default() };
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
    match longest_disruption(group.runs[0]).filter(|_| group.runs.len() == 1 && length != NONE) {
        Some(only) => format!("{length}, {} failed", words::loss(only)),
        None => length,
    }
}

fn measured(measure: Measure<'_>, group: &Group<'_>, with_terms: bool) -> Option<Cell> {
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
        .chain(
            slos.iter()
                .filter(|_| with_terms)
                .flat_map(|slo| [words::limit(slo)].into_iter().chain(words::window(slo))),
        );
    let only = slos.first().filter(|_| slos.len() == 1);
    // Where nothing was lost, no stream is the worst.
    let stream = only.filter(|slo| !is_nil(slo)).and_then(|slo| slo.worst_stream.clone());
    Some(Cell {
        badges: Badge::tally(slos.iter().map(|slo| Badge::of_slo(slo))),
        figure: match slos.first().filter(|_| slos.iter().all(|slo| is_nil(slo))) {
            Some(_) if slos.iter().any(|slo| slo.verdict != Verdict::Pass) => None,
            Some(slo) if slo.unit == Unit::Queries => Some("none failed".to_owned()),
            Some(slo) if ["maxRecovery", "maxPropagation"].contains(&slo.kind.as_str()) => Some("at once".to_owned()),
            Some(_) => Some(NONE.to_owned()),
            None if measure == Measure::LongestDisruption => Some(disruption(group)),
            None => Some(figure(measure, group)),
        },
        fine_print: only.and_then(|slo| words::slo_bounds(slo)).into_iter().chain(stream).collect(),
        details: distinct(details),
        target: None,
    })
}

/// Nothing bad was seen. Whether something may have gone unseen is for the verdict and the bounds to say.
fn is_nil(slo: &SloResult) -> bool {
    slo.unit != Unit::Percent && slo.bounds.is_some_and(|bounds| bounds.measured == 0.0)
}
