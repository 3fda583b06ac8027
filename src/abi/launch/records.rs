//! The launchers' structs and unions.

use std::fmt::{self, Write};

use super::settings::Binding;
use super::types::{Types, unqualified};
use crate::abi::identifiers::Scope;
use crate::abi::rust_types::{HALVES, write_alias};
use crate::abi::shape::{Content, Shape, shapes};
use crate::abi::signature::{Field, Layout, Scalar, Type};

/// The body of the module that holds every type.
pub fn write(out: &mut String, types: &Types<'_>) -> fmt::Result {
    for (cpp, name) in HALVES {
        match types.given(cpp) {
            Some(rust) => write_alias(out, cpp, name, rust, Layout { size: 2, align: 2 })?,
            None => writeln!(out, "pub use rt::{name};")?,
        }
    }
    for (&(size, align), name) in &types.opaque {
        writeln!(out, "\n/// A value whose C++ type has no counterpart in Rust.")?;
        write_record(out, types, name, &Shape::opaque(Layout { size, align }))?;
    }
    let shapes = shapes(&types.records, &|name| types.given(name).is_some());
    for key in types.records.keys() {
        let Some(shape) = shapes.get(key.as_str()) else { continue };
        let (cpp, name) = (unqualified(key), &types.names[key]);
        match types.given(key) {
            Some(rust) => write_alias(out, cpp, name, rust, shape.layout)?,
            None => {
                writeln!(out, "\n/// The C++ type `{cpp}`.")?;
                write_record(out, types, name, shape)?;
            }
        }
    }
    Ok(())
}

fn write_record(out: &mut String, types: &Types<'_>, name: &str, shape: &Shape<'_>) -> fmt::Result {
    let (mut scope, mut methods) = (Scope::new(&[]), Scope::new(&["default clone"]));
    let (mut fields, mut accessors) = (Vec::new(), String::new());
    for member in &shape.members {
        let as_bytes = format!("[u8; {}]", member.layout.size);
        fields.push(match &member.content {
            Content::Field(field) => [scope.claim(&field.name), types.rust(&field.ty)],
            Content::Padding => [scope.claim("padding"), as_bytes],
            Content::Opaque => [scope.claim("bytes"), as_bytes],
            Content::Bits(run) => {
                let storage = scope.claim("bits");
                for field in run {
                    let ty = types.rust(&field.ty);
                    accessors += &accessors_of(field, &ty, &mut methods, &storage, member.offset);
                }
                [storage, as_bytes]
            }
        });
    }
    shape.write_rust(out, name, &fields)?;
    if !accessors.is_empty() {
        writeln!(out, "impl {name} {{\n{accessors}}}")?;
    }
    let markers: &[&str] = match (types.settings.binding, shape.is_zeroable) {
        (Binding::Cudarc, true) => {
            &["cudarc::driver::DeviceRepr", "cudarc::driver::ValidAsZeroBits"]
        }
        (Binding::Cudarc, false) => &["cudarc::driver::DeviceRepr"],
        (Binding::Cust, _) => &["cust::memory::DeviceCopy"],
    };
    markers.iter().try_for_each(|marker| writeln!(out, "unsafe impl ::{marker} for {name} {{}}"))
}

/// The methods for a bit-field that lies in the field `storage`, which begins at byte `start`.
fn accessors_of(field: &Field, ty: &str, methods: &mut Scope, storage: &str, start: u64) -> String {
    let (first, width) = field.bits.unwrap_or_default();
    let first = (field.offset - start) * 8 + first;
    let (getter, setter) =
        (methods.claim(&field.name), methods.claim(&format!("set_{}", field.name)));
    let (signed, conversion) = match field.ty {
        Type::Scalar(Scalar::Bool) => ("false".to_owned(), "!= 0".to_owned()),
        _ => (format!("<{ty}>::MIN != 0"), format!("as {ty}")),
    };
    format!(
        "    /// The field of {width} bits.
    pub fn {getter}(&self) -> {ty} {{
        rt::bits::get(&self.{storage}, {first}, {width}, {signed}) {conversion}
    }}
    /// Sets the field to the low {width} bits of `value`.
    pub fn {setter}(&mut self, value: {ty}) {{
        rt::bits::set(&mut self.{storage}, {first}, {width}, value as u128);
    }}
"
    )
}
