//! Free-form values, typed as kubectl would type them.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value as JsonValue;

use super::{Node, Value};

/// A field of any shape, such as a patch.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Json(pub JsonValue);

/// Asks this module's deserializer for typed values, where it would otherwise give text.
pub(super) const TYPED: &str = "$typed";

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Json;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("any value")
            }

            fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<Json, D::Error> {
                JsonValue::deserialize(inner).map(Json)
            }
        }

        deserializer.deserialize_newtype_struct(TYPED, Visitor)
    }
}

impl Node {
    pub fn to_json(&self) -> JsonValue {
        match &self.value {
            _ if self.is_null() => JsonValue::Null,
            Value::Scalar { text, plain: true } => {
                boolean(text).map(JsonValue::from).or_else(|| number(text)).unwrap_or_else(|| text.as_str().into())
            }
            Value::Scalar { text, plain: false } => text.as_str().into(),
            Value::List(items) => items.iter().map(Node::to_json).collect(),
            Value::Map(entries) => entries.iter().map(|entry| (entry.key.clone(), entry.node.to_json())).collect(),
        }
    }
}

pub(super) fn boolean(text: &str) -> Option<bool> {
    match text {
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false),
        _ => None,
    }
}

/// As in YAML 1.1, a leading zero means octal: manifests write file modes so.
fn number(text: &str) -> Option<JsonValue> {
    let with_prefix = |prefix, radix| {
        // Rust would take a sign after the prefix, and so read the range 0-3 as -3.
        let digits = text.strip_prefix(prefix).filter(|digits| !digits.starts_with(['+', '-']))?;
        i64::from_str_radix(digits, radix).ok()
    };
    let integer = with_prefix("0x", 16).or_else(|| with_prefix("0o", 8)).or_else(|| with_prefix("0", 8));
    let float = || text.parse::<f64>().ok().filter(|float| float.is_finite());
    // kubectl sends 2.0 and 1e3 without a fraction, so that they can stand where a whole number must.
    let whole = || float().filter(|float| float.fract() == 0.0 && float.abs() < 1e15).map(|float| float as i64);
    integer.or_else(|| text.parse().ok()).or_else(whole).map(JsonValue::from).or_else(|| float().map(JsonValue::from))
}
