//! All that a stream lost, at best and at worst.

use super::disruptions::{DenseLoss, Disruptions};
use super::gaps::Gaps;
use super::slots::Slots;
use super::view::View;
use crate::model::Micros;

/// One last query that is lost is no outage, but this many in a row may be the start of one.
const OUTAGE_AT_THE_END: u64 = 2;

pub struct Loss {
    pub gaps: Gaps,
    pub disruptions: Disruptions,
    /// The stream ends in the middle of a gap.
    pub ends_in_gap: bool,
    /// No quiet time has followed the last disruption.
    pub ends_disrupted: bool,
}

pub struct Losses {
    fills: bool,
    best: Loss,
    /// `None` if nothing is unknown.
    worst: Option<Loss>,
}

impl Losses {
    /// `is_withdrawn`: the stream ends because its replica stops being an endpoint, which ends whatever harm that did.
    pub fn new(slots: &Slots, fills: bool, quiet: Micros, is_withdrawn: bool) -> Self {
        let survey = |at_worst| {
            let view = View { slots, fills, at_worst };
            let bursts = view.bursts();
            let dense = DenseLoss::new(view, &bursts, quiet);
            (view, bursts, dense)
        };
        let best = survey(false);
        let is_in_doubt = !slots.possible_waits.is_empty() || slots.streaks.iter().any(|it| best.0.is_unknown(it));
        let worst = is_in_doubt.then(|| survey(true));
        let loss = |(view, bursts, dense): &(View<'_>, Vec<_>, DenseLoss), opposite: &DenseLoss| {
            let disruptions = Disruptions::new(*view, bursts, [dense, opposite], quiet);
            let calm_after = |end| {
                slots.streaks.iter().rev().take_while(|it| it.start >= end).map(|it| it.end - it.start).sum::<Micros>()
            };
            let ends_in_gap = bursts
                .last()
                .is_some_and(|last| last.streaks.1 + 1 == slots.streaks.len() && last.slots >= OUTAGE_AT_THE_END);
            let ends_disrupted = disruptions.list.last().is_some_and(|last| calm_after(last.end) < quiet);
            Loss {
                gaps: Gaps::new(*view, bursts),
                disruptions,
                ends_in_gap: ends_in_gap && !is_withdrawn,
                ends_disrupted: ends_disrupted && !is_withdrawn,
            }
        };
        Self {
            fills,
            best: loss(&best, &worst.as_ref().unwrap_or(&best).2),
            worst: worst.as_ref().map(|worst| loss(worst, &best.2)),
        }
    }

    /// At best, and at worst.
    pub fn both<'a>(&'a self, slots: &'a Slots) -> [(View<'a>, &'a Loss); 2] {
        let view = |at_worst| View { slots, fills: self.fills, at_worst };
        [(view(false), &self.best), (view(true), self.worst.as_ref().unwrap_or(&self.best))]
    }
}
