//! Finds kind for the user's Docker.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::cluster::images::architecture;
use crate::cluster::sandbox::{self, KIND, Program, prerequisites};
use crate::host::{Cache, Progress};
use crate::model::digest;

const RELEASES: &str = "https://github.com/kubernetes-sigs/kind/releases/download";
/// The SHA-256 of each file of the release [`KIND`].
const CHECKSUMS: [(&str, &str); 4] = [
    ("kind-linux-amd64", "eb244cbafcc157dff60cf68693c14c9a75c4e6e6fedaf9cd71c58117cb93e3fa"),
    ("kind-linux-arm64", "8e1014e87c34901cc422a1445866835d1e666f2a61301c27e722bdeab5a1f7e4"),
    ("kind-darwin-amd64", "a8b3cf77b2ad77aec5bf710d1a2589d9117576132af812885cad41e9dede4d4e"),
    ("kind-darwin-arm64", "88bf554fe9da6311c9f8c2d082613c002911a476f6b5090e9420b35d84e70c5c"),
];
const DEADLINE: Duration = Duration::from_secs(600);

/// The file for this machine, and its checksum.
fn published() -> Option<(&'static str, &'static str)> {
    let system = if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS };
    CHECKSUMS.into_iter().find(|(file, _)| *file == format!("kind-{system}-{}", architecture()))
}

pub(super) fn can_be_had() -> bool {
    published().is_some() || which::which("kind").is_ok() || prerequisites::micromamba().is_ok()
}

/// The one on PATH, or else the pinned one: through micromamba, whose mirrors then count, or from kind's own releases.
pub(super) async fn find(cache: &Cache, progress: &Progress) -> Result<PathBuf> {
    if let Ok(kind) = which::which("kind") {
        return Ok(kind);
    }
    if prerequisites::micromamba().is_ok() {
        return sandbox::fetch(Program::KIND, cache, progress).await.context("there is no kind on PATH");
    }
    let (file, checksum) = published().context("there is no kind on PATH, and none is published for this machine")?;
    let url = format!("{RELEASES}/v{KIND}/{file}");
    let fetch = async |dir: &Path| {
        progress.begin(format!("downloading kind {KIND}"));
        download(&url, checksum, &dir.join("kind")).await
    };
    match cache.entry(&format!("{file}-{KIND}"), progress, fetch).await {
        Ok(dir) => Ok(dir.join("kind")),
        Err(error) => anyhow::bail!("cannot download {url}: {error:#}\n  help: install kind, and put it on PATH"),
    }
}

async fn download(url: &str, checksum: &str, program: &Path) -> Result<()> {
    #[expect(deprecated, reason = "all else here uses ring too, and the checksum is what protects the file")]
    tokio_rustls::rustls::crypto::ring::default_provider().install_default().ok();
    let response = reqwest::Client::builder().timeout(DEADLINE).build()?.get(url).send().await?;
    let bytes = response.error_for_status()?.bytes().await?;
    let found = digest::hex(&bytes);
    ensure!(found == checksum, "its SHA-256 is {found}, and must be {checksum}");
    fs::write(program, bytes)?;
    Ok(fs::set_permissions(program, Permissions::from_mode(0o755))?)
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;

    /// Like GitHub, it sends the client on to where the file is.
    fn serve(status: u16, content: &'static str) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/release", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            let replies = ["302 -\r\nlocation: /file".to_owned(), format!("{status} -")];
            for (reply, mut stream) in replies.iter().zip(listener.incoming().flatten()) {
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                write!(stream, "HTTP/1.1 {reply}\r\nconnection: close\r\n\r\n{content}").ok();
            }
        });
        url
    }

    #[rstest::rstest]
    #[case(200, "the program", None)]
    #[case(200, "another program", Some("its SHA-256 is"))]
    #[case(404, "the program", Some("404"))]
    #[tokio::test]
    async fn only_the_pinned_file_becomes_a_program(
        #[case] status: u16,
        #[case] content: &'static str,
        #[case] refusal: Option<&str>,
    ) {
        let dir = tempfile::tempdir().unwrap();
        let program = dir.path().join("kind");
        let outcome = download(&serve(status, content), &digest::hex(b"the program"), &program).await;
        match refusal {
            Some(said) => assert!(outcome.unwrap_err().to_string().contains(said) && !program.exists()),
            None => assert_eq!(which::which(&program).map(|it| fs::read_to_string(it).unwrap()).unwrap(), content),
        }
    }
}
