//! What the rules are told besides the files.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use crate::dns::corefile::Version;

#[derive(Default)]
pub struct Options {
    /// Wins over the tags of images.
    pub coredns: Option<Version>,
    /// The names of the files that were only found in a folder, and so may be anything.
    pub found: BTreeSet<String>,
    /// The names of all that lies in each folder with a Corefile, read or not.
    pub neighbours: HashMap<PathBuf, BTreeSet<String>>,
    /// There may be disruption budgets that the files do not show.
    pub lacks_budgets: bool,
    /// What was not read, a sentence each.
    pub not_looked_into: Vec<String>,
    /// What the real CoreDNS has said, if it is asked. The report lists the questions that have no answer yet.
    pub answers: Option<HashMap<Question, Answer>>,
}

/// Whether the real CoreDNS loads the first of these files, each with its path.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Question(pub Vec<(PathBuf, String)>);

pub enum Answer {
    Loads,
    /// Its error.
    Refused(String),
    /// Why it could not say.
    Unknown(String),
}
