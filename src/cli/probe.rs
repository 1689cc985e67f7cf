use std::net::{Ipv6Addr, SocketAddr};
use std::sync::atomic::Ordering;
use std::sync::mpsc;

use anyhow::Result;
use bytes::Bytes;
use clap::ValueEnum;
use hickory_proto::rr::RecordType;

use super::exit::{Exit, bad_input};
use super::limits::LimitArgs;
use super::{Format, print, tell, with_runtime};
use crate::agent::probe::{self, Control};
use crate::analysis::verdict;
use crate::history::{About, History, Recording, Source, StepRecord, Stream};
use crate::host::{Interrupt, Screen};
use crate::model::conntrack::Table;
use crate::model::{
    self, Client, Deadline, Diagnostic, Expected, Objective, QueryType, SECOND, Slo, Span, StreamSpec, Truth,
    TruthChange,
};
use crate::report::{self, Report};
use crate::scenario::Ask;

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
    /// The answer that was right until now: it is ok for its TTL and then stale, and the new one must come
    #[arg(long, value_name = "IP", requires = "expect")]
    previous: Vec<String>,
    /// [default: 10ms; 200ms with --resolver]
    #[arg(long, value_name = "D")]
    interval: Option<Span>,
    /// [default: 1s; 5s with --resolver]
    #[arg(long, value_name = "D")]
    timeout: Option<Span>,
    /// Ctrl-C ends it earlier. Under 1s it is too short to pass the default limits
    #[arg(long, value_name = "D", default_value = "10s")]
    duration: Span,
    /// A new UDP source port for each query, or one for all
    #[arg(long, value_enum, default_value_t = Socket::Fresh)]
    socket: Socket,
    /// A new TCP connection for each query
    #[arg(long, conflicts_with_all = ["socket", "resolver"])]
    tcp: bool,
    /// Ask as an application would, with retries
    #[arg(long, conflicts_with = "socket")]
    resolver: bool,
    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Socket {
    Fresh,
    Fixed,
}

pub fn run(args: Args, format: Format) -> Result<Exit> {
    let mut history = plan(&args).map_err(bad_input)?;
    let settings: String = Table::FILES.iter().filter_map(|file| std::fs::read_to_string(file).ok()).collect();
    if let Some(table) = Table::parse(&settings).map(|table| table.for_as_long_as(args.duration)) {
        history.about.notes.extend(table.admit([(String::new(), &history.streams[0].spec)], 0).map_err(bad_input)?);
        history.about.notes.iter().for_each(|note| tell(&format!("warning: {note}")));
    }
    with_runtime(async |interrupt| {
        let segment = record(&args, &history.streams[0], interrupt).await?;
        let load = || {
            let mut samples = Recording::default();
            samples.add(Source::Memory(segment.clone()), 0).map(|()| samples)
        };
        add_times(&mut history, &load()?);
        let results = [verdict::judge(&history, |_| load())?];
        print(&match format {
            Format::Json => Report::of(&results).json(),
            Format::Text => report::outages(&results[0].streams[0]) + &Report::of(&results).text(),
        })?;
        Ok(Exit::of_runs(&results))
    })
}

/// A history with all but its times.
fn plan(args: &Args) -> Result<History, Diagnostic> {
    let client = match args.socket {
        _ if args.tcp => Client::Tcp,
        _ if args.resolver => Client::Hickory,
        Socket::Fresh => Client::Udp,
        Socket::Fixed => Client::UdpFixedPort,
    };
    let (interval, timeout) =
        (args.interval.unwrap_or(client.default_interval()), args.timeout.unwrap_or(client.default_timeout()));
    client.validate_schedule(interval, timeout)?;
    client.validate_name(&args.name)?;
    if args.duration.0.is_zero() {
        return Err(Diagnostic::new("a duration of 0 measures nothing").help("write one such as 10s"));
    }
    let expects_ipv6 = args.expect.iter().any(|data| data.parse::<Ipv6Addr>().is_ok());
    let query_type = args.query_type.unwrap_or(QueryType(if expects_ipv6 { RecordType::AAAA } else { RecordType::A }));
    let expected =
        |data: &[String]| -> Result<Expected, Diagnostic> { Ok(Ask::expected(&Ask::spell(query_type, data)?)) };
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
        slo: args.limits.slo(interval)?,
        versions: [("dnsdrill".to_owned(), env!("CARGO_PKG_VERSION").to_owned())].into(),
        streams: vec![Stream::new("probe", "local", spec, truth)],
        ..History::default()
    })
}

async fn record(args: &Args, stream: &Stream, interrupt: &Interrupt) -> Result<Bytes> {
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
    Ok(chunks.iter().flatten().collect())
}

fn add_times(history: &mut History, samples: &Recording) {
    let stream = &mut history.streams[0];
    let (start, interval) = (samples.summary().starts.first().copied().unwrap_or_default(), stream.spec.interval);
    // Slots that were missed after the last sample belong to the run too: nothing shows that all was well in them.
    let last = samples.last_sent().unwrap_or(start);
    (history.start, history.end) = (start, last + samples.missed(|at| at >= last) as i64 * interval.micros());

    // With --previous the record has changed as the run starts, and the new answer must come before it ends.
    if let Some(change) = stream.truth.changes.first_mut() {
        (change.begun, change.done) = (start, start);
        let step =
            StepRecord::begin(Some("change".to_owned()), "observe".to_owned(), "await the new answer".to_owned());
        history.steps.push(StepRecord { start, end: history.end, ..step });
        let within = Span::secs(((history.end - start + interval.micros()) / SECOND) as u64 + 1);
        history.slo.push(Slo::new(Objective::MaxPropagation(Deadline { after: "change".to_owned(), within })));
    }
}
