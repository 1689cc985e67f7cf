//! The rows of a run's timeline. Each mark has its times in milliseconds, and the style sheet places it.

use serde_json::{Value, json};

use crate::analysis::diagnosis::Evidence;
use crate::analysis::verdict::{Cell, DisruptionResult, Reason, RunResult, StreamResult};
use crate::history::cuts_power;
use crate::model::{Micros, Outcome, Range, millis};
use crate::report::list::distinct;
use crate::report::words::{self, shortened};

/// The columns that the streams of a run share in a page whose script does not run.
const STILL_COLUMNS: usize = 5000;
const MOST_CAPTIONS: usize = 8;
const MOST_ENDPOINT_CHANGES: usize = 2000;

pub fn view(run: &RunResult, length: f64, events: &[&Evidence]) -> Value {
    let failures = run.streams.iter().flat_map(|stream| stream.outcomes.keys()).filter(|outcome| outcome.is_failure());
    let mut outcomes = distinct([Outcome::Ok].into_iter().chain(failures.copied()));
    outcomes.sort();
    let columns = (STILL_COLUMNS / run.streams.len()).clamp(1, 800);
    let width = (1000.0 * length / columns as f64).ceil() as Micros;

    let steps = run.steps.iter().map(|step| {
        let held = if cuts_power(&step.kind) { "without power" } else { "the fault held" };
        json!({
            "from": step.start_ms, "to": step.end_ms, "text": step.description, "acts": !step.only_looks, "failed": step.failed,
            "held": step.held_until_ms.map(|to| json!({"to": to, "text": held})),
        })
    });
    let events = events.iter().filter(|event| (0.0..=length).contains(&event.at_ms)).map(|event| {
        json!({"at": event.at_ms, "kind": event.kind, "text": shortened(&format!("{}: {}", event.subject, event.text), 200)})
    });
    json!({
        "length": length,
        "outcomes": outcomes,
        "excuses": distinct(run.streams.iter().flat_map(|stream| &stream.lane.excused).map(|one| excuse(one).2)),
        "anyHeld": run.steps.iter().any(|step| step.held_until_ms.is_some()),
        "anyUnobserved": run.streams.iter().any(|stream| !stream.lane.unobserved.is_empty())
            || run.ready_endpoints.iter().any(|change| change.ready.is_none()),
        "steps": steps.collect::<Vec<_>>(),
        "streams": run.streams.iter().map(|stream| lane(stream, &outcomes, width)).collect::<Vec<_>>(),
        "endpoints": endpoints(run, run.duration_ms),
        "events": events.collect::<Vec<_>>(),
        "ticks": ticks(length),
    })
}

fn lane(stream: &StreamResult, outcomes: &[Outcome], width: Micros) -> Value {
    let ranges =
        |ranges: &[Range]| ranges.iter().map(|range| [millis(range.start), millis(range.end)]).collect::<Vec<_>>();
    let mut longest: Vec<&DisruptionResult> = stream.disruptions.iter().collect();
    longest.sort_by(|a, b| b.extent.length_ms.total_cmp(&a.extent.length_ms));
    let caption = |one: &&DisruptionResult| {
        let share = if one.loss_percent < 100.0 { format!("{} ", words::loss(one)) } else { String::new() };
        let failure = one.commonest_failure.map(|outcome| format!("{share}{outcome}, ")).unwrap_or_default();
        let (from, length) = (one.extent.start_ms, one.extent.length_ms);
        json!({"from": from, "to": from + length, "text": failure + &words::length(&one.extent)})
    };
    json!({
        "label": stream.label,
        "interval": stream.interval_ms,
        "cells": encode(&stream.lane.cells, outcomes),
        "bands": bands(stream, width),
        "off": stream.lane.excused.iter().map(excuse).collect::<Vec<_>>(),
        "unobserved": ranges(&stream.lane.unobserved),
        "captions": longest.iter().take(MOST_CAPTIONS).map(caption).collect::<Vec<_>>(),
    })
}

