//! Joins the files of one pass. Where they disagree, the PTX is right.

use std::cell::LazyCell;
use std::collections::HashMap;

use super::declaration::Declaration;
use super::demangle::{demangle, is_temporary};
use super::lowered::Lowered;
use super::ptx::{self, Entry};
use super::questions::{Answers, Compiler, Questions};
use super::replica::{NO_ANSWER, NOT_UNDERSTOOD, Replica};
use super::resolve::Resolver;
use super::stub::Stubs;
use super::types::{
    Kernel, Layout, Parameter, Side, Signatures, Space, Symbol, Type, argument_offsets,
};
use crate::abi::cxx::Mentions;
use crate::error::{Error, Result};
use crate::util::collect::CollectVec;
use crate::util::sort;
use crate::util::text::truncate;

/// What the device front end left for one virtual architecture, as `nvcc --keep` shows.
#[derive(Clone, Copy)]
pub struct PassFiles<'a> {
    /// `NAME.cudafe1.gpu`. Without it, every parameter is opaque.
    pub lowered: &'a str,
    /// `NAME.cudafe1.stub.c`.
    pub stub: &'a str,
    /// Without it, a parameter or a variable can be left with no layout.
    pub ptx: Option<&'a str>,
    /// Called only where it matters, since it reads the whole pass.
    pub mentions: &'a dyn Fn() -> Mentions,
}

/// The kernels and variables of a pass, as the `compiler` of `side` lays them out. What is not
/// known is in `refused`. Fails only if the PTX cannot be read.
pub fn read(files: &PassFiles<'_>, side: Side, compiler: &dyn Compiler) -> Result<Signatures> {
    let module = files.ptx.map(ptx::parse).transpose().map_err(|line| {
        Error::new("cannot read a kernel's declaration in the PTX").detail("line", truncate(line))
    })?;
    let (lowered, stubs) = (Lowered::index(files.lowered), Stubs::parse(files.stub));
    let mentions = LazyCell::new(files.mentions);
    let mentions = || *mentions;
    let (mut answers, mut contradicted) = (Answers::default(), HashMap::new());
    loop {
        let is_contradicted = |name: &str| contradicted.contains_key(name);
        let replica =
            Replica::new(&lowered, Questions::new(&answers), side, &mentions, &is_contradicted);
        let mut reader = Reader {
            lowered: &lowered,
            resolver: Resolver::new(&lowered, replica, side),
            stated: &contradicted,
            contradicted: HashMap::new(),
        };
        let signatures = reader.signatures(module.as_ref(), &stubs);
        let (open, found) = (reader.resolver.replica.questions.finish(), reader.contradicted);
        if !answers.ask(open, compiler) {
            if found.is_empty() {
                return Ok(signatures);
            }
            // Again, since other structs may hold the ones whose size was wrong.
            contradicted.extend(found);
        }
    }
}

/// The kernels that `lowered` defines, with nothing but their names.
pub fn kernel_names(lowered: &str) -> Vec<Kernel> {
    let named = |symbol| Kernel { name: demangle(symbol), ..Kernel::default() };
    Lowered::index(lowered).kernels.into_keys().map(named).collect_vec()
}

/// The names and values of each enum in `gpu` that `wanted` names.
pub fn enumerators(gpu: &str, wanted: &[&str]) -> HashMap<String, Vec<(String, i128)>> {
    let lowered = Lowered::index(gpu);
    let plain = |(name, value)| {
        let name = demangle(name);
        (name.rsplit("::").next().unwrap_or(&name).to_owned(), value)
    };
    let read = |tag| {
        let name = Some(demangle(tag)).filter(|name| wanted.contains(&name.as_str()))?;
        Some((name, lowered.enumerators(tag)?.0.into_iter().map(plain).collect_vec()))
    };
    lowered.tags.keys().copied().filter_map(read).collect()
}

struct Reader<'a> {
    lowered: &'a Lowered<'a>,
    resolver: Resolver<'a>,
    /// The layouts that earlier runs took from the PTX, and those that this one does.
    stated: &'a HashMap<String, Layout>,
    contradicted: HashMap<String, Layout>,
}

impl<'a> Reader<'a> {
    fn signatures(&mut self, module: Option<&ptx::Module<'_>>, stubs: &Stubs<'_>) -> Signatures {
        let (mut all, lowered) = (Signatures::default(), self.lowered);
        if let Some(module) = module {
            for entry in &module.entries {
                let kernel = self.kernel(entry.symbol, Some(entry), stubs, &mut all.refused);
                all.kernels.push(kernel);
            }
            let variables = module.variables.iter();
            all.symbols.extend(
                variables.filter_map(|it| self.symbol(it.symbol, it.space, Some(it.layout))),
            );
        } else {
            for symbol in lowered.kernels.keys() {
                let kernel = self.kernel(symbol, None, stubs, &mut all.refused);
                all.kernels.push(kernel);
            }
            let variables = lowered.variables.values();
            all.symbols.extend(variables.filter_map(|it| self.symbol(it.name, it.space?, None)));
        }
        sort::by(&mut all.kernels, &|a, b| (&a.name, &a.symbol).cmp(&(&b.name, &b.symbol)));
        sort::by(&mut all.symbols, &|a, b| a.name.cmp(&b.name));
        all.records = std::mem::take(&mut self.resolver.records);
        all.prune_records();
        let failure = self.resolver.replica.questions.answers.failure.as_deref();
        for name in all.records.keys() {
            let Some(why) = self.resolver.unknown.get(name) else { continue };
            all.refused.push((
                name.clone(),
                failure.filter(|_| *why == NO_ANSWER).unwrap_or(why).to_owned(),
            ));
        }
        all
    }

