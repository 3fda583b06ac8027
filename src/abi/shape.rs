//! How to write a record so that C and Rust put its fields where C++ did.

use std::collections::HashMap;
use std::fmt::{self, Write};

use super::signature::{Field, Layout, Record, Records, Scalar, Type};

/// Deeper than any real nesting, and too shallow to exhaust the stack.
const MAX_DEPTH: usize = 64;

/// One field of the generated type.
pub struct Member<'a> {
    pub content: Content<'a>,
    pub offset: u64,
    pub layout: Layout,
}

pub enum Content<'a> {
    Field(&'a Field),
    /// The bytes of a run of bit-fields.
    Bits(Vec<&'a Field>),
    /// Bytes that no alignment explains.
    Padding,
    /// The whole of a record whose fields cannot be written.
    Opaque,
}

pub struct Shape<'a> {
    pub members: Vec<Member<'a>>,
    pub layout: Layout,
    pub is_union: bool,
    /// At every depth it has only fields and padding, so C can spell it too.
    pub is_plain: bool,
    /// It, or a type that it holds, has a member for padding.
    pub is_padded: bool,
    /// It, or a type that it holds, has `repr(align)`, so no packed type can hold it.
    is_over_aligned: bool,
    /// It holds no union, no callback and none of the crate's own types.
    pub is_comparable: bool,
    /// It holds none of the crate's own types, so all-zero bytes are a value.
    pub is_zeroable: bool,
}

/// The shape of each record that has a layout.
pub type Shapes<'a> = HashMap<&'a str, Shape<'a>>;

/// `is_given` picks the records for which the crate has a Rust type of its own.
pub fn shapes<'a>(records: &'a Records, is_given: &dyn Fn(&str) -> bool) -> Shapes<'a> {
    let mut shaper = Shaper { records, is_given, shapes: Shapes::new() };
    records.keys().for_each(|name| _ = shaper.shape(name, 0));
    shaper.shapes
}

struct Shaper<'a, 'g> {
    records: &'a Records,
    is_given: &'g dyn Fn(&str) -> bool,
    shapes: Shapes<'a>,
}

