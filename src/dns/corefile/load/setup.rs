//! Reads the words of each plugin as that plugin does.

use super::grammar::{Forms, GRAMMAR, Others, Plugin, Uses, is_plugin};
use super::loaded::{At, Objection, Reason, Server, Setting};
use super::words::Word;
use super::zones;
use crate::model::text;

const SMALL_LETTERS: &str = "write its name in small letters";

/// The words that a plugin has not read yet, after the one that it read last.
struct Cursor<'a> {
    last: Option<&'a Word>,
    rest: &'a [Word],
}

impl<'a> Cursor<'a> {
    fn next(&mut self) -> Option<&'a Word> {
        self.rest.split_off_first().inspect(|word| self.last = Some(word))
    }

    fn next_on_line_if(&mut self, is_wanted: impl Fn(&Word) -> bool) -> Option<&'a Word> {
        let (last, next) = self.last.zip(self.rest.first())?;
        (last.shares_line_with(next) && is_wanted(next)).then(|| self.next())?
    }

    /// Up to a `{`, and so a `}` too.
    fn arguments(&mut self, forms: Option<&Forms>) -> Vec<&'a Word> {
        match forms.and_then(|forms| forms.reads) {
            Some(count) => std::iter::from_fn(|| self.next_on_line_if(|_| true)).take(count).collect(),
            None => std::iter::from_fn(|| self.next_on_line_if(|word| word.text != "{")).collect(),
        }
    }

    fn opens_block(&mut self) -> bool {
        self.next_on_line_if(|word| word.text == "{").is_some()
    }

    fn next_in_block(&mut self) -> Option<&'a Word> {
        self.next().filter(|word| word.text != "}")
    }
}

/// A setting, and whether all of its words are known.
fn setting(first: &Word, name: &str, arguments: &[&Word]) -> (Setting, bool) {
    let texts = arguments.iter().map(|word| word.text.clone()).collect();
    let is_literal = arguments.iter().all(|word| !word.is_blank());
    (Setting { at: first.at, name: name.to_owned(), arguments: texts, options: Vec::new() }, is_literal)
}

fn quoted(setting: &Setting) -> String {
    let words: Vec<&str> = [&setting.name].into_iter().chain(&setting.arguments).map(String::as_str).collect();
    format!("`{}`", words.join(" "))
}

pub fn read(directives: &[Vec<Word>], server: &mut Server, objections: &mut Vec<Objection>) {
    for words in directives {
        let (first, name) = (&words[0], words[0].text.as_str());
        let unknown = Plugin::default();
        let plugin = GRAMMAR.plugins.get(name);
        let reason = match plugin {
            None if name == "IMPORT" || is_plugin(&name.to_lowercase()) => {
                Some(Reason::Invalid(SMALL_LETTERS.to_owned()))
            }
            _ if first.is_blank() || name.len() > 3 && name.bytes().all(|byte| byte.is_ascii_uppercase()) => {
                server.is_open = true;
                continue;
            }
            Some(plugin) => plugin.since.map(Reason::Since).or(plugin.until.map(Reason::Removed)),
            None if name.contains(['{', '}']) => Some(Reason::Invalid("put blanks around the brace".to_owned())),
            None if !name.chars().all(|it| it.is_alphanumeric() || "_-".contains(it)) => {
                Some(Reason::Invalid("begin the line with a plugin's name, and put a blank after that".to_owned()))
            }
            None => {
                Some(Reason::Unknown { is_plugin: true, resembles: text::misspelling_of(name, GRAMMAR.plugins.keys()) })
            }
        };
        objections.extend(reason.map(|reason| Objection::new(first.at, format!("the plugin `{name}`"), reason)));
        // Plugins are set up once for each zone, and so not at all in a block without one.
        let objections = if server.zones.is_empty() { &mut Vec::new() } else { &mut *objections };
        let cursor = Cursor { last: None, rest: words };
        let mut reader = Reader { name, plugin: plugin.unwrap_or(&unknown), cursor, objections, is_rest: false };
        let uses = reader.uses(server);
        server.plugins.extend(uses);
    }
    server.plugins.sort_by_key(|setting| setting.at);
    for setting in server.plugins.iter().filter(|_| !server.is_open && !server.zones.is_empty()) {
        let beside = GRAMMAR.plugins.get(&setting.name).and_then(|plugin| plugin.beside.as_ref());
        if let Some(beside) = beside.filter(|beside| server.uses(&beside.plugin).next().is_none()) {
            let (what, other) = (format!("`{}` without `{}`", setting.name, beside.plugin), &beside.plugin);
            let reason = Reason::Invalid(format!("put it into the server block that has `{other}`"));
            objections.push(Objection { from: Some(beside.since), ..Objection::new(setting.at, what, reason) });
        }
    }
}

struct Reader<'a> {
    name: &'a str,
    plugin: &'a Plugin,
    cursor: Cursor<'a>,
    objections: &'a mut Vec<Objection>,
    /// The arguments of the first use have been read.
    is_rest: bool,
}

