//! From a row of words to server blocks, each with the words of each of its plugins.

use std::collections::{HashMap, VecDeque};

use super::grammar::is_plugin;
use super::loaded::{At, Loaded, Objection, Reason};
use super::words::{self, Word};

/// Imports that go in a circle pass this, and CoreDNS gives up on them too.
const MOST_IMPORTED_WORDS: usize = 2_000_000;
const MOST_IMPORTS: usize = 10_000;
const BRACES: &str = "a brace counts only with white space on both sides, and `}` belongs on a line of its own";

/// The texts that a pattern of some source's `import` stands for, each with its number. `None` if that is not known.
pub type Importer<'a> = dyn FnMut(usize, &str) -> Option<Vec<(usize, String)>> + 'a;

#[derive(Default)]
pub struct Block {
    pub keys: Vec<Word>,
    /// For each plugin, the words of all its lines. The first is its name.
    pub directives: Vec<Vec<Word>>,
    pub is_open: bool,
}

struct Reader<'a, 'b> {
    pending: VecDeque<Word>,
    previous: Option<Word>,
    snippets: HashMap<String, Vec<Word>>,
    /// A file that is not known has been imported where it may define some.
    may_have_more_snippets: bool,
    imports: usize,
    imported_words: usize,
    importer: &'a mut Importer<'b>,
    loaded: &'a mut Loaded,
}

type Read<T> = Result<T, Objection>;

fn mistake<T>(at: At, what: &str, remedy: &'static str) -> Read<T> {
    Err(Objection::new(at, what, Reason::Syntax(remedy)))
}

/// The blocks up to the first mistake, and as much of the one that has it as there is.
pub fn read(words: Vec<Word>, importer: &mut Importer<'_>, loaded: &mut Loaded) -> Vec<Block> {
    let (pending, snippets, mut blocks) = (words.into(), HashMap::new(), Vec::new());
    let mut reader = Reader {
        pending,
        previous: None,
        snippets,
        may_have_more_snippets: false,
        imports: 0,
        imported_words: 0,
        importer,
        loaded,
    };
    while !reader.pending.is_empty() {
        let mut block = Block::default();
        let outcome = reader.block(&mut block);
        if let Err(objection) = outcome {
            reader.loaded.objections.push(objection);
            (block.is_open, reader.pending) = (true, VecDeque::new());
        }
        blocks.extend((!block.keys.is_empty() || !block.directives.is_empty()).then_some(block));
    }
    blocks
}

impl Reader<'_, '_> {
    fn next_is(&self, text: &str) -> bool {
        self.pending.front().is_some_and(|next| next.text == text)
    }

    fn starts_line(&self) -> bool {
        self.previous.as_ref().zip(self.pending.front()).is_none_or(|(previous, next)| previous.ends_line_before(next))
    }

    fn take(&mut self) -> Option<Word> {
        let word = self.pending.pop_front()?;
        // A record of the plugin `template` has `{{ }}` of its own.
        self.loaded.has_blanks |= word.is_blank() && !word.text.contains(' ');
        Some(self.previous.insert(word).clone())
    }

    fn block(&mut self, block: &mut Block) -> Read<()> {
        self.keys(block)?;
        if self.pending.is_empty() {
            return Ok(());
        }
        if let [key] = &block.keys[..]
            && let Some(name) = key.text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'))
        {
            let (name, at) = (name.to_owned(), key.at);
            block.keys.clear();
            return self.snippet(name, at);
        }
        let opened = self.next_is("{").then(|| self.take()).flatten();
        while !self.pending.is_empty() && !self.next_is("}") {
            if !self.next_is("import") {
                self.directive(block)?;
            } else if let Some(pattern) = self.import()? {
                // A pattern may well match nothing. A name stands for something.
                block.is_open |= !pattern.text.contains('*');
            }
        }
        self.take();
        // At the end of the text, a plugin's last brace does for the block's too.
        match opened.filter(|_| self.previous.as_ref().is_some_and(|last| last.text != "}")) {
            Some(open) => mistake(open.at, "a `{` that is never closed", BRACES),
            None => Ok(()),
        }
    }

