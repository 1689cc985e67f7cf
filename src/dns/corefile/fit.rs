//! Makes a Corefile that was written for a new CoreDNS load on an older one.

use super::{Error, Version, parse::parse, releases::RELEASES};

/// Drops the options that `version` is too old for. The version need not be one that upgrades know.
///
/// It drops no plugin, since a server block without its `view`, say, would answer other clients.
pub fn fit(text: &str, version: Version) -> Result<String, Error> {
    let mut file = parse(text)?;
    for new in RELEASES.introduced.iter().filter(|new| version < new.since) {
        for option in file.options(&new.plugin, &new.option) {
            match new.arguments_after {
                Some(count) => file.keep_arguments(option, count),
                None => file.remove(option),
            }
        }
    }
    Ok(file.print())
}