impl<'a> Shaper<'a, '_> {
    fn shape(&mut self, name: &'a str, depth: usize) -> Option<&Shape<'a>> {
        if !self.shapes.contains_key(name) {
            let record = self.records.get(name)?;
            // Entered first: in an edited signatures file a struct can hold itself.
            self.shapes.insert(name, Shape::opaque(record.layout?));
            let shape = self.with_fields(record, depth);
            self.shapes.extend(shape.map(|shape| (name, shape)));
        }
        self.shapes.get(name)
    }

    /// `None` if Rust cannot spell out the record's fields.
    fn with_fields(&mut self, record: &'a Record, depth: usize) -> Option<Shape<'a>> {
        let layout = record.layout.filter(|layout| *layout == representable(*layout))?;
        (depth < MAX_DEPTH && !record.fields.is_empty()).then_some(())?;
        let mut shape = Shape {
            members: Vec::new(),
            is_union: record.is_union,
            is_plain: true,
            is_over_aligned: false,
            is_comparable: !record.is_union,
            ..Shape::opaque(layout)
        };
        for field in &record.fields {
            if let Some(bits) = field.bits {
                add_bit_field(&mut shape.members, field, bits).filter(|()| !record.is_union)?;
                shape.is_plain = false;
                continue;
            }
            match field.ty.element() {
                Type::Record(name) if (self.is_given)(name) => {
                    (shape.is_over_aligned, shape.is_comparable) = (true, false);
                    shape.is_zeroable = false;
                }
                Type::Record(name) => shape.inherit(self.shape(name, depth + 1)?),
                Type::Opaque(layout) => shape.inherit(&Shape::opaque(*layout)),
                ty => shape.is_comparable &= !matches!(ty.innermost(), Type::Function { .. }),
            }
            let layout = representable(field.ty.layout(self.records)?);
            shape.members.push(Member {
                content: Content::Field(field),
                offset: field.offset,
                layout,
            });
        }
        (!(shape.is_packed() && shape.is_over_aligned)).then_some(())?;
        shape.is_over_aligned |= shape.is_raised();
        shape.padded()
    }
}

impl Shape<'_> {
    pub fn opaque(layout: Layout) -> Self {
        let layout = representable(layout);
        Self {
            members: vec![bytes(Content::Opaque, 0, layout.size)],
            layout,
            is_union: false,
            is_plain: false,
            is_padded: false,
            is_over_aligned: layout.align > 1,
            is_comparable: true,
            is_zeroable: true,
        }
    }

    /// Whether its alignment is below a member's.
    pub fn is_packed(&self) -> bool {
        self.members.iter().any(|member| member.layout.align > self.layout.align)
    }

    /// Whether its alignment is above every member's.
    pub fn is_raised(&self) -> bool {
        self.members.iter().all(|member| member.layout.align < self.layout.align)
    }

    fn inherit(&mut self, held: &Shape) {
        self.is_padded |= held.is_padded;
        self.is_plain &= held.is_plain;
        self.is_over_aligned |= held.is_over_aligned;
        self.is_comparable &= held.is_comparable;
        self.is_zeroable &= held.is_zeroable;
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
                members.push(bytes(Content::Padding, from, member.offset - from));
            }
            end =
                end.max(member.offset.checked_add(member.layout.size).filter(|end| *end <= size)?);
            members.push(member);
        }
        if end.next_multiple_of(align) < size {
            let from = if self.is_union { 0 } else { end };
            members.push(bytes(Content::Padding, from, size - from));
        }
        self.is_padded |= members.iter().any(|member| matches!(member.content, Content::Padding));
        self.members = members;
        Some(self)
    }

    /// Writes the `#[repr(C)]` type `name`, and asserts its layout. `fields` holds each member's
    /// name and Rust type.
    pub fn write_rust(
        &self,
        out: &mut dyn Write,
        name: &str,
        fields: &[[String; 2]],
    ) -> fmt::Result {
        let Layout { size, align } = self.layout;
        let repr = match (self.is_packed(), self.is_raised()) {
            (true, _) => format!(", packed({align})"),
            (_, true) => format!(", align({align})"),
            _ => String::new(),
        };
        let compares = if self.is_comparable { ", Debug, PartialEq" } else { "" };
        let keyword = if self.is_union { "union" } else { "struct" };
        writeln!(out, "#[derive(Clone, Copy{compares})]\n#[repr(C{repr})]")?;
        writeln!(out, "pub {keyword} {name} {{")?;
        let mut asserts = String::new();
        for (Member { content, offset, .. }, [field, ty]) in self.members.iter().zip(fields) {
            let about = match content {
                Content::Field(_) => &format!("At byte {offset}."),
                Content::Bits(_) => "Bit-fields, which have methods.",
                Content::Padding => "Unused.",
                Content::Opaque => "The whole value.",
            };
            writeln!(out, "    /// {about}\n    pub {field}: {ty},")?;
            writeln!(
                asserts,
                "    assert!(::core::mem::offset_of!({name}, {field}) == {offset});"
            )?;
        }
        write!(out, "}}\nconst _: () = {{\n{asserts}")?;
        writeln!(out, "    assert!(::core::mem::size_of::<{name}>() == {size});")?;
        writeln!(out, "    assert!(::core::mem::align_of::<{name}>() == {align});\n}};")?;
        if self.is_zeroable {
            writeln!(
                out,
                "impl ::core::default::Default for {name} {{\n    fn default() -> Self {{"
            )?;
            writeln!(
                out,
                "        // SAFETY: numbers, pointers and optional callbacks can all be zero."
            )?;
            writeln!(out, "        unsafe {{ ::core::mem::zeroed() }}\n    }}\n}}")?;
        }
        Ok(())
    }
}

/// Rust's sizes are multiples of their alignments, which an attribute in C can undo.
pub fn representable(Layout { size, align }: Layout) -> Layout {
    const MAX_ALIGN_LOG2: u32 = 29;
    Layout { size, align: align.min(1 << size.trailing_zeros().min(MAX_ALIGN_LOG2)) }
}

fn bytes(content: Content<'_>, offset: u64, size: u64) -> Member<'_> {
    Member { content, offset, layout: Layout { size, align: 1 } }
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
        Some(Member { content: Content::Bits(run), offset, layout }) => {
            layout.size = layout.size.max(field.offset.checked_sub(*offset)?.checked_add(size)?);
            run.push(field);
        }
        _ => members.push(bytes(Content::Bits(vec![field]), field.offset, size)),
    }
    Some(())
}
