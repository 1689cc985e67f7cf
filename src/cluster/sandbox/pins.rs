//! The Debian packages that decide how a cluster behaves, each pinned to a series of upstream releases.
//!
//! Debian's archive drops a version as soon as it has a newer one, so a pin to the full version would break every first
//! build after each security update. Within one Debian release the series stays, and the full version is recorded.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

const OVERRIDE: &str = "DNSDRILL_UNPINNED";
const STATUS: &str = "var/lib/dpkg/status";

type Pins = &'static [(&'static str, &'static str)];
type Versions = BTreeMap<String, String>;

const ENGINE: Pins = &[("docker.io", "26.1")];
const NODE: Pins = &[
    ("containerd", "1.7"),
    ("containernetworking-plugins", "1.1"),
    ("etcd-server", "3.5"),
    ("haproxy", "3.0"),
    ("iptables", "1.8"),
    ("nftables", "1.1"),
    ("runc", "1.1"),
    ("systemd", "257"),
];

/// The full version of each pinned package in these entries of the cache.
pub fn verify(engine: &Path, nodes: &[impl AsRef<Path>]) -> Result<Versions> {
    let enforced = std::env::var_os(OVERRIDE).is_none_or(|value| value.is_empty());
    let damaged = |entry: &Path| format!("{} is damaged\n  help: run `dnsdrill clean --cache`", entry.display());
    let status = fs::read_to_string(engine.join("rootfs").join(STATUS)).with_context(|| damaged(engine))?;
    let mut versions = installed(&status, ENGINE, enforced)?;
    for node in nodes.iter().map(AsRef::as_ref) {
        let mut layers = fs::read_dir(node.join("docker/overlay2")).into_iter().flatten().flatten();
        let status = layers.find_map(|layer| fs::read_to_string(layer.path().join("diff").join(STATUS)).ok());
        // Node images that were built on different days may differ.
        for (package, version) in installed(&status.with_context(|| damaged(node))?, NODE, enforced)? {
            let known = versions.entry(package).or_insert_with(|| version.clone());
            if *known != version {
                *known += &format!(" or {version}");
            }
        }
    }
    Ok(versions)
}

/// `status` is dpkg's list of packages.
fn installed(status: &str, pins: Pins, enforced: bool) -> Result<Versions> {
    let version_of = |&(package, series): &(&str, &str)| {
        let stanza = status.split("\n\n").find(|stanza| stanza.starts_with(&format!("Package: {package}\n")));
        let version = stanza.and_then(|stanza| stanza.lines().find_map(|line| line.strip_prefix("Version: ")));
        let version = version.with_context(|| format!("the sandbox has no package {package}"))?;
        let upstream = version.split_once(':').map_or(version, |(_epoch, rest)| rest);
        let fits = upstream.strip_prefix(series).is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()));
        ensure!(
            fits || !enforced,
            "Debian has given the sandbox {package} {version}, and this dnsdrill is pinned to {series}\n  \
             help: upgrade dnsdrill, or set {OVERRIDE}=1 to run on it untested"
        );
        Ok((package.to_owned(), version.to_owned()))
    };
    pins.iter().map(version_of).collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case("26.1.5+dfsg1-9", true)]
    #[case("26.1.9+dfsg1-9+deb13u4+b1", true)]
    #[case("1:26.1-1", true)]
    #[case("26.10.0-1", false)]
    #[case("27.0.1-1", false)]
    fn an_update_within_the_series_is_taken_and_another_series_only_on_request(
        #[case] version: &str,
        #[case] fits: bool,
    ) {
        let status =
            format!("Package: docker.io-doc\nVersion: 1\n\nPackage: docker.io\nStatus: ok\nVersion: {version}\n");
        assert_eq!(super::installed(&status, super::ENGINE, true).is_ok(), fits);
        assert_eq!(super::installed(&status, super::ENGINE, false).unwrap()["docker.io"], version);
    }
}
