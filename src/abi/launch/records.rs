//! C structs and unions as `#[repr(C)]` types, with their layouts asserted.

use std::fmt::{self, Write};

use super::Binding;
use super::names::Scope;
use super::types::{HALVES, Types, representable, unqualified};
use crate::abi::signature::{Field, Layout, Record, Scalar, Type};

/// Deeper than any real nesting. Only an edited signatures file has a struct that holds itself.
const DEEPEST: usize = 64;

/// One field of the Rust type.
struct Member<'a> {
    kind: Kind<'a>,
    offset: u64,
    layout: Layout,
}

enum Kind<'a> {
    Field(&'a Field),
    /// The bytes of a run of bit-fields.
    Bits(Vec<&'a Field>),
    Padding,
    Opaque,
}

/// How a record is written.
struct Shape<'a> {
    members: Vec<Member<'a>>,
    layout: Layout,
    is_union: bool,
    packed: bool,
    /// It, or a type that it holds, has `repr(align)`, so no packed type can hold it.
    over_aligned: bool,
    /// It holds no union and none of the crate's own types, so `Debug` and `==` can be derived.
    comparable: bool,
    /// It holds none of the crate's own types, so all-zero bytes are a value.
    zeroable: bool,
}

fn bytes(kind: Kind<'_>, offset: u64, size: u64) -> Member<'_> {
    Member { kind, offset, layout: Layout { size, align: 1 } }
}

impl Shape<'_> {
    fn opaque(layout: Layout) -> Self {
        let layout = representable(layout);
        Self {
            members: vec![bytes(Kind::Opaque, 0, layout.size)],
            layout,
            is_union: false,
            packed: false,
            over_aligned: layout.align > 1,
            comparable: true,
            zeroable: true,
        }
    }

    fn natural_align(&self) -> u64 {
        self.members.iter().map(|member| member.layout.align).max().unwrap_or(1)
    }

    /// Adds the padding that `repr(C)` would not. `None` if the members cannot be where they are.
    fn padded(mut self) -> Option<Self> {
        let (mut members, mut end) = (Vec::new(), 0u64);
        let Layout { size, align } = self.layout;
        for member in self.members {
            let member_align = member.layout.align.min(align);
            let from = if self.is_union { 0 } else { end };
            let placed = member.offset >= from && member.offset % member_align == 0;
            (placed && (member.offset == 0 || !self.is_union)).then_some(())?;
            if member.offset > from.next_multiple_of(member_align) {
                members.push(bytes(Kind::Padding, from, member.offset - from));
            }
            end =
                end.max(member.offset.checked_add(member.layout.size).filter(|end| *end <= size)?);
            members.push(member);
        }
        if end.next_multiple_of(align) < size {
            let from = if self.is_union { 0 } else { end };
            members.push(bytes(Kind::Padding, from, size - from));
        }
        self.members = members;
        Some(self)
    }
}

