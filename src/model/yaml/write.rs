//! From values to text.

use serde::Serialize;

use super::parse;

/// YAML that [`parse`] reads back as the same value: in block style, or else as JSON.
pub fn to_string(value: &impl Serialize) -> String {
    let json = serde_json::to_value(value).expect("the value is plain data");
    let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX };
    // The writer leaves some texts unquoted that kubectl's rules, and so ours, take for numbers.
    let reads_back = |text: &String| parse(text).is_ok_and(|all| matches!(&all[..], [only] if only.to_json() == json));
    serde_saphyr::to_string_with_options(value, options)
        .ok()
        .filter(reads_back)
        .unwrap_or_else(|| format!("{json:#}\n"))
}
