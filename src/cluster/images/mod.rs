//! Container images as files, and which of them a new cluster's nodes can run.

mod archive;
mod binary;
mod loaded;
mod supply;

pub use archive::{ImageArchive, architecture, qualified};
pub use binary::{SharedObject, coredns_version, shared_objects};
pub use loaded::LoadedImages;
pub use supply::{ImageSupply, coredns_image};
