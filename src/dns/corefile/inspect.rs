//! What a Corefile asks of CoreDNS, and what in it a CoreDNS may refuse.

use std::collections::HashMap;

use super::error::Cause;
use super::parse::{first_stray_close, parse};
use super::releases::{PLUGINS, RELEASES};
use super::tree::{Corefile, Id, ROOT, canonical};
use super::{Error, Version};
use crate::model::text;

/// A Corefile that has been read. Imported files are not followed.
pub struct Inspection(Corefile);

/// A plugin in a server block, or one of its options.
pub struct Setting<'a> {
    file: &'a Corefile,
    id: Id,
}

#[derive(Debug, PartialEq)]
pub struct Objection {
    pub line: usize,
    /// Such as "the plugin `proxy`".
    pub what: String,
    pub reason: Reason,
}

#[derive(Debug, PartialEq)]
pub enum Reason {
    Since(Version),
    Removed(Version),
    /// No version that dnsdrill knows has it. A plugin may yet have been compiled in.
    Unknown {
        is_plugin: bool,
        resembles: Option<String>,
    },
    /// It stands on this line already.
    Repeated(usize),
}

impl Objection {
    /// Whether a stock CoreDNS of this version is sure to refuse it.
    pub fn holds_for(&self, version: Version) -> bool {
        match self.reason {
            Reason::Since(since) => version < since,
            Reason::Removed(removed) => version >= removed,
            Reason::Unknown { .. } => version <= PLUGINS.complete_until,
            Reason::Repeated(_) => true,
        }
    }
}

impl Error {
    /// CoreDNS takes a `}` that closes nothing for a zone's name, and starts.
    pub fn is_fatal(&self) -> bool {
        !matches!(self, Error::Syntax { cause: Cause::StrayClose, .. })
    }

    /// Whether it is dnsdrill that reads no further. CoreDNS may accept the file.
    pub fn is_limit(&self) -> bool {
        use Cause::{TooDeep, TooLarge, TooManyImports, TooMuchImported};
        matches!(self, Error::Syntax { cause: TooDeep(_) | TooLarge(_) | TooManyImports(_) | TooMuchImported(_), .. })
    }
}

fn plugins() -> impl Iterator<Item = &'static String> {
    let sometimes = PLUGINS.sometimes.iter().filter(|lifetime| lifetime.option.is_none());
    PLUGINS.always.iter().chain(sometimes.map(|lifetime| &lifetime.plugin))
}

pub fn is_plugin(name: &str) -> bool {
    plugins().any(|plugin| plugin == name)
}

impl<'a> Setting<'a> {
    pub fn line(&self) -> usize {
        self.file[self.id].line()
    }

    pub fn arguments(&self) -> Vec<&'a str> {
        self.file[self.id].arguments().iter().map(|word| word.value()).collect()
    }

    pub fn option(&self, name: &str) -> Option<Setting<'a>> {
        self.file.find(self.id, name).pop().map(|id| Setting { file: self.file, id })
    }
}

impl Inspection {
    pub fn of(text: &str) -> Result<Self, Error> {
        parse(text).map(Self)
    }

    /// For a file that is imported inside a server block.
    pub fn of_fragment(text: &str) -> Result<Self, Error> {
        // Of one `}` too many, the parser would blame the one that is added here.
        let blame = |error: Error| if error.is_fatal() { error } else { first_stray_close(text).unwrap_or(error) };
        Self::of(&format!(". {{ {text}\n}}")).map_err(blame)
    }

    /// Each use of a plugin by a server block.
    pub fn uses(&self, plugin: &str) -> Vec<Setting<'_>> {
        let ids = self.0.servers().into_iter().flat_map(|server| self.0.find(server, plugin));
        ids.map(|id| Setting { file: &self.0, id }).collect()
    }

    /// The pattern of each file import, and whether it stands inside a block.
    pub fn imports(&self) -> Vec<(&str, bool)> {
        self.0.file_imports().map(|import| (import.arguments()[0].value(), import.parent != ROOT)).collect()
    }

    /// All that some version refuses, in the order of the lines.
    pub fn objections(&self) -> Vec<Objection> {
        let mut found = self.repeated_zones();
        for server in self.0.servers() {
            let mut first_lines = HashMap::new();
            for id in self.0.contents(server).into_iter().filter(|id| self.is_literal(*id)) {
                let (name, line) = (self.0[id].name(), self.0[id].line());
                let earlier = first_lines.insert(name, line).filter(|_| PLUGINS.once.iter().any(|once| once == name));
                let reason = earlier.map(Reason::Repeated).or_else(|| plugin_reason(name));
                found.extend(reason.map(|reason| Objection { line, what: format!("the plugin `{name}`"), reason }));
                for option in self.0.contents(id).into_iter().filter(|id| self.is_literal(*id)).map(|id| &self.0[id]) {
                    let reason = option_reason(name, option.name(), option.arguments().len());
                    let what = format!("`{}` in `{name}`", option.text());
                    found.extend(reason.map(|reason| Objection { line: option.line(), what, reason }));
                }
            }
        }
        // A snippet's lines come once for each block that imports it.
        found.sort_by(|a, b| (a.line, &a.what).cmp(&(b.line, &b.what)));
        found.dedup();
        found
    }

    /// Not an import, a variable or a placeholder, any of which may stand for anything.
    fn is_literal(&self, id: Id) -> bool {
        let name = self.0[id].name();
        name != "import" && !name.contains(['{', '$']) && name != name.to_uppercase()
    }

    /// Blocks may share a zone if they listen on other addresses, or are views.
    fn repeated_zones(&self) -> Vec<Objection> {
        let (mut first_lines, mut found) = (HashMap::new(), Vec::new());
        for server in self.0.servers() {
            if ["view", "import"].iter().any(|name| !self.0.find(server, name).is_empty()) {
                continue;
            }
            let binds: Vec<String> = self.0.find(server, "bind").into_iter().map(|id| self.0[id].text()).collect();
            for word in &self.0[server].words {
                let key = word.value().trim_end_matches(',');
                if let Some(first) = first_lines.insert((canonical(key), binds.clone()), word.line) {
                    let what = format!("the zone {key}");
                    found.push(Objection { line: word.line, what, reason: Reason::Repeated(first) });
                }
            }
        }
        found
    }
}

fn lifetime_reason(plugin: &str, option: Option<&str>) -> Option<Reason> {
    let found = PLUGINS.sometimes.iter().find(|known| known.plugin == plugin && known.option.as_deref() == option)?;
    found.since.map(Reason::Since).or(found.removed.map(Reason::Removed))
}

fn unknown<'a>(name: &str, is_plugin: bool, known: impl Iterator<Item = &'a String>) -> Option<Reason> {
    let known: Vec<&String> = known.collect();
    let resembles = || text::misspelling_of(name, &known);
    known.iter().all(|known| *known != name).then(|| Reason::Unknown { is_plugin, resembles: resembles() })
}

fn plugin_reason(name: &str) -> Option<Reason> {
    lifetime_reason(name, None).or_else(|| unknown(name, true, plugins()))
}

fn option_reason(plugin: &str, option: &str, arguments: usize) -> Option<Reason> {
    let introduced = || RELEASES.introduced.iter().filter(|new| new.plugin == plugin);
    let applies = introduced().filter(|new| new.option == option && new.arguments_after.is_none_or(|n| arguments > n));
    (applies.map(|new| new.since).max().map(Reason::Since)).or_else(|| lifetime_reason(plugin, Some(option))).or_else(
        || unknown(option, false, PLUGINS.options.get(plugin)?.iter().chain(introduced().map(|new| &new.option))),
    )
}
