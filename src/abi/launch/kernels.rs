//! One source's `Module`, with a method for each kernel and variable.

use std::collections::HashMap;
use std::fmt::{self, Write};

use super::names::{camel, snake, type_word};
use super::settings::{Binding, SourceModule};
use super::types::{Types, unqualified};
use crate::abi::identifiers::Scope;
use crate::abi::signature::{Kernel, Signatures, Space, Symbol, Type};
use crate::util::collect::CollectVec;
use crate::util::text::join;

/// The lints of the including crate are not for generated code.
pub const ALLOW: &str = "#[allow(warnings, unused, unsafe_code, nonstandard_style, rust_2018_idioms, \
    unreachable_pub, unused_qualifications, trivial_casts, trivial_numeric_casts, \
    missing_debug_implementations, missing_copy_implementations, missing_docs, \
    clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]";

/// The methods that every `Module` has.
const METHODS: &str = "load compiled_arch cu_module clone";

/// What goes inside the source's own Rust module.
pub fn write(
    out: &mut String,
    types: &Types<'_>,
    source: &SourceModule,
    signatures: &Signatures,
) -> fmt::Result {
    let mut scope = Types::scope();
    writeln!(out, "#[allow(unused_imports)]\npub use self::launchers::Module;")?;
    for key in signatures.records.keys() {
        if let Some(shared) = types.names.get(key) {
            let own = scope.claim(&camel(unqualified(key)));
            writeln!(out, "#[allow(unused_imports)]\npub use super::__types::{shared} as {own};")?;
        }
    }
    writeln!(out, "\n/// A type for each kernel, which `Module` hands out.\n{ALLOW}")?;
    writeln!(
        out,
        "pub mod launchers {{\nuse super::super::{{__runtime as rt, __types as types}};"
    )?;
    write_source(out, source, signatures)?;
    write_module(out, types.settings.binding)?;

    let (mut methods, mut handles) =
        (Scope::new(&[METHODS]), Scope::new(&["Module Result Into Clone"]));
    let mut launchers = String::new();
    for (index, (kernel, wanted)) in
        signatures.kernels.iter().zip(names(&signatures.kernels)).enumerate()
    {
        let method = methods.claim(&wanted);
        let (handle, name) = (handles.claim(&camel(&method)), &kernel.name);
        writeln!(
            out,
            "
    /// The kernel `{name}`, or an error if the code that this GPU runs lacks it.
    #[inline]
    pub fn {method}(&self) -> Result<{handle}, rt::Error> {{
        Ok({handle} {{ function: self.module.function({index})? }})
    }}"
        )?;
        write_launcher(&mut launchers, types, &handle, kernel)?;
    }
    for symbol in &signatures.symbols {
        write_symbol(out, types, &methods.claim(&snake(&symbol.name)), symbol)?;
    }
    writeln!(out, "}}\n{launchers}}}")
}

/// Kernels that would share a name also get the parameter types in which they differ.
fn names(kernels: &[Kernel]) -> Vec<String> {
    let plain: Vec<String> = kernels.iter().map(|kernel| snake(&kernel.name)).collect_vec();
    let mut groups: HashMap<&str, Vec<&Kernel>> = HashMap::new();
    for (name, kernel) in plain.iter().zip(kernels) {
        groups.entry(name).or_default().push(kernel);
    }
    let name = |(name, kernel): (&String, &Kernel)| {
        let differing = kernel.parameters.iter().enumerate().filter(|(at, own)| {
            let differs =
                |other: &&Kernel| other.parameters.get(*at).is_none_or(|p| p.ty != own.ty);
            groups[name.as_str()].iter().any(differs)
        });
        let mut words: Vec<String> = differing.map(|(_, own)| type_word(&own.ty)).collect_vec();
        words.dedup();
        words.insert(0, name.clone());
        words.join("_")
    };
    plain.iter().zip(kernels).map(name).collect_vec()
}

fn item(name: &str, symbols: &str, archs: &[String], kernel: Option<&Kernel>) -> String {
    let symbols: Vec<&str> = symbols.split_whitespace().collect_vec();
    let bounded = kernel.is_some_and(|kernel| kernel.max_threads.is_some());
    let cluster = kernel.and_then(|kernel| kernel.cluster);
    format!(
        "rt::Item {{ name: {name:?}, symbols: &{symbols:?}, archs: &{archs:?}, \
         bounded: {bounded}, cluster: {cluster:?} }}"
    )
}

fn write_source(out: &mut String, source: &SourceModule, signatures: &Signatures) -> fmt::Result {
    let SourceModule { name, features, code_for, .. } = source;
    let line = |k: &Kernel| format!("        {},\n", item(&k.name, &k.symbol, &k.archs, Some(k)));
    let kernels = join(signatures.kernels.iter().map(line), "");
    writeln!(
        out,
        "
static __SOURCE: rt::Source = rt::Source {{
    name: {name:?},
    images: super::IMAGES,
    features: &{features:?},
    code_for: {code_for},
    image_for: super::image_for,
    compiled_arch_for: super::compiled_arch_for,
    kernels: &[\n{kernels}    ],
}};"
    )
}

