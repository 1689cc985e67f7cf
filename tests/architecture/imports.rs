//! Which module of a crate uses which item, read from its source. Test code is left out.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, ImplItem, Item, UseTree, Visibility};

/// The segments of a path. That of a module starts with `crate`.
pub type Path = Vec<String>;

/// Gives the text of a file under `src`.
type Files<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A module's use of an item. `to` is where the item is defined, or its path in another crate.
pub struct Import {
    pub from: Path,
    pub to: Path,
}

pub struct Crate {
    modules: BTreeMap<Path, Module>,
}

/// One file. A module that is written inline counts as part of it.
#[derive(Default)]
struct Module {
    defined: BTreeSet<String>,
    /// What each name of a `use` line stands for.
    aliases: BTreeMap<String, Path>,
    globs: Vec<Path>,
    /// The paths in its code and its private `use` lines, as they are written.
    used: Vec<Path>,
    /// The modules that it declares with `mod name;`.
    children: Vec<String>,
    /// How many inline modules surround the code that is being read.
    depth: usize,
}

impl Crate {
    pub fn parse(files: Files) -> Self {
        let (mut modules, mut left) = (BTreeMap::new(), vec![vec!["crate".to_owned()]]);
        while let Some(path) = left.pop() {
            let stem = if path.len() == 1 { "lib".to_owned() } else { path[1..].join("/") };
            let text = files(&format!("{stem}.rs")).or_else(|| files(&format!("{stem}/mod.rs")));
            let mut module = Module::default();
            module.visit_file(&syn::parse_file(&text.expect(&stem)).expect(&stem));
            left.extend(module.children.iter().map(|child| [&path[..], std::slice::from_ref(child)].concat()));
            modules.insert(path, module);
        }
        Self { modules }
    }

    pub fn imports(&self) -> Vec<Import> {
        let used = self.modules.iter().flat_map(|(from, module)| module.used.iter().map(move |path| (from, path)));
        used.map(|(from, path)| Import {
            from: from.clone(),
            to: self.resolve(from, path, &[]).unwrap_or(path.clone()),
        })
        .collect()
    }

    /// Follows `path` from the module `at` to its definition. `open` holds the names that are being looked up.
    fn resolve(&self, at: &[String], path: &[String], open: &[Path]) -> Option<Path> {
        let Some((name, rest)) = path.split_first() else { return Some(at.to_vec()) };
        let (module, inside) = (&self.modules[at], [at, std::slice::from_ref(name)].concat());
        match name.as_str() {
            "crate" => self.resolve(&at[..1], rest, open),
            "self" => self.resolve(at, rest, open),
            "super" => self.resolve(&at[..at.len() - 1], rest, open),
            // A function may have the name of the module that defines it.
            _ if module.children.contains(name) && !(rest.is_empty() && module.has_item(name)) => {
                self.resolve(&inside, rest, open)
            }
            _ if module.defined.contains(name) && (rest.is_empty() || !module.aliases.contains_key(name)) => {
                Some(inside)
            }
            _ if open.contains(&inside) => None,
            _ => {
                let open = [open, &[inside]].concat();
                match module.aliases.get(name).map(|target| [target, rest].concat()) {
                    Some(target) => self.resolve(at, &target, &open).or(Some(target)),
                    None => module.globs.iter().find_map(|glob| {
                        let source = self.resolve(at, glob, &open).filter(|it| self.modules.contains_key(it))?;
                        self.resolve(&source, path, &open)
                    }),
                }
            }
        }
    }

    /// For each folder, the items that each of its files and subfolders uses of each other one.
    pub fn folders(&self) -> BTreeMap<String, Graph> {
        let mut folders = BTreeMap::<String, Graph>::new();
        for Import { from, to } in self.imports() {
            // Naming a module uses none of its code, and an item of another crate has no module here.
            let Some((item, module)) = to.split_last() else { continue };
            if self.modules.contains_key(&to) || !self.modules.contains_key(module) || module == from {
                continue;
            }
            let shared = from.iter().zip(module).take_while(|(a, b)| a == b).count();
            let node = |path: &[String]| path.get(shared).cloned().unwrap_or("mod.rs".to_owned());
            let graph = folders.entry(from[..shared].join("/").replacen("crate", "src", 1)).or_default();
            graph.entry(node(&from)).or_default().entry(node(module)).or_default().insert(item.clone());
        }
        folders
    }
}

