//! From the API's objects to what the journal keeps of them.

use std::net::SocketAddr;

use serde_json::Value;

use crate::dns::manifest::{self, dns, list_at, text_at};
use crate::history::journal::{Endpoint, Labels, Pod, Said, State, Template};
use crate::model::secret::{REDACTED, is_secret, redact_lines};
use crate::model::{Micros, parse_moment};

/// `None` for an object that is of no interest.
pub fn state(kind: &str, object: &Value) -> Option<State> {
    Some(match kind {
        "service" if manifest::serves_dns(object) => State::Service {
            addresses: manifest::addresses(object, "spec/clusterIPs"),
            selector: texts(&object["spec"]["selector"]),
        },
        "endpointslice" => State::Slice {
            service: format!("service/{}", object["metadata"]["labels"][manifest::SERVICE_LABEL].as_str()?),
            endpoints: endpoints(object),
        },
        "pod" => State::Pod(pod(object)),
        "deployment" | "daemonset" => State::Workload {
            replicas: object["spec"]["replicas"].as_u64(),
            template: template(&object["spec"]["template"]),
            spec: serde_saphyr::to_string(&without_secrets(object["spec"].clone())).ok()?,
        },
        "configmap" => {
            State::Config(texts(&object["data"]).into_iter().map(|(key, text)| (key, redact_lines(&text))).collect())
        }
        "node" => State::Node {
            ready: manifest::is_ready(object),
            boot_id: text_at(object, "status/nodeInfo/bootID").to_owned(),
            windows: object["metadata"]["labels"]["kubernetes.io/os"] == "windows",
        },
        _ => return None,
    })
}

fn texts(map: &Value) -> Labels {
    let entries = map.as_object().into_iter().flatten();
    entries.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect()
}

pub fn endpoints(slice: &Value) -> Vec<Endpoint> {
    let udp = list_at(slice, "ports").iter().find(|port| port["protocol"] == "UDP");
    let port = udp.and_then(|port| port["port"].as_u64()?.try_into().ok()).unwrap_or(53);
    let endpoint = |endpoint: &Value| {
        let address = SocketAddr::new(*manifest::addresses(endpoint, "addresses").first()?, port);
        Some(Endpoint {
            pod: endpoint["targetRef"]["name"].as_str().map_or_else(|| address.ip().to_string(), str::to_owned),
            address,
            node: text_at(endpoint, "nodeName").to_owned(),
            ready: endpoint["conditions"]["ready"] != false,
        })
    };
    let mut endpoints: Vec<Endpoint> = list_at(slice, "endpoints").iter().filter_map(endpoint).collect();
    endpoints.sort();
    endpoints
}

fn template(pod: &Value) -> Template {
    let mounts = dns::mounts_of(&pod["spec"]);
    let configs = mounts.iter().filter_map(|mount| mount.source["name"].as_str());
    Template {
        labels: texts(&pod["metadata"]["labels"]),
        configs: configs.map(|name| format!("configmap/{name}")).collect(),
        containers: list_at(pod, "spec/containers")
            .iter()
            .map(|container| text_at(container, "name").to_owned())
            .collect(),
        host_network: pod["spec"]["hostNetwork"] == true,
    }
}

fn pod(pod: &Value) -> Pod {
    let statuses = list_at(pod, "status/containerStatuses");
    let stopped = statuses.iter().flat_map(|status| [&status["state"]["waiting"], &status["state"]["terminated"]]);
    let unscheduled = list_at(pod, "status/conditions").iter().filter(|condition| condition["type"] == "PodScheduled");
    Pod {
        template: template(pod),
        node: text_at(pod, "spec/nodeName").to_owned(),
        ready: manifest::is_ready(pod),
        terminating: manifest::is_terminating(pod),
        restarts: statuses.iter().filter_map(|status| status["restartCount"].as_u64()).sum(),
        trouble: stopped.chain(unscheduled).find_map(|cause| cause["reason"].as_str()).map(str::to_owned),
    }
}

/// A variable or a flag may hold a cloud's key.
fn without_secrets(mut spec: Value) -> Value {
    for key in ["containers", "initContainers"] {
        let containers = spec.pointer_mut(&format!("/template/spec/{key}")).and_then(Value::as_array_mut);
        for (field, list) in containers.into_iter().flatten().filter_map(Value::as_object_mut).flatten() {
            let mut follows_name = false;
            for item in list.as_array_mut().into_iter().flatten() {
                match (field.as_str(), item) {
                    ("env", variable) if variable["value"].is_string() => variable["value"] = REDACTED.into(),
                    ("command" | "args", word) => {
                        let names_secret = word.as_str().is_some_and(is_secret);
                        if std::mem::replace(&mut follows_name, names_secret) || names_secret {
                            *word = REDACTED.into();
                        }
                    }
                    _ => {}
                }
            }
        }
    }
    spec
}

/// An event's own time is cut to whole seconds, so it counts only for one that was not seen to happen.
pub fn event(event: &Value, seen: Option<Micros>) -> Option<Said> {
    let stamped = ["lastTimestamp", "eventTime"].iter().find_map(|path| parse_moment(text_at(event, path)));
    let about = &event["involvedObject"];
    Some(Said {
        at: seen.or(stamped)?,
        object: format!("{}/{}", text_at(about, "kind").to_lowercase(), text_at(about, "name")),
        text: format!("{} {}: {}", text_at(event, "type"), text_at(event, "reason"), text_at(event, "message")),
    })
}

#[cfg(test)]
#[test]
fn a_pod_reads_the_config_maps_of_a_projected_volume_too() {
    let projected = serde_json::json!({"sources": [{"secret": {"name": "b"}}, {"configMap": {"name": "c"}}]});
    let pod = serde_json::json!({"spec": {"volumes": [{"configMap": {"name": "a"}}, {"projected": projected}]}});
    assert_eq!(Vec::from_iter(template(&pod).configs), ["configmap/a", "configmap/c"]);
}
