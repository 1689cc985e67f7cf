//! Label selectors.

use serde_json::Value;

use super::{list_at, text_at};

/// A label selector, from its form in an object to its form in a query.
pub fn selector(selector: &Value) -> String {
    let labels = selector["matchLabels"].as_object().into_iter().flatten();
    let equalities = labels.map(|(key, value)| format!("{key}={}", value.as_str().unwrap_or_default()));
    let expressions = list_at(selector, "matchExpressions").iter().map(|expression| {
        let values: Vec<&str> = list_at(expression, "values").iter().filter_map(Value::as_str).collect();
        match (text_at(expression, "key"), text_at(expression, "operator")) {
            (key, "Exists") => key.to_owned(),
            (key, "DoesNotExist") => format!("!{key}"),
            (key, operator) => format!("{key} {} ({})", operator.to_lowercase(), values.join(",")),
        }
    });
    equalities.chain(expressions).collect::<Vec<_>>().join(",")
}

/// Whether a label selector, in its form in an object, takes these labels. An absent one takes none.
pub fn selects(selector: &Value, labels: &Value) -> bool {
    let holds = |expression: &Value| {
        let label = labels.get(text_at(expression, "key"));
        let listed = label.is_some_and(|label| list_at(expression, "values").contains(label));
        match text_at(expression, "operator") {
            "Exists" => label.is_some(),
            "DoesNotExist" => label.is_none(),
            "NotIn" => !listed,
            _ => listed,
        }
    };
    selector.is_object()
        && selector["matchLabels"].as_object().into_iter().flatten().all(|(key, value)| labels[key] == *value)
        && list_at(selector, "matchExpressions").iter().all(holds)
}