impl Reader<'_> {
    fn object(&mut self, at: At, what: impl FnOnce() -> String, reason: Option<Reason>) {
        let from = self.plugin.rest_ignored_until.filter(|_| self.is_rest);
        self.objections.extend(reason.map(|reason| Objection { from, ..Objection::new(at, what(), reason) }));
    }

    fn uses(&mut self, server: &Server) -> Vec<Setting> {
        let (name, plugin, mut uses) = (self.name, self.plugin, Vec::<Setting>::new());
        while let Some(first) = self.cursor.next() {
            if let Some(earlier) = uses.first() {
                let (is_use, what) = (first.text == name, || format!("the plugin `{name}`"));
                match plugin.uses {
                    Uses::First if plugin.needs.is_empty() || uses.iter().any(|it| !it.options.is_empty()) => break,
                    Uses::First => {}
                    _ if !is_use && plugin.args.is_none() => continue,
                    Uses::Once if is_use => self.object(first.at, what, Some(Reason::Repeated(earlier.at))),
                    // What is left of an earlier use counts as a new one.
                    Uses::Once => {
                        let remedy = "open a block on the plugin's own line, and only if it has options";
                        self.object(
                            first.at,
                            || format!("`{}` after `{name}`", first.text),
                            Some(Reason::Invalid(remedy.to_owned())),
                        );
                        break;
                    }
                    Uses::Many => self.object(
                        first.at,
                        || format!("a second `{name}` in one block"),
                        plugin.once_until.map(Reason::Since),
                    ),
                }
            }
            uses.push(self.one_use(first, server));
        }
        uses
    }

    fn one_use(&mut self, first: &Word, server: &Server) -> Setting {
        let (name, plugin) = (self.name, self.plugin);
        let mut arguments = self.cursor.arguments(plugin.args.as_ref());
        if plugin.block_is_arguments && arguments.len() < 2 && self.cursor.opens_block() {
            arguments.extend(std::iter::from_fn(|| self.cursor.next_in_block()));
        }
        let (mut own, is_literal) = setting(first, name, &arguments);
        let reason = plugin.args.as_ref().and_then(|forms| forms.reason(name, is_literal.then_some(&own.arguments)));
        let is_use = first.text == name;
        self.object(own.at, || if is_use { quoted(&own) } else { format!("`{}` after `{name}`", first.text) }, reason);
        self.is_rest = true;

        let mut is_whole = is_literal;
        if (plugin.options.is_some() || plugin.args.is_none()) && self.cursor.opens_block() {
            while let Some(word) = self.cursor.next_in_block() {
                is_whole &= !word.is_blank();
                let option = self.option(word, &own.options);
                own.options.push(option);
            }
        }
        if let Some((what, remedy)) = is_whole.then(|| self.conflict(&own, server)).flatten() {
            self.object(own.at, || format!("`{name}` {what}"), Some(Reason::Invalid(remedy)));
        }
        own
    }

    fn option(&mut self, word: &Word, earlier: &[Setting]) -> Setting {
        let plugin = self.plugin;
        let name = if plugin.any_case { word.text.to_lowercase() } else { word.text.clone() };
        let forms = plugin.options.as_ref().and_then(|options| options.get(&name));
        let (own, is_literal) = setting(word, &name, &self.cursor.arguments(forms));
        let reason = match (forms, &plugin.options, &plugin.others) {
            (Some(forms), ..) => forms.reason(&name, is_literal.then_some(&own.arguments)),
            (_, Some(known), _)
                if known.contains_key(&name.to_lowercase()) && matches!(plugin.others, Others::Refused) =>
            {
                Some(Reason::Invalid(SMALL_LETTERS.to_owned()))
            }
            _ if word.is_blank() => None,
            (_, None, _) | (.., Others::Taken) => None,
            (.., Others::TakenUntil(last)) => {
                earlier.iter().any(|it| it.name == *last).then(|| Reason::Invalid(format!("move it above `{last}`")))
            }
            (_, Some(known), Others::Refused) => {
                Some(Reason::Unknown { is_plugin: false, resembles: text::misspelling_of(&name, known.keys()) })
            }
        };
        let plugin = self.name;
        self.object(own.at, || format!("{} in `{plugin}`", quoted(&own)), reason);
        own
    }

    /// What is wrong with a use as a whole, and the remedy.
    fn conflict(&self, own: &Setting, server: &Server) -> Option<(String, String)> {
        let (plugin, has) = (self.plugin, |name: &&String| own.option(name).is_some());
        let names = |names: &[String], word| text::list(names.iter().map(|name| format!("`{name}`")), word);
        let is_reverse = |zone: &String| [".in-addr.arpa.", ".ip6.arpa."].iter().any(|end| zone.ends_with(end));
        let may_follow = plugin.uses == Uses::First && !self.cursor.rest.is_empty();
        if !may_follow && !plugin.needs.is_empty() && !plugin.needs.iter().any(|name| has(&name)) {
            Some((
                format!("without {}", names(&plugin.needs, "or")),
                "add it in a block, or remove the plugin".to_owned(),
            ))
        } else if plugin.excludes.iter().filter(has).count() > 1 {
            Some((format!("with both {}", names(&plugin.excludes, "and")), "keep one of them".to_owned()))
        } else if plugin.needs_forward_zone && zones::origins(&own.arguments, server).iter().all(is_reverse) {
            Some(("for reverse zones alone".to_owned(), "name the cluster's domain first".to_owned()))
        } else {
            None
        }
    }
}
