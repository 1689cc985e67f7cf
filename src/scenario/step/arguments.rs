//! What the arguments of each step must tell about it, before any cluster exists.

use std::num::NonZeroU16;

use crate::model::{Capability, Diagnostic, Span};
use crate::scenario::target::{NodeRef, Pods};

/// Nodes that a step names, with the key that names them.
pub type NamedNodes<'a> = Vec<(&'static str, &'a [NodeRef])>;

pub trait Arguments {
    /// The step in plain words, for the plan, the progress and the report.
    fn describe(&self) -> String;

    /// Finds what is wrong with the arguments among themselves.
    fn validate(&self) -> Result<(), Diagnostic>;

    fn nodes(&self) -> NamedNodes<'_>;

    /// A run on a cluster that lacks one of these is skipped.
    fn needs(&self) -> &'static [Capability];

    /// These are read before anything starts.
    fn files(&self) -> Vec<&String> {
        Vec::new()
    }

    /// The pods that the step reaches on their nodes, for which it needs the API only to find them.
    fn pods_on_nodes(&self) -> Option<&Pods> {
        None
    }
}

pub trait FaultArguments: Arguments {
    fn hold(&self) -> Hold;
}

/// How long a fault lasts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hold {
    /// Its own step waits, and then undoes it.
    For(Span),
    /// Until a `heal`, or the end of the run.
    UntilHealed,
    /// It is over as soon as it has struck, and has no undo.
    Instant,
}

impl From<Option<Span>> for Hold {
    fn from(length: Option<Span>) -> Self {
        length.map_or(Hold::UntilHealed, Hold::For)
    }
}

pub(super) fn one_node(node: &NodeRef) -> NamedNodes<'_> {
    vec![("node", std::slice::from_ref(node))]
}

pub(super) fn some_of(pods: &Pods, count: Option<NonZeroU16>) -> String {
    match count {
        Some(count) => format!("{count} of the {pods} pods"),
        None => format!("the {pods} pods"),
    }
}
