//! Asks again over TCP after a truncated reply, as clients do. That has a thread of its own, since the UDP probe
//! sleeps between its queries.

use std::io;
use std::net::SocketAddr;
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::model::{Micros, Span};

pub struct Truncated {
    pub number: u64,
    pub arrived: Micros,
}

/// How one query's exchange over TCP has ended. One that times out has none.
pub struct Ended {
    pub number: u64,
    /// Without the time for which the truncated reply lay in its socket, which no client would have waited.
    pub arrived: Micros,
    pub reply: io::Result<Vec<u8>>,
}

pub struct OverTcp {
    queries: UnboundedSender<(Truncated, Vec<u8>)>,
    ended: mpsc::Receiver<Ended>,
}

impl OverTcp {
    pub fn start(server: SocketAddr, timeout: Span) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let ((queries, mut asked), (tell, ended)) = (unbounded_channel::<(Truncated, Vec<u8>)>(), mpsc::channel());
        let serve = async move {
            while let Some((Truncated { number, arrived }, query)) = asked.recv().await {
                let tell = tell.clone();
                tokio::spawn(tokio::time::timeout(timeout.0, async move {
                    let (start, reply) = (Instant::now(), exchange(server, &query).await);
                    tell.send(Ended { number, arrived: arrived + start.elapsed().as_micros() as Micros, reply }).ok();
                }));
            }
        };
        thread::Builder::new().spawn(move || runtime.block_on(serve))?;
        Ok(Self { queries, ended })
    }

    pub fn ask(&self, truncated: Truncated, query: Vec<u8>) {
        self.queries.send((truncated, query)).ok();
    }

    pub fn next_ended(&self) -> Option<Ended> {
        self.ended.try_recv().ok()
    }
}

async fn exchange(server: SocketAddr, query: &[u8]) -> io::Result<Vec<u8>> {
    let mut stream = TcpStream::connect(server).await?;
    stream.write_all(&[&(query.len() as u16).to_be_bytes()[..], query].concat()).await?;
    let mut reply = vec![0; stream.read_u16().await?.into()];
    stream.read_exact(&mut reply).await?;
    Ok(reply)
}
