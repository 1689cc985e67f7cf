//! What each topology from the command line survives, what it does not, and what to change.

use schemars::JsonSchema;
use serde::Serialize;

use super::grid::{Cell, Grid, Row};
use super::group::Group;
use super::spread::longest_disruption;
use super::tone::{Badge, Tone};
use super::{Report, distinct, words};
use crate::model::{Verdict, text};
use crate::verdict::RunResult;

#[derive(Serialize, JsonSchema)]
pub struct Scorecard<'a> {
    /// As `--topology` named it.
    topology: &'a str,
    scenarios: Vec<Score<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct Score<'a> {
    scenario: &'a str,
    /// The worst, if it ran more than once.
    verdict: Verdict,
    /// The figures of the SLOs that failed, the longest disruption of a pass, or why there is neither.
    finding: String,
    /// The scenario's advice, if one of its SLOs failed.
    change: Option<&'a str>,
    #[serde(skip)]
    target: &'a str,
}

impl<'a> Score<'a> {
    fn of(groups: &[&'a Group<'a>]) -> Option<Self> {
        let rank = |verdict| [Verdict::Pass, Verdict::Inconclusive, Verdict::Fail].iter().position(|it| *it == verdict);
        let runs = groups.iter().flat_map(|group| group.runs.iter().map(|run| (*run, group.title.as_str())));
        let (run, target) = runs.rev().max_by_key(|(run, _)| rank(run.verdict))?;
        let broken = run.slo.iter().filter(|slo| slo.verdict == Verdict::Fail && run.verdict == Verdict::Fail);
        let broken: Vec<String> = broken.map(|slo| format!("{} {}", slo.id, words::measured(slo))).collect();
        Some(Self {
            scenario: &run.about.scenario,
            verdict: run.verdict,
            finding: if broken.is_empty() { finding(run) } else { broken.join(", ") },
            change: run.about.advice.as_deref().filter(|_| !broken.is_empty()),
            target,
        })
    }

    fn cell(&self) -> Cell {
        let (tone, text) = match self.verdict {
            Verdict::Pass => (Tone::Good, "survives"),
            Verdict::Fail => (Tone::Surprise, "FAILS"),
            Verdict::Inconclusive => (Tone::Unknown, "INCONCLUSIVE"),
            Verdict::Skipped => (Tone::Skipped, "skipped"),
        };
        // Reasons are sentences, too long for a table.
        let figure = (self.verdict == Verdict::Pass || self.change.is_some()).then(|| self.finding.clone());
        let badges = vec![Badge { tone, text: text.to_owned() }];
        Cell { badges, figure, target: Some(self.target.to_owned()), ..Cell::default() }
    }
}

fn finding(run: &RunResult) -> String {
    match (run.verdict, longest_disruption(run)) {
        (Verdict::Pass, None) => "no query failed".to_owned(),
        (Verdict::Pass, Some(worst)) => {
            let most = run.streams.iter().map(|stream| stream.disruptions.len()).max().filter(|most| *most > 1);
            let among = most.map(|most| format!(", the longest of {most} disruptions")).unwrap_or_default();
            format!("{} lost for {}{among}", words::loss(worst), words::length(&worst.extent))
        }
        _ => run.reasons.first().map_or("", |reason| reason.trim_start_matches("skipped: ")).to_owned(),
    }
}

impl Scorecard<'_> {
    fn headline(&self) -> String {
        let count = |verdict| self.scenarios.iter().filter(|score| score.verdict == verdict).count();
        let others = [Verdict::Inconclusive, Verdict::Skipped].into_iter().filter(|verdict| count(*verdict) > 0);
        let others: String = others.map(|verdict| format!("; {} {verdict}", count(verdict))).collect();
        format!("{} survives {} and fails {}{others}", self.topology, count(Verdict::Pass), count(Verdict::Fail))
    }
}

