//! Samples, and the append-only segment files that hold them.
//!
//! A segment is one line of JSON followed by records of LEB128 integers. A sample is its tag, the microseconds since
//! the previous one was sent, and its latency: six bytes at the usual rate. An answer is written once, and samples refer
//! to it by number. A stall or an overflow is its start and its length, and stands before the samples that it may have
//! touched. No tag is zero, so that the zeros which a power cut can leave at a file's end read as its end.

use std::collections::HashMap;
use std::net::SocketAddr;

use integer_encoding::VarInt;
use serde::{Deserialize, Serialize};

use super::FORMAT_VERSION;
use crate::model::{Answer, Micros, Range};

/// Any other moment is damage, and would overflow the arithmetic of judging.
const MOMENTS: std::ops::Range<Micros> = 0..1 << 60;
const TAG_ANSWER_DEFINITION: u64 = 1;
const TAG_MISSED: u64 = 2;
const TAG_FIRST_FAILURE: u64 = 3;
const TAG_STALL: u64 = 14;
const TAG_OVERFLOW: u64 = 15;
const TAG_FIRST_ANSWER: u64 = 16;
pub(super) const FAILURES: [Reply; 9] = {
    use Reply::*;
    [ServFail, Refused, Rejected, Timeout, Malformed, Abandoned, NotImp, FormErr, Referral]
};

/// What came back for a query, before it is compared with the truth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reply<A = u32> {
    Answer(A),
    ServFail,
    Refused,
    Rejected,
    Timeout,
    Malformed,
    /// The probe's machine ran out of something, and could not wait for the reply.
    Abandoned,
    NotImp,
    FormErr,
    Referral,
}

