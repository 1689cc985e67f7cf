//! The files that are built into the binary.

use include_dir::{Dir, File, include_dir};

pub static HARNESS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/harness");
pub static SCENARIOS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/scenarios");

/// Every file below a folder, sorted by path.
pub fn files(dir: &'static Dir<'static>) -> Vec<&'static File<'static>> {
    let mut found: Vec<_> = dir.files().chain(dir.dirs().flat_map(files)).collect();
    found.sort_by_key(|file| file.path());
    found
}

/// The files below a folder of harness/, by their paths within it.
pub fn harness_tree(folder: &str) -> Vec<(String, &'static [u8])> {
    let within = |file: &'static File<'static>| {
        Some((file.path().strip_prefix(folder).ok()?.to_string_lossy().into_owned(), file.contents()))
    };
    files(&HARNESS).into_iter().filter_map(within).collect()
}

pub fn harness_text(path: &str) -> Option<&'static str> {
    HARNESS.get_file(path)?.contents_utf8()
}

/// Embedding keeps no permissions, so a file is executable if it looks like a program.
pub fn mode(content: &[u8]) -> u32 {
    if content.starts_with(b"#!") || content.starts_with(b"\x7fELF") { 0o755 } else { 0o644 }
}