impl Types<'_> {
    fn shape<'r>(&'r self, record: &'r Record, depth: usize) -> Option<Shape<'r>> {
        let layout = record.layout?;
        Some(self.transparent(record, layout, depth).unwrap_or_else(|| Shape::opaque(layout)))
    }

    /// `None` if Rust cannot spell out the record's fields.
    fn transparent<'r>(
        &'r self,
        record: &'r Record,
        layout: Layout,
        depth: usize,
    ) -> Option<Shape<'r>> {
        (depth < DEEPEST && !record.fields.is_empty() && layout == representable(layout))
            .then_some(())?;
        let mut shape = Shape {
            members: Vec::new(),
            is_union: record.is_union,
            over_aligned: false,
            comparable: !record.is_union,
            ..Shape::opaque(layout)
        };
        for field in &record.fields {
            match field.bits {
                Some(bits) if !record.is_union => add_bit_field(&mut shape.members, field, bits)?,
                Some(_) => return None,
                None => {
                    self.inherit(&mut shape, &field.ty, depth);
                    let layout = representable(field.ty.layout(&self.records)?);
                    shape.members.push(Member {
                        kind: Kind::Field(field),
                        offset: field.offset,
                        layout,
                    });
                }
            }
        }
        shape.packed = shape.natural_align() > layout.align;
        (!(shape.packed && shape.over_aligned)).then_some(())?;
        shape.over_aligned |= shape.natural_align() < layout.align;
        shape.padded()
    }

    /// Gives `shape` the properties of a type that it holds.
    fn inherit(&self, shape: &mut Shape<'_>, ty: &Type, depth: usize) {
        match ty {
            Type::Array { of, .. } => self.inherit(shape, of, depth),
            Type::Opaque(layout) => shape.over_aligned |= layout.align > 1,
            Type::Record(name) if self.given(name).is_some() => {
                (shape.over_aligned, shape.comparable, shape.zeroable) = (true, false, false);
            }
            Type::Record(name) => {
                if let Some(inner) = self.records.get(name).and_then(|r| self.shape(r, depth + 1)) {
                    shape.over_aligned |= inner.over_aligned;
                    shape.comparable &= inner.comparable;
                    shape.zeroable &= inner.zeroable;
                }
            }
            _ => {}
        }
    }

    /// The body of the module that holds every type.
    pub fn write(&self, out: &mut String) -> fmt::Result {
        for (_, cpp, name) in HALVES {
            match self.given(cpp) {
                Some(rust) => write_alias(out, cpp, name, rust, Layout { size: 2, align: 2 })?,
                None => writeln!(out, "pub use rt::{name};")?,
            }
        }
        for ((size, align), name) in &self.opaque {
            writeln!(out, "\n/// A value whose C++ type has no counterpart in Rust.")?;
            self.write_shape(out, name, &Shape::opaque(Layout { size: *size, align: *align }))?;
        }
        for (key, record) in &self.records {
            let (cpp, name) = (unqualified(key), &self.names[key]);
            let Some(shape) = self.shape(record, 0) else { continue };
            match self.given(key) {
                Some(rust) => write_alias(out, cpp, name, rust, shape.layout)?,
                None => {
                    writeln!(out, "\n/// The C++ type `{cpp}`.")?;
                    self.write_shape(out, name, &shape)?;
                }
            }
        }
        Ok(())
    }

    fn write_shape(&self, out: &mut String, name: &str, shape: &Shape<'_>) -> fmt::Result {
        let Layout { size, align } = shape.layout;
        let repr = match (shape.packed, shape.natural_align() < align) {
            (true, _) => format!(", packed({align})"),
            (_, true) => format!(", align({align})"),
            _ => String::new(),
        };
        let compares = if shape.comparable { ", Debug, PartialEq" } else { "" };
        let keyword = if shape.is_union { "union" } else { "struct" };
        writeln!(
            out,
            "#[derive(Clone, Copy{compares})]\n#[repr(C{repr})]\npub {keyword} {name} {{"
        )?;
        let (mut fields, mut methods) = (Scope::new(""), Scope::new("default clone"));
        let (mut asserts, mut accessors) = (String::new(), String::new());
        for member in &shape.members {
            let (offset, as_bytes) = (member.offset, format!("[u8; {}]", member.layout.size));
            let (wanted, about, ty) = match &member.kind {
                Kind::Field(field) => {
                    (&*field.name, format!("At byte {offset}."), self.rust(&field.ty))
                }
                Kind::Bits(_) => ("bits", "Bit-fields, which have methods.".to_owned(), as_bytes),
                Kind::Padding => ("padding", "Unused.".to_owned(), as_bytes),
                Kind::Opaque => ("bytes", "The whole value.".to_owned(), as_bytes),
            };
            let field = fields.claim(wanted);
            writeln!(out, "    /// {about}\n    pub {field}: {ty},")?;
            writeln!(asserts, "    assert!(::std::mem::offset_of!({name}, {field}) == {offset});")?;
            if let Kind::Bits(run) = &member.kind {
                for each in run {
                    self.write_accessors(&mut accessors, &mut methods, (&field, offset), each)?;
                }
            }
        }
        writeln!(
            out,
            "}}\nconst _: () = {{\n{asserts}    assert!(::std::mem::size_of::<{name}>() == {size});"
        )?;
        writeln!(out, "    assert!(::std::mem::align_of::<{name}>() == {align});\n}};")?;
        if !accessors.is_empty() {
            writeln!(out, "impl {name} {{\n{accessors}}}")?;
        }
        let markers: &[&str] = match (self.launchers.binding, shape.zeroable) {
            (Binding::Cudarc, true) => {
                &["cudarc::driver::DeviceRepr", "cudarc::driver::ValidAsZeroBits"]
            }
            (Binding::Cudarc, false) => &["cudarc::driver::DeviceRepr"],
            (Binding::Cust, _) => &["cust::memory::DeviceCopy"],
        };
        markers
            .iter()
            .try_for_each(|marker| writeln!(out, "unsafe impl ::{marker} for {name} {{}}"))?;
        if shape.zeroable {
            writeln!(out, "impl Default for {name} {{\n    fn default() -> Self {{")?;
            writeln!(out, "        unsafe {{ ::std::mem::zeroed() }}\n    }}\n}}")?;
        }
        Ok(())
    }

    fn write_accessors(
        &self,
        out: &mut String,
        methods: &mut Scope,
        (storage, start): (&str, u64),
        field: &Field,
    ) -> fmt::Result {
        let (first, width) = field.bits.unwrap_or_default();
        let (first, ty) = ((field.offset - start) * 8 + first, self.rust(&field.ty));
        let (getter, setter) =
            (methods.claim(&field.name), methods.claim(&format!("set_{}", field.name)));
        let (signed, conversion) = match field.ty {
            Type::Scalar(Scalar::Bool) => ("false".to_owned(), "!= 0".to_owned()),
            _ => (format!("<{ty}>::MIN != 0"), format!("as {ty}")),
        };
        write!(
            out,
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
}

fn add_bit_field<'a>(
    members: &mut Vec<Member<'a>>,
    field: &'a Field,
    (first, width): (u64, u64),
) -> Option<()> {
    use Scalar::{Bf16, F16, F32, F64};
    let integer =
        matches!(field.ty, Type::Scalar(scalar) if !matches!(scalar, F16 | Bf16 | F32 | F64));
    (integer && first < 8 && (1..=128).contains(&width)).then_some(())?;
    let size = (first + width).div_ceil(8);
    match members.last_mut() {
        Some(Member { kind: Kind::Bits(run), offset, layout }) => {
            layout.size = layout.size.max(field.offset.checked_sub(*offset)?.checked_add(size)?);
            run.push(field);
        }
        _ => members.push(bytes(Kind::Bits(vec![field]), field.offset, size)),
    }
    Some(())
}

fn write_alias(out: &mut String, cpp: &str, name: &str, rust: &str, layout: Layout) -> fmt::Result {
    let Layout { size, align } = layout;
    let message =
        format!("`{rust}` stands for `{cpp}`, so it needs size {size} and alignment {align}");
    writeln!(
        out,
        "
/// The C++ type `{cpp}`.
pub type {name} = {rust};
const _: () = {{
    const fn is_copy<T: Copy>() {{}}
    is_copy::<{name}>();
    let layout = (::std::mem::size_of::<{name}>(), ::std::mem::align_of::<{name}>());
    assert!(layout.0 == {size} && layout.1 == {align}, \"{{}}\", {message:?});
}};"
    )
}
