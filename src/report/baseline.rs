//! What has changed since some earlier runs.

use std::cmp::Ordering;

use schemars::JsonSchema;
use serde::Serialize;

use super::group::{self, Group, Section};
use super::list::distinct;
use super::severity::{Badge, Severity};
use super::spread::{Measure, figure};
use super::{checks, words};
use crate::analysis::verdict::{Bounds, Unit};
use crate::model::{CheckVerdict, Verdict};

/// No two runs measure alike. A measure has changed if it is apart by this share of the smaller value...
const NOISE: f64 = 0.25;
/// ...and by this share of its SLO's limit, or, without one, by this many milliseconds.
const NOISE_OF_LIMIT: f64 = 0.1;
const NOISE_MS: f64 = 250.0;

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Comparison {
    /// How many variants had a counterpart in the baseline.
    pub compared: usize,
    pub worse: Vec<Change>,
    pub better: Vec<Change>,
    /// Variants that the baseline lacks.
    pub added: Vec<String>,
    /// Variants that only the baseline has.
    pub missing: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Change {
    /// `SCENARIO/VARIANT`, with whatever else tells it from the others.
    pub run: String,
    /// `verdict`, a measure or a check.
    pub what: String,
    pub before: String,
    pub now: String,
}

impl Comparison {
    pub fn headline(&self) -> String {
        match (self.compared, self.worse.len()) {
            (0, _) => "The baseline has none of these variants".to_owned(),
            (compared, 0) => format!("Nothing got worse than the baseline in {}", words::count(compared, "variant")),
            (compared, _) => {
                let affected = distinct(self.worse.iter().map(|change| &change.run)).len();
                format!("Worse than the baseline in {affected} of {}", words::count(compared, "variant"))
            }
        }
    }

    /// Every change under its direction, the worse first.
    pub fn changes(&self) -> impl Iterator<Item = (Badge, &Change)> {
        let lists = [(Severity::Mismatch, "worse", &self.worse), (Severity::Good, "better", &self.better)];
        lists.into_iter().flat_map(|(severity, text, changes)| {
            changes.iter().map(move |change| (Badge { severity, text: text.to_owned() }, change))
        })
    }

    /// What could not be compared, each list with its heading.
    pub fn unmatched(&self) -> impl Iterator<Item = (&'static str, String)> {
        let lists = [("only in the baseline", &self.missing), ("not in the baseline", &self.added)];
        lists.into_iter().filter(|(_, titles)| !titles.is_empty()).map(|(heading, titles)| (heading, titles.join("; ")))
    }

    /// `direction` is `Greater` for worse.
    fn note(&mut self, direction: Ordering, group: &Group<'_>, what: &str, [before, now]: [String; 2]) {
        let change = Change { run: group.title.clone(), what: what.to_owned(), before, now };
        match direction {
            Ordering::Greater => self.worse.push(change),
            Ordering::Less => self.better.push(change),
            Ordering::Equal => {}
        }
    }

    fn add(&mut self, before: &Group<'_>, now: &Group<'_>) {
        self.compared += 1;
        let both = [before, now];
        let badges = both.map(|group| Badge::of_run(group.worst()));
        let direction = match badges.each_ref().map(|badge| badge.severity) {
            [before, now] if !now.is_as_expected() && now > before => Ordering::Greater,
            [before, now] if now.is_as_expected() && !before.is_as_expected() => Ordering::Less,
            _ => Ordering::Equal,
        };
        self.note(direction, now, "verdict", badges.map(|badge| badge.text));

        for measure in Measure::all(now.runs.iter().copied()) {
            let verdicts = both.map(|group| group.runs.iter().filter_map(|run| Some(measure.slo(run)?.verdict)).max());
            let direction = match verdicts {
                [Some(before), Some(now)] if now > before => Ordering::Greater,
                [Some(before), Some(Verdict::Pass)] if before != Verdict::Pass => Ordering::Less,
                _ => moved(measure, before, now),
            };
            let said = |(group, verdict): (&Group<'_>, Option<Verdict>)| {
                verdict.map(|verdict| format!("{verdict}, ")).unwrap_or_default() + &figure(measure, group)
            };
            self.note(direction, now, measure.name(), [(before, verdicts[0]), (now, verdicts[1])].map(said));
        }

        for check in &now.worst().checks {
            let verdicts = both.map(|group| {
                let all = group.runs.iter().flat_map(|run| &run.checks);
                all.filter(|other| other.id == check.id && other.step == check.step).map(|other| other.verdict).max()
            });
            let [Some(before), Some(after)] = verdicts else { continue };
            let direction = match (before, after) {
                _ if before == after => Ordering::Equal,
                (CheckVerdict::Pass, _) | (_, CheckVerdict::Fail) => Ordering::Greater,
                (_, CheckVerdict::Pass) => Ordering::Less,
                _ => Ordering::Equal,
            };
            let what = format!("check {}", checks::name(now.worst(), check));
            self.note(direction, now, &what, [before, after].map(|verdict| verdict.to_string()));
        }
    }
}

pub fn compare(report: &[Section<'_>], baseline: &[Section<'_>]) -> Comparison {
    let mut comparison = Comparison::default();
    let mut used = Vec::new();
    for group in group::all(report) {
        match counterpart(group, report, baseline) {
            Some(earlier) => {
                comparison.add(earlier, group);
                used.push(&earlier.title);
            }
            None => comparison.added.push(group.title.clone()),
        }
    }
    comparison.missing =
        group::all(baseline).map(|group| &group.title).filter(|title| !used.contains(title)).cloned().collect();
    comparison
}

/// The same variant on the same release. If each side has it only once, the release may differ: that is an upgrade.
fn counterpart<'a, 'b>(
    group: &Group<'_>,
    report: &[Section<'_>],
    baseline: &'a [Section<'b>],
) -> Option<&'a Group<'b>> {
    let about = &group.runs[0].about;
    let same_variant = |other: &Group<'_>| {
        (&other.runs[0].about.scenario, &other.runs[0].about.variant) == (&about.scenario, &about.variant)
    };
    let earlier: Vec<&Group<'b>> = group::all(baseline).filter(|other| same_variant(other)).collect();
    let alone = earlier.len() == 1 && group::all(report).filter(|other| same_variant(other)).count() == 1;
    let candidates = earlier.into_iter().filter(|other| alone || other.kubernetes == group.kubernetes);
    candidates.max_by_key(|other| (other.runs[0].about.params == about.params, other.label == group.label))
}

/// `Greater` if every run now is surely worse than every run before, and `Less` for the reverse.
fn moved(measure: Measure<'_>, before: &Group<'_>, now: &Group<'_>) -> Ordering {
    // Availability is compared by what it lacks.
    let harm = |value: f64| if measure.unit() == Unit::Percent { 100.0 - value } else { value };
    let floor = measure.slo(now.worst()).map_or(NOISE_MS, |slo| NOISE_OF_LIMIT * harm(slo.limit));
    let exceeds = |high: &[Bounds], low: &[Bounds]| {
        let harms = |bounds: &Bounds| (harm(bounds.at_least), bounds.at_most.map_or(f64::INFINITY, harm));
        let least = high.iter().map(harms).map(|(a, b)| a.min(b)).reduce(f64::min);
        let most = low.iter().map(harms).map(|(a, b)| a.max(b)).reduce(f64::max);
        least.zip(most).is_some_and(|(least, most)| least - most > (NOISE * most).max(floor))
    };
    let (before, now) = (measure.over(before), measure.over(now));
    exceeds(&now, &before).cmp(&exceeds(&before, &now))
}
