use std::io::{self, BufRead};

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{Context, Digest, SHA256, digest};

/// The SHA-256 of some bytes, in Base64.
pub fn base64(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(digest(&SHA256, bytes))
}

/// The SHA-256 of some bytes, in hexadecimal.
pub fn hex(bytes: &[u8]) -> String {
    in_hex(digest(&SHA256, bytes))
}

/// The same for all that can be read, without holding it in memory.
pub fn hex_of_stream(mut input: impl BufRead) -> io::Result<String> {
    let mut context = Context::new(&SHA256);
    while let piece @ [_, ..] = input.fill_buf()? {
        context.update(piece);
        let length = piece.len();
        input.consume(length);
    }
    Ok(in_hex(context.finish()))
}

fn in_hex(digest: Digest) -> String {
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
