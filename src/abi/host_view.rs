//! The host's text, made fit for the device front end.
//!
//! nvcc's host pass says nothing of layouts or instantiated kernels. The device front end says
//! both of whatever it is given, so it is given what the host saw, less what it would refuse:
//! the bodies of device code, and the exceptions in functions for both sides.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;
use std::ops::Range;

use crate::abi::cxx::{
    Item, Lexer, Preprocessed, Rewrite, Token, TranslationUnit, is_whole_word, launches,
    parameter_names, skippable_bodies,
};
use crate::abi::signature::{Kernel, Signatures, Type, base_name};
use crate::util::collect::CollectVec;
use crate::util::sort;

const GLOBAL: &str = "__attribute__((global))";
const VALUE: &str = "cubuild_value";
const DEVICE: &str = "__attribute__((device))";

/// Which of the host's function bodies are kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bodies {
    /// Those that may launch a kernel, and so instantiate it.
    Launching,
    /// Only those that the compiler may run: `constexpr` ones, and those with a deduced type.
    Shaping,
}

/// How much of the system's and the toolkit's headers is kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Headers {
    /// Their declarations, and the toolkit's C++ libraries only if host code names one. This
    /// halves the front end's time.
    Light,
    All,
}

pub struct HostView<'a> {
    unit: &'a TranslationUnit<'a>,
    pub rewrite: Rewrite<'a>,
    /// What follows the source.
    appendix: String,
    /// The questions and the lines that the compiler rejected in earlier views.
    rejected_questions: BTreeSet<String>,
    /// Sorted.
    rejected_lines: Vec<(String, u32)>,
}

impl<'a> HostView<'a> {
    /// `errors` is what the compiler said of earlier views.
    pub fn new(
        unit: &'a TranslationUnit<'a>,
        bodies: Bodies,
        headers: Headers,
        errors: &str,
    ) -> Self {
        let Preprocessed { text, system, toolkit, libraries, .. } = &unit.preprocessed;
        let question = |rest: &str| Some(rest.split_once('>')?.0.to_owned());
        let line = |error: &str| {
            let (file, line) = error.split_once("): error")?.0.rsplit_once('(')?;
            Some((file.to_owned(), line.parse().ok()?))
        };
        let mut view = Self {
            unit,
            rewrite: Rewrite::new(text),
            appendix: String::new(),
            rejected_questions: errors.split("<cubuild-").skip(1).filter_map(question).collect(),
            rejected_lines: {
                let mut lines: Vec<_> = errors.lines().filter_map(line).collect_vec();
                sort::all(&mut lines);
                lines
            },
        };
        let emptied = view.fit_own_code(bodies, headers);
        let mut whole = libraries.clone();
        if headers == Headers::All {
            whole.extend(toolkit.iter().cloned());
        } else {
            let skippable = system
                .iter()
                .chain(toolkit)
                .flat_map(|range| skippable_bodies(text, range.clone()));
            skippable.for_each(|body| view.rewrite.replace(body, "{}"));
            if !whole.is_empty() && !names_library(unit, &emptied) {
                whole.drain(..).for_each(|range| view.rewrite.replace(range, ""));
            }
        }
        for range in whole {
            view.empty_kernels(range.clone());
            view.drop_exceptions(range);
        }
        view
    }

    /// Adds `code`, which questions use, after the source.
    pub fn declare(&mut self, code: &str) {
        let _ = writeln!(self.appendix, "# 1 \"<cubuild>\"\n{code}");
    }

    /// Adds `code` after the source, unless the compiler has rejected the question `id` before.
    pub fn ask(&mut self, id: &str, code: &str) -> bool {
        let is_new = !self.rejected_questions.contains(id);
        if is_new {
            let _ = writeln!(self.appendix, "# 1 \"<cubuild-{id}>\"\n{code}");
        }
        is_new
    }

    /// Has the compiler define the structs that a `device` pass reaches through pointers, which
    /// it does only for those that some code needs. A kernel's own pointers are seen to anyway.
    pub fn define_pointees(&mut self, devices: &[Signatures]) {
        let outline = &self.unit.outline;
        let mut names = BTreeSet::new();
        for device in devices {
            let is_own = |name: &str| !outline.named(base_name(name)).is_empty();
            let own_kernels = device.kernels.iter().filter(|kernel| is_own(&kernel.name));
            let direct = own_kernels.flat_map(|kernel| &kernel.parameters).filter_map(|each| {
                match &each.ty {
                    Type::Pointer { to, .. } if matches!(**to, Type::Record(_)) => to.record(),
                    _ => None,
                }
            });
            let direct: BTreeSet<&str> = direct.collect();
            let fields =
                device.records.values().flat_map(|record| &record.fields).map(|field| &field.ty);
            let pointees = device
                .types()
                .chain(fields)
                .filter(|ty| matches!(ty.element(), Type::Pointer { .. }))
                .filter_map(Type::record);
            let defined = |name: &&str| {
                device.records.get(*name).is_some_and(|record| record.layout.is_some())
            };
            names.extend(
                pointees.filter(defined).filter(|name| is_own(name) && !direct.contains(name)),
            );
        }
        for (index, name) in names.iter().enumerate() {
            let name = name.replace("{anonymous}::", "");
            if !name.contains(['{', '\'']) {
                // An explicit instantiation can name a private type.
                self.ask(
                    &format!("type-{index}"),
                    &format!("template struct cubuild_define<{index}, {name}>;"),
                );
            }
        }
    }

