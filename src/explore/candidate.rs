//! Some mishaps in an order, and how one such combination compares with another.

use std::cmp::Reverse;

use super::mishap::Mishap;
use crate::model::Span;

/// No mishap is held for less, in seconds.
pub const SHORTEST: u64 = 5;

/// Without a pick it is the control: a run in which nothing goes wrong.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    pub picks: Vec<Pick>,
    /// For how many seconds those that last are held, once the last one has happened. 0 if none lasts.
    pub length: u64,
}

/// A mishap and one of its forms, each by its place in its list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pick {
    pub mishap: usize,
    pub form: usize,
}

impl Candidate {
    /// Whether all that happens in `other` happens here too: in that order, to as many targets, and for as long.
    pub fn covers(&self, other: &Candidate) -> bool {
        let mut own = self.picks.iter();
        self.length >= other.length
            && other.picks.iter().all(|theirs| own.any(|pick| pick.mishap == theirs.mishap && pick.form <= theirs.form))
    }

    /// Fewer mishaps come first, then fewer targets, then a shorter time.
    pub fn size(&self) -> impl Ord + use<> {
        (self.picks.len(), Reverse(self.picks.iter().map(|pick| pick.form).sum::<usize>()), self.length)
    }

    /// Each way to make it one step smaller, the greatest gain first.
    pub fn shrunk(&self, mishaps: &[Mishap]) -> Vec<Candidate> {
        let edited = |edit: &dyn Fn(&mut Candidate)| {
            let mut smaller = self.clone();
            edit(&mut smaller);
            let lasts = smaller.picks.iter().any(|pick| mishaps[pick.mishap].lasts);
            Candidate { length: if lasts { smaller.length } else { 0 }, ..smaller }
        };
        let places = || 0..self.picks.len();
        let fewer = places().filter(|_| self.picks.len() > 1).map(|at| edited(&|it| _ = it.picks.remove(at)));
        let can_narrow = |at: &usize| self.picks[*at].form + 1 < mishaps[self.picks[*at].mishap].forms.len();
        let narrower = places().filter(can_narrow).map(|at| edited(&|it| it.picks[at].form += 1));
        let half = self.length / 2 / SHORTEST * SHORTEST;
        let shorter = (half > 0).then(|| edited(&|it| it.length = half));
        fewer.chain(narrower).chain(shorter).collect()
    }

    pub fn describe(&self, mishaps: &[Mishap]) -> String {
        let phrases: Vec<&str> = self.picks.iter().map(|pick| mishaps[pick.mishap].forms[pick.form].phrase).collect();
        let held = Span::secs(self.length);
        match (&phrases[..], self.length) {
            ([], _) => "nothing goes wrong".to_owned(),
            (_, 0) => phrases.join(", then "),
            ([only], _) => format!("{only}, for {held}"),
            _ => format!("{}; healed after {held}", phrases.join(", then ")),
        }
    }
}
