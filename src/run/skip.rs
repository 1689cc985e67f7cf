//! Runs that do not take place.

use anyhow::Result;

use crate::cluster::NodeImage;
use crate::history::{About, History, Store};
use crate::model::shape::variant_name;
use crate::scenario::{Plan, Requirement};

/// Why a plan cannot run on nodes of this image, if it cannot.
pub fn unmet(plan: &Plan, image: &NodeImage) -> Option<String> {
    plan.requires.iter().filter(|_| image.is_offline()).find_map(|requirement| {
        let lack = match requirement {
            Requirement::NetworkPolicy => "has a pod network that enforces no NetworkPolicy",
            Requirement::MemoryLimits => "has no cgroup controllers to enforce limits",
            Requirement::Registry => "reaches no registry",
            Requirement::NodeCache => return None,
        };
        Some(format!("it requires {}, and the sandbox's node image {lack}; use Docker", variant_name(requirement)))
    })
}

pub fn record(plan: &Plan, reason: String, store: &Store) -> Result<()> {
    let about = About {
        scenario: plan.name.clone(),
        variant: plan.variant.clone(),
        summary: plan.summary.clone(),
        link: plan.link.clone(),
        topology: plan.dns.chosen.clone(),
        command: crate::host::invocation(),
        repeat: plan.repeat,
        ..About::default()
    };
    store.save(&History { about, expect: plan.expect.clone(), skipped: Some(reason), ..History::default() })
}
