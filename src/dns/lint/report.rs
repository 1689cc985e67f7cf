//! What the rules found, and what they could not tell.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use serde::Serialize;

use crate::dns::manifest::{File, Object};
use crate::model::Diagnostic;
use crate::model::shape::variant_name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    MissingConfigKey,
    Placeholder,
    CorefileRefused,
    EndpointslicePermission,
    SingleReplica,
    ReplicasShareNode,
    NoDisruptionBudget,
    NoLameduck,
    NoReadinessProbe,
    RolloutToZero,
}

impl Rule {
    pub(super) const ON_WORKLOADS: [Rule; 7] = [
        Rule::MissingConfigKey,
        Rule::EndpointslicePermission,
        Rule::SingleReplica,
        Rule::ReplicasShareNode,
        Rule::NoDisruptionBudget,
        Rule::NoReadinessProbe,
        Rule::RolloutToZero,
    ];
}

/// The built-in scenario that shows each rule's hazard, by the rule's name.
static SCENARIOS: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    serde_saphyr::from_str(include_str!("scenarios.yaml")).expect("scenarios.yaml is checked by tests")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// DNS will not work as it is.
    Error,
    /// It works until something ordinary happens.
    Warning,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Place {
    pub file: String,
    pub line: usize,
}

impl Place {
    pub(super) fn of(object: &Object<'_>, path: &str) -> Self {
        Self { file: object.file.name.clone(), line: object.line(path) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub rule: Rule,
    pub severity: Severity,
    #[serde(flatten)]
    pub place: Place,
    pub message: String,
    pub fix: String,
    pub scenario: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Untold {
    pub rule: Rule,
    pub reason: String,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub findings: Vec<Finding>,
    pub could_not_tell: Vec<Untold>,
}

impl Report {
    /// The problem's help is the fix.
    pub(super) fn add(&mut self, severity: Severity, rule: Rule, place: Place, problem: Diagnostic) {
        let (message, fix) = (problem.message, problem.help.expect("a finding has a fix"));
        let scenario = SCENARIOS.get(&variant_name(&rule)).cloned();
        self.findings.push(Finding { rule, severity, place, message, fix, scenario });
    }

    pub(super) fn error(&mut self, rule: Rule, place: Place, problem: Diagnostic) {
        self.add(Severity::Error, rule, place, problem);
    }

    pub(super) fn warn(&mut self, rule: Rule, place: Place, problem: Diagnostic) {
        self.add(Severity::Warning, rule, place, problem);
    }

    pub(super) fn cannot_tell(&mut self, rule: Rule, reason: impl Into<String>) {
        let untold = Untold { rule, reason: reason.into() };
        if !self.could_not_tell.contains(&untold) {
            self.could_not_tell.push(untold);
        }
    }

    pub(super) fn sort(&mut self, files: &[File]) {
        let position = |place: &Place| (files.iter().position(|file| file.name == place.file), place.line);
        self.findings.sort_by_cached_key(|finding| (position(&finding.place), finding.rule, finding.message.clone()));
        // Workloads may share a Corefile or a role.
        self.findings.dedup();
        self.could_not_tell.sort_by_key(|untold| untold.rule);
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Finding { rule, severity, place, message, fix, scenario } in &self.findings {
            let (severity, rule) = (variant_name(severity), variant_name(rule));
            writeln!(f, "{}:{}: {severity}: {message} [{rule}]\n  fix: {fix}", place.file, place.line)?;
            if let Some(scenario) = scenario {
                writeln!(f, "  see: dnsdrill scenario {scenario}")?;
            }
            writeln!(f)?;
        }
        let mut reasons: Vec<(&str, Vec<String>)> = Vec::new();
        for Untold { rule, reason } in &self.could_not_tell {
            match reasons.iter_mut().find(|(known, _)| known == reason) {
                Some((_, rules)) => rules.push(variant_name(rule)),
                None => reasons.push((reason, vec![variant_name(rule)])),
            }
        }
        for (reason, rules) in &reasons {
            writeln!(f, "could not tell: {reason} [{}]", rules.join(", "))?;
        }
        let counted = |count: usize, word: &str| format!("{count} {word}{}", if count == 1 { "" } else { "s" });
        let (errors, warnings) = (self.count(Severity::Error), self.count(Severity::Warning));
        write!(
            f,
            "{}{}, {}",
            if reasons.is_empty() { "" } else { "\n" },
            counted(errors, "error"),
            counted(warnings, "warning")
        )?;
        match self.could_not_tell.chunk_by(|a, b| a.rule == b.rule).count() {
            0 => writeln!(f),
            rules => writeln!(f, "; {} could not tell", counted(rules, "rule")),
        }
    }
}
