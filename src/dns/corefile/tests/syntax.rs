use proptest::{prelude::*, sample::select};
use rstest::rstest;

use super::try_migrate;
use crate::dns::corefile::{Error, error::Cause, fit, parse::parse};

#[rstest]
#[case::empty("")]
#[case::only_a_comment("# nothing")]
#[case::tabs_and_no_final_newline(". {\n\tlog  # all\n\n}")]
#[case::crlf_and_bom("\u{feff}. {\r\n  log\r\n}\r\n")]
#[case::quotes(". {\n  log . \"{ \\\" # \n }\"\n}\n")]
#[case::variables("{$ZONE}:53 {\n  forward . {$UP}\n}\n")]
#[case::zones_over_lines("a.test, # first\nb.test\n{\n  log\n}\n")]
#[case::no_braces(".:53\nlog\ncache {\n  success 9\n}\n")]
#[case::nested("(s) {\n  a {\n    b {\n      c\n    }\n  }\n}\nimport *.server\n. {\n  import s\n}\n")]
fn printing_gives_back_every_byte(#[case] text: &str) {
    assert_eq!(parse(text).unwrap().print(), text);
}

#[rstest]
#[case(". {\n  log \"é\" \"x\n}\n", 2, 11, Cause::UnclosedQuote)]
#[case(". {\n  log # }\n", 1, 3, Cause::UnclosedBlock)]
#[case(". {\r\n}\r\n }\r\n", 3, 2, Cause::StrayClose)]
#[case(".:53{\n  log\n}\n", 3, 1, Cause::StrayClose)]
#[case("{\n}\n", 1, 1, Cause::NamelessBlock)]
#[case("a.test, {\n}\n", 1, 1, Cause::TrailingComma)]
#[case(". {\n\timport a b\n}\n", 2, 2, Cause::ImportArguments)]
#[case("(s)\nlog\n", 1, 1, Cause::SnippetWithoutBlock("s".into()))]
#[case("(s) {\n}\n(s) {\n}\n", 3, 1, Cause::DuplicateSnippet("s".into()))]
fn a_syntax_error_has_its_place_and_cause(
    #[case] text: &str,
    #[case] line: usize,
    #[case] column: usize,
    #[case] cause: Cause,
) {
    assert_eq!(parse(text).unwrap_err(), Error::Syntax { line, column, cause });
}

#[test]
fn endless_nesting_is_an_error_not_a_stack_overflow() {
    let error = parse(&"a {\n".repeat(50_000)).unwrap_err();
    assert_eq!(error.to_string(), "line 33, column 3: blocks are nested more than 32 deep");
}

/// Well-formed files in odd layouts, full of what the rules look for. Each `#` starts a comment.
fn corefiles() -> impl Strategy<Value = String> {
    fn block(head: Vec<&'static str>, line: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
        let end = || select(vec!["\n", "\r\n\t", " # note\n  ", "\n\n  # aside\n"]);
        let lines = prop::collection::vec((line, end()).prop_map(|(line, end)| line + end), 0..4);
        let pad = || prop_oneof![3 => end(), 1 => Just(" ")];
        (select(head), pad(), lines, any::<bool>()).prop_map(|(head, pad, lines, tight)| {
            let body = lines.concat();
            let body = if tight && !body.contains('#') { body.trim_end() } else { &body };
            format!("{head} {{{pad}{body} }}")
        })
    }
    let heads = vec!["kubernetes k.test", "proxy . ::1", "proxy s.test ::2", "health", "cache 30", "log \"a b\""];
    let options = vec!["upstream", "transfer to *", "endpoint a b", "protocol dns force_tcp", "spray", "keepttl", "x"];
    let plugin =
        prop_oneof![select(heads.clone()).prop_map(String::from), block(heads, select(options).prop_map(String::from))];
    (block(vec![".", ".:53", "(s)"], plugin), select(vec!["", "\n", " # end", "\n. {\nimport s\n}\n"]))
        .prop_map(|(server, end)| server + end)
}

proptest! {
    #![proptest_config(crate::seeded_cases(512))]

    #[test]
    fn any_text_is_refused_or_printed_back(text in "(a|é|import|\\(s\\)| \\{ | \\} |[ \t\r\n\"#,\\\\\u{feff}]){0,24}") {
        if let Ok(file) = parse(&text) {
            prop_assert_eq!(file.print(), text);
        }
    }

    #[test]
    fn any_layout_is_printed_back(text in corefiles()) {
        prop_assert_eq!(parse(&text).unwrap().print(), text);
    }

    #[test]
    fn a_rewritten_file_parses_keeps_its_comments_and_needs_no_second_pass(text in corefiles()) {
        let fitted = fit(&text, "1.8.4".parse().unwrap()).unwrap();
        prop_assert!(parse(&fitted).is_ok());
        prop_assert_eq!(fitted.matches('#').count(), text.matches('#').count());
        match try_migrate(&text, "1.1.3", "1.14.2") {
            Ok(first) => {
                prop_assert_eq!(first.text.matches('#').count(), text.matches('#').count());
                prop_assert_eq!(try_migrate(&first.text, "1.5.0", "1.14.2").unwrap().text, first.text);
            }
            Err(error) => prop_assert!(matches!(error, Error::StubDomain { .. }), "{error}"),
        }
    }
}
