//! The Rust declarations.

use std::fmt;

use super::names::{self, Names};
use crate::abi::rust_types::{HALVES, RustTypes, write_alias};
use crate::abi::shape::{self, Content, Member, Shapes};
use crate::abi::signature::{Layout, Scalar, Signatures, Type, is_toolkit_type};
use crate::error::{Error, Result};
use crate::util::collect::CollectVec;
use crate::util::text::{join, one_line, truncate};

/// Items for a library's generated module. Empty if it has no C interface.
pub fn rust(api: &Signatures, aliases: &[(String, String)], given: &RustTypes) -> Result<String> {
    given.check()?;
    let shapes = shape::shapes(&api.records, &|name| given.get(cpp_name(name)).is_some());
    let is_lost = |name: &&str| !shapes[name].is_plain && given.get(cpp_name(name)).is_none();
    let plain =
        shape::shapes(&api.records, &|_| false).into_iter().filter(|(_, shape)| shape.is_plain);
    if let Some(name) = plain.map(|(name, _)| name).filter(is_lost).min() {
        return Err(Error::new(format!(
            "`{}` is packed, so it cannot hold a type from `host_rust_type`",
            truncate(name)
        ))
        .hint("give it a Rust type of your own too"));
    }
    Ok(match api.functions.is_empty() && api.refused.is_empty() {
        true => String::new(),
        false => Declarations { api, aliases, given, shapes, names: Names::new(api) }.to_string(),
    })
}

/// A record's name without the prefix that keeps the header from defining another header's type.
pub fn cpp_name(name: &str) -> &str {
    name.strip_prefix("foreign::")
        .or(name.strip_prefix("cuda::").filter(|it| is_toolkit_type(it)))
        .unwrap_or(name)
}

struct Declarations<'a> {
    api: &'a Signatures,
    aliases: &'a [(String, String)],
    given: &'a RustTypes,
    shapes: Shapes<'a>,
    names: Names,
}

impl fmt::Display for Declarations<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\n#[allow(unused_imports)]\npub use self::cubuild_host_api::*;\n")?;
        for (name, alias) in self.aliases {
            writeln!(
                f,
                "#[allow(unused_imports)]\npub use self::cubuild_host_api::{name} as {alias};\n"
            )?;
        }
        writeln!(
            f,
            "#[allow(dead_code, nonstandard_style, unsafe_code, unreachable_pub, missing_copy_implementations)]"
        )?;
        writeln!(
            f,
            "#[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]\nmod cubuild_host_api {{"
        )?;
        for (enumeration, values) in self.api.enums.iter().zip(&self.names.values) {
            let name = self.names.of(&enumeration.name);
            writeln!(f, "    /// The enum `{}`.", one_line(&enumeration.name))?;
            writeln!(f, "    pub type {name} = {};", scalar(enumeration.integer))?;
            for (value_name, (original, value)) in values.iter().zip(&enumeration.values) {
                let value = match enumeration.integer {
                    Scalar::Bool => (*value != 0).to_string(),
                    Scalar::Char => format!("{value}i16 as {name}"),
                    _ => value.to_string(),
                };
                writeln!(
                    f,
                    "    /// `{}`.\n    pub const {value_name}: {name} = {value};",
                    one_line(original)
                )?;
            }
            writeln!(f)?;
        }
        for (cpp, name) in HALVES {
            if let Some(rust) = self.given.get(cpp) {
                write_alias(f, cpp, &format!("Cubuild{name}"), rust, Layout { size: 2, align: 2 })?;
            }
        }
        self.api.records.keys().try_for_each(|name| self.record(f, name))?;
        writeln!(f, "    unsafe extern \"C\" {{")?;
        for (function, name) in self.api.functions.iter().zip(&self.names.functions) {
            writeln!(f, "        /// The library's `{}`.", one_line(&function.name))?;
            let symbol = if function.symbol.is_empty() { &function.name } else { &function.symbol };
            if name != symbol {
                writeln!(f, "        #[link_name = {symbol:?}]")?;
            }
            let named = function.parameters.iter().zip(names::of_parameters(&function.parameters));
            let parameters = join(
                named.map(|(parameter, name)| format!("{name}: {}", self.ty(&parameter.ty))),
                ", ",
            );
            writeln!(f, "        pub fn {name}({parameters}){};", self.result(&function.returns))?;
        }
        for (name, reason) in &self.api.refused {
            writeln!(f, "        // `{}` is not declared: {}.", one_line(name), one_line(reason))?;
        }
        writeln!(f, "    }}\n}}")
    }
}

