//! From values to text.

use serde::Serialize;
use serde_saphyr::granit_parser::{Event, ScalarStyle};

use super::{events, parse};
use crate::model::text::inert;

/// YAML that [`parse`] reads back as the same value: in block style, or else as JSON.
pub fn to_string(value: &impl Serialize) -> String {
    let json = serde_json::to_value(value).expect("the value is plain data");
    let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX };
    let written = serde_saphyr::to_string_with_options(value, options).ok().and_then(|text| lighten_quotes(&text));
    // The writer's rules for what is a number are not quite kubectl's, which are ours.
    let reads_back = |text: &String| parse(text).is_ok_and(|all| matches!(&all[..], [only] if only.to_json() == json));
    // Only in JSON does text keep its meaning when it is made safe to print.
    written.filter(|text| reads_back(text) && inert(text) == *text).unwrap_or_else(|| format!("{json:#}\n"))
}

/// The writer uses double quotes throughout. Versions and addresses need none, and only escapes need more than single ones.
fn lighten_quotes(yaml: &str) -> Option<String> {
    let (mut lighter, mut end) = (String::new(), 0);
    for event in events::parser(yaml) {
        let (Event::Scalar(text, ScalarStyle::DoubleQuoted, ..), span) = event.ok()? else { continue };
        if text.contains(|it: char| {
            it.is_control() || matches!(it, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
        }) {
            continue;
        }
        let is_dotted = text.matches('.').count() > 1 && text.split('.').all(|part| part.parse::<u32>().is_ok());
        lighter += &yaml[end..span.start.byte_offset()?];
        lighter += &if is_dotted { text.into_owned() } else { format!("'{}'", text.replace('\'', "''")) };
        end = span.end.byte_offset()?;
    }
    Some(lighter + &yaml[end..])
}
