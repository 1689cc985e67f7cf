//! When a node of an existing cluster could not be expected to probe.
//!
//! Only what the API shows excuses a hole: a join, a new boot id, or the node's deletion. A node that merely falls
//! silent may be cut off from its DNS too.

use crate::history::PowerCut;
use crate::history::journal::{Journal, State};
use crate::model::{Micros, SECOND};

/// How long the API may take to show that a node has gone down, or has a new boot id.
const REPORTED_WITHIN: Micros = 60 * SECOND;
/// How long the probe may take to start on a node that has become ready.
pub const STARTED_WITHIN: Micros = 60 * SECOND;

pub struct Membership {
    /// From when the node counts. `Micros::MAX` if it appeared during the run and never got ready.
    pub joined: Micros,
    pub cuts: Vec<PowerCut>,
}

/// Whether a node was ready at the start, and has neither rebooted nor been deleted since.
pub fn is_steady(node: &str, journal: &Journal, start: Micros) -> bool {
    let object = format!("node/{node}");
    let Some(State::Node { ready: true, boot_id, .. }) = journal.at(start).0.get(object.as_str()).copied() else {
        return false;
    };
    let mut later = journal.changes.iter().filter(|change| change.object == object && change.at > start);
    later.all(|change| matches!(&change.state, Some(State::Node { boot_id: same, .. }) if same == boot_id))
}

