//! The SLOs of a scenario file, laid over runs that were recorded with others.

use std::collections::BTreeSet;

use crate::analysis::verdict::{Window, can_show};
use crate::history::History;
use crate::model::{Diagnostic, Objective, Slo, text};
use crate::scenario::Plan;

pub struct SloOverride {
    /// The file's name in messages.
    label: String,
    plans: Vec<Plan>,
    /// The scenario whose runs it judges.
    scenario: String,
}

impl SloOverride {
    /// The file is for the runs that bear its name, or else for all of them, if they are of one scenario.
    pub fn new<'a>(
        label: String,
        plans: Vec<Plan>,
        runs: impl Iterator<Item = &'a History>,
    ) -> Result<Self, Diagnostic> {
        let stored: BTreeSet<&String> = runs.map(|history| &history.about.scenario).collect();
        let name = &plans[0].name;
        let Some(scenario) = stored.get(name).or(stored.first().filter(|_| stored.len() == 1)) else {
            return Err(Diagnostic::new(format!(
                "{label} is named {name:?}, but the runs are of {}",
                text::list(&stored, "and")
            ))
            .help("give it one of these names, or name the folder of one scenario"));
        };
        Ok(Self { scenario: (*scenario).clone(), label, plans })
    }

    /// Replaces the SLOs and the expectation of a run that the file is for, and then returns the file's name.
    pub fn impose(&self, history: &mut History) -> Result<Option<String>, Diagnostic> {
        let (label, variant) = (&self.label, &history.about.variant);
        if history.about.scenario != self.scenario {
            return Ok(None);
        }
        let only = self.plans.first().filter(|_| self.plans.len() == 1);
        let plan = self.plans.iter().find(|plan| plan.variant == *variant).or(only).ok_or_else(|| {
            Diagnostic::new(format!("{label} has no variant {variant:?}"))
                .help("add it, or name only the folders of the variants that it has")
        })?;
        // A run that broke off lacks steps and streams for its own reasons, and stays inconclusive.
        for slo in plan.slo.iter().filter(|_| history.problems.is_empty() && history.aborted.is_none()) {
            if let Some(lack) = lack(slo, history) {
                return Err(lack.context(format!("SLO {} of {label} cannot judge {}/{variant}", slo.id, self.scenario)));
            }
        }
        (history.slo, history.expect) = (plan.slo.clone(), plan.expect.clone());
        Ok(Some(label.clone()))
    }
}

/// What an SLO names or needs, and the run does not have.
fn lack(slo: &Slo, history: &History) -> Option<Diagnostic> {
    fn missing<'a>(
        what: &str,
        mut wanted: impl Iterator<Item = String>,
        known: impl Iterator<Item = &'a String>,
    ) -> Option<Diagnostic> {
        let known: BTreeSet<&String> = known.collect();
        let name = wanted.find(|name| !known.contains(name))?;
        Some(Diagnostic::new(format!("that run has no {what} {name:?}")).help(text::suggest(&name, known)))
    }

    let steps = slo.steps().map(str::to_owned);
    let streams = || history.streams.iter();
    let selectors: Vec<String> = streams().map(|stream| history.selector(&stream.node).to_owned()).collect();
    missing("step", steps, history.steps.iter().filter_map(|step| step.id.as_ref()))
        .or_else(|| missing("probe", slo.probes.iter().cloned(), streams().map(|stream| &stream.probe)))
        .or_else(|| missing("probe on", slo.nodes.iter().map(ToString::to_string), selectors.iter()))
        .or_else(|| lack_of_evidence(slo, history))
}

fn lack_of_evidence(slo: &Slo, history: &History) -> Option<Diagnostic> {
    let window = Window::of(slo, history)?;
    let covered = history.streams.iter().filter(|stream| stream.is_judged_by(slo, history.selector(&stream.node)));
    let able = covered.filter(|stream| can_show(&slo.objective, stream, window));
    match able.map(|stream| stream.spec.interval).max() {
        Some(interval) => slo.objective.validate_interval(interval).err(),
        None => matches!(slo.objective, Objective::MaxPropagation(_))
            .then(|| Diagnostic::new("none of its probes asked for a record that changed").help("leave this SLO out")),
    }
}
