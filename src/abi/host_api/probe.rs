//! Questions for the compiler about a source's `extern "C"` functions.
//!
//! Each answer is an instance of one kernel template: its parameter gives a type, and its template
//! arguments what the compiler knows of it.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;

use crate::abi::cxx::{
    Item, Outline, Preprocessed, TranslationUnit, closing, is_builtin_type, parameter_names,
    unescaped,
};
use crate::abi::host_view::HostView;
use crate::abi::identifiers::{CXX_KEYWORDS, is_listed};
use crate::abi::signature::{Records, Signatures, base_name, is_toolkit_type};
use crate::util::collect::CollectVec;

const QUESTIONS: &str = include_str!("questions.ii");
/// An answer's first number is 0 for a type, this for an alias, and more for a function.
pub(super) const ALIASES: u64 = 1;
pub(super) const FIRST_FUNCTION: u64 = 2;

/// The start of the name of a kernel that takes a pointer to a function.
pub(super) const SPELLED: &str = "cubuild_spelled_";

pub struct Probe<'a> {
    pub(super) outline: &'a Outline<'a>,
    preprocessed: &'a Preprocessed<'a>,
    pub is_c: bool,
    pub(super) functions: Vec<Asked<'a>>,
    /// The project's types and aliases that the functions name, nearest first.
    pub(super) types: Vec<(&'a Item<'a>, String)>,
}

pub(super) struct Asked<'a> {
    item: &'a Item<'a>,
    /// The `extern "C"` declaration that it takes its linkage from, if their parameters agree.
    pub declared: Option<&'a Item<'a>>,
    pub name: String,
    /// What an `asm` label calls it in the library.
    pub label: Option<String>,
    pub parameters: Vec<String>,
    pub is_variadic: bool,
    /// An attribute that changes how it is called. The device front end passes over those.
    pub convention: Option<&'a str>,
    /// Its declaration, as the compiler read it.
    pub text: &'a str,
}

