//! One file that needs no network. Its script only adds zooming, and the templates escape every value.

mod run;
mod timeline;

use std::sync::LazyLock;

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, context};
use regex::Regex;
use serde_json::{Value, json};

use super::baseline::Comparison;
use super::group::{Group, Section};
use super::list::distinct;
use super::sentence::sentence;
use super::severity::{Badge, Severity};
use super::{ExplorationReport, Report, checks, clients, grid, words};
use crate::analysis::verdict::RunResult;
use crate::model::digest;
use crate::model::text::printable;

macro_rules! asset {
    ($name:literal) => {
        include_str!(concat!("../../../reports/assets/", $name))
    };
}

const TEMPLATES: [(&str, &str); 5] = [
    ("exploration.html", asset!("exploration.html")),
    ("report.html", asset!("report.html")),
    ("parts.html", asset!("parts.html")),
    ("run.html", asset!("run.html")),
    ("timeline.html", asset!("timeline.html")),
];
const STYLE: &str = concat!(asset!("report.css"), asset!("timeline.css"));
const SCRIPT: &str = concat!(asset!("lanes.js"), asset!("timeline.js"), asset!("address.js"), asset!("controls.js"));
/// With more runs than this, only those that did not end as expected are unfolded.
const MOST_UNFOLDED: usize = 6;

impl Report<'_> {
    pub fn html(&self) -> Result<String> {
        let troubled =
            self.groups().filter(|group| !Severity::of_run(group.worst()).is_as_expected() || group.verdicts_differ());
        let severity = self
            .runs
            .iter()
            .map(Severity::of_run)
            .max()
            .map(|severity| if severity.is_as_expected() { Severity::Good } else { severity });
        let worsening = self.comparison().filter(|it| !it.worse.is_empty());
        let worsening = worsening.map(|it| if it.has_regression() { Severity::Mismatch } else { Severity::Warning });
        let command = self.runs.iter().any(RunResult::command_failed).then_some(Severity::Mismatch);
        render(json!({
            "subject": distinct(self.runs.iter().map(|run| run.about.scenario.as_str())),
            "headline": self.headline(),
            "severity": severity.max(worsening).max(command),
            "verdicts": Badge::tally(self.runs.iter().map(Badge::of_run)),
            "startedAt": self.runs.iter().filter_map(|run| run.started_at.as_ref()).min(),
            "scorecard": self.scorecard_view(),
            "index": grid::index(self),
            "troubled": troubled.map(|group| story(group, &group.heading)).collect::<Vec<_>>(),
            "baseline": self.baseline.as_ref().map(comparison),
            "sections": self.sections.iter().map(|one| section(one, self.runs.len())).collect::<Vec<_>>(),
        }))
    }
}

impl ExplorationReport {
    /// Below the summary stands each finding's trial, as in any report.
    pub fn html(&self) -> Result<String> {
        let (view, report) = (self.view(), Report::of(&self.runs));
        render(json!({
            "subject": ["explore"],
            "headline": view.headline,
            "severity": view.severity,
            "verdicts": [],
            "startedAt": self.runs.iter().filter_map(|run| run.started_at.as_ref()).min(),
            "exploration": view,
            "sections": report.sections.iter().map(|one| section(one, self.runs.len())).collect::<Vec<_>>(),
        }))
    }
}

fn render(mut page: Value) -> Result<String> {
    let mut templates = Environment::new();
    TEMPLATES.into_iter().try_for_each(|(name, text)| templates.add_template(name, text))?;
    templates.add_filter("anchor", anchor);
    templates.add_filter("figures", figures);
    page["version"] = env!("CARGO_PKG_VERSION").into();
    spell_out_controls(&mut page);
    let hash = digest::base64(SCRIPT.as_bytes());
    Ok(templates
        .get_template("report.html")?
        .render(context!(style => STYLE, script => SCRIPT, hash, page => Serde(page)))?)
}

fn section(section: &Section<'_>, runs_in_all: usize) -> Value {
    let about = &section.groups[0].worst().about;
    // Timelines that stand one above the other share a scale.
    let length = section.runs().map(|run| run.duration_ms).fold(1.0, f64::max);
    let runs = section.groups.iter().flat_map(|group| {
        group.numbered(&group.label).zip(group.numbered(&group.title)).map(move |((name, one), (title, _))| {
            let unfolded = runs_in_all <= MOST_UNFOLDED || !Severity::of_run(one).is_as_expected();
            // A link to a group leads to the run that speaks for it.
            let id = if std::ptr::eq(one, group.worst()) { &group.title } else { &title };
            json!({"name": name, "id": id, "unfolded": unfolded, "repeated": group.runs.len() > 1, "run": run::view(one, length)})
        })
    });
    json!({
        "title": section.title,
        "summary": about.summary,
        "advice": about.advice,
        "link": about.link,
        "linkIsSafe": about.link.as_ref().is_some_and(|link| link.starts_with("https://") || link.starts_with("http://")),
        "stories": section.groups.iter().map(|group| story(group, &group.label)).collect::<Vec<_>>(),
        "grid": grid::variants(section),
        "clients": clients::table(section),
        "caveats": words::section_caveats(section),
        "runs": runs.collect::<Vec<_>>(),
    })
}

fn story(group: &Group<'_>, name: &str) -> Value {
    let run = group.worst();
    json!({
        "name": name,
        "target": group.title,
        "severity": Severity::of_run(run),
        "badges": grid::verdicts(group),
        "setUp": run.about.variant_summary,
        "sentence": sentence(run),
        "reasons": words::differing(group).into_iter().chain(checks::other_reasons(run)).collect::<Vec<_>>(),
    })
}

fn comparison(comparison: &Comparison) -> Value {
    json!({
        "headline": comparison.headline(),
        "changes": comparison.changes().collect::<Vec<_>>(),
        "unmatched": comparison.unmatched().collect::<Vec<_>>(),
    })
}

/// A title as an element's id, which holds no white space.
fn anchor(title: &str) -> String {
    title
        .split(|character: char| !character.is_alphanumeric() && character != '-')
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join(".")
}

/// Escaped text in which no line ends between a number and its unit.
fn figures(text: &str) -> minijinja::Value {
    static FIGURE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b[0-9][0-9.]* (?:%|(?:ms|s|min|query|queries)\b)").expect("the pattern is valid")
    });
    let escaped = minijinja::HtmlEscape(text).to_string();
    minijinja::Value::from_safe_string(FIGURE.replace_all(&escaped, r#"<span class="whole">$0</span>"#).into_owned())
}

/// A browser would hide control characters, or turn the text around for them. Tabs stay, as a Corefile may have them.
fn spell_out_controls(value: &mut Value) {
    match value {
        Value::String(text) => *text = text.split('\t').map(printable).collect::<Vec<_>>().join("\t"),
        Value::Array(items) => items.iter_mut().for_each(spell_out_controls),
        Value::Object(entries) => entries.values_mut().for_each(spell_out_controls),
        _ => {}
    }
}
