//! `waitFor` and `assert`.

use anyhow::Result;
use serde_json::Value;

use super::{Done, Stage};
use crate::cluster::ObjectId;
use crate::dns::manifest::{self, text_at};
use crate::history::Stream;
use crate::host::{Poll, poll_until};
use crate::model::{Micros, SECOND, now, parse_moment, quiet_time, text};
use crate::scenario::step::{Assert, Claim, DnsState, Pattern, WaitFor};
use crate::scenario::{NodeRef, Pods};

/// When DNS does not do as awaited, the run goes on and the SLOs judge. Any other time-out is an error.
pub async fn wait_for(stage: &Stage<'_>, args: &WaitFor) -> Result<Done> {
    let (claim, since) = (args.condition().map_err(anyhow::Error::msg)?, now());
    match poll_until(&claim, args.timeout.0, async || evaluate(stage, &claim, since, stage.last_change).await).await {
        Ok(seen) => Ok(seen.map_or(Done::Silently, Done::Noting)),
        Err(error) if matches!(claim, Claim::Dns(_)) => Ok(Done::Noting(error.to_string())),
        Err(error) => Err(error),
    }
}

pub async fn assert(stage: &Stage<'_>, args: &Assert) -> Result<Done> {
    Ok(match evaluate(stage, &args.claim().map_err(anyhow::Error::msg)?, now(), stage.opened).await? {
        Poll::Ready(seen) => seen.map_or(Done::Silently, Done::Noting),
        Poll::Pending(seen) => Done::Failing(seen),
    })
}

/// A claim that holds may come with its evidence.
type Finding = Poll<Option<String>>;

fn finding(holds: bool, otherwise: impl FnOnce() -> String) -> Finding {
    if holds { Poll::Ready(None) } else { Poll::Pending(otherwise()) }
}

/// The check began at `since`. Log lines and events from before `oldest` do not count.
async fn evaluate(stage: &Stage<'_>, claim: &Claim<'_>, since: Micros, oldest: Micros) -> Result<Finding> {
    Ok(match claim {
        Claim::Dns(state) => dns(stage, *state, since),
        Claim::RolledOut(object, namespace) => {
            match stage.cluster.api.rollout(&stage.object(object, namespace).await?).await? {
                Poll::Ready(()) => Poll::Ready(None),
                Poll::Pending(seen) => Poll::Pending(seen),
            }
        }
        Claim::NodeReady(node, ready) => node_ready(stage, node, *ready, since).await?,
        Claim::Logged(pattern, pods) => logged(stage, pattern, pods, oldest).await?,
        Claim::Event { reason, message } => event(stage, reason, *message, oldest).await?,
        Claim::PodCount { pods, node, count } => {
            let all = stage.pods(pods).await?;
            let node = match node {
                Some(node) => Some(stage.node(node).await?.name.to_string()),
                None => None,
            };
            let counted =
                all.iter().filter(|pod| node.as_ref().is_none_or(|node| pod["spec"]["nodeName"] == **node)).count();
            let place =
                |pod| format!("{} on {}", manifest::name(pod), pod["spec"]["nodeName"].as_str().unwrap_or("no node"));
            finding(counted == usize::from(*count), || {
                format!("they number {counted}; the pods are {}", text::list(all.iter().map(place), "and"))
            })
        }
        Claim::Field { object, namespace, path, equals } => {
            let id = stage.object(object, namespace).await?;
            let Some(object) = stage.cluster.api.find(&id).await? else {
                return Ok(Poll::Pending(format!("there is no {id}")));
            };
            let show = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            let found = path.query.query(&object).into_iter().map(show).collect::<Vec<_>>().join(" ");
            finding(found == *equals, || format!("it is {found:?}"))
        }
    })
}

