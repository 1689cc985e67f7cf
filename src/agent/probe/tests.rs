//! Which packets count as the reply to a query: properties, and a seeded loop of mutations.

use std::net::Ipv4Addr;

use proptest::prelude::*;
use rstest::rstest;

use super::tracker::Received;
use super::wire::{self, Questions};
use crate::history::Reply;
use crate::model::{Answer, StreamSpec};

const NAME: &str = "db.example";
const A: u16 = 1;
/// A type and data of each kind that has its own parser and spelling.
const RECORDS: [(&str, u16, &[u8]); 11] = [
    ("A", A, &[192, 0, 2, 1]),
    ("AAAA", 28, &[0x20, 1, 0xd, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1]),
    ("CNAME", 5, b"\x01x\xc0\x0c"),
    ("MX", 15, b"\0\x0a\x01x\xc0\x0c"),
    ("TXT", 16, b"\x02hi\x03you"),
    ("SRV", 33, b"\0\0\0\x64\0\x50\x01x\x07example\0"),
    ("SOA", 6, b"\xc0\x0c\xc0\x0c\0\0\0\x01\0\0\0\x02\0\0\0\x03\0\0\0\x04\0\0\0\x05"),
    ("CAA", 257, b"\0\x05issueca.example"),
    ("NAPTR", 35, b"\0\x01\0\x02\x01s\x03sip\0\x01x\0"),
    ("HINFO", 13, b"\x03cpu\x02os"),
    ("HTTPS", 65, b"\0\x01\0\0\x01\0\x03\x02h2\0\x03\0\x02\x01\xbb"),
];

fn questions(query_type: &str, unique: bool) -> Questions {
    let spec = StreamSpec { query_type: query_type.parse().unwrap(), unique, ..StreamSpec::for_tests(NAME) };
    Questions::new(&spec).unwrap()
}

/// A query ends with an OPT record (RFC 6891) that asks for up to 1232 bytes.
fn without_edns(query: &[u8]) -> &[u8] {
    query.strip_suffix(b"\0\0\x29\x04\xd0\0\0\0\0\0\0").unwrap()
}

/// Put together by hand, as RFC 1035 lays it out. Each record is for the name that was asked, with a TTL of 30 s.
fn reply_to(query: &[u8], record_type: u16, data: &[&[u8]]) -> Vec<u8> {
    let mut packet = without_edns(query).to_vec();
    (packet[2], packet[7], packet[11]) = (0x81, data.len() as u8, 0);
    for data in data {
        let (record_type, length) = (record_type.to_be_bytes(), (data.len() as u16).to_be_bytes());
        packet.extend([b"\xc0\x0c", &record_type[..], b"\0\x01\0\0\0\x1e", &length, data].concat());
    }
    packet
}

fn address(octets: [u8; 4]) -> Option<Received> {
    Some(Reply::Answer((Answer::Records(vec![Ipv4Addr::from(octets).to_string()]), 30)))
}

