//! Every example in the docs: YAML is read as a scenario, commands are parsed, links lead somewhere, and figures
//! are those of the stored results.

mod common;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use common::{Ran, dnsdrill, run};
use rstest::rstest;
use serde_json::Value;
use tempfile::TempDir;

/// The fenced blocks of a page that are in this language.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    fenced.filter(|(its, _)| *its == language).map(|(_, text)| text).collect()
}

/// A folder with the files that examples name. Its `helm` is a stand-in, which renders any chart as kubeadm's DNS.
fn readers_folder() -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    let manifests = fs::read_to_string("harness/topologies/kubeadm.yaml").unwrap();
    let guide = fs::read_to_string("docs/guide.md").unwrap();
    let hang = blocks(&guide, "yaml").into_iter().rfind(|block| block.contains("name: hang")).unwrap();
    let files = [
        ("coredns.yaml", manifests.as_str()),
        ("dns/coredns.yaml", &manifests),
        ("k3s.yaml", &manifests.replace("cluster.local", "%{CLUSTER_DOMAIN}%")),
        ("hang.yaml", hang),
        ("upgrade.yaml", blocks(&guide, "yaml").last().unwrap()),
        ("chart/Chart.yaml", "name: coredns"),
        ("production.yaml", "replicaCount: 2"),
        ("next.yaml", "replicaCount: 3"),
        ("kind.yaml", "{kind: Cluster, apiVersion: kind.x-k8s.io/v1alpha4}"),
        ("bin/docker", "#!/bin/sh\nexit 1\n"),
        ("bin/helm", &format!("#!/bin/sh\nexec /bin/cat '{}/coredns.yaml'\n", dir.path().display())),
    ];
    for (name, text) in files {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        // Not written by this process, whose other threads would hold it open while they start children.
        let write = ["-c", r#"printf %s "$1" >"$0" && chmod +x "$0""#, path.to_str().unwrap(), text];
        run(Command::new("sh").args(write)).exits(0);
    }
    dir
}

#[track_caller]
fn succeeds(dir: &Path, arguments: &[&str]) {
    let ran = run(dnsdrill(arguments).current_dir(dir).env("PATH", dir.join("bin")));
    assert_eq!(ran.code, Some(0), "{arguments:?}\n{}", ran.stderr);
}

#[rstest]
fn yaml_is_a_valid_scenario_or_valid_keys_of_one(
    #[files("docs/*.md")]
    #[files("README.md")]
    page: PathBuf,
) {
    const REST: &str =
        "{apiVersion: dnsdrill/v1, kind: Scenario, name: example, steps: [{observe: 1s}], slo: [{maxGap: 1s}]}";
    let dir = readers_folder();
    for block in blocks(&fs::read_to_string(page).unwrap(), "yaml") {
        let mut whole: Value = serde_saphyr::from_str(REST).unwrap();
        // A block may be nothing but a comment.
        let keys: Option<Value> = serde_saphyr::from_str(block).unwrap();
        keys.iter().for_each(|keys| json_patch::merge(&mut whole, keys));
        let text = if block.contains("kind: Scenario") { block.to_owned() } else { whole.to_string() };
        fs::write(dir.path().join("example.yaml"), text).unwrap();
        succeeds(dir.path(), &["scenario", "example.yaml", "--dry-run", "--engine=docker"]);
    }
}

const NEED_MORE: [&str; 3] = ["--load-image", "--coredns-binary", "--context"];

