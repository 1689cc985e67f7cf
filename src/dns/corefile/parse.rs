//! Groups tokens into a [`Corefile`]. It knows no plugins, so it accepts files that CoreDNS refuses.

use std::collections::{HashMap, HashSet};
use std::{iter::Peekable, vec};

use super::{
    error::{Cause, Error},
    lex::{Token, lex},
    tree::{BOM, Corefile, Id, Node, ROOT},
};

/// Far more than any plugin uses; it keeps a hostile file from overflowing the stack.
const MAX_DEPTH: usize = 32;
const MOST_MEBIBYTES: usize = 1;
const MOST_IMPORTS: usize = 1000;
/// Each block that imports a snippet is looked at with all of it.
const MOST_IMPORTED_LINES: usize = 100_000;

pub fn parse(text: &str) -> Result<Corefile, Error> {
    if text.len() > MOST_MEBIBYTES << 20 {
        return Err(Error::Syntax { line: 1, column: 1, cause: Cause::TooLarge(MOST_MEBIBYTES) });
    }
    let (tokens, epilogue) = lex(text.strip_prefix(BOM).unwrap_or(text))?;
    let crlf = text.split_once('\n').is_some_and(|(first_line, _)| first_line.ends_with('\r'));
    let indent = tokens.iter().find(|token| token.starts_line && !token.indent.is_empty());
    let file = Corefile {
        nodes: vec![Node::default()],
        snippets: HashMap::new(),
        epilogue,
        bom: text.starts_with(BOM),
        final_newline: text.ends_with('\n'),
        newline: if crlf { "\r\n" } else { "\n" },
        indent: indent.map_or("    ", |token| &token.indent).to_owned(),
    };
    let mut parser = Parser { tokens: tokens.into_iter().peekable(), file };
    parser.children(ROOT, 0)?;
    match parser.tokens.next() {
        Some(brace) => Err(brace.error(Cause::StrayClose)),
        None => validate_imports(&parser.file).map(|()| parser.file),
    }
}

/// Whether a text is within the limits, and well enough formed to be rewritten.
pub fn validate(text: &str) -> Result<(), Error> {
    parse(text).map(drop)
}

fn validate_imports(file: &Corefile) -> Result<(), Error> {
    let imports: Vec<&Node> = file.nodes.iter().filter(|node| node.name() == "import").collect();
    if let Some(excess) = imports.get(MOST_IMPORTS) {
        return Err(excess.words[0].error(Cause::TooManyImports(MOST_IMPORTS)));
    }
    let (mut blocks, mut lines) = (HashSet::new(), 0);
    for import in imports.into_iter().filter(|import| blocks.insert(import.parent)) {
        let imported = file.contents(import.parent).into_iter().filter(|id| file[*id].parent != import.parent);
        lines += imported.map(|id| file.lines(id)).sum::<usize>();
        if lines > MOST_IMPORTED_LINES {
            return Err(import.words[0].error(Cause::TooMuchImported(MOST_IMPORTED_LINES)));
        }
    }
    Ok(())
}

struct Parser {
    tokens: Peekable<vec::IntoIter<Token>>,
    file: Corefile,
}

impl Parser {
    /// Reads nodes up to a `}` or the end of the text.
    fn children(&mut self, parent: Id, depth: usize) -> Result<(), Error> {
        while let Some(first) = self.tokens.next_if(|token| token.value() != "}") {
            let words = self.words(first, parent == ROOT)?;
            let id = self.file.insert(parent, self.file[parent].children.len(), words);
            self.body(id, depth)?;
        }
        Ok(())
    }

    /// Reads one line's words. A list of zones goes on to the next line after a comma.
    fn words(&mut self, first: Token, zones: bool) -> Result<Vec<Token>, Error> {
        if first.value() == "{" {
            return Err(first.error(Cause::NamelessBlock));
        }
        let mut words = Vec::new();
        let mut word = first;
        loop {
            let comma = zones && word.value().ends_with(',');
            let next = self.tokens.next_if(|next| !matches!(next.value(), "{" | "}") && (comma || !next.starts_line));
            if comma && next.is_none() {
                return Err(word.error(Cause::TrailingComma));
            }
            words.push(word);
            match next {
                Some(next) => word = next,
                None => return Ok(words),
            }
        }
    }

    /// Reads whatever belongs to a node after its words.
    fn body(&mut self, id: Id, depth: usize) -> Result<(), Error> {
        let open = self.tokens.next_if(|token| token.value() == "{");
        let node = &self.file[id];
        let first = node.words[0].clone();
        if node.name() == "import" {
            let valid = node.words.len() == 2 && !node.words[1].value().is_empty() && open.is_none();
            return if valid { Ok(()) } else { Err(first.error(Cause::ImportArguments)) };
        }
        let top_level = node.parent == ROOT;
        if let Some(name) = node.snippet_name().map(str::to_owned) {
            if open.is_none() {
                return Err(first.error(Cause::SnippetWithoutBlock(name)));
            }
            if self.file.snippets.insert(name.clone(), id).is_some() {
                return Err(first.error(Cause::DuplicateSnippet(name)));
            }
        }
        match open {
            Some(open) if depth == MAX_DEPTH => Err(open.error(Cause::TooDeep(MAX_DEPTH))),
            Some(open) => {
                self.children(id, depth + 1)?;
                let close = self.tokens.next().ok_or_else(|| open.error(Cause::UnclosedBlock))?;
                self.file[id].braces = Some((open, close));
                Ok(())
            }
            // A server block may go without braces, and then takes the rest of the file.
            None if top_level => self.children(id, depth + 1),
            None => Ok(()),
        }
    }
}
