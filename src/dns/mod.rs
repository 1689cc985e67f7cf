//! A DNS installation as files: its Corefile, its manifests, and the hazards in them. Pure.

pub mod corefile;
pub mod lint;
pub mod manifest;