/// Those of `scenario` and `explore` are planned as well, for a reader who has Docker.
#[rstest]
fn commands_are_understood(
    #[files("docs/*.md")]
    #[files("README.md")]
    page: PathBuf,
) {
    let (dir, page) = (readers_folder(), fs::read_to_string(page).unwrap().replace("\\\n", " "));
    let lines = blocks(&page, "console").into_iter().flat_map(str::lines).filter_map(|line| line.strip_prefix("$ "));
    for command in lines.flat_map(|line| line.split(" | ")) {
        let Some(arguments) = ["dnsdrill ", "cargo run -- "].iter().find_map(|start| command.strip_prefix(start))
        else {
            continue;
        };
        let words = shlex::split(arguments).unwrap();
        let mut own: Vec<&str> =
            words.iter().map(String::as_str).take_while(|word| *word != "--" && !word.starts_with('>')).collect();
        own.retain(|word| *word != "--dry-run");
        // The words before it are parsed first, so a wrong one is still an error.
        let is_planned = ["scenario", "explore"].contains(&own[0])
            && !own.contains(&"--baseline")
            && !own.iter().any(|word| NEED_MORE.contains(word));
        own.extend(if is_planned { &["--dry-run", "--engine=docker"][..] } else { &["--help"] });
        succeeds(dir.path(), &own);
    }
}

#[rstest]
fn links_lead_to_a_file_and_a_heading(
    #[files("docs/*.md")]
    #[files("*.md")]
    page: PathBuf,
) {
    let text = fs::read_to_string(&page).unwrap();
    let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
    for link in links.filter(|link| !link.contains("://")) {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
        assert!(target.exists(), "{link}");
        if !anchor.is_empty() {
            let slug = |heading: &str| {
                let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
                words.replace(|character: char| !character.is_alphanumeric() && character != '-', "")
            };
            let target = fs::read_to_string(target).unwrap();
            assert!(target.lines().filter(|line| line.starts_with('#')).any(|line| slug(line) == anchor), "{link}");
        }
    }
}

#[test]
fn each_built_in_scenario_and_variant_is_in_its_catalogue() {
    let page = fs::read_to_string("docs/catalogue.md").unwrap();
    let listed = run(&mut dnsdrill(&["list", "--format", "json"])).exits(0).json();
    for scenario in listed["scenarios"].as_array().unwrap() {
        let name = scenario["name"].as_str().unwrap();
        let section = page.split("\n### ").find(|section| section.lines().next() == Some(name)).expect(name);
        let variants = scenario["variants"].as_array().unwrap().iter().map(|variant| variant["name"].as_str().unwrap());
        for variant in variants.filter(|variant| *variant != "default") {
            assert!(section.contains(&format!("`{variant}`")), "{name}/{variant}");
        }
    }
}

/// A copy of the docs and of their script, in which `file` has `new` in place of `old`.
fn figures_of_a_copy(file: &str, old: &str, new: &str) -> Ran {
    let dir = tempfile::tempdir().unwrap();
    run(Command::new("cp").args(["-R", "README.md", "ci", "docs"]).arg(dir.path())).exits(0);
    let file = dir.path().join(file);
    fs::write(&file, fs::read_to_string(&file).unwrap().replace(old, new)).unwrap();
    run(Command::new("bash").arg(dir.path().join("ci/figures")).arg("check"))
}

#[test]
fn measured_figures_are_those_of_the_stored_results() {
    let ran = run(Command::new("ci/figures").arg("check"));
    assert_eq!(ran.code, Some(0), "run: ci/figures write\n{}{}", ran.stdout, ran.stderr);
}

#[rstest]
#[case::a_page_is_edited("README.md", "| survives |", "| thrives |", "-| `apiserver-cut` | thrives")]
#[case::a_result_changes(
    "docs/measured/catalogue.jsonl",
    r#""verdict":"pass""#,
    r#""verdict":"inconclusive""#,
    "| inconclusive |"
)]
#[case::a_run_is_missing(
    "docs/measured/catalogue.jsonl",
    "no-budget",
    "other",
    "no run of drain-without-budget/no-budget"
)]
#[case::an_slo_is_missing("docs/catalogue.md", r#""no-loss""#, r#""no-gain""#, "rollout-lameduck has no SLO no-gain")]
fn a_figure_without_its_result_is_found(#[case] file: &str, #[case] old: &str, #[case] new: &str, #[case] said: &str) {
    let ran = figures_of_a_copy(file, old, new);
    assert!(ran.code != Some(0) && (ran.stdout.clone() + &ran.stderr).contains(said), "{}{}", ran.stdout, ran.stderr);
}