/// From a node to the nodes that it uses, each with the items used.
pub type Graph = BTreeMap<String, BTreeMap<String, BTreeSet<String>>>;

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let mut conditions = attributes.iter().filter(|it| it.path().is_ident("cfg")).flat_map(|it| it.meta.require_list());
    conditions.any(|it| {
        let condition = it.tokens.to_string().replace(' ', "");
        condition == "test" || condition.starts_with("all(test,")
    })
}

impl Module {
    fn has_item(&self, name: &str) -> bool {
        self.defined.contains(name) || self.aliases.contains_key(name)
    }

    /// `path` as the file's own module would write it.
    fn outside_inline_modules(&self, mut path: Path) -> Path {
        let supers = path.iter().take(self.depth).take_while(|segment| *segment == "super").count();
        if supers > 0 {
            path.splice(..supers, ["self".to_owned()]);
        }
        path
    }

    fn add_path(&mut self, path: Path) {
        // A single name in lower case may be a variable.
        if path.len() > 1 || path.iter().any(|name| name.starts_with(char::is_uppercase)) {
            self.used.push(self.outside_inline_modules(path));
        }
    }

    fn add_use(&mut self, tree: &UseTree, mut path: Path, is_re_export: bool) {
        let (name, alias) = match tree {
            UseTree::Path(it) => {
                path.push(it.ident.to_string());
                return self.add_use(&it.tree, path, is_re_export);
            }
            UseTree::Group(it) => return it.items.iter().for_each(|it| self.add_use(it, path.clone(), is_re_export)),
            UseTree::Glob(_) => return self.globs.push(self.outside_inline_modules(path)),
            UseTree::Name(it) => (&it.ident, None),
            UseTree::Rename(it) => (&it.ident, Some(it.rename.to_string())),
        };
        path.extend((name != "self").then(|| name.to_string()));
        let path = self.outside_inline_modules(path);
        let alias = alias.unwrap_or_else(|| path[path.len() - 1].clone());
        self.aliases.entry(alias).or_insert(path.clone());
        if !is_re_export {
            self.used.push(path);
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, name) = match item {
            Item::Const(it) => (&it.attrs, Some(&it.ident)),
            Item::Enum(it) => (&it.attrs, Some(&it.ident)),
            Item::Fn(it) => (&it.attrs, Some(&it.sig.ident)),
            Item::Impl(it) => (&it.attrs, None),
            Item::Macro(it) => (&it.attrs, it.ident.as_ref()),
            Item::Mod(it) => (&it.attrs, it.content.as_ref().map(|_| &it.ident)),
            Item::Static(it) => (&it.attrs, Some(&it.ident)),
            Item::Struct(it) => (&it.attrs, Some(&it.ident)),
            Item::Trait(it) => (&it.attrs, Some(&it.ident)),
            Item::Type(it) => (&it.attrs, Some(&it.ident)),
            Item::Use(it) => (&it.attrs, None),
            _ => return visit::visit_item(self, item),
        };
        if is_for_tests(attributes) {
            return;
        }
        self.defined.extend(name.map(ToString::to_string));
        match item {
            Item::Use(it) => self.add_use(&it.tree, Vec::new(), !matches!(it.vis, Visibility::Inherited)),
            Item::Mod(it) if it.content.is_none() => self.children.push(it.ident.to_string()),
            Item::Mod(it) => {
                self.depth += 1;
                visit::visit_item_mod(self, it);
                self.depth -= 1;
            }
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_impl_item(&mut self, item: &ImplItem) {
        if !matches!(item, ImplItem::Fn(it) if is_for_tests(&it.attrs)) {
            visit::visit_impl_item(self, item);
        }
    }

    fn visit_visibility(&mut self, _: &Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        self.add_path(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    /// The arguments of a macro or an attribute, where a path is a run of names joined by `::`.
    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        let (mut path, mut colons) = (Vec::new(), 0);
        for token in tokens.clone() {
            match token {
                TokenTree::Punct(it) if it.as_char() == ':' => {
                    colons += 1;
                    continue;
                }
                TokenTree::Ident(it) if colons == 2 => path.push(it.to_string()),
                TokenTree::Ident(it) => self.add_path(std::mem::replace(&mut path, vec![it.to_string()])),
                TokenTree::Group(it) => self.visit_token_stream(&it.stream()),
                _ => {}
            }
            colons = 0;
        }
        self.add_path(path);
    }
}