    fn keys(&mut self, block: &mut Block) -> Read<()> {
        let mut comma = None;
        loop {
            if self.next_is("import") && self.starts_line() {
                self.may_have_more_snippets |= self.import()?.is_some();
                continue;
            }
            let Some(mut key) = (!self.next_is("{")).then(|| self.take()).flatten() else {
                return comma.map_or(Ok(()), |at| mistake(at, "a comma that no zone follows", "remove it"));
            };
            if !key.text.is_empty() {
                comma = key.text.ends_with(',').then_some(key.at);
                key.text.truncate(key.text.len() - usize::from(comma.is_some()));
                block.keys.push(key);
            }
            if comma.is_none() && self.starts_line() {
                return Ok(());
            }
        }
    }

    fn snippet(&mut self, name: String, at: At) -> Read<()> {
        if self.snippets.contains_key(&name) {
            return mistake(at, &format!("a second snippet ({name})"), "join the two, or rename one");
        }
        if self.take().is_none_or(|open| open.text != "{") {
            return mistake(at, &format!("the snippet ({name}) without a block"), BRACES);
        }
        let (mut words, mut depth) = (Vec::new(), 1);
        while let Some(word) = self.take() {
            depth += i32::from(word.text == "{") - i32::from(word.text == "}");
            if depth == 0 {
                self.snippets.insert(name, words);
                return Ok(());
            }
            words.push(word);
        }
        mistake(at, "a `{` that is never closed", BRACES)
    }

    fn directive(&mut self, block: &mut Block) -> Read<()> {
        let (mut words, mut open) = (Vec::from_iter(self.take()), Vec::new());
        let outcome = loop {
            let Some(next) = self.pending.front() else {
                break open.first().map_or(Ok(()), |at| mistake(*at, "a `{` that is never closed", BRACES));
            };
            match next.text.as_str() {
                "{" => open.push(next.at),
                _ if open.is_empty() && self.starts_line() => break Ok(()),
                "}" if open.pop().is_none() => break mistake(next.at, "a `}` on the line of a plugin", BRACES),
                "import" if self.starts_line() => {
                    // What it brings may be anything, and so may a variable.
                    words.extend(self.import()?.map(|pattern| Word { text: "{$}".to_owned(), ..pattern }));
                    continue;
                }
                _ => {}
            }
            words.extend(self.take());
        };
        match block.directives.iter_mut().find(|earlier| earlier[0].text == words[0].text) {
            _ if outcome.is_err() && is_plugin(&words[0].text) => {}
            Some(earlier) => earlier.append(&mut words),
            None => block.directives.push(words),
        }
        outcome
    }

    /// Puts what the next line imports in its place. Returns the pattern if that is not known.
    fn import(&mut self) -> Read<Option<Word>> {
        let mut line = Vec::from_iter(self.pending.pop_front());
        while let Some(next) = self.pending.pop_front_if(|next| line[line.len() - 1].shares_line_with(next)) {
            line.push(next);
        }
        let pattern = match &line[..] {
            [_, pattern] if !pattern.text.is_empty() => pattern.clone(),
            _ => return mistake(line[0].at, "this `import`", "give it exactly one snippet's name or pattern of files"),
        };
        let (name, at) = (pattern.text.as_str(), pattern.at);
        let words = match self.snippets.get(name) {
            Some(words) => words.clone(),
            None if name.matches('*').count() > 1 || name.matches('?').count() > 1 => {
                return mistake(at, &format!("the pattern {name}"), "write at most one `*` and one `?`");
            }
            None => match (!pattern.is_blank()).then(|| (self.importer)(at.source, name)).flatten() {
                Some(files) if files.is_empty() && !name.contains(['*', '?', '[']) => {
                    if self.may_have_more_snippets {
                        self.loaded.unread.push((at, name.to_owned()));
                        return Ok(Some(pattern));
                    }
                    return mistake(at, &format!("the import of {name}"), "add that file, or a snippet above");
                }
                Some(files) => files.iter().flat_map(|(source, text)| words::of(text, *source)).collect(),
                None => {
                    self.loaded.unread.push((at, name.to_owned()));
                    return Ok(Some(pattern));
                }
            },
        };
        (self.imports, self.imported_words) = (self.imports + 1, self.imported_words + words.len());
        if self.imports > MOST_IMPORTS || self.imported_words > MOST_IMPORTED_WORDS {
            return mistake(at, "imports that go in a circle", "remove one of them");
        }
        words.into_iter().rev().for_each(|word| self.pending.push_front(word));
        Ok(None)
    }
}
