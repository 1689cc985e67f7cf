use tabled::builder::Builder;
use tabled::settings::Style;

use super::baseline::Comparison;
use super::grid::{self, Cell, Grid, Row};
use super::group::{Group, Section};
use super::scorecard::ScorecardView;
use super::severity::Badge;
use super::{ExplorationReport, Report, checks, clients, sentence, words};
use crate::analysis::diagnosis::Diagnosis;
use crate::analysis::verdict::{RunResult, StreamResult, Unit};
use crate::model::Verdict;
use crate::model::text::printable;

const MOST_GAPS: usize = 20;
const MOST_DIAGNOSES: usize = 10;

impl Report<'_> {
    /// For each scenario what happened, its variants side by side, and what else a reader must know of them.
    pub fn text(&self) -> String {
        let sections = self.sections.iter().map(|section| {
            let grids = [grid::variants(section)].into_iter().chain(clients::table(section));
            let tables: String = grids.map(|grid| table(grid) + "\n").collect();
            lead(section) + &tables + &notes(section) + "\n"
        });
        let text: String = sections.chain(self.baseline.as_ref().map(comparison)).collect();
        text + &self.headline() + "\n" + &self.scorecard_view().map(scorecard).unwrap_or_default()
    }
}

impl ExplorationReport {
    pub fn text(&self) -> String {
        let view = self.view();
        let mut lines = Vec::new();
        for list in view.lists.iter().rev() {
            let rows = list.rows.iter().map(|(description, outcome)| format!("  {description}: {outcome}"));
            lines.extend([format!("{}:", list.heading)].into_iter().chain(rows));
        }
        lines.push("Not tried:".to_owned());
        lines.extend(view.not_tried.iter().map(|text| format!("  {text}")));
        // What matters most comes last, where the eye is when a long command ends.
        lines.extend([view.hint, String::new(), view.headline].into_iter().chain(view.scope));
        lines.extend(view.caveats.iter().map(|(what, note)| format!("{what}: {note}")));
        for (finding, rank) in view.findings.into_iter().zip(1..) {
            let badges: String = finding.badges.iter().map(|badge| format!(", {}", badge.text)).collect();
            lines.extend([String::new(), format!("{rank}. {}: {}{badges}", finding.name, finding.lost)]);
            let facts = [("when", finding.description)].into_iter().chain(finding.facts);
            let fact = |(what, text): (&str, String)| format!("   {what:<10}  {}", text.replace('\n', "\n         "));
            lines.extend(facts.chain([("repeat", finding.command)]).map(fact));
        }
        lines.iter().map(|text| line(text)).collect()
    }
}

fn scorecard(view: ScorecardView) -> String {
    let mut text = format!("\nScorecard\n{}\n{}\n", table(view.grid), view.legend.replace(". ", ".\n"));
    for (heading, entries) in view.lists {
        text += &format!("{heading}:\n");
        text.extend(entries.iter().map(|(scenario, sentence)| line(&format!("  {scenario}: {sentence}"))));
    }
    view.headlines.iter().fold(text, |text, headline| text + &line(headline))
}

fn table(grid: Grid) -> String {
    let mut rows = Builder::default();
    rows.push_record([&grid.corner].into_iter().chain(&grid.columns).map(|text| printable(text)));
    for Row { label, limit, window, cells } in grid.rows {
        let label = match limit {
            Some(limit) if limit.starts_with(&label) => limit,
            Some(limit) => format!("{label}\n  {limit}"),
            None => label,
        };
        let label = window.iter().fold(label, |label, window| format!("{label}\n  {window}"));
        let cells = cells.into_iter().map(|one| one.map_or("-".to_owned(), cell));
        rows.push_record([label].into_iter().chain(cells).map(|text| printable(&text)));
    }
    rows.build().with(Style::rounded()).to_string()
}

fn cell(cell: Cell) -> String {
    let mut lines: Vec<String> = cell.badges.into_iter().map(|badge| badge.text).collect();
    match (lines.as_mut_slice(), cell.figure) {
        ([only], Some(figure)) => *only = format!("{only}: {figure}"),
        (_, figure) => lines.extend(figure),
    }
    let indent = if lines.is_empty() { "" } else { "  " };
    lines.extend(cell.details.iter().map(|detail| format!("{indent}{detail}")));
    lines.join("\n")
}