/// From when to when, in a word, and in a sentence.
fn excuse((during, reason): &(Range, Reason)) -> (f64, f64, &'static str, &'static str) {
    let why = match reason {
        Reason::NotAnEndpoint => "its replica was not a ready endpoint",
        Reason::Joining => "its node was joining the cluster",
        Reason::Gone => "its node was gone for good",
        Reason::Off => "its node had no power, or had left the cluster",
        Reason::Booting => "its node was booting",
    };
    (millis(during.start), millis(during.end), if *reason == Reason::Booting { "booting" } else { "off" }, why)
}

/// For `decode` in lanes.js: cells apart by spaces, their numbers by commas, in base 36 and in microseconds.
///
/// Each has the time since the one before, its outcome and its longest wait, which is 0 if nothing replied. A sum goes
/// on with its median wait, its length, its count and its failures.
fn encode(cells: &[Cell], outcomes: &[Outcome]) -> String {
    let mut previous = 0;
    let cell = |cell: &Cell| {
        let outcome = outcomes.iter().position(|known| *known == cell.outcome).unwrap_or(0);
        let (median, longest) = cell.latency.map_or((0, 0), |(median, longest)| (median.max(1), longest.max(1)));
        let delay = cell.sent.start - std::mem::replace(&mut previous, cell.sent.start);
        let numbers = [
            delay as u64,
            outcome as u64,
            longest.into(),
            median.into(),
            cell.sent.len() as u64,
            cell.count as u64,
            cell.failed as u64,
        ];
        numbers[..if cell.count == 1 { 3 } else { 7 }]
            .iter()
            .map(|number| base36(*number))
            .collect::<Vec<_>>()
            .join(",")
    };
    cells.iter().map(cell).collect::<Vec<_>>().join(" ")
}

fn base36(number: u64) -> String {
    let front = if number < 36 { String::new() } else { base36(number / 36) };
    format!("{front}{}", char::from_digit((number % 36) as u32, 36).expect("a remainder is a digit"))
}

/// The lane as it stands without a script. A failure colours its whole column, so that the shortest gap stays visible.
fn bands(stream: &StreamResult, width: Micros) -> Vec<(f64, f64, String)> {
    let interval = (1000.0 * stream.interval_ms) as Micros;
    let mut bands: Vec<(Range, String)> = Vec::new();
    for cells in stream.lane.cells.chunk_by(|a, b| a.sent.start / width == b.sent.start / width) {
        let range = Range::new(cells[0].sent.start, cells[cells.len() - 1].sent.end + interval);
        let worst = cells.iter().max_by_key(|cell| cell.failed).map_or(Outcome::Ok, |cell| cell.outcome);
        let class = match worst {
            Outcome::Ok => "ok".to_owned(),
            _ if cells.iter().all(|cell| cell.failed == cell.count) => format!("failed {worst}"),
            _ => format!("failed {worst} partly"),
        };
        match bands.last_mut() {
            Some((previous, same)) if *same == class && range.start - previous.end < width => previous.end = range.end,
            _ => bands.push((range, class)),
        }
    }
    bands.into_iter().map(|(range, class)| (millis(range.start).round(), millis(range.end).round(), class)).collect()
}

fn endpoints(run: &RunResult, length: f64) -> Vec<Value> {
    let changes = &run.ready_endpoints;
    let most = changes.iter().filter_map(|change| change.ready).max().unwrap_or(0).max(1);
    let ends = changes.iter().skip(1).map(|next| next.at_ms).chain([length]);
    let stretches = changes.iter().zip(ends).filter(|(change, end)| *end > 0.0 && change.at_ms < length);
    let mark = |(change, end): (&crate::analysis::diagnosis::ReadyEndpoints, f64)| {
        let height = change.ready.map(|ready| 100 * ready / most);
        json!({"from": change.at_ms.max(0.0), "to": end.min(length), "ready": change.ready, "height": height})
    };
    stretches.take(MOST_ENDPOINT_CHANGES).map(mark).collect()
}

/// The script makes its own as it zooms.
fn ticks(length: f64) -> Vec<u64> {
    let second = |steps: f64| (length / 1000.0 / steps).ceil() as u64;
    let step =
        [1, 2, 5, 10, 20, 30, 60, 120, 300, 600].into_iter().find(|step| *step >= second(5.0)).unwrap_or(second(5.0));
    (0..).map(|count| count * step).take_while(|second| *second as f64 * 1000.0 < 0.9 * length).collect()
}
