//! Lets serde read a tree. Each error is marked with the innermost value that caused it.

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, DeserializeSeed, IntoDeserializer, MapAccess, SeqAccess, Visitor};

use super::{Entry, Node, Value, json};
use crate::model::{Diagnostic, Mark, text};

impl Node {
    pub fn read<'de, T: de::Deserialize<'de>>(&'de self) -> Result<T, Diagnostic> {
        T::deserialize(self).map_err(|problem| self.blame(problem))
    }

    fn blame(&self, problem: Diagnostic) -> Diagnostic {
        match self.text() {
            Some(text) if problem.mark.is_none() && text.contains("$(") => {
                problem.at(self.mark).help("declare the parameter under `params`: only declared ones are replaced")
            }
            _ => problem.at(self.mark),
        }
    }

    fn scalar<T>(&self, wanted: &str, convert: impl FnOnce(&str) -> Option<T>) -> Result<T, Diagnostic> {
        let text = self.text().filter(|_| !self.is_null());
        text.and_then(convert).ok_or_else(|| self.mismatch(wanted))
    }

    fn mismatch(&self, wanted: &str) -> Diagnostic {
        Diagnostic::new(format!("expected {wanted}, found {}", self.describe())).help(format!("write {wanted} here"))
    }

    /// `fields` are the keys that the visitor handles itself, before it tries the others as variants.
    fn visit_entries<'de, V: Visitor<'de>>(&'de self, fields: &[&str], visitor: V) -> Result<V::Value, Diagnostic> {
        let mut entries = Entries { rest: self.entries()?, current: None };
        visitor.visit_map(&mut entries).map_err(|problem| match (entries.current, problem.unknown.as_deref()) {
            (Some(entry), Some((key, variants))) if problem.mark.is_none() && *key == entry.key => {
                let help = text::suggest(key, variants.iter().chain(fields));
                problem.at(entry.mark).help(help)
            }
            _ => problem,
        })
    }
}

macro_rules! whole_numbers {
    ($($method:ident $visit:ident $type:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
            let wanted = if <$type>::BITS < 32 {
                format!("a whole number from {} to {}", <$type>::MIN, <$type>::MAX)
            } else {
                "a whole number".to_owned()
            };
            visitor.$visit(self.scalar(&wanted, |text| text.parse::<$type>().ok())?)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for &'de Node {
    type Error = Diagnostic;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        match &self.value {
            Value::Scalar { .. } => self.deserialize_str(visitor),
            Value::List(_) => self.deserialize_seq(visitor),
            Value::Map(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        visitor.visit_string(self.scalar("a single value", |text| Some(text.to_owned()))?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        visitor.visit_bool(self.scalar("true or false", json::boolean)?)
    }

    whole_numbers!(
        deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16, deserialize_u32 visit_u32 u32,
        deserialize_u64 visit_u64 u64, deserialize_i32 visit_i32 i32
    );

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Diagnostic> {
        if name == json::TYPED {
            return visitor.visit_newtype_struct(self.to_json()).map_err(Diagnostic::new);
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        match &self.value {
            Value::List(items) => visitor.visit_seq(Items(items.iter())),
            _ if self.is_null() => visitor.visit_seq(Items([].iter())),
            _ => Err(self.mismatch("a list")),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        self.visit_entries(&[], visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Diagnostic> {
        if self.entries().is_err() {
            let problem = self.mismatch("keys with values");
            return Err(problem.help(format!("the keys here include {}", text::list(fields, "and"))));
        }
        self.visit_entries(fields, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Diagnostic> {
        match &self.value {
            Value::Scalar { text, .. } => visitor.visit_enum(text.as_str().into_deserializer()),
            Value::Map(entries) if entries.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(Entries { rest: entries, current: None }))
            }
            _ => Err(self.mismatch(&format!("one of {}", text::list(variants, "or")))),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i64 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct identifier
    }
}

struct Items<'de>(std::slice::Iter<'de, Node>);

impl<'de> SeqAccess<'de> for Items<'de> {
    type Error = Diagnostic;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Diagnostic> {
        self.0.next().map(|node| seed.deserialize(node).map_err(|problem| node.blame(problem))).transpose()
    }
}

struct Entries<'de> {
    rest: &'de [Entry],
    current: Option<&'de Entry>,
}

impl<'de> MapAccess<'de> for Entries<'de> {
    type Error = Diagnostic;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Diagnostic> {
        self.current = self.rest.split_off_first();
        let read = |key, mark: Mark| {
            seed.deserialize(StrDeserializer::<Diagnostic>::new(key)).map_err(|problem| problem.at(mark))
        };
        self.current.map(|entry| read(&entry.key, entry.mark)).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Diagnostic> {
        let node = &self.current.expect("serde asks for a key before its value").node;
        seed.deserialize(node).map_err(|problem| node.blame(problem))
    }
}
