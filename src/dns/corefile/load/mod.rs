//! A Corefile as CoreDNS loads it: its server blocks and their plugins, and all that some release refuses in it.
//!
//! CoreDNS builds no tree. It splices imports into a row of words, hands each plugin the words of all its lines, and lets
//! the plugin read them as it likes. So a brace on the wrong line changes the meaning, and this follows the same steps.

mod blocks;
mod grammar;
mod loaded;
mod pattern;
mod setup;
#[cfg(test)]
mod tests;
mod values;
mod words;
mod zones;

use blocks::Importer;
pub(super) use grammar::GRAMMAR;
pub use grammar::is_plugin;
pub use loaded::{At, Loaded, Objection, Reason, Server, Setting};
pub use values::duration;
pub use words::unbalanced_brace;
pub use zones::{is_within, origins};

impl Loaded {
    /// A Corefile whose imported files are not known.
    pub fn alone(text: &str) -> Self {
        Self::of(text, 53, &mut |_, _| None)
    }

    /// `port` is that of a zone which names none.
    pub fn of(text: &str, port: u16, importer: &mut Importer<'_>) -> Self {
        Self::of_words(words::of(text, 0), port, importer)
    }

    /// For a file that is imported inside a server block.
    pub fn of_fragment(text: &str) -> Self {
        Self::of_words(words::within_a_block(text), 53, &mut |_, _| None)
    }

    fn of_words(words: Vec<words::Word>, port: u16, importer: &mut Importer<'_>) -> Self {
        let mut loaded = Self::default();
        for block in blocks::read(words, importer, &mut loaded) {
            let zones = zones::of(&block.keys, port, &mut loaded.objections);
            let mut server = Server { zones, plugins: Vec::new(), is_open: block.is_open };
            setup::read(&block.directives, &mut server, &mut loaded.objections);
            loaded.servers.push(server);
        }
        loaded.objections.extend(zones::served_twice(&loaded.servers));
        // A snippet's lines come once for each block that imports it.
        loaded.objections.sort_by(|a, b| (a.at, &a.what).cmp(&(b.at, &b.what)));
        loaded.objections.dedup();
        loaded
    }
}
