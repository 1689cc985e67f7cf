//! What the page says of one run, besides its timeline.

use serde_json::{Value, json};

use super::timeline;
use crate::analysis::diagnosis::{Diagnosis, Evidence};
use crate::analysis::verdict::{DisruptionResult, RunResult, StreamResult, Unit};
use crate::history::run_list::Listed;
use crate::history::{Log, Store};
use crate::model::{Check, Hop};
use crate::report::checks;
use crate::report::sentence::sentence;
use crate::report::severity::{Badge, Severity};
use crate::report::words::{self, shortened};

// What a page shows of a long, bad run. The rest is in result.json, and the page says so.
const MOST_DIAGNOSES: usize = 25;
const MOST_DISRUPTIONS: usize = 20;
const MOST_EVENTS: usize = 300;
const MOST_LOGS: usize = 12;
const LONGEST_LOG_LINE: usize = 400;
const LONGEST_TEXT: usize = 1000;
const LONGEST_DIFF: usize = 4000;

/// `length` is that of its timeline, in milliseconds.
pub fn view(run: &RunResult, length: f64) -> Value {
    let steps = run.steps.iter().map(|step| {
        json!({"step": step, "start": words::moment(step.start_ms), "took": words::millis(step.end_ms - step.start_ms)})
    });
    let (diagnoses, more_diagnoses) = words::longest_diagnoses(run, MOST_DIAGNOSES);
    let events = sampled(&run.events, MOST_EVENTS);
    json!({
        "about": run.about,
        "badge": Badge::of_run(run),
        "sentence": sentence(run),
        "reasons": checks::other_reasons(run),
        "timeline": (!run.streams.is_empty()).then(|| timeline::view(run, length, &events)),
        "diagnoses": diagnoses.iter().map(|one| diagnosis(run, one)).collect::<Vec<_>>(),
        "moreDiagnoses": more_diagnoses,
        "checkBadges": checks::badges(run.checks.iter()),
        "notableChecks": checks::notable(run).into_iter().map(|one| check(run, one)).collect::<Vec<_>>(),
        "passedChecks": run.checks.iter().filter(|one| Severity::of_check(one) == Severity::Good).map(|one| check(run, one)).collect::<Vec<_>>(),
        "steps": steps.collect::<Vec<_>>(),
        "streams": run.streams.iter().map(stream).collect::<Vec<_>>(),
        "events": events.iter().map(|event| evidence(event)).collect::<Vec<_>>(),
        "moreEvents": run.events.len() - events.len(),
        "logs": run.logs.iter().filter(|log| log.path != Store::INCOMPLETE).enumerate().map(log).collect::<Vec<_>>(),
        "incomplete": run.logs.iter().find(|log| log.path == Store::INCOMPLETE).map(|log| &log.last_lines),
        "folder": Listed::new(&run.about.scenario, &run.about.variant, run.about.repeat).folder(),
        "startedAt": run.started_at,
        "cluster": run.about.cluster.as_ref().map(ToString::to_string),
        "versions": run.versions.iter().collect::<Vec<_>>(),
        "params": run.about.params.iter().collect::<Vec<_>>(),
        "caveats": words::caveats(run).collect::<Vec<_>>(),
        "scenarioFile": run.scenario_file,
    })
}

fn log((place, log): (usize, &Log)) -> Value {
    let shown = log.last_lines.iter().filter(|_| place < MOST_LOGS).map(|line| shortened(line, LONGEST_LOG_LINE));
    let shown: Vec<String> = shown.collect();
    let extent = match shown.len() {
        count if count == log.lines => words::count(count, "line"),
        0 => format!("{}, not shown here", words::count(log.lines, "line")),
        count => format!("the last {count} of {} lines", log.lines),
    };
    json!({"path": log.path, "extent": extent, "text": shown.join("\n")})
}

/// At most `most`, from all over the list.
fn sampled<T>(items: &[T], most: usize) -> Vec<&T> {
    let count = items.len().min(most);
    (0..count).map(|index| &items[index * items.len() / count]).collect()
}

