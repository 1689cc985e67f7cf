//! Applies the rules of `releases.yaml` to a Corefile.

use std::collections::HashSet;
use std::fmt;

use super::{
    Error,
    parse::parse,
    releases::{Change, RELEASES, Rule},
    stubs,
    tree::{Corefile, Id},
    upgrade::Upgrade,
};

/// A migrated Corefile.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Migration {
    pub text: String,
    /// One for each change and for each imported file, in the order of the input's lines.
    pub notices: Vec<Notice>,
}

/// Something that a migration changed, or could not look at.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Notice {
    /// The line in the input, from 1. For an addition, the line of the plugin that called for it.
    pub line: usize,
    pub message: String,
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

/// Rewrites a Corefile for the upgrade's target. Between equal versions it only checks the syntax.
///
/// Plugins and options that no rule names pass through. [`Loaded`](super::Loaded) tells whether CoreDNS takes the result.
pub fn migrate(text: &str, upgrade: &Upgrade) -> Result<Migration, Error> {
    let mut migrator = Migrator { file: parse(text)?, notices: Vec::new(), renamed: HashSet::new() };
    if upgrade.from < upgrade.to {
        migrator.notices.extend(migrator.file.file_imports().map(|import| Notice {
            line: import.line(),
            message: format!("did not follow `{}`: imported files are not migrated", import.text()),
        }));
        for rule in RELEASES.rules.iter().filter(|rule| rule.since <= upgrade.to) {
            migrator.apply(rule, upgrade.from < rule.since)?;
        }
    }
    migrator.notices.sort_by_key(|notice| notice.line);
    Ok(Migration { text: migrator.file.print(), notices: migrator.notices })
}

struct Migrator {
    file: Corefile,
    notices: Vec<Notice>,
    renamed: HashSet<Id>,
}

impl Migrator {
    /// `crossed` says that the upgrade starts before the rule's version.
    fn apply(&mut self, rule: &Rule, crossed: bool) -> Result<(), Error> {
        match &rule.change {
            Change::DropOption { plugin, option, with } => {
                for id in self.options(plugin, option, with.as_deref()) {
                    self.note(rule, id, format!("removed `{}` from {plugin}", self.file[id].text()));
                    self.file.remove(id);
                }
            }
            Change::ReplaceOption { plugin, option, with, by } => {
                for id in self.options(plugin, option, Some(with)) {
                    self.note(rule, id, format!("replaced `{}` with `{by}`", self.file[id].text()));
                    self.file.replace(id, by);
                }
            }
            Change::KeepFirstArgument { plugin, option } => {
                for id in self.file.options(plugin, option) {
                    if self.file[id].arguments().len() > 1 {
                        self.note(rule, id, format!("cut `{}` to its first argument", self.file[id].text()));
                        self.file.keep_arguments(id, 1);
                    }
                }
            }
            Change::RenamePlugin { plugin, to } => {
                for id in self.file.plugins(plugin) {
                    self.note(rule, id, format!("renamed {plugin} to {to}"));
                    self.file[id].words[0].raw.clone_from(to);
                    self.renamed.insert(id);
                }
            }
            Change::OptionToPlugin { plugin, option } => self.option_to_plugin(rule, plugin, option),
            Change::SplitStubDomains { plugin, add } => self.split_stub_domains(rule, plugin, add, crossed)?,
            Change::AddPlugin { .. } | Change::AddOption { .. } if !crossed => {}
            Change::AddPlugin { add, beside } => {
                for server in self.file.servers() {
                    let is_cause = |&id: &Id| beside.iter().any(|name| name == self.file[id].name());
                    if let Some(cause) = self.file.contents(server).into_iter().find(is_cause) {
                        self.add_default(rule, server, add, cause);
                    }
                }
            }
            Change::AddOption { plugin, add } => {
                for id in self.file.plugins(plugin) {
                    self.add_default(rule, id, add, id);
                }
            }
        }
        Ok(())
    }

    fn add_default(&mut self, rule: &Rule, block: Id, add: &str, cause: Id) {
        let name = add.split_once(' ').map_or(add, |(name, _)| name);
        if self.file.find(block, name).is_empty() {
            self.note(rule, cause, format!("added `{add}` to `{}`", self.file[block].text()));
            self.file.append(block, add.split(' '), self.file[cause].line());
        }
    }

    fn option_to_plugin(&mut self, rule: &Rule, plugin: &str, option: &str) {
        for owner in self.file.plugins(plugin) {
            let zone = self.file[owner].arguments().first().map(|zone| zone.raw.clone());
            let mut new_plugin = None;
            for id in self.file.find(owner, option) {
                let (line, arguments) = (self.file[id].line(), self.file[id].arguments().to_vec());
                if is_setting(&self.file, id) {
                    let words = [option].into_iter().chain(zone.as_deref());
                    let block = *new_plugin.get_or_insert_with(|| self.file.add_after(owner, words, line));
                    self.file.append(block, arguments.iter().map(|word| word.raw.as_str()), line);
                }
            }
        }
        // Only now, because several plugins may have had the option from one snippet.
        for id in self.file.options(plugin, option) {
            let text = self.file[id].text();
            let change = if is_setting(&self.file, id) {
                format!("moved `{text}` from {plugin} to a {option} plugin")
            } else {
                format!("removed `{text}` from {plugin}")
            };
            self.note(rule, id, change);
            self.file.remove(id);
        }
    }

    fn split_stub_domains(&mut self, rule: &Rule, plugin: &str, add: &[String], crossed: bool) -> Result<(), Error> {
        // A leftover that was renamed just now has never been through the split, wherever the upgrade starts.
        for (id, zone) in stubs::movable(&self.file, plugin, |id| crossed || self.renamed.contains(&id))? {
            self.note(rule, id, format!("moved {zone} to a server block of its own, with {}", add.join(", ")));
            let server = self.file.move_to_new_server(id, &zone);
            self.file[id].words[1].raw = ".".to_owned();
            for extra in add {
                self.file.append(server, extra.split(' '), self.file[id].line());
            }
        }
        Ok(())
    }

    fn options(&self, plugin: &str, option: &str, with: Option<&str>) -> Vec<Id> {
        let matches = |&id: &Id| with.is_none_or(|with| self.file[id].arguments().iter().any(|a| a.value() == with));
        self.file.options(plugin, option).into_iter().filter(matches).collect()
    }

    fn note(&mut self, rule: &Rule, about: Id, change: String) {
        let message = format!("{change} ({}: {})", rule.since, rule.why);
        self.notices.push(Notice { line: self.file[about].line(), message });
    }
}

/// Whether an option's arguments can stand as an option themselves: a name and at least one value.
fn is_setting(file: &Corefile, option: Id) -> bool {
    file[option].arguments().len() > 1
}
