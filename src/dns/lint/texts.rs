//! The Corefiles of the input, each with the files that it imports and the workload that reads it.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use super::input::{Input, Workload};
use super::nearness::folder;
use super::options::Options;
use super::report::Place;
use crate::dns::corefile::{self, At, Loaded, Version};
use crate::dns::manifest::dns::{KeyRef, Program};
use crate::dns::manifest::{self, File, Kind, Object};
use crate::model::Diagnostic;

/// A file of its own, or a key of a ConfigMap.
#[derive(Clone)]
pub struct Text<'a> {
    /// Where CoreDNS would find it.
    pub path: PathBuf,
    pub content: &'a str,
    file: &'a File,
    holder: Option<(&'a Object<'a>, &'a str)>,
}

pub struct Corefile<'a> {
    pub loaded: Loaded,
    /// By [`At::source`].
    pub texts: Vec<Text<'a>>,
    /// Some other Corefile, which is not in the input, imports it.
    pub is_import: bool,
    pub reader: Option<&'a Workload<'a>>,
    pub version: Option<Version>,
}

impl<'a> Text<'a> {
    fn of_file(file: &'a File) -> Self {
        Self { path: plain(Path::new(&file.name)), content: &file.text, file, holder: None }
    }

    fn of_key(object: &'a Object<'a>, key: &'a str, path: PathBuf) -> Self {
        let content = object.value["data"][key].as_str().unwrap_or_default();
        Self { path, content, file: object.file, holder: Some((object, key)) }
    }

    /// Tells it from any other, even on the same line.
    fn identity(&self) -> *const u8 {
        self.holder.map_or(self.file.name.as_ptr(), |(_, key)| key.as_ptr())
    }

    pub fn title(&self) -> String {
        self.holder
            .map_or(self.file.name.clone(), |(object, key)| format!("{key} of {}", manifest::title(&object.value)))
    }
}

/// Without `.` and `..`.
fn plain(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components().filter(|component| *component != Component::CurDir) {
        if component != Component::ParentDir || plain.file_name().is_none() || !plain.pop() {
            plain.push(component);
        }
    }
    plain
}

fn matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => name == pattern,
    }
}

/// The keys that a workload sees at a path. `None` unless the input has every ConfigMap that is mounted there.
fn mounted<'a>(
    input: &'a Input<'a>,
    reader: &Workload<'_>,
    keys: Vec<KeyRef<'_>>,
    path: &Path,
) -> Option<Vec<Text<'a>>> {
    let (mut texts, mut is_known) = (Vec::new(), !keys.is_empty());
    for KeyRef { config_map, key: pattern } in keys {
        let object = input.config_map(reader, config_map);
        is_known &= object.is_some() && !pattern.contains(['?', '[']);
        if let Some(object) = object {
            let keys = object.value["data"].as_object().into_iter().flat_map(|data| data.keys());
            let path = |key| if pattern.contains('*') { path.with_file_name(key) } else { path.to_owned() };
            texts.extend(keys.filter(|key| matches(&pattern, key)).map(|key| Text::of_key(object, key, path(key))));
        }
    }
    (is_known || !texts.is_empty()).then_some(texts)
}

