//! A file of a user's: what it is, and its objects with the lines that they stand on.

use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{placeholder_syntax, validate_object};
use crate::dns::corefile;
use crate::model::Diagnostic;
use crate::model::yaml::{self, Node};

#[derive(Clone, Debug)]
pub struct File {
    /// Its name in messages.
    pub name: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Manifest,
    Corefile,
    /// Plugins without a server block, for a Corefile to import.
    Fragment,
    /// Why it is none of these.
    Other(Diagnostic),
}

pub struct Object<'a> {
    pub file: &'a File,
    pub value: Value,
    node: Node,
    /// Those of the file.
    lines: Rc<[&'a str]>,
}

impl File {
    /// By its content, since people call these files anything. The name Corefile only settles a doubt.
    pub fn kind(&self) -> Kind {
        static OBJECT_KEY: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(^|[\s{,])["']?(apiVersion|kind)["']?\s*:([^0-9]|$)"#).expect("the pattern is valid")
        });
        let lines: Vec<&str> =
            self.text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
        let first_words = || lines.iter().filter_map(|line| line.split_whitespace().next());
        let has_version = |group| self.text.lines().any(|line| line.starts_with("apiVersion") && line.contains(group));
        let is_called_one =
            self.name.rsplit('/').next().is_some_and(|name| name == "Corefile" || name.ends_with(".Corefile"));
        let starts_with_plugin = lines.first().is_some_and(|line| {
            let words: Vec<&str> = line.split_whitespace().collect();
            // `local {` opens a zone's block, and `hosts {` a plugin's.
            let opens_zone = words[1..] == ["{"] && first_words().nth(1).is_some_and(corefile::is_plugin);
            corefile::is_plugin(words[0]) && !opens_zone
        });
        let has_plugin = || {
            let after_brace = lines.iter().filter_map(|line| line.split_once("{ ")?.1.split_whitespace().next());
            first_words().chain(after_brace).any(|word| word == "import" || corefile::is_plugin(word))
        };
        // It may have no plugin, or none that is known.
        let is_block = || {
            let is_zone = |word: &str| word.contains('.') && !word.ends_with(':') || word.ends_with(":53");
            let opens = lines.iter().take(2).any(|line| line.ends_with('{'));
            opens && (is_called_one || first_words().next().is_some_and(is_zone) && lines.last() == Some(&"}"))
        };
        if lines.is_empty() {
            Kind::Other(
                Diagnostic::new("it is empty").help("if a command was to write it, look at that command's errors"),
            )
        } else if has_version("kind.x-k8s.io/") {
            Kind::Other(
                Diagnostic::new("it is a kind configuration, and holds no DNS")
                    .help("name it in a scenario's `cluster.kindConfig`"),
            )
        } else if has_version("dnsdrill/") {
            Kind::Other(
                Diagnostic::new("it is a scenario, not a manifest")
                    .help("validate it with `dnsdrill scenario FILE --dry-run`"),
            )
        } else if lines.iter().any(|line| OBJECT_KEY.is_match(line)) {
            Kind::Manifest
        } else if first_words().any(|word| word == "nameserver") {
            Kind::Other(
                Diagnostic::new("it is a resolv.conf, and holds no DNS server's settings")
                    .help("name manifests or a Corefile"),
            )
        } else if starts_with_plugin && !is_called_one {
            Kind::Fragment
        } else if has_plugin() && (is_called_one || !first_words().any(|word| word.ends_with(':'))) || is_block() {
            Kind::Corefile
        } else {
            Kind::Other(
                Diagnostic::new("it is neither a manifest nor a Corefile")
                    .help("if it holds a chart's values, render the chart"),
            )
        }
    }

