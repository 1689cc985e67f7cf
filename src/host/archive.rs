use anyhow::Result;

use crate::model::assets;

/// A tar archive of files that belong to root. It lists no folders, so unpacking it changes none that exists.
pub fn tar(files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, content) in files {
        let content = content.as_ref();
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(assets::mode(content));
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(1_000_000_000);
        archive.append_data(&mut header, path.as_ref().trim_start_matches('/'), content)?;
    }
    Ok(archive.into_inner()?)
}