    /// Has the compiler name a kernel after the value of each expression. See [`take_values`].
    pub fn evaluate(&mut self, expressions: &[String]) {
        for (index, expression) in expressions.iter().enumerate() {
            // An explicit instantiation can name private members.
            let code = format!("template {GLOBAL} void {VALUE}<{index}, {expression}>();");
            self.ask(&format!("value-{index}"), &code);
        }
    }

    pub fn finish(self) -> String {
        let mut text = concat!("# 1 \"<cubuild>\"\n", include_str!("prelude.ii")).to_owned();
        self.rewrite.finish(&mut text);
        text + "\n# 1 \"<cubuild>\"\n" + &self.appendix
    }

    /// Where `tokens` are in the text.
    pub fn span(&self, tokens: Range<usize>) -> Range<usize> {
        let tokens = &self.unit.outline.tokens[tokens];
        tokens.first().map_or(0, |first| first.offset)..tokens.last().map_or(0, Token::end)
    }

    /// Returns the tokens of the bodies that are gone, in order.
    fn fit_own_code(&mut self, bodies: Bodies, headers: Headers) -> Vec<Range<usize>> {
        let mut emptied = Vec::new();
        let outline = &self.unit.outline;
        let (launching, launched) = match bodies {
            Bodies::Launching => {
                (launches::launching_functions(outline), launches::launched(outline))
            }
            Bodies::Shaping => Default::default(),
        };
        let rejected = outline.items.iter().filter(|item| self.is_rejected(item));
        let rejected: BTreeSet<&str> = rejected.map(|item| item.head.name()).collect();
        for item in outline.items.iter().filter(|item| item.is_function()) {
            let (head, whole) = (&item.head, self.span(item.tokens.clone()));
            let launches = head.host && launching.contains(head.name());
            // A function for both sides that only the host could run becomes the host's.
            if launches && !head.constexpr || head.host && rejected.contains(head.name()) {
                self.replace_all(self.span(item.signature()), DEVICE, "");
            }
            let Some(body) = item.body.clone().map(|body| self.span(body)) else {
                // Without its explicit instances, the host has those that it launches.
                let is_instance = head.template && outline.text(item.tokens.start + 1) != "<";
                if head.kernel && is_instance && launched.contains(head.name()) {
                    self.rewrite.replace(whole, "");
                }
                continue;
            };
            if head.kernel {
                self.rewrite.replace(body, self.needs(item));
                emptied.extend(item.body.clone());
            } else if head.device && (launches || item.runs_at_compile_time()) {
                self.drop_exceptions(body);
            } else if headers == Headers::Light && wraps_instruction(item) {
                self.rewrite.replace(whole, "");
                emptied.extend(item.body.clone());
            } else if head.device
                // What the compiler refused may not have been a body at all.
                || bodies == Bodies::Shaping && !item.runs_at_compile_time() && !self.is_rejected(item)
            {
                self.rewrite.replace(body, "{}");
                emptied.extend(item.body.clone());
            }
        }
        emptied
    }

    /// Whether the compiler has rejected a line of the definition `item`.
    fn is_rejected(&self, item: &Item) -> bool {
        if item.body.is_none() || self.rejected_lines.is_empty() {
            return false;
        }
        let [first, last] = [item.tokens.start, item.tokens.end - 1].map(|at| self.unit.place(at));
        let place = self.rejected_lines.partition_point(|(file, line)| (&**file, *line) < first);
        self.rejected_lines
            .get(place)
            .is_some_and(|(file, line)| file == first.0 && *line <= last.1)
    }

    /// A kernel body that needs the definition of whatever its parameters point to.
    fn needs(&self, kernel: &Item) -> String {
        let parameters =
            &self.unit.outline.tokens[kernel.head.parameters.clone().unwrap_or_default()];
        let need = |(name, is_pack)| match is_pack {
            true => format!("{{ int cubuild_each[] = {{0, (::cubuild_need({name}, 0), 0)...}}; }}"),
            false => format!("::cubuild_need({name}, 0);"),
        };
        format!(
            "{{ {} }}",
            parameter_names(parameters).into_iter().flatten().map(need).collect::<String>()
        )
    }