fn lead(section: &Section<'_>) -> String {
    let story = |group: &Group<'_>| {
        let verdicts: Vec<String> = grid::verdicts(group).into_iter().map(|badge| badge.text).collect();
        let parts = sentence::parts(group.worst()).into_iter().filter(|_| group.worst().verdict != Verdict::Skipped);
        line(&format!("{}: {}", group.heading, verdicts.join(", ")))
            + &parts.map(|part| line(&format!("  {part}"))).collect::<String>()
    };
    section.groups.iter().map(story).chain(words::advice(section).map(|it| line(&format!("Advice: {it}")))).collect()
}

fn notes(section: &Section<'_>) -> String {
    let mut lines: Vec<String> =
        words::section_caveats(section).iter().map(|(what, note)| format!("{what}: {note}")).collect();
    lines.extend(checks::skipped(section).iter().map(|text| format!("skipped: {text}")));
    for (name, run) in section.named_runs() {
        let has_story = section.groups.iter().any(|group| std::ptr::eq(group.worst(), run));
        let said = other_causes(run, has_story).into_iter().chain(checks::other_reasons(run));
        lines.extend(said.map(|line| format!("{name}: {line}")));
        for check in checks::failed(run) {
            let verdict = Badge::of_check(check).text;
            lines.push(format!("{name}: {verdict}: {} ({}, {})", checks::name(run, check), check.level, check.clause));
            let finding = |(what, text): (&str, String)| format!("    {what:<9} {}", text.replace('\n', "\n        "));
            lines.extend(checks::findings(check).into_iter().map(finding));
        }
    }
    lines.iter().map(|text| line(text)).collect()
}

/// Each probe has its own diagnosis of an outage. Of those with one cause at one time, one is enough.
fn other_causes(run: &RunResult, has_story: bool) -> Vec<String> {
    let mut told: Vec<&Diagnosis> = sentence::worst_diagnosis(run).filter(|_| has_story).into_iter().collect();
    let (in_story, (all, _)) = (told.len(), words::longest_diagnoses(run, usize::MAX));
    for one in all {
        let is_alike = |it: &&Diagnosis| {
            (it.cause, it.hop) == (one.cause, one.hop) && it.start_ms <= one.end_ms && one.start_ms <= it.end_ms
        };
        told.extend((!told.iter().any(is_alike)).then_some(one));
    }
    let more = (told.len() - in_story).saturating_sub(MOST_DIAGNOSES);
    let said = told[in_story..]
        .iter()
        .take(MOST_DIAGNOSES)
        .map(|it| format!("at {}: {}", words::moment(it.start_ms), it.summary));
    said.chain((more > 0).then(|| format!("and {more} later disruptions; --format json lists all"))).collect()
}

fn comparison(comparison: &Comparison) -> String {
    let changes = comparison.changes().map(|(direction, change)| {
        format!("  {}: {}: {}: {} (was {})", direction.text, change.run, change.what, change.now, change.before)
    });
    let unmatched = comparison.unmatched().map(|(heading, titles)| format!("  {heading}: {titles}"));
    [comparison.headline()].into_iter().chain(changes).chain(unmatched).map(|text| line(&text)).collect::<String>()
        + "\n"
}

/// What follows a line feed in a log's text is indented, so that it cannot pass for a line of ours.
fn line(text: &str) -> String {
    printable(text).replace('\n', "\n      ") + "\n"
}

/// One stream's lost time, its counts, and each of its gaps.
pub fn outages(stream: &StreamResult) -> String {
    let gap = words::amount(Unit::Ms, stream.longest_gap());
    let mut lines = vec![
        format!("{}, longest gap {gap}", words::lost(stream.lost())),
        format!("{} sent: {}", stream.sent, words::outcomes(stream)),
    ];
    if stream.missed > 0 || stream.unobserved_ms > 0.0 {
        lines.push(format!("{} slots missed, {} unobserved", stream.missed, words::millis(stream.unobserved_ms)));
    }
    lines.extend(
        stream
            .latency_ms
            .as_ref()
            .map(|latency| format!("latency: p50 {} ms, p99 {} ms, max {} ms", latency.p50, latency.p99, latency.max)),
    );
    lines.extend(stream.gaps.iter().take(MOST_GAPS).map(|gap| {
        let upper =
            gap.at_most_ms.map_or("not ended".to_owned(), |at_most| format!("at most {}", words::millis(at_most)));
        format!("gap at {:.3} s: at least {}, {upper}", gap.start_ms / 1000.0, words::millis(gap.at_least_ms))
    }));
    lines.extend(
        (stream.gaps.len() > MOST_GAPS)
            .then(|| format!("and {} more gaps; --format json lists all", stream.gaps.len() - MOST_GAPS)),
    );
    lines.join("\n") + "\n"
}
