//! The UDP clients. They send exactly one datagram for each sample: no retry, no cache. Only a truncated reply is
//! followed up, over TCP.
//!
//! Waking up costs more than all else that a probe does, so no reply wakes it. It collects the replies when it next has
//! to send, and takes their times from the kernel.

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::AsRawFd;
use std::time::Duration;

use anyhow::Result;
use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token};

use super::socket::{self, Datagram, Inbox};
use super::tracker::{QueryTracker, is_refusal};
use super::truncated::{Ended, OverTcp, Truncated};
use super::wire::{Decoded, Questions};
use crate::history::Reply;
use crate::model::{Client, Micros, Span, StreamSpec};

/// Enough for the batches of the fastest schedule.
const MOST_SPARE: usize = 256;

struct Sender {
    server: SocketAddr,
    questions: Questions,
    /// A query waits on its own socket, if it has one.
    tracker: QueryTracker<Option<UdpSocket>>,
    is_fixed: bool,
    shared: Option<UdpSocket>,
    /// How many packets the shared socket has had no room for.
    overflowed: u32,
    /// Sockets whose query was answered, so that no ICMP error is still on its way to them.
    spare: Vec<UdpSocket>,
    inbox: Inbox,
    /// Watches the sockets that had no reply at the first look.
    stragglers: Poll,
    events: Events,
    /// The first query that has had no look yet, and the last straggler.
    unseen: u64,
    last_straggler: Option<u64>,
    /// The wall clock, less the tracker's.
    wall_offset: Micros,
    timeout: Span,
    /// Queries whose reply was truncated, and which are still to be asked again.
    truncated: Vec<Truncated>,
    /// Started by the first of those.
    over_tcp: Option<OverTcp>,
}

pub fn run(
    spec: &StreamSpec,
    server: SocketAddr,
    questions: Questions,
    open_ledger: impl FnOnce() -> QueryTracker<Option<UdpSocket>>,
) -> Result<()> {
    let _stamping = socket::start_stamping();
    let mut sender = Sender {
        server,
        questions,
        is_fixed: spec.client == Client::UdpFixedPort,
        shared: None,
        overflowed: 0,
        spare: Vec::new(),
        inbox: Inbox::new(),
        stragglers: Poll::new()?,
        events: Events::with_capacity(1024),
        unseen: 0,
        last_straggler: None,
        wall_offset: 0,
        timeout: spec.timeout,
        truncated: Vec::new(),
        over_tcp: None,
        tracker: open_ledger(),
    };
    loop {
        sender.tracker.woke();
        let (heard, earlier) = (sender.tracker.now(), sender.tracker.next_number());
        while sender.tracker.take_slot() {
            sender.send()?;
        }
        sender.collect(earlier)?;
        sender.follow_up()?;
        let Some(wake) = sender.tracker.settle(heard) else { return Ok(()) };
        std::thread::sleep(sender.tracker.until(wake));
    }
}

impl Sender {
    fn send(&mut self) -> Result<()> {
        let number = self.tracker.next_number();
        let query = self.questions.encode(number)?;
        let renewed = || self.spare.pop().filter(|socket| socket::renew(socket, self.server).is_ok());
        let opened = self.shared.take().or_else(renewed).map_or_else(|| socket::udp(self.server, self.is_fixed), Ok);
        let sent = self.tracker.now();
        let left = opened.and_then(|socket| {
            if !self.is_fixed {
                return socket.send(&query).map(|_| Some(socket));
            }
            let socket = self.shared.insert(socket);
            // The first attempt may only report that an earlier query bounced, and then sends nothing.
            socket.send(&query).or_else(|_| socket.send(&query)).map(|_| None)
        });
        self.tracker.attempt(sent, left);
        Ok(())
    }

