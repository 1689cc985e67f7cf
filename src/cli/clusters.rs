//! The flags that choose where a command's clusters come from.

use std::path::PathBuf;

use crate::cluster::kind::EngineChoice;
use crate::run::provider::KindOptions;
use crate::scenario::KubernetesVersion;

/// The flags that make no sense with `--context`.
pub const FOR_NEW_CLUSTERS: [&str; 8] = [
    "keep",
    "kubernetes",
    "node_image",
    "engine",
    "TopologyArgs",
    "image_archives",
    "coredns_binary",
    "coredns_stand_in",
];

/// How the clusters are made.
#[derive(clap::Args)]
pub struct Clusters {
    /// Create each cluster anew, and neither restore nor save a snapshot
    #[arg(long)]
    fresh: bool,
    /// The release of Kubernetes, instead of the scenario's [default: 1.34]
    #[arg(long, value_name = "X.Y")]
    kubernetes: Option<KubernetesVersion>,
    /// A kind node image, instead of the one for that release
    #[arg(long, value_name = "REF", conflicts_with = "kubernetes")]
    node_image: Option<String>,
    /// The agent's image, for nodes that cannot run this binary. For new clusters it may be an archive
    #[arg(long, value_name = "REF", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub agent_image: Option<String>,
    /// Put the images of this file from `docker save`, or of this OCI layout, on every node; may be repeated
    #[arg(long = "load-image", value_name = "ARCHIVE")]
    image_archives: Vec<PathBuf>,
    /// Run this build as the cluster's CoreDNS
    #[arg(long, value_name = "PATH")]
    coredns_binary: Option<PathBuf>,
    /// Let the CoreDNS at hand run in place of a version that cannot be had
    #[arg(long)]
    coredns_stand_in: bool,
    /// Where the clusters run
    #[arg(long, value_enum, default_value_t = EngineChoice::Auto)]
    engine: EngineChoice,
}

impl Clusters {
    pub fn options(self) -> KindOptions {
        KindOptions {
            engine: self.engine,
            kubernetes: self.kubernetes,
            node_image: self.node_image,
            agent_image: self.agent_image,
            fresh: self.fresh,
            image_archives: self.image_archives,
            coredns_binary: self.coredns_binary,
            coredns_stand_in: self.coredns_stand_in,
        }
    }
}

#[derive(clap::Args)]
pub struct Keep {
    /// Leave the clusters running, until `dnsdrill clean`
    #[arg(long)]
    pub keep: bool,
}
