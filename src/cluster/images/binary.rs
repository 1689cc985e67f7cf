//! An image from a program of this machine.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::archive::{ImageArchive, architecture};
use super::supply::coredns_image;
use crate::dns::corefile::Version;
use crate::host::{Command, archive};

/// The roots by which `forward` trusts a TLS upstream, where Go looks for them on Debian and on Fedora.
const CERTIFICATES: [&str; 2] = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"];
/// What `setcap cap_net_bind_service=+ep` stores: revision 2 with the effective bit, and bit 10 permitted.
const NET_BIND_SERVICE: [u8; 20] = [1, 0, 0, 2, 0, 4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];

/// A file that is loaded with a program.
pub struct SharedObject {
    /// By which the program asks for it. The loader itself has none.
    pub name: Option<String>,
    pub path: String,
}

impl SharedObject {
    /// In another root. Every loader searches one of these, and none heeds LD_LIBRARY_PATH for a file with rights of its own.
    pub fn places(&self) -> Vec<String> {
        self.name.as_ref().map_or(vec![self.path.clone()], |name| vec![format!("lib/{name}"), format!("lib64/{name}")])
    }
}

pub async fn coredns_version(program: &Path) -> Result<Version> {
    ensure!(cfg!(target_os = "linux"), "that takes Linux");
    let said = Command::new(program).arg("-version").run().await?;
    let first = said.lines().next().unwrap_or_default();
    let version = first.strip_prefix("CoreDNS-").and_then(|version| version.parse().ok());
    version.with_context(|| format!("to -version it says {first:?}, and not CoreDNS-X.Y.Z"))
}

/// Asked so, the loader lists what it would load instead of running the command. A static program runs.
pub async fn shared_objects(command: Command) -> Result<Vec<SharedObject>> {
    let command = command.env("LD_TRACE_LOADED_OBJECTS", "1").configure(|command| command.env_remove("LD_PRELOAD"));
    let object = |line: &str| {
        let line = line.trim().rsplit_once(" (")?.0;
        let (name, path) = line.split_once(" => ").unwrap_or((line, line));
        let name = (!name.starts_with('/')).then(|| name.to_owned());
        path.starts_with('/').then(|| SharedObject { name, path: path.to_owned() })
    };
    Ok(command.run().await?.lines().filter_map(object).collect())
}

/// Like CoreDNS's own image since 1.11, it runs as a user without privileges, and the file has the right to port 53.
pub(super) async fn pack_coredns(path: &Path) -> Result<(Version, ImageArchive)> {
    let path = fs::canonicalize(path)?;
    let version = coredns_version(&path).await?;
    let mut layer = tar::Builder::new(Vec::new());
    layer.append_pax_extensions([("SCHILY.xattr.security.capability", &NET_BIND_SERVICE[..])])?;
    archive::append(&mut layer, "coredns", &fs::read(&path)?)?;
    for object in shared_objects(Command::new(&path).arg("-version")).await? {
        let content = fs::read(&object.path).with_context(|| format!("cannot read {}", object.path))?;
        object.places().iter().try_for_each(|place| archive::append(&mut layer, place, &content))?;
    }
    if let Some(roots) = CERTIFICATES.iter().find_map(|file| fs::read(file).ok()) {
        archive::append(&mut layer, CERTIFICATES[0], &roots)?;
    }
    let config = json!({"Entrypoint": ["/coredns"], "User": "65532:65532", "WorkingDir": "/"});
    Ok((version, ImageArchive::of_layer(&coredns_image(version), architecture(), config, &layer.into_inner()?)?))
}