    /// Takes in all that has come for the queries before this number.
    fn collect(&mut self, before: u64) -> io::Result<()> {
        self.wall_offset = self.tracker.wall_offset();
        if self.is_fixed {
            self.receive_shared();
            return Ok(());
        }
        for number in std::mem::replace(&mut self.unseen, before)..before {
            // Only now: a straggler's socket is known to the poll by its old number.
            let answered = self.receive(number).filter(|_| self.spare.len() < MOST_SPARE);
            self.spare.extend(answered);
            if let Some(Some(socket)) = self.tracker.waiting(number) {
                let registry = self.stragglers.registry();
                match registry.register(&mut SourceFd(&socket.as_raw_fd()), Token(number as usize), Interest::READABLE)
                {
                    Ok(()) => self.last_straggler = Some(number),
                    Err(_) => self.tracker.land(number, Reply::Abandoned),
                }
            }
        }
        while self.last_straggler.is_some_and(|last| last >= self.tracker.oldest()) {
            match self.stragglers.poll(&mut self.events, Some(Duration::ZERO)) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                polled => polled?,
            }
            let ready: Vec<Token> = self.events.iter().map(|event| event.token()).collect();
            ready.iter().for_each(|Token(number)| drop(self.receive(*number as u64)));
            if ready.len() < self.events.capacity() {
                break;
            }
        }
        Ok(())
    }

    /// Returns the query's socket if the server has replied.
    fn receive(&mut self, number: u64) -> Option<UdpSocket> {
        loop {
            let datagram = self.inbox.receive(self.tracker.waiting(number)?.as_ref()?)?;
            let (arrived, bounced) = (datagram.arrived, datagram.bounced);
            let Some(heard) = hear(&mut self.questions, number, &datagram) else { continue };
            if let Some(socket) = self.take_in(number, heard, arrived) {
                return socket.filter(|_| !bounced);
            }
        }
    }

    fn receive_shared(&mut self) {
        while let Some(datagram) = self.shared.as_ref().and_then(|shared| self.inbox.receive(shared)) {
            if let Some(count) = datagram.overflowed.filter(|count| *count != self.overflowed) {
                self.overflowed = count;
                self.tracker.overflowed();
            }
            let number = self.questions.number_of(datagram.packet, self.tracker.next_number());
            let Some(number) = number.filter(|number| self.tracker.waiting(*number).is_some()) else { continue };
            let arrived = datagram.arrived;
            if let Some(heard) = hear(&mut self.questions, number, &datagram) {
                self.take_in(number, heard, arrived);
            }
        }
    }

    /// Returns what the query waited on, if this ends it. `arrived` is the kernel's time stamp.
    fn take_in(&mut self, number: u64, heard: Decoded, arrived: Option<Micros>) -> Option<Option<UdpSocket>> {
        let arrived = arrived.map(|at| at - self.wall_offset);
        match heard {
            Decoded::Reply(reply) => self.tracker.land_at(number, reply, arrived),
            Decoded::Truncated => {
                self.truncated.push(Truncated { number, arrived: arrived.unwrap_or(self.tracker.now()) });
                None
            }
        }
    }

    /// Asks again over TCP for what was truncated, and takes in what has come that way.
    fn follow_up(&mut self) -> Result<()> {
        if self.over_tcp.is_none() && !self.truncated.is_empty() {
            self.over_tcp = Some(OverTcp::start(self.server, self.timeout)?);
        }
        let Some(over_tcp) = &self.over_tcp else { return Ok(()) };
        for truncated in self.truncated.drain(..) {
            let query = self.questions.encode(truncated.number)?;
            over_tcp.ask(truncated, query);
        }
        while let Some(Ended { number, arrived, reply }) = over_tcp.next_ended() {
            let reply = match reply {
                Ok(message) => self.questions.decode(number, &message).unwrap_or(Reply::Malformed),
                Err(error) if is_refusal(&error) || error.kind() == io::ErrorKind::UnexpectedEof => Reply::Rejected,
                Err(_) => Reply::Abandoned,
            };
            self.tracker.land_at(number, reply, Some(arrived));
        }
        Ok(())
    }
}

fn hear(questions: &mut Questions, number: u64, datagram: &Datagram<'_>) -> Option<Decoded> {
    if datagram.bounced { Some(Decoded::Reply(Reply::Rejected)) } else { questions.hear(number, datagram.packet) }
}
