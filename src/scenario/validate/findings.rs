//! Collects problems, each with its path in the plan.

use crate::model::{Diagnostic, NodeSelector, Role, text};
use crate::scenario::ClusterSpec;

#[derive(Default)]
pub struct Findings {
    pub list: Vec<Diagnostic>,
}

impl Findings {
    /// `path` is the place in the plan, such as `steps/2/powerOff`.
    pub fn add(&mut self, path: &str, problem: Diagnostic) {
        self.list.push(problem.at_path(path));
    }

    pub fn require_node(&mut self, path: &str, who: &str, node: NodeSelector, cluster: &ClusterSpec) {
        let nodes = cluster.nodes();
        if nodes.contains(&node) {
            return;
        }
        let key = match node.role {
            Role::ControlPlane => "controlPlanes",
            Role::Worker => "workers",
            Role::Edge => "edges",
        };
        let raise = if node.number == 0 {
            "count from 1".to_owned()
        } else {
            format!("raise cluster.{key} to {}", node.number)
        };
        let known = text::list(nodes, "and");
        self.add(
            path,
            Diagnostic::new(format!("{who} names \"{node}\", but this cluster has {known}"))
                .help(format!("{raise}, or name one of these")),
        );
    }
}

pub fn bad_name(what: &str, name: &str) -> Diagnostic {
    Diagnostic::new(format!("{name:?} cannot name a {what}")).help("use up to 40 small letters, digits and dashes")
}
