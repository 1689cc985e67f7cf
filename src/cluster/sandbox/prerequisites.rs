//! What the sandbox needs of its host.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::cgroup;

const MICROMAMBA_REMEDY: &str = "install micromamba (https://mamba.readthedocs.io) and put it on PATH";

pub struct Prerequisite {
    pub what: &'static str,
    /// `None` if it is met.
    pub remedy: Option<String>,
}

impl Prerequisite {
    pub fn new(what: &'static str, met: bool, remedy: impl Into<String>) -> Self {
        Self { what, remedy: (!met).then(|| remedy.into()) }
    }
}

pub fn micromamba() -> Result<PathBuf> {
    let found = which::which("micromamba").or_else(|_| which::which("mamba"));
    found.ok().with_context(|| format!("there is no micromamba to fetch from conda-forge\n  help: {MICROMAMBA_REMEDY}"))
}

pub fn kernel_setting(path: &str) -> Option<u64> {
    fs::read_to_string(format!("/proc/sys/{path}")).ok()?.trim().parse().ok()
}

/// What every start needs.
pub fn to_run() -> Vec<Prerequisite> {
    if cfg!(not(target_os = "linux")) {
        return vec![Prerequisite::new("Linux", false, "start Docker")];
    }
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let kernel: Vec<u32> = release.split(['.', '-']).map_while(|number| number.parse().ok()).collect();
    let writable = |path: PathBuf| nix::unistd::access(&path, nix::unistd::AccessFlags::W_OK).is_ok();
    let is_root = nix::unistd::geteuid().is_root();
    vec![
        Prerequisite::new("root, to map the sandbox's ids", is_root, "run dnsdrill with sudo, or start Docker"),
        Prerequisite::new("Linux 5.14 or newer", kernel >= vec![5, 14], "upgrade the kernel, or use Docker"),
        Prerequisite::new(
            "user namespaces",
            kernel_setting("user/max_user_namespaces").is_some_and(|most| most > 0),
            "sysctl -w user.max_user_namespaces=10000",
        ),
        Prerequisite::new(
            "a writable cgroup version 2 hierarchy",
            cgroup::hierarchy().is_ok_and(|path| !is_root || writable(path)),
            "boot with systemd.unified_cgroup_hierarchy=1, or use Docker",
        ),
    ]
}

/// What the first start needs as well.
pub fn to_build() -> Vec<Prerequisite> {
    let has = |programs: &[&str]| programs.iter().all(|program| which::which(program).is_ok());
    vec![
        Prerequisite::new("apt and dpkg", has(&["apt-get", "dpkg"]), "use a Debian-family system, or Docker"),
        Prerequisite::new(
            "perl, unshare and chroot",
            has(&["perl", "unshare", "chroot"]),
            "apt-get install perl util-linux, and put /usr/sbin on PATH",
        ),
        Prerequisite::new("micromamba", micromamba().is_ok(), MICROMAMBA_REMEDY),
    ]
}

pub fn require(prerequisites: Vec<Prerequisite>) -> Result<()> {
    let missing: String = (prerequisites.into_iter())
        .filter_map(|needed| Some(format!("\n  it needs {}\n    help: {}", needed.what, needed.remedy?)))
        .collect();
    if !missing.is_empty() {
        bail!("the sandbox cannot run here{missing}");
    }
    Ok(())
}
