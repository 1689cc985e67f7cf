//! This machine: child processes, signals, the cache, and each command's workspace in it.

pub mod archive;
mod cache;
mod interrupt;
mod invocation;
pub mod machine;
mod pipes;
mod process;
mod progress;
mod reaper;
mod transcript;
pub mod user_command;
mod wait;
mod workspace;

pub use cache::Cache;
pub use interrupt::Interrupt;
pub use invocation::{command_line, invocation};
pub use pipes::{Input, Pipes};
pub use process::{Command, Running, exit_code, reap_killed, tail};
pub use progress::{Progress, Screen};
pub use reaper::{dismiss_reaper, scratch_dir};
pub use transcript::Transcript;
pub use wait::{Poll, poll_until};
pub use workspace::{Owner, Workspace};
