//! The arguments of steps that run a command of the user's.

use std::collections::BTreeMap;
use std::ffi::OsString;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::arguments::{Arguments, NamedNodes};
use crate::model::{Capability, Diagnostic, Span};
use crate::scenario::target::NodeRef;

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Run {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    pub script: Option<String>,
    pub node: Option<NodeRef>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    pub timeout: Option<Span>,
    #[serde(default)]
    pub expect_exit: u8,
    #[serde(default)]
    pub background: bool,
}

impl Run {
    /// The name under which a script or a file is handed to the command.
    pub fn file_name(path: &str) -> &str {
        path.rsplit(['/', ':']).next().unwrap_or(path)
    }
}

impl Arguments for Run {
    fn describe(&self) -> String {
        let is_plain =
            |word: &str| !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() || "-_./=:,@%+!".contains(it));
        let words = self.command.iter().map(|word| if is_plain(word) { word.clone() } else { format!("{word:?}") });
        format!(
            "run {} {}",
            self.script.clone().unwrap_or_else(|| words.collect::<Vec<_>>().join(" ")),
            self.node.as_ref().map_or("on this machine".to_owned(), |node| format!("on {node}")),
        )
    }

    fn validate(&self) -> Result<(), Diagnostic> {
        if self.script.is_some() != self.command.is_empty() {
            return Err(
                Diagnostic::new("this does not say what to run").help("write either command: [ARGS] or script: PATH")
            );
        }
        if let Some(name) = self.env.keys().find(|name| name.is_empty() || name.contains('=')) {
            return Err(Diagnostic::new(format!("{name:?} cannot name an environment variable"))
                .help("write env: {NAME: VALUE}"));
        }
        if self.background && self.timeout.is_some() {
            return Err(Diagnostic::new("a command in the background runs until the end").help("remove `timeout`"));
        }
        let mut names: Vec<&str> = self.script.iter().chain(&self.files).map(|path| Self::file_name(path)).collect();
        if let Some(name) = names.iter().find(|name| ["", ".", ".."].contains(name)) {
            return Err(
                Diagnostic::new(format!("a file cannot be handed over under the name {name:?}")).help("rename it")
            );
        }
        // On a node the command follows the variables of `env`, which would take it for one more.
        let program = self.command.first().map(String::as_str).or(names.first().copied());
        if let Some(program) = program.filter(|program| self.node.is_some() && program.contains('=')) {
            return Err(Diagnostic::new(format!("{program:?} cannot name a program")).help("set variables under `env`"));
        }
        names.sort_unstable();
        match names.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(Diagnostic::new(format!("two files are named {:?}", pair[0]))
                .help("rename one: they are put into one folder")),
            None => Ok(()),
        }
    }

    fn nodes(&self) -> NamedNodes<'_> {
        vec![("node", self.node.as_slice())]
    }

    fn needs(&self) -> &'static [Capability] {
        if self.node.is_some() { &[Capability::NodeShell] } else { &[Capability::Kubeconfig] }
    }

    fn files(&self) -> Vec<&String> {
        self.script.iter().chain(&self.files).collect()
    }
}

/// The command of `watch`. It has the user's own terminal and environment, and is never killed.
#[derive(Clone, Debug, Serialize)]
pub struct WatchedCommand {
    #[serde(skip)]
    pub program: OsString,
    /// They may hold secrets.
    #[serde(skip)]
    pub arguments: Vec<OsString>,
}

impl Arguments for WatchedCommand {
    fn describe(&self) -> String {
        format!("run {}", self.program.display())
    }

    fn validate(&self) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn nodes(&self) -> NamedNodes<'_> {
        Vec::new()
    }

    fn needs(&self) -> &'static [Capability] {
        &[]
    }
}
