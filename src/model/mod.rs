//! The words that all other modules share.

mod answer;
mod check;
mod clauses;
pub mod conntrack;
mod expect;
mod node;
mod outcome;
pub mod schema;
pub mod secret;
pub mod shape;
mod slo;
mod stream;
pub mod text;
mod time;

pub use answer::{Answer, Expected, Truth, TruthChange};
pub use check::{Check, CheckVerdict, Level};
pub use clauses::Clause;
pub use expect::Expect;
pub use node::{NodeName, Role};
pub use outcome::{Outcome, Verdict};
pub use slo::{Deadline, Limits, LostTime, Objective, Percent, Slo};
pub use stream::{Client, QueryType, StreamSpec, TOGETHER, pace, parse_name, parse_record, parse_server, quiet_time};
pub use time::{Micros, Range, SECOND, Span, millis, now, parse_moment, rfc3339};
