//! Disruptions: the times with any loss to speak of. The odd lost query is a stray, and belongs to none.

use std::collections::VecDeque;

use super::view::{Burst, Stretch, View, most_lost};
use crate::model::{Limits, Micros};

/// A bad slot is no stray if it lies in a quiet time of which one slot in so many is bad.
pub const BAD_ONE_IN: u64 = 20;

/// Which streaks are bad and lie in dense loss, by their places.
pub struct DenseLoss(Vec<bool>);

pub struct Disruptions {
    pub list: Vec<Stretch>,
    /// Strays that lie close together, joined in the same way. They delay nothing, but have a cause too.
    pub strays: Vec<Stretch>,
}

impl DenseLoss {
    pub fn new(view: View<'_>, bursts: &[Burst], quiet: Micros) -> Self {
        let interval = view.slots.interval;
        let enough = ((quiet / interval) as u64).div_ceil(BAD_ONE_IN);
        // The latest bad slots, each with the place of its burst; and the first burst that is not marked yet.
        let (mut recent, mut unmarked) = (VecDeque::new(), 0);
        let mut dense = vec![false; view.slots.streaks.len()];
        for (index, burst) in bursts.iter().enumerate() {
            let Stretch { start, last, .. } = view.stretch(burst, burst);
            // The middle of a long burst tells nothing that its ends do not.
            let head = (0..burst.slots.min(enough)).map(|slot| start + slot as Micros * interval);
            let tail = (0..burst.slots.saturating_sub(enough).min(enough)).rev();
            for at in head.chain(tail.map(|slot| last - slot as Micros * interval)) {
                recent.push_back((at, index));
                let is_full = recent.len() as u64 == enough;
                if let Some((_, from)) = recent.pop_front_if(|_| is_full).filter(|(first, _)| at - first < quiet) {
                    let newly = &bursts[from.max(unmarked)..index + 1];
                    newly.iter().for_each(|burst| dense[burst.streaks.0..=burst.streaks.1].fill(true));
                    unmarked = index + 1;
                }
            }
        }
        Self(dense)
    }
}

impl Disruptions {
    /// Strays are forgiven only while they keep the default SLO among themselves. More loss can make them dense, and so
    /// leave fewer to break it. For the bounds to hold, `opposite` is therefore what is dense in the other view.
    pub fn new(view: View<'_>, bursts: &[Burst], [own, opposite]: [&DenseLoss; 2], quiet: Micros) -> Self {
        let streaks = view.slots.streaks.iter().zip(&opposite.0);
        let strays = streaks.filter(|(streak, dense)| view.is_bad(streak) && !**dense).map(|(streak, _)| streak);
        let forgiven = most_lost(strays, Limits::DEFAULT_PER.micros(), view.slots.interval) <= Limits::DEFAULT.micros();

        let (mut list, mut strays) = (Vec::<Stretch>::new(), Vec::new());
        for burst in bursts {
            let next = view.stretch(burst, burst);
            let joined = if forgiven && !own.0[burst.streaks.0] { &mut strays } else { &mut list };
            match joined.last_mut().filter(|last| next.start - last.end < quiet) {
                Some(last) => (last.last, last.end) = (next.last, next.end),
                None => joined.push(next),
            }
        }
        Self { list, strays }
    }
}
