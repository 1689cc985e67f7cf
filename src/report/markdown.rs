//! `summary.md`, in GitHub's Markdown: for the page of a job, or to paste into an issue.

use super::baseline::Comparison;
use super::grid::{self, Cell, Grid};
use super::group::{Group, Section};
use super::list::distinct;
use super::scorecard::ScorecardView;
use super::sentence::sentence;
use super::severity::{Badge, Severity};
use super::{ExplorationReport, Report, checks, clients, words};
use crate::analysis::verdict::RunResult;
use crate::model::text::printable;

/// GitHub drops a step summary of over 1 MiB whole.
const MOST_BYTES: usize = 900_000;
const LONGEST_TEXT: usize = 2000;

impl Report<'_> {
    pub fn markdown(&self) -> String {
        let mut blocks = vec![format!("## dnsdrill: {}", self.headline())];
        match self.scorecard_view() {
            Some(view) => blocks.extend(scorecard(&view)),
            None => blocks.extend(grid::index(self).as_ref().map(table)),
        }
        blocks.extend(self.baseline.iter().flat_map(comparison));
        blocks.extend(self.sections.iter().flat_map(section));
        document(&blocks)
    }
}

impl ExplorationReport {
    pub fn markdown(&self) -> String {
        let view = self.view();
        let mut blocks = vec![format!("## dnsdrill: {}", escape(&view.headline)), escape(&view.scope.join(" "))];
        blocks.extend((!view.caveats.is_empty()).then(|| headed(view.caveats)));
        for (finding, rank) in view.findings.into_iter().zip(1..) {
            let heading = format!("### {rank}. {}: {} {}", finding.name, finding.lost, badges(&finding.badges, ", "));
            let facts = [("when", finding.description)].into_iter().chain(finding.facts);
            blocks.extend([heading.trim_end().to_owned(), headed(facts), to_repeat(&finding.command)]);
        }
        for list in view.lists {
            let rows = list.rows.iter().map(|(description, outcome)| vec![escape(description), escape(outcome)]);
            let head = vec!["Candidate".to_owned(), "Outcome".to_owned()];
            blocks.extend([format!("### {}", list.heading), lay_out(head, rows.collect())]);
        }
        let not_tried: Vec<_> = view.not_tried.iter().map(|text| format!("- {}", escape(text))).collect();
        blocks.extend(["### Not tried".to_owned(), not_tried.join("\n")]);
        document(&blocks)
    }
}

fn document(blocks: &[String]) -> String {
    let mut text = blocks.join("\n\n") + "\n";
    if text.len() > MOST_BYTES {
        text.truncate(text[..text.floor_char_boundary(MOST_BYTES)].rfind('\n').unwrap_or(0));
        text += "\n\nThe rest is in report.html.\n";
    }
    text
}