    /// With lists unpacked. A placeholder may stand where YAML would not allow it.
    pub fn objects(&self) -> Result<Vec<Object<'_>>, Diagnostic> {
        self.read(None)
    }

    /// Those that are wanted, by their kind and their content. Nothing else need be an object at all, and none of it is kept while the rest is read.
    pub fn objects_of(&self, is_wanted: fn(&str, &Node) -> bool) -> Result<Vec<Object<'_>>, Diagnostic> {
        self.read(Some(is_wanted))
    }

    fn read(&self, kinds: Kinds) -> Result<Vec<Object<'_>>, Diagnostic> {
        let is_kept = |node: &Node| {
            kinds.is_none_or(|is_wanted| is_wanted(kind_of(node), node) || kind_of(node).ends_with("List"))
        };
        let read = || {
            let (mut objects, lines) = (Vec::new(), self.text.lines().collect());
            for mut document in documents(&placeholder_syntax::mask(&self.text), &is_kept)? {
                placeholder_syntax::unmask(&mut document);
                self.collect(document, kinds, &lines, &mut objects)?;
            }
            Ok(objects)
        };
        read().map_err(|problem| placeholder_syntax::blame_template(&self.text).unwrap_or(problem))
    }

    fn collect<'a>(
        &'a self,
        node: Node,
        kinds: Kinds,
        lines: &Rc<[&'a str]>,
        objects: &mut Vec<Object<'a>>,
    ) -> Result<(), Diagnostic> {
        let is_list = kind_of(&node).ends_with("List") && node.get("items").is_some();
        match node.value {
            yaml::Value::List(items) => {
                items.into_iter().try_for_each(|item| self.collect(item, kinds, lines, objects))
            }
            yaml::Value::Map(mut entries) if is_list => {
                name_kinds(&mut entries);
                let mut lists = entries.into_iter().filter(|entry| entry.key == "items" && !entry.node.is_null());
                lists.try_for_each(|entry| self.collect(entry.node, kinds, lines, objects))
            }
            _ if kinds.is_some_and(|is_wanted| !is_wanted(kind_of(&node), &node) || node.get("metadata").is_none()) => {
                Ok(())
            }
            _ => {
                let value = node.to_json();
                validate_object(&value).map_err(|problem| problem.at(node.mark))?;
                objects.push(Object { file: self, value, node, lines: lines.clone() });
                Ok(())
            }
        }
    }
}

/// Which kinds of objects are wanted, unless all are.
type Kinds = Option<fn(&str, &Node) -> bool>;

/// The items of the API's own lists, such as a ConfigMapList, do not repeat its version and their kind.
fn name_kinds(list: &mut [yaml::Entry]) {
    let mut head: Vec<_> = list.iter().filter(|it| ["apiVersion", "kind"].contains(&&*it.key)).cloned().collect();
    for entry in &mut head {
        if let yaml::Value::Scalar { text, .. } = &mut entry.node.value {
            *text = text.trim_end_matches("List").to_owned();
        }
    }
    let Some(yaml::Value::List(items)) = list.iter_mut().find(|it| it.key == "items").map(|it| &mut it.node.value)
    else {
        return;
    };
    for item in items.iter_mut().filter(|item| item.get("kind").is_none() && item.get("apiVersion").is_none()) {
        if let yaml::Value::Map(own) = &mut item.value {
            own.extend_from_slice(&head);
        }
    }
}

fn kind_of(node: &Node) -> &str {
    node.get("kind").and_then(Node::text).unwrap_or_default()
}

/// JSON objects that follow each other, as jq prints them, are a list that lacks its commas.
fn documents(text: &str, is_kept: &dyn Fn(&Node) -> bool) -> Result<Vec<Node>, Diagnostic> {
    yaml::parse_as_kubectl(text, is_kept).or_else(|problem| {
        let mut stream = serde_json::Deserializer::from_str(text).into_iter::<serde::de::IgnoredAny>();
        let (mut list, mut start) = ("[".to_owned(), 0);
        while let Some(read) = stream.next() {
            read.map_err(|_| problem.clone())?;
            list.extend([&text[start..stream.byte_offset()], ","]);
            start = stream.byte_offset();
        }
        yaml::parse_as_kubectl(&(list + "]"), is_kept)
    })
}

impl Object<'_> {
    /// The line of a path such as `spec/replicas`, or else of its nearest ancestor.
    pub fn line(&self, path: &str) -> usize {
        self.node.key_line(path)
    }

    /// The file's line for a line of the text at a path. Only a block after `|` keeps its lines apart.
    pub fn line_within(&self, path: &str, line: usize) -> usize {
        let (key, mark) = (self.line(path), self.node.locate(path));
        let opener = self.lines.get(mark.line - 1).and_then(|text| text.chars().nth(mark.column - 1));
        if opener == Some('|') { mark.line + line } else { key }
    }
}

/// The objects of a YAML or JSON file.
pub fn parse(text: &str) -> Result<Vec<Value>, Diagnostic> {
    let file = File { name: String::new(), text: text.to_owned() };
    let objects: Vec<Value> = file.objects()?.into_iter().map(|object| object.value).collect();
    if objects.is_empty() {
        return Err(Diagnostic::new("it holds no Kubernetes object"));
    }
    Ok(objects)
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
