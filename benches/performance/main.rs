//! The benchmarks of docs/performance.md. Each part prints its rows of the table, and `ci/bench` runs them all.

mod parts;
#[path = "../../examples/synthetic-run/synthetic.rs"]
mod synthetic;
mod table;
mod tools;

use anyhow::Result;
use clap::{CommandFactory, Parser, ValueEnum};

use self::parts::{Scale, accuracy, agent, cpu, harness, judging, rate, schedule, scorecard};
use self::tools::network::Network;

/// Measures the binary that DNSDRILL names, or else the one that cargo built.
#[derive(Parser)]
#[command(bin_name = "cargo bench --bench performance --")]
struct Arguments {
    part: Option<Part>,
    /// Below 1 for a quick and rough look: it shortens the parts that send queries.
    #[arg(long, env = "BENCH_SCALE", default_value = "1")]
    scale: Scale,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    Accuracy,
    Schedule,
    Cpu,
    Rate,
    Agent,
    Harness,
    Scorecard,
    Judging,
}

fn main() -> Result<()> {
    let Arguments { part, scale, .. } = Arguments::parse();
    match part {
        // A bare `cargo bench` must start no cluster.
        None => Ok(Arguments::command().print_help()?),
        Some(Part::Accuracy) => accuracy::run(&Network::isolate()?, scale),
        Some(Part::Schedule) => schedule::run(&Network::isolate()?, scale),
        Some(Part::Cpu) => cpu::run(&Network::isolate()?, scale),
        Some(Part::Rate) => rate::run(&Network::isolate()?, scale),
        Some(Part::Agent) => agent::run(&Network::isolate()?, scale),
        Some(Part::Harness) => harness::run(),
        Some(Part::Scorecard) => scorecard::run(),
        Some(Part::Judging) => judging::run(),
    }
}
