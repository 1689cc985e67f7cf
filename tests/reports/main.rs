//! Reports from stored runs. Those in tests/data/runs are real, and every later release must open them.

mod action;
#[path = "../common/mod.rs"]
mod common;
mod diagnoses;
mod evidence;
mod nightly;
mod stored;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use common::{dnsdrill, run};
use rstest::rstest;

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/runs").join(name)
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    run(Command::new("cp").arg("-R").arg(from.join(".")).arg(to)).exits(0);
}

#[rstest]
fn the_committed_schema_is_the_one_that_the_types_give(#[values("scenario", "result")] name: &str) {
    let file = format!("reports/schemas/{name}.schema.json");
    let current = run(&mut dnsdrill(&["schema", name])).exits(0).stdout == fs::read_to_string(&file).unwrap();
    assert!(current, "run: cargo run -q -- schema {name} > {file}");
}

#[rstest]
#[case("dnsdrill re", "report")]
#[case("dnsdrill report --bas", "--baseline")]
#[case("dnsdrill keep", "")]
fn bash_completes_what_the_help_shows(#[case] line: &str, #[case] offered: &str) {
    let script = run(&mut dnsdrill(&["completions", "bash"])).exits(0).stdout;
    let ask =
        r#"COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _dnsdrill "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}""#;
    let ran = run(Command::new("bash").arg("-c").arg(script + ask).arg("bash").args(line.split(' ')));
    assert_eq!(ran.exits(0).stdout.trim(), offered);
}
