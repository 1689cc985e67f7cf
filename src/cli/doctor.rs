use anyhow::Result;
use serde_json::json;

use super::exit::Exit;
use super::print::{Format, print_either};
use crate::cluster::kind::{EngineChoice, diagnose};

#[derive(clap::Args)]
pub struct Args {
    /// The engine to check
    #[arg(long, value_enum, default_value_t = EngineChoice::Auto)]
    engine: EngineChoice,
}

pub async fn run(args: Args, format: Format) -> Result<Exit> {
    let (engine, prerequisites) = diagnose(args.engine).await?;
    let ready = prerequisites.iter().all(|needed| needed.remedy.is_none());
    let mut text = format!("engine: {engine}\n");
    text.extend(prerequisites.iter().map(|needed| match &needed.remedy {
        None => format!("  ok       {}\n", needed.what),
        Some(remedy) => format!("  MISSING  {}\n           help: {remedy}\n", needed.what),
    }));
    text += if ready { "ready to run scenarios\n" } else { "not ready: mend what is missing\n" };
    let checks: Vec<_> = prerequisites
        .iter()
        .map(|needed| json!({"what": needed.what, "ok": needed.remedy.is_none(), "remedy": needed.remedy}))
        .collect();
    print_either(format, &text, json!({"engine": engine, "ready": ready, "checks": checks}))?;
    Ok(if ready { Exit::AsExpected } else { Exit::Inconclusive })
}
