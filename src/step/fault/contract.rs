use anyhow::Result;
use async_trait::async_trait;

use crate::history::Effect;
use crate::scenario::step::FaultArguments;
use crate::step::context::StepContext;

/// The arguments of a fault know how to inject it. Its `for`, its healing and its unwinding are the executor's.
pub trait Fault: FaultArguments {
    /// Calls [`StepContext::will_undo`] before each thing that it does.
    async fn inject(&self, context: &StepContext<'_>) -> Result<impl Injected + 'static>;
}

#[async_trait(?Send)]
pub trait Injected {
    /// Shows that the fault holds, and says how. It is asked again after every boot, and before it is healed.
    async fn prove(&self, context: &StepContext<'_>) -> Result<String>;

    /// What a diagnosis must know of it, if the API does not show it.
    fn effect(&self) -> Option<Effect>;

    /// Each undo shows that it has worked. This waits for whatever else must be so before the next step.
    /// `is_last` says that no other fault holds.
    async fn await_healed(&self, _context: &StepContext<'_>, _is_last: bool) -> Result<()> {
        Ok(())
    }

    /// The node that it keeps without power.
    fn powered_off(&self) -> Option<&str> {
        None
    }
}
