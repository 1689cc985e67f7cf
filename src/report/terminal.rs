use tabled::builder::Builder;
use tabled::settings::Style;

use super::baseline::Comparison;
use super::grid::{self, Cell, Grid, Row};
use super::group::Section;
use super::scorecard::ScorecardView;
use super::severity::Badge;
use super::{ExplorationReport, Report, checks, clients, words};
use crate::analysis::verdict::{RunResult, StreamResult, Unit};
use crate::model::CheckVerdict;
use crate::model::text::printable;

const MOST_GAPS: usize = 20;
const MOST_DIAGNOSES: usize = 10;

impl Report<'_> {
    /// Each scenario's variants side by side, with what a reader must know of them.
    pub fn text(&self) -> String {
        let sections = self.sections.iter().map(|section| {
            let grids = [grid::variants(section)].into_iter().chain(clients::table(section));
            grids.map(|grid| table(grid) + "\n").chain([notes(section) + "\n"]).collect::<String>()
        });
        let text: String = sections.chain(self.baseline.as_ref().map(comparison)).collect();
        text + &words::headline(self.runs) + "\n" + &self.scorecard_view().map(scorecard).unwrap_or_default()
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
    for Row { label, limit, cells } in grid.rows {
        let label = match limit {
            Some(limit) if limit.starts_with(&label) => limit,
            Some(limit) => format!("{label}\n  {limit}"),
            None => label,
        };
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
    lines.extend(cell.details.iter().map(|detail| format!("  {detail}")));
    lines.join("\n")
}

fn notes(section: &Section<'_>) -> String {
    let mut lines: Vec<String> =
        words::section_caveats(section).iter().map(|(what, note)| format!("{what}: {note}")).collect();
    for (name, run) in section.named_runs() {
        let said = diagnoses(run).into_iter().chain(words::first_wrong_answer(run)).chain(run.reasons.iter().cloned());
        lines.extend(said.map(|line| format!("{name}: {line}")));
        lines.extend(checks::tally(run).map(|tally| format!("{name}: {tally}")));
        for check in checks::notable(run) {
            let (verdict, name) = (Badge::of_check(check).text, checks::name(run, check));
            if check.verdict == CheckVerdict::Skipped {
                lines.push(format!("  {verdict}: {name}: {}", check.reason.as_deref().unwrap_or_default()));
                continue;
            }
            lines.push(format!("  {verdict}: {name} ({}, {})", check.level, check.clause));
            let finding = |(what, text): (&str, String)| format!("    {what:<9} {}", text.replace('\n', "\n        "));
            lines.extend(checks::findings(check).into_iter().map(finding));
        }
    }
    lines.iter().map(|text| line(text)).collect()
}

fn diagnoses(run: &RunResult) -> Vec<String> {
    let (shown, more) = words::longest_diagnoses(run, MOST_DIAGNOSES);
    let said = shown.iter().map(|diagnosis| format!("at {}: {}", words::moment(diagnosis.start_ms), diagnosis.summary));
    said.chain((more > 0).then(|| format!("and {more} shorter disruptions; --format json lists all"))).collect()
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
