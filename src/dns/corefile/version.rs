//! CoreDNS version numbers, as image tags spell them.

use std::{fmt, str::FromStr, sync::LazyLock};

use regex::Regex;
use serde::Deserialize;

/// A CoreDNS release. A tag's `v` prefix and vendor suffix are not part of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Version {
    major: u32,
    minor: u32,
    patch: u32,
}

impl Version {
    pub const FIRST_WITH_ENDPOINT_SLICES: Self = Self { major: 1, minor: 8, patch: 1 };
    /// It takes `.example.com` for no name.
    pub const FIRST_WITHOUT_LEADING_DOT: Self = Self { major: 1, minor: 9, patch: 4 };
    /// Its image has NET_BIND_SERVICE on the program, which the kernel then refuses to start without that right.
    pub const FIRST_WITH_FILE_CAPABILITY: Self = Self { major: 1, minor: 11, patch: 0 };
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a CoreDNS version: write X.Y.Z or vX.Y.Z")]
pub struct NotAVersion(String);

impl FromStr for Version {
    type Err = NotAVersion;

    fn from_str(tag: &str) -> Result<Self, Self::Err> {
        static TAG: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^v?([0-9]+)\.([0-9]+)\.([0-9]+)(?:[-_+][-_+.0-9A-Za-z]+)?$").expect("the pattern is valid")
        });
        let read = || {
            let (_, [major, minor, patch]) = TAG.captures(tag)?.extract();
            Some(Self { major: major.parse().ok()?, minor: minor.parse().ok()?, patch: patch.parse().ok()? })
        };
        read().ok_or_else(|| NotAVersion(tag.to_owned()))
    }
}

impl TryFrom<String> for Version {
    type Error = NotAVersion;

    fn try_from(tag: String) -> Result<Self, Self::Error> {
        tag.parse()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}.{}", self.major, self.minor, self.patch))
    }
}
