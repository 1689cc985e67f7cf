//! Steps as data. The crate's `step` module carries them out.

mod action;
mod arguments;
mod change;
mod command;
mod corefile;
mod fault;
mod wait;

use std::fmt;

pub use action::Action;
pub use arguments::{Arguments, FaultArguments, Hold};
pub use change::*;
pub use command::*;
pub use corefile::*;
pub use fault::*;
use schemars::JsonSchema;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
pub use wait::*;

use crate::model::Diagnostic;
use crate::model::shape::variant_named;

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(transform = crate::model::schema::variants_as_keys)]
pub struct Step {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The step is the cure that the scenario demonstrates, rather than part of the accident.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schemars(default)]
    pub remedy: bool,
    #[serde(flatten)]
    pub action: Action,
}

impl Step {
    pub fn new(id: Option<&str>, action: Action) -> Self {
        Self { id: id.map(str::to_owned), remedy: false, action }
    }
}

impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_struct("Step", &["id", "remedy"], StepVisitor)
    }
}

struct StepVisitor;

impl<'de> Visitor<'de> for StepVisitor {
    type Value = Step;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a step, such as {observe: 10s}")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Step, A::Error> {
        let (mut id, mut remedy, mut action) = (None, false, None);
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "id" => id = Some(map.next_value()?),
                "remedy" => remedy = map.next_value()?,
                "for" => {
                    return Err(de::Error::custom(
                        Diagnostic::new("`for` stands beside the fault").help("put it among the fault's arguments"),
                    ));
                }
                _ => {
                    if action.replace(variant_named(&key, &mut map)?).is_some() {
                        return Err(de::Error::custom(
                            Diagnostic::new("this step does two things").help(format!("put a `-` before {key}")),
                        ));
                    }
                }
            }
        }
        let action = action.ok_or_else(|| {
            de::Error::custom(Diagnostic::new("this step does nothing").help("add an action, such as observe: 10s"))
        })?;
        Ok(Step { id, remedy, action })
    }
}
