//! The table that sets the resolvers of a section side by side.

use super::grid::{Cell, Grid, Row};
use super::group::{Group, Section};
use super::list::distinct;
use super::words;
use crate::analysis::verdict::StreamResult;
use crate::model::{Client, Outcome};

/// A client of the user's own goes by its probe.
fn client(stream: &StreamResult) -> String {
    if stream.client == Client::Own { stream.probe.clone() } else { stream.client.to_string() }
}

/// Those that `--clients` has added ask alike, so a probe of the scenario's with the same client stays out.
fn look_ups<'a>(group: &'a Group<'_>) -> impl Iterator<Item = &'a StreamResult> {
    let all = || group.runs.iter().flat_map(|run| &run.streams).filter(|stream| stream.client.is_resolver());
    all().filter(move |stream| !stream.judged || all().all(|other| other.judged || client(other) != client(stream)))
}

/// `None` unless there is something to compare, or `--clients` has asked for it.
pub fn table(section: &Section<'_>) -> Option<Grid> {
    let streams = || section.groups.iter().flat_map(look_ups);
    let is_wanted = distinct(streams().map(client)).len() > 1 || streams().any(|stream| !stream.judged);
    let rows = section.groups.iter().flat_map(|group| {
        distinct(look_ups(group).map(client)).into_iter().map(move |name| {
            let own = || look_ups(group).filter(|stream| client(stream) == name);
            let count = |counts: fn(Outcome) -> bool| {
                own()
                    .flat_map(|it| &it.outcomes)
                    .filter(|(outcome, _)| counts(**outcome))
                    .map(|it| it.1)
                    .sum::<u64>()
                    .to_string()
            };
            let worst = words::millis(own().map(|stream| stream.longest_wait_ms).fold(0.0, f64::max));
            let figures = [count(|_| true), count(|it| !it.is_right()), count(|it| it == Outcome::Slow), worst];
            let cells = figures.map(|figure| Some(Cell { figure: Some(figure), ..Cell::default() })).into();
            let label = if section.groups.len() > 1 { format!("{}: {name}", group.label) } else { name.clone() };
            Row { label, cells, ..Row::default() }
        })
    });
    let columns = ["look-ups", "failed", "slow (over 1 s)", "worst wait"].map(str::to_owned).into();
    is_wanted.then(|| Grid { corner: "client".to_owned(), columns, rows: rows.collect() })
}
