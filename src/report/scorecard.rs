//! What each topology from the command line survives, what it recovers from, what it fails, and what to change.

use schemars::JsonSchema;
use serde::Serialize;

use super::grid::{Cell, Grid, Row};
use super::group::Group;
use super::list::distinct;
use super::severity::{Badge, Severity};
use super::spread::worst;
use super::{Report, words};
use crate::analysis::verdict::{Bounds, Rating, RunResult, StreamResult};
use crate::model::{Verdict, text};

const LEGEND: &str = "survives: the scenario's SLOs held, no gap was over 1 s, and at most 1 s was lost in any minute. \
    recovers: its SLOs held and DNS came back, after a longer gap or a greater loss. \
    fails: one of its SLOs was broken, however little was lost, or DNS did not come back.";

#[derive(Serialize, JsonSchema)]
pub struct Scorecard<'a> {
    /// As `--topology` or `--candidate` named it.
    topology: &'a str,
    scenarios: Vec<Score<'a>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Score<'a> {
    scenario: &'a str,
    /// The worst, if it ran more than once. The other fields are of that run.
    rating: Rating,
    /// What the pods lost on the worst of their streams. Null if nothing was measured.
    lost_ms: Option<f64>,
    verdict: Verdict,
    /// The lost time, with the SLOs that failed; or why there is no rating.
    finding: String,
    /// The scenario's advice, if one of its SLOs failed.
    change: Option<&'a str>,
    /// What stands beside the rating in a table.
    #[serde(skip)]
    figure: Option<String>,
    #[serde(skip)]
    accepted: bool,
    #[serde(skip)]
    target: &'a str,
}

impl<'a> Score<'a> {
    fn of(groups: &[&'a Group<'a>]) -> Option<Self> {
        let runs = groups.iter().flat_map(|group| group.runs.iter().map(|run| (*run, group.title.as_str())));
        let (run, target) =
            runs.rev().max_by_key(|(run, _)| (run.rating, lost(run).map(|lost| lost.measured as u64)))?;
        let broken = run.slo.iter().filter(|slo| slo.verdict == Verdict::Fail && run.verdict == Verdict::Fail);
        let broken: Vec<String> = broken.map(|slo| format!("{} {}", slo.id, words::measured(slo))).collect();
        let is_rated = !matches!(run.rating, Rating::Inconclusive | Rating::Skipped);
        let figure = lost(run).filter(|_| is_rated).map(words::lost).into_iter().chain(broken.iter().cloned());
        let figure = Some(figure.collect::<Vec<_>>().join("; ")).filter(|figure| !figure.is_empty());
        // Reasons are sentences, too long for a table.
        let reason = run.rating_reason.as_ref().or(run.reasons.first()).filter(|_| broken.is_empty());
        let reason = reason.map(|reason| reason.trim_start_matches("skipped: ").to_owned());
        Some(Self {
            scenario: &run.about.scenario,
            rating: run.rating,
            lost_ms: lost(run).map(|lost| lost.measured),
            verdict: run.verdict,
            finding: reason.or(figure.clone()).unwrap_or_default(),
            change: run.about.advice.as_deref().filter(|_| !broken.is_empty()),
            figure,
            accepted: run.accepted,
            target,
        })
    }

    fn cell(&self) -> Cell {
        let severity = match self.rating {
            _ if self.accepted => Severity::Expected,
            Rating::Survives => Severity::Good,
            Rating::Recovers => Severity::Warning,
            Rating::Fails => Severity::Mismatch,
            Rating::Inconclusive => Severity::Unknown,
            Rating::Skipped => Severity::Skipped,
        };
        let badges =
            vec![Badge { severity, text: format!("{}{}", self.rating, if self.accepted { ", accepted" } else { "" }) }];
        Cell { badges, figure: self.figure.clone(), target: Some(self.target.to_owned()), ..Cell::default() }
    }
}

fn lost(run: &RunResult) -> Option<Bounds> {
    worst(run.streams.iter().filter(|stream| stream.asks_as_pods_do).map(StreamResult::lost))
}

impl Scorecard<'_> {
    fn headline(&self) -> String {
        let count = |rating| self.scenarios.iter().filter(|score| score.rating == rating).count();
        let others = [Rating::Inconclusive, Rating::Skipped].into_iter().filter(|rating| count(*rating) > 0);
        let others: String = others.map(|rating| format!("; {} {rating}", count(rating))).collect();
        let [survives, recovers, fails] = [Rating::Survives, Rating::Recovers, Rating::Fails].map(count);
        format!("{} survives {survives}, recovers from {recovers} and fails {fails}{others}", self.topology)
    }
}

/// The scorecards as every output for people shows them.
#[derive(Serialize)]
pub struct ScorecardView {
    pub headlines: Vec<String>,
    pub legend: &'static str,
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

    pub(super) fn scorecard_view(&self) -> Option<ScorecardView> {
        let cards = self.scorecards();
        let scores = || cards.iter().flat_map(|card| card.scenarios.iter().map(|score| (card.topology, score)));
        let ran = scores().filter(|(_, score)| score.verdict != Verdict::Skipped).map(|(_, score)| score.scenario);
        let row = |scenario: &str| {
            let cell = |card: &Scorecard<'_>| card.scenarios.iter().find(|it| it.scenario == scenario).map(Score::cell);
            Row { label: scenario.to_owned(), cells: cards.iter().map(cell).collect(), ..Row::default() }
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
        let why = |rating| move |score: &Score<'_>| (score.rating == rating).then(|| score.finding.clone());
        let mut lists = vec![
            ("What to change", list(&|score| score.change.map(str::to_owned).or_else(|| why(Rating::Fails)(score)))),
            ("Inconclusive", list(&why(Rating::Inconclusive))),
            ("Skipped", list(&why(Rating::Skipped))),
            ("Stand-ins", cards.iter().flat_map(|card| self.stand_ins(card.topology)).collect()),
        ];
        lists.retain(|(_, entries)| !entries.is_empty());
        (!cards.is_empty()).then(|| ScorecardView {
            headlines: cards.iter().map(Scorecard::headline).collect(),
            legend: LEGEND,
            grid,
            lists,
        })
    }
}
