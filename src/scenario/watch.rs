//! The plan of `dnsdrill watch`.

use std::ffi::OsString;

use super::step::{Observe, ObserveUntilSignal, WatchedCommand};
use super::{Action, Ask, Nodes, Plan, Preset, Probe, Step};
use crate::model::{Diagnostic, Slo, Span};

/// The ids of the steps that SLOs can name.
const COMMAND: &str = "command";
const SETTLE: &str = "settle";

impl Plan {
    /// Runs the command, if there is one, and then observes for `length` or until a signal.
    pub fn watch(
        probes: Vec<Probe>,
        slo: Vec<Slo>,
        command: &[OsString],
        length: Option<Span>,
    ) -> Result<Plan, Diagnostic> {
        let command = command.split_first().map(|(program, arguments)| {
            Action::WatchedCommand(WatchedCommand { program: program.clone(), arguments: arguments.to_vec() })
        });
        // Without a limit, a signal is the normal end. Otherwise an outage may have been about to begin.
        let settle =
            length.map_or(Action::ObserveUntilSignal(ObserveUntilSignal(None)), |it| Action::Observe(Observe(it)));
        let steps = command.map(|command| Step::new(Some(COMMAND), command)).into_iter();
        let steps = steps.chain([Step::new(Some(SETTLE), settle)]).collect();
        let plan = Plan { probes, slo, steps, ..Plan::new("watch") };
        validate_probes(&plan.probes).and(validate_slos(&plan)).map(|()| plan)
    }
}

fn validate_probes(probes: &[Probe]) -> Result<(), Diagnostic> {
    if probes.is_empty() {
        return Err(Diagnostic::new("the scenario has no probe").help("leave `probes` out for one on every node"));
    }
    for probe in probes {
        if probe.nodes != Nodes::All || probe.asker().namespace.is_some() {
            return Err(Diagnostic::new(format!("probe {} has `nodes` or `namespace`", probe.name))
                .help("watch probes from every node, in a namespace of its own: leave these keys out"));
        }
        if matches!(probe.ask, Ask::Record { .. } | Ask::Preset(Preset::Nodes | Preset::External)) {
            return Err(Diagnostic::new(format!(
                "probe {} asks for a name that only a scenario's cluster has",
                probe.name
            ))
            .help("ask for service, headless, unique, or {name, expect}"));
        }
    }
    Ok(())
}

fn validate_slos(plan: &Plan) -> Result<(), Diagnostic> {
    for slo in &plan.slo {
        if let Some(id) = slo.steps().find(|id| plan.steps.iter().all(|step| step.id.as_deref() != Some(id))) {
            return Err(Diagnostic::new(format!("SLO {} names the step {id:?}", slo.id))
                .help(format!("watch has the step {COMMAND:?} if it runs one, and then {SETTLE:?}")));
        }
        if !slo.nodes.is_empty() {
            return Err(Diagnostic::new(format!("SLO {} names nodes of a scenario's cluster", slo.id))
                .help("leave `nodes` out"));
        }
    }
    Ok(())
}
