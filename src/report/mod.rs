//! Results for people and for programs. Pure.

mod baseline;
mod checks;
mod clients;
mod exploration;
mod grid;
mod group;
mod html;
mod json;
mod junit;
mod list;
mod markdown;
mod scorecard;
mod sentence;
mod severity;
mod spread;
mod terminal;
#[cfg(test)]
mod tests;
mod words;

pub use exploration::ExplorationReport;
pub use json::{SCHEMA_VERSION, schema};
pub use terminal::outages;

use self::baseline::Comparison;
use self::group::{Group, Section};
use crate::analysis::verdict::RunResult;

/// Runs as every output arranges them.
pub struct Report<'a> {
    runs: &'a [RunResult],
    sections: Vec<Section<'a>>,
    baseline: Option<Comparison>,
}

impl<'a> Report<'a> {
    pub fn of(runs: &'a [RunResult]) -> Self {
        Self { runs, sections: group::sections(runs), baseline: None }
    }

    /// Adds what has changed since some earlier runs.
    pub fn against(self, earlier: &[RunResult]) -> Self {
        Self { baseline: Some(baseline::compare(&self.sections, &group::sections(earlier))), ..self }
    }

    pub fn runs(&self) -> &'a [RunResult] {
        self.runs
    }

    fn groups(&self) -> impl Iterator<Item = &Group<'a>> {
        group::all(&self.sections)
    }
}
