//! The rules on what a pod is given: ConfigMap keys, and placeholders.

use std::path::Path;

use serde_json::Value;

use super::input::{Input, Workload};
use super::report::{Place, Report, Rule};
use crate::dns::manifest::dns::{POD, Program};
use crate::dns::manifest::{File, list_at, placeholder, text_at};
use crate::model::{Diagnostic, text};

pub fn placeholders(input: &Input<'_>, report: &mut Report) {
    let in_objects = placeholder::in_objects(&input.objects).into_iter().map(|(at, it)| (input.objects[at].file, it));
    let in_file = |file: &&'_ File| placeholder::in_corefile(&file.text);
    let in_bare = input.bare.iter().flat_map(|(file, _)| in_file(file).into_iter().map(|it| (*file, it)));
    for (file, placeholder) in in_objects.chain(in_bare) {
        let problem = placeholder.explain();
        let place = Place::in_file(file, placeholder.line);
        report.error(Rule::Placeholder, place, problem);
    }
}

fn keys_of(config_map: &Value) -> Vec<&String> {
    ["data", "binaryData"].iter().filter_map(|field| config_map[field].as_object()).flat_map(|map| map.keys()).collect()
}

pub fn keys(input: &Input<'_>, workload: &Workload<'_>, report: &mut Report) {
    let (server, title) = (&workload.server, workload.title());
    // Each reference to a ConfigMap, with the keys that it demands and where it does.
    let mut demands: Vec<(&Value, Vec<(String, &str)>)> = Vec::new();
    for mount in server.mounts() {
        let items = list_at(mount.source, "items").iter().enumerate();
        let keys = items.map(|(index, item)| (format!("{}/items/{index}/key", mount.path), text_at(item, "key")));
        demands.push((mount.source, keys.collect()));
    }
    for (index, container) in list_at(server.pod(), "containers").iter().enumerate() {
        for (position, variable) in list_at(container, "env").iter().enumerate() {
            let path = format!("{POD}/containers/{index}/env/{position}/valueFrom/configMapKeyRef/key");
            let source = variable.pointer("/valueFrom/configMapKeyRef");
            demands.extend(source.map(|source| (source, vec![(path, text_at(source, "key"))])));
        }
    }

    let before = report.findings.len();
    for (source, keys) in demands.into_iter().filter(|(source, _)| source["optional"] != true) {
        let name = text_at(source, "name");
        let Some(config_map) = input.config_map(workload, name) else {
            // Every namespace gets this one.
            if name != "kube-root-ca.crt" {
                let reason = format!("configmap/{name}, which {title} needs, is not in the input");
                report.cannot_tell(Rule::MissingConfigKey, reason);
            }
            continue;
        };
        if let [.., other, _] = input.near(workload, ("ConfigMap", name), |_| true)[..]
            && other.value["data"] != config_map.value["data"]
        {
            let (other, used) = (&other.file.name, &config_map.file.name);
            let reason = format!("whether {title} gets configmap/{name} of {other}: it was judged with that of {used}");
            report.cannot_tell(Rule::MissingConfigKey, reason);
        }
        let present = keys_of(&config_map.value);
        for (path, key) in keys.into_iter().filter(|(_, key)| present.iter().all(|present| present != key)) {
            let problem = Diagnostic::new(format!(
                "{title} needs the key {key} of configmap/{name}, which has {}: no pod starts until it is written",
                text::list(&present, "and")
            ))
            .help("add the key to the ConfigMap, or stop asking for it");
            report.error(Rule::MissingConfigKey, workload.place(&path), problem);
        }
    }

    unmounted(workload, report);

    // A volume without `items` demands nothing, but CoreDNS does.
    let wanted = server.corefile_keys();
    if let ([wanted], Some(path), true) = (&wanted[..], server.corefile_path(), server.program == Program::CoreDns)
        && let Some(config_map) = input.config_map(workload, wanted.config_map)
        && !keys_of(&config_map.value).contains(&&wanted.key)
        && report.findings.len() == before
    {
        let (path, key, name) = (path.display(), &wanted.key, wanted.config_map);
        let problem = Diagnostic::new(format!(
            "{title} reads {path}, but configmap/{name} has no key {key}: CoreDNS does not start"
        ))
        .help("add the key to the ConfigMap, or point -conf at one that it has");
        report.error(Rule::MissingConfigKey, workload.place(&format!("{}/args", server.container_path())), problem);
    }
}

/// The stock image holds no Corefile. One that a patch would add to is not judged.
fn unmounted(workload: &Workload<'_>, report: &mut Report) {
    let (server, container) = (&workload.server, workload.server.container());
    let (path, mounts) = (server.corefile_path(), list_at(container, "volumeMounts"));
    let is_plain = container["command"].is_null() && container["workingDir"].is_null();
    // The folder in which it starts differs between releases.
    let places =
        ["/", "/home/nonroot"].map(|dir| Path::new(dir).join(path.as_deref().unwrap_or(Path::new("Corefile"))));
    let is_mounted = mounts.iter().any(|mount| places.iter().any(|it| it.starts_with(text_at(mount, "mountPath"))));
    let is_known = !places[0].to_string_lossy().contains('$') && !mounts.is_empty() && !server.mounts().is_empty();
    if workload.is_stock() && is_plain && is_known && !is_mounted {
        let problem = Diagnostic::new(format!(
            "{} reads {}, and no volume is mounted there",
            workload.title(),
            places[0].display()
        ))
        .help("give `-conf` the path at which the Corefile is mounted");
        report.error(
            Rule::MissingConfigKey,
            workload.place(&format!("{}/volumeMounts", server.container_path())),
            problem,
        );
    }
}