impl Declarations<'_> {
    fn record(&self, f: &mut fmt::Formatter<'_>, original: &str) -> fmt::Result {
        let (shape, given) = (self.shapes.get(original), self.given.get(cpp_name(original)));
        let (name, original) = (self.names.of(original), one_line(original));
        match (given, shape) {
            (Some(rust), Some(shape)) => {
                return write_alias(f, &original, name, rust, shape.layout);
            }
            (Some(rust), None) => {
                return writeln!(f, "    /// `{original}`.\n    pub type {name} = {rust};\n");
            }
            _ => {}
        }
        let Some(shape) = shape.filter(|shape| shape.is_plain) else {
            return writeln!(
                f,
                "    /// `{original}`, which only the library looks into.
    #[repr(C)]
    #[derive(Debug)]
    pub struct {name} {{
        _bytes: [u8; 0],
        _marker: ::core::marker::PhantomData<(*mut u8, ::core::marker::PhantomPinned)>,
    }}\n"
            );
        };
        let field = |(member, name): (&Member, String)| match member.content {
            Content::Field(field) => [name, self.ty(&field.ty)],
            _ => [name, format!("[u8; {}]", member.layout.size)],
        };
        let fields: Vec<_> =
            shape.members.iter().zip(names::of_members(&shape.members)).map(field).collect_vec();
        let mut text = format!("/// `{original}`.\n");
        // Callbacks and unions cannot be compared, but they can be printed.
        if !shape.is_union && !shape.is_comparable && shape.is_zeroable {
            text += "#[derive(Debug)]\n";
        }
        shape.write_rust(&mut text, name, &fields)?;
        text.lines().try_for_each(|line| writeln!(f, "    {line}"))?;
        if shape.is_union {
            writeln!(
                f,
                "    impl ::core::fmt::Debug for {name} {{
        fn fmt(&self, cubuild_out: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {{
            cubuild_out.debug_struct({name:?}).finish_non_exhaustive()
        }}
    }}"
            )?;
        }
        writeln!(f)
    }

    fn ty(&self, ty: &Type) -> String {
        match ty {
            Type::Scalar(half @ (Scalar::F16 | Scalar::Bf16)) => {
                self.given.get(half.c_name()).unwrap_or("u16").to_owned()
            }
            Type::Scalar(number) => scalar(*number).to_owned(),
            Type::Pointer { to, constant } => match &**to {
                Type::Function { parameters, returns } => format!(
                    "::core::option::Option<unsafe extern \"C\" fn({}){}>",
                    join(parameters.iter().map(|each| self.ty(each)), ", "),
                    self.result(returns),
                ),
                _ => format!("*{} {}", if *constant { "const" } else { "mut" }, self.ty(to)),
            },
            Type::Array { of, length } => format!("[{}; {length}]", self.ty(of)),
            Type::Record(name) => self.names.of(name).to_owned(),
            Type::Void | Type::Opaque(_) | Type::Function { .. } => {
                "::core::ffi::c_void".to_owned()
            }
        }
    }

    fn result(&self, ty: &Type) -> String {
        if *ty == Type::Void { String::new() } else { format!(" -> {}", self.ty(ty)) }
    }
}

fn scalar(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Char => "::core::ffi::c_char",
        Scalar::F16 | Scalar::Bf16 => "u16",
        _ => scalar.name(),
    }
}
