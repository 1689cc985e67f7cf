//! What docs/limits.md promises of input files: each way in has its limit, and text stays text.

mod common;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use common::{Ran, dnsdrill, run};
use rstest::rstest;
use serde_json::json;
use tempfile::TempDir;

const HEAD: &str = "apiVersion: dnsdrill/v1\nkind: Scenario\nname: mine\n";
const REST: &str = "steps: [{observe: 1s}]\nslo: [{maxGap: 1s}]\n";
const DRY_RUN: &str = "scenario s.yaml --dry-run";
const OBJECT: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";
/// Stands in for helm and kustomize: it notes how it was called, and prints the file `input`.
const TOOL: &str =
    "#!/bin/sh\nprintf '%s\\n' \"$@\" \"$HELM_PLUGINS $KUBERC $GIT_ALLOW_PROTOCOL\" >called\nexec /bin/cat input\n";

fn folder(files: &[(&str, &str)]) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    let tools =
        [("bin/helm", TOOL), ("bin/kustomize", TOOL), ("chart/Chart.yaml", ""), ("base/kustomization.yaml", "")];
    for (name, content) in tools.iter().chain(files) {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    dir
}

fn within(dir: &TempDir, line: &str) -> Ran {
    let mut command = dnsdrill(&[]);
    command.args(shlex::split(line).unwrap()).current_dir(dir);
    run(command.env("PATH", dir.path().join("bin")).env("DNSDRILL_CACHE", dir.path().join("cache")))
}

#[track_caller]
fn refuses(files: &[(&str, &str)], line: &str, said: &str) {
    let ran = within(&folder(files), line).exits(2);
    assert!(ran.stderr.contains(said) && ran.stdout.is_empty(), "{}", ran.stderr);
}

fn aliases() -> String {
    (1..30).fold("a0: &a0 [x, x]\n".to_owned(), |text, n| format!("{text}a{n}: &a{n} [*a{m}, *a{m}]\n", m = n - 1))
}

fn brackets(depth: usize, inner: &str) -> String {
    format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth))
}

#[rstest]
#[case::scenario("", "scenario input --dry-run")]
#[case::manifests("topology: input", DRY_RUN)]
#[case::applied("setup: [{apply: {file: input}}]", DRY_RUN)]
#[case::kind_file("cluster: {kindConfig: input}", DRY_RUN)]
#[case::values("topology: {helm: {chart: chart, values: input}}", DRY_RUN)]
#[case::values_flag("topology: chart", "scenario s.yaml --dry-run --values input")]
#[case::rendered_by_helm("topology: chart", DRY_RUN)]
#[case::rendered_by_kustomize("topology: base", DRY_RUN)]
fn each_way_in_refuses_yaml_that_is_too_large_too_deep_or_expands_too_far(#[case] key: &str, #[case] line: &str) {
    let excesses = [
        ("#".repeat(8 << 20), "larger than 8 MiB"),
        (format!("a: {}", brackets(5000, "")), "nested more than 64 deep"),
        (aliases(), "expands to more than 500000 values"),
    ];
    for (excess, said) in excesses {
        refuses(&[("s.yaml", &format!("{HEAD}{REST}{key}")), ("input", &format!("{OBJECT}{excess}"))], line, said);
    }
}

#[test]
fn check_reads_larger_files_and_has_the_other_limits() {
    let excesses =
        [(format!("a: {}", brackets(5000, "")), "nested more than 64 deep"), (aliases(), "expands to more than")];
    for (excess, said) in excesses {
        refuses(&[("input", &format!("{OBJECT}{excess}"))], "check input", said);
    }
}

#[test]
fn yaml_within_a_flag_or_a_kind_file_has_the_same_limits() {
    let scenario = format!("{HEAD}{REST}params: {{list: []}}\ncluster: {{kindConfig: kind}}");
    let kind = json!({"kind": "Cluster", "apiVersion": "kind.x-k8s.io/v1alpha4", "kubeadmConfigPatches": [aliases()]});
    let files = [("s.yaml", scenario.as_str()), ("kind", &kind.to_string())];
    refuses(&files, DRY_RUN, "expands to more than");
    refuses(&files, &format!("{DRY_RUN} --set list={}", brackets(65, "")), "nested more than 64 deep");
}

fn with(keys: &str) -> String {
    format!("{HEAD}{REST}{keys}")
}

fn probes(count: usize, keys: &str) -> String {
    format!("probes: [{}]", (0..count).map(|n| format!("{{name: p{n}, {keys}}},")).collect::<String>())
}

#[rstest]
#[case::nodes(|over| format!("cluster: {{controlPlanes: 3, workers: {}}}", 29 + over), "33 nodes")]
#[case::variants(|over| format!("variants: {{{}}}", (0..100 + over).map(|n| format!("v{n}: {{}},")).collect::<String>()), "more than 100 variants")]
#[case::steps(|over| format!("setup: [{}]", "{observe: 1s},".repeat(1000 + over)), "1001 entries")]
#[case::rate(|over| probes(10 + over, "interval: 100us, client: udpFixedPort"), "110000 queries a second from control-plane-1")]
#[case::rate_for_each_name(|over| format!("cluster: {{workers: {}}}\n{}", 9 + over, probes(1, "ask: nodes, interval: 100us, client: udpFixedPort")), "110000 queries a second")]
#[case::in_flight(|over| probes(1, &format!("interval: 1ms, client: udpFixedPort, timeout: {}ms", 20_000 + over)), "in flight")]
#[case::path(|over| format!("setup: [{{assert: {{object: dns/config, equals: a, path: 'a{}'}}}}]", "[0]".repeat(16 + over)), "more than 16 brackets")]
#[case::chain(|over| format!("params: {{p0: a, {}}}", (1..9 + over).map(|n| format!("p{n}: $(p{}),", n - 1)).collect::<String>()), "more than 9 in a row")]
#[case::load(|over| format!("setup: [{{load: {{qps: {}}}}}]", 20_000 + over), "at most 20000 queries a second")]
fn a_scenario_may_reach_each_limit_and_not_pass_it(#[case] keys: fn(usize) -> String, #[case] said: &str) {
    within(&folder(&[("s.yaml", &with(&keys(0)))]), DRY_RUN).exits(0);
    refuses(&[("s.yaml", &with(&keys(1)))], DRY_RUN, said);
}