    fn find(&self, range: Range<usize>, word: &'static str) -> Vec<usize> {
        let found = self.unit.preprocessed.text[range.clone()].match_indices(word);
        found.map(|(at, _)| range.start + at).collect_vec()
    }

    fn replace_all(&mut self, range: Range<usize>, word: &'static str, with: &str) {
        for at in self.find(range, word) {
            self.rewrite.replace(at..at + word.len(), with);
        }
    }

    /// The next `{ ... }` outside parentheses, unless a `;` comes first.
    fn block_after(&self, start: usize) -> Option<Range<usize>> {
        let text = self.unit.preprocessed.text;
        let (mut depth, mut open) = (0_usize, None);
        for token in Lexer::within(text, start..text.len(), 0, 0) {
            match token.text.as_bytes()[0] {
                b'{' if depth == 0 => (open, depth) = (Some(token.offset), 1),
                b'{' | b'(' => depth += 1,
                b'}' if depth == 1 => return Some(open?..token.end()),
                b'}' | b')' => depth = depth.checked_sub(1)?,
                b';' if depth == 0 => return None,
                _ => {}
            }
        }
        None
    }

    fn empty_kernels(&mut self, range: Range<usize>) {
        for at in self.find(range, GLOBAL) {
            if let Some(body) = self.block_after(at) {
                self.rewrite.replace(body, "{}");
            }
        }
    }

    fn drop_exceptions(&mut self, range: Range<usize>) {
        let text = self.unit.preprocessed.text;
        // Only as a statement: `throw()` and `? a : throw b` have no stand-in.
        let starts_statement = |at: usize, word: &str| {
            let line = text[..at]
                .rsplit('\n')
                .map(str::trim_ascii)
                .find(|line| !line.is_empty() && !line.starts_with('#'));
            let follows = line
                .is_some_and(|line| line.ends_with([';', '{', '}', ')']) || line.ends_with("else"));
            follows && is_whole_word(text, at, word.len())
        };
        for at in self
            .find(range.clone(), "throw")
            .into_iter()
            .filter(|at| starts_statement(*at, "throw"))
        {
            match Lexer::within(text, at + "throw".len()..text.len(), 0, 0)
                .next()
                .map(|token| token.text)
            {
                Some("(") => {}
                Some(";") => self.rewrite.replace(at..at + "throw".len(), "(void)0"),
                _ => self.rewrite.replace(at..at + "throw".len(), "(void)"),
            }
        }
        for at in self.find(range, "catch").into_iter().filter(|at| starts_statement(*at, "catch"))
        {
            let Some(handler) = self.block_after(at) else { continue };
            self.rewrite.replace(at..handler.end, "");
            // The nearest `try` whose block ends just before this handler.
            let tries = text[..at].rmatch_indices("try").map(|(at, _)| at).take(8);
            let ends_here = |block: Range<usize>| {
                block.end <= at && Lexer::within(text, block.end..at, 0, 0).next().is_none()
            };
            let mut tries = tries.filter(|at| starts_statement(*at, "try"));
            if let Some(at) = tries.find(|at| self.block_after(*at).is_some_and(ends_here)) {
                self.rewrite.replace(at..at + "try".len(), "");
            }
        }
    }
}

/// Takes the answers of [`HostView::evaluate`] out of a view's `kernels`, by their numbers. Every
/// view has one with the number -1, which shows that the compiler's output was understood.
pub fn take_values(kernels: &mut Vec<Kernel>) -> HashMap<i64, u64> {
    let value = |kernel: Kernel| {
        let (index, value) =
            kernel.name[VALUE.len()..].trim_matches(['<', '>']).split_once(", ")?;
        Some((index.parse().ok()?, value.parse().ok()?))
    };
    kernels.extract_if(.., |kernel| kernel.name.starts_with(VALUE)).filter_map(value).collect()
}

/// Whether a function is like the thousand in which CUTLASS passes each register of an instruction.
/// The front end is slow to read their parameters. If one is missed, the next view has it.
fn wraps_instruction(item: &Item) -> bool {
    const PARAMETER_TOKENS: usize = 80;
    let has_many = item.head.parameters.as_ref().is_some_and(|it| it.len() > PARAMETER_TOKENS);
    has_many && item.head.device && item.head.is_static && item.class.is_some()
}

fn names_library(unit: &TranslationUnit, emptied: &[Range<usize>]) -> bool {
    let tokens = &unit.outline.tokens;
    let starts = [0].into_iter().chain(emptied.iter().map(|body| body.end));
    let ends = emptied.iter().map(|body| body.start).chain([tokens.len()]);
    let mut kept =
        starts.zip(ends).flat_map(|(start, end)| tokens.get(start..end).unwrap_or_default());
    kept.any(|token| matches!(token.text, "cuda" | "cub" | "thrust" | "cooperative_groups"))
}
