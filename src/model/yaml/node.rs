//! The tree, and the ways to a value in it.

use crate::model::{Diagnostic, Mark};

#[derive(Clone, Debug)]
pub struct Node {
    pub mark: Mark,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub enum Value {
    /// A plain scalar has no quotes, and so may mean a number, a Boolean or nothing.
    Scalar {
        text: String,
        plain: bool,
    },
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub mark: Mark,
    pub node: Node,
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.value, Value::Scalar { text, plain: true } if matches!(text.as_str(), "" | "~" | "null" | "Null" | "NULL"))
    }

    /// The entries of a map. Nothing at all counts as an empty map.
    pub fn entries(&self) -> Result<&[Entry], Diagnostic> {
        match &self.value {
            Value::Map(entries) => Ok(entries),
            _ if self.is_null() => Ok(&[]),
            _ => Err(Diagnostic::new(format!("expected keys with values, found {}", self.describe())).at(self.mark)),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        match &self.value {
            Value::Map(entries) => entries.iter().find(|entry| entry.key == key).map(|entry| &entry.node),
            Value::List(items) => items.get(key.parse::<usize>().ok()?),
            Value::Scalar { .. } => None,
        }
    }

    /// Where the value at a path such as `steps/2/powerOff` stands, or else its nearest ancestor.
    pub fn locate(&self, path: &str) -> Mark {
        path.split('/').try_fold(self, |node, key| node.get(key).ok_or(node)).unwrap_or_else(|nearest| nearest).mark
    }

    /// The line of the last key of a path that exists. A map or a list itself starts below its key.
    pub fn key_line(&self, path: &str) -> usize {
        let (mut node, mut line) = (self, self.mark.line);
        for key in path.split('/') {
            let Some(child) = node.get(key) else { break };
            let entry = node.entries().unwrap_or_default().iter().find(|entry| entry.key == key);
            (node, line) = (child, entry.map_or(child.mark, |entry| entry.mark).line);
        }
        line
    }

    pub(super) fn describe(&self) -> String {
        match &self.value {
            _ if self.is_null() => "nothing".to_owned(),
            Value::Scalar { text, .. } => format!("{text:?}"),
            Value::List(_) => "a list".to_owned(),
            Value::Map(_) => "keys with values".to_owned(),
        }
    }
}
