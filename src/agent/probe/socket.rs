//! UDP sockets that report every refusal, and when each packet arrived.

use std::io::{self, IoSliceMut};
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::AsRawFd;
use std::time::Duration;

use nix::sys::socket::{
    AddressFamily, ControlMessageOwned, MsgFlags, SockFlag, SockType, recvmsg, setsockopt, socket, sockopt,
};
use nix::sys::time::TimeValLike;

use super::tracker::is_refusal;
use crate::model::Micros;

/// The kernel grants less if its limit is lower.
const SHARED_BUFFER: usize = 4 << 20;

/// A connected socket that queues every ICMP error. Without the queue the kernel hides "host unreachable".
pub fn udp(server: SocketAddr, is_shared: bool) -> io::Result<UdpSocket> {
    let family = if server.is_ipv4() { AddressFamily::Inet } else { AddressFamily::Inet6 };
    let flags = SockFlag::SOCK_NONBLOCK | SockFlag::SOCK_CLOEXEC;
    let socket = UdpSocket::from(socket(family, SockType::Datagram, flags, None)?);
    if server.is_ipv4() {
        setsockopt(&socket, sockopt::Ipv4RecvErr, &true)?;
    } else {
        setsockopt(&socket, sockopt::Ipv6RecvErr, &true)?;
    }
    setsockopt(&socket, sockopt::ReceiveTimestamp, &true)?;
    if is_shared {
        // Not every sandboxed kernel has these, and a probe works without them.
        setsockopt(&socket, sockopt::RcvBuf, &SHARED_BUFFER).ok();
        setsockopt(&socket, sockopt::RxqOvfl, &1).ok();
    }
    socket.connect(server)?;
    Ok(socket)
}

/// Gives a socket a fresh port, for a fraction of what closing it and opening another costs.
pub fn renew(socket: &UdpSocket, server: SocketAddr) -> io::Result<()> {
    // Connecting to no address gives up the port and the source address that the kernel had chosen.
    rustix::net::connect_unspec(socket)?;
    socket.connect(server)
}

/// The kernel stamps packets only while some socket wants it, and takes a moment to begin. This socket gets no packet.
pub fn start_stamping() -> Option<impl Sized> {
    let socket = socket(AddressFamily::Inet, SockType::Datagram, SockFlag::SOCK_CLOEXEC, None).ok()?;
    setsockopt(&socket, sockopt::ReceiveTimestamp, &true).ok()?;
    std::thread::sleep(Duration::from_millis(10));
    Some(socket)
}

pub struct Datagram<'a> {
    pub packet: &'a [u8],
    /// It is no reply, but as much of one of our queries as an ICMP error quoted.
    pub bounced: bool,
    /// On the wall clock.
    pub arrived: Option<Micros>,
    /// How many packets a shared socket has had no room for so far, if any.
    pub overflowed: Option<u32>,
}

/// Room for one packet, and for what the kernel says about it.
pub struct Inbox {
    packet: Vec<u8>,
    control: Vec<u8>,
}

impl Inbox {
    pub fn new() -> Self {
        Self { packet: vec![0; 65536], control: vec![0; 256] }
    }

    /// `None` once the socket is drained.
    pub fn receive(&mut self, socket: &UdpSocket) -> Option<Datagram<'_>> {
        loop {
            let drained = match self.read(socket, MsgFlags::empty()) {
                Ok((length, datagram)) => return Some(Datagram { packet: &self.packet[..length], ..datagram }),
                Err(error) => !is_refusal(&error),
            };
            match self.read(socket, MsgFlags::MSG_ERRQUEUE) {
                Ok((length, datagram)) => return Some(Datagram { packet: &self.packet[..length], ..datagram }),
                Err(_) if drained => return None,
                Err(_) => {}
            }
        }
    }

    /// The packet's length, and all else about it.
    fn read(&mut self, socket: &UdpSocket, flags: MsgFlags) -> io::Result<(usize, Datagram<'static>)> {
        let mut parts = [IoSliceMut::new(&mut self.packet)];
        let message = recvmsg::<()>(socket.as_raw_fd(), &mut parts, Some(&mut self.control), flags)?;
        let mut datagram = Datagram { packet: &[], bounced: !flags.is_empty(), arrived: None, overflowed: None };
        for control in message.cmsgs().into_iter().flatten() {
            match control {
                ControlMessageOwned::ScmTimestamp(time) => datagram.arrived = Some(time.num_microseconds()),
                ControlMessageOwned::RxqOvfl(count) => datagram.overflowed = Some(count),
                _ => {}
            }
        }
        Ok((message.bytes, datagram))
    }
}
