//! The shape of `releases.yaml`.

use std::sync::LazyLock;

use serde::Deserialize;

use super::Version;

pub static RELEASES: LazyLock<Releases> =
    LazyLock::new(|| serde_saphyr::from_str(include_str!("releases.yaml")).expect("releases.yaml is checked by tests"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Releases {
    /// Every version that an upgrade may start or end at, oldest first.
    pub chain: Vec<Version>,
    /// The first version whose image in the Kubernetes registry is tagged with a `v`.
    pub tags_have_v_since: Version,
    pub rules: Vec<Rule>,
}

impl Version {
    /// Of those that dnsdrill knows.
    pub fn newest() -> Self {
        RELEASES.newest()
    }
}

impl Releases {
    pub fn newest(&self) -> Version {
        *self.chain.last().expect("the chain is not empty")
    }
}

/// A change for upgrades that end at `since` or later.
///
/// Additions and the split are a matter of choice, so they are made only by an upgrade that starts before `since`.
/// The others remove what the target ignores or refuses, wherever the upgrade starts.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub since: Version,
    pub change: Change,
    /// The reason that the notice gives.
    pub why: String,
}

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Change {
    /// Removes the option; if `with` is given, only where that is among its arguments.
    DropOption { plugin: String, option: String, with: Option<String> },
    /// Writes `by` in place of the option, where `with` is among its arguments.
    ReplaceOption { plugin: String, option: String, with: String, by: String },
    /// Cuts the option to its first argument.
    KeepFirstArgument { plugin: String, option: String },
    /// Turns the option into a plugin of the same name for `plugin`'s first zone. Its arguments become an option.
    OptionToPlugin { plugin: String, option: String },
    /// Changes the name and nothing else.
    RenamePlugin { plugin: String, to: String },
    /// Adds a plugin to each server block that lacks it and has one of `beside`.
    AddPlugin { add: String, beside: Vec<String> },
    /// Adds an option to each `plugin` that lacks it.
    AddOption { plugin: String, add: String },
    /// Moves each `plugin` for a zone other than `.` to a server block of its own, which also gets `add`.
    SplitStubDomains { plugin: String, add: Vec<String> },
}
