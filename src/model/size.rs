//! How large a text may be.

use std::fmt::Display;

use super::Diagnostic;

/// In bytes: of a file, of what a tool renders, and of what placeholders fill a file up to.
pub const LARGEST_FILE: usize = 8 << 20;

/// Refuses a text that has grown larger than a file may be.
pub fn validate_size(what: impl Display, bytes: usize) -> Result<(), Diagnostic> {
    if bytes > LARGEST_FILE {
        let problem = Diagnostic::new(format!("{what} is larger than {} MiB", LARGEST_FILE >> 20));
        return Err(problem.help("leave out what is no part of DNS"));
    }
    Ok(())
}
