//! The items of a generated Rust module that a program can use, one to a line.
//!
//! Bodies, values, comments, layouts, parameter names and the paths before type names are left
//! out, since a change to those breaks no program.

use std::collections::BTreeSet;

use quote::ToTokens;
use syn::{Attribute, FnArg, ForeignItem, ImplItem, Item, Signature, UseTree, Visibility};

pub fn public_items(code: &str) -> BTreeSet<String> {
    let file = syn::parse_file(code).unwrap();
    let mut listing = Listing::default();
    listing.module(Some(""), &file.items);
    let Listing { mut lines, re_exported, in_private } = listing;
    let reachable = in_private
        .into_iter()
        .filter(|(name, _)| re_exported.contains(name) || re_exported.contains("*"));
    lines.extend(reachable.map(|(name, line)| format!("{name}{line}")));
    lines
}

#[derive(Default)]
struct Listing {
    lines: BTreeSet<String>,
    re_exported: BTreeSet<String>,
    /// Names and lines of private modules, which count if the root re-exports the name.
    in_private: Vec<(String, String)>,
}

impl Listing {
    /// `path` is none in a private module.
    fn module(&mut self, path: Option<&str>, items: &[Item]) {
        for item in items {
            let lines = match item {
                Item::Mod(module) => {
                    let path = path.filter(|_| is_public(&module.vis, &module.attrs));
                    let path = path.map(|path| format!("{path}{}::", module.ident));
                    self.module(path.as_deref(), &module.content.as_ref().unwrap().1);
                    continue;
                }
                Item::Use(item) if path.is_some() && is_public(&item.vis, &item.attrs) => {
                    let names = used_names(&item.tree);
                    self.re_exported.extend(names.iter().filter(|_| path == Some("")).cloned());
                    let named = names.into_iter().filter(|name| name != "*");
                    named.map(|name| (name, String::new())).collect()
                }
                _ => describe(item),
            };
            match path {
                None => self.in_private.extend(lines),
                Some(path) => self
                    .lines
                    .extend(lines.iter().map(|(name, line)| format!("{path}{name}{line}"))),
            }
        }
    }
}

fn used_names(tree: &UseTree) -> Vec<String> {
    match tree {
        UseTree::Path(path) => used_names(&path.tree),
        UseTree::Name(name) => vec![name.ident.to_string()],
        UseTree::Rename(rename) => vec![rename.rename.to_string()],
        UseTree::Group(group) => group.items.iter().flat_map(used_names).collect(),
        UseTree::Glob(_) => vec!["*".to_owned()],
    }
}

/// Pairs of the name that an item belongs to, and what it offers.
fn describe(item: &Item) -> Vec<(String, String)> {
    let (name, lines): (String, Vec<String>) = match item {
        Item::Const(item) if is_public(&item.vis, &item.attrs) => {
            (item.ident.to_string(), vec![format!(": const {}", text(&item.ty))])
        }
        Item::Static(item) if is_public(&item.vis, &item.attrs) => {
            (item.ident.to_string(), vec![format!(": static {}", text(&item.ty))])
        }
        Item::Type(item) if is_public(&item.vis, &item.attrs) => {
            (item.ident.to_string(), vec![format!(" = {}", text(&item.ty))])
        }
        Item::Fn(item) if is_public(&item.vis, &item.attrs) => {
            (item.sig.ident.to_string(), vec![signature(&item.sig)])
        }
        Item::Trait(item) if is_public(&item.vis, &item.attrs) => {
            (item.ident.to_string(), vec![String::new()])
        }
        Item::Struct(item) if is_public(&item.vis, &item.attrs) => {
            (item.ident.to_string(), members(&item.attrs, &item.fields))
        }
        Item::Union(item) if is_public(&item.vis, &item.attrs) => {
            (item.ident.to_string(), members(&item.attrs, &item.fields.named))
        }
        Item::Enum(item) if is_public(&item.vis, &item.attrs) => {
            let variants = item.variants.iter().map(|variant| format!("::{}", variant.ident));
            (item.ident.to_string(), variants.chain(members(&item.attrs, [])).collect())
        }
        Item::Impl(item) => {
            let method = |member: &ImplItem| match member {
                ImplItem::Fn(method) if is_public(&method.vis, &method.attrs) => {
                    Some(format!("::{}{}", method.sig.ident, signature(&method.sig)))
                }
                _ => None,
            };
            let implemented = item.trait_.iter().map(|(_, path, _)| format!(" is {}", text(path)));
            let name = text(&item.self_ty).split('<').next().unwrap().to_owned();
            (name, implemented.chain(item.items.iter().filter_map(method)).collect())
        }
        Item::ForeignMod(block) => {
            let function = |item: &ForeignItem| match item {
                ForeignItem::Fn(item) => Some((item.sig.ident.to_string(), signature(&item.sig))),
                _ => None,
            };
            return block.items.iter().filter_map(function).collect();
        }
        _ => return Vec::new(),
    };
    lines.into_iter().map(|line| (name.clone(), line)).collect()
}

