use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::exit::{Exit, bad_input};
use super::print::{Format, print_json, print_verbatim, tell};
use crate::dns::corefile::{self, Loaded, Reason, Upgrade};
use crate::dns::lint;
use crate::dns::manifest::rewrite::{self, Held};
use crate::dns::manifest::{File, Kind};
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
    /// A plugin that your build has, and the stock CoreDNS has not; may be repeated
    #[arg(long = "plugin", value_name = "NAME")]
    plugins: Vec<String>,
    /// A Corefile, manifests with a ConfigMap that holds one, or - for standard input
    file: PathBuf,
}

/// The input is sound, and cannot be migrated.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Refused(String);

struct Migrator<'a> {
    upgrade: &'a Upgrade,
    plugins: &'a [String],
    file: &'a File,
    /// Each with its line in the file.
    notices: Vec<(usize, String)>,
}

pub fn run(args: &Args, format: Format) -> Result<Exit> {
    match migrate(args, format) {
        Err(error) if error.is::<Refused>() => {
            tell(&format!("error: {error}"));
            Ok(Exit::Mismatch)
        }
        other => other.map(|()| Exit::AsExpected),
    }
}

fn migrate(args: &Args, format: Format) -> Result<()> {
    let file = File { name: args.file.display().to_string(), text: read_text(&args.file)? };
    let upgrade = corefile::validate_upgrade(&args.from, &args.to).map_err(|refusal| Refused(refusal.to_string()))?;
    let mut migrator = Migrator { upgrade: &upgrade, plugins: &args.plugins, file: &file, notices: Vec::new() };
    let (key, text) = match file.kind() {
        Kind::Corefile => ("corefile", migrator.corefile(&file.text, |line| line)?),
        Kind::Manifest => ("manifests", migrator.manifests()?),
        Kind::Fragment => {
            let problem = Diagnostic::new("it has no server block").help("name the Corefile that imports it");
            return Err(bad_input(problem.in_file(&file.name, "")));
        }
        Kind::Other(cause) => {
            return Err(bad_input(cause.help("name a Corefile, or its ConfigMap").in_file(&file.name, "")));
        }
    };
    upgrade.warnings.iter().for_each(|warning| tell(&format!("warning: {warning}")));
    migrator.notices.iter().for_each(|(line, message)| tell(&format!("{}: line {line}: {message}", file.name)));
    let notices: Value =
        migrator.notices.iter().map(|(line, message)| json!({"line": line, "message": message})).collect();
    if format == Format::Text {
        print_verbatim(&text)
    } else {
        print_json(json!({key: text, "notices": notices, "warnings": upgrade.warnings}))
    }
}

impl Migrator<'_> {
    fn manifests(&mut self) -> Result<String> {
        let File { name, text } = self.file;
        let objects = self.file.objects().map_err(|problem| problem.in_file(name, text))?;
        let (held, mut changes) = (Held::all(&objects), Vec::new());
        if held.is_empty() {
            Err(Diagnostic::new("no ConfigMap in it has a key Corefile")
                .help("name a Corefile, or its ConfigMap")
                .in_file(name, ""))?;
        }
        for held in &held {
            if held.key.ends_with(".override") {
                self.validate(&format!("{name}, key {}", held.key), &Loaded::of_fragment(held.text), |line| {
                    held.line(line)
                })?;
            } else {
                changes.push((held, self.corefile(held.text, |line| held.line(line))?));
            }
        }
        Ok(rewrite::replace(self.file, &objects, &changes))
    }

    /// `in_file` turns one of its lines into the file's.
    fn corefile(&mut self, text: &str, in_file: impl Fn(usize) -> usize) -> Result<String> {
        let name = &self.file.name;
        let migration = corefile::migrate(text, self.upgrade).map_err(|error| match error {
            corefile::Error::Syntax { line, column, cause } => bad_input(
                Diagnostic::new(cause).at(Mark { line: in_file(line), column }).in_file(name, &self.file.text),
            ),
            obstacle => Refused(format!("{name}: {obstacle}")).into(),
        })?;
        self.validate(name, &Loaded::alone(&migration.text), &in_file)?;
        self.notices.extend(migration.notices.into_iter().map(|notice| (in_file(notice.line), notice.message)));
        Ok(migration.text)
    }

    /// Refuses what the target would.
    fn validate(&self, name: &str, loaded: &Loaded, in_file: impl Fn(usize) -> usize) -> Result<()> {
        let is_theirs = |what: &str| self.plugins.iter().any(|plugin| what == format!("the plugin `{plugin}`"));
        let to = self.upgrade.to;
        if let Some(objection) = loaded.objections.iter().find(|it| it.holds_for(to) && !is_theirs(&it.what)) {
            let problem = lint::explain(objection, to, |at| in_file(at.line).to_string());
            let help = match objection.reason {
                Reason::Unknown { is_plugin: true, .. } => "remove it, or if your build has it, name it with --plugin",
                Reason::Removed(_) => "no rewrite keeps its meaning: remove it by hand",
                _ => problem.help.as_deref().unwrap_or_default(),
            };
            Err(Refused(format!("{name}: {}\n  help: {help}", problem.message)))?;
        }
        Ok(())
    }
}
