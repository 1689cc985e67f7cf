//! The blanks that installers fill before they apply a manifest: finding them, and filling them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::net::IpAddr;
use std::ops::Range;

use serde_json::Value;

use super::dns::{self, Program, Server};
use super::placeholder_syntax::{LIKELY, PLAIN, Placeholder, SHELL, TEMPLATE, bare, located, pattern};
use super::{File, Object, split_image, text_at};
use crate::dns::corefile;
use crate::model::{Diagnostic, text, validate_size};

/// node-cache fills these in its Corefile when it starts.
const OF_NODE_CACHE: [&str; 4] =
    ["__PILLAR__CLUSTER__DNS__", "__PILLAR__UPSTREAM__SERVERS__", "__PILLAR__LOCAL__DNS__", "__PILLAR__DNS__SERVER__"];
/// Finding the line of one means reading the file up to it.
const MOST_REPORTED: usize = 200;

/// Replaces placeholders as text, as installers do, and notes which keys were used. A value is not searched in turn.
pub fn fill(files: &[File], values: &[(String, String)], used: &mut BTreeSet<String>) -> Result<Vec<File>, Diagnostic> {
    files.iter().map(|file| Ok(File { name: file.name.clone(), text: fill_file(file, values, used)? })).collect()
}

fn fill_file(file: &File, values: &[(String, String)], used: &mut BTreeSet<String>) -> Result<String, Diagnostic> {
    let File { name, text } = file;
    if values.is_empty() {
        return Ok(text.clone());
    }
    let short = |text| bare(text).trim_start_matches("PILLAR__");
    let any = pattern!(r"{PLAIN}|{LIKELY}|{SHELL}|\{{\$\w+\}}|\{{\{{ *\.?[\w.]+ *\}}\}}|\$?\b[A-Z][A-Z0-9_]{{2,}}\b");
    let mut filled = String::new();
    let mut end = 0;
    for found in any.find_iter(text) {
        if let Some((key, value)) = values.iter().rfind(|(key, _)| short(key) == short(found.as_str())) {
            used.extend(values.iter().map(|(other, _)| other).filter(|other| short(other) == short(key)).cloned());
            filled.extend([&text[end..found.start()], value]);
            end = found.end();
            validate_size(format_args!("what the placeholders add to {name}"), filled.len().saturating_sub(end))?;
        }
    }
    Ok(filled + &text[end..])
}

/// The error for a key that fills nothing in these files.
pub fn unknown(key: &str, files: &[File]) -> Diagnostic {
    let found = files.iter().flat_map(|file| pattern!("{PLAIN}|{LIKELY}|{SHELL}").find_iter(&file.text));
    let found: BTreeSet<_> = found.map(|found| bare(found.as_str())).collect();
    let help = match found.is_empty() {
        true => "there are no placeholders; the values of a Helm chart go into a file for --values".to_owned(),
        false => text::suggest(bare(key), found),
    };
    Diagnostic::new(format!("there is no placeholder {key:?} to fill")).help(help)
}

/// A value with a line break would add to the file's structure, and move its lines.
pub fn validate_value(key: &str, value: &str) -> Result<(), Diagnostic> {
    if value.contains(['\n', '\r']) {
        return Err(Diagnostic::new(format!("the value for {key} has a line break"))
            .help("a placeholder is filled with one line"));
    }
    Ok(())
}

/// Those of a Corefile, or of a file that it reads. `{$NAME}` is CoreDNS's own, and so is `{{ }}` in a record of the
/// template plugin.
pub fn in_corefile(text: &str) -> Vec<Placeholder> {
    let code = pattern!(r"(?m)(^|[ \t])#.*").replace_all(text, "");
    let records: Vec<Range<usize>> = pattern!(r#"\b(answer|additional|authority)([ \t]+("(\\.|[^"\\])*"|[^\s"]+))+"#)
        .find_iter(&code)
        .map(|found| found.range())
        .collect();
    let is_own = |found: &regex::Match<'_>| {
        let record = records.get(records.partition_point(|record| record.end <= found.start()));
        found.as_str().starts_with('{') && record.is_some_and(|record| record.contains(&found.start()))
    };
    let marked = pattern!("{PLAIN}|{LIKELY}|{SHELL}|{TEMPLATE}").find_iter(&code).filter(|found| !is_own(found));
    let mut ranges: Vec<Range<usize>> = marked.map(|found| found.range()).collect();
    // A word in capitals is one only where a zone, an address or a plugin belongs.
    for line in pattern!(r"(?m)^[ \t]*((kubernetes|forward|proxy|bind)[ \t].*|\}}?\$?[A-Z].*)").find_iter(&code) {
        // A group of an IPv6 address may be all letters.
        let words = pattern!(r"\[?([0-9A-Fa-f]{{0,4}}:){{2,}}\S*|[^\s:]+").find_iter(line.as_str());
        let is_zone_file = pattern!(r"\sIN\s|^\s*\$(ORIGIN|INCLUDE|GENERATE)\s").is_match(line.as_str());
        if is_zone_file {
            continue;
        }
        for word in words.filter(|word| pattern!(r"^\}}?\$?[A-Z][A-Z0-9_]{{3,}}$").is_match(word.as_str())) {
            if corefile::is_plugin(&word.as_str().to_lowercase()) {
                continue;
            }
            let start = word.start() + usize::from(word.as_str().starts_with('}'));
            ranges.push(line.start() + start..line.start() + word.end());
        }
    }
    ranges.sort_by_key(|range| range.start);
    ranges.into_iter().take(MOST_REPORTED).map(|range| located(&code, range, "Corefile")).collect()
}

