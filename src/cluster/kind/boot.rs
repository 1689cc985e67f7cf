//! Tells when a node has booted, without running anything in it.
//!
//! On kind's node image, a process that `docker exec` starts during the boot can stay in the node's root cgroup, and
//! kubelet then never starts. So kind itself waits for a line on the node's console, and so does dnsdrill.

use anyhow::Result;

use super::engine::Engine;

impl Engine {
    pub(super) async fn has_booted(&self, container: &str) -> Result<bool> {
        let started =
            self.docker().args(["inspect", "--format", "{{.State.StartedAt}}", "--", container]).run().await?;
        // The log also holds the earlier boots.
        let console = self.docker().args(["logs", "--since", &started, "--", container]).bytes().await?;
        Ok(shows_end_of_boot(&String::from_utf8_lossy(&console)))
    }
}

fn shows_end_of_boot(console: &str) -> bool {
    let mut targets = console.lines().filter_map(|line| line.split_once("Reached target "));
    targets.any(|(_, target)| target.contains("Multi-User System"))
}

#[cfg(test)]
#[rstest::rstest]
#[case("[  OK  ] Reached target Multi-User System.\r\n", true)]
#[case("[\x1b[0;32m  OK  \x1b[0m] Reached target \x1b[0;1;39mmulti-user.target\x1b[0m - Multi-User System.\r\n", true)]
#[case("Queued start job for default target multi-user.target - Multi-User System.\r\n", false)]
#[case("[  OK  ] Reached target basic.target - Basic System.\r\n[  OK  ] Stopped target Multi-User System.", false)]
fn only_the_multi_user_target_ends_a_boot(#[case] console: &str, #[case] has_booted: bool) {
    assert_eq!(shows_end_of_boot(console), has_booted);
}
