//! Which file of a crate uses an item of which other file. Test code does not count.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Attribute, Item, UseTree};

/// For each file, the files that it imports, each with one item that shows why.
pub type Imports = BTreeMap<String, BTreeMap<String, String>>;

type Names = Vec<String>;

/// The imports of the crate whose root is `root` in `folder`. Files are named from `folder`.
pub fn imports(folder: &Path, root: &str) -> Imports {
    let mut tree = Tree { folder, modules: BTreeMap::new() };
    tree.load(&[], root);
    let mut imports = Imports::new();
    let mut add = |from: &str, to: &str, why: String| {
        let of_file = imports.entry(from.to_owned()).or_default();
        if from != to {
            of_file.entry(to.to_owned()).or_insert(why);
        }
    };
    for (name, module) in &tree.modules {
        add(&module.file, &module.file, String::new());
        let defining = |path: &Names| match tree.resolve(name, path, false, 0)? {
            Found::Item(file, item) => Some((file, item)),
            Found::Module(_) => None,
        };
        for (file, item) in module.inherent_impls.iter().filter_map(defining) {
            add(&module.file, &file, format!("`impl {item}`"));
            add(&file, &module.file, format!("the methods of `{item}`"));
        }
        let paths = module.uses.iter().map(|(_, path)| path).chain(&module.paths);
        for (file, item) in paths.filter_map(defining) {
            add(&module.file, &file, format!("`{item}`"));
        }
    }
    imports
}

#[derive(Default)]
struct Module {
    file: String,
    items: BTreeSet<String>,
    /// The name that each `use` gives, and its path.
    uses: Vec<(String, Names)>,
    globs: Vec<Names>,
    paths: BTreeSet<Names>,
    inherent_impls: Vec<Names>,
}

enum Found {
    Module(Names),
    /// Its file and its name.
    Item(String, String),
}

struct Tree<'a> {
    folder: &'a Path,
    modules: BTreeMap<Names, Module>,
}

impl Tree<'_> {
    fn load(&mut self, name: &[String], file: &str) {
        let code = fs::read_to_string(self.folder.join(file)).expect(file);
        let stem = Path::new(file).with_extension("");
        let owns_folder = name.is_empty() || stem.ends_with("mod");
        let below = if owns_folder { stem.parent().unwrap() } else { &stem };
        self.add(name, file, below, &syn::parse_file(&code).expect(file).items);
    }

    /// `below` is the folder of the module's children.
    fn add(&mut self, name: &[String], file: &str, below: &Path, items: &[Item]) {
        let mut module = Module { file: file.to_owned(), ..Module::default() };
        for item in items {
            let (attributes, ident) = head(item);
            if attributes.iter().any(is_left_out) {
                continue;
            }
            let Item::Mod(child) = item else {
                module.items.extend(ident.map(ToString::to_string));
                module.visit_item(item);
                continue;
            };
            let name = [name, &[child.ident.to_string()]].concat();
            let below = below.join(child.ident.to_string());
            if let Some((_, items)) = &child.content {
                self.add(&name, file, &below, items);
            } else {
                let own = below.with_extension("rs");
                let file = if self.folder.join(&own).exists() { own } else { below.join("mod.rs") };
                self.load(&name, &file.to_string_lossy().replace('\\', "/"));
            }
        }
        self.modules.insert(name.to_vec(), module);
    }

    /// What `path` means in the module `from`; none if it is another crate's, or a local name.
    fn resolve(
        &self,
        from: &[String],
        path: &[String],
        as_prefix: bool,
        depth: u8,
    ) -> Option<Found> {
        let mut at = from.to_vec();
        for (index, segment) in path.iter().enumerate() {
            match segment.as_str() {
                "crate" => at.clear(),
                "super" => _ = at.pop(),
                "self" => {}
                name => match self.member(&at, name, as_prefix || index + 1 < path.len(), depth)? {
                    Found::Module(module) => at = module,
                    item => return Some(item),
                },
            }
        }
        Some(Found::Module(at))
    }

    /// A function and a module can share a name. Before `::` it means the module.
    fn member(&self, of: &[String], name: &str, as_prefix: bool, depth: u8) -> Option<Found> {
        // Globs can lead round in a circle, and `use std;` leads to itself.
        const MAX_DEPTH: u8 = 12;
        let module = self.modules.get(of).filter(|_| depth < MAX_DEPTH)?;
        let child = [of, &[name.to_owned()]].concat();
        let child = self.modules.contains_key(&child).then_some(Found::Module(child));
        if as_prefix && child.is_some() {
            return child;
        }
        let own = module.items.get(name).map(|name| Found::Item(module.file.clone(), name.clone()));
        let uses = module.uses.iter().filter(|(given, _)| given == name);
        let used = uses.filter_map(|(_, path)| self.resolve(of, path, as_prefix, depth + 1));
        let mut named: Vec<Found> = own.into_iter().chain(used).chain(child).collect();
        named.sort_by_key(|found| matches!(found, Found::Module(_)) != as_prefix);
        named.into_iter().next().or_else(|| {
            let through = |glob: &Names| {
                let path = [&glob[..], &[name.to_owned()]].concat();
                self.resolve(of, &path, as_prefix, depth + 3)
            };
            module.globs.iter().find_map(through)
        })
    }
}

