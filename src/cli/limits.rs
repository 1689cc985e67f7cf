//! The flags by which `probe` and `watch` judge.

use crate::model::{Diagnostic, Limits, LostTime, Slo, Span};

#[derive(clap::Args)]
pub struct LimitArgs {
    /// Fail on a longer time with next to no answers [default: 1s, or the longest limit given]
    #[arg(long, value_name = "D")]
    max_gap: Option<Span>,
    /// Fail if more time is lost: in all, or in any period PER [default: 1s/60s, or the longest limit given]
    #[arg(long, value_name = "D[/PER]")]
    max_lost: Option<LostTime>,
    /// Also fail on a longer time with any loss
    #[arg(long, value_name = "D")]
    max_disruption: Option<Span>,
}

impl LimitArgs {
    /// Refuses limits that cannot judge queries which leave this far apart.
    pub fn slo(&self, interval: Span) -> Result<Vec<Slo>, Diagnostic> {
        let slo = Limits { gap: self.max_gap, lost: self.max_lost, disruption: self.max_disruption }.slo();
        for Slo { id, objective, .. } in &slo {
            objective.validate().and(objective.validate_interval(interval)).map_err(|refusal| refusal.context(id))?;
        }
        Ok(slo)
    }
}
