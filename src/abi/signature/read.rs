//! Joins the files of one device pass. Where they disagree, the PTX is right.

use std::collections::BTreeMap;

use super::declaration::Declaration;
use super::demangle::demangle;
use super::layout::Resolver;
use super::lowered::Lowered;
use super::ptx;
use super::stub::Stubs;
use super::types::{Kernel, Layout, Parameter, Signatures, Symbol, Type, argument_offsets};
use super::wide::{self, WideStatements};
use crate::error::{Error, Result};
use crate::util::text::truncate;

/// The text of the files that `nvcc --keep` leaves for one virtual architecture.
#[derive(Clone, Copy, Debug, Default)]
pub struct DevicePass<'a> {
    /// `NAME.cudafe1.gpu`. Without it, every parameter is opaque.
    pub gpu: &'a str,
    /// `NAME.cudafe1.stub.c`.
    pub stub: &'a str,
    pub ptx: &'a str,
    /// `NAME.cpp1.ii`, which alone says that a struct's member is an `__int128`.
    pub preprocessed: &'a str,
}

/// Fails only if the PTX cannot be read.
pub fn read(pass: &DevicePass<'_>) -> Result<Signatures> {
    read_side(pass, false)
}

/// The same for a pass over the host's text, in which functions keep their types.
pub fn read_host(pass: &DevicePass<'_>) -> Result<Signatures> {
    read_side(pass, true)
}

fn read_side(pass: &DevicePass<'_>, host: bool) -> Result<Signatures> {
    let module = ptx::parse(pass.ptx).map_err(|line| {
        Error::new("cannot read a kernel's declaration in the PTX").detail("line", truncate(line))
    })?;
    let lowered = Lowered::index(pass.gpu);
    let stubs = Stubs::parse(pass.stub);
    let wide = WideStatements::new(pass.preprocessed);
    let mut measured = BTreeMap::new();
    loop {
        let mut reader = Reader {
            lowered: &lowered,
            resolver: Resolver::new(&lowered, &wide, measured.clone()),
            contradicted: BTreeMap::new(),
        };
        reader.resolver.host = host;
        let signatures = reader.signatures(&module, &stubs);
        let mut contradicted = reader.contradicted;
        contradicted.retain(|name, _| !measured.contains_key(name));
        if contradicted.is_empty() {
            return Ok(signatures);
        }
        // Again, since other structs may hold the ones whose size was wrong.
        measured.extend(contradicted);
    }
}

/// The names and values of each enum in `gpu` that `wanted` names.
pub fn enumerators(gpu: &str, wanted: &[&str]) -> BTreeMap<String, Vec<(String, i128)>> {
    let lowered = Lowered::index(gpu);
    let plain = |(name, value)| {
        let name = demangle(name);
        (name.rsplit("::").next().unwrap_or(&name).to_owned(), value)
    };
    let read = |tag| {
        let name = Some(demangle(tag)).filter(|name| wanted.contains(&name.as_str()))?;
        Some((name, lowered.enumerators(tag)?.0.into_iter().map(plain).collect()))
    };
    lowered.tags().filter_map(read).collect()
}

struct Reader<'a> {
    lowered: &'a Lowered<'a>,
    resolver: Resolver<'a>,
    contradicted: BTreeMap<String, Layout>,
}

impl<'a> Reader<'a> {
    fn signatures(&mut self, module: &ptx::Module<'_>, stubs: &Stubs<'_>) -> Signatures {
        let mut signatures = Signatures::default();
        for entry in &module.entries {
            signatures.kernels.push(self.kernel(entry, stubs));
        }
        for variable in &module.variables {
            signatures.symbols.extend(self.symbol(variable));
        }
        signatures.kernels.sort_by(|a, b| (&a.name, &a.symbol).cmp(&(&b.name, &b.symbol)));
        signatures.symbols.sort_by(|a, b| a.name.cmp(&b.name));
        self.resolver.define_all();
        signatures.records = std::mem::take(&mut self.resolver.records);
        signatures.prune_records();
        signatures
    }

    fn kernel(&mut self, entry: &ptx::Entry<'_>, stubs: &Stubs<'_>) -> Kernel {
        let layouts = &entry.parameters;
        let declared = self.lowered.parameters(entry.symbol);
        let declared = declared.filter(|declared| declared.len() == layouts.len());
        let offsets = argument_offsets(layouts.iter().copied());
        let arguments = stubs.arguments(entry.symbol).unwrap_or_default();
        let parameter = |(index, layout): (usize, &Layout)| {
            let declaration = declared.as_ref().map(|declared| &declared[index]);
            let argument = arguments.get(index);
            let placed = argument.is_none_or(|argument| argument.offset == offsets[index]);
            let resolved = declaration.and_then(|declaration| self.resolver.resolve(declaration));
            let mut ty = resolved.filter(|_| placed).map(|resolved| resolved.ty);
            if let Some(ty) = ty.as_mut().filter(|_| argument.is_some_and(|a| a.wide)) {
                wide::widen(ty);
            }
            Parameter {
                name: parameter_name(declaration, index),
                ty: self.held_against(ty, *layout),
            }
        };
        Kernel {
            name: demangle(entry.symbol),
            symbol: entry.symbol.to_owned(),
            parameters: layouts.iter().enumerate().map(parameter).collect(),
            max_threads: entry.max_threads,
            cluster: entry.cluster,
            archs: Vec::new(),
        }
    }

    /// `None` for what the compiler or a library made for itself.
    fn symbol(&mut self, variable: &ptx::Variable<'_>) -> Option<Symbol> {
        let local = variable.symbol.starts_with("_ZZ") || is_temporary(variable.symbol);
        let declaration = self.lowered.variables.get(variable.symbol).filter(|_| !local)?;
        let resolved = self.resolver.resolve(declaration);
        let read_only = resolved.as_ref().is_some_and(|resolved| resolved.constant);
        let ty = self.held_against(resolved.map(|resolved| resolved.ty), variable.layout);
        let is_tag = matches!(ty, Type::Record(_)) && variable.layout.size == 1 && read_only;
        (!is_tag).then(|| Symbol {
            name: demangle(variable.symbol),
            symbol: variable.symbol.to_owned(),
            ty,
            space: variable.space,
            read_only,
            archs: Vec::new(),
        })
    }

    /// `ty` if it has the layout that the PTX states, else opaque bytes.
    fn held_against(&mut self, ty: Option<Type>, stated: Layout) -> Type {
        let Some(mut ty) = ty else {
            return Type::Opaque(stated);
        };
        // An attribute on the variable can raise its alignment above its type's.
        let agrees = |layout: Layout| layout.size == stated.size && layout.align <= stated.align;
        if self.resolver.layout(&ty).is_some_and(agrees) {
            return ty;
        }
        if let Type::Record(name) = &ty {
            self.contradicted.insert(name.clone(), stated);
        }
        wide::widen(&mut ty);
        match self.resolver.layout(&ty) {
            Some(layout) if agrees(layout) => ty,
            _ => Type::Opaque(stated),
        }
    }
}

fn is_temporary(name: &str) -> bool {
    let number = name.strip_prefix("__T");
    number.is_some_and(|number| number.bytes().all(|byte| byte.is_ascii_digit()))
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
