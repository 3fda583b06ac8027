//! The top of the generated file: the types, and the runtime that every launcher calls.

use std::fmt::{self, Write};

use super::kernels::{self, ALLOW};
use super::records;
use super::settings::{Binding, Launchers, SourceModule};
use super::types::{EXPORTS, Types, unqualified};
use crate::abi::rust_types::HALVES;
use crate::arch::Capability;
use crate::error::{Error, Result};
use crate::util::collect::CollectVec;
use crate::util::text::join;

/// Each file of the runtime, and what the rest of the generated code takes from it.
const RUNTIME: [(&str, &str, &str); 11] = [
    ("bits", include_str!("runtime/bits.rs"), ""),
    ("driver", include_str!("runtime/driver.rs"), ""),
    ("error", include_str!("runtime/error.rs"), "Error, ErrorKind"),
    ("explain", include_str!("runtime/explain.rs"), ""),
    ("extended", include_str!("runtime/extended.rs"), ""),
    ("function", include_str!("runtime/function.rs"), "Function, Limits, argument"),
    ("half", include_str!("runtime/half.rs"), "Bf16, F16"),
    ("launch", include_str!("runtime/launch.rs"), "Dimensions, Extent, Launch"),
    ("module", include_str!("runtime/module.rs"), "Item, Module, Source"),
    (
        "pointer",
        include_str!("runtime/pointer.rs"),
        "AnyBuffer, AnyBufferMut, Buffer, BufferMut, Null, Ptr",
    ),
    ("symbol", include_str!("runtime/symbol.rs"), "ConstSymbol, Symbol, const_symbol, symbol"),
];

/// Rust source to add to the generated file.
#[derive(Debug, Default)]
pub struct Generated {
    /// For the top of the file, which has `IMAGES`, `ORIGIN` and `SKIPPED`.
    pub top: String,
    /// For the inside of each source's module, in order.
    pub modules: Vec<String>,
    pub warnings: Vec<String>,
}

pub fn generate(settings: &Launchers, sources: &[SourceModule]) -> Result<Generated> {
    settings.rust_types.check()?;
    let mut interfaces: Vec<_> =
        sources.iter().map(|s| (&*s.name, s.signatures.clone())).collect_vec();
    let types = Types::new(settings, &mut interfaces);
    let mut generated = Generated::default();
    // A skipped build may have no signatures to compare with.
    if settings.toolkit.is_some() {
        let known: Vec<&str> = types.records.keys().map(|key| unqualified(key)).collect_vec();
        generated.warnings = settings.rust_types.unused(&known, "rust_type", "kernel");
    }
    let mut written = write_top(&mut generated.top, &types);
    for (source, (_, signatures)) in sources.iter().zip(&interfaces) {
        let mut module = String::new();
        written = written.and(kernels::write(&mut module, &types, source, signatures));
        generated.modules.push(module);
    }
    written.map(|()| generated).map_err(|_| Error::new("cannot write the launchers"))
}

fn write_top(out: &mut String, types: &Types<'_>) -> fmt::Result {
    let names = types.names.values().chain(types.opaque.values()).map(String::as_str);
    let names = join(HALVES.iter().map(|(_, name)| *name).chain(names), ", ");
    writeln!(
        out,
        "#[allow(unused_imports)]\npub use self::__runtime::{{{}}};",
        EXPORTS.replace(' ', ", ")
    )?;
    writeln!(out, "#[allow(unused_imports)]\npub use self::__types::{{{names}}};")?;
    writeln!(out, "\n{ALLOW}\nmod __types {{\nuse super::{{__runtime as rt, __types as types}};")?;
    records::write(out, types)?;

    let toolkit =
        types.settings.toolkit.map_or((0, 0), |version| (version.major(), version.minor()));
    let min_arch = types.settings.min_arch.map_or(0, Capability::number);
    writeln!(
        out,
        "}}

{ALLOW}
mod __runtime {{
const BUILD: explain::Build = explain::Build {{
    images: super::IMAGES,
    toolkit: {toolkit:?},
    origin: super::ORIGIN,
    skipped: super::SKIPPED,
    min_arch: {min_arch},
}};"
    )?;
    let binding = match types.settings.binding {
        Binding::Cudarc => include_str!("runtime/cudarc.rs"),
        Binding::Cust => include_str!("runtime/cust.rs"),
    };
    let binding = ("binding", binding, "Owner, Stream, context, sys");
    for (name, text, exports) in RUNTIME.into_iter().chain([binding]) {
        writeln!(out, "\npub use self::{name}::{{{exports}}};\npub mod {name} {{\n{text}}}")?;
    }
    writeln!(out, "}}")
}