impl<A> Reply<A> {
    pub fn map<B>(self, convert: impl FnOnce(A) -> B) -> Reply<B> {
        match self {
            Reply::Answer(answer) => Reply::Answer(convert(answer)),
            Reply::ServFail => Reply::ServFail,
            Reply::Refused => Reply::Refused,
            Reply::Rejected => Reply::Rejected,
            Reply::Timeout => Reply::Timeout,
            Reply::Malformed => Reply::Malformed,
            Reply::Abandoned => Reply::Abandoned,
            Reply::NotImp => Reply::NotImp,
            Reply::FormErr => Reply::FormErr,
            Reply::Referral => Reply::Referral,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    /// On the node's clock.
    pub sent: Micros,
    pub latency: u32,
    /// An answer is an index into [`Samples::answers`].
    pub reply: Reply,
}

/// What has been decoded of one stream, over any number of segments.
#[derive(Clone, Debug, Default)]
pub struct Samples {
    pub server: Option<SocketAddr>,
    /// When each segment began, and so the probe started.
    pub starts: Vec<Micros>,
    /// In the order of sending.
    pub list: Vec<Sample>,
    /// Each distinct answer, with the highest TTL that it was seen with.
    pub answers: Vec<(Answer, u32)>,
    /// When slots of the schedule were given up, and how many.
    pub missed: Vec<(Micros, u64)>,
    /// When the probe should have been running, and was not. In order.
    pub stalls: Vec<Range>,
    /// When the probe's socket may have had no room for a reply. In order.
    pub overflows: Vec<Range>,
    numbers: HashMap<Answer, u32>,
}

fn overlapping(ranges: &[Range], during: Range) -> impl Iterator<Item = Range> {
    let from = ranges.partition_point(|range| range.end < during.start);
    ranges[from..].iter().map_while(move |range| range.intersect(during))
}

impl Sample {
    /// From the query to its reply or its time-out.
    pub fn wait(&self) -> Range {
        Range::new(self.sent, self.sent + Micros::from(self.latency))
    }
}

impl Samples {
    /// For how long the probe was stalled in some time.
    pub fn stalled(&self, during: Range) -> Micros {
        overlapping(&self.stalls, during).map(Range::len).sum()
    }

    pub fn overflowed(&self, during: Range) -> bool {
        overlapping(&self.overflows, during).next().is_some()
    }

    pub fn intern(&mut self, answer: Answer, ttl: u32) -> u32 {
        let number = *self.numbers.entry(answer).or_insert_with_key(|answer| {
            self.answers.push((answer.clone(), ttl));
            self.answers.len() as u32 - 1
        });
        let highest = &mut self.answers[number as usize].1;
        *highest = ttl.max(*highest);
        number
    }

    /// As one segment.
    #[cfg(test)]
    pub fn encode(&self) -> Vec<u8> {
        let mut writer =
            SegmentWriter::new(([127, 0, 0, 1], 53).into(), self.list.first().map_or(0, |first| first.sent));
        self.stalls.iter().for_each(|stall| writer.stall(*stall));
        self.overflows.iter().for_each(|overflow| writer.overflow(*overflow));
        for sample in &self.list {
            let reply = sample.reply.map(|number| self.answers[number as usize].clone());
            writer.sample(sample.sent, sample.latency.into(), reply);
        }
        writer.buffer
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SegmentHeader {
    pub format_version: u32,
    pub server: SocketAddr,
    pub start: Micros,
}

/// Encodes a segment into a buffer, which its owner empties from time to time.
pub struct SegmentWriter {
    pub buffer: Vec<u8>,
    previous: Micros,
    known: HashMap<Answer, (u64, u32)>,
    defined: u64,
}

impl SegmentWriter {
    /// Bounds memory against a server that never gives the same answer twice.
    const MOST_KNOWN: usize = 1024;

    pub fn new(server: SocketAddr, start: Micros) -> Self {
        let header = SegmentHeader { format_version: FORMAT_VERSION, server, start };
        let mut buffer = serde_json::to_vec(&header).expect("a header is plain data");
        buffer.push(b'\n');
        Self { buffer, previous: start, known: HashMap::new(), defined: 0 }
    }

    /// Samples must come in the order in which they were sent. A latency has room for 71 minutes.
    pub fn sample(&mut self, sent: Micros, latency: Micros, reply: Reply<(Answer, u32)>) {
        let tag = match reply.map(|(answer, ttl)| self.define(answer, ttl) as u32) {
            Reply::Answer(number) => TAG_FIRST_ANSWER + u64::from(number),
            failure => TAG_FIRST_FAILURE + FAILURES.iter().take_while(|known| **known != failure).count() as u64,
        };
        self.put(&[tag, (sent - self.previous) as u64, (latency as u64).min(u32::MAX.into())]);
        self.previous = sent;
    }

    pub fn missed(&mut self, mut slots: u64) {
        while slots > 0 {
            let some = slots.min(u32::MAX.into());
            self.put(&[TAG_MISSED, some]);
            slots -= some;
        }
    }

    pub fn stall(&mut self, during: Range) {
        self.put(&[TAG_STALL, during.start as u64, during.len() as u64]);
    }

    pub fn overflow(&mut self, during: Range) {
        self.put(&[TAG_OVERFLOW, during.start as u64, during.len() as u64]);
    }

    fn define(&mut self, answer: Answer, ttl: u32) -> u64 {
        if let Some(&(number, highest)) = self.known.get(&answer)
            && ttl <= highest
        {
            return number;
        }
        let json = serde_json::to_vec(&answer).expect("an answer is plain data");
        self.put(&[TAG_ANSWER_DEFINITION, ttl.into(), json.len() as u64]);
        self.buffer.extend(json);
        if self.known.len() >= Self::MOST_KNOWN {
            self.known.clear();
        }
        self.known.insert(answer, (self.defined, ttl));
        self.defined += 1;
        self.defined - 1
    }

    fn put(&mut self, numbers: &[u64]) {
        for number in numbers {
            let mut bytes = [0; 10];
            let length = number.encode_var(&mut bytes);
            self.buffer.extend(&bytes[..length]);
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("its samples are in format {0}, and this dnsdrill reads up to {FORMAT_VERSION}")]
pub struct NewerFormat(u64);

/// A point between two records of a segment.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub offset: u64,
    /// When the last sample before it was sent, or else when the segment began.
    pub previous: Micros,
}

enum Record<'a> {
    Sample(Sample),
    Definition { ttl: u32, json: &'a [u8] },
    Missed(u32),
    Stall(Range),
    Overflow(Range),
}

/// Decodes a segment as its bytes arrive. A torn or damaged record ends it: what follows is unknown.
#[derive(Default)]
pub struct SegmentReader {
    pending: Vec<u8>,
    /// After the header, and after the last whole record. `None` until the header has been read.
    places: Option<(Place, Place)>,
    numbers: Vec<u32>,
    is_damaged: bool,
    /// 0 until the header has been read.
    pub(super) format_version: u32,
}

impl SegmentReader {
    /// No header or record is as long, so this much that cannot be decoded is not merely incomplete.
    const MOST_PENDING: usize = 8 << 20;

    pub fn feed(&mut self, bytes: &[u8], into: &mut Samples) -> Result<(), NewerFormat> {
        if self.is_damaged {
            return Ok(());
        }
        let mut pending = std::mem::take(&mut self.pending);
        pending.extend(bytes);
        let mut used = if self.places.is_none() && bytes.contains(&b'\n') { self.header(&pending, into)? } else { 0 };
        while let Some(length) = self.record(&pending[used..], into) {
            used += length;
        }
        pending.drain(..used);
        self.is_damaged |= pending.len() > Self::MOST_PENDING;
        if !self.is_damaged {
            self.pending = pending;
        }
        Ok(())
    }

    /// Whether anything follows the last whole record.
    pub(super) fn is_torn(&self) -> bool {
        self.is_damaged || !self.pending.is_empty()
    }

    pub(super) fn first_place(&self) -> Option<Place> {
        self.places.map(|(first, _)| first)
    }

    pub(super) fn place(&self) -> Option<Place> {
        self.places.map(|(_, last)| last)
    }

    /// Decodes the samples again that were fed from some place on.
    pub(super) fn reread(&self, mut bytes: &[u8], Place { mut previous, .. }: Place, into: &mut Vec<Sample>) {
        while let Some(record) = self.decode(&mut bytes, previous) {
            if let Record::Sample(sample) = record {
                previous = sample.sent;
                into.push(sample);
            }
        }
    }

    fn header(&mut self, bytes: &[u8], into: &mut Samples) -> Result<usize, NewerFormat> {
        let line = bytes.split(|byte| *byte == b'\n').next().unwrap_or_default();
        let json: serde_json::Value = serde_json::from_slice(line).unwrap_or_default();
        // A newer header may have other fields.
        if let Some(version) = json["formatVersion"].as_u64().filter(|version| *version > FORMAT_VERSION.into()) {
            return Err(NewerFormat(version));
        }
        let Some(header) = SegmentHeader::deserialize(json).ok().filter(|header| MOMENTS.contains(&header.start))
        else {
            self.is_damaged = true;
            return Ok(0);
        };
        self.format_version = header.format_version;
        into.server = Some(header.server);
        into.starts.push(header.start);
        let place = Place { offset: line.len() as u64 + 1, previous: header.start };
        self.places = Some((place, place));
        Ok(line.len() + 1)
    }

    /// Takes in one record, and returns its length.
    fn record(&mut self, bytes: &[u8], into: &mut Samples) -> Option<usize> {
        let ((first, Place { offset, mut previous }), mut rest) = (self.places?, bytes);
        match self.decode(&mut rest, previous)? {
            Record::Sample(sample) => {
                previous = sample.sent;
                into.list.push(sample);
            }
            Record::Definition { ttl, json } => {
                let answer = serde_json::from_slice(json).inspect_err(|_| self.is_damaged = true).ok()?;
                self.numbers.push(into.intern(answer, ttl));
            }
            Record::Missed(slots) => into.missed.push((previous, slots.into())),
            Record::Stall(during) => into.stalls.push(during),
            Record::Overflow(during) => into.overflows.push(during),
        }
        let length = bytes.len() - rest.len();
        self.places = Some((first, Place { offset: offset + length as u64, previous }));
        Some(length)
    }

    #[inline]
    fn decode<'a>(&self, bytes: &mut &'a [u8], previous: Micros) -> Option<Record<'a>> {
        let mut next = || {
            let (number, length) = u64::decode_var(bytes)?;
            *bytes = &bytes[length..];
            Some(number)
        };
        let reply = match next()? {
            TAG_ANSWER_DEFINITION => {
                let (ttl, length) = (u32::try_from(next()?).ok()?, usize::try_from(next()?).ok()?);
                return Some(Record::Definition { ttl, json: bytes.split_off(..length)? });
            }
            TAG_MISSED => return Some(Record::Missed(u32::try_from(next()?).ok()?)),
            tag @ (TAG_STALL | TAG_OVERFLOW) => {
                let start = Micros::try_from(next()?).ok()?;
                let end = start.checked_add_unsigned(next()?).filter(|end| MOMENTS.contains(end))?;
                let during = Range::new(start, end);
                return Some(if tag == TAG_STALL { Record::Stall(during) } else { Record::Overflow(during) });
            }
            tag @ TAG_FIRST_ANSWER.. => Reply::Answer(*self.numbers.get((tag - TAG_FIRST_ANSWER) as usize)?),
            tag => *FAILURES.get(tag.checked_sub(TAG_FIRST_FAILURE)? as usize)?,
        };
        let sent = previous.checked_add_unsigned(next()?).filter(|sent| MOMENTS.contains(sent))?;
        Some(Record::Sample(Sample { sent, latency: u32::try_from(next()?).ok()?, reply }))
    }
}
