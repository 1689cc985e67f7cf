use anyhow::Result;

use crate::model::assets;

/// A tar archive of files that belong to root. It lists no folders, so unpacking it changes none that exists.
pub fn tar(files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, content) in files {
        append(&mut archive, path.as_ref(), content.as_ref())?;
    }
    Ok(archive.into_inner()?)
}

pub fn append(archive: &mut tar::Builder<Vec<u8>>, path: &str, content: &[u8]) -> Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_size(content.len() as u64);
    header.set_mode(assets::mode(content));
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(1_000_000_000);
    Ok(archive.append_data(&mut header, path.trim_start_matches('/'), content)?)
}
