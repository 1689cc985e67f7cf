//! Renders the kustomizations and the charts of a repository.

use std::path::{Path, PathBuf};

use anyhow::Result;
use futures::StreamExt;

use crate::cli::exit::bad_input;
use crate::cluster::topology;
use crate::dns::lint::{RENDERED, mentions_dns};
use crate::dns::manifest::File;
use crate::host::Screen;
use crate::model::text;
use crate::scenario::{Chart, Layout, read_text};

/// Each with whether it was only found. One of those that cannot be rendered is noted, unless it speaks of DNS.
pub async fn all(
    sources: &[(Layout, PathBuf, bool)],
    values: &[PathBuf],
    not_looked_into: &mut Vec<String>,
) -> Result<Vec<(File, bool)>> {
    let charts: Vec<_> =
        sources.iter().filter(|(layout, ..)| *layout == Layout::Chart).map(|(_, path, _)| path.display()).collect();
    if !values.is_empty() && charts.len() != 1 {
        let charts = text::list(charts, "and");
        return Err(bad_input(format!(
            "--values is for one Helm chart, and the input has {charts}\n  help: name that chart alone"
        )));
    }
    let progress = Screen::new().job("check");
    let render = async |(layout, path, is_found): &(Layout, PathBuf, bool)| {
        let marker = layout.marker_in(path);
        let text = match layout {
            Layout::Chart => {
                topology::template(&mut Chart::local(path, values)?, crate::host::scratch_dir()?.path(), &progress)
                    .await
            }
            _ => topology::kustomize(&std::path::absolute(path)?, &progress).await,
        };
        // Each is an installation of its own, and so needs a folder of its own.
        let name = format!("{}{RENDERED}", marker.clone().unwrap_or_else(|| path.join("Chart.yaml")).display());
        match text {
            Ok(text) => anyhow::Ok(Ok((File { name: name.trim_start_matches("./").to_owned(), text }, *is_found))),
            Err(error) if !is_found || is_whole_dns(path, marker.as_deref()) => Err(error),
            Err(error) => Ok(Err(error.to_string().lines().next().unwrap_or_default().to_owned())),
        }
    };
    let jobs = std::thread::available_parallelism().map_or(1, usize::from);
    let (mut rendering, mut files) = (futures::stream::iter(sources).map(render).buffered(jobs), Vec::new());
    while let Some(rendered) = rendering.next().await {
        rendered?.map_or_else(|cause| not_looked_into.push(cause), |file| files.push(file));
    }
    Ok(files)
}

/// A component or a library is never rendered alone.
fn is_whole_dns(path: &Path, marker: Option<&Path>) -> bool {
    let text = marker.and_then(|file| read_text(file).ok()).unwrap_or_default();
    let is_part = text.lines().any(|line| ["kind: Component", "type: library"].contains(&line.trim_end()));
    !is_part && (mentions_dns(&path.to_string_lossy()) || mentions_dns(&text))
}
