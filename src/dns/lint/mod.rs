//! Finds hazards in manifests and Corefiles without a cluster. Pure: docs/check.md states the rules.

mod annotations;
mod availability;
mod chain;
mod config;
mod forwarding;
mod input;
mod nearness;
mod options;
mod permission;
mod ports;
mod probes;
mod refusals;
mod report;
mod shutdown;
mod texts;
mod waivers;

use std::collections::{HashMap, HashSet};

pub use input::mentions_dns;
pub use options::{Answer, Options, Question};
pub use refusals::explain;
pub use report::{RENDERED, Report, Rule, Severity};

use self::input::Input;
use self::texts::Corefile;
use crate::dns::manifest::File;
use crate::dns::manifest::dns::Program;
use crate::model::{Diagnostic, Diagnostics};

pub fn lint(files: &[File], options: &Options) -> Result<Report, Diagnostics> {
    let (input, mut report) = (Input::read(files, options)?, Report::default());
    let workloads = input.workloads();
    let corefiles = Corefile::all(&input, &workloads, options);
    if let Some(refusal) = corefiles.iter().find_map(Corefile::limit) {
        return Err(Diagnostics(vec![refusal]));
    }
    report.not_looked_into = [&options.not_looked_into[..], &input.not_looked_into].concat();
    if workloads.is_empty() && corefiles.is_empty() && !input.has_dns_pod() {
        let reasons: String = report.not_looked_into.iter().map(|it| format!("\n  not looked into: {it}")).collect();
        let problem = Diagnostic::new(format!(
            "the input holds no DNS: neither a Corefile nor a workload that serves it{reasons}"
        ));
        return Err(Diagnostics(vec![problem.help("name its manifests, its kustomization or its chart")]));
    }

    config::placeholders(&input, &mut report);
    for corefile in &corefiles {
        refusals::lint(corefile, options.answers.as_ref(), &mut report);
        shutdown::lameduck(corefile, &mut report);
        chain::lint(corefile, &mut report);
        forwarding::to_itself(&input, corefile, &mut report);
    }
    let read = corefiles.iter().filter_map(|corefile| Some((corefile.reader?.position, corefile)));
    let read: HashMap<usize, &Corefile<'_>> = read.collect();
    for workload in &workloads {
        let own = read.get(&workload.position).copied();
        config::keys(&input, workload, &mut report);
        availability::lint(&input, workload, own, &mut report);
        permission::endpoint_slices(&input, workload, own, &mut report);
        if let Some(subject) = ports::Subject::of(workload, own) {
            ports::lint(&input, &subject, own, &mut report);
            subject.probes(&mut report);
        }
        shutdown::tolerations(workload, &mut report);
        own.inspect(|own| forwarding::past_the_central_server(&input, own, &read, &mut report));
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
        let has_whole = corefiles.iter().any(|corefile| !corefile.is_import);
        let lacking = [(Rule::CorefileRefused, corefiles.is_empty()), (Rule::NoLameduck, !has_whole)];
        for (rule, _) in lacking.into_iter().filter(|(_, lacks)| *lacks) {
            report.cannot_tell(rule, "the input has no whole Corefile");
        }
    }
    let used: HashSet<&String> = input
        .used_files()
        .into_iter()
        .chain(corefiles.iter().flat_map(Corefile::files))
        .map(|file| &file.name)
        .collect();
    report.skipped_files = options.found.iter().filter(|name| !used.contains(name)).count();
    report.sort(files);
    waivers::apply(files, &mut report).map_err(|problem| Diagnostics(vec![problem]))?;
    Ok(report)
}
