//! One file for each part.

pub mod accuracy;
pub mod agent;
pub mod cpu;
pub mod harness;
pub mod judging;
pub mod rate;
pub mod schedule;
pub mod scorecard;

use std::str::FromStr;

/// A factor on how much a part measures.
#[derive(Clone, Copy)]
pub struct Scale(f64);

impl Scale {
    fn of(self, full: u32) -> u32 {
        (f64::from(full) * self.0).ceil() as u32
    }
}

impl FromStr for Scale {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let factor = text.parse().ok().filter(|factor| (0.01..=100.0).contains(factor));
        factor.map(Self).ok_or("use a number from 0.01 to 100")
    }
}
