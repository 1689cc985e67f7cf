//! What must be done to leave a cluster as it was. Each record is stored before its fault or change acts.

mod file;
mod log;
mod object;
mod record;

pub use file::UndoFile;
pub use log::UndoLog;
#[cfg(test)]
pub use log::UndoStore;
pub use record::{Process, Undo};
