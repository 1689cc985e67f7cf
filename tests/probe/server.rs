//! A scripted DNS server on loopback, which notes when each query came and what it did with it.

use std::io::{IoSliceMut, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, UNIX_EPOCH};

use hickory_proto::op::{Message, OpCode, ResponseCode};
use hickory_proto::rr::rdata::{CNAME, NS};
use hickory_proto::rr::{Name, RData, Record, RecordType};
use nix::sys::socket::{ControlMessageOwned, MsgFlags, SockaddrIn, recvmsg, setsockopt, sockopt};
use nix::sys::time::TimeValLike;

pub const RIGHT: &str = "192.0.2.1";
pub const OTHER: &str = "192.0.2.2";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Act {
    Answer(&'static str),
    /// The right address, behind an alias.
    Alias,
    /// The right address, for another name.
    Unrelated,
    Code(ResponseCode),
    Garbage,
    /// An error without the question, as from a server that cannot read the query.
    BareCode(ResponseCode),
    /// No answer, but the name of another server.
    Referral,
    Truncated,
    /// The right address, unless the query has no EDNS.
    NeedsEdns,
    WrongId,
    WrongQuestion,
    /// A reply with another id, and then the right one.
    NoiseFirst,
    Late(Duration),
    /// The right address, at this time since the first query.
    HeldUntil(Duration),
    Silence,
}

pub struct Arrival {
    /// Since the first query.
    pub at: Duration,
    pub port: u16,
    pub act: Act,
}

struct Shared {
    script: Box<dyn Fn(Duration) -> Act + Send + Sync>,
    log: Mutex<(Option<Duration>, Vec<Arrival>)>,
    stopped: AtomicBool,
}

pub struct Server {
    pub address: SocketAddr,
    shared: Arc<Shared>,
}

impl Server {
    pub fn udp(script: impl Fn(Duration) -> Act + Send + Sync + 'static) -> Self {
        Self::udp_at("127.0.0.1:0".parse().unwrap(), script)
    }

    pub fn udp_at(address: SocketAddr, script: impl Fn(Duration) -> Act + Send + Sync + 'static) -> Self {
        let socket = Arc::new(UdpSocket::bind(address).unwrap());
        socket.set_read_timeout(Some(Duration::from_millis(100))).unwrap();
        setsockopt(&*socket, sockopt::RcvBuf, &(4 << 20)).unwrap();
        // By the kernel's time of arrival, this thread's own delays do not move the script.
        setsockopt(&*socket, sockopt::ReceiveTimestamp, &true).unwrap();
        Self::serve(socket.local_addr().unwrap(), script, move |shared| {
            let mut buffer = [0; 512];
            let (mut parts, mut control) = ([IoSliceMut::new(&mut buffer)], vec![0; 64]);
            let Ok(message) =
                recvmsg::<SockaddrIn>(socket.as_raw_fd(), &mut parts, Some(&mut control), MsgFlags::empty())
            else {
                return;
            };
            let Some(ControlMessageOwned::ScmTimestamp(time)) = message.cmsgs().unwrap().next() else {
                panic!("no time stamp")
            };
            let (length, peer) = (message.bytes, SocketAddr::V4(message.address.unwrap().into()));
            let (socket, act) =
                (socket.clone(), shared.decide(peer, Duration::from_micros(time.num_microseconds() as u64)));
            let packets = replies(&buffer[..length], act);
            let send = move || packets.iter().for_each(|packet| drop(socket.send_to(packet, peer)));
            match act {
                Act::Late(delay) => drop(thread::spawn(move || {
                    thread::sleep(delay);
                    send();
                })),
                _ => send(),
            }
        })
    }

    pub fn tcp(script: impl Fn(Duration) -> Act + Send + Sync + 'static) -> Self {
        // At an address of its own, where the same port is free for UDP too.
        let listener = TcpListener::bind("127.83.0.2:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self::serve(listener.local_addr().unwrap(), script, move |shared| {
            let Ok((mut connection, peer)) = listener.accept() else { return thread::sleep(Duration::from_millis(1)) };
            let act = shared.decide(peer, UNIX_EPOCH.elapsed().unwrap());
            thread::spawn(move || -> std::io::Result<()> {
                let mut length = [0; 2];
                connection.read_exact(&mut length)?;
                let mut query = vec![0; u16::from_be_bytes(length).into()];
                connection.read_exact(&mut query)?;
                for reply in replies(&query, act) {
                    // In two pieces, as a stream may deliver it.
                    connection.write_all(&(reply.len() as u16).to_be_bytes())?;
                    connection.write_all(&reply)?;
                }
                connection.read_to_end(&mut Vec::new()).map(drop)
            });
        })
    }

    fn serve(
        address: SocketAddr,
        script: impl Fn(Duration) -> Act + Send + Sync + 'static,
        turn: impl Fn(&Shared) + Send + 'static,
    ) -> Self {
        let shared =
            Arc::new(Shared { script: Box::new(script), log: Mutex::default(), stopped: AtomicBool::new(false) });
        let theirs = shared.clone();
        thread::spawn(move || {
            while !theirs.stopped.load(Ordering::Relaxed) {
                turn(&theirs);
            }
        });
        Self { address, shared }
    }

    pub fn count(&self) -> usize {
        self.shared.log.lock().unwrap().1.len()
    }

    pub fn arrivals(self) -> Vec<Arrival> {
        std::mem::take(&mut self.shared.log.lock().unwrap().1)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::Relaxed);
    }
}

