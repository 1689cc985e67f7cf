//! Why a disruption did not end sooner: what kept the pods of its hop from getting well, or from being replaced.

use super::case::{Case, SLACK, quote, title};
use super::changes::new_lines;
use super::finding::{Evidence, EvidenceKind};
use super::timeline::said;
use crate::history::Effect;
use crate::history::journal::{Pod, Said, Toleration};
use crate::model::{Hop, Micros, Range, SECOND};

/// A new pod takes about this long anyway.
const SHORTEST_UNHEALED: Micros = 5 * SECOND;
const MOST_OBSTACLES: usize = 2;

/// A sentence for each kind of obstacle, with what it rests on.
pub fn obstacles(case: &Case<'_>, hop: Hop) -> Vec<(String, Option<Evidence>)> {
    if case.during.len() < SHORTEST_UNHEALED || matches!(hop, Hop::Client | Hop::Upstream) {
        return Vec::new();
    }
    let is_its =
        |pod: &Pod| if hop == Hop::NodeCache { case.is_local(pod) } else { case.journal.is_server(&pod.template) };
    let kinds: [Kind; 4] = [on_dead_node, held_by_budget, pending, not_ready];
    let moments = [case.during.start.midpoint(case.during.end), case.during.end - SLACK];
    let snapshots = moments.map(|moment| (moment, case.journal.at(moment)));
    let pods = || snapshots.iter().flat_map(|(at, then)| then.pods().map(move |(name, pod)| (name, pod, *at)));
    let first = |kind: Kind| {
        pods()
            .filter(|(_, pod, _)| is_its(pod) && !pod.terminating)
            .find_map(|(name, pod, at)| kind(case, name, pod, at))
    };
    kinds.into_iter().filter_map(first).take(MOST_OBSTACLES).collect()
}

/// Looks at one pod, by its name, at one moment.
type Kind = fn(&Case<'_>, &str, &Pod, Micros) -> Obstacle;
type Obstacle = Option<(String, Option<Evidence>)>;

fn subject(name: &str) -> String {
    title(name).replacen("pod", "Pod", 1)
}

fn is_off(case: &Case<'_>, node: &str, at: Micros) -> bool {
    case.history.power_cuts.iter().any(|cut| cut.node == node && cut.off <= at && cut.on.is_none_or(|on| on > at))
}

fn on_dead_node(case: &Case<'_>, name: &str, pod: &Pod, at: Micros) -> Obstacle {
    let text = match pod.toleration.filter(|_| is_off(case, &pod.node, at) && !pod.ready)? {
        Toleration::ForEver => {
            "tolerates NoExecute without a limit, so it stayed on its dead node and no replacement came".to_owned()
        }
        Toleration::Seconds(seconds) => format!("tolerates a dead node for {seconds} s, and is replaced only then"),
    };
    Some((format!("{} {text}.", subject(name)), None))
}

fn held_by_budget(case: &Case<'_>, name: &str, pod: &Pod, _: Micros) -> Obstacle {
    let is_it = |held: &String| name.strip_prefix("pod/") == Some(held);
    let (during, _) =
        case.faults().find(|(_, effect)| matches!(effect, Effect::HeldByBudget { pods } if pods.iter().any(is_it)))?;
    let has_failed =
        case.symptom.sightings.iter().any(|it| it.replica.as_ref().is_some_and(is_it) && it.usual_failure().is_some());
    let text = format!("{} could not be evicted{}: a disruption budget held it.", subject(name), case.by_fault(during));
    (has_failed || !pod.ready).then_some((text, None))
}

/// The pod's last event until the end of the disruption, of those whose type and reason begin so.
fn last_event<'a>(case: &Case<'a>, name: &str, kind: &str) -> Option<&'a Said> {
    let is_it = |event: &&Said| event.object == name && event.at <= case.during.end && event.text.starts_with(kind);
    case.journal.events.iter().rfind(is_it)
}

fn pending(case: &Case<'_>, name: &str, pod: &Pod, _: Micros) -> Obstacle {
    let event = last_event(case, name, "Warning FailedScheduling").filter(|_| pod.node.is_empty())?;
    let text = format!("{} was pending, with the event {}.", subject(name), quote(&event.text));
    Some((text, Some(said(case.history, EvidenceKind::Event, event))))
}

/// In the pod's own words. Those that sound like an error come first, but any new line will do.
fn not_ready(case: &Case<'_>, name: &str, pod: &Pod, at: Micros) -> Obstacle {
    if pod.ready || pod.node.is_empty() || is_off(case, &pod.node, at) {
        return None;
    }
    // One that is merely starting is the cure.
    let unready = case.journal.periods(|now| now.pods().any(|(its, pod)| its == name && !pod.ready));
    if case.during.covered_by(&unready) < SHORTEST_UNHEALED.max(case.during.len() / 3) {
        return None;
    }
    let lines = new_lines(case, &[name.to_owned()], Range::new(case.history.start, case.during.end - SLACK / 2));
    let is_complaint = |line: &&&Said| {
        let sounds_so =
            ["error", "forbidden", "fatal", "panic"].iter().any(|word| line.text.to_lowercase().contains(word));
        sounds_so && !line.text.contains("plugin/errors")
    };
    let line = lines.iter().rfind(is_complaint).or(lines.last()).map(|line| (EvidenceKind::Log, "and logged", *line));
    let is_crashing = matches!(pod.trouble.as_deref(), Some("CrashLoopBackOff" | "Error" | "OOMKilled"));
    let start = last_event(case, name, "Normal Started").filter(|start| !is_crashing && start.at <= at);
    // It has its node by now, and may have started. What kept it from either no longer holds it back.
    let event = last_event(case, name, "Warning ")
        .filter(|event| !event.text.contains("FailedScheduling") && start.is_none_or(|start| start.at < event.at));
    let event = || Some((EvidenceKind::Event, "with the event", event?));
    let Some((kind, verb, clue)) = line.or_else(event) else { return slow_to_be_ready(case, name, start?, &unready) };
    let state = if is_crashing { "kept crashing" } else { "was not ready" };
    let is_its_node = |effect: &Effect| matches!(effect, Effect::ResolvConf { nodes } if nodes.contains(&pod.node));
    let created = case.journal.changes.iter().find(|change| change.object == name)?.at;
    let resolv_conf = case.history.faults.iter().find(|it| is_its_node(&it.effect) && it.during.contains(created));
    let file =
        resolv_conf.map(|it| format!(" It got the resolv.conf that was put on its node{}.", case.by_fault(it.during)));
    let text = format!("{} {state}, {verb} {}.{}", subject(name), quote(&clue.text), file.unwrap_or_default());
    Some((text, Some(said(case.history, kind, clue))))
}

/// A pod that runs, and of which nobody complains, is waiting for kubelet to ask whether it is ready.
fn slow_to_be_ready(case: &Case<'_>, name: &str, start: &Said, unready: &[Range]) -> Obstacle {
    let until = unready.iter().find(|period| period.contains(start.at))?.end.min(case.history.end);
    let waited = Range::new(start.at, until);
    let text = format!(
        "{} ran without being ready {}, and no probe was seen to fail: look at the delay and the period of its readiness probe.",
        subject(name),
        case.span(waited)
    );
    (waited.len() >= SHORTEST_UNHEALED).then(|| (text, Some(said(case.history, EvidenceKind::Event, start))))
}
