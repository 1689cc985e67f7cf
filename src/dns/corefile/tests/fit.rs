use rstest::rstest;

use super::server;
use crate::dns::corefile::fit;

const CACHE: &str = "  cache 30 {\n    disable success cluster.local\n    disable denial cluster.local\n  }\n  loop";

fn fitted(plugins: &str, version: &str) -> String {
    fit(&server(plugins), version.parse().unwrap()).unwrap()
}

#[rstest]
fn cache_loses_disable_and_its_empty_braces_before_1_9_4(#[values("0.9.9", "1.8.2", "1.8.4", "1.9.3")] version: &str) {
    assert_eq!(fitted(CACHE, version), server("  cache 30\n  loop"));
}

#[rstest]
fn nothing_changes_when_nothing_is_too_new(#[values("1.9.4", "1.11.2", "2.0.0")] version: &str) {
    assert_eq!(fitted(CACHE, version), server(CACHE));
}

#[rstest]
#[case("cache", "servfail 1s", "1.9.3", "1.9.4")]
#[case("cache", "keepttl", "1.10.0", "1.10.1")]
#[case("forward . ::1", "max_concurrent 1000", "1.6.7", "1.6.9")]
#[case("forward . ::1", "next NXDOMAIN", "1.11.3", "1.11.4")]
#[case("forward . ::1", "failover REFUSED", "1.12.4", "1.13.0")]
#[case("kubernetes", "startup_timeout 9s", "1.12.2", "1.12.3")]
#[case("forward . ::1", "read_timeout 1s", "1.14.4", "1.14.5")]
#[case("kubernetes", "zonal", "1.14.6", "1.14.7")]
fn an_option_is_kept_from_the_version_that_brought_it(
    #[case] plugin: &str,
    #[case] option: &str,
    #[case] before: &str,
    #[case] since: &str,
) {
    let text = format!("{plugin} {{\n{option}\n}}");
    assert_eq!(fitted(&text, before), server(plugin));
    assert_eq!(fitted(&text, since), server(&text));
}

#[test]
fn serve_stale_loses_only_its_second_argument_before_1_9_2() {
    assert_eq!(
        fitted("cache {\nserve_stale 1h verify # slow\n}", "1.8.4"),
        server("cache {\nserve_stale 1h # slow\n}")
    );
}

#[test]
fn another_plugins_option_of_the_same_name_stays() {
    assert_eq!(fitted("external {\ndisable\n}", "1.8.4"), server("external {\ndisable\n}"));
}
