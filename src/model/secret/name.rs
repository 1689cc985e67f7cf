//! What a name says of its value.

const SECRET_PARTS: [&str; 6] = ["secret", "token", "password", "passwd", "passphrase", "credential"];
/// A name that ends so tells where a secret is or what it is like, as `secretName` and `--token-ttl` do.
const ABOUT: [&str; 14] = [
    "name",
    "names",
    "namespace",
    "ref",
    "file",
    "path",
    "dir",
    "mode",
    "type",
    "ttl",
    "seconds",
    "audience",
    "enabled",
    "header",
];
/// Keys of these open nothing.
const LOOKED_UP: [&str; 12] = [
    "config",
    "configmap",
    "map",
    "topology",
    "label",
    "annotation",
    "taint",
    "toleration",
    "selector",
    "cache",
    "sort",
    "public",
];

/// In small letters. `AWS_ACCESS_KEY`, `aws-access-key` and `awsAccessKey` have the same.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, letter) in [' '].into_iter().chain(name.chars()).zip(name.chars()) {
        if before.is_lowercase() && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// Whether its value is harmless even inside a map of secrets.
pub(super) fn only_describes(name: &str) -> bool {
    words(name).last().is_some_and(|last| ABOUT.contains(&last.as_str()))
}

pub fn is_secret(name: &str) -> bool {
    let words = words(name);
    let joined = words.concat();
    // Charts name the Secrets that they do not make in these two ways.
    if only_describes(name) || joined.starts_with("existing") || joined.contains("pullsecret") {
        return false;
    }
    let opens = |(before, word): (&str, &String)| {
        (word.ends_with("key") || word.ends_with("keys")) && !LOOKED_UP.contains(&before)
            || word == "pass"
            || word == "pwd"
    };
    SECRET_PARTS.iter().any(|part| joined.contains(part))
        || [""].into_iter().chain(words.iter().map(String::as_str)).zip(&words).any(opens)
}
