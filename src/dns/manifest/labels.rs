//! Label selectors.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;
use serde_json::Value;

/// `None` for one that is absent, or that an API server would refuse.
fn read(selector: &Value) -> Option<Selector> {
    LabelSelector::deserialize(selector).ok()?.try_into().ok()
}

/// A label selector, from its form in an object to its form in a query.
pub fn selector(selector: &Value) -> String {
    read(selector).unwrap_or_default().to_string()
}

/// Whether a label selector, in its form in an object, takes these labels. An absent one takes none.
pub fn selects(selector: &Value, labels: &Value) -> bool {
    let labels = labels.as_object().into_iter().flatten();
    let labels = labels.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect();
    read(selector).is_some_and(|selector| selector.matches(&labels))
}
