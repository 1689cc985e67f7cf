//! What has changed since some earlier runs, or from one candidate to the others.

use std::cmp::Ordering;

use schemars::JsonSchema;
use serde::Serialize;

use super::group::{self, Group, Section};
use super::list::distinct;
use super::severity::{Badge, Severity};
use super::spread::{Measure, figure};
use super::{checks, regression, words};
use crate::analysis::verdict::{Bounds, Expectation, RunResult};
use crate::model::{CheckVerdict, Verdict};

/// No two runs measure alike. A measure has changed if it is apart by this share of the smaller value...
const NOISE: f64 = 0.25;
/// ...and by this share of its SLO's limit, or, without one, by this many milliseconds.
const NOISE_OF_LIMIT: f64 = 0.1;
const NOISE_MS: f64 = 250.0;

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Comparison {
    /// The `--candidate` whose runs serve as the baseline, if any does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate: Option<String>,
    /// How many variants had a counterpart in the baseline.
    pub compared: usize,
    pub worse: Vec<Change>,
    pub better: Vec<Change>,
    /// Variants that the baseline lacks.
    pub added: Vec<String>,
    /// Variants that only the baseline has.
    pub missing: Vec<String>,
    /// A variant did not end as expected, and the baseline has no verdict on it.
    #[serde(skip)]
    has_unmatched_failure: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Change {
    /// `SCENARIO/VARIANT`, with whatever else tells it from the others.
    pub run: String,
    /// `verdict`, a measure or a check.
    pub what: String,
    pub before: String,
    pub now: String,
    /// It is so much worse that `--fail-on regression` fails on it.
    pub regression: bool,
}

impl Comparison {
    fn reference(&self) -> String {
        self.candidate.as_ref().map_or("the baseline".to_owned(), |name| format!("“{name}”"))
    }

    fn extent(&self) -> String {
        words::count(self.compared, if self.candidate.is_some() { "comparison" } else { "variant" })
    }

    pub fn has_regression(&self) -> bool {
        self.worse.iter().any(|change| change.regression)
    }

    /// Whether there is a failure that the baseline does not excuse.
    pub fn fails(&self) -> bool {
        self.has_regression() || self.has_unmatched_failure
    }

    /// Such as "much worse than the baseline in 1 of 3 variants".
    pub fn worsening(&self) -> Option<String> {
        let affected = |regressions_only: bool| {
            distinct(self.worse.iter().filter(|it| it.regression || !regressions_only).map(|change| &change.run)).len()
        };
        let (degree, affected) =
            if self.has_regression() { ("much", affected(true)) } else { ("somewhat", affected(false)) };
        let compared = self.extent();
        (affected > 0).then(|| format!("{degree} worse than {} in {affected} of {compared}", self.reference()))
    }

    pub fn headline(&self) -> String {
        let (reference, compared) = (self.reference(), self.extent());
        let better = distinct(self.better.iter().map(|change| &change.run)).len();
        match self.worsening() {
            Some(worse) if better > 0 => format!("It is {worse}; better in {better}"),
            Some(worse) => format!("It is {worse}"),
            None if self.compared == 0 => format!("Nothing could be compared with {reference}"),
            None if better > 0 => format!("It is better than {reference} in {better} of {compared}, and worse in none"),
            None => format!("Nothing got worse than {reference} in {compared}"),
        }
    }

    /// Every change under its direction, the worse first.
    pub fn changes(&self) -> impl Iterator<Item = (Badge, &Change)> {
        let badge = |severity, text: &str| Badge { severity, text: text.to_owned() };
        let worse = move |change: &Change| match change.regression {
            true => badge(Severity::Mismatch, "much worse"),
            false => badge(Severity::Warning, "worse"),
        };
        let better = self.better.iter().map(move |change| (badge(Severity::Good, "better"), change));
        self.worse.iter().map(move |change| (worse(change), change)).chain(better)
    }

    /// What could not be compared, each list with its heading.
    pub fn unmatched(&self) -> impl Iterator<Item = (&'static str, String)> {
        let lists = [("only in the baseline", &self.missing), ("not in the baseline", &self.added)];
        lists.into_iter().filter(|(_, titles)| !titles.is_empty()).map(|(heading, titles)| (heading, titles.join("; ")))
    }

    /// `direction` is `Greater` for worse, as a regression is in any case.
    fn note(
        &mut self,
        direction: Ordering,
        regression: bool,
        group: &Group<'_>,
        what: &str,
        [before, now]: [String; 2],
    ) {
        let change = Change { run: group.title.clone(), what: what.to_owned(), before, now, regression };
        match direction {
            _ if regression => self.worse.push(change),
            Ordering::Greater => self.worse.push(change),
            Ordering::Less => self.better.push(change),
            Ordering::Equal => {}
        }
    }

    fn add(&mut self, before: Option<&Group<'_>>, now: &Group<'_>) {
        let is_judged = |run: &&RunResult| matches!(run.verdict, Verdict::Pass | Verdict::Fail);
        let is_matched = before.is_some_and(|before| before.runs.iter().all(is_judged));
        self.has_unmatched_failure |= !is_matched && now.worst().expectation == Expectation::Mismatch;
        let Some(before) = before else { return self.added.push(now.title.clone()) };
        self.compared += 1;
        let both = [before, now];
        let badges = both.map(|group| Badge::of_run(group.worst()));
        let direction = match badges.each_ref().map(|badge| badge.severity) {
            [before, now] if !now.is_as_expected() && now > before => Ordering::Greater,
            [before, now] if now.is_as_expected() && !before.is_as_expected() => Ordering::Less,
            _ => Ordering::Equal,
        };
        self.note(direction, regression::of_verdict(before, now), now, "verdict", badges.map(|badge| badge.text));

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
            let figures = [(before, verdicts[0]), (now, verdicts[1])].map(said);
            self.note(direction, regression::of_measure(measure, before, now), now, measure.name(), figures);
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
            self.note(direction, false, now, &what, [before, after].map(|verdict| verdict.to_string()));
        }
    }
}

