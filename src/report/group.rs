//! Which runs stand side by side, and which are repeats of each other.

use std::sync::LazyLock;

use regex::Regex;

use super::list::distinct;
use super::severity::Severity;
use crate::analysis::verdict::RunResult;

/// The variants of one scenario on one release of Kubernetes.
pub struct Section<'a> {
    pub title: String,
    pub groups: Vec<Group<'a>>,
}

/// Runs that were set up alike.
pub struct Group<'a> {
    /// Tells it from the others of its section.
    pub label: String,
    /// Tells it from the others of its report.
    pub title: String,
    /// The title for people, which names a topology in place of the variant.
    pub heading: String,
    pub kubernetes: Option<&'a str>,
    /// Never empty.
    pub runs: Vec<&'a RunResult>,
}

impl<'a> Section<'a> {
    pub fn runs(&self) -> impl Iterator<Item = &'a RunResult> {
        self.groups.iter().flat_map(|group| group.runs.iter().copied())
    }

    /// Each run, under a name that tells it from the others of the section.
    pub fn named_runs(&self) -> impl Iterator<Item = (String, &'a RunResult)> {
        self.groups.iter().flat_map(|group| group.numbered(&group.label))
    }
}

impl<'a> Group<'a> {
    /// The run that speaks for all: the first of those that went worst.
    pub fn worst(&self) -> &'a RunResult {
        self.runs.iter().rev().max_by_key(|run| Severity::of_run(run)).expect("a group is not empty")
    }

    pub fn verdicts_differ(&self) -> bool {
        let verdicts = |run: &&RunResult| {
            let slos: Vec<_> = run.slo.iter().map(|slo| slo.verdict).collect();
            (run.verdict, run.expectation, slos, run.checks.iter().map(|check| check.verdict).collect::<Vec<_>>())
        };
        distinct(self.runs.iter().map(verdicts)).len() > 1
    }

    /// Each run under `name`, with its number if there are several.
    pub fn numbered(&self, name: &str) -> impl Iterator<Item = (String, &'a RunResult)> {
        self.runs.iter().zip(1..).map(move |(run, number)| {
            (if self.runs.len() > 1 { format!("{name}, run {number}") } else { name.to_owned() }, *run)
        })
    }
}

/// The minor release. A run whose cluster never came up has only its node image to tell.
fn kubernetes(run: &RunResult) -> Option<&str> {
    static MINOR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:^|:)v?(1\.[0-9]+)\.").expect("the pattern is valid"));
    let version = run.versions.get("kubernetes").or(run.versions.get("nodeImage"))?;
    Some(MINOR.captures(version)?.get(1)?.as_str())
}

/// The groups of every section.
pub fn all<'a, 'b>(sections: &'b [Section<'a>]) -> impl Iterator<Item = &'b Group<'a>> {
    sections.iter().flat_map(|section| &section.groups)
}

pub fn sections(runs: &[RunResult]) -> Vec<Section<'_>> {
    let several_releases = distinct(runs.iter().filter_map(kubernetes)).len() > 1;
    let mut sections = Vec::new();
    for scenario in distinct(runs.iter().map(|run| &run.about.scenario)) {
        let runs = || runs.iter().filter(|run| run.about.scenario == *scenario);
        let mut releases = distinct(runs().map(kubernetes));
        releases.sort_by_key(|release| release.map(|release| (release.len(), release)));
        for release in releases {
            let on = release.filter(|_| several_releases).map(|release| format!(" on Kubernetes {release}"));
            let runs: Vec<&RunResult> = runs().filter(|run| kubernetes(run) == release).collect();
            let on = on.unwrap_or_default();
            sections.push(Section { title: format!("{scenario}{on}"), groups: groups(&runs, &on) });
        }
    }
    sections
}

fn groups<'a>(runs: &[&'a RunResult], on: &str) -> Vec<Group<'a>> {
    let setting = |run: &&'a RunResult| {
        (&run.about.variant, &run.about.topology, &run.about.params, &run.scenario_file, run.versions.get("nodeImage"))
    };
    let mut groups: Vec<Group<'a>> = Vec::new();
    for wanted in distinct(runs.iter().map(setting)) {
        let alike: Vec<&RunResult> = runs.iter().copied().filter(|run| setting(run) == wanted).collect();
        let (about, name) = (&alike[0].about, label(alike[0], runs));
        let mut names = [name.clone()].into_iter().chain((2..).map(|number| format!("{name} ({number})")));
        let title = |name: &str| format!("{}/{name}{on}", about.scenario);
        let label = names.find(|name| groups.iter().all(|group| group.title != title(name))).unwrap_or_default();
        let title = title(&label);
        // The variant is named after a remedy that another topology does not get.
        let label = match (&about.topology, label.strip_prefix(&about.variant)) {
            (Some(_), Some(rest)) if rest.starts_with(" on ") => rest.trim_start().to_owned(),
            (Some(topology), Some(rest)) => format!("on {topology}{rest}"),
            _ => label,
        };
        let heading = if about.topology.is_some() { format!("{} {label}{on}", about.scenario) } else { title.clone() };
        groups.push(Group { label, title, heading, kubernetes: kubernetes(alike[0]), runs: alike });
    }
    groups
}

/// The variant, with the topology and the parameters in which other runs of it differ.
fn label(run: &RunResult, all: &[&RunResult]) -> String {
    let siblings = || all.iter().map(|other| &other.about).filter(|other| other.variant == run.about.variant);
    let differs = |(name, value): &(&String, &String)| {
        siblings().any(|other| other.params.get(*name).is_some_and(|theirs| theirs != *value))
    };
    let params = run.about.params.iter().filter(differs);
    let topology = run.about.topology.as_ref().filter(|_| siblings().any(|other| other.topology != run.about.topology));
    let variant = format!("{}{}", run.about.variant, topology.map(|name| format!(" on {name}")).unwrap_or_default());
    params.fold(variant, |label, (name, value)| format!("{label} {name}={value}"))
}
