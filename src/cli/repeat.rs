//! The command that runs one variant of a batch alone.

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};

use crate::host::command_line;
use crate::scenario::{Choice, Plan};

/// The flags that choose among runs, or say what becomes of their results. The topology's are written anew.
const OF_THE_BATCH: [&str; 13] = [
    "all",
    "variant",
    "jobs",
    "repeat",
    "out",
    "accept",
    "baseline",
    "fail-on",
    "candidate",
    "topology",
    "values",
    "format",
    "verbose",
];

/// The other flags that `scenario` was given, each with one value or none.
pub struct Flags(Vec<(String, Option<String>)>);

impl Flags {
    pub fn of(root: &Command, given: &ArgMatches) -> Self {
        let (name, given) = given.subcommand().expect("a command is required");
        let command = root.find_subcommand(name).expect("it was parsed as one");
        let is_given = |flag: &&Arg| given.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine);
        let mut flags = Vec::new();
        for flag in command.get_arguments().filter(is_given) {
            let Some(name) = flag.get_long().filter(|name| !OF_THE_BATCH.contains(name)) else { continue };
            let values = given.get_raw(flag.get_id().as_str()).into_iter().flatten();
            let takes_value = flag.get_action().takes_values();
            flags.extend(
                values.map(|value| (name.to_owned(), takes_value.then(|| value.to_string_lossy().into_owned()))),
            );
        }
        Self(flags)
    }

    /// `scenario` is the plan's file, or its built-in name.
    pub fn command(&self, scenario: &str, plan: &Plan, choice: &Choice, has_variants: bool) -> Option<String> {
        let flag = |name: &str, value: &dyn std::fmt::Display| [format!("--{name}"), value.to_string()];
        let mut words = vec!["scenario".to_owned(), scenario.to_owned()];
        words.extend(has_variants.then(|| flag("variant", &plan.variant)).into_iter().flatten());
        words.extend(choice.topologies.iter().flat_map(|topology| flag("topology", topology)));
        words.extend(choice.values.iter().flat_map(|path| flag("values", &path.display())));
        for (name, value) in &self.0 {
            let key = value.as_deref().and_then(|value| Some(value.split_once('=')?.0));
            // A parameter of another scenario would be refused.
            if name != "set" || key.is_some_and(|key| plan.params.contains_key(key)) {
                words.extend([format!("--{name}")].into_iter().chain(value.clone()));
            }
        }
        command_line(words.into_iter())
    }
}
