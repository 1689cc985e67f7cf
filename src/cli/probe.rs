use std::convert::Infallible;
use std::net::{Ipv6Addr, SocketAddr};
use std::sync::atomic::Ordering;
use std::sync::mpsc;

use anyhow::Result;
use clap::ValueEnum;
use hickory_proto::rr::RecordType;

use super::exit::{Exit, bad_input, with_help};
use super::{Format, print, tell, with_runtime};
use crate::agent::probe::{self, Control};
use crate::history::{About, History, Recording, Source, Stream};
use crate::host::{Interrupt, Screen};
use crate::model::conntrack::Table;
use crate::model::{self, Client, Expected, Objective, QueryType, Slo, Span, StreamSpec, Truth, TruthChange};
use crate::report::{self, Report};
use crate::scenario::Ask;
use crate::verdict;

#[derive(clap::Args)]
pub struct Args {
    /// Whom to ask; the port may be left out for 53
    #[arg(long, value_name = "IP:PORT", value_parser = model::parse_server)]
    server: SocketAddr,
    /// What to ask for
    #[arg(long, value_parser = |name: &str| model::parse_name(name).map(|_| name.to_owned()))]
    name: String,
    /// [default: A, or AAAA if an IPv6 address is expected]
    #[arg(long = "type", value_name = "TYPE")]
    query_type: Option<QueryType>,
    /// The whole answer: repeat it for several records, or write nxdomain or nodata [default: any record]
    #[arg(long, value_name = "IP")]
    expect: Vec<String>,
    /// The answer that was right until now: it counts as ok for its TTL, and then as stale
    #[arg(long, value_name = "IP", requires = "expect")]
    previous: Vec<String>,
    /// [default: 10ms; 200ms with --resolver]
    #[arg(long, value_name = "D")]
    interval: Option<Span>,
    /// [default: 1s; 5s with --resolver]
    #[arg(long, value_name = "D")]
    timeout: Option<Span>,
    /// Ctrl-C ends it earlier
    #[arg(long, value_name = "D", default_value = "10s")]
    duration: Span,
    /// A new UDP source port for each query, or one for all
    #[arg(long, value_enum, default_value_t = Socket::Fresh)]
    socket: Socket,
    /// A new TCP connection for each query
    #[arg(long, conflicts_with_all = ["socket", "resolver"])]
    tcp: bool,
    /// Ask as an application would, with retries; a look-up of over 1s is slow
    #[arg(long, conflicts_with = "socket")]
    resolver: bool,
    #[command(flatten)]
    limits: Limits,
}

#[derive(clap::Args)]
pub struct Limits {
    /// Fail on a longer run of failed queries
    #[arg(long, value_name = "D")]
    max_gap: Option<Span>,
    /// Fail on a longer time with any loss [default: 1s, unless --max-gap is given]
    #[arg(long, value_name = "D")]
    max_disruption: Option<Span>,
}

impl Limits {
    pub fn slo(&self) -> Vec<Slo> {
        let max_disruption = self.max_disruption.or(self.max_gap.is_none().then_some(Span::secs(1)));
        let objectives = [self.max_gap.map(Objective::MaxGap), max_disruption.map(Objective::MaxDisruption)];
        objectives.into_iter().flatten().map(Slo::new).collect()
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Socket {
    Fresh,
    Fixed,
}

pub fn run(args: Args, format: Format) -> Result<Exit> {
    let mut history = plan(&args).map_err(|message| bad_input(with_help(message)))?;
    let settings: String = Table::FILES.iter().filter_map(|file| std::fs::read_to_string(file).ok()).collect();
    if let Some(table) = Table::parse(&settings).map(|table| table.for_as_long_as(args.duration)) {
        history.about.notes.extend(table.admit([(String::new(), &history.streams[0].spec)], 0).map_err(bad_input)?);
        history.about.notes.iter().for_each(|note| tell(&format!("warning: {note}")));
    }
    with_runtime(async |interrupt| {
        let mut samples = record(&args, &mut history, interrupt).await?;
        let Ok(result) = verdict::judge(&history, |_| Ok::<_, Infallible>(std::mem::take(&mut samples)));
        let results = [result];
        print(&match format {
            Format::Json => Report::of(&results).json(),
            Format::Text => report::outages(&results[0].streams[0]) + &Report::of(&results).text(),
        })?;
        Ok(Exit::of_runs(&results))
    })
}

/// A history with all but its times.
fn plan(args: &Args) -> Result<History, String> {
    let client = match args.socket {
        _ if args.tcp => Client::Tcp,
        _ if args.resolver => Client::Hickory,
        Socket::Fresh => Client::Udp,
        Socket::Fixed => Client::UdpFixedPort,
    };
    let (interval, timeout) =
        (args.interval.unwrap_or(client.default_interval()), args.timeout.unwrap_or(client.default_timeout()));
    client.check_schedule(interval, timeout)?;
    if args.duration.0.is_zero() {
        return Err("a duration of 0 measures nothing\nwrite one such as 10s".to_owned());
    }
    let expects_ipv6 = args.expect.iter().any(|data| data.parse::<Ipv6Addr>().is_ok());
    let query_type = args.query_type.unwrap_or(QueryType(if expects_ipv6 { RecordType::AAAA } else { RecordType::A }));
    let expected = |data: &[String]| -> Result<Expected, String> { Ok(Ask::expected(&Ask::spell(query_type, data)?)) };
    let truth = match args.previous.as_slice() {
        [] => expected(&args.expect)?.into(),
        previous => Truth {
            initial: expected(previous)?,
            changes: vec![TruthChange { begun: 0, done: 0, to: expected(&args.expect)? }],
        },
    };

    let (key, name) = ("probe".to_owned(), args.name.clone());
    let spec = StreamSpec {
        key,
        server: Some(args.server),
        each_replica: false,
        name,
        query_type,
        unique: false,
        client,
        interval,
        timeout,
    };
    Ok(History {
        about: About { scenario: "probe".to_owned(), variant: "default".to_owned(), ..About::default() },
        slo: args.limits.slo(),
        versions: [("dnsdrill".to_owned(), env!("CARGO_PKG_VERSION").to_owned())].into(),
        streams: vec![Stream::new("probe", "local", spec, truth)],
        ..History::default()
    })
}

async fn record(args: &Args, history: &mut History, interrupt: &Interrupt) -> Result<Recording> {
    let stream = &mut history.streams[0];
    let progress = Screen::new().job("probe");
    progress.begin(format!(
        "asking {} for {} every {}, for {}",
        args.server, args.name, stream.spec.interval, args.duration
    ));
    let control = Control { duration: Some(args.duration), ..Control::default() };
    let (stop, spec) = (control.stop.clone(), stream.spec.clone());
    let (output, chunks) = mpsc::channel();
    let mut probing = tokio::task::spawn_blocking(move || probe::run(&spec, control, output));
    tokio::select! {
        ended = &mut probing => ended??,
        () = interrupt.arrived() => {
            stop.store(true, Ordering::Relaxed);
            probing.await??;
        }
    }

    let mut samples = Recording::default();
    samples.add(Source::Memory(chunks.iter().flatten().collect()), 0)?;
    history.start = samples.started().unwrap_or_default();
    // Slots that were missed after the last sample belong to the run too: nothing shows that all was well in them.
    let last = samples.last_sent().unwrap_or(history.start);
    let missed_since = samples.missed(|at| at >= last);
    history.end = last + missed_since as i64 * stream.spec.interval.micros();
    stream.truth.changes.iter_mut().for_each(|change| change.done = history.start);
    Ok(samples)
}
