//! Finds the secrets in a structure: a scenario, an object of Kubernetes, the values of a chart.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};

use super::known::REDACTED;
use super::name::{is_secret, only_describes};
use super::text;

/// What the names above a value say of it.
#[derive(Clone, Copy, Default, PartialEq)]
enum Secrecy {
    #[default]
    Open,
    /// It is in a map that has a secret's name.
    Beside,
    /// It is in the data of a Secret, and its own name does not sound secret.
    InSecret,
    Named,
}

#[derive(Clone, Copy, Default)]
struct Place<'a> {
    name: &'a str,
    secrecy: Secrecy,
    /// In a Secret, or in a patch of one.
    of_secret: bool,
    is_data: bool,
    /// A text here is a file of settings, or a part of one.
    has_directives: bool,
}

/// Replaces the secrets, and returns those that are to be hidden elsewhere too.
pub(super) fn take_secrets(value: &mut Value) -> Vec<String> {
    let mut found = Vec::new();
    visit(value, Place::default(), &mut found);
    found
}

fn visit(value: &mut Value, place: Place<'_>, found: &mut Vec<String>) {
    match value {
        Value::Object(map) => {
            let signs = Signs::of(map, place);
            map.iter_mut().for_each(|(name, value)| visit(value, signs.place_of(name, place), found));
        }
        Value::Array(items) => {
            let mut follows_flag = false;
            for item in items {
                let word = item.as_str().unwrap_or_default();
                let secrecy = if follows_flag && !word.starts_with('-') { Secrecy::Named } else { place.secrecy };
                follows_flag = word.starts_with('-') && text::is_flag(word);
                visit(item, Place { secrecy, ..place }, found);
            }
        }
        Value::String(text) if place.secrecy == Secrecy::Open => {
            if place.has_directives || text.contains("{\n") {
                *text = text::take_from_directives(text, found);
            }
            *text = text::take_from_argument(text, found);
        }
        Value::String(text) => take(text.clone(), value, place, found),
        Value::Number(number) if place.secrecy == Secrecy::Named => take(number.to_string(), value, place, found),
        _ => {}
    }
}

fn take(secret: String, value: &mut Value, place: Place<'_>, found: &mut Vec<String>) {
    if secret.is_empty() || !place.is_data && text::is_harmless(&secret) {
        return;
    }
    let decoded = BASE64_STANDARD.decode(&secret).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    for secret in decoded.filter(|_| place.is_data).into_iter().chain([secret]) {
        // It may be a whole file of settings.
        text::take_from(&text::take_from_directives(&secret, found), found);
        // A Secret's `username: coredns` must not take that word out of every log.
        let is_word = secret.len() < 12 && secret.chars().all(|letter| letter.is_ascii_lowercase() || letter == '-');
        if !text::is_harmless(&secret) && (place.secrecy == Secrecy::Named || !is_word) {
            found.push(secret);
        }
    }
    *value = REDACTED.into();
}

/// What the values of a map say of each other.
struct Signs {
    is_secret_object: bool,
    /// It is a variable or an operation of a JSON patch, and its `value` is secret.
    names_its_value: bool,
    /// It is a toleration, a selector or a reference, whose `key` is a name.
    looks_up: bool,
}

impl Signs {
    fn of(map: &Map<String, Value>, place: Place<'_>) -> Self {
        let text = |name| map.get(name).and_then(Value::as_str).unwrap_or_default();
        let is_patch_of_secret = text("object").split('/').next().is_some_and(|kind| kind.starts_with("secret"));
        Self {
            is_secret_object: text("kind") == "Secret" || is_patch_of_secret,
            names_its_value: is_secret(text("name")) || text("path").rsplit('/').next().is_some_and(is_secret),
            looks_up: place.name.ends_with("Ref")
                || ["operator", "effect", "path"].iter().any(|name| map.contains_key(*name)),
        }
    }

    fn place_of<'a>(&self, name: &'a str, outer: Place<'_>) -> Place<'a> {
        let of_secret = outer.of_secret || self.is_secret_object;
        let is_data = outer.is_data || name == "stringData" || of_secret && ["data", "value"].contains(&name);
        let is_lookup = name == "key" && self.looks_up;
        let secrecy = match outer.secrecy {
            _ if is_secret(name) && !is_lookup || name == "value" && self.names_its_value => Secrecy::Named,
            _ if is_data => Secrecy::InSecret,
            Secrecy::Beside | Secrecy::Named if !is_lookup && !only_describes(name) => Secrecy::Beside,
            _ => Secrecy::Open,
        };
        let is_file = ["corefile", "data", "content", "configblock"].contains(&name.to_lowercase().as_str());
        Place { name, secrecy, of_secret, is_data, has_directives: outer.has_directives || is_file }
    }
}
