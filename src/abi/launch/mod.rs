//! Typed launchers: Rust that loads each source's code and launches its kernels through cudarc or cust.

mod kernels;
mod names;
mod records;
#[cfg(test)]
mod tests;
mod types;
// Never compiled here; named so that rustfmt finds it.
#[cfg(any())]
mod runtime;

use std::fmt::{self, Write};

pub(super) use self::names::Scope;
use self::types::{HALVES, Types, same_name, unqualified};
use crate::abi::signature::Signatures;
use crate::arch::{Capability, Version};
use crate::error::{Error, Result};
use crate::util::text::{join, nearest, truncate};

/// The crate through which generated launchers reach the driver. Your crate depends on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Binding {
    /// cudarc 0.19, with its `driver` feature.
    Cudarc,
    /// cust 0.3.
    Cust,
}

/// The lints of the including crate are not for generated code.
const ALLOW: &str = "#[allow(warnings, unused, unsafe_code, nonstandard_style, rust_2018_idioms, \
    unreachable_pub, unused_qualifications, trivial_casts, trivial_numeric_casts, \
    missing_debug_implementations, missing_copy_implementations, missing_docs, \
    clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]";

/// What the top of the generated file takes from the runtime.
const EXPORTS: [&str; 15] = [
    "AnyBuffer",
    "AnyBufferMut",
    "Buffer",
    "BufferMut",
    "ConstSymbol",
    "Dimensions",
    "Error",
    "ErrorKind",
    "Extent",
    "Launch",
    "Limits",
    "Null",
    "Ptr",
    "Symbol",
    "context",
];

/// Each file of the runtime, and what the rest of the generated code takes from it.
const RUNTIME: [(&str, &str, &str); 10] = [
    ("bits", include_str!("runtime/bits.rs"), ""),
    ("driver", include_str!("runtime/driver.rs"), ""),
    ("error", include_str!("runtime/error.rs"), "Error, ErrorKind"),
    ("explain", include_str!("runtime/explain.rs"), ""),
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

/// What a crate asks of its launchers, and what their errors say of the build.
#[derive(Clone, Debug)]
pub struct Launchers {
    pub binding: Binding,
    /// C++ types, each with the Rust type that stands for it.
    pub rust_types: Vec<(String, String)>,
    /// The release that wrote the PTX. `None` in a skipped build.
    pub toolkit: Option<Version>,
    pub min_arch: Option<Capability>,
}

/// One source, whose Rust module has `IMAGES`, `image_for` and `compiled_arch_for`.
#[derive(Clone, Debug)]
pub struct Source {
    /// Its module's name.
    pub name: String,
    pub signatures: Signatures,
    /// What it needs of a GPU.
    pub features: Vec<String>,
    /// Rust for a function from a capability to the code to load, as seen from a module inside its own.
    pub code_for: String,
}

/// Rust source to add to the generated file.
#[derive(Debug, Default)]
pub struct Generated {
    /// For the top of the file, which has `IMAGES`, `ORIGIN` and `SKIPPED`.
    pub top: String,
    /// For the inside of each source's module, in order.
    pub modules: Vec<String>,
    pub warnings: Vec<String>,
}

impl Launchers {
    pub fn generate(&self, sources: &[Source]) -> Result<Generated> {
        self.rust_types.iter().try_for_each(|(cpp, rust)| check_rust_type(cpp, rust))?;
        let mut interfaces: Vec<_> =
            sources.iter().map(|s| (&*s.name, s.signatures.clone())).collect();
        let types = Types::new(self, &mut interfaces);
        let mut generated =
            Generated { warnings: self.unused_types(&types), ..Generated::default() };
        let mut written = self.write_top(&mut generated.top, &types);
        for (source, (_, signatures)) in sources.iter().zip(&interfaces) {
            let mut module = String::new();
            written = written.and(kernels::write(&mut module, &types, source, signatures));
            generated.modules.push(module);
        }
        written.map(|()| generated).map_err(|_| Error::new("cannot write the launchers"))
    }

    fn write_top(&self, out: &mut String, types: &Types<'_>) -> fmt::Result {
        let names = types.names.values().chain(types.opaque.values()).map(String::as_str);
        let names = join(HALVES.iter().map(|(_, _, name)| *name).chain(names), ", ");
        writeln!(
            out,
            "#[allow(unused_imports)]\npub use self::__runtime::{{{}}};",
            EXPORTS.join(", ")
        )?;
        writeln!(out, "#[allow(unused_imports)]\npub use self::__types::{{{names}}};")?;
        writeln!(
            out,
            "\n{ALLOW}\nmod __types {{\nuse super::{{__runtime as rt, __types as types}};"
        )?;
        types.write(out)?;

        let toolkit = self.toolkit.map_or((0, 0), |version| (version.major(), version.minor()));
        let min_arch = self.min_arch.map_or(0, Capability::number);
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
        let binding = match self.binding {
            Binding::Cudarc => include_str!("runtime/cudarc.rs"),
            Binding::Cust => include_str!("runtime/cust.rs"),
        };
        let binding = ("binding", binding, "Owner, Stream, context, sys");
        for (name, text, exports) in RUNTIME.into_iter().chain([binding]) {
            writeln!(out, "\npub use self::{name}::{{{exports}}};\npub mod {name} {{\n{text}}}")?;
        }
        writeln!(out, "}}")
    }

    fn unused_types(&self, types: &Types<'_>) -> Vec<String> {
        let halves = HALVES.iter().map(|(_, cpp, _)| *cpp);
        let known: Vec<&str> =
            types.records.keys().map(|key| unqualified(key)).chain(halves).collect();
        let unused = self.rust_types.iter().map(|(cpp, _)| cpp);
        let unused = unused.filter(|cpp| !known.iter().any(|name| same_name(name, cpp)));
        // Without signatures there is nothing to compare with.
        let unused = unused.filter(|_| self.toolkit.is_some());
        let warning = |cpp: &String| {
            let near = nearest(cpp, known.iter().copied());
            let near = near.map_or(String::new(), |name| format!("; did you mean `{name}`?"));
            format!("`rust_type` names `{}`, which no kernel uses{near}", truncate(cpp))
        };
        unused.map(warning).collect()
    }
}

/// A path, with generic arguments or as an array's element, and nothing that could end the item.
fn check_rust_type(cpp: &str, rust: &str) -> Result<()> {
    let mut depth = 0u32;
    let allowed = |c: char| match c {
        '[' => depth.checked_add(1).map(|deeper| depth = deeper).is_some(),
        ']' => depth.checked_sub(1).map(|shallower| depth = shallower).is_some(),
        ';' => depth > 0,
        _ => c.is_alphanumeric() || "_:<>, ".contains(c),
    };
    if rust.chars().all(allowed) && !rust.trim().is_empty() {
        return Ok(());
    }
    Err(Error::new(format!("`{}` is not the path of a Rust type", truncate(rust)))
        .detail("given for", format!("`{}`", truncate(cpp)))
        .hint("write it like `half::bf16`, `crate::field::Fr` or `[u64; 4]`"))
}
