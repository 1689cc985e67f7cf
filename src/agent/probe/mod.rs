//! Sends one stream of queries on a fixed schedule, whether or not earlier ones were answered.

mod control;
pub mod glibc;
mod program;
mod resolver;
#[cfg(target_os = "linux")]
mod socket;
#[cfg(target_os = "linux")]
mod tcp;
#[cfg(test)]
mod tests;
mod tracker;
#[cfg(target_os = "linux")]
mod truncated;
#[cfg(target_os = "linux")]
mod udp;
pub mod wire;

use std::net::SocketAddr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc;

use anyhow::{Context, Result, ensure};
use nix::fcntl::{FcntlArg, fcntl};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

pub use self::control::Control;
use self::tracker::QueryTracker;
use self::wire::Questions;
use crate::model::{Client, Library, ResolvConf, StreamSpec};

/// Where the agent's files have a program for each library that was built.
pub const CLIENTS_DIR: &str = "/opt/dnsdrill/clients";

/// Runs a stream on this thread, and sends its segment to `output` piece by piece. `command` starts a client
/// of the user's own.
pub fn run(spec: &StreamSpec, command: &[String], control: Control, output: mpsc::Sender<Vec<u8>>) -> Result<()> {
    let server = spec.server.map_or_else(first_name_server, Ok)?;
    let questions = Questions::new(spec)?;
    make_room_for_sockets(spec)?;
    match spec.client {
        Client::Hickory | Client::Glibc => {
            resolver::run(spec, questions, QueryTracker::new(spec, server, control, output))
        }
        Client::Own => program::run(spec, command, questions, QueryTracker::new(spec, server, control, output)),
        Client::Library(Library { name, .. }) => {
            let path = format!("{CLIENTS_DIR}/{name}");
            let remedy = format!("run `dnsdrill build-clients {name}`, and write the image again");
            ensure!(std::fs::exists(&path)?, "the agent's image has no client {name}: {remedy}");
            program::run(spec, &[path], questions, QueryTracker::new(spec, server, control, output))
        }
        #[cfg(target_os = "linux")]
        Client::Tcp => tcp::run(server, questions, QueryTracker::new(spec, server, control, output)),
        #[cfg(not(target_os = "linux"))]
        _ => anyhow::bail!(
            "this probe needs Linux's timers and its queue of ICMP errors\n  help: use --resolver, or run it on Linux"
        ),
        #[cfg(target_os = "linux")]
        Client::Udp | Client::UdpFixedPort => {
            udp::run(spec, server, questions, || QueryTracker::new(spec, server, control, output))
        }
    }
}

/// Into a black hole, every query holds a socket for its whole timeout. So may one on a fixed port, once it is truncated.
fn make_room_for_sockets(spec: &StreamSpec) -> Result<()> {
    /// Of all streams of this process.
    static SOCKETS: AtomicU64 = AtomicU64::new(64);

    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files).ok();
    // A process with threads stalls for several milliseconds whenever its table of files grows. It never shrinks, so one
    // high descriptor now keeps those stalls out of the first second of an outage.
    let own = (spec.timeout.micros() / spec.interval.micros().max(1)) as u64 * 5 / 4;
    let highest = (SOCKETS.fetch_add(own, Ordering::Relaxed) + own).min(most_files - 1).min(1 << 16);
    fcntl(std::io::stderr(), FcntlArg::F_DUPFD_CLOEXEC(highest as i32)).and_then(nix::unistd::close).ok();
    Ok(())
}

fn first_name_server() -> Result<SocketAddr> {
    let text = std::fs::read_to_string("/etc/resolv.conf").context("cannot read resolv.conf")?;
    ResolvConf::parse(&text).first_server().context("resolv.conf names no server")
}
