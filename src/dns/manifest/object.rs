//! What can be asked of any object.

use serde_json::Value;

use crate::model::{Diagnostic, text};

/// Ties an EndpointSlice to its Service.
pub const SERVICE_LABEL: &str = "kubernetes.io/service-name";

pub fn validate_object(object: &Value) -> Result<(), Diagnostic> {
    match ["apiVersion", "kind", "metadata/name"].iter().find(|path| text_at(object, path).is_empty()) {
        Some(path) => Err(Diagnostic::new(format!("this object has no {}", path.replace('/', ".")))
            .help("every Kubernetes object needs one")),
        None => validate_kind(text_at(object, "kind")),
    }
}

/// An object whose kind is misspelt would be passed over as somebody's custom resource.
fn validate_kind(kind: &str) -> Result<(), Diagnostic> {
    const OF_DNS: [&str; 8] = [
        "ClusterRole",
        "ClusterRoleBinding",
        "ConfigMap",
        "DaemonSet",
        "Deployment",
        "PodDisruptionBudget",
        "Service",
        "ServiceAccount",
    ];
    let is_valid = kind.starts_with(char::is_uppercase) && kind.chars().all(|letter| letter.is_ascii_alphanumeric());
    if is_valid && OF_DNS.iter().all(|known| *known == kind || !known.eq_ignore_ascii_case(kind)) {
        return Ok(());
    }
    Err(Diagnostic::new(format!("{kind:?} is not a kind of object")).help(text::suggest(kind, OF_DNS)))
}

fn at<'a>(object: &'a Value, path: &str) -> &'a Value {
    let step = |value: &'a Value, key: &str| {
        if value.is_array() { &value[key.parse().unwrap_or(usize::MAX)] } else { &value[key] }
    };
    path.split('/').fold(object, step)
}

/// The text at a path such as `metadata/name`, or "".
pub fn text_at<'a>(object: &'a Value, path: &str) -> &'a str {
    at(object, path).as_str().unwrap_or_default()
}

/// The items of the list at a path such as `status/conditions`, or none.
pub fn list_at<'a>(object: &'a Value, path: &str) -> &'a [Value] {
    at(object, path).as_array().map_or(&[], Vec::as_slice)
}

/// The addresses in the list at a path such as `spec/clusterIPs`.
pub fn addresses(object: &Value, path: &str) -> Vec<std::net::IpAddr> {
    list_at(object, path).iter().filter_map(|address| address.as_str()?.parse().ok()).collect()
}

/// A Service's ports 53, each with its position among all.
pub fn dns_ports(service: &Value) -> impl Iterator<Item = (usize, &Value)> {
    list_at(service, "spec/ports").iter().enumerate().filter(|(_, port)| port["port"] == 53 || port["port"] == "53")
}

/// Whether a Service leads to pods on UDP port 53.
pub fn serves_dns(service: &Value) -> bool {
    service["spec"]["selector"].is_object() && dns_ports(service).any(|(_, port)| port["protocol"] == "UDP")
}

pub fn name(object: &Value) -> &str {
    text_at(object, "metadata/name")
}

/// Whether two objects may be in one namespace. One that names none goes wherever it is applied.
pub fn share_namespace(a: &Value, b: &Value) -> bool {
    let (a, b) = (text_at(a, "metadata/namespace"), text_at(b, "metadata/namespace"));
    a == b || a.is_empty() || b.is_empty()
}

/// An object as kubectl names it, such as `deployment/coredns`.
pub fn title(object: &Value) -> String {
    format!("{}/{}", text_at(object, "kind").to_lowercase(), name(object))
}

/// An image's name and its tag.
pub fn split_image(image: &str) -> (&str, &str) {
    let named = image.split('@').next().unwrap_or(image);
    named.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((named, ""))
}
