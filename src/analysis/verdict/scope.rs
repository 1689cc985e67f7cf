//! What an SLO looks at: which streams, and when.

use super::coverage::ExpectedStream;
use crate::history::{History, Stream};
use crate::model::{Micros, Objective, Range, Slo};

#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// It does not hold its end, which is `Micros::MAX` for the end of the run.
    pub range: Range,
    /// The moment from which recovery and propagation count.
    pub origin: Micros,
    /// A record that changed earlier says nothing of how this window's change spreads.
    changes_from: Micros,
}

impl Window {
    pub fn whole(history: &History) -> Self {
        Self { range: Range::new(history.start, Micros::MAX), origin: history.start, changes_from: Micros::MIN }
    }

    /// `None` if the run stopped before the window began. If it stopped within, the window ends with it.
    pub fn of(slo: &Slo, history: &History) -> Option<Self> {
        let start_of = |id: &str| history.step(id).map(|step| step.start);
        let first_step = history.steps.first().map_or(history.start, |step| step.start);
        let origin = slo.after().map_or(Some(first_step), start_of)?;
        let start = slo.from.as_deref().map_or(Some(origin), start_of)?.max(origin);
        let end = slo.until.as_deref().and_then(start_of);
        let change = slo.after().and_then(|id| history.step(id)).filter(|step| step.changes_records());
        let changes_from = change.map_or(Micros::MIN, |step| step.start);
        Some(Self { range: Range::new(start, end.unwrap_or(Micros::MAX)), origin, changes_from })
    }

    /// Whether it ends at a step, and so puts an end to a gap that is still open there.
    pub fn is_closed(self) -> bool {
        self.range.end < Micros::MAX
    }
}

pub struct Scope {
    pub objective: Objective,
    pub window: Window,
    /// Whether it judges each of the expected streams.
    pub covers: Vec<bool>,
    /// The times in which all of those are excused, divided at the window's edges. Nothing is known of DNS then.
    /// Those outside of the window count too, since loss there can turn strays within it into a disruption.
    pub unwitnessed: Vec<Range>,
}

impl Scope {
    pub fn new(
        history: &History,
        streams: &[ExpectedStream],
        objective: &Objective,
        window: Window,
        covers: impl Fn(&Stream) -> bool,
    ) -> Self {
        let covers = |stream: &Stream| covers(stream) && can_show(objective, stream, window);
        let without_witness = |during: Range| {
            during.without(streams.iter().filter(|it| covers(&it.stream)).flat_map(|it| it.witnesses(during)))
        };
        let edges = [history.start, window.range.start, window.range.end, history.end].map(|at| at.min(history.end));
        let unwitnessed = edges.windows(2).flat_map(|part| without_witness(Range::new(part[0], part[1]))).collect();
        Self {
            objective: objective.clone(),
            window,
            covers: streams.iter().map(|it| covers(&it.stream)).collect(),
            unwitnessed,
        }
    }
}

/// Only a stream whose record has changed can show how the change spreads.
pub fn can_show(objective: &Objective, stream: &Stream, window: Window) -> bool {
    let has_changed =
        || stream.truth.changes.iter().any(|it| (window.changes_from..window.range.end).contains(&it.begun));
    !matches!(objective, Objective::MaxPropagation(_)) || has_changed()
}
