//! Steps that change a cluster for the rest of the run. Each records its undo first, but for `run` and deleted pods.

pub mod corefile;
pub mod membership;
pub mod objects;
pub mod record;
pub mod run;
pub mod upgrade_coredns;
