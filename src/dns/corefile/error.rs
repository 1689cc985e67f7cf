//! Why a Corefile cannot be read or rewritten.

/// Why a Corefile could not be rewritten. Lines and columns count characters from 1.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The text is not a Corefile.
    #[error("line {line}, column {column}: {cause}")]
    Syntax { line: usize, column: usize, cause: Cause },
    /// The text is a Corefile, but no rewrite would keep its meaning.
    #[error("line {line}: cannot move the stub domain {zone} to a server block of its own: {obstacle}")]
    StubDomain { line: usize, zone: String, obstacle: Obstacle },
}

impl Error {
    /// Whether it is dnsdrill that reads no further. CoreDNS may accept the file.
    pub fn is_limit(&self) -> bool {
        use Cause::{TooDeep, TooLarge, TooManyImports, TooMuchImported};
        matches!(self, Error::Syntax { cause: TooDeep(_) | TooLarge(_) | TooManyImports(_) | TooMuchImported(_), .. })
    }
}

/// What is wrong with a Corefile's syntax, or which of dnsdrill's limits it passes.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("this quote is never closed")]
    UnclosedQuote,
    #[error("this '{{' is never closed")]
    UnclosedBlock,
    #[error("this '}}' closes nothing; a '{{' opens a block only with white space on both sides")]
    StrayClose,
    #[error("this '{{' has no zone or plugin before it")]
    NamelessBlock,
    #[error("this comma is not followed by another zone")]
    TrailingComma,
    #[error("blocks are nested more than {0} deep")]
    TooDeep(usize),
    #[error("the Corefile is larger than {0} MiB, which is all that a ConfigMap holds")]
    TooLarge(usize),
    #[error("there are more than {0} imports")]
    TooManyImports(usize),
    #[error("imported snippets add up to more than {0} lines")]
    TooMuchImported(usize),
    #[error("import takes exactly one snippet name or file pattern")]
    ImportArguments,
    #[error("the snippet {0} needs a block in braces")]
    SnippetWithoutBlock(String),
    #[error("the snippet {0} is already defined")]
    DuplicateSnippet(String),
}

/// What keeps a stub domain from moving.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("it is used in a block other than \".\" or \".:53\"; move it by hand")]
    NotInRootBlock,
    #[error("the new block would lack the `acl`, `bind` or `view` that limits who may ask; move it by hand")]
    Restricted,
    #[error("its name comes from the environment; move it by hand")]
    VariableZone,
    #[error("a block of that name would be an import, a snippet or a part of a list; correct the name")]
    NoZone,
    #[error("that zone would have two blocks; merge them by hand")]
    ZoneTaken,
}
