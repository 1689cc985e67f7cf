//! Finds hazards in manifests and Corefiles without a cluster. Pure: docs/check.md states the rules.

mod availability;
mod config;
mod corefile;
mod input;
mod permission;
mod report;

pub use report::{Report, Rule, Severity};

use self::input::Input;
use crate::dns::corefile::Version;
use crate::dns::manifest::File;
use crate::dns::manifest::dns::Program;
use crate::model::Diagnostics;

/// Checks files that together make one installation. `coredns` wins over the tags of their images.
pub fn lint(files: &[File], coredns: Option<Version>) -> Result<Report, Diagnostics> {
    let input = Input::read(files, coredns)?;
    let (workloads, mut report) = (input.workloads(), Report::default());
    let corefiles = input.corefiles(&workloads);
    if let Some(refusal) = corefiles.iter().find_map(input::Text::refusal) {
        return Err(Diagnostics(vec![refusal]));
    }

    config::placeholders(&input, &mut report);
    for text in &corefiles {
        corefile::refusals(text, &mut report);
        corefile::lameduck(text, &mut report);
    }
    for workload in &workloads {
        let own = corefiles.iter().find(|text| !text.is_import && text.reader.is_some_and(|it| it.is(workload)));
        config::keys(&input, workload, &mut report);
        availability::lint(&input, workload, &workloads, own, &mut report);
        permission::endpoint_slices(&input, workload, own, &mut report);
        if own.is_none() && workload.server.program != Program::Other {
            for rule in [Rule::CorefileRefused, Rule::NoLameduck] {
                report.cannot_tell(rule, format!("the Corefile of {} is not in the input", workload.title()));
            }
        }
    }
    if workloads.is_empty() {
        for rule in Rule::ON_WORKLOADS {
            report.cannot_tell(rule, "the input has no Deployment or DaemonSet that serves DNS");
        }
        let has_whole = corefiles.iter().any(|text| !text.is_import);
        let lacking = [(Rule::CorefileRefused, corefiles.is_empty()), (Rule::NoLameduck, !has_whole)];
        for (rule, _) in lacking.into_iter().filter(|(_, lacks)| *lacks) {
            report.cannot_tell(rule, "the input has no whole Corefile");
        }
    }
    report.sort(files);
    Ok(report)
}
