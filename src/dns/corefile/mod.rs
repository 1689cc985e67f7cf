//! Rewrites Corefiles for another CoreDNS version, and decides which upgrades are valid.
//!
//! Text in, text out: nothing here reads a file or the environment, so imported files are not followed and `{$VAR}`
//! is not expanded. Bytes that no rule changes come out as they went in. Everything that is known about CoreDNS
//! versions is in `releases.yaml` and `plugins.yaml`.

mod amend;
mod edit;
mod error;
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

pub use amend::{add_line, set_options};
pub use error::Error;
pub use fit::fit;
pub use inspect::{Inspection, Objection, Reason, is_plugin};
pub use migrate::migrate;
pub use upgrade::validate_upgrade;
pub use version::Version;
