//! What an exploration has found, what held, and what was not tried: in words that the terminal, Markdown and HTML share.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use super::severity::{Badge, Severity};
use super::words::{self, count};
use super::{SCHEMA_VERSION, sentence};
use crate::analysis::verdict::RunResult;
use crate::explore::{Attempt, Exploration, Finding, TRIALS_FOLDER};
use crate::model::{Objective, Slo, text};

/// Of the candidates for which there was no time.
const MOST_NAMED: usize = 30;

pub struct ExplorationReport {
    pub exploration: Exploration,
    /// The trial that stands for each finding, under the finding's name.
    pub(super) runs: Vec<RunResult>,
    /// The folder of any trial, quoted for a shell.
    any_trial: String,
}

#[derive(Serialize)]
pub(super) struct View {
    pub headline: String,
    pub severity: Severity,
    pub scope: Vec<String>,
    /// Each with its heading.
    pub caveats: Vec<(&'static str, String)>,
    pub findings: Vec<FindingView>,
    pub lists: Vec<List>,
    pub not_tried: Vec<String>,
    pub next: List,
    pub hint: String,
}

#[derive(Serialize)]
pub(super) struct FindingView {
    pub name: String,
    pub badges: Vec<Badge>,
    pub lost: String,
    pub description: String,
    /// Each with its heading.
    pub facts: Vec<(&'static str, String)>,
    pub command: String,
}

#[derive(Serialize)]
pub(super) struct List {
    pub heading: String,
    /// Each candidate, with how it went.
    pub rows: Vec<(String, String)>,
}

impl Exploration {
    pub fn json(&self) -> String {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Document<'a> {
            schema_version: u32,
            #[serde(flatten)]
            exploration: &'a Exploration,
        }
        let document = Document { schema_version: SCHEMA_VERSION, exploration: self };
        serde_json::to_string_pretty(&document).expect("results are plain data") + "\n"
    }
}

impl ExplorationReport {
    /// `failed` has the runs that failed, by the numbers of their trials.
    pub fn new(exploration: Exploration, mut failed: BTreeMap<usize, RunResult>, out: &Path) -> Self {
        let renamed = |finding: &Finding| {
            let (mut run, file) = (failed.remove(&finding.trial)?, out.join(&finding.file));
            let file = file.to_string_lossy();
            let flags = exploration.setting.cluster_flags.iter().map(String::as_str);
            run.about.command = shlex::try_join(["dnsdrill", "scenario", &file].into_iter().chain(flags)).ok();
            run.about.scenario = finding.name.clone();
            Some(run)
        };
        let runs = exploration.findings.iter().filter_map(renamed).collect();
        let trials = out.join(TRIALS_FOLDER).join("trial-N");
        Self {
            exploration,
            runs,
            any_trial: shlex::try_quote(&trials.to_string_lossy()).unwrap_or_default().into_owned(),
        }
    }

    pub(super) fn view(&self) -> View {
        let it = &self.exploration;
        let lists = [
            ("Failed, and not confirmed", &it.unconfirmed),
            ("Failed, but not reliably", &it.intermittent),
            ("Inconclusive", &it.inconclusive),
            ("Held", &it.held),
        ];
        let list = |(heading, attempts): (&str, &Vec<Attempt>)| List {
            heading: format!("{heading} ({})", attempts.len()),
            rows: attempts.iter().map(|attempt| (attempt.description.clone(), how_it_went(attempt))).collect(),
        };
        let open = || it.not_tried.singles.iter().chain(&it.not_tried.pairs).chain(&it.not_tried.triples);
        View {
            headline: self.headline(),
            severity: match () {
                () if it.has_new_finding() => Severity::Mismatch,
                () if !it.is_conclusive() => Severity::Unknown,
                // Never the colour of a pass.
                () => Severity::Skipped,
            },
            scope: self.scope(),
            caveats: self.caveats(),
            findings: it.findings.iter().zip(&self.runs).map(|(finding, run)| self.finding(finding, run)).collect(),
            lists: lists.into_iter().filter(|(_, attempts)| !attempts.is_empty()).map(list).collect(),
            not_tried: self.not_tried(),
            next: List {
                heading: "Next in line".to_owned(),
                rows: open().take(MOST_NAMED).map(|description| (description.clone(), String::new())).collect(),
            },
            hint: format!("For the report of any trial: dnsdrill report {}", self.any_trial),
        }
    }

    fn headline(&self) -> String {
        let Exploration { findings, setting, held, unconfirmed, .. } = &self.exploration;
        let (topology, new) = (&setting.topology, findings.iter().filter(|it| it.attempt.is_new).count());
        match findings.len() {
            0 if !self.exploration.is_conclusive() && unconfirmed.is_empty() => {
                format!("{topology} could not be explored")
            }
            0 => format!("No outage of {topology} confirmed; {} held", count(held.len(), "candidate")),
            found if setting.has_baseline => format!("{} of {topology} found, {new} new", count(found, "outage")),
            found => format!("{} of {topology} found", count(found, "outage")),
        }
    }