/// A type's name, derived traits and public fields.
fn members<'a>(
    attributes: &[Attribute],
    fields: impl IntoIterator<Item = &'a syn::Field>,
) -> Vec<String> {
    let mut lines = vec![String::new()];
    for derive in attributes.iter().filter(|attribute| attribute.path().is_ident("derive")) {
        let list = text(&derive.meta.require_list().unwrap().tokens);
        lines.extend(list.split(", ").map(|name| format!(" is {name}")));
    }
    let public = fields.into_iter().filter(|field| is_public(&field.vis, &field.attrs));
    lines.extend(public.map(|field| format!(".{}: {}", text(&field.ident), text(&field.ty))));
    lines
}

fn signature(signature: &Signature) -> String {
    let input = |input: &FnArg| match input {
        FnArg::Receiver(receiver) => text(&receiver.ty),
        FnArg::Typed(typed) => text(&typed.ty),
    };
    let inputs: Vec<String> = signature.inputs.iter().map(input).collect();
    let Signature { constness, unsafety, generics, output, .. } = signature;
    let output = text(output).replace("->", " -> ");
    let head = text(&quote::quote!(#constness #unsafety fn #generics));
    format!(": {head}({}){output}", inputs.join(", "))
}

fn is_public(visibility: &Visibility, attributes: &[Attribute]) -> bool {
    matches!(visibility, Visibility::Public(_))
        && !attributes.iter().any(|attribute| text(&attribute.meta) == "doc(hidden)")
}

/// The tokens, with the last segment of each path, and spaces only between words and after commas.
fn text(tokens: &impl ToTokens) -> String {
    let spaced = tokens.to_token_stream().to_string();
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut kept = String::new();
    for piece in spaced.replace("::", " :: ").split_whitespace() {
        if piece == "::" {
            let before = kept.trim_end_matches(is_word).len();
            if !["mut", "const", "impl", "dyn"].contains(&&kept[before..]) {
                kept.truncate(before);
            }
            continue;
        }
        if kept.ends_with(',') || kept.ends_with(is_word) && piece.starts_with(is_word) {
            kept.push(' ');
        }
        kept += piece;
    }
    kept
}

#[test]
fn only_what_a_program_can_use_is_listed() {
    let code = "pub use self::inner::A; fn private() {}
        mod inner { #[derive(Clone)] pub struct A { pub x: *mut ::std::ffi::c_void, y: u8 } pub struct B; }
        pub mod m { pub const fn f(a: &rt::T) -> u8 { 1 } }";
    let listed: Vec<String> = public_items(code).into_iter().collect();
    assert_eq!(listed, ["A", "A is Clone", "A.x: *mut c_void", "m::f: const fn(&T) -> u8"]);
}
