//! The cycles among the files and subfolders of each folder.

use std::collections::{BTreeSet, VecDeque};

use crate::imports::{Crate, Graph};

/// The shortest cycle through each node that lies on one, with the items that make it.
pub fn cycles(source: &Crate) -> Vec<String> {
    let mut found = Vec::new();
    for (folder, graph) in source.folders() {
        let mut seen = BTreeSet::new();
        for cycle in graph.keys().filter_map(|node| shortest_cycle(&graph, node)) {
            if seen.insert(BTreeSet::from_iter(cycle.clone())) {
                let edges = cycle.windows(2).map(|edge| {
                    let items = Vec::from_iter(graph[edge[0]][edge[1]].iter().map(String::as_str));
                    format!("\n  {} uses {}", edge[0], items.join(", "))
                });
                found.push(format!("in {folder}: {}{}", cycle.join(" -> "), edges.collect::<String>()));
            }
        }
    }
    found
}

/// It starts and ends with `start`.
fn shortest_cycle<'a>(graph: &'a Graph, start: &'a str) -> Option<Vec<&'a str>> {
    let (mut routes, mut reached) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(route) = routes.pop_front() {
        for next in graph.get(route[route.len() - 1]).into_iter().flat_map(|edges| edges.keys()) {
            let longer = [&route[..], &[next.as_str()]].concat();
            if next == start {
                return Some(longer);
            }
            if reached.insert(next) {
                routes.push_back(longer);
            }
        }
    }
    None
}