fn head(item: &Item) -> (&[Attribute], Option<&syn::Ident>) {
    match item {
        Item::Const(item) => (&item.attrs, Some(&item.ident)),
        Item::Enum(item) => (&item.attrs, Some(&item.ident)),
        Item::Fn(item) => (&item.attrs, Some(&item.sig.ident)),
        Item::Impl(item) => (&item.attrs, None),
        Item::Macro(item) => (&item.attrs, item.ident.as_ref()),
        Item::Mod(item) => (&item.attrs, None),
        Item::Static(item) => (&item.attrs, Some(&item.ident)),
        Item::Struct(item) => (&item.attrs, Some(&item.ident)),
        Item::Trait(item) => (&item.attrs, Some(&item.ident)),
        Item::Type(item) => (&item.attrs, Some(&item.ident)),
        Item::Union(item) => (&item.attrs, Some(&item.ident)),
        Item::Use(item) => (&item.attrs, None),
        _ => (&[], None),
    }
}

/// Tests, and the launchers' run-time code, which is text that is copied into one generated file.
fn is_left_out(attribute: &Attribute) -> bool {
    let text = attribute.meta.to_token_stream().to_string().replace(' ', "");
    ["cfg(test)", "cfg(all(test,", "cfg(any())"].iter().any(|start| text.starts_with(start))
}

fn names(path: &syn::Path) -> Names {
    path.segments.iter().map(|segment| segment.ident.to_string()).collect()
}

impl Module {
    fn add_use(&mut self, before: &[String], tree: &UseTree) {
        let with = |ident: &syn::Ident| [before, &[ident.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add_use(&with(&path.ident), &path.tree),
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.add_use(before, tree)),
            UseTree::Name(name) if name.ident == "self" => {
                self.uses.push((before.last().unwrap().clone(), with(&name.ident)));
            }
            UseTree::Name(name) => self.uses.push((name.ident.to_string(), with(&name.ident))),
            UseTree::Rename(name) => self.uses.push((name.rename.to_string(), with(&name.ident))),
            UseTree::Glob(_) => self.globs.push(before.to_vec()),
        }
    }

    /// A macro's arguments have no grammar, so every `a::b` in them counts.
    fn add_paths_in(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Names::new(), 0);
        for token in tokens {
            match token {
                TokenTree::Punct(mark) if mark.as_char() == ':' => {
                    colons += 1;
                    continue;
                }
                TokenTree::Ident(ident) if colons == 2 => path.push(ident.to_string()),
                TokenTree::Ident(ident) => path = vec![ident.to_string()],
                TokenTree::Group(group) => self.add_paths_in(group.stream()),
                _ => path.clear(),
            }
            colons = 0;
            self.paths.insert(path.clone());
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.leading_colon.is_none() {
            self.paths.insert(names(path));
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.add_paths_in(call.tokens.clone());
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        if let (None, syn::Type::Path(of)) = (&item.trait_, &*item.self_ty) {
            self.inherent_impls.push(names(&of.path));
        }
        visit::visit_item_impl(self, item);
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        if !method.attrs.iter().any(is_left_out) {
            visit::visit_impl_item_fn(self, method);
        }
    }
}
