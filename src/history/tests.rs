//! The format of segments, and recordings made of them.

use proptest::prelude::*;
use rstest::rstest;

use super::samples::FAILURES;
use super::{Recording, Reply, Sample, Samples, SegmentReader, SegmentWriter, Source};
use crate::model::{Answer, Micros, Range};

type Written = (Micros, Micros, Reply<(Answer, u32)>);

fn address(number: u16) -> Reply<(Answer, u32)> {
    Reply::Answer((Answer::Records(vec![format!("10.0.{}.{}", number >> 8, number & 255)]), 30))
}

fn written() -> impl Strategy<Value = Vec<Written>> {
    let failure = prop::sample::select(&FAILURES[..]).prop_map(|failure| failure.map(|_| unreachable!()));
    let one =
        (prop_oneof![0..2i64, 0..3_000_000i64], 0..2_000_000i64, prop_oneof![(0..4u16).prop_map(address), failure]);
    prop::collection::vec(one, 0..60).prop_map(|mut list| {
        (1..list.len()).for_each(|index| list[index].0 += list[index - 1].0);
        list
    })
}

fn writer() -> SegmentWriter {
    SegmentWriter::new("127.0.0.1:53".parse().unwrap(), 0)
}

fn encode(samples: &[Written]) -> Vec<u8> {
    let mut writer = writer();
    for (sent, latency, reply) in samples {
        writer.sample(*sent, *latency, reply.clone());
    }
    writer.buffer
}

fn spell(samples: impl Iterator<Item = Sample>, answers: &[(Answer, u32)]) -> Vec<Written> {
    let answer = |number| answers[number as usize].clone();
    samples.map(|sample| (sample.sent, sample.latency.into(), sample.reply.map(answer))).collect()
}

fn decode(bytes: &[u8], chunk: usize) -> Vec<Written> {
    let (mut reader, mut samples) = (SegmentReader::default(), Samples::default());
    bytes.chunks(chunk).for_each(|part| reader.feed(part, &mut samples).unwrap());
    spell(samples.list.into_iter(), &samples.answers)
}

fn recording(segments: impl IntoIterator<Item = Vec<u8>>, block: usize) -> Recording {
    let mut recording = Recording::default();
    segments.into_iter().for_each(|bytes| recording.add_in_blocks(Source::Memory(bytes.into()), 0, block).unwrap());
    recording
}

proptest! {
    #![proptest_config(crate::seeded_cases(256))]

    #[test]
    fn samples_come_back_however_the_bytes_arrive(samples in written(), chunk in 1..200usize) {
        prop_assert_eq!(decode(&encode(&samples), chunk), samples);
    }

    #[test]
    fn a_torn_file_keeps_every_whole_sample(samples in written(), cut: prop::sample::Index) {
        let bytes = encode(&samples);
        let cut = cut.index(bytes.len());
        let whole = (0..=samples.len()).rfind(|n| encode(&samples[..*n]).len() <= cut).unwrap_or(0);
        prop_assert_eq!(&decode(&bytes[..cut], 64), &samples[..whole]);
    }

    #[test]
    fn zeros_after_a_power_cut_are_a_tear_and_no_samples(samples in written()) {
        let bytes = [encode(&samples), vec![0; 64]].concat();
        let tear = Range::new(samples.last().map_or(0, |last| last.0), Micros::MAX);
        prop_assert_eq!(decode(&bytes, 64), samples);
        prop_assert_eq!(recording([bytes], 64).torn().collect::<Vec<_>>(), [tear]);
    }

    #[test]
    fn a_recording_is_its_segments_sorted_by_time_even_if_they_overlap(
        segments in prop::collection::vec(written(), 0..4),
        block in 1..200usize,
        (start, length) in (-1_000_000..30_000_000i64, 0..30_000_000i64),
    ) {
        let (recording, range) = (recording(segments.iter().map(|one| encode(one)), block), Range::new(start, start + length));
        let (mut plain, all) = (segments.concat(), spell(recording.all(), &recording.summary().answers));
        prop_assert!(all.is_sorted_by_key(|sample| sample.0));
        prop_assert_eq!(recording.last_sent(), all.last().map(|last| last.0));
        let part: Vec<Written> = all.iter().filter(|sample| range.contains(sample.0)).cloned().collect();
        prop_assert_eq!(spell(recording.between(range), &recording.summary().answers), part);
        // Samples of one moment in two segments have no order.
        let mut all = all;
        [&mut plain, &mut all].into_iter().for_each(|list| list.sort_by_cached_key(|sample| format!("{sample:?}")));
        prop_assert_eq!(all, plain);
        prop_assert_eq!((recording.torn().count(), recording.read_error()), (0, None));
    }

    #[test]
    fn missed_slots_come_back_with_the_sample_before_them(slots in prop::collection::vec(1..100_000u64, 1..20)) {
        let mut writer = writer();
        for (at, slots) in (1..).zip(&slots) {
            writer.sample(at, 0, Reply::Timeout);
            writer.missed(*slots);
        }
        let recording = recording([writer.buffer], 16);
        prop_assert_eq!((1..=slots.len() as Micros).map(|moment| recording.missed(|at| at == moment)).collect::<Vec<_>>(), slots);
    }
}

