//! Each case is one way in which CoreDNS reads a file. tests/agreement holds all of this against the real program.

use rstest::rstest;

use super::grammar::GRAMMAR;
use super::{Loaded, Reason};

/// `;` ends a line.
fn refusals(text: &str, version: &str) -> Vec<String> {
    let objections = Loaded::alone(&text.replace(';', "\n")).objections;
    let held = objections.iter().filter(|objection| objection.holds_for(version.parse().unwrap()));
    held.map(|objection| format!("{}: {}", objection.at.line, objection.what)).collect()
}

#[rstest]
#[case::brace_on_the_next_line(".:53;{;whoami;}")]
#[case::no_braces(".:53;errors;forward . 192.0.2.1")]
#[case::empty_block(". {;}")]
#[case::stray_brace_is_a_zone(". {;};}")]
#[case::a_plugins_brace_does_at_the_end(". {;cache {;}")]
#[case::zones_over_lines("a.test:53,;dns://b.test,;198.51.100.0/23 {;whoami;}")]
#[case::zones_differ_in_case("a.test {;};A.test {;}")]
#[case::zone_on_other_listeners(". {;bind 127.0.0.1;};. {;bind ::1;};.:54 {;};tls://.:53 {;}")]
#[case::view_before_the_rest(". {;view a {;expr true;};};. {;}")]
#[case::import_that_may_bind(". {;import more;};. {;}")]
#[case::option_that_reads_one_word(". {;forward . ::1 { max_concurrent 9 policy random };}")]
#[case::later_uses_are_not_read(". {;reload;reload soon;}")]
#[case::upstreams(". {;forward . [2001:DB8::1]:53 tls://192.0.2.1 fe80::1%eth0 /etc/resolv.conf;}")]
#[case::variables("{$ZONE}:{$PORT} {;cache {$TTL} {;success {$SIZE};};forward . __PILLAR__CLUSTER__DNS__;}")]
#[case::durations(". {;health {;lameduck 1m.5s;};cancel 5µs;cache {;servfail 0;};}")]
#[case::go_takes_these(". {;template IN A {;match ^a{,$ [[]x \\Q(\\E [^]] (?i)(?P<n>b)+?;};}")]
#[case::rewrite_in_a_block(". {;rewrite stop {;name regex (.*)\\.a {1}.b;answer name (.*)\\.b {1}.a;};}")]
#[case::snippet_in_a_plugin("(o) {;force_tcp;};. {;forward . ::1 {;import o;};}")]
#[case::block_without_a_zone("{;cache soon {;nothing;};}")]
#[case::folder_among_the_upstreams(". {;forward a . ::1;}")]
#[case::first_use_with_a_block(". {;header;header any {;response set aa;};header {;nothing;};}")]
#[case::words_after_a_star(". {;acl {;block type A net ::1 * anything;};}")]
#[case::plugins_that_go_on_without_their_port(". {;prometheus :99999;ready :99999;}")]
#[case::no_certificate(". {;forward . ::1 {;tls \"\";};}")]
#[case::unused_snippet("(o) {;nothing;};. {;}")]
fn what_only_looks_wrong_loads(#[case] text: &str) {
    assert_eq!(refusals(text, "1.13.1"), [""; 0]);
}

