//! YAML that remembers where each value stands, so that any later error can name its line.
//!
//! Scalars stay text until a type asks for them. That keeps an unquoted `1.30` intact, and lets a parameter stand
//! in for a number.

mod de;
mod events;
mod json;
mod limits;
mod node;
mod parse;
#[cfg(test)]
mod tests;
mod write;

pub use json::Json;
pub use limits::{MOST_VALUES, validate_limits};
pub use node::{Entry, Node, Value};
pub use parse::{parse, parse_as_kubectl};
pub use write::{to_string, to_string_like};
