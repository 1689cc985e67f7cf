//! `junit.xml`: a suite for each run, and a case for each SLO, assertion and check.

use std::time::Duration;

use anyhow::Result;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::sentence::sentence;
use super::severity::{Badge, Severity};
use super::{Report, checks, words};
use crate::analysis::verdict::{RunResult, SloResult, StepResult};
use crate::model::text::printable;
use crate::model::{Check, Verdict};

struct Case {
    name: String,
    severity: Severity,
    message: String,
    details: Vec<String>,
}

impl Report<'_> {
    pub fn junit(&self) -> Result<String> {
        let mut report = quick_junit::Report::new("dnsdrill");
        let runs = self.groups().flat_map(|group| group.numbered(&group.title));
        report.add_test_suites(runs.map(|(name, run)| suite(&printable(&name), run)));
        Ok(report.to_string()?)
    }
}

fn suite(name: &str, run: &RunResult) -> TestSuite {
    let assertions = run.steps.iter().zip(1..).filter(|(step, _)| step.kind == "assert" || step.failed);
    let mut cases: Vec<Case> = (run.slo.iter().map(|one| slo(run, one)))
        .chain(assertions.map(|(step, number)| assertion(step, number)))
        .chain(run.checks.iter().map(|one| check(run, one)))
        .collect();
    let severity = Severity::of_run(run);
    for case in &mut cases {
        // What went wrong in a run that cannot be trusted is no finding, and a run that was skipped has none.
        if severity == Severity::Skipped || (severity, case.severity) == (Severity::Unknown, Severity::Mismatch) {
            case.severity = severity;
        }
        if run.accepted && !case.severity.is_as_expected() {
            (case.severity, case.message) = (Severity::Skipped, format!("accepted: {}", case.message));
        }
    }
    // The suite always ends as the run does, also where no single case is to blame.
    let unexplained = !severity.is_as_expected() && cases.iter().all(|case| case.severity != severity);
    if unexplained || matches!(run.verdict, Verdict::Inconclusive | Verdict::Skipped) {
        cases.push(Case {
            name: "run".to_owned(),
            severity,
            message: run.reasons.join("; "),
            details: run.reasons.clone(),
        });
    }

    cases.extend(run.about.command_exit.map(|code| Case {
        name: "watched command".to_owned(),
        severity: if code == 0 { Severity::Good } else { Severity::Mismatch },
        message: format!("it exited with {code}"),
        details: Vec::new(),
    }));

    let mut suite = TestSuite::new(name);
    suite.set_time(Duration::try_from_secs_f64(run.duration_ms / 1000.0).unwrap_or_default());
    let caveats = words::caveats(run).map(|(what, note)| format!("{what}: {note}"));
    suite.set_system_out(printable(&[sentence(run)].into_iter().chain(caveats).collect::<Vec<_>>().join("\n")));
    let cluster = run.about.cluster.as_ref().map(ToString::to_string);
    let facts = run.versions.iter().map(|(name, value)| (name.as_str(), value));
    let facts = facts.chain(run.about.command.iter().map(|command| ("command", command)));
    let facts = facts.chain(cluster.iter().map(|origin| ("cluster", origin)));
    suite.add_properties(facts.map(|(name, value)| (printable(name), printable(value))));
    suite.add_test_cases(cases.into_iter().map(|case| test_case(name, case)));
    suite
}

fn test_case(suite: &str, Case { name, severity, message, details }: Case) -> TestCase {
    let mut status = match severity {
        Severity::Good | Severity::Expected | Severity::Warning => TestCaseStatus::success(),
        Severity::Skipped => TestCaseStatus::skipped(),
        Severity::Unknown => TestCaseStatus::non_success(NonSuccessKind::Error),
        Severity::Mismatch => TestCaseStatus::non_success(NonSuccessKind::Failure),
    };
    let (message, details) = (printable(&message), printable(&details.join("\n")));
    status.set_message(&message).set_description(&details);
    let mut case = TestCase::new(printable(&name), status);
    case.set_classname(suite);
    if matches!(case.status, TestCaseStatus::Success { .. }) {
        case.set_system_out(format!("{message}\n{details}").trim_end());
    }
    case
}

fn slo(run: &RunResult, slo: &SloResult) -> Case {
    let measured = format!("{}: {}, against {}", Badge::of_slo(slo).text, words::measured(slo), words::limit(slo));
    let details = [
        words::slo_bounds(slo),
        slo.worst_stream.as_ref().map(|stream| format!("worst stream: {stream}")),
        (slo.verdict != Verdict::Pass).then(|| sentence(run)),
    ];
    Case {
        name: format!("slo {}", slo.id),
        severity: Severity::of_slo(slo),
        message: slo.deviation.as_ref().map_or(measured.clone(), |(_, reason)| format!("{reason}; {measured}")),
        details: details.into_iter().flatten().collect(),
    }
}

fn assertion(step: &StepResult, number: usize) -> Case {
    Case {
        name: format!("step {number}: {}", step.description),
        severity: if step.failed { Severity::Mismatch } else { Severity::Good },
        message: step.note.clone().unwrap_or_default(),
        details: Vec::new(),
    }
}

fn check(run: &RunResult, check: &Check) -> Case {
    let Badge { severity, text } = Badge::of_check(check);
    let reason = check.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    Case {
        name: format!("check {}", checks::name(run, check)),
        severity,
        message: format!("{text} ({}, {}){reason}", check.level, check.clause),
        details: checks::findings(check).iter().map(|(what, text)| format!("{what}: {text}")).collect(),
    }
}