/// Those of each object, by its position.
pub fn in_objects(objects: &[Object<'_>]) -> Vec<(usize, Placeholder)> {
    let servers = dns::servers(objects.iter().map(|object| &object.value));
    let (mut found, mut mounted) = (Vec::new(), HashMap::<&str, HashSet<(&str, Program)>>::new());
    for server in &servers {
        for mount in server.mounts() {
            let reader = (text_at(server.workload, "metadata/namespace"), server.program);
            mounted.entry(text_at(mount.source, "name")).or_default().insert(reader);
        }
    }
    let servers: HashMap<*const Value, &Server<'_>> =
        servers.iter().map(|it| (std::ptr::from_ref(it.workload), it)).collect();
    for (index, object) in objects.iter().enumerate() {
        let value = &object.value;
        let mounting = mounted.get(super::name(value)).into_iter().flatten();
        let namespace = text_at(value, "metadata/namespace");
        let is_here = |theirs: &str| {
            value["kind"] == "ConfigMap" && (theirs == namespace || theirs.is_empty() || namespace.is_empty())
        };
        let readers: Vec<Program> =
            mounting.filter(|(theirs, _)| is_here(theirs)).map(|(_, program)| *program).collect();
        let has_corefile = value["data"].as_object().into_iter().flatten().any(|(key, _)| key.starts_with("Corefile"));
        let is_named = ["coredns", "local-dns", "localdns"].iter().any(|word| super::name(value).contains(word));
        // A chart's dashboards and alerts are named after CoreDNS too, and have `{{ }}` of their own.
        let is_settings = |key: &str| ![".json", ".yaml", ".yml", ".sh", ".rules"].iter().any(|end| key.ends_with(end));
        let is_config = value["kind"] == "ConfigMap" && (has_corefile || is_named || !readers.is_empty());
        let for_node_cache = readers.contains(&Program::NodeCache)
            || readers.is_empty() && value["data"].to_string().contains(OF_NODE_CACHE[0]);
        let server = servers.get(&std::ptr::from_ref(value));

        each_text(value, &mut Vec::new(), &mut |path, text| {
            let (joined, field) = (path.join("/"), path.last().map_or("", String::as_str));
            let is_sidecar = path.iter().any(|key| key.ends_with("ontainers"))
                && server.is_some_and(|server| !joined.starts_with(&server.container_path()));
            let is_dns = (server.is_some() && !is_sidecar || dns::is_service(value)) && !joined.contains("annotations");
            let mut here = match (path[0].as_str(), field) {
                ("data", key) if is_config && is_settings(key) => in_corefile(text),
                (_, "image") if server.is_some() => in_image(text),
                (_, "clusterIP") if is_dns && !["", "None"].contains(&text) && text.parse::<IpAddr>().is_err() => {
                    vec![located(text, 0..text.len(), field)]
                }
                _ => {
                    let wanted = if is_dns { pattern!("{PLAIN}|{LIKELY}|{TEMPLATE}") } else { pattern!("{PLAIN}") };
                    wanted
                        .find_iter(text)
                        .take(MOST_REPORTED)
                        .map(|found| located(text, found.range(), field))
                        .collect()
                }
            };
            here.retain(|placeholder| !(for_node_cache && OF_NODE_CACHE.contains(&placeholder.text.as_str())));
            let in_file = |it: Placeholder| Placeholder { line: object.line_within(&joined, it.line), ..it };
            found.extend(here.into_iter().map(|placeholder| (index, in_file(placeholder))));
        });
    }
    found.dedup();
    found
}

/// Nothing but a tag has capitals.
pub fn in_image(image: &str) -> Vec<Placeholder> {
    let name_end = split_image(image).0.len();
    let marked = pattern!(r"{PLAIN}|{LIKELY}|{SHELL}|{TEMPLATE}|%s|\$?\b[A-Z][A-Z0-9_]{{3,}}\b").find_iter(image);
    let is_tag =
        |found: &regex::Match<'_>| found.start() > name_end && found.as_str().chars().all(char::is_alphanumeric);
    marked
        .filter(|found| !is_tag(found))
        .take(MOST_REPORTED)
        .map(|found| located(image, found.range(), "image"))
        .collect()
}

/// Visits every text but those that the API server or kubectl wrote.
fn each_text(value: &Value, path: &mut Vec<String>, visit: &mut impl FnMut(&[String], &str)) {
    const NOT_THEIRS: [&str; 3] = ["status", "managedFields", "kubectl.kubernetes.io/last-applied-configuration"];
    let children: Vec<(String, &Value)> = match value {
        Value::String(text) => return visit(path, text),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        Value::Object(entries) => entries.iter().map(|(key, child)| (key.clone(), child)).collect(),
        _ => return,
    };
    for (key, child) in children.into_iter().filter(|(key, _)| !NOT_THEIRS.contains(&key.as_str())) {
        path.push(key);
        each_text(child, path, visit);
        path.pop();
    }
}