#[test]
fn more_answers_than_the_writer_remembers_come_back() {
    let samples: Vec<Written> = (0..5000).map(|at| (at, 300, address(at as u16 % 1500))).collect();
    assert_eq!(decode(&encode(&samples), 4096), samples);
}

#[test]
fn a_probe_that_was_suspended_for_days_loses_no_later_sample() {
    let mut writer = writer();
    writer.sample(0, 1 << 40, Reply::Abandoned);
    writer.missed(1 << 33);
    writer.sample(1 << 40, 300, address(1));
    let recording = recording([writer.buffer], 64);
    assert_eq!((recording.all().count(), recording.missed(|_| true)), (2, 1 << 33));
}

#[rstest]
#[case(r#"{"formatVersion":3,"server":"127.0.0.1:53","start":0}"#)]
#[case(r#"{"formatVersion":3,"other":"fields"}"#)]
fn a_newer_format_is_refused_rather_than_misread(#[case] header: &str) {
    assert!(SegmentReader::default().feed(format!("{header}\n").as_bytes(), &mut Samples::default()).is_err());
}

#[rstest]
#[case(Micros::MIN, Micros::MIN)]
#[case(Micros::MAX, Micros::MAX)]
#[case(0, Micros::MAX)]
fn a_moment_at_the_end_of_time_is_damage(#[case] start: Micros, #[case] sent: Micros) {
    let mut writer = SegmentWriter::new("127.0.0.1:53".parse().unwrap(), start);
    writer.sample(sent, 300, Reply::Timeout);
    let recording = recording([writer.buffer], 64);
    assert_eq!((recording.all().count(), recording.torn().count()), (0, 1));
}

#[test]
fn a_mutated_file_reads_the_same_in_any_pieces_and_keeps_what_lies_before_the_damage() {
    let replies = [address(1), Reply::Timeout, address(2), Reply::Rejected];
    let samples: Vec<Written> =
        (0..20).map(|index| (index * 10_000, 300, replies[index as usize / 5].clone())).collect();
    let ends: Vec<usize> = (1..=samples.len()).map(|count| encode(&samples[..count]).len()).collect();
    let (whole, mut random) = (encode(&samples), fastrand::Rng::with_seed(53));
    for _ in 0..crate::fuzzing::rounds(3000) {
        let (bytes, mut recording) = (crate::fuzzing::bytes::mutate(&whole, &mut random), Recording::default());
        if recording.add_in_blocks(Source::Memory(bytes.clone().into()), 0, random.usize(1..100)).is_err() {
            continue;
        }
        let read = spell(recording.all(), &recording.summary().answers);
        assert_eq!((&read, recording.read_error()), (&decode(&bytes, 4096), None), "{}", bytes.escape_ascii());
        let same = whole.iter().zip(&bytes).take_while(|(a, b)| a == b).count();
        // A later definition may raise the TTL of an answer.
        let without_ttls = |list: &[Written]| -> Vec<_> {
            let intact = list[..ends.partition_point(|end| *end <= same)].iter().cloned();
            intact.map(|(sent, latency, reply)| (sent, latency, reply.map(|(answer, _)| answer))).collect()
        };
        assert_eq!(without_ttls(&read), without_ttls(&samples), "{}", bytes.escape_ascii());
    }
}