proptest! {
    #![proptest_config(crate::seeded_cases(256))]

    #[test]
    fn a_reply_counts_for_its_own_query_and_no_other(
        unique: bool,
        start in 0..1_000_000u64,
        // Few addresses, so that a reply often equals the one before.
        turns in prop::collection::vec((0..4u64, 0..4u64, 0..2u8), 1..20),
    ) {
        let mut questions = questions("A", unique);
        for (asked, waiting, host) in turns {
            let reply = reply_to(&questions.encode(start + asked).unwrap(), A, &[&[192, 0, 2, host]]);
            let expected = address([192, 0, 2, host]).filter(|_| asked == waiting);
            prop_assert_eq!(questions.decode(start + waiting, &reply), expected);
        }
    }

    #[test]
    fn an_id_leads_back_to_its_query_however_often_the_ids_have_wrapped(number in 0..1u64 << 40, since in 1..=65_536u64) {
        let mut questions = questions("A", false);
        let query = questions.encode(number).unwrap();
        prop_assert_eq!(questions.number_of(&query, number + since), Some(number));
    }

    #[test]
    fn a_unique_name_tells_queries_with_one_id_apart(number in 0..1u64 << 40) {
        let mut questions = questions("A", true);
        let reply = reply_to(&questions.encode(number).unwrap(), A, &[&[192, 0, 2, 1]]);
        prop_assert_eq!(questions.decode(number, &reply), address([192, 0, 2, 1]));
        prop_assert_eq!(questions.decode(number + 65_536, &reply), None);
    }

    #[test]
    fn the_case_of_the_name_and_the_order_of_the_records_mean_nothing(
        capitals: u16,
        hosts in Just(vec![1u8, 2, 2, 3]).prop_shuffle(),
    ) {
        let mut questions = questions("A", false);
        let data: Vec<[u8; 4]> = hosts.into_iter().map(|host| [192, 0, 2, host]).collect();
        let mut reply = reply_to(&questions.encode(0).unwrap(), A, &data.iter().map(|one| &one[..]).collect::<Vec<_>>());
        (0..=NAME.len()).filter(|index| capitals >> index & 1 == 1).for_each(|index| reply[12 + index].make_ascii_uppercase());
        let records = ["192.0.2.1", "192.0.2.2", "192.0.2.3"].map(str::to_owned).to_vec();
        prop_assert_eq!(questions.decode(0, &reply), Some(Reply::Answer((Answer::Records(records), 30))));
    }

    #[test]
    fn a_reply_that_is_cut_short_is_no_answer(cut: prop::sample::Index) {
        let mut questions = questions("A", false);
        let reply = reply_to(&questions.encode(0).unwrap(), A, &[&[192, 0, 2, 1], &[192, 0, 2, 2]]);
        let cut = cut.index(reply.len());
        prop_assert_eq!(questions.decode(0, &reply[..cut]), (cut >= 2).then_some(Reply::Malformed));
    }
}

#[test]
fn no_mutation_of_a_reply_panics_or_passes_for_the_right_answer() {
    let mut random = fastrand::Rng::with_seed(53);
    for (type_name, record_type, data) in RECORDS {
        let mut questions = questions(type_name, false);
        let (query, question) = (questions.encode(0).unwrap(), questions.nth(0).unwrap());
        let (id, whole) = (wire::id_of(&query).unwrap(), reply_to(&query, record_type, &[data]));
        let (query, right) = (without_edns(&query), questions.decode(0, &whole));
        assert!(matches!(&right, Some(Reply::Answer((Answer::Records(records), 30))) if records.len() == 1));
        for _ in 0..crate::fuzzing::rounds(2000) {
            let packet = crate::fuzzing::bytes::mutate(&whole, &mut random);
            let (got, shown) = (wire::decode(id, &question, &packet), packet.escape_ascii());
            assert_eq!(got, questions.decode(0, &packet), "{shown}");
            if got == right {
                assert_eq!(packet[..2], query[..2], "the id of {shown}");
                assert_eq!((packet[2] & 0xfa, packet[3] & 0x0f), (0x80, 0), "the flags of {shown}");
                assert!(packet[12..query.len()].eq_ignore_ascii_case(&query[12..]), "the question of {shown}");
                let record = [&record_type.to_be_bytes()[..], b"\0\x01\0\0\0\x1e"].concat();
                assert!(
                    packet[query.len()..].windows(record.len()).any(|part| part == record),
                    "the record of {shown}"
                );
            }
        }
    }
}

#[rstest]
#[case::another_opcode(2, 0x89, Reply::Malformed)]
#[case::a_record_of_another_class(33, 0x80, Reply::Answer((Answer::Unrelated, 0)))]
fn the_right_address_in_a_wrong_message_is_a_failure(#[case] at: usize, #[case] byte: u8, #[case] expected: Received) {
    let mut questions = questions("A", false);
    let mut reply = reply_to(&questions.encode(0).unwrap(), A, &[&[192, 0, 2, 1]]);
    reply[at] = byte;
    assert_eq!(questions.decode(0, &reply), Some(expected));
}
