use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::exit::{Exit, bad_input};
use super::print::{Format, print_json, print_verbatim, tell};
use crate::dns::corefile;
use crate::model::{Diagnostic, Mark};
use crate::scenario::read_text;

#[derive(clap::Args)]
pub struct Args {
    /// The version, or image tag, that the Corefile was written for
    #[arg(long, value_name = "X.Y.Z")]
    from: String,
    /// The version, or image tag, that is to read it
    #[arg(long, value_name = "X.Y.Z")]
    to: String,
    /// The Corefile, or - for standard input
    file: PathBuf,
}

pub fn run(args: &Args, format: Format) -> Result<Exit> {
    let (text, file) = (read_text(&args.file).map_err(bad_input)?, args.file.display());
    let refuse = |reason: String| {
        tell(&format!("error: {reason}"));
        Ok(Exit::Mismatch)
    };
    let upgrade = match corefile::validate_upgrade(&args.from, &args.to) {
        Ok(upgrade) => upgrade,
        Err(refusal) => return refuse(refusal.to_string()),
    };
    let migration = match corefile::migrate(&text, &upgrade) {
        Ok(migration) => migration,
        Err(corefile::Error::Syntax { line, column, cause }) => {
            return Err(bad_input(Diagnostic::new(cause).at(Mark { line, column }).in_file(&file.to_string(), &text)));
        }
        Err(obstacle) => return refuse(format!("{file}: {obstacle}")),
    };
    upgrade.warnings.iter().for_each(|warning| tell(&format!("warning: {warning}")));
    migration.notices.iter().for_each(|notice| tell(&format!("{file}: {notice}")));
    let notices: Vec<_> =
        migration.notices.iter().map(|notice| json!({"line": notice.line, "message": notice.message})).collect();
    let json = json!({"corefile": migration.text, "notices": notices, "warnings": upgrade.warnings});
    match format {
        Format::Text => print_verbatim(&migration.text)?,
        Format::Json => print_json(json)?,
    }
    Ok(Exit::AsExpected)
}
