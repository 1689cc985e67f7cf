//! Where a run's cluster comes from.

mod abandoned;
mod contract;
mod drill;
mod drill_lock;
mod existing;
mod kind;
mod local;
mod offer;
mod run_namespace;

pub use abandoned::clean;
pub use contract::{Lease, Provider, Target};
pub use drill::Drill;
pub use existing::{Existing, ExistingOptions};
pub use kind::{DEFAULT_KUBERNETES, KindOptions};
pub use local::Local;
pub use offer::DrillOptions;