pub fn compare(report: &[Section<'_>], baseline: &[Section<'_>]) -> Comparison {
    let mut comparison = Comparison::default();
    let mut used = Vec::new();
    for group in group::all(report) {
        let earlier = counterpart(group, report, baseline);
        comparison.add(earlier, group);
        used.extend(earlier.map(|earlier| &earlier.title));
    }
    comparison.missing =
        group::all(baseline).map(|group| &group.title).filter(|title| !used.contains(title)).cloned().collect();
    comparison
}

/// Each other candidate against this one, scenario by scenario, and on the same release if this one ran on several.
pub fn compare_candidates(report: &[Section<'_>], name: &str) -> Comparison {
    let mut comparison = Comparison { candidate: Some(name.to_owned()), ..Comparison::default() };
    for section in report {
        let ran = section.groups.iter().filter(|group| group.worst().verdict != Verdict::Skipped);
        let (first, others): (Vec<_>, Vec<_>) = ran
            .filter(|group| group.runs[0].about.topology.is_some())
            .partition(|group| group.runs[0].about.topology.as_deref() == Some(name));
        for other in others {
            comparison.add(closest(other, &first, first.len() == 1), other);
        }
    }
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
    closest(group, &earlier, alone)
}

/// The one whose set-up is most like the group's.
fn closest<'a, 'b>(group: &Group<'_>, others: &[&'a Group<'b>], on_any_release: bool) -> Option<&'a Group<'b>> {
    let alike = others.iter().copied().filter(|other| on_any_release || other.kubernetes == group.kubernetes);
    alike.max_by_key(|other| (other.runs[0].about.params == group.runs[0].about.params, other.label == group.label))
}

/// `Greater` if every run now is surely worse than every run before, and `Less` for the reverse.
fn moved(measure: Measure<'_>, before: &Group<'_>, now: &Group<'_>) -> Ordering {
    let unit = measure.unit();
    let floor = measure.slo(now.worst()).map_or(NOISE_MS, |slo| NOISE_OF_LIMIT * regression::harm(unit, slo.limit));
    let exceeds = |high: &[Bounds], low: &[Bounds]| {
        regression::extremes(unit, high, low).is_some_and(|(least, most)| least - most > (NOISE * most).max(floor))
    };
    let (before, now) = (measure.over(before), measure.over(now));
    exceeds(&now, &before).cmp(&exceeds(&before, &now))
}
