//! The secrets that a plan holds, and what may be shown of it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Plan;
use crate::model::{secret, yaml};

/// As documents if it is YAML, and as text in any case.
fn file(text: &str) -> Value {
    let documents: Vec<Value> = yaml::parse(text).unwrap_or_default().iter().map(yaml::Node::to_json).collect();
    json!({"documents": documents, "content": text})
}

impl Plan {
    /// From now on they are hidden in all that is stored or printed. A chart shows more once it has been rendered.
    pub fn learn_secrets(&self) {
        secret::learn(self.all_inputs());
    }

    fn all_inputs(&self) -> Value {
        let values = self.dns.charts().flat_map(|chart| &chart.values).map(|values| &values.text);
        let files: Vec<Value> = self.files.values().chain(values).map(|text| file(text)).collect();
        let objects: Vec<&Value> = self.dns.objects().collect();
        json!([self, self.params, self.structured_params, files, objects, {"corefile": self.dns.corefile}])
    }

    pub fn redacted_params(&self) -> BTreeMap<String, String> {
        let mut params = json!(self.params);
        secret::redact(&mut params);
        serde_json::from_value(params).expect("text stays text")
    }

    /// As a scenario file, without secrets.
    pub fn redacted_json(&self) -> Value {
        self.learn_secrets();
        let mut file = json!(self);
        secret::redact(&mut file);
        file
    }

    /// If it has no secrets, this reads back as the plan.
    pub fn redacted_yaml(&self) -> String {
        yaml::to_string_like(self, &self.redacted_json())
    }
}

#[cfg(test)]
#[test]
fn no_builtin_scenario_or_topology_seems_to_hold_a_secret() {
    use super::{Choice, Scenario, Source, builtin_topologies};

    let on = |(name, _)| Choice { topologies: vec![name], ..Choice::default() };
    let sources = Source::builtins();
    let own = sources.iter().map(|source| Scenario::load(source, &[]));
    let others = builtin_topologies().into_iter().map(|topology| Scenario::load_on(&sources[0], &[], &on(topology)));
    for plan in own.chain(others).flat_map(|scenario| scenario.unwrap().plans) {
        let mut inputs = plan.all_inputs();
        secret::redact(&mut inputs);
        assert!(inputs == plan.all_inputs(), "{}: {inputs:#}", plan.title());
        assert_eq!(plan.redacted_yaml(), yaml::to_string(&plan));
    }
}
