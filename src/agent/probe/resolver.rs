//! The clients that look a name up as an application would: search list, retries, A and AAAA together.

use anyhow::Result;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use hickory_proto::op::{Query, ResponseCode};
use hickory_proto::rr::RecordType;
use hickory_resolver::Resolver;
use hickory_resolver::config::{LookupIpStrategy, NameServerConfig, ResolveHosts, ResolverConfig, ResolverOpts};
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::net::{DnsError, NetError};

use super::glibc;
use super::tracker::{QueryTracker, Received};
use super::wire::{self, Questions};
use crate::history::Reply;
use crate::model::{Answer, Client, StreamSpec};

/// One for each look-up by glibc that is in flight.
const MOST_THREADS: usize = 20_000;

pub fn run(spec: &StreamSpec, questions: Questions, mut tracker: QueryTracker<()>) -> Result<()> {
    let (config, options) = configure(spec)?;
    if spec.client == Client::Glibc {
        glibc::require_query(&questions.nth(0)?)?;
    }
    let runtime =
        tokio::runtime::Builder::new_current_thread().max_blocking_threads(MOST_THREADS).enable_all().build()?;
    runtime.block_on(async {
        let mut lookups = FuturesUnordered::new();
        loop {
            while tracker.take_slot() {
                let number = tracker.next_number();
                let question = questions.nth(number)?;
                let lookup = if spec.client == Client::Glibc {
                    let blocking = async move { tokio::task::spawn_blocking(move || glibc::look_up(&question)).await };
                    blocking.map(|reply| reply.unwrap_or(Reply::Abandoned)).boxed_local()
                } else {
                    // A resolver of its own, since one resolver merges equal look-ups that overlap.
                    let builder = Resolver::builder_with_config(config.clone(), TokioRuntimeProvider::default());
                    let resolver = builder.with_options(options.clone()).build()?;
                    async move { look_up(&resolver, question).await }.boxed_local()
                };
                tracker.launch(tracker.now(), ());
                lookups.push(lookup.map(move |reply| (number, reply)));
            }
            let Some(wake) = tracker.settle(tracker.now()) else { return Ok(()) };
            let done = tokio::select! {
                Some(done) = lookups.next() => Some(done),
                () = tokio::time::sleep(tracker.until(wake)) => None,
            };
            tracker.woke();
            if let Some((number, reply)) = done {
                tracker.land(number, reply);
            }
        }
    })
}

fn configure(spec: &StreamSpec) -> Result<(ResolverConfig, ResolverOpts)> {
    let (config, mut options) = match spec.server {
        None => hickory_resolver::system_conf::read_system_conf()?,
        Some(server) => {
            let mut name_server = NameServerConfig::udp_and_tcp(server.ip());
            name_server.connections.iter_mut().for_each(|connection| connection.port = server.port());
            (ResolverConfig::from_name_servers(vec![name_server]), ResolverOpts::default())
        }
    };
    if spec.timeout != spec.client.default_timeout() {
        options.timeout = spec.timeout.0;
    }
    options.cache_size = 0;
    options.use_hosts_file = ResolveHosts::Never;
    options.ip_strategy = LookupIpStrategy::Ipv4AndIpv6;
    Ok((config, options))
}

async fn look_up(resolver: &Resolver<TokioRuntimeProvider>, question: Query) -> Received {
    let found = match question.query_type {
        RecordType::A | RecordType::AAAA => {
            resolver.lookup_ip(question.name).await.map(|found| found.as_lookup().clone())
        }
        other => resolver.lookup(question.name, other).await,
    };
    match found {
        Ok(found) => {
            let asked = Query::query(found.query().name.clone(), question.query_type);
            match wire::answer(&asked, found.answers()) {
                // The other address family answered.
                (Answer::Unrelated, ttl) => Reply::Answer((Answer::Records(Vec::new()), ttl)),
                answer => Reply::Answer(answer),
            }
        }
        Err(NetError::Dns(DnsError::NoRecordsFound(none))) => {
            let answer = if none.response_code == ResponseCode::NXDomain {
                Answer::NxDomain
            } else if wire::is_referral(none.authorities.as_deref().unwrap_or_default()) {
                return Reply::Referral;
            } else {
                Answer::Records(Vec::new())
            };
            Reply::Answer((answer, none.negative_ttl.unwrap_or(0)))
        }
        Err(NetError::Dns(DnsError::ResponseCode(code))) => wire::failure(code),
        Err(NetError::Timeout) => Reply::Timeout,
        Err(NetError::Io(_) | NetError::NoConnections | NetError::ConnectionClosed) => Reply::Rejected,
        Err(_) => Reply::Malformed,
    }
}
