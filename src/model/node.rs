use std::fmt;
use std::str::FromStr;

use super::Diagnostic;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    ControlPlane,
    Worker,
    Edge,
}

impl Role {
    pub const ALL: [Role; 3] = [Role::ControlPlane, Role::Worker, Role::Edge];

    pub fn as_str(self) -> &'static str {
        match self {
            Role::ControlPlane => "control-plane",
            Role::Worker => "worker",
            Role::Edge => "edge",
        }
    }
}

/// A node as scenarios name it: `control-plane-1`, `worker-2`, `edge-1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeSelector {
    pub role: Role,
    pub number: u16,
}

impl FromStr for NodeSelector {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let parsed = text.rsplit_once('-').and_then(|(role, number)| {
            let role = Role::ALL.into_iter().find(|known| known.as_str() == role)?;
            Some(NodeSelector { role, number: number.parse().ok()? })
        });
        parsed.ok_or_else(|| {
            Diagnostic::new(format!("{text:?} is not a node's name"))
                .help("nodes are control-plane-N, worker-N and edge-N")
        })
    }
}

impl fmt::Display for NodeSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.role.as_str(), self.number)
    }
}

super::shape::serde_as_text!(NodeSelector, "pattern": "^(control-plane|worker|edge)-[0-9]+$", "examples": ["worker-1"]);