/// `sent` holds the times of a probe's samples on the node, in order. The measurement began at `start`.
pub fn of(node: &str, journal: &Journal, sent: &[Micros], start: Micros) -> Membership {
    let object = format!("node/{node}");
    let ready = journal.periods(|now| matches!(now.0.get(object.as_str()), Some(State::Node { ready: true, .. })));
    let ready_from =
        |moment: Micros| ready.iter().find(|period| period.end > moment).map(|period| period.start.max(moment));
    let after_last_sample = |moment: Micros| sent.iter().rfind(|at| **at <= moment).map_or(moment, |at| at + 1);
    let was_there = journal.at(start).0.contains_key(object.as_str());
    let was_deleted = !was_there && journal.changes.iter().all(|change| change.object != object || change.at <= start);
    // Probes tolerate the taints of a node that is still starting. No application would run there yet.
    let joined = match (sent.first(), ready_from(start)) {
        _ if was_deleted => Micros::MAX,
        (Some(first), _) if *first <= start => start,
        (Some(first), Some(ready)) if ready > start => (*first).clamp(ready, ready + STARTED_WITHIN),
        (_, Some(ready)) => ready,
        (_, None) if was_there => start,
        (_, None) => Micros::MAX,
    };

    let (mut cuts, mut since) = (Vec::new(), joined);
    for (change, before) in journal.transitions().filter(|(change, _)| change.object == object && change.at > joined) {
        let (off, on) = match (before, &change.state) {
            (_, None) if since < Micros::MAX => {
                let last_ready = ready.iter().rfind(|period| period.start < change.at);
                let was_up = last_ready.map_or(Micros::MIN, |period| period.end.min(change.at) - REPORTED_WITHIN);
                (after_last_sample(change.at).max(was_up), ready_from(change.at))
            }
            (Some(State::Node { boot_id: old, .. }), Some(State::Node { boot_id, .. })) if old != boot_id => {
                // kubelet reports the new id at about the time at which the probe resumes: before, or after.
                let ends = sent.iter().skip(1).copied().chain([change.at]);
                let holes = sent.iter().zip(ends).filter(|(from, _)| (since..change.at).contains(&(**from + 1)));
                let blind =
                    journal.blind.iter().find(|blind| blind.start <= change.at && change.at - SECOND <= blind.end);
                let earliest = blind.map_or(change.at, |blind| blind.start) - REPORTED_WITHIN;
                let Some((from, to)) = holes.filter(|(_, to)| *to >= earliest).max_by_key(|(from, to)| to - **from)
                else {
                    continue;
                };
                (from + 1, ready_from(change.at).filter(|ready| to - ready > STARTED_WITHIN).or(Some(to)))
            }
            _ => continue,
        };
        cuts.push(PowerCut { node: node.to_owned(), off: off.max(since), on });
        since = on.unwrap_or(Micros::MAX);
    }
    Membership { joined, cuts }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::journal::Change;

    /// Each state is a moment, and `BOOT ready`, `BOOT silent` or `deleted`. Samples are 10 apart, and the run starts at 50.
    fn absence(states: &[(Micros, &str)], probing: &[(Micros, Micros)]) -> (Micros, Vec<(Micros, Option<Micros>)>) {
        let change = |(at, state): &(Micros, &str)| {
            let state = state.split_once(' ').map(|(boot, state)| State::Node {
                ready: state == "ready",
                boot_id: boot.into(),
                windows: false,
                is_virtual: false,
            });
            Change { at: *at, object: "node/n".to_owned(), state }
        };
        let journal = Journal { changes: states.iter().map(change).collect(), ..Journal::default() };
        let sent: Vec<Micros> = probing.iter().flat_map(|(from, to)| (*from..=*to).step_by(10)).collect();
        let absence = of("n", &journal, &sent, 50);
        (absence.joined, absence.cuts.iter().map(|cut| (cut.off, cut.on)).collect())
    }

    const THROUGHOUT: Micros = 50;

    #[test]
    fn a_reboot_excuses_its_hole_whether_it_is_reported_early_or_late() {
        for reported in [480, 560] {
            let found = absence(&[(0, "a ready"), (reported, "b ready")], &[(0, 200), (500, 700), (800, 900)]);
            assert_eq!(found, (THROUGHOUT, vec![(201, Some(500))]));
        }
    }

    #[test]
    fn a_longer_hole_long_before_is_not_taken_for_the_reboot() {
        let late = 600 * SECOND;
        let probing = [
            (0, 100),
            (late - 70 * SECOND, late - 70 * SECOND),
            (late - 40 * SECOND, late - 40 * SECOND),
            (late, late),
        ];
        assert_eq!(absence(&[(0, "a ready"), (late, "b ready")], &probing).1, [(late - 40 * SECOND + 1, Some(late))]);
    }

    #[test]
    fn a_node_that_only_fell_silent_is_not_excused() {
        assert_eq!(absence(&[(0, "a ready"), (300, "a silent")], &[(0, 200)]), (THROUGHOUT, vec![]));
    }

    #[test]
    fn a_probe_that_never_resumes_is_excused_only_until_its_node_is_back() {
        assert_eq!(absence(&[(0, "a ready"), (400, "b ready")], &[(0, 200)]).1, [(201, Some(400))]);
    }

    #[test]
    fn a_node_counts_from_being_ready_until_its_last_sample_before_it_is_deleted() {
        let found = absence(&[(100, "a silent"), (200, "a ready"), (700, "deleted")], &[(150, 600)]);
        assert_eq!(found, (200, vec![(601, None)]));
        assert_eq!(absence(&[(100, "a silent")], &[(150, 600)]).0, Micros::MAX);
    }

    #[test]
    fn a_node_whose_probe_is_missing_or_very_late_counts_all_the_same() {
        assert_eq!(absence(&[(0, "a ready")], &[]).0, THROUGHOUT);
        assert_eq!(absence(&[(0, "a silent")], &[]).0, THROUGHOUT);
        assert_eq!(absence(&[(0, "a ready")], &[(900, 950)]).0, THROUGHOUT);
        assert_eq!(absence(&[(200, "a ready")], &[]).0, 200);
        assert_eq!(absence(&[(200, "a ready")], &[(900, 950)]).0, 900);
        assert_eq!(absence(&[(200, "a ready")], &[(90 * SECOND, 90 * SECOND)]).0, 200 + 60 * SECOND);
        assert_eq!(absence(&[(0, "a ready"), (20, "deleted")], &[]).0, Micros::MAX);
    }

    #[test]
    fn a_node_that_joins_again_was_off_in_between() {
        let states = [(0, "a ready"), (300, "deleted"), (500, "b silent"), (600, "b ready")];
        assert_eq!(absence(&states, &[(0, 250), (550, 900)]), (THROUGHOUT, vec![(251, Some(600))]));
    }
}
