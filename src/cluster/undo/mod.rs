//! What must be done to leave a cluster as it was. Each record is stored before its fault or change acts.

mod log;
mod object;
mod record;

pub use log::{UndoLog, UndoStore};
pub use record::{Process, Undo};
