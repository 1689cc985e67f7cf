//! Stored evidence is whole, or the verdict says so.

use std::fs;
use std::path::{Path, PathBuf};

use rstest::rstest;
use tempfile::TempDir;

use super::common::{Ran, dnsdrill, run};
use super::{copy, stored};

/// A run that passes, and one that does not end as expected. Both formats have them.
const PASS: &str = "first-step-powers-off/default";
const SURPRISE: &str = "no-replica-left/default";

fn copy_of(format: &str) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    copy(&stored(if format == "v1" { "v1/misjudged" } else { "v2/surprising" }), &dir.path().join("runs"));
    dir
}

fn report(dir: &TempDir, folder: &str) -> Ran {
    run(dnsdrill(&["report", "--format", "json"]).arg(Path::new("runs").join(folder)).current_dir(dir))
}

fn reasons(ran: Ran) -> String {
    ran.json()["runs"].as_array().unwrap().iter().map(|run| run["reasons"].to_string()).collect()
}

/// Those of the two nodes of the run that passes.
fn sample_files(dir: &TempDir) -> [PathBuf; 2] {
    let samples = dir.path().join("runs").join(PASS).join("samples");
    ["control-plane-1", "worker-1"]
        .map(|node| fs::read_dir(samples.join(node)).unwrap().next().unwrap().unwrap().path())
}

fn rewrite(file: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(file).unwrap();
    change(&mut bytes);
    fs::write(file, bytes).unwrap();
}

#[rstest]
#[case::torn(|[file, _]: [PathBuf; 2]| rewrite(&file, |bytes| bytes.truncate(bytes.len() - 1)), "is torn")]
#[case::grown(|[file, _]: [PathBuf; 2]| rewrite(&file, |bytes| bytes.extend([16, 1, 1])), "has grown")]
#[case::swapped(|[file, other]: [PathBuf; 2]| assert!(fs::copy(file, other).is_ok()), "has grown")]
#[case::lost(|[_, file]: [PathBuf; 2]| fs::remove_file(file).unwrap(), "is lost")]
#[case::added(|[file, _]: [PathBuf; 2]| fs::hard_link(&file, file.with_file_name("service_0.1.samples")).unwrap(), "was not there")]
fn a_sample_file_that_is_not_as_it_was_is_named(
    #[case] change: fn([PathBuf; 2]),
    #[case] said: &str,
    #[values("v1", "v2")] format: &str,
) {
    let dir = copy_of(format);
    report(&dir, PASS).exits(0);
    change(sample_files(&dir));
    let reasons = reasons(report(&dir, PASS).exits(3));
    assert!(reasons.contains(&format!(".samples {said}")), "{reasons}");
}

#[test]
fn one_changed_bit_is_noticed() {
    let dir = copy_of("v2");
    rewrite(&sample_files(&dir)[0], |bytes| *bytes.last_mut().unwrap() ^= 1);
    assert!(reasons(report(&dir, PASS).exits(3)).contains("its checksum differs"));
}

#[rstest]
fn a_surprise_that_is_deleted_leaves_an_inconclusive_run(
    #[values("v1", "v2")] format: &str,
    #[values(SURPRISE, "no-replica-left")] deleted: &str,
) {
    let dir = copy_of(format);
    report(&dir, "").exits(1);
    fs::remove_dir_all(dir.path().join("runs").join(deleted)).unwrap();
    assert!(reasons(report(&dir, "").exits(3)).contains("no-replica-left/default, and the run is gone"));
    // Whoever names the folder of one run asks only about that.
    report(&dir, PASS).exits(0);
}

#[rstest]
fn a_surprise_that_is_replaced_by_a_pass_is_noticed(
    #[values("v1", "v2")] format: &str,
    #[values("", SURPRISE)] named: &str,
) {
    let dir = copy_of(format);
    let runs = dir.path().join("runs");
    fs::remove_dir_all(runs.join(SURPRISE)).unwrap();
    copy(&runs.join(PASS), &runs.join(SURPRISE));
    assert!(reasons(report(&dir, named).exits(3)).contains("is not the one that its command wrote"));
}

#[rstest]
#[case::other_line_endings("\n", "\r\n", 1)]
#[case::another_limit("\"maxGap\": \"1s\"", "\"maxGap\": \"1h\"", 3)]
fn a_history_is_held_to_its_content(#[case] old: &str, #[case] new: &str, #[case] code: i32) {
    let dir = copy_of("v2");
    let file = dir.path().join("runs").join(SURPRISE).join("history.json");
    let text = fs::read_to_string(&file).unwrap();
    assert!(text.contains(old));
    fs::write(file, text.replace(old, new)).unwrap();
    let is_named = reasons(report(&dir, "").exits(code)).contains("is not the one that its command wrote");
    assert_eq!(is_named, code == 3);
}

#[test]
fn another_programs_list_of_runs_is_passed_over() {
    let dir = copy_of("v2");
    fs::write(dir.path().join("runs.json"), r#"[{"databaseId": 1}]"#).unwrap();
    assert_eq!(report(&dir, "..").exits(1).json()["runs"].as_array().unwrap().len(), 2);
}
