//! Puts other Corefiles into the ConfigMaps of a file, and leaves as much of it as it can as it is.

use serde_json::Value;

use super::{File, Object, name};
use crate::model::yaml;

/// A Corefile that a ConfigMap holds, or a file that one imports.
pub struct Held<'a> {
    pub object: &'a Object<'a>,
    pub key: &'a str,
    pub text: &'a str,
}

impl<'a> Held<'a> {
    pub fn all(objects: &'a [Object<'a>]) -> Vec<Self> {
        let mut all = Vec::new();
        for object in objects.iter().filter(|object| object.value["kind"] == "ConfigMap") {
            let data = object.value["data"].as_object().into_iter().flatten();
            let is_one = |key: &str| {
                key.starts_with("Corefile")
                    || [".server", ".override"].iter().any(|end| key.ends_with(end))
                        && name(&object.value).contains("dns")
            };
            all.extend(
                data.filter(|(key, _)| is_one(key))
                    .filter_map(|(key, text)| Some(Self { object, key, text: text.as_str()? })),
            );
        }
        all
    }

    /// The file's line for one of the Corefile's.
    pub fn line(&self, line: usize) -> usize {
        self.object.line_within(&format!("data/{}", self.key), line)
    }
}

/// `objects` are all of the file's. A block after `|` is replaced where it stands, and anything else has the objects
/// written anew.
pub fn replace(file: &File, objects: &[Object<'_>], changes: &[(&Held<'_>, String)]) -> String {
    let mut wanted: Vec<Value> = objects.iter().map(|object| object.value.clone()).collect();
    let mut lines: Vec<String> = file.text.split_inclusive('\n').map(str::to_owned).collect();
    let mut changes: Vec<_> = changes.iter().filter(|(held, new)| held.text != new).collect();
    changes.sort_by_key(|(held, _)| std::cmp::Reverse(held.line(1)));
    for (held, new) in changes {
        let own = objects.iter().zip(&mut wanted).filter(|(object, _)| std::ptr::eq(*object, held.object));
        own.for_each(|(_, value)| value["data"][held.key] = new.as_str().into());
        let block = held.line(1) - 1..(held.line(1) - 1 + held.text.lines().count()).min(lines.len());
        let mut pairs = lines[block.clone()].iter().zip(held.text.lines()).filter(|(_, own)| !own.is_empty());
        let indent = pairs
            .find_map(|(line, own)| Some(line.trim_end_matches('\n').strip_suffix(own)?.to_owned()))
            .unwrap_or_default();
        lines.splice(block, new.lines().map(|line| format!("{}{line}\n", if line.is_empty() { "" } else { &indent })));
    }
    let in_place = lines.concat();
    match &wanted[..] {
        _ if super::parse(&in_place).is_ok_and(|read| read == wanted) => in_place,
        [only] if file.text.trim_start().starts_with('{') => format!("{only:#}\n"),
        all => all.iter().map(yaml::to_string).collect::<Vec<_>>().join("---\n"),
    }
}