fn diagnosis(run: &RunResult, diagnosis: &Diagnosis) -> Value {
    let [from, to] = [diagnosis.start_ms, diagnosis.end_ms].map(words::moment);
    let hop = diagnosis.hop.map(|hop| match hop {
        Hop::Client => "the pod's own resolver",
        Hop::NodeCache => "the node's cache",
        Hop::Service => "the Service, or the network behind it",
        Hop::Replica => "a replica",
        Hop::Upstream => "the upstream resolver",
    });
    json!({
        "when": if from == to { format!("at {from}") } else { format!("from {from} to {to}") },
        "what": if diagnosis.is_of_strays { "Stray losses" } else { "Disruption" },
        "hop": hop,
        "summary": diagnosis.summary,
        "disruptions": disruptions(run, diagnosis),
        "evidence": diagnosis.evidence.iter().map(evidence).collect::<Vec<_>>(),
    })
}

/// The longest of the disruptions that have this diagnosis, in the order of time.
fn disruptions(run: &RunResult, diagnosis: &Diagnosis) -> Value {
    let mut found: Vec<_> =
        run.disruptions().filter(|(_, one)| std::ptr::eq(&run.diagnoses[one.diagnosis], diagnosis)).collect();
    let more = found.len().saturating_sub(MOST_DISRUPTIONS);
    found.sort_by(|(_, a), (_, b)| b.extent.length_ms.total_cmp(&a.extent.length_ms));
    found.truncate(MOST_DISRUPTIONS);
    found.sort_by(|(_, a), (_, b)| a.extent.start_ms.total_cmp(&b.extent.start_ms));
    let row = |(stream, one): (&StreamResult, &DisruptionResult)| {
        let margin = (one.extent.length_ms / 5.0).max(20.0 * stream.interval_ms);
        json!({
            "stream": stream.label,
            "from": (one.extent.start_ms - margin).round(),
            "to": (one.extent.start_ms + one.extent.length_ms + margin).round(),
            "start": words::moment(one.extent.start_ms),
            "length": words::length(&one.extent),
            "bounds": words::bounds(Unit::Ms, one.extent.bounds()),
            "lost": words::millis(one.lost_ms),
            "loss": words::loss(one),
            "failure": one.commonest_failure,
        })
    };
    json!({"rows": found.into_iter().map(row).collect::<Vec<_>>(), "more": more})
}

fn evidence(evidence: &Evidence) -> Value {
    let line = |text: &str| {
        let class = match text.as_bytes() {
            [b'@', b'@', ..] | [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => "place",
            [b'+', ..] => "added",
            [b'-', ..] => "removed",
            _ => "",
        };
        json!([class, text])
    };
    json!({
        "at": words::moment(evidence.at_ms),
        "kind": evidence.kind,
        "subject": evidence.subject,
        "text": shortened(&evidence.text, LONGEST_TEXT),
        "diff": evidence.diff.as_ref().map(|diff| shortened(diff, LONGEST_DIFF).lines().map(line).collect::<Vec<_>>()),
    })
}

fn check(run: &RunResult, check: &Check) -> Value {
    json!({
        "name": checks::name(run, check),
        "badge": Badge::of_check(check),
        "level": check.level.to_string(),
        "clause": check.clause,
        "asked": check.asked,
        "findings": checks::findings(check),
    })
}

fn stream(stream: &StreamResult) -> Value {
    let latency = stream.latency_ms.as_ref().map(|latency| [latency.p50, latency.p99, latency.max].map(words::millis));
    json!({
        "label": stream.label,
        "question": format!("{} {}", stream.name, stream.query_type),
        "server": stream.server,
        "client": stream.client,
        "interval": words::millis(stream.interval_ms),
        "lost": words::amount(Unit::Ms, stream.lost()),
        "gap": words::amount(Unit::Ms, stream.longest_gap()),
        "wrongAnswer": words::wrong_answer(stream).map(|wrong| shortened(&wrong, LONGEST_TEXT)),
        "sent": stream.sent,
        "outcomes": words::outcomes(stream),
        "unobserved": words::millis(stream.unobserved_ms),
        "off": words::millis(stream.off_ms),
        "latency": latency,
    })
}