impl<'a> Probe<'a> {
    /// In C, every function that is not `static` has C linkage.
    pub fn new(unit: &'a TranslationUnit<'a>, is_c: bool) -> Self {
        let outline = &unit.outline;
        let is_exported = |item: &&Item| {
            let head = &item.head;
            // The search comes last, since a library has thousands of templates of one name.
            let links = item.body.is_some()
                && !head.local
                && !head.constexpr
                && !head.template
                && (is_c
                    || head.extern_c.unwrap_or_else(|| c_declaration(outline, item).is_some()));
            links && item.runs_on_host() && !matches!(head.name(), "" | "main" | "operator")
        };
        let has_conventions =
            outline.tokens.iter().any(|token| token.text.len() > 5 && is_convention(token.text));
        let ask = |item: &'a Item<'a>| {
            let tokens = &outline.tokens[item.head.parameters.clone().unwrap_or_default()];
            let name = |(index, name): (usize, Option<(&str, bool)>)| {
                name.map_or(format!("arg{index}"), |name| unescaped(name.0))
            };
            Asked {
                item,
                declared: c_declaration(outline, item)
                    .filter(|_| !is_c && item.head.extern_c.is_none()),
                name: unescaped(item.head.name()),
                label: label(outline, item, is_c),
                parameters: parameter_names(tokens).into_iter().enumerate().map(name).collect_vec(),
                convention: has_conventions.then(|| convention(outline, item)).flatten(),
                is_variadic: tokens.last().is_some_and(|token| token.text == "..."),
                text: &unit.preprocessed.text[outline.tokens[item.tokens.start].offset
                    ..outline.tokens[item.head.end].offset],
            }
        };
        let functions: Vec<Asked> = outline.items.iter().filter(is_exported).map(ask).collect_vec();
        let types = named_types(outline, functions.iter().flat_map(|each| each.item.signature()));
        let types = types.into_iter().filter_map(|item| Some((item, outline.type_name(item)?)));
        Self {
            types: types.collect_vec(),
            outline,
            preprocessed: &unit.preprocessed,
            is_c,
            functions,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }

    /// Whether the project has an attribute that the front end may read in its own way: packing,
    /// `ms_struct`, or `aligned` on an alias or after a `*`.
    pub fn has_odd_attributes(&self) -> bool {
        let outline = self.outline;
        let is = |word: &str, at: usize| outline.text(at).trim_matches('_') == word;
        let is_odd = |at| is("packed", at) || outline.text(at) == "*" && is("aligned", at + 4);
        let mut aliases = outline.items.iter().filter(|item| item.head.alias);
        ["#pragma pack", "ms_struct"].iter().any(|word| self.preprocessed.own_text_has(word))
            || aliases.any(|it| {
                if it.is_class() { &it.trailer } else { &it.tokens }
                    .clone()
                    .any(|at| is("aligned", at))
            })
            || (0..outline.tokens.len()).any(is_odd)
    }

    /// Whether a class of the project's has a base. MSVC gives a second empty one room, and the
    /// front end does not.
    pub fn has_bases(&self) -> bool {
        let mut classes = self.outline.items.iter().filter(|item| item.is_class());
        classes.any(|class| class.signature().any(|at| self.outline.text(at) == ":"))
    }

    /// Whether members alone decide these layouts. An empty base can take room that the front end
    /// does not show, gcc caps the alignment of a vector type, and a pragma can stand for a flag.
    pub fn are_plain(&self, records: &Records) -> bool {
        let outline = self.outline;
        let is_odd = |at: usize| {
            let word = outline.text(at);
            matches!(word, "no_unique_address" | "decltype")
                || word.starts_with("__m256")
                || word.starts_with("__m512")
        };
        let signature_has = |item: &Item, word| item.signature().any(|at| outline.text(at) == word);
        let is_empty = |item: &Item| {
            let has_members = outline.shape(item).len() > item.tokens.len() + item.trailer.len();
            // The standard library's bases are mostly empty.
            if signature_has(item, ":") { signature_has(item, "std") } else { !has_members }
        };
        let has_odd = |(item, _): &(&Item, String)| {
            item.is_class() && is_empty(item) || outline.shape(item).into_iter().any(is_odd)
        };
        let mut defined = records.iter().filter(|(_, record)| record.layout.is_some()).peekable();
        defined.peek().is_none()
            || defined.all(|(name, _)| self.is_own(name) || is_toolkit_type(name))
                && !self.types.iter().any(has_odd)
                && !self.preprocessed.own_text_has("GCC optimize")
    }

    /// Whether the project defines the record `name`.
    pub(super) fn is_own(&self, name: &str) -> bool {
        // An unnamed member's type is called after the class that holds it.
        !self.outline.named(base_name(name.split("::{").next().unwrap_or(name))).is_empty()
    }

    /// Every function, for a compiler that gave no answers.
    pub fn refuse_all(&self, reason: &str) -> Signatures {
        let refused = self.functions.iter().map(|each| (each.name.clone(), reason.to_owned()));
        Signatures { refused: refused.collect_vec(), ..Signatures::default() }
    }

    /// `by_name` also asks about the types that are not a function's own.
    pub fn add_to(&self, view: &mut HostView, by_name: bool) {
        view.declare(QUESTIONS);
        for (number, function) in (FIRST_FUNCTION..).zip(&self.functions) {
            let (item, copy) = (function.item, format!("cubuild_function_{number}"));
            // A copy of the declaration has no overloads to be confused with.
            let is_copied = item.head.qualifier.is_none() && !item.head.deduced;
            let qualifier = item.head.qualifier.map_or(String::new(), |each| format!("{each}::"));
            let name = if is_copied { &copy } else { item.head.name() };
            let name = format!("::{}{qualifier}{name}", item.scope);
            let declared =
                function.declared.map_or(name.clone(), |it| format!("::{}{copy}_c", it.scope));
            // Template arguments lose their typedefs, and with them `size_t`, so a kernel keeps those.
            let question = format!(
                "void cubuild_ask_{number}() {{ cubuild_probe::function<{number}>(&{name}, &{declared}); }}\n\
                 extern \"C\" __attribute__((global)) void {SPELLED}{number}(decltype(&{name})) {{}}"
            );
            if function.is_variadic || !view.ask(&format!("function-{number}"), &question) {
                continue;
            }
            let mut insert = |before: &Item, code: String| {
                let start = view.span(before.tokens.clone()).start;
                view.rewrite.replace(start..start, code);
            };
            if is_copied {
                insert(item, self.spell(item, item.signature(), &copy) + "; ");
            }
            if let Some(item) = function.declared {
                let parameters =
                    self.spell(item, item.head.parameters.clone().unwrap_or_default(), "");
                insert(item, format!("void {copy}_c({parameters}); "));
            }
        }
        for (slot, (item, name)) in self.types.iter().enumerate().filter(|_| by_name) {
            let first = self.outline.text(item.tokens.start);
            let keyword = if matches!(first, "union" | "struct" | "enum") { first } else { "" };
            let call = format!("cubuild_probe::ask<{ALIASES}, {slot}, {keyword} {name}>()");
            view.ask(&format!("name-{slot}"), &format!("void cubuild_name_{slot}() {{ {call}; }}"));
        }
        if self.is_c {
            self.make_cxx(view);
        }
    }

    /// The tokens of `item` in `range`, with `name` for its own.
    fn spell(&self, item: &Item, range: Range<usize>, name: &str) -> String {
        let tokens = &self.outline.tokens;
        let parameters = item.head.parameters.clone().unwrap_or_default();
        let (mut text, mut at) = (String::new(), range.start);
        let named = (at..parameters.start).rfind(|at| tokens[*at].text == item.head.name());
        while at < range.end && tokens[at].text != "try" {
            let word = tokens[at].text;
            if Some(at) == named {
                text += name;
            } else if self.is_c
                && word == "["
                && parameters.contains(&at)
                && !matches!(tokens[at - 1].text, "]" | ")")
            {
                // C allows `[n]` and `[static 3]` where the array is a pointer.
                text += "[]";
                at = closing(tokens, at);
            } else {
                text += &as_cxx(word).filter(|_| self.is_c).unwrap_or_else(|| word.to_owned());
            }
            // `>>` and `[[` are two tokens each, and a literal's prefix is one.
            if tokens[at].end() != tokens[at + 1].offset {
                text.push(' ');
            }
            at += 1;
        }
        text
    }

    /// Leaves only the types of a C source, in words that C++ takes.
    fn make_cxx(&self, view: &mut HostView) {
        for item in self.outline.items.iter().filter(|item| item.class.is_none()) {
            let head = &item.head;
            if item.is_function() && !head.alias || !head.class && !head.enumeration && !head.alias
            {
                view.rewrite.replace(view.span(item.tokens.clone()), "");
            }
        }
        for token in &self.outline.tokens {
            if let Some(word) = as_cxx(token.text) {
                view.rewrite.replace(token.offset..token.end(), word);
            }
        }
    }
}

/// An earlier `extern "C"` declaration of that name in the namespace of `function`.
fn c_declaration<'a>(outline: &'a Outline<'a>, function: &Item) -> Option<&'a Item<'a>> {
    if function.class.is_some() {
        return None;
    }
    let qualifier = function.head.qualifier.map_or(String::new(), |each| format!("{each}::"));
    let mut items = outline.named(function.head.name()).iter().map(|at| &outline.items[*at]);
    items.find(|item| {
        item.head.extern_c == Some(true)
            && item.is_function()
            && item.body.is_none()
            && item.tokens.start < function.tokens.start
            && item.scope.strip_prefix(&function.scope) == Some(&qualifier)
    })
}

