//! What a conformance check found.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Verdict;

/// How firmly a check's clause is demanded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Must,
    Should,
    /// No specification says so, but common servers do it and applications have come to rely on it.
    Customary,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Level::Must => "MUST",
            Level::Should => "SHOULD",
            Level::Customary => "customary",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CheckVerdict {
    Skipped,
    Pass,
    Inconclusive,
    Fail,
}

impl fmt::Display for CheckVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&super::shape::variant_name(self))
    }
}

/// One check, over every node, server and transport that it was asked on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    pub id: String,
    /// Where the demand is written down.
    pub clause: String,
    pub level: Level,
    pub verdict: CheckVerdict,
    /// Its failure fails the run: it is a MUST, or the suite was strict.
    pub binding: bool,
    /// The scenario expects it to fail.
    pub expected_to_fail: bool,
    /// The first that was answered wrongly, or else the first of all.
    pub question: String,
    pub expected: String,
    pub got: String,
    /// How many answers were compared.
    pub asked: u32,
    /// Each node, server and transport that got a wrong answer.
    pub failed_at: Vec<String>,
    /// Why it was skipped, or is inconclusive.
    pub reason: Option<String>,
    /// The position of its step, counted from 1.
    pub step: usize,
}

impl Check {
    /// Its say in its run's verdict.
    pub fn counts_as(&self) -> Option<Verdict> {
        match self.verdict {
            CheckVerdict::Pass => Some(Verdict::Pass),
            CheckVerdict::Fail if self.binding => Some(Verdict::Fail),
            CheckVerdict::Inconclusive if self.binding => Some(Verdict::Inconclusive),
            _ => None,
        }
    }
}
