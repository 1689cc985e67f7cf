//! `--set`.

use anyhow::Result;

use super::exit::bad_input;
use crate::model::{Diagnostic, text};
use crate::scenario::Plan;

pub fn key_and_value(text: &str) -> Result<(String, String), Diagnostic> {
    text.split_once('=')
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .ok_or_else(|| Diagnostic::new("write KEY=VALUE"))
}

pub fn require_declared(overrides: &[(String, String)], plans: &[Plan]) -> Result<()> {
    let declared: std::collections::BTreeSet<&String> = plans.iter().flat_map(|plan| plan.params.keys()).collect();
    if let Some((unknown, _)) = overrides.iter().find(|(name, _)| !declared.contains(name)) {
        return Err(bad_input(format!(
            "there is no parameter {unknown:?} to set\n  help: {}",
            text::suggest(unknown, declared)
        )));
    }
    Ok(())
}
