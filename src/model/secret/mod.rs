//! Keeps secrets out of what is stored and printed. A secret is found by where it stands, such as in a Secret or under
//! the name `password`. From then on this process hides it by its value, wherever else it turns up.

mod known;
mod name;
mod output;
mod redact;
#[cfg(test)]
mod tests;
mod text;
mod tree;

pub use known::{REDACTED, hide, hide_in};
pub use name::is_secret;
pub use output::{KeyFilter, redact_keys};
pub use redact::{learn, may_be_on_line, redact, redact_argument};