    fn scope(&self) -> Vec<String> {
        let it = &self.exploration;
        let open = it.not_tried.singles.len() + it.not_tried.pairs.len() + it.not_tried.triples.len();
        let time = format!("{:.0} min", it.elapsed_ms / 60_000.0);
        let limits = text::list(it.setting.slo.iter().filter_map(limit), "and");
        let known = it.known_from_earlier.iter().map(|known| &known.name);
        let known = text::list(known, "and");
        let sentences = [
            it.obstacle.as_ref().map(|obstacle| format!("The search was given up: {obstacle}.")),
            Some(format!(
                "{} in {time}, with seed {}. A candidate holds with {limits}.",
                count(it.trials, "trial"),
                it.seed
            )),
            Some(format!(
                "{} not tried. What was not found may still happen: this does not show that the DNS is safe.",
                if open == 1 { "1 candidate was".to_owned() } else { format!("{open} candidates were") }
            )),
            (!it.known_from_earlier.is_empty())
                .then(|| format!("The baseline also has {known}, which this search did not reach.")),
        ];
        sentences.into_iter().flatten().collect()
    }

    fn caveats(&self) -> Vec<(&'static str, String)> {
        let setting = &self.exploration.setting;
        let version = |part: &str| Some(format!("{part} {}", setting.versions.get(part)?));
        let versions: Vec<String> = ["kubernetes", "coredns"].into_iter().filter_map(version).collect();
        let versions = (!versions.is_empty()).then(|| ("versions", versions.join("; ")));
        versions.into_iter().chain(setting.stand_ins.iter().map(|note| ("stand-in", note.clone()))).collect()
    }

    fn finding(&self, finding: &Finding, run: &RunResult) -> FindingView {
        let (attempt, has_baseline) = (&finding.attempt, self.exploration.setting.has_baseline);
        let badge = |severity, text: &str| Badge { severity, text: text.to_owned() };
        let badges = [
            (!finding.recovered).then(|| badge(Severity::Mismatch, "did not recover")),
            (has_baseline && attempt.is_new).then(|| badge(Severity::Mismatch, "new")),
            (!attempt.is_new).then(|| badge(Severity::Expected, "known")),
        ];
        let shrunk = if finding.is_shrunk { "" } else { " No time was left to shrink it further." };
        let alike =
            finding.same_cause.iter().map(|it| format!("{}: {} lost", it.description, words::millis(it.lost_ms)));
        let facts = [
            sentence::worst_diagnosis(run).map(|diagnosis| ("cause", diagnosis.summary.clone())),
            Some((
                "confirmed",
                format!("It {}, and lost up to {}.{shrunk}", tally(attempt), words::millis(attempt.lost_ms)),
            )),
            (!finding.same_cause.is_empty()).then(|| ("same cause", alike.collect::<Vec<_>>().join("\n"))),
        ];
        FindingView {
            name: finding.name.clone(),
            badges: badges.into_iter().flatten().collect(),
            lost: format!(
                "{} {} lost",
                if finding.recovered { "up to" } else { "over" },
                words::millis(finding.most_lost_ms)
            ),
            description: attempt.description.clone(),
            facts: facts.into_iter().flatten().collect(),
            command: run.about.command.clone().unwrap_or_default(),
        }
    }

    fn not_tried(&self) -> Vec<String> {
        let it = &self.exploration.not_tried;
        let counted = [(&it.singles, "single mishap"), (&it.pairs, "pair"), (&it.triples, "triple")];
        let counted = text::list(counted.map(|(list, noun)| count(list.len(), noun)), "and");
        let skipped = [
            (it.supersets, "candidate", "each holds all of one that failed"),
            (it.inevitable, "combination", "each takes every replica"),
            (it.impossible, "combination", "one mishap takes away the API that the next needs"),
        ];
        let skipped = skipped.into_iter().filter(|(number, ..)| *number > 0);
        let skipped = skipped.map(|(number, noun, reason)| format!("{}: {reason}", count(number, noun)));
        [format!("{counted}: no time was left")]
            .into_iter()
            .chain(skipped)
            .chain(it.left_out.iter().map(ToString::to_string))
            .collect()
    }
}

/// Those that `explore` can judge by.
fn limit(slo: &Slo) -> Option<String> {
    Some(match &slo.objective {
        Objective::MaxGap(limit) => format!("no gap over {limit}"),
        Objective::MaxDisruption(limit) => format!("no disruption over {limit}"),
        Objective::MaxLost(lost) => {
            format!("at most {} lost{}", lost.within, lost.per.map(|per| format!(" in any {per}")).unwrap_or_default())
        }
        Objective::MaxRecovery(deadline) => format!("recovery within {} of the heal", deadline.within),
        _ => return None,
    })
}

fn trials(attempt: &Attempt) -> String {
    let noun = if attempt.trials.len() == 1 { "trial" } else { "trials" };
    format!("{noun} {}", text::list(&attempt.trials, "and"))
}

fn tally(attempt: &Attempt) -> String {
    format!("failed in {} of {} ({})", attempt.failures, count(attempt.trials.len(), "run"), trials(attempt))
}

fn how_it_went(attempt: &Attempt) -> String {
    let lost = if attempt.lost_ms == 0.0 { "no time".to_owned() } else { words::millis(attempt.lost_ms) };
    match (attempt.cause, &attempt.doubt) {
        (Some(cause), _) => format!("{lost} lost, {cause}; {}", tally(attempt)),
        (None, Some(doubt)) => format!("{doubt} ({})", trials(attempt)),
        (None, None) => format!("{lost} lost ({})", trials(attempt)),
    }
}
