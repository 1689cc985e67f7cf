//! Results go to standard output, and all else to standard error.

use std::io::Write;

use anyhow::Result;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::debug_fn;
use tracing_subscriber::prelude::*;

use super::exit::Exit;
use crate::model::secret::hide;
use crate::model::text::{inert, printable};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    /// Annotations for GitHub Actions. Only `check` has them
    Github,
}

/// Only dnsdrill's own events are logged: those of its libraries may hold credentials.
pub fn log_verbosely() {
    let message = debug_fn(|line, _, text| line.write_str(&inert(&printable(&hide(&format!("{text:?}"))))));
    let lines = tracing_subscriber::fmt::layer().fmt_fields(message).with_writer(std::io::stderr);
    let lines = lines.with_level(false).log_internal_errors(false);
    tracing_subscriber::registry().with(lines).with(Targets::new().with_target("dnsdrill", Level::DEBUG)).init();
}

pub fn complain(error: &anyhow::Error) -> Exit {
    tell(&format!("error: {error:#}"));
    Exit::of_error(error)
}

/// Writes a line to standard error.
pub fn tell(line: &str) {
    writeln!(std::io::stderr(), "{}", inert(&printable(&hide(line)))).ok();
}

/// Writes a result to standard output.
pub fn print(text: &str) -> Result<()> {
    print_verbatim(&inert(text))
}

/// For a file that a program will read. A reader that has had enough is no error.
pub fn print_verbatim(text: &str) -> Result<()> {
    let mut stdout = std::io::stdout();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(anyhow::Error::new(error).context("cannot print the result"))
        }
        _ => Ok(()),
    }
}

/// Prints a result as a JSON document, with its schema's version.
pub fn print_json(mut json: serde_json::Value) -> Result<()> {
    json["schemaVersion"] = crate::report::SCHEMA_VERSION.into();
    print(&format!("{json:#}\n"))
}

pub fn print_either(format: Format, text: &str, json: serde_json::Value) -> Result<()> {
    if format == Format::Text { print(text) } else { print_json(json) }
}
