//! How much attention a verdict calls for. An expected failure looks different from a mismatch in every output.

use serde::Serialize;

use super::list::distinct;
use crate::analysis::verdict::{Expectation, RunResult, SloResult, check_deviation};
use crate::model::{Check, CheckVerdict, Verdict};

/// From the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Good,
    Expected,
    Skipped,
    /// A check that is not binding did not pass.
    Warning,
    Unknown,
    /// Not as expected. Its name in the page is that of its class in the style sheet.
    #[serde(rename = "surprise")]
    Mismatch,
}

impl Severity {
    fn new(verdict: Verdict, expectation: Expectation) -> Self {
        match (expectation, verdict) {
            (Expectation::Mismatch, _) => Severity::Mismatch,
            (Expectation::Unknown, _) => Severity::Unknown,
            (Expectation::Skipped, _) => Severity::Skipped,
            (Expectation::Met, Verdict::Pass) => Severity::Good,
            (Expectation::Met, _) => Severity::Expected,
        }
    }

    pub fn of_run(run: &RunResult) -> Self {
        Self::new(run.verdict, run.expectation)
    }

    pub fn of_slo(slo: &SloResult) -> Self {
        Self::new(slo.verdict, slo.deviation.as_ref().map_or(Expectation::Met, |(expectation, _)| *expectation))
    }

    pub fn of_check(check: &Check) -> Self {
        match (check_deviation(check), check.verdict) {
            (Some((expectation, _)), _) => Self::new(Verdict::Fail, expectation),
            (None, CheckVerdict::Pass) => Severity::Good,
            (None, CheckVerdict::Skipped) => Severity::Skipped,
            (None, _) if check.expected_to_fail => Severity::Expected,
            (None, _) => Severity::Warning,
        }
    }

    pub fn is_as_expected(self) -> bool {
        self <= Severity::Expected
    }
}

/// A verdict in words.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Badge {
    pub severity: Severity,
    pub text: String,
}

impl Badge {
    /// Each distinct badge once, with its count if there are several runs.
    pub fn tally(badges: impl Iterator<Item = Badge>) -> Vec<Badge> {
        let all: Vec<Badge> = badges.collect();
        let counted = |badge: &Badge| match all.iter().filter(|other| *other == badge).count() {
            _ if all.len() == 1 => badge.clone(),
            count => Badge { severity: badge.severity, text: format!("{count} × {}", badge.text) },
        };
        distinct(&all).into_iter().map(counted).collect()
    }

    pub fn of_run(run: &RunResult) -> Self {
        let text = match (run.verdict, run.expectation) {
            (Verdict::Pass, Expectation::Met) => "pass",
            (Verdict::Pass, _) => "PASS, UNEXPECTED",
            _ if run.accepted => "fail, accepted",
            (Verdict::Fail, Expectation::Met) => "fail, as expected",
            (Verdict::Fail, Expectation::Unknown) => "fail, IN PART INCONCLUSIVE",
            (Verdict::Fail, _) if run.expected == Verdict::Fail => "FAIL, NOT AS EXPECTED",
            (Verdict::Fail, _) => "FAIL",
            (Verdict::Inconclusive, _) => "INCONCLUSIVE",
            (Verdict::Skipped, _) => "skipped",
        };
        Self { severity: Severity::of_run(run), text: text.to_owned() }
    }

    pub fn of_slo(slo: &SloResult) -> Self {
        Self::of_part(Severity::of_slo(slo), slo.verdict.to_string(), slo.verdict == Verdict::Pass)
    }

    pub fn of_check(check: &Check) -> Self {
        let severity = Severity::of_check(check);
        // A check that had to fail and was skipped leaves its run in doubt.
        let verdict = if severity == Severity::Unknown { CheckVerdict::Inconclusive } else { check.verdict };
        Self::of_part(severity, verdict.to_string(), verdict == CheckVerdict::Pass)
    }

    fn of_part(severity: Severity, verdict: String, passed: bool) -> Self {
        let text = match severity {
            Severity::Expected => "expected fail".to_owned(),
            Severity::Mismatch if passed => "unexpected pass".to_owned(),
            Severity::Warning => "warning".to_owned(),
            _ => verdict,
        };
        Self { severity, text }
    }
}
