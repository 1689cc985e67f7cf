//! `--candidate`: several set-ups of a DNS, each under a name, in one command.

use std::path::PathBuf;

use anyhow::Result;

use super::exit::bad_input;
use crate::model::{Diagnostic, text};
use crate::scenario::Choice;

#[derive(clap::Args)]
pub struct CandidateArgs {
    /// Compare set-ups with the first. PATH is a topology, or with --topology a file of values for its chart; repeat it
    #[arg(long = "candidate", value_name = "NAME=PATH", value_parser = name_and_path)]
    #[arg(conflicts_with_all = ["baseline", "context", "variants"])]
    candidates: Vec<(String, String)>,
}

fn name_and_path(text: &str) -> Result<(String, String), Diagnostic> {
    match text.split_once('=').filter(|(_, path)| !path.is_empty()) {
        Some((name, path)) if text::is_label(name) => Ok((name.to_owned(), path.to_owned())),
        Some(_) => Err(Diagnostic::new("a candidate's name has up to 40 small letters, digits and dashes")),
        None => Err(Diagnostic::new("write NAME=PATH, such as today=values.yaml")),
    }
}

impl CandidateArgs {
    /// The one that the others are compared with.
    pub fn first(&self) -> Option<String> {
        self.candidates.first().map(|(name, _)| name.clone())
    }

    /// What each adds to `shared`, or `shared` alone if there is none. A name that is repeated gets all its paths.
    pub fn choices(&self, shared: Choice) -> Result<Vec<Choice>> {
        let mut choices: Vec<Choice> = Vec::new();
        for (name, path) in &self.candidates {
            let place = choices.iter().position(|it| it.candidate.as_ref() == Some(name)).unwrap_or(choices.len());
            choices
                .extend((place == choices.len()).then(|| Choice { candidate: Some(name.clone()), ..shared.clone() }));
            if shared.topologies.is_empty() {
                choices[place].topologies.push(path.clone());
            } else {
                choices[place].values.push(PathBuf::from(path));
            }
        }
        match choices.len() {
            0 => Ok(vec![shared]),
            1 => Err(bad_input(
                "one candidate has nothing to be compared with\n  help: give --candidate again, with another name",
            )),
            _ => Ok(choices),
        }
    }
}
