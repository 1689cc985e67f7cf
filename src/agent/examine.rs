//! A conformance pod's process. It reports what it sees, and leaves the judging to the harness.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, UdpSocket};
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use hickory_proto::op::{Edns, Message, Query, ResponseCode};
use hickory_proto::rr::{Name, RData};
use serde::{Deserialize, Serialize};

use super::probe::{glibc, wire};
use crate::model::{QueryType, random};

/// A packet may be lost, but a server that misses all of these does not answer.
const UDP_WAITS: [Duration; 3] = [Duration::from_secs(1), Duration::from_secs(2), Duration::from_secs(2)];
const TCP_WAIT: Duration = Duration::from_secs(5);
const AT_ONCE: usize = 32;
pub const EDNS_SIZE: u16 = 1232;

/// One is read from each line of input, and answered in one line.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Answered by a [`QueryResult`] for each.
    Ask(Vec<Question>),
    /// Answered by the addresses of each name, or the resolver's error.
    LookUp(Vec<String>),
    /// Answered by [`Files`].
    Files,
}

#[derive(Serialize, Deserialize)]
pub struct Files {
    pub resolv_conf: String,
    pub hosts: String,
}

#[derive(Serialize, Deserialize)]
pub struct Question {
    pub server: SocketAddr,
    pub transport: Transport,
    pub name: String,
    pub query_type: QueryType,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Transport {
    /// Asks again over TCP if the answer is truncated, as resolvers do.
    Udp,
    UdpAlone,
    UdpWithEdns,
    Tcp,
}

/// A reply, or why there was none.
pub type QueryResult = Result<Response, String>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Response {
    /// Such as NOERROR.
    pub code: String,
    pub truncated: bool,
    pub edns: bool,
    pub size: usize,
    pub answers: Vec<Record>,
    pub authorities: Vec<Record>,
}

/// Names are in small letters.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub name: String,
    pub record_type: String,
    pub ttl: u32,
    pub data: String,
}

pub fn run() -> Result<()> {
    for line in io::stdin().lines() {
        let answer = match serde_json::from_str(&line?)? {
            Request::Ask(questions) => serde_json::to_string(&side_by_side(&questions, |question| {
                ask(question, question.transport).map_err(|error| explain(&error))
            })),
            Request::LookUp(names) => serde_json::to_string(&side_by_side(&names, |name| {
                glibc::addresses(name).map_err(|error| error.to_string())
            })),
            Request::Files => serde_json::to_string(&Files {
                resolv_conf: std::fs::read_to_string("/etc/resolv.conf").unwrap_or_default(),
                hosts: std::fs::read_to_string("/etc/hosts").unwrap_or_default(),
            }),
        };
        writeln!(io::stdout(), "{}", answer?)?;
    }
    Ok(())
}

fn side_by_side<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
    let queue = Mutex::new(items.iter().zip(&mut results));
    let next = || queue.lock().ok()?.next();
    thread::scope(|scope| {
        for _ in 0..AT_ONCE.min(items.len()) {
            scope.spawn(|| std::iter::from_fn(next).for_each(|(item, result)| *result = Some(work(item))));
        }
    });
    results.into_iter().flatten().collect()
}

fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)
}

fn explain(error: &io::Error) -> String {
    match error.kind() {
        _ if is_timeout(error) => "no reply".to_owned(),
        ErrorKind::InvalidData => format!("a malformed reply: {error}"),
        kind => format!("no reply: {kind}"),
    }
}

fn ask(question: &Question, transport: Transport) -> io::Result<Response> {
    let asked = Query::query(Name::from_ascii(&question.name).map_err(io::Error::other)?, question.query_type.0);
    let mut query = wire::message(random().u16(..), &asked);
    if transport == Transport::UdpWithEdns {
        let mut edns = Edns::new();
        edns.set_max_payload(EDNS_SIZE);
        query.set_edns(edns);
    }
    let bytes = query.to_vec().map_err(io::Error::other)?;
    let packet = if transport == Transport::Tcp {
        over_tcp(question.server, &bytes)
    } else {
        over_udp(question.server, &bytes)
    }?;

    // A truncated reply may end in the middle of a record.
    let truncated = packet.get(2).is_some_and(|flags| flags & 2 != 0);
    if truncated && transport == Transport::Udp {
        return ask(question, Transport::Tcp);
    }
    let reply = match Message::from_vec(&packet) {
        Ok(reply) if reply.id == query.id && (reply.queries == query.queries || reply.queries.is_empty()) => reply,
        Ok(_) => return Err(io::Error::new(ErrorKind::InvalidData, "it repeats another question")),
        Err(_) if truncated => return Ok(Response { truncated, size: packet.len(), ..Response::default() }),
        Err(error) => return Err(io::Error::new(ErrorKind::InvalidData, error)),
    };
    let record = |record: &hickory_proto::rr::Record| Record {
        name: record.name.to_ascii().to_lowercase(),
        record_type: record.record_type().to_string(),
        ttl: record.ttl,
        data: match &record.data {
            // The specification leaves priority and weight free.
            RData::SRV(service) => format!("{} {}", service.port, service.target.to_ascii().to_lowercase()),
            _ => wire::spell(record),
        },
    };
    Ok(Response {
        code: match reply.response_code {
            code @ ResponseCode::Unknown(_) => format!("response code {}", u16::from(code)),
            code => format!("{code:?}").to_uppercase(),
        },
        truncated,
        edns: reply.edns.is_some(),
        size: packet.len(),
        answers: reply.answers.iter().map(record).collect(),
        authorities: reply.authorities.iter().map(record).collect(),
    })
}

fn over_udp(server: SocketAddr, query: &[u8]) -> io::Result<Vec<u8>> {
    let any: IpAddr = if server.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0))?;
    socket.connect(server)?;
    let mut buffer = vec![0; 65536];
    for wait in UDP_WAITS {
        socket.send(query)?;
        socket.set_read_timeout(Some(wait))?;
        let sent = Instant::now();
        while sent.elapsed() < wait {
            match socket.recv(&mut buffer) {
                Ok(length) if wire::id_of(&buffer[..length]) == wire::id_of(query) => {
                    return Ok(buffer[..length].to_vec());
                }
                Err(error) if !is_timeout(&error) => return Err(error),
                _ => {}
            }
        }
    }
    Err(ErrorKind::TimedOut.into())
}

fn over_tcp(server: SocketAddr, query: &[u8]) -> io::Result<Vec<u8>> {
    let mut stream = TcpStream::connect_timeout(&server, TCP_WAIT)?;
    stream.set_read_timeout(Some(TCP_WAIT))?;
    stream.write_all(&[&(query.len() as u16).to_be_bytes()[..], query].concat())?;
    let mut length = [0; 2];
    stream.read_exact(&mut length)?;
    let mut reply = vec![0; u16::from_be_bytes(length).into()];
    stream.read_exact(&mut reply).map(|()| reply)
}
