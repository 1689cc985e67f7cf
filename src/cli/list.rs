use anyhow::Result;
use serde_json::{Value, json};

use super::exit::Exit;
use super::print::{Format, print_either};
use crate::scenario::{Plan, Scenario, Source, builtin_topologies};

pub fn run(format: Format) -> Result<Exit> {
    let scenarios: Vec<Scenario> =
        Source::builtins().iter().map(|source| Scenario::load(source, &[])).collect::<Result<_, _>>()?;
    let topologies = builtin_topologies();

    let mut text = "Scenarios\n".to_owned();
    text.extend(scenarios.iter().map(|scenario| describe(&scenario.plans)));
    text += "\nTopologies\n\n";
    text.extend(topologies.iter().map(|(name, summary)| format!("  {name:<18}{summary}\n")));
    let json = json!({
        "scenarios": scenarios.iter().map(|scenario| as_json(&scenario.plans)).collect::<Vec<_>>(),
        "topologies": topologies.iter().map(|(name, summary)| json!({"name": name, "summary": summary})).collect::<Vec<_>>(),
    });
    print_either(format, &text, json).map(|()| Exit::AsExpected)
}

fn describe(plans: &[Plan]) -> String {
    let variant = |plan: &Plan| {
        let name = format!("{}{}", plan.variant, if plan.is_default { " (default)" } else { "" });
        let duration = plan.usual_duration.map(|duration| format!(", about {duration}")).unwrap_or_default();
        format!("    {name:<30}expected to {}{duration}\n", plan.expect.verdict())
    };
    format!(
        "\n  {}: {}\n{}",
        plans[0].name,
        plans[0].summary.as_deref().unwrap_or_default(),
        plans.iter().map(variant).collect::<String>()
    )
}

fn as_json(plans: &[Plan]) -> Value {
    let variant = |plan: &Plan| {
        json!({
            "name": plan.variant, "summary": plan.variant_summary, "default": plan.is_default, "expected": plan.expect.verdict(),
            "usualDurationMs": plan.usual_duration.map(|duration| duration.0.as_millis() as u64),
        })
    };
    json!({"name": plans[0].name, "summary": plans[0].summary, "link": plans[0].link, "variants": plans.iter().map(variant).collect::<Vec<_>>()})
}
