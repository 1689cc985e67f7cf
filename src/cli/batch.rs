//! From plans to reports and an exit code.

use std::path::PathBuf;

use anyhow::Result;

use super::exit::Exit;
use super::gate::Gate;
use super::outputs::{claim_folder, publish, release_folder};
use super::print::Format;
use super::runtime::with_runtime;
use crate::run::Batch;
use crate::run::provider::Provider;
use crate::scenario::Plan;

pub struct Options {
    /// The folder that the user has named for the results.
    pub out: Option<PathBuf>,
    pub jobs: usize,
    pub keep: bool,
    pub format: Format,
    pub gate: Gate,
}

impl Options {
    pub fn one_at_a_time(out: Option<PathBuf>, format: Format) -> Self {
        Self { out, jobs: 1, keep: false, format, gate: Gate::default() }
    }
}

pub fn run(plans: &[Plan], provider: impl Future<Output = Result<impl Provider>>, options: Options) -> Result<Exit> {
    let Options { out: chosen, jobs, keep, format, gate } = options;
    with_runtime(async |interrupt| {
        let (mut provider, out) = (provider.await?, claim_folder(chosen.as_deref())?);
        let (mut results, outcome) = Batch { out: Some(&out), jobs, keep, interrupt }.run(plans, &mut provider).await;
        if results.is_empty() {
            release_folder(chosen.as_deref(), &out);
            return outcome.map(|()| Exit::Inconclusive);
        }
        Ok(publish(gate.judge(&mut results), &out, format, outcome))
    })
}
