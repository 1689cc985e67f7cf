//! What a request to the API asks for.

use anyhow::{Result, anyhow};
use bytes::Bytes;
use http::header::USER_AGENT;
use http::{HeaderMap, Method};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;

const LARGEST_BODY: usize = 8 << 20;
const CACHED_COMPONENTS: [&str; 4] = ["kubelet", "kube-proxy", "flanneld", "coredns"];
const DISCOVERY_PATHS: [&str; 3] = ["/version", "/apis/discovery.k8s.io/v1", "/apis/discovery.k8s.io/v1beta1"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Get,
    List,
    Watch,
    Create,
    /// An update or a patch.
    Change,
    Delete,
}

#[derive(Clone, Debug, Default)]
pub struct Resource {
    /// Such as `v1/pods` or `discovery.k8s.io/v1/endpointslices`.
    pub kind: String,
    pub namespace: String,
    pub name: Option<String>,
    pub subresource: Option<String>,
}

pub struct Request {
    pub method: Method,
    pub path: String,
    pub parameters: Vec<(String, String)>,
    pub headers: HeaderMap,
    /// Opaque: it may be protobuf.
    pub body: Bytes,
    /// The user agent up to its first slash.
    pub component: String,
    pub verb: Verb,
    /// `None` for a path such as `/version`.
    pub resource: Option<Resource>,
}

impl Request {
    pub async fn read(request: http::Request<Incoming>) -> Result<Self> {
        let (head, body) = request.into_parts();
        let body = Limited::new(body, LARGEST_BODY).collect().await.map_err(|error| anyhow!(error))?.to_bytes();
        let agent = head.headers.get(USER_AGENT).and_then(|agent| agent.to_str().ok()).unwrap_or_default();
        let parameters: Vec<(String, String)> =
            form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        let resource = resource(head.uri.path());
        let watches = parameters.iter().any(|(key, value)| key == "watch" && (value == "true" || value == "1"));
        let verb = match head.method {
            Method::POST => Verb::Create,
            Method::PUT | Method::PATCH => Verb::Change,
            Method::DELETE => Verb::Delete,
            _ if watches => Verb::Watch,
            _ if resource.as_ref().is_some_and(|resource| resource.name.is_none()) => Verb::List,
            _ => Verb::Get,
        };
        Ok(Self {
            component: agent.split('/').next().unwrap_or_default().to_lowercase(),
            path: head.uri.path().to_owned(),
            method: head.method,
            headers: head.headers,
            parameters,
            body,
            verb,
            resource,
        })
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The resource, if the cache is for this component and for this part of it.
    pub fn cached_resource(&self) -> Option<&Resource> {
        let whole = |resource: &&Resource| resource.subresource.as_deref().is_none_or(|part| part == "status");
        self.resource.as_ref().filter(whole).filter(|_| CACHED_COMPONENTS.contains(&self.component.as_str()))
    }

    pub fn is_discovery(&self) -> bool {
        self.method == Method::GET && DISCOVERY_PATHS.contains(&self.path.trim_end_matches('/'))
    }

    pub fn is_token_request(&self) -> bool {
        self.verb == Verb::Create
            && self.resource.as_ref().and_then(|resource| resource.subresource.as_deref()) == Some("token")
    }

    /// Names a response that is stored whole. A token is bound to a pod, which only the request's body names.
    pub fn document_key(&self) -> String {
        let path = self.path.trim_end_matches('/');
        if self.is_token_request() {
            format!("{} {path} {}", self.component, crate::model::digest::hex(&self.body))
        } else {
            path.to_owned()
        }
    }
}

fn resource(path: &str) -> Option<Resource> {
    let segments: Vec<&str> = path.split('/').filter(|segment| !segment.is_empty()).collect();
    let (group, rest) = match segments.as_slice() {
        ["api", version, rest @ ..] => ((*version).to_owned(), rest),
        ["apis", group, version, rest @ ..] => (format!("{group}/{version}"), rest),
        _ => return None,
    };
    let (namespace, rest) = match rest {
        ["namespaces", namespace, inner @ ..] if !matches!(inner, [] | ["status" | "finalize"]) => (*namespace, inner),
        _ => ("", rest),
    };
    Some(Resource {
        kind: format!("{group}/{}", rest.first()?),
        namespace: namespace.to_owned(),
        name: rest.get(1).map(|name| (*name).to_owned()),
        subresource: rest.get(2).map(|part| (*part).to_owned()),
    })
}
