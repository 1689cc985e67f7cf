//! What a server said, and what it should have said.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Micros;

/// The content of a NOERROR or NXDOMAIN reply.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    /// The data of the records that answer the question, sorted. Empty for NODATA.
    Records(Vec<String>),
    /// Records that belong to another name or type.
    Unrelated,
    NxDomain,
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Answer::Records(records) if records.is_empty() => f.write_str("no record"),
            Answer::Records(records) => f.write_str(&records.join(", ")),
            Answer::Unrelated => f.write_str("records of another name or type"),
            Answer::NxDomain => f.write_str("NXDOMAIN"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Expected {
    /// Any record will do.
    Any,
    Exactly(Answer),
}

impl Expected {
    pub fn records(records: impl IntoIterator<Item = impl ToString>) -> Self {
        let mut records: Vec<String> = records.into_iter().map(|record| record.to_string()).collect();
        records.sort();
        records.dedup();
        Expected::Exactly(Answer::Records(records))
    }

    pub fn admits(&self, answer: &Answer) -> bool {
        match self {
            Expected::Any => matches!(answer, Answer::Records(records) if !records.is_empty()),
            Expected::Exactly(expected) => expected == answer,
        }
    }
}

impl fmt::Display for Expected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Expected::Any => f.write_str("any record"),
            Expected::Exactly(answer) => answer.fmt(f),
        }
    }
}

/// The right answer to one question, over time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Truth {
    pub initial: Expected,
    pub changes: Vec<TruthChange>,
}

impl Truth {
    pub fn at(&self, moment: Micros) -> &Expected {
        self.changes.iter().rfind(|change| change.begun <= moment).map_or(&self.initial, |change| &change.to)
    }
}

/// A change takes effect at some moment between `begun` and `done`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TruthChange {
    pub begun: Micros,
    pub done: Micros,
    pub to: Expected,
}

impl From<Expected> for Truth {
    fn from(initial: Expected) -> Self {
        Self { initial, changes: Vec::new() }
    }
}