impl Shared {
    fn decide(&self, peer: SocketAddr, now: Duration) -> Act {
        let (first, arrivals) = &mut *self.log.lock().unwrap();
        let at = now.saturating_sub(*first.get_or_insert(now));
        let act = (self.script)(at);
        arrivals.push(Arrival { at, port: peer.port(), act });
        if let Act::HeldUntil(then) = act { Act::Late(then.saturating_sub(at)) } else { act }
    }
}

fn replies(query: &[u8], act: Act) -> Vec<Vec<u8>> {
    let parsed = Message::from_vec(query).unwrap();
    let (asked, elsewhere) = (parsed.queries[0].name.clone(), Name::from_ascii("elsewhere.example.").unwrap());
    let address = |owner: &Name, address: &str| {
        let record = Record::from_rdata(owner.clone(), 1, RData::A(address.parse::<Ipv4Addr>().unwrap().into()));
        Vec::from_iter((parsed.queries[0].query_type == RecordType::A).then_some(record))
    };
    let mut reply = Message::response(parsed.id, OpCode::Query);
    reply.queries = parsed.queries.clone();
    reply.answers = address(&asked, RIGHT);
    match act {
        Act::Answer(data) => reply.answers = address(&asked, data),
        Act::Alias => {
            reply.answers = address(&elsewhere, RIGHT);
            reply.answers.insert(0, Record::from_rdata(asked, 1, RData::CNAME(CNAME(elsewhere))));
        }
        Act::Unrelated => reply.answers = address(&elsewhere, RIGHT),
        Act::Code(code) => (reply.metadata.response_code, reply.answers) = (code, Vec::new()),
        Act::BareCode(code) => (reply.metadata.response_code, reply.queries, reply.answers) = (code, vec![], vec![]),
        Act::Referral => {
            reply.answers.clear();
            reply.authorities.push(Record::from_rdata(asked, 1, RData::NS(NS(elsewhere))));
        }
        Act::NeedsEdns if parsed.edns.is_none() => return Vec::new(),
        Act::Garbage => return vec![[&query[..2], b"\x81\x80\x00\x01\x00\x07"].concat()],
        Act::Truncated => reply.metadata.truncation = true,
        Act::WrongId => reply.metadata.id ^= 0x8000,
        Act::WrongQuestion => reply.queries[0].name = elsewhere,
        Act::NoiseFirst => return [replies(query, Act::WrongId), replies(query, Act::Answer(RIGHT))].concat(),
        Act::Late(_) | Act::HeldUntil(_) | Act::NeedsEdns => {}
        Act::Silence => return Vec::new(),
    }
    vec![reply.to_vec().unwrap()]
}
