use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;

use super::exit::{Exit, bad_input};
use super::print::{Format, print_either};
use crate::cluster::Payload;

#[derive(clap::Args)]
pub struct Args {
    /// The image's name and tag in the archive
    #[arg(long, value_name = "REF")]
    name: Option<String>,
    /// A new file, in the format of `docker save`
    file: PathBuf,
}

pub async fn run(args: Args, format: Format) -> Result<Exit> {
    let tagged = |name: &String| {
        if name.rsplit('/').next().is_some_and(|last| last.contains(':')) {
            name.clone()
        } else {
            format!("{name}:latest")
        }
    };
    let image = Payload::pack().await?.image(args.name.as_ref().map(tagged).as_deref())?;
    let (path, name) = (args.file.display(), &image.names[0]);
    let mut file = File::create_new(&args.file)
        .map_err(|error| bad_input(format!("cannot create {path}: {error}\n  help: name a new file")))?;
    file.write_all(&image.bytes).with_context(|| format!("cannot write {path}"))?;
    print_either(format, &format!("{name}\n"), json!({"image": name, "file": path.to_string()}))
        .map(|()| Exit::AsExpected)
}
