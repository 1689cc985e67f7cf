//! Passes a request on to the API server, and remembers the answer.

use std::sync::Arc;

use anyhow::{Context, Result};
use bytes::{Bytes, BytesMut};
use futures::StreamExt;
use http::StatusCode;
use http::header::{ACCEPT, ACCEPT_ENCODING, CONNECTION, HOST, HeaderValue, TRANSFER_ENCODING};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use serde_json::Value;

use super::cache::{Entry, Key, is_same, revision};
use super::request::{Request, Verb};
use super::response::{self, Response};
use super::state::Hub;
use crate::dns::manifest::{list_at, text_at};

pub async fn forward(hub: &Arc<Hub>, request: &Request) -> Result<Response> {
    let view = request.cached_resource().map(|resource| Key::of(request, resource));
    let is_document = request.is_token_request() || hub.cache_discovery && request.is_discovery();
    let (mut head, body) = hub.link.send(outgoing(request, view.is_some() || is_document)?).await?.into_parts();
    head.headers.remove(TRANSFER_ENCODING);
    head.headers.remove(CONNECTION);
    if request.verb == Verb::Watch && head.status.is_success() {
        return Ok(Response::from_parts(head, follow(hub.clone(), view, body)));
    }

    let body = hub.link.while_up(body.collect()).await?.to_bytes();
    let content = || serde_json::from_slice::<Value>(&body).context("the API server did not send JSON");
    match (view, request.verb) {
        _ if is_document && head.status.is_success() => {
            let entry = Entry { kind: String::new(), objects: vec![content()?] };
            hub.cache.update(Key::Document(request.document_key()), |old| *old = Some(entry)).await?;
        }
        (Some(view), Verb::List) if head.status.is_success() => {
            let entry = listed(&content()?);
            hub.cache.update(view, |old| *old = Some(entry)).await?;
        }
        (Some(view), Verb::Get | Verb::Change | Verb::Create) if head.status.is_success() => {
            // A review is created too, but is no stored object. Events are never read back, and would pile up.
            let object = content()?;
            if revision(&object) > 0 && object["kind"] != "Event" {
                let key = view.narrowed_to(&object);
                let entry = Entry { kind: text_at(&object, "kind").to_owned(), objects: vec![object] };
                hub.cache.update(key, |old| *old = Some(entry)).await?;
            }
        }
        (Some(view), Verb::Get) if head.status == StatusCode::NOT_FOUND => {
            hub.cache.update(view, |old| *old = None).await?
        }
        _ => {}
    }
    Ok(Response::from_parts(head, response::whole(body)))
}

/// What is to be cached is asked for whole and as JSON. Clients decode by the type of the reply, whatever they asked for.
fn outgoing(request: &Request, cached: bool) -> Result<http::Request<Full<Bytes>>> {
    let parameters = request.parameters.iter().filter(|(key, _)| !cached || key != "limit");
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
    let uri = if query.is_empty() { request.path.clone() } else { format!("{}?{query}", request.path) };
    let mut outgoing =
        http::Request::builder().method(&request.method).uri(uri).body(Full::new(request.body.clone()))?;
    let headers = outgoing.headers_mut();
    *headers = request.headers.clone();
    for name in [HOST, CONNECTION, TRANSFER_ENCODING, ACCEPT_ENCODING] {
        headers.remove(name);
    }
    if cached {
        headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
    }
    Ok(outgoing)
}

/// A list's items lack their type, which they need when they are served alone.
fn listed(list: &Value) -> Entry {
    let kind = text_at(list, "kind").trim_end_matches("List").to_owned();
    let mut objects = list_at(list, "items").to_vec();
    for object in objects.iter_mut().filter_map(Value::as_object_mut) {
        object.insert("apiVersion".to_owned(), list["apiVersion"].clone());
        object.insert("kind".to_owned(), kind.as_str().into());
    }
    Entry { kind, objects }
}

/// Relays a watch until the link goes down. An event is passed on only once it is in the cache.
fn follow(hub: Arc<Hub>, view: Option<Key>, events: Incoming) -> response::Body {
    let chunks = Box::pin(events.into_data_stream().take_until(hub.link.becomes(false)));
    response::streamed(futures::stream::unfold(
        (hub, view, chunks, BytesMut::new()),
        |(hub, view, mut chunks, mut pending)| async {
            let chunk = chunks.next().await?.ok()?;
            let Some(key) = &view else { return Some((chunk, (hub, view, chunks, pending))) };
            pending.extend_from_slice(&chunk);
            let lines =
                pending.split_to(pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1)).freeze();
            for event in serde_json::Deserializer::from_slice(&lines).into_iter() {
                apply(&hub, key, &event.ok()?).await.inspect_err(|error| eprintln!("{error:#}")).ok()?;
            }
            Some((lines, (hub, view, chunks, pending)))
        },
    ))
}

async fn apply(hub: &Hub, view: &Key, event: &Value) -> Result<()> {
    let object = &event["object"];
    let remains = match text_at(event, "type") {
        "ADDED" | "MODIFIED" => true,
        "DELETED" => false,
        _ => return Ok(()),
    };
    let change = |entry: &mut Option<Entry>| {
        let entry =
            entry.get_or_insert_with(|| Entry { kind: text_at(object, "kind").to_owned(), objects: Vec::new() });
        entry.objects.retain(|old| !is_same(old, object));
        entry.objects.extend(remains.then(|| object.clone()));
    };
    hub.cache.update(view.clone(), change).await?;
    if !remains {
        hub.cache.update(view.narrowed_to(object), |entry| *entry = None).await?;
    }
    Ok(())
}