/// The text in `asm("...")` on any declaration of `function`.
fn label(outline: &Outline, function: &Item, is_c: bool) -> Option<String> {
    let declarations = outline.named(function.head.name()).iter().map(|at| &outline.items[*at]);
    declarations.filter(|item| is_c || item.head.extern_c == Some(true)).find_map(|item| {
        let after = outline.tokens.get(item.head.parameters.clone()?.end..item.head.end)?;
        let at = after.iter().position(|t| matches!(t.text, "asm" | "__asm" | "__asm__"))?;
        let strings = after.iter().skip(at + 2).take_while(|token| token.text != ")");
        Some(strings.map(|token| token.text.trim_matches('"')).collect())
    })
}

fn as_cxx(word: &str) -> Option<String> {
    let same = match word {
        "_Bool" => "bool",
        "_Alignas" => "alignas",
        "_Alignof" => "alignof",
        "_Static_assert" => "static_assert",
        "restrict" | "_Noreturn" | "register" => "",
        _ => return is_listed(&[CXX_KEYWORDS], word).then(|| format!("{word}_")),
    };
    Some(same.to_owned())
}

/// Microsoft's 32-bit pointers also change how an argument is passed.
fn is_convention(word: &str) -> bool {
    if matches!(word, "__vectorcall" | "__ptr32") {
        return true;
    }
    let word = word.strip_prefix("__").and_then(|word| word.strip_suffix("__")).unwrap_or(word);
    matches!(
        word,
        "ms_abi" | "regcall" | "vectorcall" | "swiftcall" | "preserve_none" | "preserve_most"
    )
}

/// A calling convention on any declaration of `function`, or in a type that it names.
fn convention<'a>(outline: &'a Outline<'a>, function: &Item) -> Option<&'a str> {
    let own =
        outline.named(function.head.name()).iter().flat_map(|at| outline.items[*at].signature());
    let types = named_types(outline, own.clone());
    let tokens = own.chain(types.into_iter().flat_map(|item| outline.shape(item)));
    tokens.map(|at| outline.text(at)).find(|word| is_convention(word))
}

/// The project's types that `tokens` name, and those that they name in turn.
fn named_types<'a>(
    outline: &'a Outline<'a>,
    tokens: impl Iterator<Item = usize>,
) -> Vec<&'a Item<'a>> {
    let mut queue: VecDeque<usize> = tokens.collect();
    let (mut seen, mut types) = (BTreeSet::new(), Vec::new());
    while let Some(at) = queue.pop_front() {
        // The name of a parameter or a member is no type, whatever else has that name.
        let follows_type = outline.tokens[..at].last().is_some_and(|before| {
            before.is_name()
                || is_builtin_type(before.text)
                || matches!(before.text, "*" | "&" | ">" | "__restrict__")
        });
        let is_declared =
            follows_type && matches!(outline.text(at + 1), "," | ")" | ";" | "[" | "=" | ":");
        if is_declared || !outline.tokens[at].is_name() || !seen.insert(outline.text(at)) {
            continue;
        }
        for item in outline.named(outline.text(at)).iter().map(|index| &outline.items[*index]) {
            let head = &item.head;
            // A large library has a `type` or a `Params` in hundreds of classes.
            let is_in_reach =
                outline.owner(item).is_none_or(|class| class.is_empty() || seen.contains(class));
            if is_in_reach && !item.is_function() && (head.class || head.enumeration || head.alias)
            {
                queue.extend(outline.shape(item));
                types.push(item);
            }
        }
    }
    types
}
