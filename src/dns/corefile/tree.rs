//! A parsed Corefile: how to find things in it, and how to print it.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ops::{Index, IndexMut},
};

use super::lex::Token;

pub const BOM: char = '\u{feff}';

/// A node's place in [`Corefile::nodes`]. Edits never change it, and parsed nodes are in the order of the text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(usize);

/// The file itself, whose children are server blocks, snippets and imports.
pub const ROOT: Id = Id(0);

/// A line of words and the block under it: a server block, a snippet, a plugin, an option or an import.
#[derive(Debug, Default)]
pub struct Node {
    pub parent: Id,
    /// Empty for the root and for a node that was removed.
    pub words: Vec<Token>,
    pub braces: Option<(Token, Token)>,
    pub children: Vec<Id>,
    /// The comments and blank lines that a removed node left behind.
    pub remains: String,
}

impl Node {
    pub fn name(&self) -> &str {
        self.words.first().map_or("", Token::value)
    }

    pub fn arguments(&self) -> &[Token] {
        self.words.get(1..).unwrap_or_default()
    }

    /// The line in the input that this node is on, or was made for.
    pub fn line(&self) -> usize {
        self.words.first().map_or(0, |word| word.line)
    }

    /// The words as written, on one line.
    pub fn text(&self) -> String {
        self.words.iter().map(|word| word.raw.as_str()).collect::<Vec<_>>().join(" ")
    }

    pub fn snippet_name(&self) -> Option<&str> {
        let name = self.name().strip_prefix('(')?.strip_suffix(')')?;
        (self.parent == ROOT && self.words.len() == 1).then_some(name)
    }
}

/// One spelling for all the keys that mean the same zone on port 53.
pub fn canonical(key: &str) -> String {
    let key = key.trim_end_matches(',').trim_start_matches("dns://");
    key.trim_end_matches(":53").trim_end_matches('.').to_ascii_lowercase()
}

#[derive(Debug)]
pub struct Corefile {
    pub nodes: Vec<Node>,
    pub snippets: HashMap<String, Id>,
    /// The lines after the last token.
    pub epilogue: String,
    pub bom: bool,
    pub final_newline: bool,
    /// The file's own line ending, for new lines.
    pub newline: &'static str,
    /// The file's own step of indentation, for new blocks.
    pub indent: String,
}

impl Index<Id> for Corefile {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.0]
    }
}

impl IndexMut<Id> for Corefile {
    fn index_mut(&mut self, id: Id) -> &mut Node {
        &mut self.nodes[id.0]
    }
}

impl Corefile {
    /// Makes a node the child of `parent` at position `at`.
    pub fn insert(&mut self, parent: Id, at: usize, words: Vec<Token>) -> Id {
        let id = Id(self.nodes.len());
        self.nodes.push(Node { parent, words, ..Node::default() });
        self[parent].children.insert(at, id);
        id
    }

    /// What CoreDNS sees in a block: its children, with imported snippets in place of their imports.
    pub fn contents(&self, block: Id) -> Vec<Id> {
        let mut contents = Vec::new();
        // Each snippet counts once, which also ends cycles.
        let mut imported = HashSet::new();
        let mut pending: Vec<Id> = self[block].children.iter().rev().copied().collect();
        while let Some(id) = pending.pop() {
            match self.imported_snippet(id) {
                Some(snippet) if imported.insert(snippet) => pending.extend(self[snippet].children.iter().rev()),
                None if !self[id].words.is_empty() => contents.push(id),
                _ => {}
            }
        }
        contents
    }

    /// The [`contents`](Self::contents) of a block that are called `name`.
    pub fn find(&self, block: Id, name: &str) -> Vec<Id> {
        self.contents(block).into_iter().filter(|&id| self[id].name() == name).collect()
    }

    pub fn servers(&self) -> Vec<Id> {
        let is_server = |&id: &Id| self[id].name() != "import" && self[id].snippet_name().is_none();
        self.contents(ROOT).into_iter().filter(is_server).collect()
    }

    /// Each use of a plugin, once. Snippets that nothing here imports count too, since an imported file may.
    pub fn plugins(&self, name: &str) -> BTreeSet<Id> {
        let blocks = self.servers().into_iter().chain(self.snippets.values().copied());
        let written = blocks.flat_map(|block| &self[block].children);
        written.copied().filter(|&id| self[id].name() == name).collect()
    }

    /// Each use of a plugin's option, once.
    pub fn options(&self, plugin: &str, option: &str) -> BTreeSet<Id> {
        self.plugins(plugin).into_iter().flat_map(|plugin| self.find(plugin, option)).collect()
    }

    /// The imports that name files rather than snippets.
    pub fn file_imports(&self) -> impl Iterator<Item = &Node> {
        let ids = (0..self.nodes.len()).map(Id);
        ids.filter(|&id| self[id].name() == "import" && self.imported_snippet(id).is_none()).map(|id| &self[id])
    }

    fn imported_snippet(&self, id: Id) -> Option<Id> {
        if self[id].name() != "import" {
            return None;
        }
        let snippet = *self.snippets.get(self[id].arguments().first()?.value())?;
        let mut outermost = id;
        while self[outermost].parent != ROOT {
            outermost = self[outermost].parent;
        }
        // CoreDNS takes a name that is not defined yet for a file. It reads a snippet's own imports only on use.
        (snippet < id || self[outermost].snippet_name().is_some()).then_some(snippet)
    }

    /// How many lines of words a node and everything under it have.
    pub fn lines(&self, id: Id) -> usize {
        1 + self[id].children.iter().map(|&child| self.lines(child)).sum::<usize>()
    }

    /// A node's tokens and those of everything under it, in order.
    pub fn tokens(&self, id: Id) -> Vec<&Token> {
        let node = &self[id];
        let (open, close) = node.braces.as_ref().map(|(open, close)| (open, close)).unzip();
        let inside = node.children.iter().flat_map(|&child| self.tokens(child));
        node.words.iter().chain(open).chain(inside).chain(close).collect()
    }

    /// The text, which is the input byte for byte if nothing was edited.
    pub fn print(&self) -> String {
        let mut out = String::new();
        self.print_node(ROOT, &mut out);
        self.print_lines(&self.epilogue, &mut out);
        if self.final_newline {
            self.end_line(&mut out);
        } else if let Some(unended) = out.strip_suffix(self.newline) {
            out.truncate(unended.len());
        }
        if self.bom {
            out.insert(0, BOM);
        }
        out
    }

    fn print_node(&self, id: Id, out: &mut String) {
        let node = &self[id];
        self.print_lines(&node.remains, out);
        for word in &node.words {
            self.print_token(word, out);
        }
        if let Some((open, _)) = &node.braces {
            self.print_token(open, out);
        }
        for &child in &node.children {
            self.print_node(child, out);
        }
        if let Some((_, close)) = &node.braces {
            self.print_token(close, out);
        }
    }

    fn print_token(&self, token: &Token, out: &mut String) {
        // An edit may have taken away the line ending before it, or never written one.
        if token.starts_line {
            self.end_line(out);
        }
        out.extend([&token.above, &token.indent, &token.raw, &token.after].map(String::as_str));
    }

    fn print_lines(&self, lines: &str, out: &mut String) {
        if !lines.is_empty() {
            self.end_line(out);
            out.push_str(lines);
        }
    }

    fn end_line(&self, out: &mut String) {
        if !out.is_empty() && !out.ends_with('\n') {
            out.push_str(self.newline);
        }
    }
}
