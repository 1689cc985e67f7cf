//! Spoils a packet or a file of samples.

use fastrand::Rng;

/// A copy with one to four changes.
pub fn mutate(original: &[u8], random: &mut Rng) -> Vec<u8> {
    const EDGES: [u8; 8] = [0, 1, 0x0a, 0x3f, 0x7f, 0x80, 0xc0, 0xff];
    let mut bytes = original.to_vec();
    for _ in 0..random.usize(1..=4) {
        if bytes.is_empty() {
            break;
        }
        let at = random.usize(..bytes.len());
        let end = (at + random.usize(1..12)).min(bytes.len());
        match random.u8(..9) {
            0 | 1 => bytes[at] ^= 1 << random.u8(..8),
            2 => bytes[at] = random.u8(..),
            3 => bytes[at] = EDGES[random.usize(..EDGES.len())],
            4 => bytes.truncate(at),
            5 => drop(bytes.drain(at..end)),
            6 => drop(bytes.splice(at..at, bytes[at..end].to_vec())),
            // Long numbers, in binary and in text.
            7 => drop(bytes.splice(at..at, vec![0xff; random.usize(1..10)])),
            _ => drop(bytes.splice(at..at, vec![b'9'; random.usize(1..4)])),
        }
    }
    bytes
}
