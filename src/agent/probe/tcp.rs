//! The TCP client: one connection and one message for each sample.

use std::io::{self, ErrorKind, Read, Write};
use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd};
use std::time::Duration;

use anyhow::Result;
use mio::net::TcpStream;
use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token};
use nix::sys::timerfd::{ClockId, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};

use super::tracker::QueryTracker;
use super::wire::Questions;
use crate::history::Reply;

/// Any other token is the number of a query.
const TIMER: Token = Token(usize::MAX);

pub fn run(server: SocketAddr, mut questions: Questions, mut tracker: QueryTracker<Exchange>) -> Result<()> {
    let mut poll = Poll::new()?;
    // A poll's own time-out counts whole milliseconds, which is too coarse for the schedule.
    let timer = TimerFd::new(ClockId::CLOCK_MONOTONIC, TimerFlags::TFD_NONBLOCK)?;
    poll.registry().register(&mut SourceFd(&timer.as_fd().as_raw_fd()), TIMER, Interest::READABLE)?;

    let (mut events, mut buffer) = (Events::with_capacity(1024), vec![0; 65536]);
    loop {
        while tracker.take_slot() {
            let number = tracker.next_number();
            let (query, sent) = (questions.encode(number)?, tracker.now());
            let started = Exchange::start(server, &query).and_then(|mut exchange| {
                let interest = Interest::READABLE | Interest::WRITABLE;
                poll.registry().register(&mut exchange.stream, Token(number as usize), interest).map(|()| exchange)
            });
            tracker.attempt(sent, started);
        }
        let Some(wake) = tracker.settle(tracker.now()) else { return Ok(()) };
        // A time of zero would switch the timer off.
        let wait = tracker.until(wake).max(Duration::from_micros(1));
        timer.set(Expiration::OneShot(wait.into()), TimerSetTimeFlags::empty())?;
        match poll.poll(&mut events, None) {
            Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error.into()),
            _ => tracker.woke(),
        }
        for Token(number) in events.iter().map(|event| event.token()).filter(|token| *token != TIMER) {
            let number = number as u64;
            while let Some(exchange) = tracker.waiting(number) {
                let reply = match exchange.advance(&mut buffer) {
                    Progress::Waiting => break,
                    Progress::Message(message) => questions.decode(number, &message),
                    Progress::Refused => Some(Reply::Rejected),
                    Progress::Torn => Some(Reply::Malformed),
                };
                if let Some(reply) = reply {
                    tracker.land(number, reply);
                }
            }
        }
    }
}

/// One query on a connection of its own.
pub struct Exchange {
    stream: TcpStream,
    unsent: Vec<u8>,
    received: Vec<u8>,
}

enum Progress {
    Waiting,
    Message(Vec<u8>),
    /// Reset, or closed without a word.
    Refused,
    /// Closed in the middle of a message.
    Torn,
}

impl Exchange {
    fn start(server: SocketAddr, query: &[u8]) -> io::Result<Self> {
        let unsent = [&(query.len() as u16).to_be_bytes()[..], query].concat();
        Ok(Self { stream: TcpStream::connect(server)?, unsent, received: Vec::new() })
    }

    fn advance(&mut self, buffer: &mut [u8]) -> Progress {
        loop {
            if let Some((length, rest)) = self.received.split_first_chunk()
                && let Some(message) = rest.get(..u16::from_be_bytes(*length).into())
            {
                let message = message.to_vec();
                self.received.drain(..2 + message.len());
                return Progress::Message(message);
            }
            let moved = if self.unsent.is_empty() {
                self.stream.read(buffer).inspect(|length| self.received.extend(&buffer[..*length]))
            } else {
                self.stream.write(&self.unsent).inspect(|length| drop(self.unsent.drain(..*length)))
            };
            match moved {
                Ok(1..) => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Progress::Waiting,
                _ if self.received.is_empty() => return Progress::Refused,
                _ => return Progress::Torn,
            }
        }
    }
}
