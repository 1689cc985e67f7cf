//! The shape of `plugins.yaml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::loaded::Reason;
use super::pattern::Pattern;
use crate::dns::corefile::Version;

pub static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| {
    serde_saphyr::from_str(include_str!("../plugins.yaml")).expect("plugins.yaml is checked by tests")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grammar {
    pub plugins: BTreeMap<String, Plugin>,
}

pub fn is_plugin(name: &str) -> bool {
    GRAMMAR.plugins.contains_key(name)
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Plugin {
    /// The first release that has it, and the first that has it no longer.
    pub since: Option<Version>,
    pub until: Option<Version>,
    pub args: Option<Forms>,
    /// Without any, it reads no block, and takes a `{` for the start of its next use.
    pub options: Option<BTreeMap<String, Forms>>,
    pub uses: Uses,
    /// The first release in which a server block may have it several times.
    pub once_until: Option<Version>,
    /// The first release that reads on after the arguments of its first use.
    pub rest_ignored_until: Option<Version>,
    pub others: Others,
    /// Of the names of its options.
    pub any_case: bool,
    /// With fewer than two arguments, all words of its block follow them.
    pub block_is_arguments: bool,
    /// Options of which it must have one.
    pub needs: Vec<String>,
    /// Options of which it may have only one.
    pub excludes: Vec<String>,
    /// It cannot have reverse zones alone.
    pub needs_forward_zone: bool,
    pub beside: Option<Beside>,
}

/// How often a server block may have a plugin.
#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Uses {
    #[default]
    Many,
    Once,
    /// Those after the first that has what it needs are not read.
    First,
}

/// What becomes of a line that is no option.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Others {
    #[default]
    Refused,
    Taken,
    /// It is refused only below this option.
    TakenUntil(String),
}

/// A plugin that its server block must have too, from some release on.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Beside {
    pub plugin: String,
    pub since: Version,
}

/// One on each line: a [`Pattern`], and after semicolons any of `since VERSION`, `until VERSION` and `reads COUNT`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Forms {
    all: Vec<Form>,
    /// So many words are read at most, braces included. The rest of the line is taken for the next option.
    pub reads: Option<usize>,
}

struct Form {
    pattern: Pattern,
    since: Option<Version>,
    until: Option<Version>,
}

impl TryFrom<String> for Forms {
    type Error = anyhow::Error;

    fn try_from(text: String) -> anyhow::Result<Self> {
        let mut forms = Self { all: Vec::new(), reads: None };
        for line in text.lines() {
            let mut parts = line.split("; ");
            let mut form = Form { pattern: Pattern::new(parts.next().unwrap_or_default()), since: None, until: None };
            for part in parts {
                match part.split_once(' ') {
                    Some(("since", version)) => form.since = Some(version.parse()?),
                    Some(("until", version)) => form.until = Some(version.parse()?),
                    Some(("reads", count)) => forms.reads = Some(count.parse()?),
                    _ => anyhow::bail!("{part:?} says nothing of a form"),
                }
            }
            forms.all.push(form);
        }
        Ok(forms)
    }
}

impl Forms {
    /// The first release that has any of them, unless all have.
    pub fn since(&self) -> Option<Version> {
        self.all.iter().map(|form| form.since).min().flatten()
    }

    pub fn accept(&self, arguments: &[String], version: Version) -> bool {
        let is_known = |form: &&Form| form.since <= Some(version) && form.until.is_none_or(|until| version < until);
        self.all.iter().filter(is_known).any(|form| form.pattern.matches(arguments))
    }

    /// Why some release refuses these arguments of `name`. `None` in their place may be any.
    pub(super) fn reason(&self, name: &str, arguments: Option<&[String]>) -> Option<Reason> {
        let fitting = self.all.iter().filter(|form| arguments.is_none_or(|arguments| form.pattern.matches(arguments)));
        if let Some(form) = fitting.min_by_key(|form| form.since) {
            return form.since.map(Reason::Since).or(form.until.map(Reason::Removed));
        }
        let arguments = arguments.unwrap_or_default();
        let nearest = self.all.iter().rev().max_by_key(|form| form.pattern.fitting(arguments))?;
        Some(Reason::Invalid(match nearest.pattern.text.as_str() {
            _ if arguments.last().is_some_and(|last| last == "}") => "put the `}` on a line of its own".to_owned(),
            "" => format!("write `{name}` alone on its line"),
            form => format!("write `{name} {form}`"),
        }))
    }
}