#[rstest]
#[case(".:53{;whoami;}", "1: the zone `.:53{`")]
#[case(".:65536 {;}", "1: the zone `.:65536`")]
#[case(". {;cache{;}", "2: the plugin `cache{`")]
#[case(". {;CACHE;}", "2: the plugin `CACHE`")]
#[case(". { whoami }", "1: a `}` on the line of a plugin")]
#[case(". {;log", "1: a `{` that is never closed")]
#[case("a.test, {;}", "1: a comma that no zone follows")]
#[case("(a) {;import a;};. {;import a;}", "2: imports that go in a circle")]
#[case(". {;health { lameduck 5s };}", "2: `lameduck 5s }` in `health`")]
#[case(". {;cache;{;};}", "3: `{` after `cache`")]
#[case(". {;cache 30;log;cache 60;}", "4: the plugin `cache`")]
#[case("192.0.2.0/23 {;};3.0.192.in-addr.arpa {;}", "3: the zone 3.0.192.in-addr.arpa.")]
#[case("2001:db8::/32 {;};8.b.d.0.1.0.0.2.ip6.arpa {;}", "3: the zone 8.b.d.0.1.0.0.2.ip6.arpa.")]
#[case("a {;import *.more;};dns://a.:53 {;}", "4: the zone a.")]
#[case(". {;bind ::1;};. {;}", "4: the zone .")]
#[case(". {;};. {;view a {;expr true;};}", "3: the zone .")]
#[case(". {;health {;lameduck 5;};}", "3: `lameduck 5` in `health`")]
#[case(". {;cache {;servfail 6m;};}", "3: `servfail 6m` in `cache`")]
#[case(". {;cache {;success 9 0;};}", "3: `success 9 0` in `cache`")]
#[case(". {;forward . 192.0.2.300;}", "2: `forward . 192.0.2.300`")]
#[case(". {;forward . dns.example;}", "2: `forward . dns.example`")]
#[case(". {;forward . ::1 {;max_connect_attempts 2;};}", "3: `max_connect_attempts 2` in `forward`")]
#[case(". {;hosts {;fallthrough;::1 a;};}", "4: `::1 a` in `hosts`")]
#[case(". {;kubernetes 10.0.0.0/8;}", "2: `kubernetes` for reverse zones alone")]
#[case(". {;k8s_external a;}", "2: `k8s_external` without `kubernetes`")]
#[case(". {;transfer;}", "2: `transfer` without `to`")]
#[case(". {;rewrite name regex *.a b;}", "2: `rewrite name regex *.a b`")]
#[case(". {;rewrite name regex a {1};}", "2: `rewrite name regex a {1}`")]
#[case(". {;template IN AAA;}", "2: `template IN AAA`")]
fn what_coredns_refuses_is_found_with_its_line(#[case] text: &str, #[case] found: &str) {
    assert_eq!(refusals(text, "1.13.1"), [found]);
}

#[rstest]
#[case("};.a.test {", "1.9.4", "1.9.3")]
#[case("transfer {;to *;}", "1.6.4", "1.6.5")]
#[case("forward a ::1;forward . ::2", "1.9.3", "1.9.4")]
#[case("cache {;serve_stale 1h verify;}", "1.9.1", "1.9.2")]
#[case("forward . dns.example", "1.14.3", "1.14.4")]
#[case("header {;set aa;}", "1.12.4", "1.12.3")]
#[case("loadbalance {;nonsense;}", "1.12.4", "1.8.4")]
fn a_release_knows_only_its_own_forms(#[case] plugin: &str, #[case] refusing: &str, #[case] loading: &str) {
    let text = format!(". {{;{plugin};}}");
    assert_eq!((refusals(&text, refusing).len(), refusals(&text, loading).len()), (1, 0));
}

#[test]
fn an_imported_file_counts_as_if_it_stood_there() {
    let load = |files: &[&str]| {
        let files: Vec<_> = (1..).zip(files.iter().map(|text| (*text).to_owned())).collect();
        Loaded::of("a.test {\n}\nimport more", 53, &mut |_, _| Some(files.clone())).objections
    };
    let twice = &load(&["\na.test:53 {\n}"])[0];
    assert!(
        matches!(twice.reason, Reason::Repeated(first) if (first.source, twice.at.source, twice.at.line) == (0, 1, 2))
    );
    assert_eq!(load(&[])[0].what, "the import of more");
}

/// A kind or a bound that is misspelt would panic.
#[test]
fn every_form_can_be_tried_on_any_words() {
    let words = ["1", "1s", "name", "regex", "verify", "::1", "IN", "A", "type", "10%", "set", "."].map(String::from);
    let mut random = fastrand::Rng::with_seed(1);
    for plugin in GRAMMAR.plugins.values() {
        for forms in plugin.args.iter().chain(plugin.options.iter().flat_map(|options| options.values())) {
            let mut tried = (0..300)
                .map(|count| (0..count % 6).map(|_| random.choice(&words).unwrap().clone()).collect::<Vec<_>>());
            assert!(
                tried
                    .all(|row| forms.reason("a", Some(&row)).is_some() || forms.accept(&row, "1.1.3".parse().unwrap()))
            );
        }
    }
}
