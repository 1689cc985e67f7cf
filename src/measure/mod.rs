//! What asks and watches while a run goes on, and writes down what it sees.

pub mod conformance;
pub mod evidence;
mod observer;
pub mod probes;
mod recorder;
mod redaction;
pub mod trials;

pub use recorder::{Recorded, Recorder};
