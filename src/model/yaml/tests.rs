use proptest::prelude::*;
use rstest::rstest;
use serde_json::{Value, json};

use super::{MOST_VALUES, parse, validate_limits};

fn read(text: &str) -> Value {
    parse(text).unwrap()[0].to_json()
}

#[rstest]
#[case("0644", json!(420))]
#[case("0x1f", json!(31))]
#[case("-3", json!(-3))]
#[case("2.0", json!(2))]
#[case("2.", json!(2))]
#[case("1e3", json!(1000))]
#[case("2.5", json!(2.5))]
#[case("0-3", json!("0-3"))]
#[case("0+7", json!("0+7"))]
#[case("0x-1", json!("0x-1"))]
fn only_a_number_is_read_as_one(#[case] text: &str, #[case] value: Value) {
    assert_eq!(read(text), value);
}

#[rstest]
#[case("é: |\n  a\n", 1, 4)]
#[case("é: >- # a | b\n\n  | a\n", 1, 4)]
#[case("é:\n  &it |2\n    a", 2, 7)]
fn a_block_of_text_stands_where_its_header_does(#[case] text: &str, #[case] line: usize, #[case] column: usize) {
    assert_eq!(parse(text).unwrap()[0].locate("é"), crate::model::Mark { line, column });
}

#[test]
fn text_is_written_with_the_least_quotes_that_keep_it_text() {
    let written = super::to_string(&json!(["1.8.4", "1.30", "yes", "it's: so", "a\u{1b}", "a\nb\n"]));
    assert!(written.starts_with("- 1.8.4\n- '1.30'\n- 'yes'\n- 'it''s: so'\n- \"a\\"), "{written}");
    assert!(written.ends_with("- |\n  a\n  b\n"), "{written}");
}

#[test]
fn each_of_several_joined_files_may_have_a_byte_order_mark() {
    assert_eq!(parse("a: 1\n---\n\u{feff}b: 2\n").unwrap()[1].to_json(), json!({"b": 2}));
}

fn nested(depth: usize, inner: &str) -> String {
    format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth))
}

#[rstest]
#[case::written(|depth| nested(depth, "x"))]
#[case::indented(|depth| "- ".repeat(depth) + "x")]
#[case::through_an_alias(|depth| format!("[&a {}, {}]", nested(40, "x"), nested(depth - 41, "*a")))]
fn values_may_be_nested_64_deep_and_no_deeper(#[case] text: fn(usize) -> String) {
    assert!(parse(&text(64)).unwrap()[0].validate_depth().is_ok());
    for depth in [65, 100_000] {
        assert_eq!(parse(&text(depth)).unwrap_err().message, "values are nested more than 64 deep");
    }
}

#[test]
fn aliases_may_expand_to_half_a_million_values_and_no_more() {
    // The outer list, and 1,000 values each for the inner one, its anchor's copy, and every alias.
    let text = |aliases| format!("[&a [{}], {}]", "x,".repeat(999), "*a,".repeat(aliases));
    assert_eq!(validate_limits(&text(MOST_VALUES / 1000 - 3)), Ok(()));
    assert!(validate_limits(&text(MOST_VALUES / 1000 - 2)).unwrap_err().message.contains("expands to more than"));
}

#[rstest]
#[case::a_long_text(format!("[&a {}, {}]", "x".repeat(64_000), "*a,".repeat(600)))]
#[case::a_long_key(format!("[&a {{? {} : x}}, {}]", "x".repeat(64_000), "*a,".repeat(600)))]
#[case::merges(format!("[&a {{x: [{}]}}, {}]", "x,".repeat(1000), "{<<: *a},".repeat(600)))]
#[case::anchors_within_anchors(format!("{}{}{}", "&a [".repeat(60), "x,".repeat(10_000), "]".repeat(60)))]
fn every_copy_counts_by_the_room_that_it_takes(#[case] text: String) {
    assert!(parse(&text).unwrap_err().message.contains("expands to more than"));
}

fn documents() -> impl Strategy<Value = Value> {
    let text = || prop_oneof![any::<String>(), "[-:#&*!|>'\"%@`\\\\ \t\n\r\u{85}\u{2028}\u{feff}a0]{0,6}"];
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        text().prop_map(Value::from)
    ];
    let tree = leaf.prop_recursive(3, 16, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map(text(), inner, 0..4).prop_map(Value::from_iter),
        ]
    });
    tree.prop_map(|tree| json!({"root": tree}))
}

proptest! {
    #![proptest_config(crate::seeded_cases(256))]

    #[test]
    fn what_is_written_is_read_back_the_same(document in documents()) {
        prop_assert_eq!(&read(&super::to_string(&document)), &document);
    }

    #[test]
    fn json_means_what_it_does_to_a_json_parser(document in documents()) {
        prop_assert_eq!(&read(&format!("{document}")), &document);
        prop_assert_eq!(&read(&format!("{document:#}")), &document);
    }
}
