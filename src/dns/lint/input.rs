//! The files as the rules see them: objects, the workloads that serve DNS, and the Corefiles that these read.

use std::collections::HashSet;
use std::path::Path;

use serde_json::Value;

use super::report::Place;
use crate::dns::corefile::{self, Inspection, Version};
use crate::dns::manifest::dns::{self, KeyRef, Program, Server};
use crate::dns::manifest::{self, File, Kind, Object, text_at};
use crate::model::{Diagnostic, Diagnostics};

pub struct Input<'a> {
    pub objects: Vec<Object<'a>>,
    /// Corefiles and fragments that are files of their own.
    pub bare: Vec<&'a File>,
    coredns: Option<Version>,
}

pub struct Workload<'a> {
    pub object: &'a Object<'a>,
    pub server: Server<'a>,
    pub version: Option<Version>,
}

/// A Corefile, or a file that one imports.
pub struct Text<'a> {
    pub inspection: Result<Inspection, corefile::Error>,
    pub is_import: bool,
    pub reader: Option<&'a Workload<'a>>,
    pub version: Option<Version>,
    file: &'a File,
    /// The ConfigMap that holds it, and its path there.
    holder: Option<(&'a Object<'a>, String)>,
}

impl Workload<'_> {
    pub fn title(&self) -> String {
        manifest::title(&self.object.value)
    }

    pub fn is(&self, other: &Workload<'_>) -> bool {
        std::ptr::eq(self.server.workload, other.server.workload)
    }

    pub fn place(&self, path: &str) -> Place {
        Place::of(self.object, path)
    }
}

impl Text<'_> {
    pub fn place(&self, line: usize) -> Place {
        let line = self.holder.as_ref().map_or(line, |(object, path)| object.line_within(path, line));
        Place { file: self.file.name.clone(), line }
    }

    pub fn title(&self) -> String {
        match &self.holder {
            Some((object, path)) => {
                format!("{} of {}", path.trim_start_matches("data/"), manifest::title(&object.value))
            }
            None => self.file.name.clone(),
        }
    }

    /// No rule can say anything of a text that was too large to read.
    pub fn refusal(&self) -> Option<Diagnostic> {
        let error = self.inspection.as_ref().err().filter(|error| error.is_limit())?;
        let problem =
            Diagnostic::new(format!("{}, {error}", self.title())).help("dnsdrill reads no further: make it smaller");
        Some(problem.in_file(&self.file.name, &self.file.text))
    }

    /// Each node asks only its own copy, so no Service stands in front.
    pub fn is_node_local(&self) -> bool {
        let binds = self.inspection.iter().flat_map(|inspection| inspection.uses("bind"));
        self.reader.is_some_and(|reader| reader.server.program == Program::NodeCache)
            || binds.flat_map(|bind| bind.arguments()).any(|address| address.starts_with("169.254."))
    }
}

impl<'a> Input<'a> {
    pub fn read(files: &'a [File], coredns: Option<Version>) -> Result<Self, Diagnostics> {
        let (mut input, mut problems) = (Self { objects: Vec::new(), bare: Vec::new(), coredns }, Vec::new());
        for file in files {
            let read = match file.kind() {
                Kind::Manifest => file.objects().map(|objects| input.objects.extend(objects)),
                Kind::Corefile | Kind::Fragment => {
                    input.bare.push(file);
                    Ok(())
                }
                Kind::Other(cause) => Err(cause),
            };
            problems.extend(read.err().map(|problem| problem.in_file(&file.name, &file.text)));
        }
        if problems.is_empty() { Ok(input) } else { Err(Diagnostics(problems)) }
    }