/// A list in which each item has a heading.
fn headed(items: impl IntoIterator<Item = (&'static str, String)>) -> String {
    items.into_iter().map(|(what, text)| format!("- *{what}:* {}", escape(&text))).collect::<Vec<_>>().join("\n")
}

/// Indented code has no fence that its text could close.
fn to_repeat(command: &str) -> String {
    format!("To repeat it:\n\n    {}", printable(command).replace('\n', "\n    "))
}

fn scorecard(view: &ScorecardView) -> Vec<String> {
    let mut blocks =
        vec![format!("### Scorecard: {}", escape(&view.headlines.join(". "))), table(&view.grid), escape(view.legend)];
    for (heading, entries) in &view.lists {
        let entry =
            |(scenario, sentence): &(String, String)| format!("\n- **{}**: {}", escape(scenario), escape(sentence));
        blocks.push(format!("#### {heading}\n{}", entries.iter().map(entry).collect::<String>()));
    }
    blocks
}

fn section(section: &Section<'_>) -> Vec<String> {
    let mut blocks = vec![format!("### {}", escape(&section.title))];
    blocks.push(section.groups.iter().map(story).collect::<Vec<_>>().join("\n"));
    blocks.extend(words::advice(section).map(|advice| format!("*Advice:* {}", escape(advice))));
    blocks.push(table(&Grid { corner: String::new(), ..grid::variants(section) }));
    blocks.extend(clients::table(section).as_ref().map(table));
    blocks.extend(section.named_runs().flat_map(|(name, run)| notable_checks(&name, run)));

    let versions = section.runs().flat_map(|run| &run.versions).map(|(name, value)| format!("{name} {value}"));
    let versions = Some(("versions", distinct(versions).join("; "))).filter(|(_, said)| !said.is_empty());
    let clusters =
        distinct(section.runs().filter_map(|run| Some(("cluster", run.about.cluster.as_ref()?.to_string()))));
    let notes = words::section_caveats(section).into_iter().chain(clusters).chain(versions);
    blocks.push(headed(checks::skipped(section).into_iter().map(|text| ("skipped", text)).chain(notes)));
    blocks.extend(distinct(section.runs().filter_map(|run| run.about.command.as_deref())).into_iter().map(to_repeat));
    blocks.retain(|block| !block.is_empty());
    blocks
}

fn story(group: &Group<'_>) -> String {
    let run = group.worst();
    let head = format!(
        "- **{}** ({}): {}",
        escape(&group.label),
        badges(&grid::verdicts(group), ", "),
        escape(&sentence(run))
    );
    let differing = words::differing(group);
    let notes = differing.into_iter().chain(checks::other_reasons(run));
    notes.fold(head, |text, note| format!("{text}\n  - *note:* {}", escape(&note)))
}

fn notable_checks(name: &str, run: &RunResult) -> Option<String> {
    let row = |check| {
        let findings = checks::findings(check).into_iter().map(|(what, text)| format!("*{what}:* {}", escape(&text)));
        let clause = escape(&format!("{}, {}", check.level, check.clause));
        let verdict = badges(&[Badge::of_check(check)], "");
        vec![escape(&checks::name(run, check)), verdict, clause, findings.collect::<Vec<_>>().join("<br>")]
    };
    let rows: Vec<_> = checks::failed(run).map(row).collect();
    let head = [&escape(&format!("Checks of {name}")), "Verdict", "Clause", "Seen"].map(str::to_owned).into();
    (!rows.is_empty()).then(|| lay_out(head, rows))
}

fn comparison(comparison: &Comparison) -> Vec<String> {
    let rows: Vec<Vec<String>> = (comparison.changes())
        .map(|(direction, change)| {
            let texts = [&change.run, &change.what, &change.before, &change.now].map(|text| escape(text));
            [badges(&[direction], "")].into_iter().chain(texts).collect()
        })
        .collect();
    let head = ["", "Variant", "What", "Before", "Now"].map(str::to_owned).into();
    let unmatched = comparison.unmatched().map(|(heading, titles)| format!("*{heading}:* {}", escape(&titles)));
    let changes = (!rows.is_empty()).then(|| lay_out(head, rows));
    [format!("### {}", comparison.headline())].into_iter().chain(changes).chain(unmatched).collect()
}

fn table(grid: &Grid) -> String {
    let rows = grid.rows.iter().map(|row| {
        let label = [&row.label]
            .into_iter()
            .chain(&row.limit)
            .chain(&row.window)
            .map(|text| escape(text))
            .collect::<Vec<_>>()
            .join("<br>");
        [label].into_iter().chain(row.cells.iter().map(|one| one.as_ref().map_or("–".to_owned(), cell))).collect()
    });
    lay_out([&grid.corner].into_iter().chain(&grid.columns).map(|text| escape(text)).collect(), rows.collect())
}

fn cell(cell: &Cell) -> String {
    let verdicts = Some(badges(&cell.badges, ", ")).filter(|text| !text.is_empty());
    let head = verdicts.into_iter().chain(cell.figure.as_deref().map(escape)).collect::<Vec<_>>().join(": ");
    cell.fine_print.iter().chain(&cell.details).fold(head, |text, detail| format!("{text}<br>{}", escape(detail)))
}

fn lay_out(head: Vec<String>, rows: Vec<Vec<String>>) -> String {
    let rule = vec!["---".to_owned(); head.len()];
    [head, rule].iter().chain(&rows).map(|row| format!("| {} |", row.join(" | "))).collect::<Vec<_>>().join("\n")
}

fn badges(badges: &[Badge], between: &str) -> String {
    let badge = |Badge { severity, text }: &Badge| match severity {
        Severity::Good => format!("✅ {text}"),
        Severity::Expected => format!("☑️ {text}"),
        Severity::Skipped => format!("➖ {text}"),
        Severity::Warning => format!("⚠️ {text}"),
        Severity::Unknown => format!("❓ **{text}**"),
        Severity::Mismatch => format!("❌ **{text}**"),
    };
    badges.iter().map(badge).collect::<Vec<_>>().join(between)
}

/// Keeps text from becoming markup, a link, an emoji or a formula. It does not do for the start of a line.
fn escape(text: &str) -> String {
    let text = words::shortened(&printable(text), LONGEST_TEXT);
    let mut escaped = String::new();
    for (at, character) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
        let special = match character {
            ':' => !after.starts_with(' '),
            '.' => before.ends_with("www"),
            _ => r"\`*_[]<>|&~$#@".contains(character),
        };
        match character {
            '\n' => escaped += "<br>",
            _ => escaped.extend(special.then_some('\\').into_iter().chain([character])),
        }
    }
    escaped
}
