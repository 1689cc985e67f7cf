//! Writes a synthetic run for the tests and the benchmark of the report page:
//!
//! ```text
//! cargo run --example synthetic-run -- DIR '{"seconds": 600, "streams": 3, "loss": "halfEveryMinute"}'
//! ```

mod synthetic;

use std::path::Path;

use anyhow::{Context, Result, bail};

use self::synthetic::SyntheticRun;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [dir, json] = arguments.as_slice() else { bail!("usage: synthetic-run DIR JSON") };
    let run: SyntheticRun = serde_json::from_str(json).context("cannot read the description of the run")?;
    run.write(Path::new(dir))
}