    fn kernel(
        &mut self,
        symbol: &str,
        entry: Option<&Entry<'_>>,
        stubs: &Stubs<'_>,
        unknown: &mut Vec<(String, String)>,
    ) -> Kernel {
        let layouts = entry.map_or(&[][..], |entry| &entry.parameters);
        let declared = self.lowered.parameters(symbol);
        let declared =
            declared.filter(|declared| entry.is_none() || declared.len() == layouts.len());
        unknown.extend(declared.is_none().then(|| (demangle(symbol), NOT_UNDERSTOOD.to_owned())));
        let (declared, offsets) =
            (declared.unwrap_or_default(), argument_offsets(layouts.iter().copied()));
        let arguments = stubs.arguments(symbol).unwrap_or_default();
        let parameter = |index: usize| {
            let (declaration, argument) = (declared.get(index), arguments.get(index));
            let is_placed =
                argument.zip(offsets.get(index)).is_none_or(|(it, offset)| it.offset == *offset);
            let resolved =
                declaration.and_then(|declaration| self.resolver.resolve(None, declaration));
            let mut ty = resolved.filter(|_| is_placed).map(|(ty, _)| ty);
            if let Some(ty) = ty.as_mut().filter(|_| argument.is_some_and(|it| it.wide)) {
                ty.widen();
            }
            let ty = self.held_against(ty, layouts.get(index).copied());
            Parameter { name: parameter_name(declaration, index), ty }
        };
        Kernel {
            name: demangle(symbol),
            symbol: symbol.to_owned(),
            parameters: (0..declared.len().max(layouts.len())).map(parameter).collect_vec(),
            max_threads: entry.and_then(|entry| entry.max_threads),
            cluster: entry.and_then(|entry| entry.cluster),
            archs: Vec::new(),
        }
    }

    /// `None` for what the compiler or a library made for itself.
    fn symbol(&mut self, symbol: &str, space: Space, stated: Option<Layout>) -> Option<Symbol> {
        let local = symbol.starts_with("_ZZ") || is_temporary(symbol);
        let declaration = self.lowered.variables.get(symbol).filter(|_| !local)?;
        let resolved = self.resolver.resolve(Some(""), declaration);
        let read_only = resolved.as_ref().is_some_and(|(_, constant)| *constant);
        let ty = self.held_against(resolved.map(|(ty, _)| ty), stated);
        let layout = stated.or_else(|| ty.layout(&self.resolver.records));
        let is_tag =
            matches!(ty, Type::Record(_)) && layout.is_some_and(|it| it.size == 1) && read_only;
        let (name, symbol) = (demangle(symbol), symbol.to_owned());
        (!is_tag).then_some(Symbol { name, symbol, ty, space, read_only, archs: Vec::new() })
    }

    /// `ty` if it has the layout that the PTX states, else opaque bytes.
    fn held_against(&mut self, ty: Option<Type>, stated: Option<Layout>) -> Type {
        self.resolver.define_all();
        let (Some(ty), Some(stated)) = (&ty, stated) else {
            return ty.or(stated.map(Type::Opaque)).unwrap_or(Type::Void);
        };
        if let Type::Record(name) = ty {
            let record = self.resolver.records.entry(name.clone()).or_default();
            record.layout = record.layout.or(self.stated.get(name).copied());
        }
        // An attribute on the variable can raise its alignment above its type's.
        let agrees = |layout: Layout| layout.size == stated.size && layout.align <= stated.align;
        match ty {
            _ if ty.layout(&self.resolver.records).is_some_and(agrees) => return ty.clone(),
            Type::Record(name) if !self.stated.contains_key(name) => {
                self.contradicted.insert(name.clone(), stated);
            }
            _ => {}
        }
        Type::Opaque(stated)
    }
}

/// An unnamed parameter is a temporary, and a pack's members are `__2_47308_75_name`.
fn parameter_name(declaration: Option<&Declaration<'_>>, index: usize) -> String {
    let name = declaration.map_or("", |declaration| declaration.name);
    let numbered = name.strip_prefix("__");
    let numbered = numbered.filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    match numbered.map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '_')) {
        Some(pack) if !pack.is_empty() => format!("{pack}{index}"),
        None if !name.is_empty() && !is_temporary(name) => name.to_owned(),
        _ => format!("arg{index}"),
    }
}
