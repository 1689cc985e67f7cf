//! Decides whether one CoreDNS image tag may replace another.

use super::{Version, releases::RELEASES};

/// A move between two CoreDNS versions that [`validate_upgrade`] accepted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Upgrade {
    pub from: Version,
    pub to: Version,
    /// What may still go wrong, one sentence each.
    pub warnings: Vec<String>,
}

/// Why [`validate_upgrade`] did not accept a pair of image tags.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("{tag:?} is not a CoreDNS version: write X.Y.Z or vX.Y.Z; the newest version known is {newest}")]
    Malformed { tag: String, newest: Version },
    #[error("CoreDNS {version} is not a known version; the newest version known is {newest}")]
    Unknown { version: Version, newest: Version },
    #[error("CoreDNS {from} to {to} is a downgrade, and only upgrades are valid; the newest version known is {newest}")]
    Downgrade { from: Version, to: Version, newest: Version },
}

/// Accepts any number of steps up the version chain, including none. It does not check that the image exists.
pub fn validate_upgrade(from: &str, to: &str) -> Result<Upgrade, Refusal> {
    let target_tag = to;
    let (from, to) = (known(from)?, known(to)?);
    if to < from {
        return Err(Refusal::Downgrade { from, to, newest: RELEASES.newest() });
    }
    let mut warnings = Vec::new();
    let since = RELEASES.tags_have_v_since;
    if to >= since && !target_tag.starts_with('v') {
        warnings.push(format!(
            "the tag {target_tag} would fail to pull from registry.k8s.io, where CoreDNS tags start with \"v\" \
             since {since}; write v{target_tag}"
        ));
    }
    Ok(Upgrade { from, to, warnings })
}

fn known(tag: &str) -> Result<Version, Refusal> {
    let newest = RELEASES.newest();
    let version = tag.parse().map_err(|_| Refusal::Malformed { tag: tag.to_owned(), newest })?;
    if RELEASES.chain.contains(&version) { Ok(version) } else { Err(Refusal::Unknown { version, newest }) }
}
