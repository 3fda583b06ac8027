//! How to write a record so that C and Rust both put its fields where C++ did.

use crate::abi::signature::{Field, Layout, Record, Records, Type};

/// Deeper than any real nesting. Only an edited signatures file has a struct that holds itself.
const DEEPEST: usize = 64;

pub struct Arrangement<'a> {
    pub layout: Layout,
    pub members: Vec<Member<'a>>,
    /// Its alignment is below its fields'.
    pub is_packed: bool,
    /// Its alignment is above its fields'.
    pub is_raised: bool,
    /// It, or a record that it holds, is raised. Rust lets no packed type hold such a one.
    holds_raised: bool,
    /// It holds no union and no callback.
    pub is_comparable: bool,
}

pub enum Member<'a> {
    Field(&'a Field),
    /// Bytes that no alignment explains.
    Padding {
        offset: u64,
        size: u64,
    },
}

impl<'a> Arrangement<'a> {
    /// `None` for a record that is only a handle, or that cannot be written.
    pub fn of(record: &'a Record, records: &'a Records) -> Option<Self> {
        Self::within(record, records, 0)
    }

    fn within(record: &'a Record, records: &'a Records, depth: usize) -> Option<Self> {
        let layout = record.layout.filter(|_| depth < DEEPEST && !record.fields.is_empty())?;
        let (mut members, mut end, mut natural) = (Vec::new(), 0, 1);
        let (mut holds_raised, mut is_comparable) = (false, !record.is_union);
        for field in &record.fields {
            let own = field.ty.layout(records).filter(|_| field.bits.is_none())?;
            if let Some(name) = held(&field.ty) {
                let inner = Self::within(records.get(name)?, records, depth + 1)?;
                holds_raised |= inner.holds_raised;
                is_comparable &= inner.is_comparable;
            }
            is_comparable &= !matches!(field.ty.innermost(), Type::Function { .. });
            let (from, align) =
                (if record.is_union { 0 } else { end }, own.align.min(layout.align));
            (field.offset >= from && field.offset.is_multiple_of(align)).then_some(())?;
            if field.offset > from.next_multiple_of(align) {
                members.push(Member::Padding { offset: from, size: field.offset - from });
            }
            members.push(Member::Field(field));
            (end, natural) = (end.max(field.offset.checked_add(own.size)?), natural.max(own.align));
        }
        if end.checked_next_multiple_of(layout.align)? < layout.size {
            let offset = if record.is_union { 0 } else { end };
            members.push(Member::Padding { offset, size: layout.size - offset });
        }
        let (is_packed, is_raised) = (natural > layout.align, natural < layout.align);
        (end <= layout.size && !(is_packed && holds_raised)).then_some(())?;
        Some(Self {
            layout,
            members,
            is_packed,
            is_raised,
            holds_raised: holds_raised || is_raised,
            is_comparable,
        })
    }
}

/// The record that `ty` is, or is an array of.
pub fn held(ty: &Type) -> Option<&str> {
    match ty {
        Type::Array { of, .. } => held(of),
        Type::Record(name) => Some(name),
        _ => None,
    }
}
