//! Keeps probes from harming what they measure.

use anyhow::{Context, Result};

use crate::cluster::Cluster;
use crate::history::Stream;
use crate::measure::recorder::Recorder;
use crate::model::conntrack::Table;
use crate::model::{Slo, Span};

/// Of all probes in a cluster that is not ours, in queries a second.
const MOST_QUERIES: f64 = 1000.0;
/// Probes are slowed down to this at most. Fewer nodes ask instead.
const LONGEST_INTERVAL: Span = Span::millis(100);

/// Nodes share a kernel, which need not be this machine's. Where it cannot be asked, the table is the smallest usual one.
async fn conntrack_table(cluster: &Cluster) -> Result<Table> {
    let Some(shell) = cluster.powered_nodes().find_map(|node| node.shell.as_ref()) else {
        return Ok(Table::OF_KUBE_PROXY);
    };
    let settings = shell.script(r#"cat "$@" 2>/dev/null || true"#, &Table::FILES)?.run().await?;
    Ok(Table::parse(&settings).unwrap_or(Table::OF_KUBE_PROXY))
}

/// Refuses streams that could fill the table, and warns of those that come near.
pub async fn admit(cluster: &Cluster, streams: &[Stream], replicas: usize, recorder: &Recorder) -> Result<()> {
    let named = streams.iter().map(|stream| (format!("{}/{}", stream.node, stream.probe), &stream.spec));
    if let Some(warning) = conntrack_table(cluster).await?.admit(named, replicas)? {
        recorder.progress.note(format!("warning: {warning}"));
        recorder.note(warning);
    }
    Ok(())
}

/// How many of so many nodes can ask at the streams' own intervals, if all of them together would ask too seldom.
pub fn sample_size(streams: &[Stream], nodes: usize, replicas: usize) -> Option<usize> {
    let is_too_many = rate(streams, LONGEST_INTERVAL, nodes, replicas) > MOST_QUERIES + 1e-6;
    (is_too_many && nodes > 1).then(|| most_nodes(streams, replicas))
}

/// How many nodes can ask at the streams' own intervals.
pub fn most_nodes(streams: &[Stream], replicas: usize) -> usize {
    (((MOST_QUERIES + 1e-6) / rate(streams, Span::millis(0), 1, replicas)) as usize).max(1)
}

/// In queries a second, if no interval is shorter than `shortest`.
fn rate(streams: &[Stream], shortest: Span, nodes: usize, replicas: usize) -> f64 {
    let of_one = |stream: &Stream| {
        let senders = nodes * if stream.spec.each_replica { replicas } else { 1 };
        senders as f64 / stream.spec.interval.max(shortest).0.as_secs_f64()
    };
    streams.iter().map(of_one).sum()
}

/// Slows down streams that are to run on each of so many nodes, if their SLOs allow that. Returns a note on their rate.
pub fn limit_rate(streams: &mut [Stream], slos: &[Slo], nodes: usize, replicas: usize) -> Result<String> {
    let rate = bound_rate(streams, nodes, replicas);
    for slo in slos {
        for stream in streams.iter().filter(|stream| stream.is_judged_by(slo, "")) {
            let judges = slo.objective.validate_interval(stream.spec.interval);
            judges.with_context(|| format!("SLO {} cannot judge {nodes} nodes", slo.id))?;
        }
    }
    Ok(format!("The probes send {rate:.0} queries a second in all, from {nodes} nodes."))
}

/// Lengthens the shortest intervals first, if the rate would be too high. Returns the rate.
fn bound_rate(streams: &mut [Stream], nodes: usize, replicas: usize) -> f64 {
    let total = |shortest| rate(streams, shortest, nodes, replicas);
    let fits = |shortest: &Span| total(*shortest) <= MOST_QUERIES + 1e-6;
    let shortest = (0..).map(Span::millis).find(fits).expect("some interval is long enough");
    let total = total(shortest);
    streams.iter_mut().for_each(|stream| stream.spec.interval = stream.spec.interval.max(shortest));
    total
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(3, 10, 300.0)]
    #[case(10, 10, 1000.0)]
    #[case(250, 250, 1000.0)]
    fn the_interval_grows_with_the_cluster(#[case] nodes: usize, #[case] interval: u64, #[case] rate: f64) {
        let mut stream = Stream::for_tests("worker-1", "name");
        assert_eq!(bound_rate(std::slice::from_mut(&mut stream), nodes, 2).round(), rate);
        assert_eq!(stream.spec.interval, Span::millis(interval));
    }

    #[rstest]
    #[case(50, None)]
    #[case(51, Some(8))]
    #[case(5000, Some(8))]
    fn a_sample_is_taken_once_all_nodes_would_ask_too_seldom(#[case] nodes: usize, #[case] size: Option<usize>) {
        let mut streams = [(); 2].map(|()| Stream::for_tests("worker-1", "name"));
        streams[1].spec.interval = Span::millis(50);
        assert_eq!(sample_size(&streams, nodes, 2), size);
    }

    #[rstest]
    #[case(8, [10, 50])]
    #[case(20, [34, 50])]
    #[case(500, [1000, 1000])]
    fn the_shorter_of_two_intervals_grows_first(#[case] nodes: usize, #[case] intervals: [u64; 2]) {
        let mut streams = [(); 2].map(|()| Stream::for_tests("worker-1", "name"));
        streams[1].spec.interval = Span::millis(50);
        bound_rate(&mut streams, nodes, 2);
        assert_eq!(streams.map(|stream| stream.spec.interval), intervals.map(Span::millis));
    }
}
