//! What the rules found, and what they could not tell.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::sync::LazyLock;

use serde::Serialize;
use serde_json::Value;

use super::options::Question;
use crate::dns::manifest::{File, Object};
use crate::model::Diagnostic;
use crate::model::shape::variant_name;

/// Ends the name of a file that a tool has rendered from the one of that name. Its lines are those of the result.
pub const RENDERED: &str = " (rendered)";
const WAIVER: &str = "waive.dnsdrill.io/";

macro_rules! rules {
    ($($rule:ident),*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum Rule { $($rule),* }

        impl Rule {
            pub(super) const ALL: &[Rule] = &[$(Rule::$rule),*];
        }
    };
}

rules!(
    MissingConfigKey,
    Placeholder,
    CorefileRefused,
    EndpointslicePermission,
    ServiceSelector,
    ServicePort,
    ProbePort,
    BindCapability,
    ForwardsToItself,
    SwallowedZone,
    NxdomainForType,
    OneWayRewrite,
    StaleDenial,
    CacheBypass,
    SingleReplica,
    ReplicasShareNode,
    NoDisruptionBudget,
    BudgetBlocksDrain,
    NoLameduck,
    GracePeriod,
    ToleratesDeadNode,
    NoReadinessProbe,
    RolloutToZero
);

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
    /// The rules that annotations waive for its object, each with the reason.
    #[serde(skip)]
    pub(super) waivers: Vec<(String, String)>,
}

impl Place {
    pub(super) fn of(object: &Object<'_>, path: &str) -> Self {
        let annotations = object.value["metadata"]["annotations"].as_object().into_iter().flatten();
        let waiver = |(key, reason): (&String, &Value)| {
            Some((key.strip_prefix(WAIVER)?.to_owned(), reason.as_str()?.to_owned()))
        };
        Self { waivers: annotations.filter_map(waiver).collect(), ..Self::in_file(object.file, object.line(path)) }
    }

    pub(super) fn in_file(file: &File, line: usize) -> Self {
        Self { file: file.name.clone(), line, waivers: Vec::new() }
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

impl Finding {
    /// Names the scenario that `scenarios.yaml` has under this key.
    pub(super) fn show(&mut self, key: &str) {
        self.scenario = SCENARIOS.get(key).cloned();
    }
}

#[derive(Debug, Serialize)]
pub struct Waived {
    #[serde(flatten)]
    pub finding: Finding,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Untold {
    pub rule: Rule,
    pub reason: String,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub findings: Vec<Finding>,
    pub could_not_tell: Vec<Untold>,
    pub waived: Vec<Waived>,
    pub not_looked_into: Vec<String>,
    /// Those of folders that hold no part of the DNS.
    pub skipped_files: usize,
    #[serde(skip)]
    pub questions: Vec<Question>,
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
        self.could_not_tell.push(Untold { rule, reason: reason.into() });
    }

    pub(super) fn sort(&mut self, files: &[File]) {
        let order: HashMap<&String, usize> = files.iter().map(|file| &file.name).zip(0..).collect();
        let position = |place: &Place| (order.get(&place.file).copied(), place.line);
        self.findings.sort_by_cached_key(|finding| (position(&finding.place), finding.rule, finding.message.clone()));
        // Workloads may share a Corefile or a role.
        self.findings.dedup();
        let mut seen = HashSet::new();
        self.could_not_tell.retain(|untold| seen.insert(untold.clone()));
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
        let remarks = self.remarks();
        remarks.iter().try_for_each(|remark| writeln!(f, "{remark}"))?;
        writeln!(f, "{}{}", if remarks.is_empty() { "" } else { "\n" }, self.summary())
    }
}

fn counted(count: usize, word: &str) -> String {
    format!("{count} {word}{}", if count == 1 { "" } else { "s" })
}

impl Report {
    /// All that fails nothing, a line each.
    pub(super) fn remarks(&self) -> Vec<String> {
        let (mut reasons, mut rules) = (Vec::new(), HashMap::<&str, Vec<String>>::new());
        for Untold { rule, reason } in &self.could_not_tell {
            let own = rules.entry(reason).or_default();
            reasons.extend(own.is_empty().then_some(reason.as_str()));
            own.push(variant_name(rule));
        }
        let waived = self.waived.iter().map(|Waived { finding: Finding { rule, place, .. }, reason }| {
            format!("waived: {}:{} [{}]: {reason}", place.file, place.line, variant_name(rule))
        });
        let untold = reasons.iter().map(|reason| format!("could not tell: {reason} [{}]", rules[reason].join(", ")));
        waived.chain(untold).chain(self.not_looked_into.iter().map(|what| format!("not looked into: {what}"))).collect()
    }

    pub(super) fn summary(&self) -> String {
        let untold = self.could_not_tell.chunk_by(|a, b| a.rule == b.rule).count();
        let parts = [
            (
                true,
                format!(
                    "{}, {}",
                    counted(self.count(Severity::Error), "error"),
                    counted(self.count(Severity::Warning), "warning")
                ),
            ),
            (!self.waived.is_empty(), format!("{} waived", self.waived.len())),
            (untold > 0, format!("{} could not tell", counted(untold, "rule"))),
            (self.skipped_files > 0, format!("skipped {} without DNS", counted(self.skipped_files, "file"))),
        ];
        parts.into_iter().filter_map(|(applies, part)| applies.then_some(part)).collect::<Vec<_>>().join("; ")
    }
}
