//! Finds all that is wrong with a plan before anything starts. It reads no file.

mod cluster;
mod findings;
mod limits;
mod measurable;
mod probes;
mod redaction;
mod sequence;
mod slos;

use findings::Findings;
pub(super) use findings::bad_name;

use super::Plan;
use crate::model::{Diagnostic, text};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Run,
    /// The SLOs will meet the probes of those runs, and not the plan's own.
    JudgeStoredRuns,
}

impl Plan {
    /// Every problem, each with its [`path`](Diagnostic::path). A plan that can run has none.
    #[must_use]
    pub fn validate(&self) -> Vec<Diagnostic> {
        self.validate_for(Purpose::Run)
    }

    pub(super) fn validate_for(&self, purpose: Purpose) -> Vec<Diagnostic> {
        let mut findings = Findings::default();
        if !limits::validate_size(self, &mut findings) {
            return findings.list;
        }
        limits::validate_rate(self, &mut findings);
        for (path, what, name) in [("name", "scenario", &self.name), ("variants", "variant", &self.variant)] {
            if !text::is_label(name) {
                findings.add(path, bad_name(what, name));
            }
        }
        cluster::validate(&self.cluster, &mut findings);
        probes::validate(self, &mut findings);
        sequence::validate(self, &mut findings);
        slos::validate(self, &mut findings);
        if purpose == Purpose::Run {
            measurable::validate(self, &mut findings);
            redaction::validate(self, &mut findings);
        }
        findings.list
    }

    pub(super) fn is_within_size_limits(&self) -> bool {
        limits::validate_size(self, &mut Findings::default())
    }
}
