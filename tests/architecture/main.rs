//! The shape that docs/architecture.md describes.

mod cycles;
mod imports;

use std::collections::BTreeSet;

use cycles::cycles;
use imports::Crate;

const PURE: [&str; 6] = ["analysis", "dns", "explore", "model", "report", "scenario"];
const IMPURE: [&str; 6] = ["host", "cluster", "measure", "step", "run", "cli"];

fn dnsdrill() -> Crate {
    Crate::parse(&|file| std::fs::read_to_string(format!("{}/src/{file}", env!("CARGO_MANIFEST_DIR"))).ok())
}

fn fixture(files: &[(&str, &str)]) -> Crate {
    Crate::parse(&|file| files.iter().find(|(name, _)| *name == file).map(|(_, text)| (*text).to_owned()))
}

/// What the pure modules name that does I/O.
fn impurities(source: &Crate) -> BTreeSet<String> {
    let is_impure = |path: &[&str]| match path {
        ["kube", "core", ..] => false,
        ["kube" | "tokio", ..] => true,
        ["crate", module, ..] => IMPURE.contains(module),
        _ => false,
    };
    let imports = source.imports().into_iter();
    imports
        .filter(|import| import.from.get(1).is_some_and(|module| PURE.contains(&module.as_str())))
        .filter(|import| is_impure(&import.to.iter().map(String::as_str).collect::<Vec<_>>()))
        .map(|import| format!("{} names {}", import.from[1..].join("::"), import.to.join("::")))
        .collect()
}

#[test]
fn no_folder_has_a_cycle_of_imports() {
    let source = dnsdrill();
    assert!(source.folders()["src"]["cli"].contains_key("run"));
    let cycles = cycles(&source);
    assert!(cycles.is_empty(), "these import each other:\n\n{}", cycles.join("\n\n"));
}

#[test]
fn a_pure_module_names_no_runtime_no_client_and_no_machine() {
    assert_eq!(impurities(&dnsdrill()), BTreeSet::new());
}

#[test]
fn every_random_choice_is_seeded_by_the_system() {
    let users = dnsdrill().imports().into_iter().filter(|import| import.to[0] == "fastrand");
    assert_eq!(
        BTreeSet::from_iter(users.map(|import| import.from.join("::"))),
        ["crate::model::random".to_owned()].into()
    );
}

#[test]
fn a_cycle_is_found_through_a_re_export_and_inside_a_macro() {
    let source = fixture(&[
        ("lib.rs", "mod shop;"),
        ("shop/mod.rs", "mod cart; mod till; pub use cart::Cart as Basket; pub use till::*;"),
        ("shop/cart.rs", "pub struct Cart; fn show() { println!(\"{}\", crate::shop::total()); }"),
        ("shop/till.rs", "use super::Basket; pub fn total() {}"),
    ]);
    assert_eq!(cycles(&source), ["in src/shop: cart -> till -> cart\n  cart uses total\n  till uses Cart"]);
}

#[test]
fn the_code_of_mod_rs_is_a_node_and_so_is_a_subfolder() {
    let source = fixture(&[
        ("lib.rs", "mod shop;"),
        ("shop/mod.rs", "mod till; pub struct Price; fn open() { till::drawer::open() }"),
        ("shop/till/mod.rs", "pub mod drawer;"),
        ("shop/till/drawer.rs", "pub fn open(_: super::super::Price) {}"),
    ]);
    assert_eq!(cycles(&source), ["in src/shop: mod.rs -> till -> mod.rs\n  mod.rs uses open\n  till uses Price"]);
}

#[test]
fn re_exports_and_test_code_make_no_cycle() {
    let source = fixture(&[
        ("lib.rs", "mod shop;"),
        ("shop/mod.rs", "mod cart; mod till; pub use cart::Cart; pub struct Price;"),
        ("shop/cart.rs", "use super::{Price, till}; pub struct Cart;"),
        ("shop/till.rs", "#[cfg(test)] mod tests { use crate::shop::Cart; } #[cfg(test)] fn f(_: super::Cart) {}"),
    ]);
    assert_eq!(cycles(&source), [""; 0]);
}

#[test]
fn a_pure_module_may_name_only_the_core_of_kube() {
    let source = fixture(&[
        ("lib.rs", "mod host; mod model;"),
        ("host.rs", "pub fn now() { tokio::spawn() }"),
        ("model.rs", "use kube::{Client, core::Selector}; use k8s_openapi::api; fn f() { crate::host::now() }"),
    ]);
    assert_eq!(Vec::from_iter(impurities(&source)), ["model names crate::host::now", "model names kube::Client"]);
}
