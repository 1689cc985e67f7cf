use anyhow::Result;
use clap::ValueEnum;

use super::exit::Exit;
use super::print::print;
use crate::{report, scenario};

#[derive(clap::Args)]
pub struct Args {
    /// What the schema describes
    #[arg(value_enum, default_value_t = Document::Scenario)]
    document: Document,
}

#[derive(Clone, Copy, ValueEnum)]
enum Document {
    /// A scenario file
    Scenario,
    /// result.json
    Result,
}

pub fn run(args: &Args) -> Result<Exit> {
    let schema = match args.document {
        Document::Scenario => scenario::schema(),
        Document::Result => report::schema(),
    };
    print(&(serde_json::to_string_pretty(&schema)? + "\n")).map(|()| Exit::AsExpected)
}
