//! Rewrites Corefiles for another CoreDNS version, and decides which upgrades are valid.
//!
//! Text in, text out: nothing here reads a file or the environment, so imported files are not followed and `{$VAR}`
//! is not expanded. Bytes that no rule changes come out as they went in. Everything that is known about CoreDNS
//! versions is in `releases.yaml` and `plugins.yaml`.

mod amend;
mod edit;
mod fit;
mod inspect;
mod lex;
mod migrate;
mod parse;
mod releases;
mod stubs;
#[cfg(test)]
mod tests;
mod tree;
mod upgrade;
mod version;

use std::fmt;

pub use amend::{add_line, set_options};
pub use fit::fit;
pub use inspect::{Inspection, Objection, Reason, is_plugin};
pub use migrate::migrate;
pub use upgrade::validate_upgrade;
pub use version::Version;

/// A move between two CoreDNS versions that [`validate_upgrade`] accepted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Upgrade {
    pub from: Version,
    pub to: Version,
    /// What may still go wrong, one sentence each.
    pub warnings: Vec<String>,
}

/// Why [`validate_upgrade`] did not accept a pair of image tags.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("{tag:?} is not a CoreDNS version: write X.Y.Z or vX.Y.Z; the newest version known is {newest}")]
    Malformed { tag: String, newest: Version },
    #[error("CoreDNS {version} is not a known version; the newest version known is {newest}")]
    Unknown { version: Version, newest: Version },
    #[error("CoreDNS {from} to {to} is a downgrade, and only upgrades are valid; the newest version known is {newest}")]
    Downgrade { from: Version, to: Version, newest: Version },
}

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

/// Why a Corefile could not be rewritten. Lines and columns count characters from 1.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The text is not a Corefile.
    #[error("line {line}, column {column}: {cause}")]
    Syntax { line: usize, column: usize, cause: lex::Cause },
    /// The text is a Corefile, but no rewrite would keep its meaning.
    #[error("line {line}: cannot move the stub domain {zone} to a server block of its own: {obstacle}")]
    StubDomain { line: usize, zone: String, obstacle: stubs::Obstacle },
}
