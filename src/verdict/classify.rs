//! Compares each reply with the truth of its moment.

use crate::history::{Clock, Reply, Sample, Stream};
use crate::model::{Answer, Micros, Outcome, SECOND, Truth};

/// A sample that says something about the server, on the harness's clock.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub at: Micros,
    pub latency: u32,
    pub outcome: Outcome,
    /// The answer was true before a change, and no longer is.
    pub outdated: bool,
}

/// `None` for a sample that counts as unobserved.
#[inline]
pub fn classify(stream: &Stream, clock: Clock, answers: &[(Answer, u32)], sample: &Sample) -> Option<Point> {
    let at = sample.sent - clock.offset;
    let latency = Micros::from(sample.latency);
    let (outcome, outdated) = match sample.reply {
        Reply::Starved => return None,
        Reply::ServFail => (Outcome::ServFail, false),
        Reply::Refused => (Outcome::Refused, false),
        Reply::Rejected => (Outcome::Rejected, false),
        Reply::Timeout => (Outcome::Timeout, false),
        Reply::Malformed => (Outcome::Malformed, false),
        Reply::Answer(number) => {
            let (answer, ttl) = &answers[number as usize];
            compare(&stream.truth, answer, *ttl, at - clock.error, at + latency + clock.error)
        }
    };
    let slow = outcome == Outcome::Ok && stream.spec.client.is_resolver() && latency > SECOND;
    Some(Point { at, latency: sample.latency, outcome: if slow { Outcome::Slow } else { outcome }, outdated })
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
