//! What has got so much worse that chance does not explain it. A job may fail on that.

use super::group::Group;
use super::spread::Measure;
use crate::analysis::verdict::{Bounds, RunResult, Unit};
use crate::model::Verdict;

/// A measure must exceed this many times its earlier value, and then the margin of its unit.
const FACTOR: f64 = 2.0;

fn margin(unit: Unit) -> f64 {
    match unit {
        Unit::Ms => 2000.0,
        Unit::Queries => 10.0,
        Unit::Percent => 1.0,
    }
}

/// Availability is compared by what it lacks.
pub fn harm(unit: Unit, value: f64) -> f64 {
    if unit == Unit::Percent { 100.0 - value } else { value }
}

/// The least harm that any of `high` did, and the most that any of `low` can have done.
pub fn extremes(unit: Unit, high: &[Bounds], low: &[Bounds]) -> Option<(f64, f64)> {
    let harms = |it: &Bounds| (harm(unit, it.at_least), it.at_most.map_or(f64::INFINITY, |most| harm(unit, most)));
    let least = high.iter().map(harms).map(|(a, b)| a.min(b)).reduce(f64::min);
    least.zip(low.iter().map(harms).map(|(a, b)| a.max(b)).reduce(f64::max))
}

/// Gaps, disruptions and recovery vary too much with where in a back-off a fault happens to fall. So apart from lost
/// time, a measure counts only if its SLO has begun to fail.
pub fn of_measure(measure: Measure<'_>, before: &Group<'_>, now: &Group<'_>) -> bool {
    let all_are = |group: &Group<'_>, wanted| {
        group.runs.iter().all(|run| measure.slo(run).is_some_and(|it| it.verdict == wanted))
    };
    let counts = measure == Measure::LostTime || all_are(before, Verdict::Pass) && all_are(now, Verdict::Fail);
    let extremes = extremes(measure.unit(), &measure.over(now), &measure.over(before));
    counts && extremes.is_some_and(|(least, most)| least > FACTOR * most + margin(measure.unit()))
}

/// An assertion or a binding check is true or not, and has no noise.
pub fn of_verdict(before: &Group<'_>, now: &Group<'_>) -> bool {
    let untruths = |run: &RunResult| {
        let steps = run.steps.iter().filter(|step| step.failed).map(|step| step.description.clone());
        let checks = run.checks.iter().filter(|it| it.counts_as() == Some(Verdict::Fail) && !it.expected_to_fail);
        steps.chain(checks.map(|check| check.id.clone())).collect::<Vec<_>>()
    };
    let known: Vec<String> = before.runs.iter().flat_map(|run| untruths(run)).collect();
    now.runs.iter().all(|run| untruths(run).iter().any(|untruth| !known.contains(untruth)))
}
