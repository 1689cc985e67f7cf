use rstest::rstest;

use super::{migrated, server, try_migrate};

const OLD: &str = include_str!("old.Corefile");
const MIGRATED: &str = include_str!("migrated.Corefile");

#[rstest]
#[case::as_written(|text: &str| text.to_owned())]
#[case::crlf(|text: &str| text.replace('\n', "\r\n"))]
#[case::tabs(|text: &str| text.replace("  ", "\t"))]
#[case::no_final_newline(|text: &str| text.trim_end().to_owned())]
fn a_migration_keeps_comments_and_writes_in_the_files_own_style(#[case] style: fn(&str) -> String) {
    assert_eq!(migrated(&style(OLD), "1.2.6", "1.8.4"), style(MIGRATED));
}

#[test]
fn each_change_has_one_notice_on_its_line_of_the_input() {
    let notices = try_migrate(OLD, "1.2.6", "1.8.4").unwrap().notices;
    let lines: Vec<_> = notices.iter().map(|notice| notice.line).collect();
    // Line 12 is renamed, moved and given a default; line 15 is renamed and given a default.
    assert_eq!(lines, [3, 4, 5, 6, 7, 8, 12, 12, 12, 13, 15, 15, 16]);
    assert!(notices[3].to_string().starts_with("line 6: removed `upstream` from kubernetes"));
}

#[test]
fn equal_versions_change_nothing() {
    let migration = try_migrate(OLD, "1.8.4", "1.8.4").unwrap();
    assert_eq!((migration.text.as_str(), migration.notices.len()), (OLD, 0));
}

#[rstest]
#[case(["1.1.4", "1.2.0", "1.2.1"], "proxy . ::1", "proxy . ::1\nloop")]
#[case(["1.3.0", "1.3.1", "1.4.0"], "kubernetes {\nendpoint a b\n}", "kubernetes {\nendpoint a\n}")]
#[case(["1.3.1", "1.4.0", "1.5.0"], "proxy . ::1", "forward . ::1")]
#[case(["1.3.1", "1.4.0", "1.5.0"], "kubernetes {\nupstream\n}", "kubernetes\nready")]
#[case(["1.5.0", "1.5.2", "1.6.0"], "kubernetes {\nresyncperiod 1m\n}", "kubernetes")]
#[case(["1.6.3", "1.6.4", "1.6.5"], "health", "health {\n    lameduck 5s\n}")]
#[case(["1.6.7", "1.6.9", "1.7.0"], "forward . ::1 {\ntls\n}", "forward . ::1 {\ntls\nmax_concurrent 1000\n}")]
#[case(["1.7.0", "1.7.1", "1.8.0"], "kubernetes a b {\ntransfer to *\n}", "kubernetes a b\ntransfer a {\n    to *\n}")]
fn a_rule_waits_for_its_version(#[case] versions: [&str; 3], #[case] old: &str, #[case] new: &str) {
    let [start, before, since] = versions;
    assert_eq!(migrated(&server(old), start, before), server(old));
    assert_eq!(migrated(&server(old), before, since), server(new));
}

#[test]
fn a_default_is_not_added_by_an_upgrade_that_starts_at_its_version() {
    let text = server("health\nkubernetes\nforward . ::1");
    assert_eq!(migrated(&text, "1.7.0", "1.14.2"), text);
}

#[test]
fn a_default_never_overrides_a_setting() {
    let text = server("health {\nlameduck 9s\n}\nloop\nready :1\nkubernetes\nforward . ::1 {\nmax_concurrent 7\n}");
    assert_eq!(migrated(&text, "1.1.3", "1.14.2"), text);
}

#[test]
fn a_leftover_that_the_target_refuses_goes_wherever_the_upgrade_starts() {
    assert_eq!(migrated(&server("kubernetes {\nupstream\n}"), "1.8.0", "1.8.4"), server("kubernetes"));
}

#[test]
fn https_google_is_the_only_protocol_dropped_while_proxy_lives() {
    let text = server("proxy a ::1 {\nprotocol https_google\n}\nproxy . ::1 {\nprotocol grpc\n}");
    assert_eq!(migrated(&text, "1.1.3", "1.2.0"), server("proxy a ::1\nproxy . ::1 {\nprotocol grpc\n}"));
}

#[rstest]
#[case("fail_timeout 2s\nmax_fails 3\nhealth_check /:80\nspray\n", "")]
#[case("policy round_robin\n", "policy round_robin\n")]
#[case("policy least_conn\n", "")]
#[case("policy first # in order\n", "policy sequential # in order\n")]
#[case("protocol dns force_tcp\n", "force_tcp\n")]
#[case("protocol dns\n", "")]
#[case("protocol grpc insecure\n", "")]
fn a_proxy_option_becomes_what_forward_has_for_it(#[case] old: &str, #[case] new: &str) {
    let text = server(&format!("proxy . ::1 {{\n{old}except a.test\n}}"));
    assert_eq!(migrated(&text, "1.4.0", "1.5.0"), server(&format!("forward . ::1 {{\n{new}except a.test\n}}")));
}

#[test]
fn what_only_looks_like_a_rules_subject_stays() {
    let text = server("forward . ::1 {\nmax_fails 3\n}\netcd {\nupstream\nproxy {\nx\n}\n}\nlog . \"\nproxy . ::1\"");
    assert_eq!(migrated(&text, "1.2.1", "1.6.9"), text);
}

#[test]
fn every_transfer_target_survives_even_without_a_zone() {
    let text = server("kubernetes {\ntransfer to ::1\ntransfer to ::2 ::3\n}");
    assert_eq!(migrated(&text, "1.7.1", "1.8.0"), server("kubernetes\ntransfer {\n    to ::1\n    to ::2 ::3\n}"));
}

#[test]
fn a_snippet_is_migrated_once_where_it_is_written() {
    let text = "(up) {\nproxy . {$UP}\n}\na {\nimport up\n}\nb {\nimport up\n}\n";
    let migration = try_migrate(text, "1.4.0", "1.5.0").unwrap();
    assert_eq!((migration.text, migration.notices.len()), (text.replace("proxy", "forward"), 1));
}

#[test]
fn a_snippet_of_options_is_migrated_for_the_plugin_that_imports_it() {
    let text = "(k) {\nupstream\n}\n. {\nkubernetes {\nimport k\n}\n}\n";
    assert_eq!(migrated(text, "1.6.9", "1.7.0"), text.replace("upstream\n", ""));
}

#[test]
fn defaults_see_through_snippets_even_in_a_cycle() {
    let snippets = "(k) {\nkubernetes\n}\n(r) {\nready\nimport r\n}\na {\nimport k\nimport r\n}\n";
    let text = format!("{snippets}b {{\nimport k\n}}\n");
    assert_eq!(migrated(&text, "1.4.0", "1.5.0"), format!("{snippets}b {{\nimport k\nready\n}}\n"));
}

#[test]
fn an_imported_file_gets_a_notice_and_no_change() {
    let text = "import *.server\n. {\nimport late\n}\n(late) {\nlog\n}\n";
    let migration = try_migrate(text, "1.8.0", "1.8.4").unwrap();
    assert_eq!(migration.text, text);
    assert_eq!(migration.notices.iter().map(|notice| notice.line).collect::<Vec<_>>(), [1, 3]);
    assert!(migration.notices[0].message.contains("not migrated"));
}
