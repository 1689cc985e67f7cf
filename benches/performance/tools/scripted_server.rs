//! A DNS server that is silent at given times. It goes by the kernel's time of arrival, so that its own delays do not
//! move an outage.

use std::io::IoSliceMut;
use std::net::{SocketAddrV4, UdpSocket};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nix::errno::Errno;
use nix::sys::socket::{ControlMessageOwned, MsgFlags, SockaddrIn, recvmsg, setsockopt, sockopt};
use nix::sys::time::{TimeVal, TimeValLike};

use super::cpu_core::Loop;
use super::network::{ADDRESS, Network};

const HEADER_LENGTH: usize = 12;
/// A pointer to the question's name, type A, class IN, a TTL of 30 s, and the length of an address.
const RECORD_START: [u8; 12] = [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 30, 0, 4];

/// `outages` are in microseconds since the first query, and in order.
pub fn start(network: &Network, outages: Vec<Range<i64>>) -> Result<Loop> {
    let socket = UdpSocket::bind(network.server).context("the scripted server cannot listen")?;
    setsockopt(&socket, sockopt::ReceiveTimestamp, &true)?;
    // Lets an idle server see that it is stopped.
    socket.set_read_timeout(Some(Duration::from_millis(200)))?;
    let (mut packet, mut control, mut first_arrival) = ([0; 512], nix::cmsg_space!(TimeVal), None);
    network.server_core.repeat(move || {
        let mut parts = [IoSliceMut::new(&mut packet)];
        let message = match recvmsg::<SockaddrIn>(socket.as_raw_fd(), &mut parts, Some(&mut control), MsgFlags::empty())
        {
            Err(Errno::EAGAIN | Errno::EINTR) => return Ok(()),
            received => received?,
        };
        let (Some(ControlMessageOwned::ScmTimestamp(arrival)), Some(client)) =
            (message.cmsgs()?.next(), message.address)
        else {
            bail!("a query came without its time of arrival or its sender");
        };
        let (length, arrival) = (message.bytes, arrival.num_microseconds());
        let at = arrival - *first_arrival.get_or_insert(arrival);
        let next_outage = outages.get(outages.partition_point(|outage| outage.end <= at));
        if !next_outage.is_some_and(|outage| outage.contains(&at)) {
            let reply = answer(&packet[..length]).context("the scripted server got a malformed query")?;
            socket.send_to(&reply, SocketAddrV4::from(client))?;
        }
        Ok(())
    })
}

/// The query's header and question, with one answer in place of its OPT record.
fn answer(query: &[u8]) -> Option<Vec<u8>> {
    let name_length = query.get(HEADER_LENGTH..)?.iter().position(|byte| *byte == 0)? + 1;
    let mut reply = [query.get(..HEADER_LENGTH + name_length + 4)?, &RECORD_START, &ADDRESS.octets()].concat();
    reply[2] |= 0x80; // QR
    reply[7] = 1; // ANCOUNT
    reply[11] = 0; // ARCOUNT
    Some(reply)
}
