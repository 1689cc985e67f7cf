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
mod regression;
mod scorecard;
mod sentence;
mod severity;
mod spread;
mod terminal;
#[cfg(test)]
mod tests;
mod words;

pub use baseline::Comparison;
pub use exploration::ExplorationReport;
pub use json::{SCHEMA_VERSION, schema};
pub use terminal::outages;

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

    /// Adds how the other candidates differ from this one.
    pub fn against_candidate(self, name: &str) -> Self {
        Self { baseline: Some(baseline::compare_candidates(&self.sections, name)), ..self }
    }

    pub fn comparison(&self) -> Option<&Comparison> {
        self.baseline.as_ref()
    }

    fn headline(&self) -> String {
        let worse = self.comparison().and_then(Comparison::worsening).map(|worse| format!("; {worse}"));
        words::headline(self.runs) + &worse.unwrap_or_default()
    }

    pub fn runs(&self) -> &'a [RunResult] {
        self.runs
    }

    fn groups(&self) -> impl Iterator<Item = &Group<'a>> {
        group::all(&self.sections)
    }
}
