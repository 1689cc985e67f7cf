//! A stored scenario or a dry run must not be run with the mark in place of its secrets.

use serde_json::{Value, json};

use super::findings::Findings;
use crate::model::Diagnostic;
use crate::model::secret::REDACTED;
use crate::scenario::Plan;

pub fn validate(plan: &Plan, findings: &mut Findings) {
    let mut paths = Vec::new();
    find_marks(&json!(plan), "", &mut paths);
    if paths.is_empty() {
        find_marks(&json!(plan.params), "/params", &mut paths);
    }
    for path in paths {
        let problem = Diagnostic::new(format!("{REDACTED} stands here in place of a secret"))
            .help("run the original scenario, or put the value back");
        findings.add(&path[1..], problem);
    }
}

fn find_marks(value: &Value, path: &str, paths: &mut Vec<String>) {
    match value {
        Value::String(text) if text.contains(REDACTED) => paths.push(path.to_owned()),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| find_marks(item, &format!("{path}/{index}"), paths));
        }
        Value::Object(map) => map.iter().for_each(|(name, value)| find_marks(value, &format!("{path}/{name}"), paths)),
        _ => {}
    }
}