#[test]
fn the_nodes_of_a_kind_file_count_too() {
    let kind = format!("kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\nnodes: [{}]", "{role: worker},".repeat(32));
    refuses(&[("s.yaml", &with("cluster: {kindConfig: kind}")), ("kind", &kind)], DRY_RUN, "33 nodes");
}

#[rstest]
#[case::depth(format!("a: {}, b: {}, c: {}", brackets(50, "{x: $(b)}"), brackets(50, "{x: $(c)}"), brackets(50, "")), "nested more than 64 deep")]
#[case::long_keys(format!("a: [{}], b: {{? {} : x}}", "$(b),".repeat(600), "x".repeat(64_000)), "expand to more than")]
#[case::long_texts(format!("a: {}, b: {}", "$(b)".repeat(600), "x".repeat(64_000)), "expand to more than")]
fn parameters_cannot_grow_a_scenario_past_the_limits(#[case] params: String, #[case] said: &str) {
    let keys = format!("params: {{{params}}}\nsetup: [{{patch: {{object: dns/config, merge: {{x: $(a)}}}}}}]");
    refuses(&[("s.yaml", &with(&keys))], DRY_RUN, said);
}

#[test]
fn placeholders_cannot_grow_a_file_past_its_limit() {
    let input = format!("{OBJECT}data: {{a: '{}'}}", "__KEY__ ".repeat(200));
    let scenario = with(&format!("topology: {{manifests: input, set: {{KEY: {}}}}}", "x".repeat(50_000)));
    refuses(&[("s.yaml", &scenario), ("input", &input)], DRY_RUN, "input is larger than 8 MiB");
}

#[rstest]
#[case::size(format!(". {{\nlog\n}}\n{}", "#".repeat(1 << 20)), "larger than 1 MiB")]
#[case::nesting(format!(". {{\nlog\n{}", "a {\n".repeat(32)), "nested more than 32 deep")]
#[case::imports(format!(". {{\n{}}}", "import a\n".repeat(1001)), "more than 1000 imports")]
#[case::imported(format!("(a) {{\n{}}}\n{}", "log\n".repeat(1001), "a.test {\nimport a\n}\n".repeat(100)), "more than 100000 lines")]
fn each_command_refuses_a_corefile_past_a_limit(#[case] corefile: String, #[case] said: &str) {
    let files = [("Corefile", corefile.as_str()), ("s.yaml", &with("topology: Corefile"))];
    for line in ["check Corefile", "migrate --from 1.8.0 --to v1.8.4 Corefile", DRY_RUN] {
        refuses(&files, line, said);
    }
}

#[rstest]
#[case("run: {command: [sh, -c, 'echo $(word)']}", "a shell would read that as code")]
#[case("run: {command: [env, /bin/bash, -e, -uc, 'echo $(outer)']}", "a shell would read that as code")]
#[case("run: {script: 'a:..'}", "under the name \"..\"")]
#[case("run: {node: control-plane-1, command: [A=b, date]}", "cannot name a program")]
fn text_that_would_become_code_or_leave_its_folder_is_refused(#[case] step: &str, #[case] said: &str) {
    let scenario = with(&format!("params: {{word: a, outer: <$(word)>}}\nsetup: [{{{step}}}]"));
    refuses(&[("s.yaml", &scenario), ("a:..", "date")], &format!("{DRY_RUN} --set 'word=a; date'"), said);
}

#[test]
fn a_dry_run_lists_every_command_and_runs_none() {
    let keys = "params: {file: made, odd: 'a; b'}\nsetup: [{run: {command: [/bin/sh, -c, ': >$(file)', $(odd)]}}]\n\
                steps: [{observe: 1s}, {run: {script: job, node: control-plane-1}}]\nslo: [{maxGap: 1s}]";
    let dir = folder(&[("s.yaml", &format!("{HEAD}{keys}")), ("job", ": >made")]);
    let commands = [r#"run /bin/sh -c ": >made" "a; b" on this machine"#, "run job on control-plane-1"];
    assert_eq!(
        within(&dir, &format!("{DRY_RUN} --format json")).exits(0).json()["plans"][0]["commands"],
        json!(commands)
    );
    let outline = within(&dir, DRY_RUN).exits(0).stdout;
    assert!(commands.iter().all(|command| outline.contains(command)), "{outline}");
    assert!(!dir.path().join("made").exists());
}

#[rstest]
fn a_renderer_gets_no_plugins_and_no_name_that_it_would_split(
    #[values("base", "{helm: {chart: chart, values: 'a,b.yaml'}}")] topology: &str,
) {
    let scenario = with(&format!("topology: {topology}"));
    let dir = folder(&[("s.yaml", &scenario), ("a,b.yaml", "a: 1"), ("input", OBJECT)]);
    within(&dir, DRY_RUN).exits(0);
    let called = fs::read_to_string(dir.path().join("called")).unwrap();
    assert!(called.ends_with("\n/dev/null off file:git:http:https:ssh\n"), "{called}");
    assert!(!called.contains(',') && !called.contains("--enable"), "{called}");
}
