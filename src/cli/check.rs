use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::exit::{Exit, bad_input};
use super::params::key_and_value;
use super::print::{Format, print_either};
use crate::dns::corefile::Version;
use crate::dns::lint::{self, Severity};
use crate::dns::manifest::{File, placeholder};
use crate::model::secret::is_secret;
use crate::model::text::printable;
use crate::model::{Diagnostic, Diagnostics};
use crate::scenario::read_files;

#[derive(clap::Args)]
pub struct Args {
    /// Manifests, Corefiles or folders that together make one installation, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The version of CoreDNS, instead of the one in the image's tag
    #[arg(long, value_name = "X.Y.Z")]
    coredns: Option<Version>,
    /// Fill a placeholder such as %{KEY}% or __KEY__; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = key_and_value)]
    values: Vec<(String, String)>,
    /// Exit with 1 on warnings too
    #[arg(long)]
    strict: bool,
}

pub fn run(args: &Args, format: Format) -> Result<Exit> {
    let files = read(args).map_err(bad_input)?;
    let mut linted = lint::lint(&files, args.coredns);
    // A line that was filled with a secret must not be quoted.
    if args.values.iter().any(|(key, _)| is_secret(key)) {
        linted = linted.map_err(Diagnostics::without_excerpts);
    }
    let report = linted.map_err(bad_input)?;
    print_either(format, &printable(&report.to_string()), serde_json::to_value(&report)?)?;
    let fails = report.count(Severity::Error) > 0 || args.strict && report.count(Severity::Warning) > 0;
    Ok(if fails { Exit::Mismatch } else { Exit::AsExpected })
}

fn read(args: &Args) -> Result<Vec<File>, Diagnostic> {
    args.values.iter().try_for_each(|(key, value)| placeholder::validate_value(key, value))?;
    let (mut files, mut names) = (Vec::new(), BTreeSet::new());
    for path in &args.paths {
        let found = read_files(path)?;
        if found.is_empty() {
            return Err(Diagnostic::new(format!("{} holds no manifest and no Corefile", path.display()))
                .help("name the files themselves"));
        }
        files.extend(found.into_iter().filter(|file| names.insert(file.name.clone())));
    }
    let mut used = BTreeSet::new();
    let filled = placeholder::fill(&files, &args.values, &mut used)?;
    match args.values.iter().find(|(key, _)| !used.contains(key)) {
        Some((key, _)) => Err(placeholder::unknown(key, &files)),
        None => Ok(filled),
    }
}