fn write_module(out: &mut String, binding: Binding) -> fmt::Result {
    let context = match binding {
        Binding::Cudarc => "::std::sync::Arc<::cudarc::driver::CudaContext>",
        Binding::Cust => "impl ::cust::context::ContextHandle",
    };
    writeln!(
        out,
        "
/// This source's code, loaded on one GPU. Clones share it, and it stays loaded while any of its
/// kernels or variables is held.
#[derive(Clone, Debug)]
pub struct Module {{
    module: rt::Module,
}}

impl Module {{
    /// Loads the code into `context`, or says why that GPU cannot run it and what to set.
    pub fn load(context: &{context}) -> Result<Self, rt::Error> {{
        Ok(Self {{ module: rt::Module::load(rt::Owner::new(context), &__SOURCE)? }})
    }}

    /// The architecture whose code this GPU runs: 75 where the kernels see `__CUDA_ARCH__` as 750.
    pub fn compiled_arch(&self) -> u32 {{
        self.module.compiled_arch()
    }}

    /// The driver's handle, which is valid while this value lives.
    pub fn cu_module(&self) -> rt::sys::CUmodule {{
        self.module.loaded.raw
    }}"
    )
}

fn write_symbol(out: &mut String, types: &Types<'_>, method: &str, symbol: &Symbol) -> fmt::Result {
    let (name, ty) = (&symbol.name, types.rust(&symbol.ty));
    let item = item(name, &symbol.symbol, &symbol.archs, None);
    let (handle, find) =
        if symbol.read_only { ("ConstSymbol", "const_symbol") } else { ("Symbol", "symbol") };
    let space = match symbol.space {
        Space::Constant => "__constant__",
        Space::Global => "__device__",
    };
    writeln!(
        out,
        "
    /// The `{space}` variable `{name}`, or an error if the code that this GPU runs lacks it.
    pub fn {method}(&self) -> Result<rt::{handle}<{ty}>, rt::Error> {{
        rt::{find}(&self.module, &{item})
    }}"
    )
}

fn write_launcher(
    out: &mut String,
    types: &Types<'_>,
    handle: &str,
    kernel: &Kernel,
) -> fmt::Result {
    let mut scope = Scope::new(&["__SOURCE"]);
    let (mut parameters, mut addresses, mut arguments) = (String::new(), String::new(), Vec::new());
    let names: Vec<String> =
        kernel.parameters.iter().map(|each| scope.claim(&each.name)).collect_vec();
    let (stream, launch) = (scope.claim("stream"), scope.claim("launch"));
    for (name, parameter) in names.iter().zip(&kernel.parameters) {
        let Type::Pointer { to, constant } = &parameter.ty else {
            writeln!(parameters, "        {name}: {},", types.rust(&parameter.ty))?;
            arguments.push(format!("rt::argument(&{name})"));
            continue;
        };
        let access = if *constant { "" } else { "Mut" };
        if types.is_unknown(to) {
            writeln!(parameters, "        {name}: impl rt::AnyBuffer{access},")?;
        } else {
            writeln!(parameters, "        {name}: impl rt::Buffer{access}<{}>,", types.rust(to))?;
        }
        writeln!(addresses, "        let {name} = {name}.address({stream});")?;
        arguments.push(format!("rt::argument(&{name}.0)"));
    }
    let (name, arguments) = (&kernel.name, arguments.join(", "));
    writeln!(
        out,
        "
/// The kernel `{name}`.
#[derive(Clone, Debug)]
pub struct {handle} {{
    function: ::std::sync::Arc<rt::Function>,
}}

impl {handle} {{
    /// Queues the kernel on `{stream}`, or names the limit that `{launch}` is past.
    ///
    /// # Safety
    ///
    /// With these arguments and this shape, the kernel must stay inside the memory that it is
    /// given and write none that came as `const`. That memory must be on this GPU and outlive the
    /// kernel's run, and nothing that is not ordered with the kernel may use what it writes.
    #[inline]
    pub unsafe fn launch(
        &self,
        {stream}: &rt::Stream,
        {launch}: impl Into<rt::Launch>,
{parameters}    ) -> Result<(), rt::Error> {{
{addresses}        unsafe {{ self.function.launch({stream}, {launch}.into(), &mut [{arguments}]) }}
    }}

    /// What the kernel uses and allows on this GPU.
    pub fn limits(&self) -> rt::Limits {{
        self.function.limits
    }}

    /// The driver's handle, which is valid while this value lives.
    pub fn cu_function(&self) -> rt::sys::CUfunction {{
        self.function.raw
    }}
}}"
    )
}