/// The scorecards as every output for people shows them.
#[derive(Serialize)]
pub struct Board {
    pub headlines: Vec<String>,
    /// Without the scenarios that every topology skipped.
    pub grid: Grid,
    /// Each a heading, and scenarios with a sentence.
    pub lists: Vec<(&'static str, Vec<(String, String)>)>,
}

impl Report<'_> {
    /// Empty unless there are several scenarios or topologies to sum up.
    pub(super) fn scorecards(&self) -> Vec<Scorecard<'_>> {
        fn key<'a>(group: &Group<'a>) -> Option<(&'a str, &'a str)> {
            Some((group.runs[0].about.topology.as_deref()?, &group.runs[0].about.scenario))
        }
        let keys = distinct(self.groups().filter_map(key));
        let card = |topology| {
            let own = keys.iter().filter(|(its, _)| *its == topology);
            let score = |own| Score::of(&self.groups().filter(|group| key(group) == Some(own)).collect::<Vec<_>>());
            Scorecard { topology, scenarios: own.copied().filter_map(score).collect() }
        };
        distinct(keys.iter().map(|(topology, _)| *topology)).into_iter().filter(|_| keys.len() > 1).map(card).collect()
    }

    /// Those that all runs on a topology share, and which are so the topology's.
    fn stand_ins(&self, topology: &str) -> Vec<(String, String)> {
        let ran = self.runs.iter().filter(|run| run.about.topology.as_deref() == Some(topology));
        let ran: Vec<&RunResult> = ran.filter(|run| matches!(run.verdict, Verdict::Pass | Verdict::Fail)).collect();
        let first = ran.first().into_iter().flat_map(|run| &run.about.stand_ins);
        let shared = first.filter(|note| ran.iter().all(|run| run.about.stand_ins.contains(note)));
        shared.map(|note| (topology.to_owned(), note.clone())).collect()
    }

    pub(super) fn board(&self) -> Option<Board> {
        let cards = self.scorecards();
        let scores = || cards.iter().flat_map(|card| card.scenarios.iter().map(|score| (card.topology, score)));
        let ran = scores().filter(|(_, score)| score.verdict != Verdict::Skipped).map(|(_, score)| score.scenario);
        let row = |scenario: &str| {
            let cell = |card: &Scorecard<'_>| card.scenarios.iter().find(|it| it.scenario == scenario).map(Score::cell);
            Row { label: scenario.to_owned(), limit: None, cells: cards.iter().map(cell).collect() }
        };
        let grid = Grid {
            corner: "Scenario".to_owned(),
            columns: cards.iter().map(|card| card.topology.to_owned()).collect(),
            rows: distinct(ran).into_iter().map(row).collect(),
        };
        // What several topologies share is said once.
        let list = |said: &dyn Fn(&Score<'_>) -> Option<String>| {
            let all = distinct(scores().filter_map(|(_, score)| Some((score.scenario, said(score)?))));
            let named = |(scenario, sentence): (&str, String)| {
                let whose = scores().filter(|(_, it)| it.scenario == scenario && said(it).as_ref() == Some(&sentence));
                let whose: Vec<&str> = whose.map(|(topology, _)| topology).collect();
                let on = (whose.len() < cards.len()).then(|| format!(" on {}", text::list(whose, "and")));
                (format!("{scenario}{}", on.unwrap_or_default()), sentence)
            };
            all.into_iter().map(named).collect::<Vec<_>>()
        };
        let why = |verdict| move |score: &Score<'_>| (score.verdict == verdict).then(|| score.finding.clone());
        let mut lists = vec![
            ("What to change", list(&|score| score.change.map(str::to_owned).or_else(|| why(Verdict::Fail)(score)))),
            ("Inconclusive", list(&why(Verdict::Inconclusive))),
            ("Skipped", list(&why(Verdict::Skipped))),
            ("Stand-ins", cards.iter().flat_map(|card| self.stand_ins(card.topology)).collect()),
        ];
        lists.retain(|(_, entries)| !entries.is_empty());
        (!cards.is_empty()).then(|| Board { headlines: cards.iter().map(Scorecard::headline).collect(), grid, lists })
    }
}
