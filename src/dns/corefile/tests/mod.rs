mod fit;
mod migrate;
mod structure;
mod stubs;
mod syntax;
mod upgrade;

use super::{Error, migrate::Migration, validate_upgrade};

fn try_migrate(text: &str, from: &str, to: &str) -> Result<Migration, Error> {
    super::migrate(text, &validate_upgrade(from, to).unwrap())
}

fn migrated(text: &str, from: &str, to: &str) -> String {
    try_migrate(text, from, to).unwrap().text
}

/// A root server block around `plugins`.
fn server(plugins: &str) -> String {
    format!(".:53 {{\n{plugins}\n}}\n")
}
