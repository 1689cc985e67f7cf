use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shape::variant_name;

/// What became of one query. All but `Ok` are failures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Ok,
    Wrong,
    Stale,
    NxDomain,
    NoData,
    ServFail,
    Refused,
    Rejected,
    Timeout,
    Malformed,
    Slow,
    NotImp,
    FormErr,
    Referral,
    // No query left, since a probe with `server: replicas` had none to ask.
    NoReplica,
}

impl Outcome {
    pub fn is_failure(self) -> bool {
        self != Outcome::Ok
    }

    /// Whether the server said anything.
    pub fn is_reply(self) -> bool {
        !matches!(self, Outcome::Timeout | Outcome::Rejected | Outcome::NoReplica)
    }

    /// Whether the right answer came, however late.
    pub fn is_right(self) -> bool {
        matches!(self, Outcome::Ok | Outcome::Slow)
    }

    /// Whether the server answered with something untrue.
    pub fn is_wrong_answer(self) -> bool {
        matches!(self, Outcome::Wrong | Outcome::Stale | Outcome::NxDomain | Outcome::NoData)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&variant_name(self))
    }
}

/// Ordered from best to worst, so that the verdict of a whole is the maximum of its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    /// Of a whole run, which did not take place.
    Skipped,
    Inconclusive,
    Fail,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&variant_name(self))
    }
}
