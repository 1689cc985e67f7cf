//! One stream's verdict on one objective. It fails by what holds at best, and passes only with a witness.

use super::measure::{Measure, limit};
use super::result::{Bounds, Unit};
use super::scope::Scope;
use super::slots::{Source, State};
use super::tally::Counts;
use super::track::Track;
use crate::history::History;
use crate::model::{Limits, Objective, Outcome, Range, SECOND, Verdict, millis};

pub struct Reading {
    pub stream: String,
    pub verdict: Verdict,
    /// `None` if the window holds no sample.
    pub bounds: Option<Bounds>,
    /// Why the verdict is inconclusive.
    pub doubt: Option<String>,
    pub outcomes: Counts,
}

/// `None` if the stream has no say, because it is excused for the whole window.
pub fn read(history: &History, scope: &Scope, track: &Track<'_>) -> Option<Reading> {
    let (objective, window) = (&scope.objective, scope.window);
    let awaits_power = matches!(objective, Objective::MaxRecovery(_))
        && track.expected.reboots().any(|off| off.overlaps(window.range));
    let is_excused = track.expected.excuses.iter().any(|excuse| excuse.during.overlaps(window.range));
    let has_slots = !track.slots.within(window.range).is_empty();
    let is_all_served = track.stream.spec.each_replica && track.expected.witnesses(window.range).is_empty();
    if is_all_served || is_excused && !has_slots && !awaits_power {
        return None;
    }

    let fills = track.fills(window.range);
    let is_amended = !scope.unwitnessed.is_empty() && !track.stream.spec.each_replica;
    let amended = is_amended.then(|| track.slots.with_unknown(&scope.unwitnessed, window.range));
    let amended = amended.map(|slots| (track.losses_of(&slots, fills), slots));
    let (losses, slots) =
        amended.as_ref().map_or_else(|| (track.losses(fills), &track.slots), |(losses, slots)| (losses, slots));
    let measures = losses.both(slots).map(|view| Measure::new(track, view, window));
    let [best, worst] = Measure::both(objective, &measures);

    let (outcomes, (limit, unit)) = (track.slots.outcomes(window.range), limit(objective));
    let has_witness = outcomes.total() > 0 || awaits_power || track.stream.spec.each_replica && has_slots;
    let bounds = has_witness.then(|| match unit {
        Unit::Percent => {
            let known = measures[0].slots(|_| true) - measures[0].unknown().map(|streak| streak.slots).sum::<u64>();
            let good = worst.amount * measures[0].slots(|_| true) as f64;
            let measured = if best.amount == worst.amount { best.amount } else { good / known.max(1) as f64 };
            Bounds { measured, at_least: worst.amount, at_most: Some(best.amount) }
        }
        _ => Bounds { measured: best.amount, at_least: best.amount, at_most: (!worst.is_open).then_some(worst.amount) },
    });

    // With queries as far apart as the limit, a single lost one proves nothing.
    let too_coarse = objective.validate_interval(track.stream.spec.interval).err();
    let is_coarse = matches!(objective, Objective::MaxGap(limit) if limit.micros() == track.slots.pace);
    let proven = best.amount - if is_coarse || too_coarse.is_some() { millis(track.slots.pace) } else { 0.0 };
    let reading = |verdict, doubt| Reading { stream: track.stream.label(), verdict, bounds, doubt, outcomes };
    let meaningless = objective.validate().and(track.stream.spec.client.validate_name(&track.stream.spec.name)).err();
    if has_witness && meaningless.is_none() && unit.breaks(proven, limit) {
        return Some(reading(Verdict::Fail, None));
    }

    let refusal = meaningless.or(too_coarse).map(|refusal| refusal.message);
    let doubt = refusal.or_else(|| {
        let unknown = unknown_time(history, &measures[0], scope, track);
        if !has_witness {
            let has_run = track.points.samples.last_sent().is_some();
            Some(if has_run { "its window holds no sample" } else { "its probe never sent a query" }.to_owned())
        } else if let Some(lack) = lack_of_witness(history, scope, track) {
            Some(lack.to_owned())
        } else if unit.breaks(best.amount, limit) {
            Some("its queries are as far apart as the limit, and a single lost one proves nothing".to_owned())
        } else if worst.is_open && (best.is_open || unknown.is_none()) {
            Some(what_was_not_seen(objective).to_owned())
        } else {
            (worst.is_open || unit.breaks(worst.amount, limit)).then(|| {
                let worst = if worst.is_open { "any amount worse".to_owned() } else { unit.show(worst.amount) };
                let why = unknown.unwrap_or("the probe was stalled".to_owned());
                format!("{why}, so it is {} at best and {worst} at worst", unit.show(best.amount))
            })
        }
    });
    Some(reading(if doubt.is_some() { Verdict::Inconclusive } else { Verdict::Pass }, doubt))
}

/// Why the stream cannot pass, whatever was measured.
fn lack_of_witness(history: &History, scope: &Scope, track: &Track<'_>) -> Option<&'static str> {
    let shortest_run = scope.objective.time_limit().map_or(0, |limit| limit.min(Limits::DEFAULT).micros());
    let (length, pace) = (history.end - history.start, track.slots.pace);
    if length + pace < shortest_run || 2 * length < pace {
        return Some("the run was too short to tell");
    }
    let is_right = |state| matches!(state, State::Good | State::Outdated | State::Bad(Outcome::Slow));
    let was_answered = track.slots.within(scope.window.range).iter().any(|streak| is_right(streak.state));
    if matches!(scope.objective, Objective::NoWrongAnswers(_)) && !was_answered {
        return Some("no right answer came either");
    }
    // What was lost may have been a failure, however little it is.
    let is_torn = track.torn.iter().any(|torn| torn.intersect(scope.window.range).is_some());
    is_torn.then_some("a file of its samples ends in a torn or damaged record")
}

fn what_was_not_seen(objective: &Objective) -> &'static str {
    match objective {
        Objective::MaxPropagation(_) => "the new answer was not seen to stay",
        _ => "the failures were not seen to end",
    }
}

/// How much of the window is unknown, and where most of that lies.
fn unknown_time(history: &History, measure: &Measure<'_>, scope: &Scope, track: &Track<'_>) -> Option<String> {
    let longest = measure.unknown().max_by_key(|streak| streak.slots)?;
    let slots: u64 = measure.unknown().map(|streak| streak.slots).sum();
    let is_unwitnessed = scope.unwitnessed.iter().any(|time| time.overlaps(Range::new(longest.start, longest.end)));
    let why = match longest.source {
        _ if is_unwitnessed => "no probe was running",
        _ if track.stream.spec.each_replica => "the API or the replicas could not be watched",
        Source::Sample => "the probe could not tell",
        Source::Neighbours | Source::Unsent => "the probe sent nothing",
    };
    Some(format!(
        "{} of its window went unobserved ({why} from {:.1} s on)",
        Unit::Ms.show(millis(slots as i64 * track.slots.interval)),
        (longest.start - history.start) as f64 / SECOND as f64
    ))
}
