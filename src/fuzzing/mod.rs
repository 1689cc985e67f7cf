//! Seeded mutations, for the tests of all that reads input from outside. A run always draws the same cases.

pub mod bytes;
mod tests;
mod text;

/// `DNSDRILL_FUZZ=N` makes every loop N times as long.
pub fn rounds(usual: u64) -> u64 {
    usual * std::env::var("DNSDRILL_FUZZ").map_or(1, |factor| factor.parse().expect("DNSDRILL_FUZZ is a whole number"))
}
