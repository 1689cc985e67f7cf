//! The shape that docs/architecture.md describes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;

const PURE: [&str; 5] = ["analysis", "dns", "model", "report", "scenario"];

fn source(path: &Path) -> String {
    match path.extension() {
        _ if path.file_stem().is_some_and(|stem| stem == "tests") => String::new(),
        None if path.is_dir() => fs::read_dir(path).unwrap().map(|entry| source(&entry.unwrap().path())).collect(),
        Some(ending) if ending == "rs" => fs::read_to_string(path).unwrap(),
        _ => String::new(),
    }
}

/// Each module, with the other modules and the crates for I/O that it names.
fn imports() -> BTreeMap<String, BTreeSet<String>> {
    let path = Regex::new(r"crate::(\w+)|crate::\{([^}]*)\}|\b(tokio|kube)::").unwrap();
    let of = |module: &Path| {
        let (name, text) = (module.file_stem().unwrap().to_str().unwrap().to_owned(), source(module));
        // It holds only data types.
        let text = text.replace("kube::core::", "");
        let lists = path.captures_iter(&text).map(|found| found.iter().skip(1).flatten().next().unwrap().as_str());
        let named = lists.flat_map(|list| list.split(',')).map(|item| item.trim().split("::").next().unwrap());
        let others = named.filter(|other| *other != name).map(str::to_owned).collect();
        (name, others)
    };
    fs::read_dir("src").unwrap().map(|entry| of(&entry.unwrap().path())).collect()
}

#[test]
fn imports_have_no_cycle() {
    let mut left = imports();
    assert!(left["cli"].contains("run"));
    while let Some((leaf, _)) = left.iter().find(|(_, used)| used.iter().all(|other| !left.contains_key(other))) {
        left.remove(&leaf.clone());
    }
    assert!(left.is_empty(), "these lie on a cycle, or import one: {:?}", left.keys());
}

#[test]
fn a_pure_module_names_no_runtime_no_client_and_no_machine() {
    let imports = imports();
    assert!(imports["cluster"].contains("kube"));
    for module in PURE {
        for impure in ["tokio", "kube", "host", "cluster", "measure", "step", "run", "cli"] {
            assert!(!imports[module].contains(impure), "{module} imports {impure}");
        }
    }
}
