//! Folders as people keep them.

use std::fs;

use tempfile::TempDir;

use super::*;

fn repository(files: &[(&str, &str)]) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    dir
}

fn check_in(dir: &TempDir, arguments: &[&str]) -> Ran {
    run(dnsdrill(&["check", "--format", "json"]).args(arguments).current_dir(dir))
}

fn config_map(content: &str) -> &str {
    content.split("---\n").find(|document| document.contains("kind: ConfigMap")).unwrap()
}

#[test]
fn a_folder_and_standard_input_are_one_installation() {
    let content = edited(&[(SLICES, "")]);
    let (rights, rest) = content.split_at(content.find("apiVersion: v1\nkind: ConfigMap").unwrap());
    let dir = repository(&[("my dns/more/rights.yml", rights), ("rest", rest)]);
    let input = fs::File::open(dir.path().join("rest")).unwrap();
    let ran = run(dnsdrill(&["check", "my dns", "-"]).current_dir(&dir).stdin(input)).exits(1);
    assert!(ran.stdout.starts_with("my dns/more/rights.yml:9: error"));
}

#[test]
fn each_environment_gets_its_own_objects_whatever_the_order_of_the_folders() {
    let (broken, rest) = (edited(&[("forward .", "proxy .")]), without("ConfigMap"));
    for [bad, good] in [["a", "b"], ["b", "a"]] {
        let names =
            [(bad, "config"), (good, "config"), (bad, "rest"), (good, "rest")].map(|(a, b)| format!("{a}/{b}.yaml"));
        let texts = [config_map(&broken), config_map(SOUND), &rest, &rest];
        let dir = repository(&names.iter().map(String::as_str).zip(texts).collect::<Vec<_>>());
        let report = check_in(&dir, &["."]).exits(1).json();
        assert_eq!((column(&report["findings"], "file"), &report["couldNotTell"]), (vec![&*names[0]], &json!([])));
    }
}

#[test]
fn environments_in_one_folder_are_told_apart_by_the_names_of_their_files() {
    let (broken, rest) =
        (edited(&[("port: 8181", "port: 1"), ("        ready", "        ready :1")]), without("ConfigMap"));
    let other_rest = rest.replace("port: 8181", "port: 1");
    let files = [
        ("cm-a.yaml", config_map(SOUND)),
        ("cm-b.yaml", config_map(&broken)),
        ("a.yaml", &rest),
        ("b.yaml", &other_rest),
    ];
    let report = check_in(&repository(&files), &[".", "--strict"]).exits(0).json();
    assert_eq!(report["couldNotTell"], json!([]));
    let report = check_in(&repository(&[files[0], files[1], ("any.yaml", &other_rest)]), &["."]).json();
    assert!(report["couldNotTell"].to_string().contains("it was judged with that of cm-b.yaml"));
}

#[test]
fn a_library_that_cannot_be_rendered_alone_ends_nothing() {
    let library = "apiVersion: v2\nname: coredns\nversion: 1.0.0\ntype: library";
    let dir = repository(&[("dns.yaml", SOUND), ("coredns/Chart.yaml", library)]);
    assert_eq!(check_in(&dir, &["."]).exits(0).json()["notLookedInto"].as_array().unwrap().len(), 1);
}

#[test]
fn an_environment_does_not_borrow_the_budget_of_another() {
    let dir = repository(&[("prod/dns.yaml", &without("PodDisruptionBudget")), ("test/dns.yaml", SOUND)]);
    let report = check_in(&dir, &["."]).exits(0).json();
    assert_eq!(column(&report["findings"], "file"), ["prod/dns.yaml"]);
}

#[test]
fn what_is_no_dns_is_counted_and_what_may_be_is_named() {
    let dir = repository(&[
        ("dns/all.yaml", SOUND),
        ("shop/broken.yaml", "kind: Deployment\n\tname: {{ shop }}"),
        ("shop/secret.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: a}"),
        ("package.json", "{}"),
        ("empty.yml", ""),
        ("values.yaml", "coredns: {replicaCount: 1}"),
        ("docs/corefile.5", "A Corefile is: . {\nlog\n}"),
        ("Corefile.md", "It is: . {\nlog\n}"),
        (".git/Corefile", ". {\nerors\n}"),
    ]);
    let report = check_in(&dir, &[".", "--strict"]).exits(0).json();
    assert_eq!(report["skippedFiles"], 5);
    assert_eq!(report["notLookedInto"], json!(["values.yaml, since it is neither a manifest nor a Corefile"]));
    assert!(check_in(&dir, &["shop"]).exits(2).stderr.contains("holds no DNS"));
}

