//! Tells a rollout that is stuck on its Corefile from one that is slow. The first is a finding, and no mishap.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, bail};
use k8s_openapi::api::core::v1::Pod;
use regex::Regex;

use super::context::{Done, StepContext};
use crate::cluster::{ObjectId, PodState};
use crate::host::{Poll, poll_until};
use crate::model::{Micros, SECOND};

/// A pod that has been made since the change, and has crashed so often, will not come up by itself.
const RESTARTS: i32 = 3;

/// How CoreDNS ends when it cannot load its Corefile, or one of its plugins refuses to run as configured.
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    let signs = r"Error during parsing|:\d+ - Syntax error|^(\[FATAL\] )?plugin/\w+: |error inspecting server blocks";
    Regex::new(&format!("{signs}|^cannot serve |loading Caddyfile")).expect("the pattern is valid")
});

/// Waits until `check` finds a workload rolled out. It was last changed at `changed`, or later.
pub async fn await_rollout(
    context: &StepContext<'_>,
    (id, changed): (&ObjectId, Micros),
    deadline: Duration,
    check: impl AsyncFn() -> Result<Poll<()>>,
) -> Result<Done> {
    let is_hopeless = |pod: &Pod| {
        let made = pod.metadata.creation_timestamp.as_ref().map(|time| time.0.as_microsecond());
        made >= Some(changed - SECOND) && pod.containers().iter().any(|it| it.restart_count >= RESTARTS)
    };
    let waited = poll_until(format!("{id} is rolled out"), deadline, async || match check().await? {
        Poll::Ready(()) => Ok(Poll::Ready(None)),
        Poll::Pending(seen) => Ok(match refusal(context, id, is_hopeless).await? {
            Some(said) => Poll::Ready(Some(said)),
            None => Poll::Pending(seen),
        }),
    });
    let said = match waited.await {
        Ok(None) => return Ok(Done::Silently),
        Ok(Some(said)) => said,
        Err(late) => refusal(context, id, |_| true).await.ok().flatten().ok_or(late)?,
    };
    if let Some(coredns) = &context.coredns
        && let Ok((config, key)) = async { context.dns().await?.corefile().await }.await
        && let Some(doubt) = coredns.doubt(config["data"][key].as_str().unwrap_or_default())
    {
        bail!("{doubt}, so its refusal proves nothing: {said}");
    }
    Ok(Done::Failing(format!("CoreDNS does not start: {said}")))
}

/// The last words of a crashed container of the workload, if they are about its Corefile.
async fn refusal(context: &StepContext<'_>, id: &ObjectId, counts: impl Fn(&Pod) -> bool) -> Result<Option<String>> {
    let api = &context.cluster.api;
    for pod in api.pods_of(&api.get(id).await?).await?.iter().filter(|pod| !pod.is_terminating() && counts(pod)) {
        for container in pod.containers().iter().filter(|it| !it.ready && it.restart_count > 0) {
            for previous in [true, false] {
                let log = api.log(&ObjectId::of_typed(pod), &container.name, previous).await.unwrap_or_default();
                if let Some(line) = last_words(&log) {
                    return Ok(Some(line.to_owned()));
                }
            }
        }
    }
    Ok(None)
}

/// Each line of the log starts with its time. Standard output and error may have overtaken each other.
fn last_words(log: &str) -> Option<&str> {
    log.lines().filter_map(|line| Some(line.split_once(' ')?.1)).rfind(|text| REFUSAL.is_match(text))
}

#[cfg(test)]
#[rstest::rstest]
#[case("/etc/coredns/Corefile:23 - Error during parsing: Unknown directive 'proxy'", true)]
#[case("plugin/cache: invalid value for serve_stale refresh mode: often", true)]
#[case("[FATAL] plugin/loop: Loop (127.0.0.1:5 -> :53) detected for zone \".\"", true)]
#[case("cannot serve dns://.:53 - it is already defined", true)]
#[case("[ERROR] plugin/errors: 2 example.org. A: read udp: i/o timeout", false)]
#[case("[INFO] plugin/ready: Still waiting on: \"kubernetes\"", false)]
#[case("Listen: listen tcp :53: bind: permission denied", false)]
fn only_a_refusal_of_the_corefile_is_the_users_failure(#[case] line: &str, #[case] is_refusal: bool) {
    assert_eq!(last_words(&format!("T {line}\nT maxprocs: Leaving GOMAXPROCS=2\n")), is_refusal.then_some(line));
}