    /// The objects that meet a condition. If the workload's own file has any, those of other files are taken to belong
    /// to another installation.
    pub fn near(&self, workload: &Workload<'_>, wanted: impl Fn(&Value) -> bool) -> Vec<&Object<'a>> {
        let all = self.objects.iter().filter(|object| wanted(&object.value));
        let (own, others): (Vec<_>, Vec<_>) = all.partition(|object| std::ptr::eq(object.file, workload.object.file));
        if own.is_empty() { others } else { own }
    }

    /// Of several with one name, the last would be applied last.
    pub fn config_map(&self, workload: &Workload<'_>, name: &str) -> Option<&Object<'a>> {
        self.near(workload, |object| workload.server.gets(object, name)).pop()
    }

    pub fn workloads(&self) -> Vec<Workload<'_>> {
        let servers = dns::servers(self.objects.iter().map(|object| &object.value));
        let found = self.objects.iter().filter_map(|object| {
            let server = *servers.iter().find(|server| std::ptr::eq(server.workload, &object.value))?;
            let version = self.coredns.filter(|_| server.program == Program::CoreDns).or(server.version());
            Some(Workload { object, server, version })
        });
        found.collect()
    }

    /// Those that workloads read, once for each, and then the rest.
    pub fn corefiles<'b>(&'b self, workloads: &'b [Workload<'b>]) -> Vec<Text<'b>> {
        let mut texts = Vec::new();
        for workload in workloads {
            let Some((object, key)) = self.keys(workload, workload.server.corefile_keys()).pop() else { continue };
            let corefile = self.text_in(object, key, None, Some(workload));
            let (folder, mut seen) = (workload.server.corefile_path().unwrap_or_default(), HashSet::new());
            for (pattern, in_block) in corefile.inspection.iter().flat_map(Inspection::imports) {
                let keys = workload.server.keys_at(&folder.parent().unwrap_or(Path::new("/")).join(pattern));
                // Any number of patterns may match one key.
                for (object, key) in self.keys(workload, keys) {
                    if seen.insert((std::ptr::from_ref(object), key, in_block)) {
                        texts.push(self.text_in(object, key, Some(in_block), Some(workload)));
                    }
                }
            }
            texts.push(corefile);
        }
        for object in self.objects.iter().filter(|object| object.value["kind"] == "ConfigMap") {
            for key in object.value["data"].as_object().into_iter().flat_map(|data| data.keys()) {
                let import = match key.rsplit('.').next() {
                    _ if key == "Corefile" => None,
                    Some(ending @ ("override" | "server")) if manifest::name(&object.value).contains("dns") => {
                        Some(ending == "override")
                    }
                    _ => continue,
                };
                let text = self.text_in(object, key, import, None);
                let is_same = |other: &Text<'_>| other.place(0) == text.place(0) && other.title() == text.title();
                if !texts.iter().any(is_same) {
                    texts.push(text);
                }
            }
        }
        texts.extend(self.bare.iter().map(|file| {
            let is_import = file.kind() == Kind::Fragment;
            let inspection = inspect(&file.text, is_import);
            Text { inspection, is_import, reader: None, version: self.coredns, file, holder: None }
        }));
        texts
    }

    /// Each key that exists and matches, with its ConfigMap.
    fn keys(&self, reader: &Workload<'_>, keys: Vec<KeyRef<'_>>) -> Vec<(&Object<'a>, &String)> {
        let mut found = Vec::new();
        for KeyRef { config_map, key: pattern } in keys {
            let Some(object) = self.config_map(reader, config_map) else { continue };
            let matches = |key: &&String| match pattern.split_once('*') {
                Some((start, end)) => key.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
                None => **key == pattern,
            };
            let keys = object.value["data"].as_object().into_iter().flat_map(|data| data.keys()).filter(matches);
            found.extend(keys.map(|key| (object, key)));
        }
        found
    }

    /// `import` says that the text is imported, and whether inside a block.
    fn text_in<'b>(
        &self,
        object: &'b Object<'b>,
        key: &str,
        import: Option<bool>,
        reader: Option<&'b Workload<'b>>,
    ) -> Text<'b> {
        let path = format!("data/{key}");
        Text {
            inspection: inspect(text_at(&object.value, &path), import == Some(true)),
            is_import: import.is_some(),
            reader,
            version: reader.map_or(self.coredns, |reader| reader.version),
            file: object.file,
            holder: Some((object, path)),
        }
    }
}

fn inspect(text: &str, in_block: bool) -> Result<Inspection, corefile::Error> {
    if in_block { Inspection::of_fragment(text) } else { Inspection::of(text) }
}
