//! Changes to a [`Corefile`] that lose no comment and lay new lines out like their neighbours.

use std::mem;

use super::{
    lex::Token,
    tree::{Corefile, Id, ROOT},
};

impl Corefile {
    /// Removes an option but not its comments. A plugin that is left with nothing between its braces loses them.
    pub fn remove(&mut self, id: Id) {
        let indent = self.indent_of(id);
        let mut remains = String::new();
        for token in self.tokens(id) {
            remains.push_str(&token.above);
            if token.after.contains('#') {
                remains.extend([indent.as_str(), token.after.trim(), self.newline]);
            }
        }
        let node = &mut self[id];
        node.words.clear();
        node.children.clear();
        node.braces = None;
        node.remains = remains;
        let parent = node.parent;
        self.drop_empty_braces(parent);
    }

    /// Keeps a node's name and its first `count` arguments.
    pub fn keep_arguments(&mut self, id: Id, count: usize) {
        let words = &mut self[id].words;
        if let Some(last) = words.split_off(words.len().min(count + 1)).pop() {
            words[count].after = last.after;
        }
    }

    /// Writes `text` in place of a node's words.
    pub fn replace(&mut self, id: Id, text: &str) {
        self.keep_arguments(id, 0);
        let old = self[id].words.remove(0);
        let mut words = new_line(text.split(' '), "", old.line);
        let last = words.len() - 1;
        words[0] = Token { raw: mem::take(&mut words[0].raw), after: String::new(), ..old };
        words[last].after = old.after;
        self[id].words = words;
    }

    /// Adds a line at the end of a block, for the sake of the input's `line`. A plugin gets braces if it has none.
    pub fn append<'a>(&mut self, block: Id, words: impl IntoIterator<Item = &'a str>, line: usize) -> Id {
        let outer = self.indent_of(block);
        let mut siblings = self[block].children.iter().filter_map(|&child| self[child].words.first());
        let indent = match siblings.rfind(|word| word.starts_line) {
            Some(sibling) => sibling.indent.clone(),
            None => format!("{outer}{}", self.indent),
        };
        if self[block].braces.is_none() && self[block].parent != ROOT {
            self.add_braces(block);
        }
        if let Some((_, close)) = &mut self[block].braces
            && !close.starts_line
        {
            (close.starts_line, close.indent) = (true, outer);
        }
        self.insert(block, self[block].children.len(), new_line(words, &indent, line))
    }

    /// Adds a line right after a node and its block.
    pub fn add_after<'a>(&mut self, sibling: Id, words: impl IntoIterator<Item = &'a str>, line: usize) -> Id {
        let parent = self[sibling].parent;
        let before = self[parent].children.iter().take_while(|&&child| child != sibling).count();
        self.insert(parent, before + 1, new_line(words, &self.indent_of(sibling), line))
    }

    /// Moves a plugin, with the comments above it, into a new server block for `zone`.
    pub fn move_to_new_server(&mut self, plugin: Id, zone: &str) -> Id {
        // A server block without braces runs to the end of the file, so the new one must come before it.
        let is_closed = |&&id: &&Id| self[id].braces.is_some() || self[id].name() == "import";
        let at = self[ROOT].children.iter().take_while(is_closed).count();
        let mut words = new_line([zone], "", self[plugin].line());
        if at > 0 {
            words[0].above = self.newline.to_owned();
        }
        let server = self.insert(ROOT, at, words);
        self.add_braces(server);

        let old_parent = mem::replace(&mut self[plugin].parent, server);
        self[old_parent].children.retain(|&child| child != plugin);
        self[server].children.push(plugin);
        let indent = self.indent.clone();
        let first = &mut self[plugin].words[0];
        first.above = first.above.trim_start_matches(['\r', '\n']).to_owned();
        if !first.starts_line {
            (first.starts_line, first.indent) = (true, indent);
        }
        server
    }

    fn add_braces(&mut self, id: Id) {
        let after = self[id].words.last_mut().map(|word| mem::take(&mut word.after)).unwrap_or_default();
        let open = Token { indent: " ".into(), raw: "{".into(), after, ..Token::default() };
        let close = Token { indent: self.indent_of(id), raw: "}".into(), starts_line: true, ..Token::default() };
        self[id].braces = Some((open, close));
    }

    fn drop_empty_braces(&mut self, id: Id) {
        let node = &self[id];
        let Some((open, close)) = &node.braces else { return };
        let is_blank = |&child: &Id| self[child].words.is_empty() && self[child].remains.trim().is_empty();
        let has_comment = [&open.above, &open.after, &close.above].iter().any(|gap| gap.contains('#'));
        if node.parent == ROOT || open.starts_line || has_comment || !node.children.iter().all(is_blank) {
            return;
        }
        let after = close.after.clone();
        let node = &mut self[id];
        node.braces = None;
        node.children.clear();
        if let Some(last) = node.words.last_mut() {
            last.after = after;
        }
    }

    fn indent_of(&self, id: Id) -> String {
        self[id].words.first().map(|word| word.indent.clone()).unwrap_or_default()
    }
}

fn new_line<'a>(words: impl IntoIterator<Item = &'a str>, indent: &str, line: usize) -> Vec<Token> {
    let token = |(at, raw): (usize, &str)| Token {
        indent: if at == 0 { indent } else { " " }.to_owned(),
        raw: raw.to_owned(),
        starts_line: at == 0,
        line,
        ..Token::default()
    };
    words.into_iter().enumerate().map(token).collect()
}
