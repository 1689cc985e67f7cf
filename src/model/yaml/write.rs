//! From values to text.

use serde::{Serialize, Serializer};
use serde_json::Value as JsonValue;
use serde_saphyr::granit_parser::{Event, ScalarStyle};

use super::{Node, Value, events, parse};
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

/// An edited copy of `original`, with its keys in the order that they have there.
pub fn to_string_like(original: &impl Serialize, edited: &JsonValue) -> String {
    match parse(&to_string(original)).as_deref() {
        Ok([order]) => to_string(&Ordered(order, edited)),
        _ => to_string(edited),
    }
}

struct Ordered<'a>(&'a Node, &'a JsonValue);

impl Serialize for Ordered<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (&self.0.value, self.1) {
            (Value::Map(order), map @ JsonValue::Object(_)) => {
                serializer.collect_map(order.iter().map(|it| (&it.key, Ordered(&it.node, &map[&it.key]))))
            }
            (Value::List(order), JsonValue::Array(items)) => {
                serializer.collect_seq(order.iter().zip(items).map(|(node, item)| Ordered(node, item)))
            }
            (_, other) => other.serialize(serializer),
        }
    }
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
