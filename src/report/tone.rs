//! How a verdict is to be taken. An expected failure looks different from a surprise in every output.

use serde::Serialize;

use super::list::distinct;
use crate::analysis::verdict::{RunResult, SloResult, Standing, odd_check};
use crate::model::{Check, CheckVerdict, Verdict};

/// Ordered by how much attention it calls for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Good,
    Expected,
    Skipped,
    /// A check that is not binding did not pass.
    Warning,
    Unknown,
    Surprise,
}

impl Tone {
    fn new(verdict: Verdict, standing: Standing) -> Self {
        match (standing, verdict) {
            (Standing::Surprise, _) => Tone::Surprise,
            (Standing::Unknown, _) => Tone::Unknown,
            (Standing::Skipped, _) => Tone::Skipped,
            (Standing::AsExpected, Verdict::Pass) => Tone::Good,
            (Standing::AsExpected, _) => Tone::Expected,
        }
    }

    pub fn of_run(run: &RunResult) -> Self {
        Self::new(run.verdict, run.standing)
    }

    pub fn of_slo(slo: &SloResult) -> Self {
        Self::new(slo.verdict, slo.deviation.as_ref().map_or(Standing::AsExpected, |(standing, _)| *standing))
    }

    pub fn of_check(check: &Check) -> Self {
        match (odd_check(check), check.verdict) {
            (Some((standing, _)), _) => Self::new(Verdict::Fail, standing),
            (None, CheckVerdict::Pass) => Tone::Good,
            (None, CheckVerdict::Skipped) => Tone::Skipped,
            (None, _) if check.expected_to_fail => Tone::Expected,
            (None, _) => Tone::Warning,
        }
    }

    pub fn is_as_expected(self) -> bool {
        self <= Tone::Expected
    }
}

/// A verdict in words.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Badge {
    pub tone: Tone,
    pub text: String,
}

impl Badge {
    /// Each distinct badge once, with its count if there are several runs.
    pub fn tally(badges: impl Iterator<Item = Badge>) -> Vec<Badge> {
        let all: Vec<Badge> = badges.collect();
        let counted = |badge: &Badge| match all.iter().filter(|other| *other == badge).count() {
            _ if all.len() == 1 => badge.clone(),
            count => Badge { tone: badge.tone, text: format!("{count} × {}", badge.text) },
        };
        distinct(&all).into_iter().map(counted).collect()
    }

    pub fn of_run(run: &RunResult) -> Self {
        let text = match (run.verdict, run.standing) {
            (Verdict::Pass, Standing::AsExpected) => "pass",
            (Verdict::Pass, _) => "PASS, UNEXPECTED",
            (Verdict::Fail, Standing::AsExpected) => "fail, as expected",
            (Verdict::Fail, Standing::Unknown) => "fail, IN PART INCONCLUSIVE",
            (Verdict::Fail, _) if run.expected == Verdict::Fail => "FAIL, NOT AS EXPECTED",
            (Verdict::Fail, _) => "FAIL",
            (Verdict::Inconclusive, _) => "INCONCLUSIVE",
            (Verdict::Skipped, _) => "skipped",
        };
        Self { tone: Tone::of_run(run), text: text.to_owned() }
    }

    pub fn of_slo(slo: &SloResult) -> Self {
        Self::of_part(Tone::of_slo(slo), slo.verdict.to_string(), slo.verdict == Verdict::Pass)
    }

    pub fn of_check(check: &Check) -> Self {
        let tone = Tone::of_check(check);
        // A check that had to fail and was skipped leaves its run in doubt.
        let verdict = if tone == Tone::Unknown { CheckVerdict::Inconclusive } else { check.verdict };
        Self::of_part(tone, verdict.to_string(), verdict == CheckVerdict::Pass)
    }

    fn of_part(tone: Tone, verdict: String, passed: bool) -> Self {
        let text = match tone {
            Tone::Expected => "expected fail".to_owned(),
            Tone::Surprise if passed => "unexpected pass".to_owned(),
            Tone::Warning => "warning".to_owned(),
            _ => verdict,
        };
        Self { tone, text }
    }
}