#[test]
fn a_file_of_the_dns_that_cannot_be_read_is_not_skipped() {
    let dir = repository(&[("good.yaml", SOUND), ("bad.yaml", &edited(&[("  replicas", "\treplicas")]))]);
    assert!(check_in(&dir, &["."]).exits(2).stderr.contains("bad.yaml"));
}

#[test]
fn a_zone_that_an_imported_file_serves_too_is_found_there() {
    let dir =
        repository(&[("Corefile", "a.test {\n}\nimport more/*.server"), ("more/a.server", "\na.test:53 {\n log\n}")]);
    let finding = &check_in(&dir, &["."]).exits(1).json()["findings"][0];
    assert_eq!(json!([finding["file"], finding["line"]]), json!(["more/a.server", 2]));
    assert!(finding["message"].as_str().unwrap().contains("first on line 1 of Corefile"));
}

#[rstest]
#[case::misspelt("", "commn", 1)]
#[case::file_beside_it("", "zones", 0)]
#[case::file_from_elsewhere("", "more.conf", 0)]
#[case::snippet_from_elsewhere("import /etc/snippets/*", "commn", 0)]
fn an_import_is_refused_only_if_nothing_can_stand_for_it(#[case] above: &str, #[case] name: &str, #[case] exit: i32) {
    let corefile = format!("{above}\n(common) {{\n log\n}}\n. {{\n import {name}\n}}");
    check_in(&repository(&[("Corefile", &corefile), ("zones", "whoami")]), &["Corefile"]).exits(exit);
}

#[test]
fn each_overlay_is_rendered_and_its_base_and_patches_are_not_judged_alone() {
    let overlay = "resources: [../base]\npatches: [{path: patch.yaml}]";
    let patch = |spec| {
        format!("apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: resolver, namespace: naming}}\nspec: {spec}")
    };
    let dir = repository(&[
        ("base/kustomization.yaml", "resources: [dns.yaml]"),
        ("base/dns.yaml", &edited(&[("replicas: 2", "replicas: 0")])),
        ("prod/kustomization.yaml", overlay),
        ("prod/patch.yaml", &patch("{replicas: 3}")),
        ("test/kustomization.yaml", overlay),
        ("test/patch.yaml", &patch("{replicas: 2, strategy: {type: Recreate}}")),
    ]);
    let report = check_in(&dir, &["."]).exits(0).json();
    assert_eq!(column(&report["findings"], "file"), ["test/kustomization.yaml (rendered)"]);
    assert_eq!(column(&report["findings"], "rule"), ["rollout-to-zero"]);
}

#[test]
fn a_chart_is_rendered_with_its_values() {
    let dir = repository(&[
        ("chart/Chart.yaml", "{apiVersion: v2, name: dns, version: 1.0.0}"),
        ("chart/values.yaml", "port: 8181"),
        ("chart/templates/all.yaml", &edited(&[("8181", "{{ .Values.port }}")])),
        ("my values.yaml", "port: 1"),
    ]);
    check_in(&dir, &[".", "--strict"]).exits(0);
    let report = check_in(&dir, &["chart", "--values", "my values.yaml"]).exits(1).json();
    assert_eq!(column(&report["findings"], "rule"), ["probe-port"]);
    assert!(check(SOUND, &["--values", NAME]).exits(2).stderr.contains("--values is for one Helm chart"));
}

#[test]
fn a_dump_that_is_larger_than_any_other_file_may_be_is_read() {
    let secret =
        format!("---\napiVersion: v1\nkind: Secret\nmetadata: {{name: a}}\ndata: {{a: {}}}\n", "x".repeat(100_000));
    let report = report(edited(&[NO_SPREAD]) + &secret.repeat(90), &[]);
    assert_eq!(column(&report["findings"], "rule"), ["replicas-share-node"]);
}
