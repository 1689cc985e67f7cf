use std::net::Ipv6Addr;
use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;
use hickory_proto::rr::RecordType;

use super::exit::{Exit, bad_input};
use super::limits::LimitArgs;
use super::print::{Format, print};
use super::question::{Question, QuestionArgs};
use super::runtime::with_runtime;
use crate::history::Stream;
use crate::model::{Client, Diagnostic, Expected, QueryType, Span, StreamSpec, Truth, TruthChange};
use crate::report::{self, Report};
use crate::run::Batch;
use crate::run::provider::Local;
use crate::scenario::step::ObserveUntilSignal;
use crate::scenario::{Action, Ask, Plan, Step};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    question: QuestionArgs,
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
    /// Ctrl-C ends it earlier, and a second one without a result. Under 1s it is too short to pass the default limits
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
    let stream = stream(&args).map_err(bad_input)?;
    let slo = args.limits.slo(stream.spec.interval).map_err(bad_input)?;
    // With --previous the record has changed as the run starts.
    let id = (!args.previous.is_empty()).then_some("change");
    let steps = vec![Step::new(id, Action::ObserveUntilSignal(ObserveUntilSignal(Some(args.duration))))];
    let plans = [Plan { slo, steps, probes: Vec::new(), ..Plan::new("probe") }];
    let mut machine = Local::new(stream, args.duration).map_err(bad_input)?;
    with_runtime(async |interrupt| {
        interrupt.end_at_second_ctrl_c();
        let (results, outcome) = Batch { out: None, jobs: 1, keep: false, interrupt }.run(&plans, &mut machine).await;
        outcome?;
        let outages: String = results.iter().flat_map(|result| &result.streams).map(report::outages).collect();
        print(&match format {
            Format::Json => Report::of(&results).json(),
            Format::Text | Format::Github => outages + &Report::of(&results).text(),
        })?;
        Ok(Exit::of_runs(&results))
    })
}

fn stream(args: &Args) -> Result<Stream, Diagnostic> {
    let Question { server, name, query_type } = args.question.question(Path::new("/etc/resolv.conf"))?;
    let client = match args.socket {
        _ if args.tcp => Client::Tcp,
        _ if args.resolver => Client::Hickory,
        Socket::Fresh => Client::Udp,
        Socket::Fixed => Client::UdpFixedPort,
    };
    let (interval, timeout) =
        (args.interval.unwrap_or(client.default_interval()), args.timeout.unwrap_or(client.default_timeout()));
    client.validate_schedule(interval, timeout)?;
    client.validate_name(&name)?;
    if args.duration.0.is_zero() {
        return Err(Diagnostic::new("a duration of 0 measures nothing").help("write one such as 10s"));
    }
    let expects_ipv6 = args.expect.iter().any(|data| data.parse::<Ipv6Addr>().is_ok());
    let query_type = query_type.unwrap_or(QueryType(if expects_ipv6 { RecordType::AAAA } else { RecordType::A }));
    let expected =
        |data: &[String]| -> Result<Expected, Diagnostic> { Ok(Ask::expected(&Ask::spell(query_type, data)?)) };
    let truth = match args.previous.as_slice() {
        [] => expected(&args.expect)?.into(),
        previous => Truth {
            initial: expected(previous)?,
            changes: vec![TruthChange { begun: 0, done: 0, to: expected(&args.expect)? }],
        },
    };

    let spec =
        StreamSpec { server: Some(server), client, interval, timeout, ..StreamSpec::new("probe", &name, query_type) };
    Ok(Stream::new("probe", "local", spec, truth))
}
