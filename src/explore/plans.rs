//! From a candidate to a scenario.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::account::Finding;
use super::candidate::Candidate;
use super::search::Started;
use super::space::Space;
use super::trial::RECOVERS;
use crate::model::{Deadline, Diagnostics, Objective, Slo, Span, text};
use crate::scenario::{Choice, ClusterSpec, Plan};

/// Of every probe.
pub const INTERVAL: Span = Span::millis(50);
/// The id of the step from which recovery counts.
const HEALED: &str = "healed";
/// Time enough for kubelet to start a container again a few times, and for its readiness to reach kube-proxy.
const RECOVERY: Span = Span::secs(90);
/// Between two mishaps, in seconds.
const PAUSE: u64 = 2;

/// What all scenarios of one exploration share.
pub struct Plans(pub Plan);

impl Plans {
    /// Reads the topology's files.
    pub fn new(
        choice: &Choice,
        overrides: &[(String, String)],
        workers: u16,
        mut slo: Vec<Slo>,
    ) -> Result<Self, Diagnostics> {
        let recovery = Objective::MaxRecovery(Deadline { after: HEALED.to_owned(), within: RECOVERY });
        slo.push(Slo { id: RECOVERS.to_owned(), ..Slo::new(recovery) });
        let cluster = ClusterSpec { workers, ..ClusterSpec::default() };
        let plan = Plan { cluster, slo, steps: vec![read(final_wait())], ..Plan::new("explore") };
        plan.resolve(choice, overrides).map(Self)
    }

    pub fn of_trial(&self, space: &Space, started: &Started) -> Plan {
        self.of(space, &started.candidate, format!("trial-{}", started.number))
    }

    /// It is expected to pass, so that it fails until the DNS is mended.
    pub fn of_finding(&self, space: &Space, finding: &Finding) -> Plan {
        let name: String = finding.name.chars().take(text::LONGEST_LABEL).collect();
        self.of(space, &finding.candidate, name.trim_end_matches('-').to_owned())
    }

    pub(super) fn of(&self, space: &Space, candidate: &Candidate, name: String) -> Plan {
        // A cache hides an outage from the first probe for a while, and none can from the second.
        let asked = [("service", "service"), ("uncached", "unique"), ("external", "external")];
        let probes = asked.into_iter().filter(|(_, ask)| space.asks_external_names || *ask != "external");
        let probes = probes.map(|(name, ask)| read(json!({"name": name, "ask": ask, "interval": INTERVAL}))).collect();
        let summary = Some(format!("What happens: {}.", candidate.describe(&space.mishaps)));
        let steps = steps(space, candidate).into_iter().map(read).collect();
        Plan { name, summary, variant_summary: None, probes, steps, ..self.0.clone() }
    }
}

fn read<T: DeserializeOwned>(written: Value) -> T {
    serde_json::from_value(written).expect("it is written as in a scenario file")
}

fn observe(seconds: u64) -> Option<Value> {
    (seconds > 0).then(|| json!({"observe": Span::secs(seconds)}))
}

/// It outlasts the SLO, or that could not be seen to fail.
fn final_wait() -> Value {
    json!({"id": HEALED, "waitFor": {"dns": "healthy", "timeout": Span(RECOVERY.0 + Span::secs(20).0)}})
}

fn steps(space: &Space, candidate: &Candidate) -> Vec<Value> {
    let mut steps = Vec::new();
    for (pick, mishap) in candidate.picks.iter().zip(space.mishaps_of(candidate)) {
        steps.extend(observe(if steps.is_empty() { 0 } else { PAUSE }));
        let first = steps.len();
        steps.extend(mishap.forms[pick.form].steps.iter().cloned());
        steps[first]["id"] = mishap.id.into();
    }
    steps.extend(observe(candidate.length));
    let lasting: Vec<_> = space.mishaps_of(candidate).filter(|mishap| mishap.lasts).collect();
    steps.extend(lasting.iter().rev().map(|mishap| json!({"heal": mishap.id})));
    steps.extend(space.mishaps_of(candidate).filter_map(|mishap| mishap.aftermath.clone()));
    steps.into_iter().chain(observe(space.lingering(candidate))).chain([final_wait()]).collect()
}