impl<'a> Corefile<'a> {
    /// Those that workloads read, once for each, and then those that nothing reads or imports.
    pub fn all(input: &'a Input<'a>, workloads: &'a [Workload<'a>], options: &Options) -> Vec<Self> {
        let mut all = Vec::new();
        for workload in workloads {
            let (server, usual) = (&workload.server, PathBuf::from("/etc/coredns/Corefile"));
            let path = Path::new("/").join(server.corefile_path().unwrap_or(usual));
            let Some(own) = mounted(input, workload, server.corefile_keys(), &path).and_then(|mut all| all.pop())
            else {
                continue;
            };
            let corefile =
                Self::load(own, server.usual_port(), |path| mounted(input, workload, server.keys_at(path), path));
            all.push(Self { reader: Some(workload), version: workload.version, ..corefile });
        }
        let seen: HashSet<_> = all.iter().flat_map(|corefile| &corefile.texts).map(Text::identity).collect();
        for object in input.objects.iter().filter(|object| object.value["kind"] == "ConfigMap") {
            for key in object.value["data"].as_object().into_iter().flat_map(|data| data.keys()) {
                let text = Text::of_key(object, key, Path::new("/etc/coredns").join(key));
                let is_custom = manifest::name(&object.value).contains("dns");
                all.extend(match key.rsplit('.').next() {
                    _ if seen.contains(&text.identity()) => None,
                    _ if key == "Corefile" => Some(Self::load(text, 53, |_| None)),
                    Some("server") if is_custom => Some(Self { is_import: true, ..Self::load(text, 53, |_| None) }),
                    Some("override") if is_custom => Some(Self::of_fragment(text)),
                    Some("conf") if is_custom => {
                        match (File { name: key.clone(), text: text.content.to_owned() }).kind() {
                            Kind::Fragment => Some(Self::of_fragment(text)),
                            Kind::Corefile => Some(Self { is_import: true, ..Self::load(text, 53, |_| None) }),
                            Kind::Manifest | Kind::Other(_) => None,
                        }
                    }
                    _ => None,
                });
            }
        }
        all.extend(Self::bare(input, options));
        all.iter_mut().filter(|corefile| corefile.reader.is_none()).for_each(|it| it.version = input.coredns);
        all
    }

    fn bare(input: &'a Input<'a>, options: &Options) -> Vec<Self> {
        let mut folders = HashMap::<_, Vec<_>>::new();
        for (file, _) in &input.bare {
            folders.entry(plain(folder(&file.name))).or_default().push(Text::of_file(file));
        }
        let beside = |path: &Path| {
            let (pattern, here) = (path.file_name()?.to_str()?, folders.get(path.parent()?)?);
            let is_meant =
                |text: &&Text<'_>| text.path.file_name().is_some_and(|it| matches(pattern, &it.to_string_lossy()));
            Some(here.iter().filter(is_meant).cloned().collect::<Vec<_>>()).filter(|texts| !texts.is_empty())
        };
        // A plain word is meant for a snippet. Any other file may be mounted from elsewhere.
        let is_missing = |file: &File, path: &Path| {
            let name = path.strip_prefix(plain(folder(&file.name))).map(Path::to_string_lossy).unwrap_or(".".into());
            !name.contains(['.', '/', '*', '?', '['])
                && file.name.contains("Corefile")
                && options.neighbours.get(folder(&file.name)).is_some_and(|names| !names.contains(&*name))
        };
        let load = |(file, is_fragment): &(&'a File, bool)| match is_fragment {
            true => Self::of_fragment(Text::of_file(file)),
            false => Self::load(Text::of_file(file), 53, |path| beside(path).or(is_missing(file, path).then(Vec::new))),
        };
        let mut all: Vec<Self> = input.bare.iter().map(load).collect();
        let imported: HashSet<_> = all.iter().flat_map(|corefile| &corefile.texts[1..]).map(Text::identity).collect();
        all.retain(|corefile| {
            !imported.contains(&corefile.texts[0].identity()) || !corefile.loaded.is_whole() && corefile.texts.len() > 1
        });
        all
    }

    fn load(own: Text<'a>, port: u16, files_at: impl Fn(&Path) -> Option<Vec<Text<'a>>>) -> Self {
        let (content, mut texts) = (own.content, vec![own]);
        let loaded = Loaded::of(content, port, &mut |source, pattern| {
            let found = files_at(&plain(&texts[source].path.with_file_name("").join(pattern)))?;
            let number = |text: Text<'a>| {
                let known = texts.iter().position(|known| known.identity() == text.identity());
                let (source, content) = (known.unwrap_or(texts.len()), text.content.to_owned());
                texts.extend(known.is_none().then_some(text));
                (source, content)
            };
            Some(found.into_iter().map(number).collect())
        });
        Self { loaded, texts, is_import: false, reader: None, version: None }
    }

    fn of_fragment(text: Text<'a>) -> Self {
        Self {
            loaded: Loaded::of_fragment(text.content),
            texts: vec![text],
            is_import: true,
            reader: None,
            version: None,
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &'a File> {
        self.texts.iter().map(|text| text.file)
    }

    pub fn title(&self) -> String {
        self.texts[0].title()
    }

    pub fn place(&self, at: At) -> Place {
        let text = &self.texts[at.source];
        let line = at.line.clamp(1, text.content.lines().count().max(1));
        match text.holder {
            Some((object, key)) => {
                Place { line: object.line_within(&format!("data/{key}"), line), ..Place::of(object, "data") }
            }
            None => Place::in_file(text.file, line),
        }
    }

    /// No rule can say anything of a text that is too large to read.
    pub fn limit(&self) -> Option<Diagnostic> {
        self.texts.iter().find_map(|text| {
            let error = corefile::validate(text.content).err().filter(|error| error.is_limit())?;
            let problem = Diagnostic::new(format!("{}, {error}", text.title()));
            Some(problem.help("dnsdrill reads no further: make it smaller").in_file(&text.file.name, &text.file.text))
        })
    }

    /// Each node asks only its own copy, so no Service stands in front.
    pub fn is_node_local(&self) -> bool {
        self.reader.is_some_and(|reader| reader.server.program == Program::NodeCache)
            || self
                .loaded
                .servers
                .iter()
                .flat_map(|server| server.binds())
                .any(|address| address.starts_with("169.254."))
    }
}
