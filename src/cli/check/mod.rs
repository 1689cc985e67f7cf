mod binary;
mod live;
mod render;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use anyhow::Result;

use super::exit::{Exit, bad_input};
use super::params::key_and_value;
use super::print::{Format, print_either, print_verbatim};
use super::runtime::with_runtime;
use crate::dns::corefile::Version;
use crate::dns::lint::{self, Options, Report, Severity};
use crate::dns::manifest::{File, placeholder};
use crate::model::secret::is_secret;
use crate::model::text::printable;
use crate::model::{Diagnostic, Diagnostics};
use crate::scenario::Repository;

#[derive(clap::Args)]
pub struct Args {
    /// Manifests, Corefiles, kustomizations, charts, folders that hold any of these, or - for standard input
    #[arg(value_name = "PATH", required_unless_present = "context")]
    paths: Vec<PathBuf>,
    /// Instead, read the DNS of this cluster of your kubeconfig. Nothing in it is changed
    #[arg(long, value_name = "CTX", conflicts_with_all = ["paths", "values", "placeholders"])]
    context: Option<String>,
    /// Values for the chart; may be repeated
    #[arg(long, value_name = "FILE")]
    values: Vec<PathBuf>,
    /// The version of CoreDNS, instead of the one in the image's tag
    #[arg(long, value_name = "X.Y.Z")]
    coredns: Option<Version>,
    /// Ask this build of CoreDNS whether it loads each Corefile. It runs without a network, and without your files
    #[arg(long, value_name = "PATH", conflicts_with = "coredns")]
    coredns_binary: Option<PathBuf>,
    /// Fill a placeholder such as %{KEY}% or __KEY__; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = key_and_value)]
    placeholders: Vec<(String, String)>,
    /// Exit with 1 on warnings too
    #[arg(long)]
    strict: bool,
}

pub fn run(args: &Args, format: Format) -> Result<Exit> {
    args.placeholders.iter().try_for_each(|(key, value)| placeholder::validate_value(key, value))?;
    // Before signals are caught, since standard input may never end.
    let repository = Repository::read(&args.paths)?;
    with_runtime(async |interrupt| {
        let report = interrupt.or_cancel(check(args, repository)).await?;
        match format {
            Format::Github => print_verbatim(&report.annotations())?,
            _ => print_either(format, &printable(&report.to_string()), serde_json::to_value(&report)?)?,
        }
        let fails = report.count(Severity::Error) > 0 || args.strict && report.count(Severity::Warning) > 0;
        Ok(if fails { Exit::Mismatch } else { Exit::AsExpected })
    })
}

async fn check(args: &Args, repository: Repository) -> Result<Report> {
    let mut options = Options {
        coredns: args.coredns,
        neighbours: repository.neighbours,
        not_looked_into: repository.unreadable,
        ..Options::default()
    };
    let rendered = render::all(&repository.sources, &args.values, &mut options.not_looked_into).await?;
    let mut files = Vec::new();
    for (file, is_found) in repository.files.into_iter().chain(rendered) {
        options.found.extend(is_found.then(|| file.name.clone()));
        files.push(file);
    }
    if let Some(context) = &args.context {
        files = live::read(context, &mut options).await?;
    }
    let files = fill(files, &args.placeholders)?;
    let lint = |options: &Options| {
        // A line that was filled with a secret must not be quoted.
        let has_secret = args.placeholders.iter().any(|(key, _)| is_secret(key));
        let quiet = |problems: Diagnostics| if has_secret { problems.without_excerpts() } else { problems };
        lint::lint(&files, options).map_err(|problems| bad_input(quiet(problems)))
    };
    if let Some(path) = &args.coredns_binary {
        let binary = binary::Binary::confine(path).await?;
        (options.coredns, options.answers) = (Some(binary.version), Some(HashMap::new()));
        options.answers = Some(binary.answer(lint(&options)?.questions).await?);
    }
    lint(&options)
}

fn fill(files: Vec<File>, values: &[(String, String)]) -> Result<Vec<File>, Diagnostic> {
    if values.is_empty() {
        return Ok(files);
    }
    let mut used = BTreeSet::new();
    let filled = placeholder::fill(&files, values, &mut used)?;
    values
        .iter()
        .find(|(key, _)| !used.contains(key))
        .map_or(Ok(filled), |(key, _)| Err(placeholder::unknown(key, &files)))
}
