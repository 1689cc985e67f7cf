//! Kubernetes objects as people save them. Pure.

pub mod dns;
mod file;
mod labels;
pub mod placeholder;
pub mod rbac;
mod status;

pub use file::{File, Kind, Object, parse};
pub use labels::{selector, selects};
use serde_json::Value;
pub use status::{is_ready, is_rolled_out, is_terminating, trouble};

/// Ties an EndpointSlice to its Service.
pub const SERVICE_LABEL: &str = "kubernetes.io/service-name";

pub fn check_object(object: &Value) -> Result<(), String> {
    match ["apiVersion", "kind", "metadata/name"].iter().find(|path| text_at(object, path).is_empty()) {
        Some(path) => Err(format!("this object has no {}\nevery Kubernetes object needs one", path.replace('/', "."))),
        None => check_kind(text_at(object, "kind")),
    }
}

/// An object whose kind is misspelt would be passed over as somebody's custom resource.
fn check_kind(kind: &str) -> Result<(), String> {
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
    Err(format!("{kind:?} is not a kind of object\n{}", crate::model::text::suggest(kind, OF_DNS)))
}

/// The text at a path such as `metadata/name`, or "".
pub fn text_at<'a>(object: &'a Value, path: &str) -> &'a str {
    object.pointer(&format!("/{path}")).and_then(Value::as_str).unwrap_or_default()
}

/// The items of the list at a path such as `status/conditions`, or none.
pub fn list_at<'a>(object: &'a Value, path: &str) -> &'a [Value] {
    object.pointer(&format!("/{path}")).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// The addresses in the list at a path such as `spec/clusterIPs`.
pub fn addresses(object: &Value, path: &str) -> Vec<std::net::IpAddr> {
    list_at(object, path).iter().filter_map(|address| address.as_str()?.parse().ok()).collect()
}

/// Whether a Service leads to pods on UDP port 53.
pub fn serves_dns(service: &Value) -> bool {
    service["spec"]["selector"].is_object()
        && list_at(service, "spec/ports")
            .iter()
            .any(|port| (port["port"] == 53 || port["port"] == "53") && port["protocol"] == "UDP")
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn lists_empty_documents_and_octal_modes_mean_what_they_do_to_kubectl() {
        let text = "---\n# nothing\n---\nkind: List\nitems:\n- {apiVersion: v1, kind: Pod, metadata: {name: a}, mode: 0644, port: '53'}\n";
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "mode": 420, "port": "53"});
        assert_eq!(parse(text).unwrap(), [pod]);
    }
}