fn dns(stage: &Stage<'_>, state: DnsState, since: Micros) -> Finding {
    let health = |stream: &Stream| stage.live.health(&stream.node, &stream.spec.key);
    let running = stage.live.running(stage.history);
    let mut running = running.iter();
    match state {
        DnsState::Healthy if running.len() == 0 => Poll::Pending("no probe is running".to_owned()),
        // Twice the quiet time, because lameduck keeps a deleted server answering for as long as one.
        DnsState::Healthy => {
            let unwell = running.find(|stream| health(stream).good_for(since) < 2 * quiet_time(stream.spec.interval));
            unwell.map_or(Poll::Ready(None), |stream| Poll::Pending(stage.live.describe(stream)))
        }
        DnsState::Failing => {
            finding(running.any(|stream| health(stream).last_failure.is_some_and(|(at, _)| at >= since)), || {
                "no query failed".to_owned()
            })
        }
    }
}

/// After a quick reboot the API has never stopped calling a node ready, so the node must also renew its lease.
async fn node_ready(stage: &Stage<'_>, node: &NodeRef, wanted: bool, since: Micros) -> Result<Finding> {
    let (api, name) = (&stage.cluster.api, stage.node(node).await?.name.to_string());
    let ready = manifest::is_ready(&api.get(&ObjectId::new("node", "", &name)).await?);
    if !(ready && wanted) {
        return Ok(finding(ready == wanted, || format!("it is {}ready", if ready { "" } else { "not " })));
    }
    let lease = api.get(&ObjectId::new("lease", "kube-node-lease", &name)).await?;
    let renewed = parse_moment(text_at(&lease, "spec/renewTime"))
        .is_some_and(|at| at - stage.history.clock(&name).offset >= since);
    Ok(finding(renewed, || "its kubelet has not been heard from".to_owned()))
}

async fn logged(stage: &Stage<'_>, pattern: &Pattern, pods: &Pods, oldest: Micros) -> Result<Finding> {
    let (mut read, mut all) = (0, stage.pods_on_nodes(pods).await?);
    let is_gone = |pod: &Value| all.iter().all(|present| present["metadata"]["uid"] != pod["metadata"]["uid"]);
    all.extend(stage.logs.pods(pods).into_iter().filter(is_gone).collect::<Vec<_>>());
    for pod in all {
        let Some(node) = stage.cluster.node_of(&pod).ok().filter(|node| node.is_powered()) else { continue };
        let (log, clock) = (node.pod_log(&pod).await?, stage.history.clock(&node.name.to_string()));
        let mut recent = log.lines().filter_map(|line| match line.splitn(4, ' ').collect::<Vec<_>>()[..] {
            [stamp, _stream, _flag, text] if parse_moment(stamp) >= Some(oldest + clock.offset - clock.error) => {
                Some(text)
            }
            _ => None,
        });
        if let Some(line) = recent.find(|line| pattern.0.is_match(line)) {
            return Ok(Poll::Ready(Some(format!("{}: {line}", manifest::name(&pod)))));
        }
        read += 1;
    }
    Ok(Poll::Pending(format!("no such line is in the logs of {read} pods")))
}

async fn event(stage: &Stage<'_>, reason: &str, message: Option<&Pattern>, oldest: Micros) -> Result<Finding> {
    // Some of these stamps are cut to whole seconds.
    let oldest = (oldest + stage.history.clock(&stage.cluster.nodes[0].name.to_string()).offset) / SECOND * SECOND;
    let is_recent = |event: &&Value| {
        ["lastTimestamp", "eventTime", "series/lastObservedTime"]
            .iter()
            .any(|path| parse_moment(text_at(event, path)) >= Some(oldest))
    };
    let events = stage.cluster.api.list("events", None, "").await?;
    let said: Vec<&str> = events
        .iter()
        .filter(|event| event["reason"] == reason)
        .filter(is_recent)
        .map(|event| text_at(event, "message"))
        .collect();
    Ok(match (said.iter().find(|said| message.is_none_or(|pattern| pattern.0.is_match(said))), said.last()) {
        (Some(said), _) => Poll::Ready(Some((*said).to_owned())),
        (None, Some(last)) => Poll::Pending(format!("the last such event says: {last}")),
        (None, None) => Poll::Pending(format!("there is no {reason} event")),
    })
}
