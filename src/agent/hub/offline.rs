//! What the hub answers while the API server cannot be reached.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use futures::StreamExt;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use serde_json::json;

use super::cache::{Entry, Key, revision};
use super::request::{Request, Resource, Verb};
use super::response::{self, Response, status};
use super::state::Hub;

/// The kinds that node components list, which the hub knows without having seen them.
const KNOWN_KINDS: [(&str, &str); 11] = [
    ("v1/configmaps", "ConfigMap"),
    ("v1/endpoints", "Endpoints"),
    ("v1/namespaces", "Namespace"),
    ("v1/nodes", "Node"),
    ("v1/secrets", "Secret"),
    ("v1/services", "Service"),
    ("discovery.k8s.io/v1/endpointslices", "EndpointSlice"),
    ("discovery.k8s.io/v1beta1/endpointslices", "EndpointSlice"),
    ("networking.k8s.io/v1/servicecidrs", "ServiceCIDR"),
    ("node.k8s.io/v1/runtimeclasses", "RuntimeClass"),
    ("storage.k8s.io/v1/csidrivers", "CSIDriver"),
];

pub async fn answer(hub: &Hub, request: &Request) -> Response {
    let document = async || hub.cache.get(&Key::Document(request.document_key())).await?.objects.pop();
    let found = |object: Option<_>| match object {
        Some(object) => response::json(StatusCode::OK, &object),
        None => status(StatusCode::NOT_FOUND, "not in the hub's cache"),
    };
    if request.resource.is_none() {
        if hub.cache_discovery && request.is_discovery() {
            return found(document().await);
        }
        return status(StatusCode::BAD_REQUEST, "offline, the hub serves only resources");
    }
    match (request.verb, request.cached_resource()) {
        _ if request.is_token_request() => {
            response::json(StatusCode::CREATED, &document().await.unwrap_or_else(made_up_token))
        }
        (Verb::Create, _) => echo(request),
        (Verb::Delete, _) => status(StatusCode::FORBIDDEN, "offline, the hub deletes nothing"),
        (Verb::Watch, _) => silent_watch(hub, request),
        (Verb::List, Some(resource)) => list(hub, request, resource).await,
        (Verb::Get | Verb::Change, Some(resource)) => found(hub.cache.object(&request.component, resource).await),
        (_, None) => status(StatusCode::BAD_REQUEST, "the hub does not cache this for this component"),
    }
}

/// It lets a projected volume mount, and opens no door.
fn made_up_token() -> serde_json::Value {
    let expiry = humantime::format_rfc3339_seconds(SystemTime::now() + Duration::from_secs(600)).to_string();
    json!({
        "apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest",
        "spec": {"expirationSeconds": 600}, "status": {"token": "offline", "expirationTimestamp": expiry},
    })
}

fn echo(request: &Request) -> Response {
    let mut response = response::with_json_body(StatusCode::CREATED, response::whole(request.body.clone()));
    if let Some(content_type) = request.headers.get(CONTENT_TYPE) {
        response.headers_mut().insert(CONTENT_TYPE, content_type.clone());
    }
    response
}

/// No events, until the client's time-out or the link's return.
fn silent_watch(hub: &Hub, request: &Request) -> Response {
    let seconds = request.parameter("timeoutSeconds").and_then(|seconds| seconds.parse().ok()).unwrap_or(0);
    let over = tokio::time::timeout(Duration::from_secs(seconds), hub.link.becomes(true));
    response::with_json_body(StatusCode::OK, response::streamed(futures::stream::pending::<Bytes>().take_until(over)))
}

async fn list(hub: &Hub, request: &Request, resource: &Resource) -> Response {
    let entry = match hub.cache.get(&Key::of(request, resource)).await {
        Some(entry) => entry,
        // Told that there are no pods, kubelet would remove those that it has.
        None if resource.kind == "v1/pods" => return status(StatusCode::INTERNAL_SERVER_ERROR, "no pods are cached"),
        None => {
            let known = KNOWN_KINDS.iter().find(|(path, _)| *path == resource.kind).map(|(_, kind)| (*kind).to_owned());
            match known.or(hub.cache.kind_of(&resource.kind).await) {
                Some(kind) => Entry { kind, objects: Vec::new() },
                None => return status(StatusCode::NOT_FOUND, "the hub does not know this kind"),
            }
        }
    };
    let list = json!({
        "apiVersion": resource.kind.rsplit_once('/').map(|(version, _)| version),
        "kind": format!("{}List", entry.kind),
        "metadata": {"resourceVersion": entry.objects.iter().map(revision).max().unwrap_or(0).to_string()},
        "items": entry.objects,
    });
    response::json(StatusCode::OK, &list)
}
