//! A parser that understood nothing could print every file back. Here the tree is known before its text is.

use proptest::{prelude::*, sample::select};

use crate::dns::corefile::Error;
use crate::dns::corefile::parse::parse;
use crate::dns::corefile::tree::{Corefile, Id, ROOT};

#[derive(Clone, Debug, PartialEq)]
struct Line {
    words: Vec<String>,
    block: Option<Vec<Line>>,
}

fn words() -> impl Strategy<Value = Vec<String>> {
    let word = select(vec!["log", "é.test:53", "{$VAR}", "a{b}", "\"{ } # \\\" x\"", "\"two\nlines\"", "\"\"", "*"]);
    prop::collection::vec(word.prop_map(String::from), 1..4)
}

fn servers() -> impl Strategy<Value = Vec<Line>> {
    fn block(inner: impl Strategy<Value = Line>) -> impl Strategy<Value = Line> {
        (words(), prop::collection::vec(inner, 0..4)).prop_map(|(words, lines)| Line { words, block: Some(lines) })
    }
    let line = words().prop_map(|words| Line { words, block: None }).prop_recursive(3, 12, 3, block);
    prop::collection::vec(block(line), 0..3)
}

/// Writes lines, and lets `choices` pick the white space and the comments.
fn write(lines: &[Line], choices: &mut impl Iterator<Item = usize>, text: &mut String) {
    const SPACES: [&str; 3] = [" ", "\t", "   "];
    const ENDS: [&str; 4] = ["\n", "\r\n\t", " # { \" }\n", "\n\n  # }\n  "];
    for line in lines {
        text.push_str(&line.words.join(SPACES[choices.next().unwrap() % 3]));
        if let Some(block) = &line.block {
            text.extend([" {", ENDS[choices.next().unwrap() % 4]]);
            write(block, choices, text);
            text.push('}');
        }
        text.push_str(ENDS[choices.next().unwrap() % 4]);
    }
}

fn text_of(servers: &[Line], choices: &[usize]) -> String {
    let mut text = String::new();
    write(servers, &mut choices.iter().copied().cycle(), &mut text);
    text
}

fn lines_of(file: &Corefile, block: Id) -> Vec<Line> {
    let line = |&id: &Id| Line {
        words: file[id].words.iter().map(|word| word.raw.clone()).collect(),
        block: file[id].braces.as_ref().map(|_| lines_of(file, id)),
    };
    file[block].children.iter().map(line).collect()
}

proptest! {
    #![proptest_config(crate::seeded_cases(256))]

    #[test]
    fn any_layout_of_a_tree_is_read_as_that_tree(servers in servers(), choices in prop::collection::vec(0..12_usize, 1..9)) {
        let text = text_of(&servers, &choices);
        let file = parse(&text).unwrap();
        prop_assert_eq!(lines_of(&file, ROOT), servers);
        prop_assert_eq!(file.print(), text);
    }

    #[test]
    fn a_brace_too_many_is_found_on_its_line(servers in servers(), choices in prop::collection::vec(0..12_usize, 1..9)) {
        let text = text_of(&servers, &choices) + "}";
        let Err(Error::Syntax { line, .. }) = parse(&text) else { panic!("{text:?} was accepted") };
        prop_assert_eq!(line, text.matches('\n').count() + 1);
    }
}
