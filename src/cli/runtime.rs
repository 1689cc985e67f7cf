use anyhow::Result;

use super::exit::Exit;
use super::print::complain;
use crate::host::Interrupt;

/// All I/O happens on this one thread, which is what lets it enter the sandbox's network.
pub fn with_runtime(work: impl AsyncFnOnce(&Interrupt) -> Result<Exit>) -> Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    tokio::task::LocalSet::new().block_on(&runtime, async {
        let interrupt = Interrupt::listen()?;
        let exit = work(&interrupt).await.unwrap_or_else(|error| complain(&error));
        Ok(interrupt.signal().map_or(exit, Exit::Interrupted))
    })
}
