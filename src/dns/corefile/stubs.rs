//! Finds the stub domains that need a server block of their own.

use std::collections::{BTreeMap, HashSet};

use super::{
    error::{Error, Obstacle},
    tree::{Corefile, Id, canonical},
};

/// The uses of `plugin` for a zone other than `.` that are `due` and can move, each with its zone as written.
///
/// One that cannot move is an error only if its server block has another, because CoreDNS accepts it alone.
pub fn movable(file: &Corefile, plugin: &str, due: impl Fn(Id) -> bool) -> Result<Vec<(Id, String)>, Error> {
    #[derive(Default)]
    struct Uses {
        outside_root: bool,
        crowded: bool,
        restricted: bool,
    }

    // A stub domain in a snippet is in every server block that imports the snippet.
    let mut stubs: BTreeMap<Id, Uses> = BTreeMap::new();
    let mut served = HashSet::new();
    for server in file.servers() {
        let keys = &file[server].words;
        served.extend(keys.iter().map(|key| canonical(key.value())));
        let is_root = matches!(keys.as_slice(), [key] if matches!(key.value(), "." | ".:53"));
        let found = file.find(server, plugin);
        for &id in found.iter().filter(|&&id| due(id)) {
            let uses = stubs.entry(id).or_default();
            uses.outside_root |= !is_root;
            uses.restricted |= ["acl", "bind", "view"].iter().any(|name| !file.find(server, name).is_empty());
            uses.crowded |= found.len() > 1;
        }
    }

    let mut movable = Vec::new();
    for (id, uses) in stubs {
        let Some(zone) = file[id].arguments().first().filter(|zone| zone.value() != ".") else { continue };
        let obstacle = if uses.outside_root {
            Obstacle::NotInRootBlock
        } else if uses.restricted {
            Obstacle::Restricted
        } else if zone.value().contains('{') {
            Obstacle::VariableZone
        } else if zone.value() == "import" || zone.value().starts_with('(') || zone.value().ends_with(',') {
            Obstacle::NoZone
        } else if !served.insert(canonical(zone.value())) {
            Obstacle::ZoneTaken
        } else {
            movable.push((id, zone.raw.clone()));
            continue;
        };
        if uses.crowded {
            return Err(Error::StubDomain { line: zone.line, zone: zone.value().to_owned(), obstacle });
        }
    }
    Ok(movable)
}
