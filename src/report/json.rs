//! `result.json`, and its schema.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde::Serialize;

use super::Report;
use super::baseline::Comparison;
use super::group::Group;
use super::scorecard::Scorecard;
use super::spread::{Measure, Spread};
use crate::analysis::verdict::RunResult;

pub const SCHEMA_VERSION: u32 = 1;

/// Judged runs. Times are milliseconds from the start of the measurement. Later releases may add fields.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(title = "dnsdrill result")]
struct Document<'a> {
    #[schemars(extend("const" = SCHEMA_VERSION))]
    schema_version: u32,
    runs: &'a [RunResult],
    /// One entry for each variant that ran more than once.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    repeats: Vec<Repeats<'a>>,
    /// One for each topology that `--topology` named, if there are several scenarios or topologies.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    scorecards: Vec<Scorecard<'a>>,
    /// What has changed since the runs that `--baseline` named.
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<&'a Comparison>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Repeats<'a> {
    scenario: &'a str,
    variant: &'a str,
    /// The minor release.
    kubernetes: Option<&'a str>,
    runs: usize,
    /// The runs disagree in their own verdict, or in that of an SLO or a check.
    verdicts_differ: bool,
    spread: Vec<Spread>,
}

impl<'a> Repeats<'a> {
    fn of(group: &Group<'a>) -> Self {
        let measures = Measure::all(group.runs.iter().copied());
        Self {
            scenario: &group.runs[0].about.scenario,
            variant: &group.runs[0].about.variant,
            kubernetes: group.kubernetes,
            runs: group.runs.len(),
            verdicts_differ: group.verdicts_differ(),
            spread: measures.into_iter().filter_map(|measure| Spread::of(measure, group)).collect(),
        }
    }
}

impl Report<'_> {
    pub fn json(&self) -> String {
        let mut bytes = Vec::new();
        self.write_json(&mut bytes).expect("results are plain data");
        String::from_utf8(bytes).expect("JSON is text")
    }

    /// Piece by piece, since a long, bad run has tens of megabytes of gaps.
    pub fn write_json(&self, output: &mut impl std::io::Write) -> std::io::Result<()> {
        let document = Document {
            schema_version: SCHEMA_VERSION,
            runs: self.runs,
            repeats: self.groups().filter(|group| group.runs.len() > 1).map(Repeats::of).collect(),
            scorecards: self.scorecards(),
            baseline: self.baseline.as_ref(),
        };
        serde_json::to_writer_pretty(&mut *output, &document)?;
        writeln!(output)
    }
}

pub fn schema() -> Schema {
    SchemaSettings::draft07().for_serialize().into_generator().into_root_schema_for::<Document<'_>>()
}
