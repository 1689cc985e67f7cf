//! What a service account may do.

use serde_json::Value;

use super::dns::Server;
use super::{list_at, text_at};

/// Whether a binding names the account of a server's pods, itself or by a group.
pub fn binds(binding: &Value, server: &Server<'_>) -> bool {
    let (namespace, account) = (text_at(server.workload, "metadata/namespace"), server.account());
    let is_here = |theirs: &str| namespace.is_empty() || theirs.is_empty() || theirs == namespace;
    let names_it = |subject: &Value| match (text_at(subject, "kind"), text_at(subject, "name")) {
        ("ServiceAccount", name) => name == account && is_here(text_at(subject, "namespace")),
        ("Group", "system:authenticated" | "system:serviceaccounts") => true,
        ("Group", name) => name.strip_prefix("system:serviceaccounts:").is_some_and(is_here),
        (_, name) => (name.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split_once(':')))
            .is_some_and(|(theirs, name)| name == account && is_here(theirs)),
    };
    text_at(binding, "kind").ends_with("RoleBinding") && list_at(binding, "subjects").iter().any(names_it)
}

/// Whether a role is the one that a binding refers to.
pub fn is_role_of(role: &Value, binding: &Value) -> bool {
    role["kind"] == binding["roleRef"]["kind"] && role["metadata"]["name"] == binding["roleRef"]["name"]
}

/// Whether a role allows this on every object of a resource.
pub fn allows(role: &Value, verb: &str, group: &str, resource: &str) -> bool {
    list_at(role, "rules").iter().any(|rule| {
        let has = |key, wanted: &str| list_at(rule, key).iter().any(|entry| entry == wanted || entry == "*");
        has("verbs", verb)
            && has("apiGroups", group)
            && has("resources", resource)
            && list_at(rule, "resourceNames").is_empty()
    })
}
