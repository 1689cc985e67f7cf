//! The least that a default probe could do: ask from a fresh port every 10 ms, and read nothing.

use std::net::UdpSocket;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use hickory_proto::op::{Message, Query};
use hickory_proto::rr::RecordType;
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};

use super::cpu_core::Loop;
use super::network::{NAME, Network};

const INTERVAL: Duration = Duration::from_millis(10);

pub fn start(network: &Network) -> Result<Loop> {
    let mut query = Message::query();
    query.add_query(Query::query(NAME.parse()?, RecordType::A));
    let (query, server, mut next) = (query.to_vec()?, network.server, Instant::now());
    network.client_core.repeat(move || {
        // Sending binds the socket, which spares the system call of `UdpSocket::bind`.
        let client = UdpSocket::from(socket(AddressFamily::Inet, SockType::Datagram, SockFlag::SOCK_CLOEXEC, None)?);
        client.send_to(&query, server)?;
        next += INTERVAL;
        sleep(next.saturating_duration_since(Instant::now()));
        Ok(())
    })
}
