//! Serde helpers for values that have more than one shape in a file.
//!
//! Serde's `untagged` and `flatten` buffer their input, and so lose where an error is and what was expected.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor};

/// Stores a type through `Display` and `FromStr`.
///
/// Keywords for its JSON schema may follow the type.
macro_rules! serde_as_text {
    ($type:ty $(, $keyword:literal: $value:tt)*) => {
        $crate::model::schema::schema_of!($type, |_| {"type": "string" $(, $keyword: $value)*});

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use serde_as_text;

/// Text, a map or a list, each read as its own type.
pub enum Shape<Map, List = Unwanted> {
    Text(String),
    Map(Map),
    List(List),
}

/// Marks a shape that a value may not have.
pub enum Unwanted {}

impl<'de> Deserialize<'de> for Unwanted {
    fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(de::Error::custom("expected a single value here"))
    }
}

impl<'de, Map: Deserialize<'de>, List: Deserialize<'de>> Deserialize<'de> for Shape<Map, List> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ShapeVisitor(PhantomData))
    }
}

struct ShapeVisitor<Map, List>(PhantomData<(Map, List)>);

impl<'de, Map: Deserialize<'de>, List: Deserialize<'de>> Visitor<'de> for ShapeVisitor<Map, List> {
    type Value = Shape<Map, List>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Shape::Text(text.to_owned()))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        Map::deserialize(MapAccessDeserializer::new(map)).map(Shape::Map)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        List::deserialize(SeqAccessDeserializer::new(list)).map(Shape::List)
    }
}

/// Reads a list, or one item that stands for a list of one.
pub fn one_or_many<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    match Shape::<T, Vec<T>>::deserialize(deserializer)? {
        Shape::Text(text) => Ok(vec![T::deserialize(text.into_deserializer())?]),
        Shape::Map(one) => Ok(vec![one]),
        Shape::List(many) => Ok(many),
    }
}

/// Reads the value of `key`, which was just taken from `map`, as the variant of `T` that has this name.
pub fn variant_named<'de, T: Deserialize<'de>, A: MapAccess<'de>>(key: &str, map: &mut A) -> Result<T, A::Error> {
    T::deserialize(MapAccessDeserializer::new(Entry { key: Some(key), map }))
}

struct Entry<'a, A> {
    key: Option<&'a str>,
    map: &'a mut A,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Entry<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, A::Error> {
        self.key.take().map(|key| seed.deserialize(key.into_deserializer())).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.map.next_value_seed(seed)
    }
}

/// The name of an enum's variant, as a file spells it.
pub fn variant_name(value: &impl serde::Serialize) -> String {
    match serde_json::to_value(value) {
        Ok(serde_json::Value::String(name)) => name,
        Ok(serde_json::Value::Object(entry)) => entry.into_iter().next().map(|(name, _)| name).unwrap_or_default(),
        _ => String::new(),
    }
}
