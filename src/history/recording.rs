//! All that one stream recorded. The samples stay in their files and are decoded again whenever they are needed, so
//! memory does not grow with the length of a run.

use std::cell::OnceCell;
use std::fs::File;
use std::io;
use std::net::SocketAddr;
use std::os::unix::fs::FileExt;

use anyhow::Result;
use bytes::Bytes;

use super::format1;
use super::samples::{Place, Sample, Samples, SegmentReader};
use crate::model::{Micros, Range, StreamSpec};

/// How much is decoded at a time: some 700 samples.
const BLOCK: usize = 4096;

pub enum Source {
    File(File),
    Memory(Bytes),
}

impl Source {
    /// Fewer bytes at the end.
    fn read(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let file = match self {
            Source::Memory(all) => {
                let rest = all.get(offset as usize..).unwrap_or_default();
                return Ok(rest[..length.min(rest.len())].to_vec());
            }
            Source::File(file) => file,
        };
        let (mut bytes, mut filled) = (vec![0; length], 0);
        while filled < length {
            match file.read_at(&mut bytes[filled..], offset + filled as u64)? {
                0 => break,
                read => filled += read,
            }
        }
        bytes.truncate(filled);
        Ok(bytes)
    }
}

/// Whole records of one segment, with at least one sample.
struct Block {
    segment: usize,
    from: Place,
    length: usize,
    count: usize,
    sent: Range,
    /// The latest moment in this block or any before it.
    reach: Micros,
}

/// Moments are on the node's clock.
#[derive(Default)]
pub struct Recording {
    /// All but the samples themselves.
    summary: Samples,
    segments: Vec<(Source, SegmentReader)>,
    /// In the order of their first samples. They overlap if two probes ran at once, or the clock was set back.
    blocks: Vec<Block>,
    /// The last moment of each segment that ends in a torn or damaged record.
    tears: Vec<Micros>,
    read_error: OnceCell<String>,
    /// Set if the samples are in format 1.
    old_time_outs: Option<format1::TimeOuts>,
}

impl Recording {
    /// Reads a segment through once. `start` is its beginning, in case its own header does not tell.
    pub fn add(&mut self, source: Source, start: Micros) -> Result<()> {
        self.add_in_blocks(source, start, BLOCK)
    }

    pub(super) fn add_in_blocks(&mut self, source: Source, start: Micros, size: usize) -> Result<()> {
        let (mut reader, mut offset) = (SegmentReader::default(), 0);
        loop {
            let (bytes, from) = (source.read(offset, size)?, reader.place());
            if bytes.is_empty() {
                break;
            }
            offset += bytes.len() as u64;
            reader.feed(&bytes, &mut self.summary)?;
            let list = &mut self.summary.list;
            if let Some((first, last)) = list.first().zip(list.last()) {
                // The first block begins after the header.
                let from = from.or(reader.first_place()).expect("samples follow a header");
                let length = (reader.place().map_or(0, |to| to.offset) - from.offset) as usize;
                let (segment, sent) = (self.segments.len(), Range::new(first.sent, last.sent));
                self.blocks.push(Block { segment, from, length, count: list.len(), sent, reach: 0 });
            }
            list.clear();
        }
        self.tears.extend(reader.is_torn().then(|| reader.place().map_or(start, |place| place.previous)));
        self.segments.push((source, reader));
        self.summary.starts.sort_unstable();
        self.summary.stalls.sort_by_key(|stall| stall.start);
        self.summary.overflows.sort_by_key(|overflow| overflow.start);
        self.blocks.sort_by_key(|block| block.sent.start);
        self.blocks.iter_mut().fold(Micros::MIN, |reach, block| {
            block.reach = reach.max(block.sent.end);
            block.reach
        });
        Ok(())
    }

    /// Once every segment has been added, reads those of an earlier format as the present one would have had them.
    pub(super) fn migrate(&mut self, spec: &StreamSpec) {
        if self.segments.iter().any(|(_, reader)| reader.format_version == 1) {
            self.summary.stalls = format1::stalls(&self.summary.missed, spec);
            self.old_time_outs = format1::TimeOuts::of(spec);
        }
    }

    pub fn server(&self) -> Option<SocketAddr> {
        self.summary.server
    }

    pub fn last_sent(&self) -> Option<Micros> {
        self.blocks.last().map(|block| block.reach)
    }

    /// All but the samples themselves.
    pub fn summary(&self) -> &Samples {
        &self.summary
    }

    /// How many slots of the schedule were given up in a time.
    pub fn missed(&self, during: impl Fn(Micros) -> bool) -> u64 {
        self.summary.missed.iter().filter(|(at, _)| during(*at)).map(|(_, slots)| slots).sum()
    }

    /// From each torn or damaged record to the next sample, or for ever: here the probe may have seen anything.
    pub fn torn(&self) -> impl Iterator<Item = Range> {
        self.tears.iter().map(|at| {
            let next = self.between(Range::new(at.saturating_add(1), Micros::MAX)).next();
            Range::new(*at, next.map_or(Micros::MAX, |sample| sample.sent))
        })
    }

    /// Why samples that were there at first have been left out since. Nothing that was made of them can be trusted then.
    pub fn read_error(&self) -> Option<&String> {
        self.read_error.get()
    }

    pub fn all(&self) -> impl Iterator<Item = Sample> {
        self.between(Range::new(Micros::MIN, Micros::MAX))
    }

    /// In the order of sending.
    pub fn between(&self, range: Range) -> impl Iterator<Item = Sample> {
        let from = self.blocks.partition_point(|block| block.reach < range.start);
        let to = self.blocks.partition_point(|block| block.sent.start <= range.end);
        let mut held: Vec<Sample> = Vec::new();
        (from..to).flat_map(move |index| {
            let (block, mut samples) = (&self.blocks[index], std::mem::take(&mut held));
            let overlaps = !samples.is_empty();
            self.decode(block, &mut samples);
            if overlaps {
                samples.sort_by_key(|sample| sample.sent);
            }
            if block.sent.start < range.start || block.sent.end > range.end {
                samples.retain(|sample| range.contains(sample.sent));
            }
            if let Some(next) = self.blocks[..to].get(index + 1) {
                held = samples.split_off(samples.partition_point(|sample| sample.sent <= next.sent.start));
            }
            samples
        })
    }

    fn decode(&self, block: &Block, into: &mut Vec<Sample>) {
        let ((source, reader), before) = (&self.segments[block.segment], into.len());
        into.reserve(block.count);
        let read = source.read(block.from.offset, block.length).map(|bytes| reader.reread(&bytes, block.from, into));
        if into.len() - before != block.count || into.last().is_none_or(|last| last.sent != block.sent.end) {
            into.truncate(before);
            let why = read.map_or_else(|error| error.to_string(), |()| "a file has changed".to_owned());
            self.read_error.get_or_init(|| why);
        }
        if let Some(time_outs) = &self.old_time_outs {
            into[before..].iter_mut().for_each(|sample| time_outs.restore(sample, &self.summary));
        }
    }

    /// By way of the format, as a probe would have written them.
    #[cfg(test)]
    pub fn of(samples: &Samples) -> Self {
        let mut recording = Self::default();
        recording.add_in_blocks(Source::Memory(samples.encode().into()), 0, 512).unwrap();
        recording.summary.server = samples.server;
        recording
    }
}
