//! The whole pipeline with its real steps, on a fake provider.

mod fake;
mod order;
mod unwinding;

use anyhow::Result;
use fake::{Mishap, State, World};

use super::Batch;
use crate::analysis::verdict::RunResult;
use crate::model::yaml;
use crate::scenario::Plan;

struct Ran {
    world: World,
    results: Vec<RunResult>,
    outcome: Result<()>,
}

/// The lists of its setup and its steps are in YAML.
fn plan(setup: &str, steps: &str) -> Plan {
    fn list<T: serde::de::DeserializeOwned>(items: &str) -> Vec<T> {
        yaml::parse(&format!("[{items}]")).unwrap()[0].read().unwrap()
    }
    let mut plan = Plan::new("drill");
    plan.cluster.workers = 1;
    (plan.setup, plan.steps, plan.slo) = (list(setup), list(steps), list("{maxFailures: 0, nodes: [control-plane-1]}"));
    assert_eq!(plan.validate(), []);
    plan
}

fn world(mishap: Option<(usize, Mishap)>) -> World {
    let world = World::new(State::initial());
    world.get().mishap = mishap;
    world
}

async fn run_all(plans: &[Plan], world: World, keep: bool) -> Ran {
    let out = tempfile::tempdir().unwrap();
    let batch = Batch { out: Some(out.path()), jobs: 1, keep, interrupt: &world.interrupt };
    let (results, outcome) = Box::pin(batch.run(plans, &mut world.clone())).await;
    Ran { world, results, outcome }
}

async fn run(plan: &Plan, mishap: Option<(usize, Mishap)>) -> Ran {
    run_all(std::slice::from_ref(plan), world(mishap), false).await
}

impl Ran {
    fn reasons(&self) -> String {
        self.results[0].reasons.join("\n")
    }

    /// How many actions came before the first one of this name.
    fn index_of(&self, action: &str) -> usize {
        self.world.actions().iter().position(|its| its == action).unwrap()
    }
}
