use rstest::rstest;

use super::{migrated, server, try_migrate};
use crate::dns::corefile::{Error, error::Obstacle};

fn stub(zone: &str) -> String {
    format!("{zone} {{\nforward . ::2\nloop\nerrors\ncache 30\n}}\n")
}

#[rstest]
#[case::forward_at_1_4_0("forward", "1.3.1", "1.4.0")]
#[case::proxy_at_1_5_0("proxy", "1.4.0", "1.5.0")]
#[case::leftover_proxy("proxy", "1.8.0", "1.8.4")]
fn each_stub_domain_gets_a_server_block(#[case] plugin: &str, #[case] from: &str, #[case] to: &str) {
    let text = server(&format!("{plugin} a.test ::2\n{plugin} b.test ::2\n{plugin} . ::1"));
    assert_eq!(migrated(&text, from, to), [server("forward . ::1"), stub("a.test"), stub("b.test")].join("\n"));
}

#[test]
fn a_stub_domain_written_after_1_5_0_stays() {
    let text = server("forward a.test ::2\nforward . ::1");
    assert_eq!(migrated(&text, "1.11.4", "1.12.0"), text);
}

#[test]
fn a_stub_domain_leaves_a_snippet_that_only_the_root_block_imports() {
    let root = server("import s\nforward . ::1");
    let text = format!("(s) {{\nproxy a.test ::2\n}}\n{root}");
    assert_eq!(migrated(&text, "1.4.0", "1.5.0"), format!("(s) {{\n}}\n{root}\n{}", stub("a.test")));
}

#[test]
fn the_new_block_goes_before_a_server_without_braces() {
    assert_eq!(migrated(".\nlog\nproxy a.test ::2\n", "1.4.0", "1.5.0"), stub("a.test") + ".\nlog\n");
}

#[test]
fn a_lone_forward_in_another_block_stays() {
    assert_eq!(migrated("a.test {\nproxy a.test ::2\n}\n", "1.4.0", "1.5.0"), "a.test {\nforward a.test ::2\n}\n");
}

#[rstest]
#[case(".:5353", "a.test", "", Obstacle::NotInRootBlock)]
#[case(". b.test", "a.test", "", Obstacle::NotInRootBlock)]
#[case(".", "{$ZONE}", "", Obstacle::VariableZone)]
#[case(".", "a.test", "dns://A.test.:53 {\n}\n", Obstacle::ZoneTaken)]
fn a_stub_domain_that_must_move_and_cannot_is_an_error(
    #[case] keys: &str,
    #[case] zone: &str,
    #[case] rest: &str,
    #[case] obstacle: Obstacle,
) {
    let text = format!("{keys} {{\nproxy {zone} ::2\nproxy . ::1\n}}\n{rest}");
    assert_eq!(try_migrate(&text, "1.4.0", "1.5.0"), Err(Error::StubDomain { line: 2, zone: zone.into(), obstacle }));
}

#[rstest]
fn a_name_that_cannot_head_a_server_block_does_not_get_one(#[values("import", "(a)", "a.test,")] zone: &str) {
    let refused = try_migrate(&server(&format!("proxy {zone} ::2\nproxy . ::1")), "1.4.0", "1.5.0");
    assert!(matches!(refused, Err(Error::StubDomain { obstacle: Obstacle::NoZone, .. })), "{refused:?}");
}
