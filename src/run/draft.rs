//! The history of a run that has not ended, kept on disk for whoever finds its command killed.
//!
//! A draft always carries a problem, so it is inconclusive. Only the run's own last save takes that away.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::history::{About, History, Store, UNFINISHED};
use crate::host::{Progress, invocation};
use crate::measure::observer::Observer;
use crate::scenario::Plan;

const PAUSE: Duration = Duration::from_secs(1);
/// A large cluster's journal takes a while to write, on the thread that times the steps.
const PAUSE_IN_SAVES: u32 = 50;

#[derive(Clone)]
pub struct Draft {
    store: Store,
    observer: Observer,
    progress: Progress,
    latest: Rc<RefCell<History>>,
}

impl Draft {
    pub fn new(store: &Store, observer: &Observer, progress: &Progress) -> Self {
        Self { store: store.clone(), observer: observer.clone(), progress: progress.clone(), latest: Rc::default() }
    }

    /// Takes in a change, which is on disk a moment later.
    pub fn amend(&self, change: impl FnOnce(&mut History)) {
        change(&mut self.latest.borrow_mut());
    }

    pub fn note(&self, history: &History) {
        self.amend(|latest| latest.clone_from(history));
    }

    pub fn save(&self) -> Result<()> {
        let mut history = self.latest.borrow().clone();
        super::complete(&mut history, self.observer.so_far());
        history.problems.insert(0, format!("{UNFINISHED}; the record ends at \"{}\"", self.progress.activity()));
        self.store.save(&history)
    }

    /// Ends only if the draft cannot be written.
    pub async fn keep_saving(&self) -> anyhow::Error {
        loop {
            let start = Instant::now();
            if let Err(error) = self.save() {
                return error;
            }
            tokio::time::sleep(PAUSE.max(start.elapsed() * PAUSE_IN_SAVES)).await;
        }
    }

    /// Replaces the draft by the history of a run that has ended in any way. Returns that if it cannot be saved.
    pub fn finish(&self, mut history: History, outcome: Result<()>) -> Option<History> {
        history.problems.extend(outcome.err().map(|error| format!("{error:#}")));
        super::complete(&mut history, self.observer.take());
        let saved = self.store.checksums().and_then(|files| {
            history.sample_files = Some(files);
            self.store.save(&history)
        });
        let failure = saved.err().map(|error| format!("{error:#}"));
        history.problems.extend(failure.clone().filter(|failure| !history.problems.contains(failure)));
        history.problems.iter().for_each(|problem| self.progress.note(format!("inconclusive: {problem}")));
        failure.map(|_| history)
    }
}

fn announcement(plan: &Plan) -> History {
    let (scenario, variant) = (plan.name.clone(), plan.variant.clone());
    let about = About { scenario, variant, command: invocation(), repeat: plan.repeat, ..About::default() };
    let problems = vec![format!("{UNFINISHED}; the run had not begun")];
    History { about, expect: plan.expect.clone(), problems, ..History::default() }
}

/// Without this, a command that is killed between two runs would leave only passes.
pub fn announce(plan: &Plan, out: &Path) -> Result<()> {
    Store::at(out.join(plan.title())).save(&announcement(plan))
}

/// Takes back the announcement of a run that will not begin.
pub fn withdraw(plan: &Plan, out: &Path) {
    let store = Store::at(out.join(plan.title()));
    let is_announced = |history: History| history.problems == announcement(plan).problems;
    if !store.exists() || store.load().is_ok_and(is_announced) {
        store.forget(out);
    }
}
