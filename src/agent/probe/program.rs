//! A client that is a program of its own. It runs once for the whole stream, and is asked line by line, as
//! docs/probes.md says. The schedule and the clock stay with the agent.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use hickory_proto::rr::RecordType;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

use super::glibc;
use super::tracker::{QueryTracker, Received};
use super::wire::Questions;
use crate::history::Reply;
use crate::model::{Answer, Micros, SECOND, StreamSpec};

/// A look-up that the program has not ended by then has timed out. Go's longest takes 40 s.
const LONGEST_LOOK_UP: Micros = 60 * SECOND;

pub fn run(spec: &StreamSpec, command: &[String], questions: Questions, tracker: QueryTracker<Micros>) -> Result<()> {
    glibc::require_query(&questions.nth(0)?)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(converse(spec, command, questions, tracker))
}

/// The tracker keeps the moment at which each look-up began.
async fn converse(
    spec: &StreamSpec,
    command: &[String],
    questions: Questions,
    mut tracker: QueryTracker<Micros>,
) -> Result<()> {
    let (program, arguments) = command.split_first().context("the client has no command")?;
    let child =
        Command::new(program).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn();
    let mut child = child.with_context(|| format!("cannot start the client {program}"))?;
    let (mut input, output) = child.stdin.take().zip(child.stdout.take()).context("the client has no pipes")?;
    let (mut replies, mut unsent) = (BufReader::new(output).split(b'\n'), VecDeque::<u8>::new());
    loop {
        while tracker.take_slot() {
            let (number, now) = (tracker.next_number(), tracker.now());
            unsent.extend(format!("{number} {}\n", questions.nth(number)?.name.to_ascii()).bytes());
            tracker.launch(now, now);
        }
        let (oldest, now) = (tracker.oldest(), tracker.now());
        if tracker.waiting(oldest).is_some_and(|began| now - *began >= LONGEST_LOOK_UP) {
            tracker.land(oldest, Reply::Timeout);
            continue;
        }
        let Some(wake) = tracker.settle(now) else { return Ok(()) };
        let line = tokio::select! {
            biased;
            line = replies.next_segment() => match line? {
                Some(line) => Some(String::from_utf8_lossy(&line).into_owned()),
                None => bail!("the client {program} has closed its output, or has ended"),
            },
            // A program that does not read must not hold up the schedule.
            written = input.write_buf(&mut unsent), if !unsent.is_empty() => {
                written.with_context(|| format!("the client {program} has closed its input, or has ended"))?;
                None
            }
            () = tokio::time::sleep(tracker.until(wake)) => None,
        };
        tracker.woke();
        let Some(line) = line else { continue };
        let (id, rest) = line.trim().split_once(' ').unwrap_or_default();
        let Ok(number) = id.parse() else {
            eprintln!("the client wrote {line:?}");
            continue;
        };
        if let Some(began) = tracker.waiting(number).copied() {
            let waited = Duration::from_micros((tracker.now() - began) as u64);
            let reply = reply(rest, spec.query_type.0, waited);
            tracker.land(
                number,
                reply.with_context(|| format!("the client {program} wrote {line:?}, which is no reply"))?,
            );
        }
    }
}

/// What follows the id. `None` if it breaks the protocol.
fn reply(text: &str, wanted: RecordType, waited: Duration) -> Option<Received> {
    let words: Vec<&str> = text.split_whitespace().collect();
    let answer = match words[..] {
        ["ok", ref addresses @ ..] => {
            let addresses: Option<Vec<IpAddr>> = addresses.iter().map(|address| address.parse().ok()).collect();
            glibc::answer(&addresses?, wanted)
        }
        ["error", "nxdomain", ..] => Answer::NxDomain,
        ["error", "nodata", ..] => Answer::Records(Vec::new()),
        ["error", "timeout", ..] => return Some(Reply::Timeout),
        ["error", "servfail", ..] => return Some(Reply::ServFail),
        ["error", "refused", ..] => return Some(Reply::Refused),
        ["error", "rejected", ..] => return Some(Reply::Rejected),
        ["error", ..] => return Some(glibc::failure(waited)),
        _ => return None,
    };
    Some(Reply::Answer((answer, 0)))
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use rstest::rstest;

    use super::*;
    use crate::agent::probe::Control;
    use crate::history::{Samples, SegmentReader};
    use crate::model::{Client, Span};

    /// Three look-ups by a shell script.
    fn asked(script: &str) -> Result<Vec<String>> {
        let spec =
            StreamSpec { client: Client::Own, interval: Span::millis(200), ..StreamSpec::for_tests("db.example") };
        let (output, chunks) = mpsc::channel();
        let control = Control { duration: Some(Span::millis(500)), ..Control::default() };
        let tracker = QueryTracker::new(&spec, ([127, 0, 0, 1], 53).into(), control, output);
        run(&spec, &["sh", "-c", script].map(str::to_owned), Questions::new(&spec)?, tracker)?;
        let mut samples = Samples::default();
        SegmentReader::default().feed(&chunks.iter().flatten().collect::<Vec<u8>>(), &mut samples)?;
        let said = |reply: Reply| format!("{:?}", reply.map(|number| samples.answers[number as usize].0.to_string()));
        Ok(samples.list.iter().map(|sample| said(sample.reply)).collect())
    }

    #[test]
    fn replies_may_come_in_any_order_and_among_other_output() {
        let script = r#"echo Starting up; read -r first name; printf '\377\n'
            while read -r id name && [ "$name" = db.example ]; do
                printf '%s ok ::1 192.0.2.2 192.0.2.1 192.0.2.2\r\n' "$id"; echo "$first error nxdomain"
            done"#;
        let replies = asked(script).unwrap();
        assert_eq!(replies[..2], ["Answer(\"NXDOMAIN\")", "Answer(\"192.0.2.1, 192.0.2.2\")"]);
    }

    #[rstest]
    #[case("read -r id name; echo $id fine; cat", "wrote \"0 fine\", which is no reply")]
    #[case("read -r id name; echo $id ok db; cat", "which is no reply")]
    #[case("exit 0", "or has ended")]
    fn a_program_that_breaks_the_protocol_ends_the_stream(#[case] script: &str, #[case] words: &str) {
        let error = asked(script).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }

    #[rstest]
    #[case("error timeout", 0, Reply::Timeout)]
    #[case("error rejected by the peer", 9, Reply::Rejected)]
    #[case("error Try again", 0, Reply::ServFail)]
    #[case("error Try again", 5, Reply::Timeout)]
    fn an_error_in_other_words_is_told_by_its_time(#[case] text: &str, #[case] seconds: u64, #[case] is: Received) {
        assert_eq!(reply(text, RecordType::A, Duration::from_secs(seconds)), Some(is));
    }
}
