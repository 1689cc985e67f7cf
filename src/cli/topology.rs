//! The flags that put a user's own DNS under test.

use std::path::PathBuf;

use crate::model::Diagnostic;
use crate::scenario::Choice;

#[derive(clap::Args)]
pub struct TopologyArgs {
    /// Test this DNS: a built-in topology, manifests, a kustomization, a Helm chart or a Corefile; may be repeated
    #[arg(long = "topology", value_name = "NAME|PATH")]
    pub topologies: Vec<String>,
    /// Values for the topology's Helm chart; may be repeated
    #[arg(long, value_name = "FILE")]
    values: Vec<PathBuf>,
    /// Run NEW in place of the topology's image OLD, which may lack its tag; may be repeated
    #[arg(long = "image", value_name = "OLD=NEW", value_parser = old_and_new)]
    images: Vec<(String, String)>,
}

fn old_and_new(text: &str) -> Result<(String, String), Diagnostic> {
    let pair = text.split_once('=').filter(|(old, new)| !old.is_empty() && !new.is_empty());
    pair.map(|(old, new)| (old.to_owned(), new.to_owned())).ok_or_else(|| Diagnostic::new("write OLD=NEW"))
}

impl TopologyArgs {
    /// For [`Scenario::load_on`](crate::scenario::Scenario::load_on).
    pub fn choice(&self) -> Choice {
        let (topologies, values, images) = (self.topologies.clone(), self.values.clone(), self.images.clone());
        Choice { topologies, values, images, ..Choice::default() }
    }
}
