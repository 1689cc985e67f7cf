//! What a reply must be. Pure.

use std::collections::BTreeSet;

use super::tally::Seen;
use crate::agent::examine::{EDNS_SIZE, QueryResult, Record, Response};
use crate::model::QueryType;

const MOST_SHOWN: usize = 6;
const LARGEST_PLAIN_UDP: usize = 512;

pub type Data = BTreeSet<String>;

#[derive(Clone, Debug)]
pub enum Want {
    AnyReply,
    /// The whole answer section. A record of another name or type is written `NAME TYPE DATA`.
    Exactly(Data),
    /// An address has a PTR record for each Service that it is an endpoint of.
    Among(String),
    NxDomain,
    NoData,
    /// NXDOMAIN or NODATA.
    Nothing,
    /// A denial with the SOA record of this zone, or of one above it.
    Soa(String),
    TtlAtMost(u32),
    Truncated,
    WholeWithEdns(Data),
}

pub struct Case {
    pub name: String,
    pub query_type: QueryType,
    pub want: Want,
}

impl Want {
    pub fn exactly(data: impl IntoIterator<Item = impl ToString>) -> Self {
        Want::Exactly(data.into_iter().map(|data| data.to_string()).collect())
    }
}

fn list(data: &Data) -> String {
    let shown = data.iter().take(MOST_SHOWN).cloned().collect::<Vec<_>>().join(", ");
    if data.len() > MOST_SHOWN { format!("{} records: {shown}, ...", data.len()) } else { shown }
}

impl Case {
    pub fn new(name: impl ToString, query_type: hickory_proto::rr::RecordType, want: Want) -> Self {
        Self { name: name.to_string(), query_type: QueryType(query_type), want }
    }

    /// The answer section, with each record once.
    pub fn data(&self, reply: &Response) -> Data {
        let spell = |Record { name, record_type, data, .. }: &Record| {
            let is_asked = name.eq_ignore_ascii_case(&self.name) && *record_type == self.query_type.to_string();
            if is_asked { data.clone() } else { format!("{name} {record_type} {data}") }
        };
        reply.answers.iter().map(spell).collect()
    }

    pub fn judge(&self, heard: &QueryResult) -> (bool, Seen) {
        let (is_right, got) = heard.as_ref().map_or_else(|silence| (false, silence.clone()), |reply| self.read(reply));
        (is_right, Seen { question: format!("{} {}", self.query_type, self.name), expected: self.expected(), got })
    }

    fn expected(&self) -> String {
        match &self.want {
            Want::AnyReply => "any reply".to_owned(),
            Want::Exactly(data) => list(data),
            Want::Among(data) => format!("{data}, perhaps among others"),
            Want::NxDomain => "NXDOMAIN".to_owned(),
            Want::NoData => "NODATA".to_owned(),
            Want::Nothing => "NXDOMAIN or NODATA".to_owned(),
            Want::Soa(zone) => format!("a denial with the SOA of {zone}"),
            Want::TtlAtMost(most) => format!("a TTL of at most {most} s"),
            Want::Truncated => format!("truncated, in at most {LARGEST_PLAIN_UDP} bytes"),
            Want::WholeWithEdns(data) => format!("{}, with EDNS, in at most {EDNS_SIZE} bytes", list(data)),
        }
    }

