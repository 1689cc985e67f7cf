//! Feeds each parser spoilt copies of real files. None may panic, and what one accepts must keep its meaning.

use std::collections::BTreeSet;
use std::fmt::{Debug, Display};
use std::str::FromStr;

use crate::dns::corefile::{self, Version};
use crate::dns::lint;
use crate::dns::manifest::{File, placeholder};
use crate::model::{self, NodeSelector, Percent, QueryType, Span};
use crate::model::{assets, yaml};
use crate::scenario::{KubernetesVersion, ObjectRef, Plan, Pods, Scenario, Source};

const OLD_COREFILE: &str = include_str!("../dns/corefile/tests/old.Corefile");
const SNIPPETS: &str = "(a) {\n  proxy a.test ::1 # stub\n  import b\n}\n(b) {\n  cache 30 {\n    keepttl\n  }\n}\n\
                        a.test, b.test {\n  kubernetes k { transfer to * }\n}\n.:53\nimport a\nproxy . {$UP}\n";

fn fuzz(cases: u64, seeds: &[String], target: impl Fn(&str) + std::panic::RefUnwindSafe) {
    let texts = (0..super::rounds(cases)).map(|case| super::text::mutate(&mut fastrand::Rng::with_seed(case), seeds));
    let failed: Vec<String> = texts.filter(|text| std::panic::catch_unwind(|| target(text)).is_err()).take(5).collect();
    assert!(failed.is_empty(), "{failed:#?}");
}

fn owned(texts: &[&str]) -> Vec<String> {
    texts.iter().map(ToString::to_string).collect()
}

fn manifests() -> Vec<String> {
    let files = assets::harness_tree("topologies").into_iter().chain(assets::harness_tree("installers/k3s"));
    let texts = files.map(|(_, content)| String::from_utf8_lossy(content).into_owned());
    texts.chain(owned(&[include_str!("../../tests/data/dump.json"), OLD_COREFILE])).collect()
}

#[test]
fn a_corefile_is_refused_or_stays_one_through_every_rewrite() {
    let (same, far) = (corefile::validate_upgrade("1.8.4", "1.8.4"), corefile::validate_upgrade("1.1.3", "1.14.2"));
    let (same, far) = (same.unwrap(), far.unwrap());
    fuzz(500, &owned(&[OLD_COREFILE, SNIPPETS]), |text| {
        placeholder::in_corefile(text);
        corefile::Loaded::alone(text);
        let Ok(()) = corefile::validate(text) else { return };
        assert_eq!(corefile::migrate(text, &same).unwrap().text, text);
        corefile::validate(&corefile::fit(text, same.to).unwrap()).unwrap();
        if let Ok(migration) = corefile::migrate(text, &far) {
            corefile::validate(&migration.text).unwrap();
        }
    });
}

#[test]
fn yaml_is_refused_with_a_line_or_means_the_same_as_json() {
    let seeds = [
        "a: &a {b: [1, 0644, 'c'], d: ~}\ne: {<<: *a, f: !!str 2}\n---\n- |\n  g\n- ? h\n  : >-\n    i\n",
        r#"{"a": ["\ud83d\ude00", 1.5]}"#,
    ];
    fuzz(500, &owned(&seeds), |text| match yaml::parse(text) {
        Ok(documents) => {
            let json = serde_json::Value::from_iter(documents.iter().map(yaml::Node::to_json));
            assert_eq!(yaml::parse(&json.to_string()).unwrap()[0].to_json(), json);
        }
        Err(problem) => assert!(problem.mark.is_some_and(|mark| mark.line > 0), "{problem}"),
    });
}

#[test]
fn a_manifest_is_refused_or_checked_with_its_placeholders_open_or_filled() {
    fuzz(40, &manifests(), |text| {
        let files = [File { name: "file".to_owned(), text: text.to_owned() }];
        let filled = placeholder::fill(&files, &[("KEY".to_owned(), "é: {".to_owned())], &mut BTreeSet::new()).unwrap();
        for files in [&files[..], &filled] {
            let lines = files[0].text.split(['\n', '\r']).count();
            let Ok(report) = lint::lint(files, &Default::default()) else { continue };
            assert!(report.findings.iter().all(|finding| (1..=lines).contains(&finding.place.line)), "{report}");
        }
    });
}

/// As a built-in one, it can name no file of this machine to a step.
fn plans(text: &str) -> Vec<Plan> {
    let mut source = Source::builtins().swap_remove(0);
    text.clone_into(&mut source.text);
    Scenario::load(&source, &[]).map(|scenario| scenario.plans).unwrap_or_default()
}

#[test]
fn a_plan_keeps_unicodes_line_and_paragraph_separators() {
    let text = include_str!("../../tests/data/worker-loss.yaml").to_owned() + "advice: \"a\u{2028}b\u{2029}c\"\n";
    assert_eq!(plans(&yaml::to_string(&plans(&text)[0]))[0].advice.as_deref(), Some("a\u{2028}b\u{2029}c"));
}

#[test]
fn a_scenario_is_refused_or_its_plan_is_a_scenario_that_means_the_same() {
    let builtins = Source::builtins();
    let seeds = builtins.iter().map(|source| source.text.clone());
    let seeds: Vec<String> = seeds.chain(owned(&[include_str!("../../tests/data/worker-loss.yaml")])).collect();
    fuzz(40, &seeds, |text| {
        // A topology's path would be read, wherever it leads.
        let is_path = |line: &str| line.contains("topology") && line.contains(['/', '.', '\'', '"']);
        if text.lines().any(|line| is_path(line) && !line.contains("builtin:")) {
            return;
        }
        for plan in plans(text) {
            assert_eq!(yaml::to_string(&plans(&yaml::to_string(&plan))[0]), yaml::to_string(&plan));
        }
    });
}

fn is_printed_as_it_is_read<T: FromStr + Display + PartialEq + Debug>(text: &str) {
    if let Ok(value) = text.parse::<T>() {
        assert_eq!(value.to_string().parse().ok(), Some(value));
    }
}

#[test]
fn a_single_value_is_refused_or_printed_as_it_is_read() {
    let seeds = [
        "1m30s",
        "1.5h",
        "250ms 3us",
        "30days",
        "v1.11.1-eksbuild.4",
        "1.34",
        "99.9%",
        "control-plane-1",
        "SRV",
        "deployment/coredns",
        "k8s-app in (a,b)",
        "[::1]:53",
        "10 5 53 a.example.",
    ];
    fuzz(2000, &owned(&seeds), |text| {
        is_printed_as_it_is_read::<Span>(text);
        is_printed_as_it_is_read::<Version>(text);
        is_printed_as_it_is_read::<KubernetesVersion>(text);
        is_printed_as_it_is_read::<Percent>(text);
        is_printed_as_it_is_read::<NodeSelector>(text);
        is_printed_as_it_is_read::<QueryType>(text);
        is_printed_as_it_is_read::<ObjectRef>(text);
        is_printed_as_it_is_read::<Pods>(text);
        model::parse_server(text).ok();
        model::parse_record("SRV".parse().unwrap(), text).ok();
    });
}
