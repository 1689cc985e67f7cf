//! `$(name)` in a scenario. Values are replaced in the parsed tree, so none can change the file's structure.

use std::cell::Cell;
use std::collections::BTreeMap;

use crate::model::Diagnostic;
use crate::model::secret::{REDACTED, is_secret};
use crate::model::yaml::{self, Entry, MOST_VALUES, Node, Value};

/// How many parameters may refer to each other in a row.
const LONGEST_CHAIN: usize = 9;

pub struct Params {
    values: BTreeMap<String, Param>,
    expanded: Cell<usize>,
}

struct Param {
    node: Node,
    /// It came from the command line, and is used as it was typed.
    literal: bool,
}

impl Params {
    /// Later layers win, and overrides win over all.
    pub fn new(layers: [Option<&Node>; 2], overrides: &[(String, String)]) -> Result<Self, Diagnostic> {
        let mut values = BTreeMap::new();
        for layer in layers.into_iter().flatten() {
            for entry in layer.entries()? {
                values.insert(entry.key.clone(), Param { node: entry.node.clone(), literal: false });
            }
        }
        for (name, text) in overrides {
            let Some(param) = values.get_mut(name) else { continue };
            param.literal = true;
            param.node.value = match param.node.value {
                Value::Scalar { plain, .. } => Value::Scalar { text: text.clone(), plain },
                _ => {
                    let refuse = |cause| Diagnostic::new(format!("--set {name} needs a list or a map, in YAML{cause}"));
                    let parsed = yaml::parse(text).map_err(|problem| refuse(format!(": {}", problem.message)));
                    let document = parsed.and_then(|mut all| all.pop().ok_or_else(|| refuse(String::new())));
                    document.map_err(|problem| problem.at(param.node.mark))?.value
                }
            };
        }
        Ok(Self { values, expanded: Cell::new(0) })
    }

    /// Each parameter's final value.
    pub fn values(&self) -> Result<BTreeMap<String, Node>, Diagnostic> {
        self.values.iter().map(|(name, param)| Ok((name.clone(), self.value(param, 0)?))).collect()
    }

    pub fn fill(&self, node: &Node) -> Result<Node, Diagnostic> {
        let filled = self.fill_at(node, 0)?;
        filled.validate_depth().map(|()| filled)
    }

    fn fill_at(&self, node: &Node, chain: usize) -> Result<Node, Diagnostic> {
        let value = match &node.value {
            Value::Scalar { .. } => return self.fill_text(node, false, chain),
            Value::Map(entries) => {
                let fill = |entry: &Entry| {
                    Ok(Entry { key: entry.key.clone(), mark: entry.mark, node: self.fill_at(&entry.node, chain)? })
                };
                Value::Map(entries.iter().map(fill).collect::<Result<_, Diagnostic>>()?)
            }
            Value::List(items) => {
                let mut filled = Vec::new();
                for item in items {
                    let is_script = item.text().is_some() && awaits_script(&filled);
                    match if is_script { self.fill_text(item, true, chain) } else { self.fill_at(item, chain) }? {
                        Node { value: Value::List(spliced), .. } if item.text().is_some() => filled.extend(spliced),
                        other => filled.push(other),
                    }
                }
                Value::List(filled)
            }
        };
        Ok(Node { mark: node.mark, value })
    }

    fn fill_text(&self, node: &Node, is_script: bool, chain: usize) -> Result<Node, Diagnostic> {
        let (text, plain) = (node.text().unwrap_or_default(), matches!(node.value, Value::Scalar { plain: true, .. }));
        let (mut filled, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once("$(") {
            filled.push_str(before);
            let declared = reference(after).and_then(|(name, tail)| Some((name, self.values.get(name)?, tail)));
            let Some((name, param, tail)) = declared else {
                filled.push_str("$(");
                rest = after;
                continue;
            };
            let value = self.value(param, chain).map_err(|problem| problem.at(node.mark))?;
            let whole = text.len() == name.len() + "$()".len();
            match value.text() {
                Some(_) if whole && plain => return Ok(Node { mark: node.mark, ..value }),
                Some(part) if is_script && !whole && !part.chars().all(is_inert) => {
                    let part = if is_secret(name) { REDACTED } else { part };
                    let problem = Diagnostic::new(format!(
                        "the parameter {name} is {part:?}, and a shell would read that as code"
                    ))
                    .help(format!("hand it over with env: {{VALUE: $({name})}}, and write \"$VALUE\" in the script"));
                    return Err(problem.at(node.mark));
                }
                Some(part) => filled.push_str(part),
                None if whole => return Ok(value),
                None => {
                    return Err(Diagnostic::new(format!(
                        "the parameter {name} is a list or a map, and cannot be part of a text"
                    ))
                    .help("let it stand alone")
                    .at(node.mark));
                }
            }
            rest = tail;
        }
        Ok(Node { mark: node.mark, value: Value::Scalar { text: filled + rest, plain } })
    }

    fn value(&self, param: &Param, chain: usize) -> Result<Node, Diagnostic> {
        if chain >= LONGEST_CHAIN {
            return Err(Diagnostic::new(format!(
                "parameters refer to each other in a circle, or more than {LONGEST_CHAIN} in a row"
            ))
            .help("give one of them a value of its own"));
        }
        let value = if param.literal { param.node.clone() } else { self.fill_at(&param.node, chain + 1)? };
        self.expanded.set(self.expanded.get() + value.size());
        if self.expanded.get() > MOST_VALUES {
            let problem = Diagnostic::new(format!("the parameters expand to more than {MOST_VALUES} values"))
                .help("use the large ones less often");
            return Err(problem);
        }
        Ok(value)
    }
}

/// The name that a `$(` is followed by, and the text after its `)`. The search ends at the next bracket of either kind,
/// so that a text full of `$(` is read only once.
fn reference(after: &str) -> Option<(&str, &str)> {
    let (name, rest) = after.split_at(after.find(['(', ')'])?);
    Some((name, rest.strip_prefix(')')?))
}

/// Whether a command so far ends as `sh -c` or `bash -e -uc` does.
fn awaits_script(words: &[Node]) -> bool {
    let mut words = words.iter().rev().take(8).map(|word| word.text().unwrap_or_default());
    let is_shell = |word: &str| matches!(word.rsplit('/').next(), Some("sh" | "ash" | "bash" | "dash" | "ksh" | "zsh"));
    words.next().is_some_and(|flag| flag.starts_with('-') && !flag.starts_with("--") && flag.contains('c'))
        && words.any(is_shell)
}

/// Whether a shell gives a character no meaning but that of a word's part or end.
fn is_inert(character: char) -> bool {
    character.is_alphanumeric() || " _-+.,:/=@%".contains(character)
}
