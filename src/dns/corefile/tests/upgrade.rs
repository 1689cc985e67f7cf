use rstest::rstest;

use crate::dns::corefile::{Version, releases::RELEASES, upgrade::Refusal, validate_upgrade};

#[rstest]
fn a_prefix_or_vendor_suffix_is_not_part_of_the_version(
    #[values("1.11.1", "v1.11.1", "v1.11.1-eksbuild.4", "1.11.1_vmware.1", "v1.11.1+build1")] tag: &str,
) {
    assert_eq!(tag.parse::<Version>().unwrap().to_string(), "1.11.1");
}

#[rstest]
fn a_tag_that_is_not_three_numbers_is_refused(
    #[values("", "latest", "1.8", "1.8.4.1", "1.8.4-", "vv1.8.4", "1.8.4\n", "1.8.99999999999")] tag: &str,
) {
    assert!(matches!(validate_upgrade("1.8.0", tag), Err(Refusal::Malformed { .. })));
}

#[rstest]
#[case("1.8.0", "v1.8.4")]
#[case("1.9.4", "v1.10.0")]
#[case("1.1.3", "v1.14.7")]
#[case("v1.8.4-eksbuild.2", "v1.8.4-eksbuild.1")]
fn any_number_of_steps_up_is_valid(#[case] from: &str, #[case] to: &str) {
    let upgrade = validate_upgrade(from, to).unwrap();
    assert_eq!((upgrade.from, upgrade.to), (from.parse().unwrap(), to.parse().unwrap()));
    assert!(upgrade.warnings.is_empty());
}

#[rstest]
fn an_unknown_version_at_either_end_is_refused_naming_the_newest(#[values("1.1.2", "1.8.8", "1.99.0")] tag: &str) {
    for (from, to) in [("1.1.3", tag), (tag, "1.14.7"), (tag, tag)] {
        let message = validate_upgrade(from, to).unwrap_err().to_string();
        assert_eq!(message, format!("CoreDNS {tag} is not a known version; the newest version known is 1.14.7"));
    }
}

#[test]
fn a_downgrade_is_refused_naming_the_newest() {
    let refusal = validate_upgrade("1.10.0", "1.9.4").unwrap_err();
    assert!(matches!(refusal, Refusal::Downgrade { .. }));
    assert!(refusal.to_string().ends_with("1.14.7"));
}

#[test]
fn a_missing_v_is_flagged_from_1_7_1() {
    assert!(validate_upgrade("1.6.7", "1.7.0").unwrap().warnings.is_empty());
    let warnings = validate_upgrade("1.6.7", "1.7.1").unwrap().warnings;
    assert!(matches!(warnings.as_slice(), [warning] if warning.ends_with("write v1.7.1")));
}

#[test]
fn the_chain_has_63_rising_versions_and_the_rules_follow_it() {
    assert_eq!(RELEASES.chain.len(), 63);
    assert!(RELEASES.chain.is_sorted_by(|a, b| a < b));
    assert!(RELEASES.rules.is_sorted_by_key(|rule| rule.since));
    assert!(RELEASES.rules.iter().all(|rule| RELEASES.chain.contains(&rule.since)));
}
