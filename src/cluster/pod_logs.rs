//! The logs of pods, read from their nodes' disks. That needs no API.

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Pod;

use super::capabilities::Shell;

/// On the same file system as kubelet's logs.
const KEPT_DIR: &str = "/var/log/dnsdrill";

fn uid(pod: &Pod) -> Result<&str> {
    pod.metadata.uid.as_deref().context("the pod has no uid")
}

/// Makes a pod's present log files outlast it.
pub async fn keep(node: &dyn Shell, pod: &Pod) -> Result<()> {
    let script = r#"mkdir -p "$2"; cp --archive --link --force /var/log/pods/*_"$1" "$2""#;
    node.script(script, &[uid(pod)?, KEPT_DIR])?.run().await.map(drop)
}

/// All that each pod's containers have logged, earlier starts included. A line may come twice. It takes one command
/// however many the pods are, since on a busy machine each takes seconds to start.
pub async fn of(node: &dyn Shell, pods: &[&Pod]) -> Result<Vec<String>> {
    // Every line of a log starts with its time, so none is the line that parts them.
    let script = r#"for uid in "${@:2}"; do cat {"$1",/var/log/pods}/*_"$uid"/*/*.log 2>/dev/null || true; printf '\n--\n'; done"#;
    let uids = pods.iter().map(|pod| uid(pod)).collect::<Result<Vec<_>>>()?;
    let logs = node.script(script, &[&[KEPT_DIR], &uids[..]].concat())?.bytes().await?;
    Ok(String::from_utf8_lossy(&logs).split_terminator("\n--\n").map(str::to_owned).collect())
}

/// The logs of the present pods that match a shell's pattern. A pod's folder is named `NAMESPACE_NAME_UID`.
pub async fn matching(node: &dyn Shell, pattern: &str) -> Result<String> {
    node.script("cat /var/log/pods/$1/*/*.log 2>/dev/null || true", &[pattern])?.run().await
}

/// The time and the text of each line, as a container runtime writes them.
pub fn lines(log: &str) -> impl Iterator<Item = (&str, &str)> {
    log.lines().filter_map(|line| match line.splitn(4, ' ').collect::<Vec<_>>()[..] {
        [stamp, _stream, _is_whole, text] => Some((stamp, text)),
        _ => None,
    })
}
