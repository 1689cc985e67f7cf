//! Compares each reply with the truth of its moment.

use crate::history::{Clock, Reply, Sample, Samples, Stream};
use crate::model::{Answer, Micros, Outcome, SECOND, Truth};

/// A right answer that takes longer is slow.
const IN_TIME: Micros = SECOND;

/// A sample on the harness's clock, with what it says about the server.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub at: Micros,
    pub latency: u32,
    /// `None` if it says nothing, because the probe may be to blame.
    pub outcome: Option<Outcome>,
    /// The answer was true before a change, and no longer is.
    pub outdated: bool,
    pub reply: Reply,
}

#[inline]
pub fn classify(stream: &Stream, clock: Clock, recorded: &Samples, sample: &Sample) -> Point {
    let (at, latency) = (sample.sent - clock.offset, Micros::from(sample.latency));
    let (outcome, outdated) = match sample.reply {
        Reply::Answer(number) => {
            let (answer, ttl) = &recorded.answers[number as usize];
            let (outcome, outdated) =
                compare(&stream.truth, answer, *ttl, at - clock.error, at + latency + clock.error);
            (Some(if outcome == Outcome::Ok && latency > IN_TIME { Outcome::Slow } else { outcome }), outdated)
        }
        Reply::ServFail => (Some(Outcome::ServFail), false),
        Reply::Refused => (Some(Outcome::Refused), false),
        Reply::NotImp => (Some(Outcome::NotImp), false),
        Reply::FormErr => (Some(Outcome::FormErr), false),
        Reply::Referral => (Some(Outcome::Referral), false),
        Reply::Rejected => (Some(Outcome::Rejected), false),
        Reply::Timeout => (Some(Outcome::Timeout), false),
        Reply::Malformed => (Some(Outcome::Malformed), false),
        Reply::Abandoned => (None, false),
    };
    let is_probes_fault = matches!(outcome, Some(Outcome::Timeout | Outcome::Slow))
        && (2 * recorded.stalled(sample.wait()) > latency || recorded.overflowed(sample.wait()));
    Point { at, latency: sample.latency, outcome: outcome.filter(|_| !is_probes_fault), outdated, reply: sample.reply }
}

/// The server made its answer at some moment between `asked` and `answered`, and gets the benefit of that doubt.
fn compare(truth: &Truth, answer: &Answer, ttl: u32, asked: Micros, answered: Micros) -> (Outcome, bool) {
    let mut replaced: Option<Micros> = None;
    for change in truth.changes.iter().rev().skip_while(|change| change.begun > answered) {
        if change.to.admits(answer) {
            return aged(replaced, ttl, asked);
        }
        replaced = Some(change.done);
    }
    let outcome = match answer {
        _ if truth.initial.admits(answer) => return aged(replaced, ttl, asked),
        Answer::NxDomain => Outcome::NxDomain,
        Answer::Records(records) if records.is_empty() => Outcome::NoData,
        Answer::Records(_) | Answer::Unrelated => Outcome::Wrong,
    };
    (outcome, false)
}

fn aged(replaced: Option<Micros>, ttl: u32, asked: Micros) -> (Outcome, bool) {
    match replaced {
        None => (Outcome::Ok, false),
        Some(replaced) if asked <= replaced + Micros::from(ttl) * SECOND => (Outcome::Ok, true),
        Some(_) => (Outcome::Stale, true),
    }
}