    fn read(&self, reply: &Response) -> (bool, String) {
        let data = self.data(reply);
        let is_whole = reply.code == "NOERROR" && !reply.truncated;
        let said = match reply.code.as_str() {
            _ if reply.truncated => "truncated".to_owned(),
            "NOERROR" if data.is_empty() => "NODATA".to_owned(),
            "NOERROR" => list(&data),
            code if data.is_empty() => code.to_owned(),
            code => format!("{code} with {}", list(&data)),
        };
        let is_denial = said == "NXDOMAIN" || said == "NODATA";
        match &self.want {
            Want::AnyReply => (true, said),
            Want::Exactly(wanted) => {
                let missing: Data = wanted.difference(&data).cloned().collect();
                let hint = data.len() > MOST_SHOWN && !missing.is_empty();
                (is_whole && data == *wanted, if hint { format!("{said}; without {}", list(&missing)) } else { said })
            }
            Want::Among(wanted) => (is_whole && data.contains(wanted), said),
            Want::NxDomain | Want::NoData => (said == self.expected(), said),
            Want::Nothing => (is_denial, said),
            Want::Soa(zone) => match reply.authorities.iter().find(|record| record.record_type == "SOA") {
                Some(soa) => {
                    let encloses = soa.name == "." || format!(".{zone}").ends_with(&format!(".{}", soa.name));
                    (is_denial && encloses, format!("{said} with the SOA of {}", soa.name))
                }
                None => (false, format!("{said} without an SOA")),
            },
            Want::TtlAtMost(most) => match reply.answers.iter().map(|record| record.ttl).max() {
                Some(ttl) => (ttl <= *most, format!("a TTL of {ttl} s")),
                None => (false, said),
            },
            Want::Truncated => {
                (reply.truncated && reply.size <= LARGEST_PLAIN_UDP, format!("{said}, in {} bytes", reply.size))
            }
            Want::WholeWithEdns(wanted) => (
                is_whole && reply.edns && data == *wanted && reply.size <= EDNS_SIZE.into(),
                format!("{said}, {} EDNS, in {} bytes", if reply.edns { "with" } else { "without" }, reply.size),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use hickory_proto::rr::RecordType;
    use rstest::rstest;

    use super::*;

    /// Each record is `NAME TYPE DATA`. An SOA goes into the authority section.
    fn reply(code: &str, records: &[&str]) -> Response {
        let record = |line: &&str| {
            let [name, record_type, data] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!() };
            Record { name: name.into(), record_type: record_type.into(), ttl: 30, data: data.into() }
        };
        let (authorities, answers) = records.iter().map(record).partition(|record| record.record_type == "SOA");
        Response { code: code.into(), answers, authorities, size: 100, ..Response::default() }
    }

    #[rstest]
    #[case::any_order(Want::exactly(["1", "2"]), reply("NOERROR", &["a.z. A 2", "a.z. A 1"]), true)]
    #[case::a_part(Want::exactly(["1", "2"]), reply("NOERROR", &["a.z. A 1"]), false)]
    #[case::one_too_many(Want::exactly(["1"]), reply("NOERROR", &["a.z. A 1", "a.z. A 2"]), false)]
    #[case::another_owner(Want::exactly(["1"]), reply("NOERROR", &["b.z. A 1"]), false)]
    #[case::records_in_an_error(Want::exactly(["1"]), reply("SERVFAIL", &["a.z. A 1"]), false)]
    #[case::nodata_is_not_nxdomain(Want::NxDomain, reply("NOERROR", &[]), false)]
    #[case::nxdomain_is_not_nodata(Want::NoData, reply("NXDOMAIN", &[]), false)]
    #[case::a_failure_is_no_denial(Want::Nothing, reply("SERVFAIL", &[]), false)]
    #[case::own_soa(Want::Soa("z.".into()), reply("NXDOMAIN", &["z. SOA x"]), true)]
    #[case::foreign_soa(Want::Soa("az.".into()), reply("NXDOMAIN", &["z. SOA x"]), false)]
    #[case::no_ttl(Want::TtlAtMost(30), reply("NXDOMAIN", &[]), false)]
    #[case::truncated_but_large(Want::Truncated, Response { truncated: true, size: 513, ..reply("NOERROR", &[]) }, false)]
    #[case::edns_ignored(Want::WholeWithEdns(["1".into()].into()), reply("NOERROR", &["a.z. A 1"]), false)]
    fn the_whole_reply_is_compared(#[case] want: Want, #[case] reply: Response, #[case] is_right: bool) {
        assert_eq!(Case::new("A.z.", RecordType::A, want).judge(&Ok(reply)).0, is_right);
    }
}
