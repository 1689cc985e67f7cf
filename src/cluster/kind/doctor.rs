//! What a machine needs for clusters, found out without starting or fetching anything.

use anyhow::Result;
use nix::unistd::{AccessFlags, access};

use super::engine::Engine;
use super::session::EngineChoice;
use super::{network, release};
use crate::cluster::sandbox::prerequisites::{self, Prerequisite, kernel_setting};
use crate::host::{Cache, machine};

/// The engine that would be used, and all that it needs.
pub async fn diagnose(choice: EngineChoice) -> Result<(&'static str, Vec<Prerequisite>)> {
    let answers = choice != EngineChoice::Sandbox && Engine::detect().await.is_ok();
    let (engine, mut needed) = if answers || choice == EngineChoice::Docker {
        ("docker", for_docker(answers))
    } else {
        ("sandbox", prerequisites::to_run().into_iter().chain(prerequisites::to_build()).collect())
    };
    needed.extend(for_either(&Cache::locate()?));
    // Elsewhere the nodes have the kernel of Docker's virtual machine, which cannot be asked from here.
    needed.retain(|needed| cfg!(target_os = "linux") || !needed.what.contains("inotify"));
    Ok((engine, needed))
}

fn for_docker(answers: bool) -> Vec<Prerequisite> {
    vec![
        Prerequisite::new(
            "a Docker engine that answers",
            answers,
            "start Docker and let this user reach it, or use --engine sandbox",
        ),
        Prerequisite::new(
            "kind, or a way to fetch it",
            release::can_be_had(),
            "install kind (https://kind.sigs.k8s.io) and put it on PATH",
        ),
        Prerequisite::new(
            "a free subnet in 10.213.0.0/16",
            network::subnet_is_free(),
            "remove the route that covers it, or use --engine sandbox",
        ),
    ]
}

fn for_either(cache: &Cache) -> Vec<Prerequisite> {
    let nearest = cache.dir().ancestors().find(|dir| dir.exists()).unwrap_or(cache.dir());
    let free = machine::free_space(nearest).unwrap_or(0);
    let at_least = |setting, least| kernel_setting(setting).is_some_and(|value| value >= least);
    vec![
        Prerequisite::new(
            "a writable cache",
            nearest.is_dir() && access(nearest, AccessFlags::W_OK).is_ok(),
            format!("make {} writable, or set DNSDRILL_CACHE", nearest.display()),
        ),
        Prerequisite::new(
            "5 GB of free disk",
            free >= 5_000_000_000,
            format!("free some under {}, or set DNSDRILL_CACHE", nearest.display()),
        ),
        Prerequisite::new(
            "512 inotify instances",
            at_least("fs/inotify/max_user_instances", 512),
            "sysctl -w fs.inotify.max_user_instances=512",
        ),
        Prerequisite::new(
            "65536 inotify watches",
            at_least("fs/inotify/max_user_watches", 65536),
            "sysctl -w fs.inotify.max_user_watches=524288",
        ),
    ]
}
