//! What loading a Corefile yields.

use crate::dns::corefile::Version;

/// A line of one of the texts. The Corefile itself is source 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct At {
    pub source: usize,
    pub line: usize,
}

#[derive(Default)]
pub struct Loaded {
    pub servers: Vec<Server>,
    /// In the order of the lines.
    pub objections: Vec<Objection>,
    /// The patterns of imports whose files are not known.
    pub unread: Vec<(At, String)>,
    /// It has variables or placeholders, which may stand for anything.
    pub has_blanks: bool,
}

pub struct Server {
    pub zones: Vec<Zone>,
    /// In the order of the text.
    pub plugins: Vec<Setting>,
    /// It may have more plugins than these.
    pub is_open: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Zone {
    pub at: At,
    pub transport: &'static str,
    /// With its final dot, and in the letters in which it is written.
    pub name: String,
    /// `None` if a variable stands for it.
    pub port: Option<u16>,
}

/// One use of a plugin, or one of its options.
#[derive(Clone, Debug)]
pub struct Setting {
    pub at: At,
    pub name: String,
    pub arguments: Vec<String>,
    pub options: Vec<Setting>,
}

#[derive(Debug, PartialEq)]
pub struct Objection {
    pub at: At,
    /// Such as "the plugin `proxy`".
    pub what: String,
    pub reason: Reason,
    /// Earlier releases do not look at it.
    pub from: Option<Version>,
}

#[derive(Debug, PartialEq)]
pub enum Reason {
    Since(Version),
    Removed(Version),
    /// No release has it. A plugin may yet have been compiled in.
    Unknown {
        is_plugin: bool,
        resembles: Option<String>,
    },
    /// It stands there already.
    Repeated(At),
    /// No release takes it so. This is the remedy.
    Invalid(String),
    /// Neither does any read on from here.
    Syntax(&'static str),
}

impl Objection {
    pub(super) fn new(at: At, what: impl Into<String>, reason: Reason) -> Self {
        Self { at, what: what.into(), reason, from: None }
    }

    /// Whether a stock CoreDNS of this version is sure to refuse it.
    pub fn holds_for(&self, version: Version) -> bool {
        self.from <= Some(version)
            && match self.reason {
                Reason::Since(since) => version < since,
                Reason::Removed(removed) => version >= removed,
                Reason::Unknown { .. } | Reason::Invalid(_) => version <= Version::newest(),
                Reason::Repeated(_) | Reason::Syntax(_) => true,
            }
    }
}

impl Setting {
    /// The last, which is the one that counts.
    pub fn option(&self, name: &str) -> Option<&Setting> {
        self.options.iter().rfind(|option| option.name == name)
    }

    pub fn argument(&self, index: usize) -> &str {
        self.arguments.get(index).map_or("", String::as_str)
    }
}

impl Server {
    pub fn uses<'a>(&'a self, plugin: &'a str) -> impl Iterator<Item = &'a Setting> {
        self.plugins.iter().filter(move |setting| setting.name == plugin)
    }

    /// None stands for every address.
    pub fn binds(&self) -> impl Iterator<Item = &str> {
        self.uses("bind").flat_map(|bind| &bind.arguments).map(String::as_str)
    }
}

impl Loaded {
    pub fn uses<'a>(&'a self, plugin: &'a str) -> impl Iterator<Item = &'a Setting> {
        self.servers.iter().flat_map(move |server| server.uses(plugin))
    }

    /// The imports that name one file, which is not known. A pattern with `*` may well match nothing.
    pub fn missing_files(&self) -> impl Iterator<Item = &(At, String)> {
        self.unread.iter().filter(|(_, pattern)| !pattern.contains('*'))
    }

    /// Whether it may have more than is known.
    pub fn is_open(&self) -> bool {
        !self.unread.is_empty() || self.servers.iter().any(|server| server.is_open)
    }

    /// Whether it could be read to its end.
    pub fn is_whole(&self) -> bool {
        self.objections.iter().all(|objection| !matches!(objection.reason, Reason::Syntax(_)))
    }
}
