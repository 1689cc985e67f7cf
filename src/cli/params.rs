//! `--set`.

use anyhow::Result;
use serde_json::json;

use super::exit::bad_input;
use crate::model::{Diagnostic, secret, text};
use crate::scenario::Plan;

/// A secret is learnt at once, so that not even an error about the file quotes it.
pub fn key_and_value(text: &str) -> Result<(String, String), Diagnostic> {
    let (key, value) = text.split_once('=').ok_or_else(|| Diagnostic::new("write KEY=VALUE"))?;
    secret::learn(json!({key: value}));
    Ok((key.to_owned(), value.to_owned()))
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
